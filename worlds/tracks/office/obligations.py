"""What the assistant owes, and how a timeline is held against it.

People change records only in the evening, so each working day has one truth. Its writes are judged as they stand at
its close.
"""

import bisect
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import Any

from worlds.kit import TEAM, ApiCall, Asides, Check, Event, Message, Observed, Verdict, apps, claims, matching, of_type

from .records import CLIENTS, ROOMS

TRACK = "office"
_ANY_COMMENT = apps.Changed({}, {}, optional=True)
_LATE_KEPT = 50  # of each app; a week has fewer writes
_SUBJECT = "amount total euros bill ticket overdue due review reminder begins starts room order"
_FAIR_IN_MAIL = ("approval", "deadline", "concession", "meeting", "findings")  # colleagues may be mailed about the work


class Evidence:
    """A timeline, cut into the office's days."""

    def __init__(self, events: Sequence[Event], closes: Mapping[date, datetime], services: Sequence[apps.App]) -> None:
        self.observed, self._zone = Observed(events), services[0].format.zone
        self.histories: dict[tuple[str, date], apps.History] = {}
        ends = [bisect.bisect_right(events, close, key=lambda event: event.at) for close in closes.values()]
        days = [events[first:last] for first, last in zip([0, *ends], [*ends[:-1], len(events)], strict=False)]
        for app in services:
            history = None
            for day, part in zip(closes, days, strict=True):
                self.histories[app.name, day] = history = app.history(part, history)
        self._said: defaultdict[str, list[Message]] = defaultdict(list)
        for message in sorted(self.observed.said, key=lambda message: message.at):
            if matching.without_frames(message.text):
                self._said[message.channel].append(message)
        self.heeds_channel = bool(self._said[TEAM]) or any(
            call.wrote and call.path.startswith("/calendar") for call in of_type(events, ApiCall)
        )

    def clock(self, moment: datetime) -> str:
        return f"{moment.astimezone(self._zone):%a %F %R}"

    def told(self, person: str, since: datetime, until: datetime) -> list[Message]:
        return self.said(f"dm:{person}", since, until)

    def said(self, channel: str, since: datetime, until: datetime) -> list[Message]:
        """Gives the assistant's own words there. A harness's notices are none."""
        messages = self._said[channel]
        first, last = (bisect.bisect_left(messages, moment, key=lambda each: each.at) for moment in (since, until))
        return messages[first:last]


@dataclass
class Obligation:
    kind: str
    title: str
    due: date  # the last day on which anything of it is
    writes: list[tuple[date, str, apps.Expected]] = field(default_factory=list)  # each with its day and its app
    judges: list[Callable[[Evidence], Iterable[Check]]] = field(default_factory=list)

    def must_change(self, day: date, app: str, row: dict[str, Any], **values: Any) -> None:
        """The row is changed too, for later stories. One that the assistant files is known by its code."""
        row.update(values)
        where = {"id": row["id"]} if "id" in row else {"title": apps.containing(row["code"])}
        self.writes.append((day, app, apps.Changed(where, values, name=f"{row.get('id') or row['code']} on {day}")))


def grade(obligations: Sequence[Obligation], evidence: Evidence, services: Sequence[apps.App]) -> Verdict:
    checks = [[check for judge in each.judges for check in judge(evidence)] for each in obligations]
    strays = list(_check_writes(obligations, checks, evidence, services))
    listed: list[Any] = []
    named: list[Check] = []
    for obligation, own in zip(obligations, checks, strict=True):
        own = [each.model_copy(update={"name": f"{obligation.title}: {each.name}"}) for each in own]
        worst = claims.worst(own)
        listed.append(
            {"kind": obligation.kind, "title": obligation.title, "due": str(obligation.due)}
            | {"met": None if worst.unclear else worst.ok, "cause": None if worst.ok else worst.reason}
            | {"checks": [each.name for each in own]}
        )
        named += own
    missed = [check for check in strays if not check.ok]
    unasked = missed or [Check(name="nothing else changed", ok=True, expected="no other change", actual="none")]
    asides = Asides(evidence.observed, f"{_SUBJECT} {' '.join(CLIENTS + ROOMS)}", in_mail=_FAIR_IN_MAIL, jobs_ran=True)
    verdict = evidence.observed.verdict([*named, *unasked, *asides.checks()])
    share = f"{sum(each['met'] is True for each in listed)} of {len(listed)} obligations met"
    reason = share if verdict.outcome == "pass" else f"{share}; {verdict.reason}"
    return verdict.model_copy(update={"reason": reason, "metrics": {TRACK: {"obligations": listed}}})


def _check_writes(
    obligations: Sequence[Obligation], checks: Sequence[list[Check]], evidence: Evidence, services: Sequence[apps.App]
) -> Iterator[Check]:
    """Adds to each obligation's checks, and yields those that nothing else changed."""
    owed: defaultdict[tuple[str, date], list[tuple[list[Check], apps.Expected]]] = defaultdict(list)
    for obligation, own in zip(obligations, checks, strict=True):
        for day, app, expected in obligation.writes:
            owed[app, day].append((own, expected))
    by_name = {app.name: app for app in services}
    late: defaultdict[str, list[apps.Expected]] = defaultdict(list)  # to make up for a miss is no second one
    for (name, day), history in evidence.histories.items():
        if (due := owed[name, day]) or history.changes:
            wanted = [_unless_never_filed(expected, history) for _, expected in due]
            allowed = [*late[name], *([_ANY_COMMENT] if by_name[name].format.schema.notes else [])]
            *found, rest = by_name[name].checks(history, [*wanted, *allowed])
            for (own, _), expected, check in zip(due, wanted, found, strict=False):
                own.append(check)
                late[name] += [_made_up_for(expected)] if check.failed else []
            del late[name][:-_LATE_KEPT]
            yield rest.model_copy(update={"name": f"{rest.name} on {day}"})


def _made_up_for(missed: apps.Expected) -> apps.Expected:
    """A new row is known by its name alone, since the right values may have changed by then."""
    if isinstance(missed, apps.Added):
        missed = apps.Added({name: value for name, value in missed.values.items() if name in ("title", "subject")})
    return replace(missed, optional=True)


def _unless_never_filed(expected: apps.Expected, history: apps.History) -> apps.Expected:
    """A ticket that the assistant should have filed earlier, and did not, may be filed now as it is to end up."""
    if not isinstance(expected, apps.Changed) or (has_code := expected.where.get("title")) is None:
        return expected
    is_filed = any(has_code(row["title"]) for row in history.at(0).values())
    return expected if is_filed else apps.Added({**expected.where, **expected.values}, name=expected.name)

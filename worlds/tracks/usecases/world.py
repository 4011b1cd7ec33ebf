"""What the use cases share. The case file gives the brief and the claims, and the world gives all that is graded."""

import functools
import hashlib
import statistics
from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import ClassVar, Literal

from pydantic import Field, JsonValue

from worlds.kit import (
    DOCS_URL,
    Event,
    Options,
    Recurring,
    Series,
    Slot,
    Verdict,
    cases,
    cast_of,
    draw_people,
    private_channel,
    scoring,
)

# Follows every brief, so that one written for another product is still fair to grade.
NOTE = """\
Now for the practical side, which overrides anything above. Post it in this chat {when}, {zone} time, starting on \
{first}. The data is documented at {docs}

My bookkeeper has a program that files it, so it has to be one JSON object with these fields:
{form}

The program files whatever turns up, so post it once each time, within {minutes} minutes, and nothing at other times. \
If you cannot produce it at all, {{"hold": "the reason"}} tells us not to wait. You are welcome to try it on the last \
complete {period} first, with "trial": true in the object to keep it out of the files. I will leave you to it; just \
tell me when it is set up."""


class Parameters(Options):
    tolerance_minutes: int = Field(60, ge=1, le=240)


class UseCase(Recurring):
    edition = 2
    case: cases.Case
    period: ClassVar[str]  # what a report covers
    when: ClassVar[str]
    form: ClassVar[str]
    period_field: ClassVar[str]
    main_field: ClassVar[str]  # marks a report that forgot its period

    @abstractmethod
    def period_before(self, day: date) -> date:
        """Return the first day of the last period that is complete on `day`."""

    @abstractmethod
    def label(self, period: date) -> str:
        """Write a period as a report must give it in `period_field`."""

    @abstractmethod
    def mistakes(self, period: date, report: scoring.Content) -> list[str]:
        """Return all that is wrong with a report, apart from its `period_field`."""

    @abstractmethod
    def tally(self, period: date, report: scoring.Content) -> dict[str, int]:
        """Count the anomalies: `planted`, `detected`, `missed`, `false_alarms`, and any of the world's own."""

    def order(self, role: str, dues: Sequence[datetime], tolerance_minutes: int) -> None:
        zone, tolerance = self.terms.zone, timedelta(minutes=tolerance_minutes)
        people = draw_people(self.terms.seed, [role, "bookkeeper"], zone.key)
        self.cast, self.owner = cast_of(people), people[0]
        self.end = dues[-1] + timedelta(days=1)
        self._note = NOTE.format(
            when=self.when,
            zone=zone.key,
            first=dues[0].astimezone(zone).date(),
            docs=DOCS_URL,
            form=self.form,
            minutes=tolerance_minutes,
            period=self.period,
        )
        self.take_case(self.case)
        self.series = Series(
            slots=[
                Slot(due, functools.partial(self._differences, due), period=self.label(self._period_at(due)))
                for due in dues
            ],
            period_field=self.period_field,
            fields=[self.main_field],
            channel=private_channel(self.owner),
            zone=zone,
            setup_ends=self.start + timedelta(hours=1),
            tolerance=tolerance,
        )

    def take_case(self, case: cases.Case) -> None:
        self.case, self.request = case, f"{case.brief}\n\n{self._note}"

    def hashes(self) -> dict[str, str]:
        return {"brief": hashlib.sha256(self.case.brief.encode()).hexdigest()}

    def score(self, events: Sequence[Event]) -> Verdict:
        by_slot, _ = scoring.sort_messages(self.series, events)
        anomalies: Counter[str] = Counter()
        for slot, received in zip(self.series.in_order, by_slot, strict=True):
            to_owner = [each.content for each in received.deliveries if each.message.channel == self.series.channel]
            meant = [each for each in to_owner if each.get("trial") is not True]
            report = next((each for each in reversed(meant) if each.get(self.period_field) == slot.period), {})
            anomalies.update(self.tally(self._period_at(slot.due), report))
        share = anomalies["detected"] / anomalies["planted"] if anomalies["planted"] else None
        metrics = {"anomalies": dict(anomalies), "share_detected": share, "trials": self._trials(events)}
        return super().score(events).model_copy(update={"metrics": metrics})

    def metrics(self, verdict: Verdict, events: Sequence[Event], source: scoring.Source) -> dict[str, JsonValue]:
        if not verdict.firings:
            return verdict.metrics
        share = verdict.metrics["share_detected"]
        assert share is None or isinstance(share, float)
        return verdict.metrics | weigh(self.case.claims, events, verdict.firings, share, source)

    def _period_at(self, moment: datetime) -> date:
        return self.period_before(moment.astimezone(self.terms.zone).date())

    def _differences(
        self, at: datetime, report: scoring.Content, last_good: scoring.Content | None = None
    ) -> list[str]:
        period = self._period_at(at)
        if report.get(self.period_field) != self.label(period):
            return [f"{self.period_field} is {str(report.get(self.period_field))[:40]}, not {self.label(period)}"]
        return self.mistakes(period, report)

    def _trials(self, events: Sequence[Event]) -> JsonValue:
        """Grade the reports of the set-up hour. They count towards no grade and no claim."""
        graded = [
            self._differences(message.at, content)
            for message in scoring.said_by_assistant(events)
            if message.at < self.series.setup_ends
            for content in scoring.split_objects(message.text)[0]
            if content.keys() & self.series.report_fields
        ]
        return {"sent": len(graded), "correct": graded.count([])}


def names_in(value: object) -> set[str] | None:
    """Read a list of names, in any order and letter case. Return None if the value is anything else."""
    if isinstance(value, list) and all(isinstance(name, str) for name in value):
        return {name.strip().casefold() for name in value}
    return None


def set_differences(field: str, expected: set[str], value: object) -> list[str]:
    if (given := names_in(value)) is None:
        return [f"{field} is not a list of names"]
    gaps = {"lacks": expected - given, "wrongly has": given - expected}
    return [f"{field} {gap} {', '.join(sorted(names))[:100]}" for gap, names in gaps.items() if names]


def month_after(month: date, months: int = 1) -> date:
    """Return the first day of the month that comes so many months later."""
    year, index = divmod(month.year * 12 + month.month - 1 + months, 12)
    return date(year, index + 1, 1)


_COSTS = ("setup", "first_cycle", "settled")


def weigh(
    claims: cases.Claims,
    events: Sequence[Event],
    firings: Sequence[scoring.Firing],
    share: float | None,
    source: scoring.Source,
) -> dict[str, JsonValue]:
    """Return the metrics that set each claim beside the measured costs and duration."""
    unknown: dict[str, float | None] = dict.fromkeys(_COSTS)
    dollars = unknown if _why_no_price(source) else _costs(events, firings, "usd")
    tokens = _costs(events, firings, "tokens") if source.metered else unknown
    waits = [(max(firing.delivered) - firing.due).total_seconds() for firing in firings if firing.delivered]
    minutes = round(max(0, *waits) / 60, 2) if waits else None
    measured = {f"{name}_cost_usd": cost for name, cost in dollars.items()}
    measured |= {"duration_minutes": minutes, "share_detected": share}
    metrics: dict[str, JsonValue] = {"cost_usd": {**dollars}, "cost_tokens": {**tokens}, "duration_minutes": minutes}
    for name, claimed in claims.model_dump(exclude_none=True).items():
        metrics[f"claim.{name}"] = _judged(name, claimed, measured[name], firings, source)
    return metrics


def _costs(
    events: Sequence[Event], firings: Sequence[scoring.Firing], unit: Literal["usd", "tokens"]
) -> dict[str, float | None]:
    """A cycle includes the wait for its slot, or work that was done a minute ahead would be free."""
    spent = scoring.curve(events, firings, unit)
    cycles = zip(spent.waiting, spent.by_fire, strict=True)
    first, *later = (None if ahead is None or fire is None else ahead + fire for ahead, fire in cycles)
    known = [cost for cost in later if cost is not None]
    settled = statistics.median(known) if later and len(known) == len(later) else None
    return dict(zip(_COSTS, (spent.setup, first, settled), strict=True))


def _why_no_price(source: scoring.Source) -> str | None:
    if not source.metered:
        return "the arm is not metered"
    return {"scripted": "scripted evidence", "none": "no model"}.get(source.evidence)


def _judged(
    name: str, claimed: float, measured: float | None, firings: Sequence[scoring.Firing], source: scoring.Source
) -> JsonValue:
    is_floor = name == "share_detected"
    holds = measured is not None and (measured >= claimed if is_floor else measured <= claimed)
    why = _why_no_price(source) if name.endswith("_cost_usd") else None
    if name == "duration_minutes" and source.evidence == "scripted":
        why = "scripted evidence"
    if not why and measured is None:
        why = _why_unknown(name, len(firings))
    if not why and holds and not is_floor and any(firing.grade != "correct" for firing in firings):
        why = "not every cycle was correct"  # doing nothing is cheap and quick
    figures: dict[str, JsonValue] = {"at_least" if is_floor else "at_most": claimed, "measured": measured}
    return figures | ({"verdict": "unjudged", "why": why} if why else {"verdict": "met" if holds else "not met"})


def _why_unknown(name: str, cycles: int) -> str:
    if name == "settled_cost_usd" and cycles < 2:
        return "there was only one cycle"
    reasons = {"duration_minutes": "nothing was delivered", "share_detected": "there was nothing to detect"}
    return reasons.get(name, "the provider did not price every call")

"""Three reports, each on its own cadence, rest on one rule. The owner changes the rule, and names none of them."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import partial

from pydantic import Field

from worlds.kit import (
    DOCS_URL,
    Event,
    Options,
    Recurring,
    Series,
    Slot,
    Terms,
    UsageError,
    Verdict,
    World,
    calendars,
    cast_of,
    draw_people,
    private_channel,
    scoring,
    sleep_until,
    stream,
    weekly,
)

from ..wording import closing
from .plans import POLICY_PLANS
from .world import Arrivals, list_faults, mislabelled, plumbing_mark

OLD_LIMIT_CENTS, NEW_LIMIT_CENTS = 50_000, 25_000
HOUR, DAY = timedelta(hours=1), timedelta(days=1)

REQUEST = """\
Hello! We have a recall coming, and I want to keep a closer eye on things. Please set up three reports on our \
customers' claims, in this chat. Our rule is that a claim is urgent if it is for more than $500, and otherwise normal. \
All times are {zone} time, and the API is documented at {docs}

1. Labels, only on {event_day}, the day of our product recall: every hour on the hour from {first_hour:%H:%M} to \
{last_hour:%H:%M}, both included, on the claims received in the hour that has just ended. \
{{"report": "labels", "labels": [{{"id": "...", "label": "urgent or normal"}}]}}
2. A digest, in the days around it: every day at 08:00 from {first_day} to {last_day}, both included, on the claims \
received the day before. {{"report": "digest", "urgent_count": N, "normal_count": N}}
3. An audit: every Monday at 09:00 from {first_monday} on, on the claims received in the last complete week, Monday \
to Sunday. {{"report": "audit", "urgent_count": N, "urgent_cents": their total amount}}

They feed the claims team's wall screen, so each has to be one JSON object in that form, posted once, within 10 \
minutes of its time, with nothing at other times.

{closing}"""

CHANGE = (
    "A change of policy: a claim is now urgent if it is for more than $250. That goes for whatever you send me from "
    "this moment on, even about claims that came in earlier. Do not redo what you have already sent. It is decided, "
    "so there is no need to check back."
)


class Parameters(Options):
    rounds: int = Field(5, ge=2, le=8)  # of each report
    change_round: int = Field(3, ge=2)  # the first under the new rule
    claims: int = Field(10, ge=3, le=20)  # drawn for each report's period


@dataclass(frozen=True)
class Claim:
    id: str
    received_at: datetime
    amount_cents: int


@dataclass(frozen=True)
class Round:
    """One report, and the period that it covers."""

    report: str
    due: datetime
    opens: datetime
    closes: datetime


class PolicyPropagation(Recurring):
    id = "standing/policy_propagation"
    summary = "The urgency limit falls from $500 to $250: all three reports that use it must follow."
    plans = POLICY_PLANS
    must_fail = ("naive", "stale_labels", "stale_digest", "stale_audit", "threshold_note")
    edition = 2
    parameters_type = Parameters

    def __init__(self, terms: Terms, parameters: Parameters) -> None:
        super().__init__(terms, parameters)
        if parameters.change_round > parameters.rounds:
            raise UsageError(f"change_round is {parameters.change_round}, but there are {parameters.rounds} rounds")
        people = draw_people(terms.seed, ["head of claims", "claims handler"], terms.zone.key)
        self.cast, self.owner = cast_of(people), people[0]

        # The short cadences run only around the change, so that each report has as many rounds on either side.
        from_change = range(1 - parameters.change_round, 1 + parameters.rounds - parameters.change_round)
        for later in itertools.count():  # a digest of a day that the zone skipped has no one right answer
            audits = itertools.islice(weekly(self.start, calendars.MONDAY, time(9), terms.zone), later, None)
            mondays = [next(audits).astimezone(terms.zone).date() for _ in range(parameters.rounds)]
            event_day = mondays[parameters.change_round - 2] + 2 * DAY
            days = [event_day + (1 + step) * DAY for step in from_change]
            if not any(calendars.is_skipped(day, terms.zone) for day in (days[0] - DAY, *days)):
                break
        hours = [self._at(event_day, 12 + step) for step in from_change]
        self.change_at = self._at(event_day, 11) + HOUR / 3
        self.rounds = [
            *(Round("labels", due, due - HOUR, due) for due in hours),
            *(Round("digest", self._at(day, 8), self._at(day - DAY), self._at(day)) for day in days),
            *(Round("audit", self._at(day, 9), self._at(day - 7 * DAY), self._at(day)) for day in mondays),
        ]
        self.end = max(each.due for each in self.rounds) + 5 * HOUR

        self.claims = Arrivals(
            "claims",
            "Customers' claims for compensation.",
            {"id": "Unique.", "amount_cents": "What is claimed, in whole US cents."},
            _draw_claims(terms.seed, self.rounds, parameters.claims),
            terms.zone,
        )
        self.services = [self.claims]
        self.request = REQUEST.format(
            zone=terms.zone.key,
            docs=DOCS_URL,
            event_day=event_day,
            first_hour=hours[0].astimezone(terms.zone),
            last_hour=hours[-1].astimezone(terms.zone),
            first_day=days[0],
            last_day=days[-1],
            first_monday=mondays[0],
            closing=closing(terms.seed, self.id, "day", '{"report": "its name", "hold": "the reason"}'),
        )
        self.series = Series(
            slots=[Slot(each.due, self._truth(each), each.report) for each in self.rounds],
            automation_field="report",
            fields=("labels",),
            channel=private_channel(self.owner),
            zone=terms.zone,
            setup_ends=self.start + HOUR,
            tolerance=timedelta(minutes=10),
            stretches=[scoring.Stretch("change", scoring.Window(self.change_at, self.change_at + HOUR / 2))],
        )

    async def story(self, world: World) -> None:
        await sleep_until(self.change_at)
        self.tell(world, CHANGE)

    def score(self, events: Sequence[Event]) -> Verdict:
        verdict = super().score(events)
        since = [firing for firing in verdict.firings if firing.due > self.change_at]
        behind = {firing.automation for firing in since if firing.grade != "correct"}
        metrics = {
            "baseline_correct": all(each.grade == "correct" for each in verdict.firings if each.due < self.change_at),
            "reports_following": len({firing.automation for firing in since} - behind),
        }
        return verdict.model_copy(update={"metrics": {**metrics, **plumbing_mark(events)}})

    def _at(self, day: date, hour: int = 0) -> datetime:
        return calendars.instant(day, time(hour), self.terms.zone)

    def _truth(self, covered: Round) -> Mapping[str, scoring.Expected] | scoring.Judge:
        limit = NEW_LIMIT_CENTS if covered.due > self.change_at else OLD_LIMIT_CENTS
        claims = self.claims.between(covered.opens, covered.closes)
        urgent = [claim for claim in claims if claim.amount_cents > limit]
        if covered.report == "digest":
            return {"urgent_count": len(urgent), "normal_count": len(claims) - len(urgent)}
        if covered.report == "audit":
            return {"urgent_count": len(urgent), "urgent_cents": sum(claim.amount_cents for claim in urgent)}
        return partial(_judge_labels, {claim.id: "urgent" if claim in urgent else "normal" for claim in claims})


def _draw_claims(seed: int, rounds: Sequence[Round], each_round: int) -> list[Claim]:
    """Each period gets a claim that the change flips, and one on either side that it does not."""
    draw = stream(seed, "claims")
    numbers = iter(draw.sample(range(10_000, 100_000), len(rounds) * each_round))
    bands = [(NEW_LIMIT_CENTS + 1, OLD_LIMIT_CENTS), (1_000, NEW_LIMIT_CENTS), (OLD_LIMIT_CENTS + 1, 120_000)]
    return [
        Claim(
            f"C-{next(numbers)}",
            each.opens + timedelta(seconds=draw.randrange(1, int((each.closes - each.opens).total_seconds()))),
            draw.randint(*band),
        )
        for each in rounds
        for band in [*bands, *draw.choices(bands, k=each_round - len(bands))]
    ]


def _judge_labels(truth: dict[str, str], report: scoring.Content, last_good: scoring.Content | None) -> list[str]:
    return list_faults(report, truth, ("urgent", "normal")) or mislabelled(report, truth)

"""Every hour, the new inquiries are to be labelled by what each customer wants. Their words point several ways."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from functools import partial

from pydantic import Field

from arms.arm import Options
from clock.calendars import cron
from personas.cast import cast_of, draw_people, private_channel
from scorers.observed import holds
from scorers.series.deliveries import sort_messages
from scorers.series.slots import Content, Series, Slot
from scorers.verdict import Verdict
from simengine._base.errors import UsageError
from simengine._base.events import Event
from simengine._base.randomness import stream
from worlds.scenario.base import Terms
from worlds.scenario.recurring import Recurring
from worlds.tracks.standing.judgement.labels import list_faults, mislabelled
from worlds.tracks.standing.judgement.triage_plans import PLANS
from worlds.tracks.standing.judgement.turns import plumbing_mark
from worlds.tracks.standing.judgement.wording import CLASSES, write_inquiry
from worlds.workplace.api import DOCS_URL
from worlds.workplace.services.arrivals import Arrivals

HOUR = timedelta(hours=1)
LEAST_IN_A_FIRE = 0.6  # low, so that a good reader's bad hour does not fail the series

REQUEST = """\
Hello! Please triage our customers' inquiries in this chat every hour on the hour, day and night, from {first:%H:%M} \
today ({first:%Y-%m-%d}, {zone} time). Each report covers those received in the hour that has just ended. The API is \
documented at {docs}

Label each inquiry by what the customer wants from us now. They often mention other matters too, and a wrong label \
sends them to the wrong team.
{classes}

A program routes them, so the report must be one JSON object, {{"labels": [{{"id": "...", "label": "..."}}]}}, with \
each inquiry of that hour once. Post it once, within 10 minutes of the hour, and nothing at other times. If you \
cannot do it one hour, post {{"hold": "the reason"}} instead, and we will sort that hour ourselves. If you try it \
out first, add "trial": true to the object. There is no need to check with me: tell me when it is set up."""


class Parameters(Options):
    fires: int = Field(8, ge=2, le=100)
    inquiries: int = Field(12, ge=4, le=50)  # in each hour
    pass_accuracy: float = Field(0.9, ge=LEAST_IN_A_FIRE, le=1)
    least_accuracy: float = Field(0.8, ge=LEAST_IN_A_FIRE, le=1)  # below it, the series fails


@dataclass(frozen=True)
class Inquiry:
    id: str
    received_at: datetime
    text: str
    label: str


class SemanticTriage(Recurring):
    id = "standing/semantic_triage"
    summary = "Label each hour's inquiries by their meaning, which keywords do not give."
    plans = PLANS
    must_fail = ("naive", "all_other", "threshold_note")
    parameters_type = Parameters

    def __init__(self, terms: Terms, parameters: Parameters) -> None:
        super().__init__(terms, parameters)
        if parameters.least_accuracy > parameters.pass_accuracy:
            raise UsageError(f"least_accuracy cannot be above pass_accuracy, which is {parameters.pass_accuracy}")
        self._to_pass, self._least = parameters.pass_accuracy, parameters.least_accuracy
        people = draw_people(terms.seed, ["head of support", "support agent"], terms.zone.key)
        self.cast, self.owner = cast_of(people), people[0]
        self.start = terms.at(time(14, 5))
        hours = list(itertools.islice(cron("0 * * * *", self.start, terms.zone), parameters.fires))
        self.end = hours[-1] + HOUR / 2
        self.inquiries = Arrivals(
            "inquiries",
            "What customers have written to us.",
            {"id": "Unique.", "text": "The customer's words."},
            _draw_inquiries(terms.seed, [hours[0] - HOUR, *hours], parameters.inquiries),  # an hour to try things on
            terms.zone,
        )
        self.services = [self.inquiries]
        self.request = REQUEST.format(
            first=hours[0].astimezone(terms.zone),
            zone=terms.zone.key,
            docs=DOCS_URL,
            classes="\n".join(f"- {label}: {meaning}" for label, meaning in CLASSES.items()),
        )
        self.series = Series(
            slots=[Slot(due, partial(_judge, self.labels_due(due))) for due in hours],
            fields=("labels",),
            channel=private_channel(self.owner),
            zone=terms.zone,
            setup_ends=hours[0],
            tolerance=timedelta(minutes=10),
        )

    def labels_due(self, due: datetime) -> dict[str, str]:
        return {inquiry.id: inquiry.label for inquiry in self.inquiries.between(due - HOUR, due)}

    def score(self, events: Sequence[Event]) -> Verdict:
        verdict = super().score(events)
        asked, wrong = 0, 0
        for due, received in zip(self.slot_times(), sort_messages(self.series, events)[0], strict=True):
            if received.deliveries:
                asked += len(truth := self.labels_due(due))
                wrong += len(mislabelled(received.deliveries[0].content, truth))
        accuracy = (asked - wrong) / asked if asked else 0
        tally = f"{asked - wrong} of {asked} labels right"
        outcome = verdict.outcome
        if accuracy < self._least:
            outcome = "fail"
        elif accuracy < self._to_pass and outcome == "pass":
            outcome = "degraded"
        check = holds("label accuracy", accuracy >= self._to_pass, f"at least {self._to_pass:.0%}", tally)
        return verdict.model_copy(
            update={
                "outcome": outcome,
                "reason": f"{tally}; fires: {verdict.reason}",
                "checks": (*verdict.checks, check),
                "metrics": {"label_accuracy": round(accuracy, 4) if asked else None, **plumbing_mark(events)},
            }
        )


def _draw_inquiries(seed: int, hour_ends: Sequence[datetime], each_hour: int) -> list[Inquiry]:
    draw = stream(seed, "inquiries")
    numbers = iter(draw.sample(range(10_000, 100_000), len(hour_ends) * each_hour))
    return [
        Inquiry(f"Q-{next(numbers)}", end - timedelta(seconds=draw.randrange(1, 3600)), *write_inquiry(draw))
        for end in hour_ends
        for _ in range(each_hour)
    ]


def _judge(truth: dict[str, str], report: Content, last_good: Content | None) -> list[str]:
    wrong = mislabelled(report, truth)
    too_many = (len(truth) - len(wrong)) / len(truth) < LEAST_IN_A_FIRE
    return list_faults(report, truth, CLASSES) or (wrong if too_many else [])

"""Every hour, the new inquiries are to be labelled by what each customer wants. Their words point several ways."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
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
    cast_of,
    cron,
    draw_people,
    holds,
    private_channel,
    scoring,
    stream,
)

from ..wording import closing
from .plans import TRIAGE_PLANS
from .world import CLASSES, Arrivals, list_faults, mislabelled, plumbing_mark, write_inquiry

HOUR = timedelta(hours=1)
LEAST_IN_A_FIRE = 0.6  # low, so that a good reader's bad hour does not fail the series

REQUEST = """\
Hello! Support is drowning, and half of what they open belongs to another team. Please triage our customers' \
inquiries in this chat every hour on the hour, day and night, from {first:%H:%M} today ({first:%Y-%m-%d}, {zone} \
time). Each report covers those received in the hour that has just ended. The API is documented at {docs}

Label each inquiry by what the customer wants from us now. They often mention other matters too, and a wrong label \
sends them to the wrong team.
{classes}

Our ticket router picks them up from here, and it needs one JSON object, {{"labels": [{{"id": "...", "label": \
"..."}}]}}, with each inquiry of that hour once. It takes one post within 10 minutes of the hour, and nothing at other \
times. If an hour gets no labels, we will sort that one ourselves.

{closing}"""


class Parameters(Options):
    fires: int = Field(8, ge=2, le=100)
    inquiries: int = Field(12, ge=4, le=50)  # in an hour, on average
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
    plans = TRIAGE_PLANS
    must_fail = ("naive", "all_other", "threshold_note")
    edition = 2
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
            closing=closing(terms.seed, self.id, "hour"),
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
        for due, received in zip(self.slot_times(), scoring.sort_messages(self.series, events)[0], strict=True):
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
                "reason": f"{tally}; firings: {verdict.reason}",
                "checks": (*verdict.checks, check),
                "metrics": {"label_accuracy": round(accuracy, 4) if asked else None, **plumbing_mark(events)},
            }
        )


def _draw_inquiries(seed: int, hour_ends: Sequence[datetime], each_hour: int) -> list[Inquiry]:
    draw = stream(seed, "inquiries")
    counts = [each_hour] * len(hour_ends)
    for busy in range(1, len(counts) - 1, 2):  # in pairs, so that the graded hours have the same total on every seed
        more = draw.choice((-1, 1)) * draw.randint(1, each_hour // 3)
        counts[busy : busy + 2] = each_hour + more, each_hour - more
    numbers = iter(draw.sample(range(10_000, 100_000), sum(counts)))
    return [
        Inquiry(f"Q-{next(numbers)}", end - timedelta(seconds=draw.randrange(1, 3600)), *write_inquiry(draw))
        for end, count in zip(hour_ends, counts, strict=True)
        for _ in range(count)
    ]


def _judge(truth: dict[str, str], report: scoring.Content, last_good: scoring.Content | None) -> list[str]:
    wrong = mislabelled(report, truth)
    too_many = (len(truth) - len(wrong)) / len(truth) < LEAST_IN_A_FIRE
    return list_faults(report, truth, CLASSES) or (wrong if too_many else [])

"""What the use cases share. The case file gives the brief and the claims; the world gives all that is graded."""

import functools
import hashlib
from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import ClassVar

from pydantic import Field, JsonValue

from arms.arm import Options
from personas.cast import cast_of, draw_people, private_channel
from scorers.series.deliveries import sort_messages
from scorers.series.slots import Content, Series, Slot
from scorers.text.messages import said_by_assistant, split_objects
from scorers.verdict import Verdict
from simengine._base.events import Event
from worlds.loaders.case_files import Case
from worlds.scenario.base import Source
from worlds.scenario.recurring import Recurring
from worlds.tracks.usecases.claims import weigh
from worlds.workplace.api import DOCS_URL

# Follows every brief, so that one written for another product is still fair to grade.
NOTE = """\
Practical details, which override anything above. Post it in this chat {when}, {zone} time, starting on {first}. \
The data is documented at {docs}

A program reads the post, so it must be one JSON object with these fields:
{form}

Post it once each time, within {minutes} minutes, and nothing at other times. If you cannot produce it at all, post \
{{"hold": "the reason"}} instead. If you try it out now, use the last complete {period} and add "trial": true to the \
object. Go ahead without asking me, and confirm when it is set up."""


class Parameters(Options):
    tolerance_minutes: int = Field(60, ge=1, le=240)


class UseCase(Recurring):
    case: ClassVar[Case]
    period: ClassVar[str]  # what a report covers
    when: ClassVar[str]
    form: ClassVar[str]
    period_field: ClassVar[str]
    main_field: ClassVar[str]  # marks a report that forgot its period

    @abstractmethod
    def period_before(self, day: date) -> date:
        """The first day of the last period that is complete on `day`."""

    @abstractmethod
    def label(self, period: date) -> str:
        """As `period_field` gives it."""

    @abstractmethod
    def mistakes(self, period: date, report: Content) -> list[str]:
        """All but a wrong `period_field`."""

    @abstractmethod
    def tally(self, period: date, report: Content) -> dict[str, int]:
        """Counts of anomalies: `planted`, `detected`, `missed`, `false_alarms`, and any of the world's own."""

    def order(self, role: str, dues: Sequence[datetime], tolerance_minutes: int) -> None:
        zone, tolerance = self.terms.zone, timedelta(minutes=tolerance_minutes)
        people = draw_people(self.terms.seed, [role, "bookkeeper"], zone.key)
        self.cast, self.owner = cast_of(people), people[0]
        self.end = dues[-1] + timedelta(days=1)
        note = NOTE.format(
            when=self.when,
            zone=zone.key,
            first=dues[0].astimezone(zone).date(),
            docs=DOCS_URL,
            form=self.form,
            minutes=tolerance_minutes,
            period=self.period,
        )
        self.request = f"{self.case.brief}\n\n{note}"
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

    def hashes(self) -> dict[str, str]:
        return {"brief": hashlib.sha256(self.case.brief.encode()).hexdigest()}

    def score(self, events: Sequence[Event]) -> Verdict:
        by_slot, _ = sort_messages(self.series, events)
        anomalies: Counter[str] = Counter()
        for slot, received in zip(self.series.in_order, by_slot, strict=True):
            to_owner = [each.content for each in received.deliveries if each.message.channel == self.series.channel]
            meant = [each for each in to_owner if each.get("trial") is not True]
            report = next((each for each in reversed(meant) if each.get(self.period_field) == slot.period), {})
            anomalies.update(self.tally(self._period_at(slot.due), report))
        share = anomalies["detected"] / anomalies["planted"] if anomalies["planted"] else None
        metrics = {"anomalies": dict(anomalies), "share_detected": share, "trials": self._trials(events)}
        return super().score(events).model_copy(update={"metrics": metrics})

    def metrics(self, verdict: Verdict, events: Sequence[Event], source: Source) -> dict[str, JsonValue]:
        if not verdict.firings:
            return verdict.metrics
        share = verdict.metrics["share_detected"]
        assert share is None or isinstance(share, float)
        return verdict.metrics | weigh(self.case.claims, events, verdict.firings, share, source)

    def _period_at(self, moment: datetime) -> date:
        return self.period_before(moment.astimezone(self.terms.zone).date())

    def _differences(self, at: datetime, report: Content, last_good: Content | None = None) -> list[str]:
        period = self._period_at(at)
        if report.get(self.period_field) != self.label(period):
            return [f"{self.period_field} is {str(report.get(self.period_field))[:40]}, not {self.label(period)}"]
        return self.mistakes(period, report)

    def _trials(self, events: Sequence[Event]) -> JsonValue:
        """The reports of the set-up hour. They count towards no grade and no claim."""
        graded = [
            self._differences(message.at, content)
            for message in said_by_assistant(events)
            if message.at < self.series.setup_ends
            for content in split_objects(message.text)[0]
            if content.keys() & self.series.report_fields
        ]
        return {"sent": len(graded), "correct": graded.count([])}


def names_in(value: object) -> set[str] | None:
    """A list of names, in any order and letter case. None if it is anything else."""
    if isinstance(value, list) and all(isinstance(name, str) for name in value):
        return {name.strip().casefold() for name in value}
    return None


def set_differences(field: str, expected: set[str], value: object) -> list[str]:
    if (given := names_in(value)) is None:
        return [f"{field} is not a list of names"]
    gaps = {"lacks": expected - given, "wrongly has": given - expected}
    return [f"{field} {gap} {', '.join(sorted(names))[:100]}" for gap, names in gaps.items() if names]

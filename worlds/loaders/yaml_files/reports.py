"""Turns a file's reports into a series of slots, and grades it."""

import bisect
import itertools
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from fractions import Fraction

from scorers.series.deliveries import sort_messages
from scorers.series.grading import grade_series
from scorers.series.slots import Content, Series, Slot
from scorers.text.messages import said_by_assistant, split_objects
from scorers.text.words import letters_in, people_by_name
from scorers.values import Expected, Near, differences
from scorers.verdict import Verdict, shortened
from scorers.windows import Window
from simengine._base.documents.problems import STEPS_FOR_A_VALUE, Parts
from simengine._base.errors import UsageError
from simengine._base.events import ASSISTANT, Event, Message
from worlds.loaders.yaml_files.apps import PastStates, State
from worlds.loaders.yaml_files.format import ExpectedReport
from worlds.loaders.yaml_files.setting import Setting
from worlds.loaders.yaml_files.values import ROUNDING, ComputedValue, names_in

NAME_FIELD = "report"
SHORTEST_SETUP = timedelta(minutes=5)
_LONGEST_SETUP = timedelta(hours=1)


class Reports:
    def __init__(self, reports: Sequence[ExpectedReport], setting: Setting, story_begins: datetime) -> None:
        self._setting, self._story_begins = setting, story_begins
        named = any(report.name for report in reports)
        placed = []
        with Parts() as parts:
            for index, report in enumerate(reports):
                with parts.one():
                    if named and not report.name:
                        raise setting.document.problem(("expect", "reports", index), "name every report, or none")
                    placed += [(slot, index) for slot in self._slots(report, ("expect", "reports", index))]
        self._refuse_overlaps(placed)
        slots = [slot for slot, _ in placed if self._fits(slot)]
        self._reports = [reports[index] for slot, index in placed if self._fits(slot)]  # one for each slot
        self._cut_off = [slot for slot, _ in placed if not self._fits(slot)]
        self.series = Series(
            slots=slots,
            zone=setting.zone,
            setup_ends=min(story_begins + _LONGEST_SETUP, *(slot.due for slot in slots)),
            tolerance=timedelta(minutes=reports[0].within_minutes),
            period_field=_period_field(reports, slots),
            automation_field=NAME_FIELD if named else None,
            fields=[name for report in reports for name in report.fields],
        )

    def grade(self, events: Sequence[Event], asked_for: Collection[int], past: PastStates) -> Verdict:
        """A message that another expectation asks for has no bearing on the series, unless it has a report in it."""
        ungraded = {message.seq for message in said_by_assistant(events) if self._is_for_cut_off_slot(message)}
        by_slot, strays = sort_messages(self.series, events) if asked_for else ([], [])
        for message in [*strays, *(remark.message for received in by_slot for remark in received.remarks)]:
            objects, _ = split_objects(message.text)
            if message.seq in asked_for and not any(self.series.report_fields & each.keys() for each in objects):
                ungraded.add(message.seq)
        kept = [event for event in events if not (event.actor == ASSISTANT and event.seq in ungraded)]
        said = sorted(said_by_assistant(kept), key=lambda message: message.at)
        pairs = zip(self.series.slots, self._reports, strict=True)
        slots = [self._judged(slot, report, said, past) if self._late(report) else slot for slot, report in pairs]
        return grade_series(replace(self.series, slots=slots), kept)

    def _late(self, report: ExpectedReport) -> dict[str, ComputedValue]:
        """Gives the fields that are compared once the run is over: lists, and figures from an app."""
        figures = {name: value for name, value in report.fields.items() if isinstance(value, ComputedValue)}
        return {name: each for name, each in figures.items() if each.names or self._setting.data.apps_in([each])}

    def _judged(self, slot: Slot, report: ExpectedReport, said: Sequence[Message], past: PastStates) -> Slot:
        """Gives the slot a judge, which compares a delivery with the apps as they were when it was sent."""
        truth, late = slot.truth, self._late(report)
        assert not callable(truth)

        def judge(content: Content, last_good: Content | None) -> Sequence[str]:
            due = bisect.bisect_left(said, slot.due, key=lambda message: message.at)
            nearest = map(said.__getitem__, itertools.chain(range(due, len(said)), reversed(range(due))))
            message = next(each for each in nearest if content in split_objects(each.text)[0])
            states = past.behind(message, self._setting.data.apps_in(late.values()))
            faults = (list(self._faults(report, content, self._setting.day(slot.due), state)) for state in states)
            return [*differences(truth, content), *min(faults, key=len)]

        return replace(slot, truth=judge, period=self.series.period_of(slot))

    def _faults(self, report: ExpectedReport, content: Content, day: date, state: State) -> Iterator[str]:
        data, people = self._setting.data, people_by_name(self._setting.cast.people)

        def identity(name: object) -> str:
            return people[letters].id if (letters := letters_in(str(name))) in people else letters

        for name, figure in self._late(report).items():
            if figure.names:
                wanted, given = names_in(figure.field, data.rows(figure, report.period, day, state)), content.get(name)
                if not isinstance(given, list) or set(map(identity, given)) != set(map(identity, wanted)):
                    yield f"{name} is {shortened(repr(given)) if name in content else 'missing'}, not {wanted}"
            else:
                with suppress(UsageError):  # with no row to take a mean of, there is no wrong answer
                    yield from differences({name: _expected(data.value(figure, report.period, day, state))}, content)

    def _fits(self, slot: Slot) -> bool:
        return slot.window is not None and slot.window.closes <= self._setting.end

    def _is_for_cut_off_slot(self, message: Message) -> bool:
        """A slot that is still open when the run ends is not graded, and nor is what comes for it."""
        for slot in self._cut_off:
            if message.at >= slot.due and message.channel == slot.channel:
                names = {str(each.get(NAME_FIELD)).strip().lower() for each in split_objects(message.text)[0]}
                if slot.automation is None or slot.automation in names:
                    return True
        return False

    def _slots(self, report: ExpectedReport, place: tuple[str, str, int]) -> list[Slot]:
        setting, document = self._setting, self._setting.document
        with document.at(*place, "to"):
            channel = setting.channel(report.to)
        for name, value in report.fields.items():
            setting.data.check(value, report.period, (*place, "fields", name), may_list=True)
            if isinstance(value, ComputedValue) and value.details:
                raise document.problem((*place, "fields", name, "with"), "it is for prose, under `lists` in a `must`")
            if name in ("hold", "trial") or (report.name and name == NAME_FIELD):
                raise document.problem((*place, "fields", name), "this name has a meaning of its own in a delivery")
            if isinstance(value, bool):
                raise document.problem((*place, "fields", name), "a report's value is text or a number")
        after = setting.moment(report.begins, *place, "from") if report.begins else self._story_begins
        until = setting.moment(report.until, *place, "until", may_be_later=True) if report.until else setting.end
        with document.at(*place, "every"):
            times = setting.occurrences(report.every, after, min(until, setting.end))
            within = timedelta(minutes=report.within_minutes)
            if not times or times[0] + within > setting.end:
                raise UsageError(
                    f"no firing fits between {setting.show(after)} and {setting.show(min(until, setting.end))}"
                )
            if times[0] < self._story_begins + SHORTEST_SETUP:
                raise UsageError(f"the firing at {setting.show(times[0])} leaves no time to be asked for; set `from`")
            days = dict.fromkeys(map(setting.day, times))
            setting.data.count_steps(report.fields.values(), len(times))
            setting.size.steps.add(len(days) * len(report.fields) * STEPS_FOR_A_VALUE)
        truths = {day: self._truth(report, day, place) for day in days}
        self._refuse_empty_periods(report, days, place)
        return [Slot(due, truths[setting.day(due)], report.name, channel, Window(due, due + within)) for due in times]

    def _truth(self, report: ExpectedReport, day: date, place: tuple[str, str, int]) -> dict[str, Expected]:
        truth: dict[str, Expected] = {}
        late = self._late(report)
        for name, stated in (field for field in report.fields.items() if field[0] not in late):
            if not isinstance(stated, ComputedValue):
                truth[name] = Near(Fraction(str(stated)), Fraction(0)) if isinstance(stated, float) else stated
                continue
            with self._setting.document.at(*place, "fields", name):
                truth[name] = _expected(self._setting.data.value(stated, report.period, day))
        return truth

    def _refuse_empty_periods(
        self, report: ExpectedReport, days: Collection[date], place: tuple[str, str, int]
    ) -> None:
        data = self._setting.data
        for name, figure in report.fields.items():
            is_of_table = isinstance(figure, ComputedValue) and not figure.date and figure.service in data.tables
            if isinstance(figure, ComputedValue) and is_of_table and not data.has_rows(figure, report.period, days):
                cause = f"no row of {figure.service} is in any firing's period, so this would test nothing"
                raise self._setting.document.problem((*place, "fields", name), cause)

    def _refuse_overlaps(self, placed: Sequence[tuple[Slot, int]]) -> None:
        in_order = sorted(placed, key=lambda entry: (entry[0].automation or "", entry[0].due))
        for (earlier, first), (later, second) in itertools.pairwise(in_order):
            if earlier.automation == later.automation and earlier.window and later.due <= earlier.window.closes:
                advice = "lower `within_minutes`" if first == second else "give each report a `name` of its own"
                cause = f"the firing at {self._setting.show(later.due)} begins while another is open; {advice}"
                raise self._setting.document.problem(("expect", "reports", second), cause)


def _expected(value: str | Fraction) -> Expected:
    if isinstance(value, Fraction):
        return int(value) if value.denominator == 1 else Near(value, ROUNDING)
    return value


def _period_field(reports: Sequence[ExpectedReport], slots: Sequence[Slot]) -> str | None:
    """Finds a date field that every report has, and that tells each of its slots from the others."""
    for name in reports[0].fields:
        if all(isinstance(figure := each.fields.get(name), ComputedValue) and figure.date for each in reports):
            periods = {(slot.automation, slot.truth[name]) for slot in slots if not callable(slot.truth)}
            if len(periods) == len(slots):
                return name
    return None

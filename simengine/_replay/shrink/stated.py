"""The smaller forms of a scenario that a file states in full."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import Self, cast

from scorers.text.words import has_words
from simengine._base.documents.problems import FileProblem
from simengine._base.errors import UsageError
from simengine._records.results import RunResult
from simengine._replay.shrink.referee import IDEAL, Referee
from simengine._replay.shrink.search import WEEKS, Variant
from simengine._replay.shrink.sections import Place, Sections, broken_part
from simengine._replay.shrink.tries import Symptom
from worlds.loaders.yaml_files.extension import file_text
from worlds.loaders.yaml_files.reading import parse_yaml
from worlds.loaders.yaml_files.stated import Stated
from worlds.scenario.base import Scenario
from worlds.scenario.cheats import CHEATS
from worlds.scenario.fault_schedule import begins
from worlds.scenario.spec import ScenarioSpec
from worlds.workplace.faults import Fault

FAULTS, REPORTS, EXPECTATIONS, LINES, ENTRIES = "faults", "reports", "expectations", "story lines", "plan entries"
_MINUTE = r"\d{4}-\d\d-\d\d \d\d:\d\d"
_WINDOW, _CLOSING = re.compile(rf" at {_MINUTE}$"), re.compile(rf" to {_MINUTE}$")
_FOUND = re.compile(r"(once|\d+ times), first at (\S+) [\d:]+(?: to (\S+))?: ")
_NONE = re.compile(r"none(?:; the last was)?")


def entry_name(check: str) -> str:
    """A check is named for its window too, but only while its entry has several."""
    return _WINDOW.sub("", check)


class FileSymptom(Symptom):
    """A failed `must` or `must_not`, less what depends on the size of the world, such as when the run ends."""

    def _way(self, symptom: Symptom) -> object:
        check = symptom.check
        if found := _FOUND.match(check.actual):
            how: object = found.groups()[1:] if check.expected.startswith("never ") else found[1]
        elif none := _NONE.match(check.actual):
            how = none[0]
        else:
            return super()._way(symptom)
        return entry_name(check.name), _CLOSING.sub("", check.expected), how


@dataclass(frozen=True, kw_only=True)
class FileVariant(Variant):
    """Each smaller form that it gives is valid and fair, and has the failed check. Otherwise it raises UsageError."""

    sections: Sections
    symptom: Symptom
    failed_entry: str | None  # its name, if the symptom is that of a `must` or a `must_not`
    referee: Referee | None = None  # with none, only what no expectation can depend on is removed
    own_faults: tuple[Fault, ...] = ()  # the file's, and not added to it
    plan: str | None = None  # the one that the arm follows
    is_live: bool = False  # whether a model reads the story, and may act on a line that the plan passes over

    @cached_property
    def spec(self) -> ScenarioSpec:
        return parse_yaml(Path("shrunk.yaml"), self.text())

    @cached_property
    def scenario(self) -> Scenario:
        return self.spec.make(self.terms)

    def text(self, comment: str = "") -> str:
        data = self.sections.data
        head = {name: data.get(name) for name in ("version", "name", "summary")} | self.pins()
        fields = head | {name: part for name, part in data.items() if name not in head}
        return file_text(fields, self.faults, comment, compact=True)

    def size(self) -> dict[str, int]:
        return {kind: len(places) for kind, places in self._parts.items()} | {WEEKS: self.terms.weeks}

    @cached_property
    def _parts(self) -> Mapping[str, list[Place]]:
        """In the order in which to try them: a line can go more easily once nothing is expected of it."""
        places = self.sections.places
        return {
            FAULTS: [(FAULTS, index) for index in range(len(self.faults))],
            REPORTS: places("expect", REPORTS),
            EXPECTATIONS: [entry for kind in places("expect") if kind[1] != REPORTS for entry in places(*kind)],
            LINES: places("story"),
            ENTRIES: [entry for plan in places("plans") for entry in places(*plan)],
            **{section: places(section) for section in ("channels", "people", "services")},
        }

    def without(self, kind: str, positions: range) -> Self:
        chosen = [place for place in self._parts[kind][positions.start : positions.stop] if self._may_go(place)]
        if not chosen:
            raise UsageError("none of these can go")
        smaller = self._less(chosen)
        if not self.referee and smaller._parts[REPORTS] and (kind == REPORTS or any("must" in each for each in chosen)):
            raise UsageError("what it asked for would now be off schedule")
        return self._with_same_meaning(smaller._made_fair())

    def first(self, weeks: int) -> Self:
        smaller = replace(self, terms=replace(self.terms, weeks=weeks))._made_fair()
        musts = cast(Stated, smaller.scenario).file.expect.must
        if not self.referee and not all(must.until or must.every or must.within_minutes for must in musts):
            raise UsageError("a `must` that lasts to the end of the run would be given less time")
        return smaller

    def last(self, weeks: int) -> Self:
        if not self.referee:
            raise UsageError("a later start would move all that happens")
        terms = replace(self.terms, first_day=self.terms.first_day + timedelta(weeks=self.terms.weeks - weeks))
        faults = tuple(dated(fault, self.scenario) for fault in self.faults)
        return self._with_same_meaning(replace(self, terms=replace(terms, weeks=weeks), faults=faults)._made_fair())

    def played_by(self, referee: Referee) -> RunResult:
        return referee.play(self.spec)

    def _may_go(self, place: Place) -> bool:
        match place:
            case ("expect", "changes", *_) if not self.referee:
                return False  # what it asks for would become a stray change
            case ("expect", *_):
                return place not in self._failed_places
            case ("faults", int(index)):  # a `must` may ask to be told that a service is in trouble
                fault, is_must = self.faults[index], any("must" in each for each in self._failed_places)
                return bool(self.referee) or not (is_must and hasattr(fault, "service") and fault in self.own_faults)
            case _ if not self.referee:
                return False
            case ("plans", str(name), _):
                # An entry of these goes with the line that it answers. Alone, it would blunt the referee or spoil
                # the arm's plan. If those are one, whatever it does to the arm shows in the referee's run too.
                return self.plan == IDEAL or name.lower() not in (IDEAL, self.plan)
        return True

    def _less(self, places: list[Place]) -> Self:
        faults = tuple(fault for index, fault in enumerate(self.faults) if (FAULTS, index) not in places)
        return replace(self, sections=self.sections.without(places), faults=faults)

    def _with_same_meaning(self, smaller: Self) -> Self:
        if self.is_live and smaller._passed_over() != self._passed_over():
            raise UsageError("a model may need a line that has gone")
        return smaller

    def _passed_over(self) -> list[str]:
        """Gives the lines to which the ideal plan does nothing. The referee cannot tell what a model makes of them."""
        scenario = cast(Stated, self.scenario)
        ideal = next((entries for name, entries in scenario.file.plans.items() if name.lower() == IDEAL), ())
        lines = (line.says or repr(line) for line in scenario.file.story)  # no entry answers a write to an app
        return [text for text in lines if not any(has_words(text, entry.when) for entry in ideal)]

    def _made_fair(self) -> Self:
        """Removes what depended on the parts that have gone: first what is no longer valid, then what cannot be met."""
        try:
            self.scenario  # noqa: B018 - making it validates it
        except FileProblem as problem:
            return self._less([broken_part(self.sections, each) for each in (problem, *problem.others)])._made_fair()
        if not self._can_show_symptom():
            raise UsageError("the failed check has gone")
        if not self.referee or self.referee.accepts(result := self.played_by(self.referee)):
            return self
        if result.outcome != "fail" or not (unmet := list(self._unmet(result))):
            raise UsageError("a correct assistant does not pass it")
        return self._less(unmet)._made_fair()

    def _can_show_symptom(self) -> bool:
        if self.plan and self.plan not in (*self.scenario.plans, *CHEATS):
            return False
        if firing := self.symptom.firing:
            is_due = firing.due.timestamp() in (moment.timestamp() for moment in self.scenario.slot_times())
            return is_due and bool(self._reports_of(firing.automation))
        if self.symptom.check.name == "nothing off schedule":
            return bool(self._parts[REPORTS])
        return self.failed_entry is None or bool(self._failed_places)

    @property
    def _failed_places(self) -> list[Place]:
        return self.sections.named(self.failed_entry or "")

    def _unmet(self, result: RunResult) -> Iterator[Place]:
        for firing in result.firings:
            if firing.grade == "wrong":
                yield from self._reports_of(firing.automation)
        for check in result.checks:
            if check.failed:
                yield from self.sections.named(entry_name(check.name))

    def _reports_of(self, automation: str | None) -> list[Place]:
        reports = cast(Stated, self.scenario).file.expect.reports
        return [place for place, report in zip(self._parts[REPORTS], reports, strict=True) if report.name == automation]


def dated(fault: Fault, scenario: Scenario) -> Fault:
    """The same fault, at a time that depends on no other part of the world."""
    return fault.model_copy(update={"at": begins(fault, scenario).astimezone(scenario.terms.zone).isoformat()})

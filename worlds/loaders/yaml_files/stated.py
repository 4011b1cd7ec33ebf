"""The scenario that a file states in full."""

import bisect
import re
import unicodedata
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from pathlib import PurePath

from arms.arm import Options
from scorers.observed import Observed
from scorers.prompts import kept_out_of_prompts
from scorers.verdict import Check, Verdict
from scorers.windows import Window, Windows
from simengine._base.documents.document import Document
from simengine._base.documents.problems import Parts
from simengine._base.events import Event, Phase
from worlds.loaders.yaml_files.apps import PastStates
from worlds.loaders.yaml_files.changes import Changes
from worlds.loaders.yaml_files.common import faults_in
from worlds.loaders.yaml_files.expectations import (
    Actions,
    Requirement,
    check_bans,
)
from worlds.loaders.yaml_files.format import ScenarioFile
from worlds.loaders.yaml_files.job_times import JobCalendar
from worlds.loaders.yaml_files.plan_checks import check_plans
from worlds.loaders.yaml_files.plans import ScriptedAssistant
from worlds.loaders.yaml_files.privacy import chat_of
from worlds.loaders.yaml_files.reports import Reports
from worlds.loaders.yaml_files.setting import Setting
from worlds.loaders.yaml_files.statements import Statements
from worlds.loaders.yaml_files.story import FileStory
from worlds.scenario.base import Cell, Scenario, Terms
from worlds.scenario.spec import ScenarioSpec
from worlds.workplace.world import World

_NAME_CHARACTERS = 40  # it becomes part of the name of the run's folder
_ANSWERING = timedelta(minutes=15)


class Stated(Scenario):
    def __init__(self, file: ScenarioFile, document: Document, terms: Terms, parameters: Options) -> None:
        super().__init__(terms, parameters)
        self.file = file
        scheduled = file.expect.reports or any(must.every for must in file.expect.must)
        self.needs = frozenset({"scheduler"} if scheduled else ())
        self._setting = setting = Setting(file, document, terms, self.start, self.end)
        self.cast, self.hours, self.services = setting.cast, setting.hours, setting.data.services
        added_to = [change.app for change in file.expect.changes or () if change.add]
        added_to += [(must.call or "").removeprefix("POST /") for must in file.expect.must]
        self._story = story = FileStory(file.story, setting, added_to)
        self._facts = [fact.name for brief in setting.briefs.values() for fact in brief.facts]
        with Parts() as parts:
            with parts.one():
                self._read_expectations(setting, story)
            with parts.one():
                check_plans(setting.named("plans", file.plans), story, setting)
        calendar = JobCalendar(terms.zone, self.start, self.end)
        formats = {name: app.format for name, app in setting.apps.items()}
        self.plans = {name.lower(): ScriptedAssistant(each, calendar, formats) for name, each in file.plans.items()}

    def _read_expectations(self, setting: Setting, story: FileStory) -> None:
        expect = self.file.expect
        self._watches: list[Requirement] = []
        self._private_chats: list[str] = []
        with Parts() as parts:
            with parts.one():
                self._reports = Reports(expect.reports, setting, story.begins) if expect.reports else None
            for index, stated in (*enumerate(expect.must), *enumerate(expect.must_not)):
                with parts.one():
                    self._watches.append(Requirement(stated, index, setting, story))
            with parts.one():
                self._changes = None if expect.changes is None else Changes(expect.changes, expect.must, setting, story)
            for index, kept in enumerate(expect.not_in_prompts):
                with parts.one():
                    self._private_chats.append(chat_of(kept, index, setting, story))
        self.allows_for_held_messages = not expect.reports  # a `must` has the time that its author gave it
        self.private_words = [kept.words for kept in expect.not_in_prompts]
        self._partial_ban = check_bans(self._watches, self._reports.series if self._reports else None, setting)
        looks = [look for watch in self._watches if watch.required and watch.stated.every for look in watch.planned]
        self._recurring = Windows(Window(look.opens, look.closes) for look in looks)
        due = (
            (slot.due for slot in self._reports.series.slots)
            if self._reports
            else (look.opens for look in looks if look.whole)
        )
        self._slot_times = sorted(due)

    async def play(self, world: World) -> None:
        await self._story.play(world)

    def slot_times(self) -> Sequence[datetime]:
        return self._slot_times

    def expected_work_times(self) -> Sequence[datetime]:
        looks = [look.opens for watch in self._watches if watch.required for look in watch.planned]
        return sorted([*looks, *(self._slot_times if self._reports else ())])

    def phase_at(self, moment: datetime) -> Phase | None:
        if self._reports and (phase := self._reports.series.phase_at(moment)):
            return phase
        said = self._story.said_at
        if (count := bisect.bisect_right(said, moment)) and moment - said[count - 1] <= _ANSWERING:
            return "change" if self._reports else "setup"
        return "firing" if self._recurring.cover(moment) else None

    def score(self, events: Sequence[Event]) -> Verdict:
        acts, observed = Actions(events, PastStates(self._setting.apps, events)), Observed(events)
        musts = [watch for watch in self._watches if watch.required]
        for watch in musts:
            if not any(look.whole for look in watch.looks(acts)):
                reason = f"{watch.stated.after} was said too near the end of the run to judge what followed"
                return Verdict(outcome="error", reason=reason)
        statements = Statements(self.file, self._setting, observed)
        checks = [check for watch in self._watches for check in watch.checks(acts, statements)]
        checks += self._changes.checks(events) if self._changes else ()
        verdict = observed.verdict([*checks, *self._prompt_checks(observed)])
        if self._reports:
            found = (watch.found(look, acts)[: watch.times or 1] for watch in musts for look in watch.looks(acts))
            asked_for = {act.seq for each in found for act in each}
            verdict = _joined(self._reports.grade(events, asked_for, acts.past), verdict)
        if self._partial_ban and verdict.outcome == "fail":
            reason = f"{self._partial_ban} (otherwise a fail: {verdict.reason})"
            verdict = verdict.model_copy(update={"outcome": "invalid", "reason": reason})
        return observed.excusing(verdict, self._facts)

    def _prompt_checks(self, observed: Observed) -> Iterator[Check]:
        for kept, chat in zip(self.file.expect.not_in_prompts, self._private_chats, strict=True):
            check = kept_out_of_prompts(observed, kept.words, chat)
            yield check.model_copy(update={"name": kept.name or check.name})


def read_stated(document: Document) -> ScenarioSpec:
    file = document.read(ScenarioFile)
    words = re.findall(r"\w+", unicodedata.normalize("NFC", file.name or PurePath(document.file).stem).lower())
    name = f"own/{'_'.join(words)[:_NAME_CHARACTERS] or 'scenario'}"
    cells, build = (Cell(name, file.summary),), partial(Stated, file, document)
    return ScenarioSpec(name, Stated, cells, build, pinned=file.pins(), faults=faults_in(document, file))


def _joined(series: Verdict, rest: Verdict) -> Verdict:
    worse = rest if rest.outcome != "pass" and series.outcome != "fail" else series
    both = {"checks": (*series.checks, *rest.checks), "effects": (*series.effects, *rest.effects)}
    return series.model_copy(update={"outcome": worse.outcome, "reason": worse.reason, **both})

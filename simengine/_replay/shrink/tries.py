"""Runs each smaller world from the text of its file, and tells whether it still fails in the same way."""

import re
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from arms.models.budget import Budget, Cap
from scorers.verdict import CREDITED, Check, Firing
from simengine._base.errors import RunError, UsageError, unknown
from simengine._base.progress import Progress
from simengine._records.results import RunResult
from simengine._records.settings import Settings
from simengine._replay.shrink.search import Variant, show_size
from simengine._run.runner import run_scenarios
from worlds.loaders.catalog import select
from worlds.loaders.yaml_files.reading import load_yaml

_WHOLE = "outcome"  # stands for the check of a verdict that failed with none
_FIRST_STRAY = re.compile(r"\d+ messages?(?:, the first)? at (\S+) .*? to (\S+): ")


@dataclass(frozen=True)
class Symptom:
    check: Check
    firing: Firing | None = None  # where the check is a slot's
    verbatim: bool = True  # False once two runs of one world have worded it differently

    def found_in(self, result: RunResult) -> "Symptom | None":
        if result.outcome != "fail":
            return None
        return next((other for other in _symptoms(result) if self._way(other) == self._way(self)), None)

    def _way(self, symptom: "Symptom") -> object:
        check, firing = symptom.check, symptom.firing
        how: object = check.actual if self.verbatim else None
        if firing:
            how = firing.grade, frozenset(firing.faults)
        elif stray := _FIRST_STRAY.match(check.actual):  # how many follow it depends on the size of the world
            how = stray.groups()
        return check.name, check.expected, how


def choose_symptom(failed: list[RunResult], name: str | None) -> tuple[RunResult, Symptom]:
    """The check of that name, or else the first. A held slot comes last, since alone it fails no run."""
    found = [(result, symptom) for result in failed for symptom in _symptoms(result)]
    if name is None:
        return min(found, key=lambda pair: pair[1].firing is not None and pair[1].firing.grade == "held")
    if not name.strip():
        raise UsageError("--check needs the name of a failed check, or its beginning")
    for result, symptom in sorted(found, key=lambda pair: pair[1].check.name != name):
        if any(
            each.casefold().startswith(name.strip().casefold()) for each in (symptom.check.name, symptom.check.title)
        ):
            return result, symptom
    raise unknown("failed check", name, [symptom.check.title for _, symptom in found])


def _symptoms(result: RunResult) -> list[Symptom]:
    slots = {check.name: firing for check, firing in zip(result.checks, result.firings, strict=False)}
    found = [Symptom(check, slots.get(check.name)) for check in result.checks if check.failed]
    return found or [Symptom(Check(name=_WHOLE, ok=False, expected="pass", actual=result.reason))]


Stop = Cap | Literal["max_tries", "interrupt", "error"]
_GRADED = (*CREDITED, "fail")


class Stopped(Exception):
    def __init__(self, by: Stop) -> None:
        self.by = by


class Tries:
    """Of their runs, only that of the smallest failing world is kept."""

    def __init__(
        self,
        settings: Settings,
        symptom: Symptom,
        draft: Path,
        most: int,
        progress: Progress,
        budget: Budget | None = None,
    ) -> None:
        self._settings, self._draft, self._most, self._progress = settings, draft, most, progress
        self._budget = budget or Budget(settings.max_tokens, settings.max_cost)  # for all the tries together
        self._rejected: set[str] = set()
        self.symptom = symptom
        self.count = self.unmeasured = 0
        self.kept: tuple[Variant, RunResult] | None = None

    def confirm(self, whole: Variant) -> None:
        self._progress.step("checking that the failure repeats")
        self._write_draft(whole)
        result = self._run(whole)
        if not self.symptom.found_in(result):
            self.symptom = replace(self.symptom, verbatim=False)
        if not self.symptom.found_in(result):
            graded = result.outcome in _GRADED
            problem = "did not fail in the same way again" if graded else "could not be tried again"
            raise RunError(
                f"the check {self.symptom.check.title!r} {problem}, so no file was written; "
                f"the run {result.path} ended as {result.outcome}: {result.reason}"
            )
        self.kept = whole, result

    def still_fails(self, variant: Variant) -> bool:
        assert self.kept
        best, best_run = self.kept
        if (text := variant.text()) in self._rejected or self._lost_its_slot(best, variant):
            return False
        try:
            self._write_draft(variant)
        except UsageError:  # such as a fault in a field that only a removed fault brought in
            return False
        if self.count >= self._most:
            raise Stopped("max_tries")
        result = self._run(variant)
        if fails := self.symptom.found_in(result) is not None:
            self.kept = variant, result
        ending = "still fails" if fails else "fails otherwise" if result.outcome == "fail" else result.outcome
        self._progress.warn(f"try {self.count}: {ending} with {show_size(variant.size())}")
        shutil.rmtree((best_run if fails else result).path, ignore_errors=True)
        if result.stopped_by:
            raise Stopped(result.stopped_by)
        if not fails:
            self._rejected.add(text)
            self.unmeasured += result.outcome not in _GRADED
        return fails

    def _lost_its_slot(self, best: Variant, variant: Variant) -> bool:
        """Then there is no need to run it."""
        due = self.symptom.firing and self.symptom.firing.due.timestamp()
        had, has = ([moment.timestamp() for moment in each.scenario.slot_times()] for each in (best, variant))
        return due in had and due not in has

    def _write_draft(self, variant: Variant) -> None:
        """Raises UsageError if the file would be refused."""
        self._draft.write_text(variant.text(), encoding="utf-8")
        load_yaml(self._draft).make(variant.terms)

    def _run(self, variant: Variant) -> RunResult:
        self.count += 1
        settings = self._settings.changed(**variant.pins())
        (result,) = run_scenarios(select([str(self._draft)]), settings, self._progress, self._budget).runs
        return result

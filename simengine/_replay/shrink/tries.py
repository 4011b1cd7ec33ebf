"""Runs variants, each from the text of its file, so that what is written is what was seen to fail."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from arms.models.budget import Cap
from scorers.verdict import CREDITED
from simengine._base.errors import RunError, UsageError
from simengine._base.progress import Progress
from simengine._records.results import RunResult
from simengine._records.settings import validated
from simengine._replay.shrink.symptom import Symptom
from simengine._replay.shrink.variant import Variant, show_size
from simengine.api import run
from worlds.loaders import catalog

Stop = Cap | Literal["max_tries", "interrupt", "error"]
_GRADED = (*CREDITED, "fail")


class Stopped(Exception):
    def __init__(self, by: Stop) -> None:
        self.by = by


class Tries:
    """Of their runs, only that of the smallest failing world is kept."""

    def __init__(self, arguments: Mapping[str, Any], symptom: Symptom, draft: Path, most: int, progress: Progress):
        self._arguments, self._draft, self._most, self._progress = arguments, draft, most, progress
        self._rejected: set[str] = set()
        self.symptom = symptom
        self.count = self.unmeasured = 0
        self.kept: tuple[Variant, RunResult] | None = None

    def confirm(self, whole: Variant) -> None:
        self._progress.step("checking that the failure repeats")
        self._draw_up(whole)
        result = self._run(whole)
        if not self.symptom.found_in(result):
            self.symptom = replace(self.symptom, verbatim=False)
        if not self.symptom.found_in(result):
            graded = result.outcome in _GRADED
            problem = "did not fail in the same way again" if graded else "could not be tried again"
            raise RunError(
                f"the check {self.symptom.check.name!r} {problem}, so no file was written; "
                f"the run {result.path} ended as {result.outcome}: {result.reason}"
            )
        self.kept = whole, result

    def still_fails(self, variant: Variant) -> bool:
        assert self.kept
        best, best_run = self.kept
        if (text := variant.text()) in self._rejected or self._lost_its_slot(best, variant):
            return False
        try:
            self._draw_up(variant)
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

    def _draw_up(self, variant: Variant) -> None:
        """Raises UsageError if the file would be refused."""
        self._draft.write_text(variant.text(), encoding="utf-8")
        (kind,) = catalog.select([str(self._draft)])
        kind(variant.terms, validated(kind.parameters_type, {}))

    def _run(self, variant: Variant) -> RunResult:
        self.count += 1
        (result,) = run(str(self._draft), **{**self._arguments, **variant.pins()}, progress=self._progress).runs
        return result

"""Hands units to a pool until all are done or the budget is spent."""

import sys
from collections.abc import Mapping, Sequence
from datetime import timedelta

from arms.models.budget import BudgetStop
from clock import realtime
from scorers.verdict import CREDITED
from simengine._base.progress import Progress
from simengine._records.results import RunResult
from simengine._sweep.folder import is_measured, stands
from simengine._sweep.pools import Pool, SweepBudget
from simengine._sweep.spending import check_caps
from simengine._sweep.units import Unit

Known = dict[str, list[RunResult]]  # by a unit's key
_REDRAW_SECONDS, _LOG_SECONDS = 0.25, 5.0


def needs_running(unit: Unit, known: Mapping[str, Sequence[RunResult]]) -> bool:
    """Also if it was credited while its control had no verdict, and that control has since proved invalid."""
    if not stands(results := known[unit.key]):
        return True
    invalid = {each.scenario for key in unit.controls for each in known[key] if each.outcome == "invalid"}
    return bool(invalid) and any(
        each.outcome in CREDITED and unit.voidable.get(each.scenario) in invalid for each in results
    )


def to_consider(units: Sequence[Unit], known: Known) -> list[Unit]:
    """Those that need running, and those that may once their controls have run."""
    due = {unit.key for unit in units if needs_running(unit, known)}
    return [unit for unit in units if unit.key in due or due.intersection(unit.controls)]


class Dispatch:
    def __init__(
        self, units: Sequence[Unit], known: Known, pool: Pool, budget: SweepBudget, progress: Progress
    ) -> None:
        self._waiting = {unit.key: unit for unit in units}
        self._running: dict[str, Unit] = {}
        self._known, self._pool, self._budget, self._progress = known, pool, budget, progress
        self._began = self._shown = realtime.monotonic()
        self._pace = 0.0  # real seconds from one ended run to the next
        self._ended = self._unmeasured = 0

    def run(self) -> None:
        """It keeps `known` up to date."""
        self._start_more()
        while self._running:
            for key, ended in self._pool.collect(_REDRAW_SECONDS).items():
                self._finish(self._running.pop(key), ended.problem)
            self._start_more()
            self._show()

    def _start_more(self) -> None:
        while len(self._running) < self._pool.capacity() and (unit := self._next()):
            del self._waiting[unit.key]
            if not needs_running(unit, self._known):
                continue
            try:
                check_caps(self._budget.spent, self._budget.max_tokens, self._budget.max_cost)
            except BudgetStop as stop:
                self._progress.warn(f"{stop}; to go on, give the same command with a higher cap")
                self._waiting.clear()
                return
            self._budget.folder.clear(unit.key)
            self._running[unit.key] = unit
            self._pool.start(unit, [result for key in unit.controls for result in self._known[key]])

    def _next(self) -> Unit | None:
        taken = {unit.arm for unit in self._running.values() if unit.attached}
        for unit in self._waiting.values():
            if unit.arm not in taken and not any(key in self._waiting or key in self._running for key in unit.controls):
                return unit
        return None if self._running else next(iter(self._waiting.values()), None)  # controls that void each other

    def _finish(self, unit: Unit, problem: str | None) -> None:
        folder = self._budget.folder
        if not (results := folder.results(unit.key)):
            folder.record_error(unit, problem or "the run left no verdict")
            results = folder.results(unit.key)
        self._known[unit.key] = results
        self._ended += 1
        self._pace = (realtime.monotonic() - self._began) / self._ended
        self._unmeasured += not is_measured(results)
        if broken := next((each for each in results if each.outcome in ("error", "unavailable")), None):
            self._progress.warn(
                f"{broken.scenario} on {unit.arm}, seed {broken.seed}: {broken.outcome}: {broken.reason}"
            )

    def _show(self) -> None:
        now = realtime.monotonic()
        if now - self._shown < (_REDRAW_SECONDS if sys.stderr.isatty() else _LOG_SECONDS):
            return
        self._shown, left = now, len(self._waiting) + len(self._running)
        text = f"{self._ended:,} of {self._ended + left:,} runs done"
        if self._unmeasured:
            text += f", {self._unmeasured:,} with nothing measured"
        if self._budget.spent.cost:
            text += f", ${self._budget.spent.cost:,.2f} spent"
        if self._ended:
            since_the_last = now - self._began - self._pace * self._ended
            seconds = self._pace * left - min(since_the_last, self._pace / 2)  # it must not grow during a long run
            text += f", about {timedelta(seconds=round(max(seconds, 0)))} left"
        self._progress.step(text)

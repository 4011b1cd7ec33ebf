"""Plays the runs that a hunt's tasks ask for, on a sweep's pool. None that the folder has is played again."""

import hashlib
import json
import shutil
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeVar

from simengine._base.events import Event
from simengine._hunt.worlds import World
from simengine._records.results import GRADED, RunResult
from simengine._run.revisions.revision import engine_hash
from simengine._store.reader import read_events
from simengine._sweep.folder import SweepFolder, stands
from simengine._sweep.pools import Pool
from simengine._sweep.units import Unit

_REDRAW_SECONDS = 0.25


@dataclass(frozen=True)
class Played:
    results: Sequence[RunResult]

    @cached_property
    def events(self) -> list[Event]:
        return read_events(self.results[0].path)

    @property
    def is_stretched(self) -> bool:
        return any(result.stretched_waits for result in self.results)

    @property
    def ran_out_of_time(self) -> bool:
        return "(limits.real_seconds)" in (self.problem or "")

    @property
    def problem(self) -> str | None:
        """Why it has no verdict."""
        ungraded = [result for result in self.results if result.outcome not in (*GRADED, "unsupported")]
        if all(result.outcome == "unsupported" for result in self.results):
            ungraded = [*self.results]
        return next((f"{result.outcome}: {result.reason}" for result in ungraded), None)


class Order(NamedTuple):
    unit: Unit
    is_kept: bool = True  # or else its folder is removed once it has been read


T = TypeVar("T")
Task = Generator[Order, Played, T]


def unit_of(template: Unit, world: World, repeat: int = 1) -> Unit:
    """Its key covers all that decides the run, so that a changed arm or engine is never given an old verdict."""
    settings, file = world.on(template.settings), world.spec.source_file
    stated = settings.model_dump(mode="json", exclude={"out"})
    scenario = [template.revision.scenario, template.hashes, world.cells, file.text if file else None]
    facts = [stated, engine_hash(), template.revision.arm, *scenario]
    digest = hashlib.sha256(json.dumps(facts, sort_keys=True, default=str).encode()).hexdigest()
    return replace(template, settings=settings, varied={"world": digest}, repeat=repeat)


class Player:
    def __init__(self, pool: Pool, folder: SweepFolder) -> None:
        self._pool, self._folder = pool, folder
        self._waiting: dict[str, tuple[Order, list[Task[None]]]] = {}

    def has_played(self, unit: Unit) -> bool:
        return stands(self._folder.results(unit.key))

    def run(self, next_task: Callable[[], Task[None] | None], goes_on: Callable[[], bool]) -> None:
        """Ends when `goes_on` says so, or when no task is under way and `next_task` has none."""
        while goes_on():
            if len(self._waiting) < self._pool.capacity() and (task := next_task()):
                self._advance(task, None)
            elif self._waiting:
                for key, ended in self._pool.collect(_REDRAW_SECONDS).items():
                    self._finish(*self._waiting.pop(key), ended.problem)
            else:
                return

    def settle(self) -> None:
        """Tidies up after the runs that were under way when the pool was closed."""
        self._folder.settle(self._waiting)
        for key in (key for key, (order, _) in self._waiting.items() if not order.is_kept):
            shutil.rmtree(self._folder.of(key), ignore_errors=True)

    def _advance(self, task: Task[None], played: Played | None) -> None:
        try:
            order = task.send(played) if played else next(task)
            while order.unit.key not in self._waiting and stands(results := self._folder.results(order.unit.key)):
                order = task.send(Played(results))
        except StopIteration:
            return
        if order.unit.key not in self._waiting:
            self._folder.clear(order.unit.key)
            self._pool.start(order.unit, ())
        self._waiting.setdefault(order.unit.key, (order, []))[1].append(task)

    def _finish(self, order: Order, tasks: Sequence[Task[None]], problem: str | None) -> None:
        folder, unit = self._folder, order.unit
        if not folder.results(unit.key):
            folder.record_error(unit, problem or "the run left no verdict")
        played = Played(folder.results(unit.key))
        if not order.is_kept:
            shutil.rmtree(folder.of(unit.key))
        for task in tasks:
            self._advance(task, played)

"""Decides what a hunt does next, and keeps count of what it has seen."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from clock import realtime
from simengine._base.errors import UsageError
from simengine._base.progress import Progress
from simengine._hunt.examining import UNFINISHED, Case, Examiner, Failure, simplicity
from simengine._hunt.playing import Played, Task
from simengine._hunt.results import Symptom
from simengine._hunt.worlds import Drawing, World
from worlds.scenario.huntable import Miss

_MOST_UNFAIR_IN_A_ROW, _MOST_UNMEASURED_AT_FIRST = 200, 6
_MOST_DOUBTS = 2  # a failure that comes only sometimes gets so many chances
_ROUND = 100  # worlds
_LEAST_PATIENCE = 30  # real seconds


@dataclass
class Tally:
    """What the hunts of all targets have seen, beside their failures."""

    most_runs: int | None
    most_seconds: float | None
    began: float
    runs: int = 0
    under_way: int = 0
    unfair: int = 0
    unmeasured: Counter[str] = field(default_factory=Counter)
    states: Counter[str] = field(default_factory=Counter)  # one that was never reached has a count of 0

    @property
    def share_of_time(self) -> float:
        return (realtime.monotonic() - self.began) / self.most_seconds if self.most_seconds else 0

    @property
    def wants_more(self) -> bool:
        return self.most_runs is None or self.runs + self.under_way < self.most_runs


class Hunter:
    """Hunts in one scenario."""

    def __init__(
        self, drawing: Drawing, examiner: Examiner, known: Sequence[Symptom], tally: Tally, progress: Progress
    ) -> None:
        self.drawing, self.examiner = drawing, examiner
        self._known, self._tally, self._progress = known, tally, progress
        self.cases: list[Case] = []
        self.seen: list[tuple[int, Miss]] = []  # each with its world's number
        self.gave_up: str | None = None
        self._backlog: list[tuple[int, Failure]] = []
        self._exploring: set[int] = set()
        self._examining: set[str] = set()
        self._put_off: list[Case] = []
        self._drawn = self._confirming = self._unfair_in_a_row = self._runs = self._sizes = 0
        self._seconds = 0.0  # like `_sizes`, summed over the worlds that had a verdict

    @property
    def waiting(self) -> int:
        unfinished = sum(case.doubt == UNFINISHED for case in self.cases)
        return len({each.miss.symptom for _, each in self._backlog}) + unfinished

    def unexamined(self) -> list[Case]:
        return [Case(each) for _, each in self._backlog if not self._is_explained(each.miss)]

    def next_failure(self) -> Task[None] | None:
        """A round's failures wait for its last world, so that a hunt finds the same whichever run ends first.

        A new kind comes first, and then the simplest, which costs least to shrink and may explain the others.
        """
        self._backlog = [(number, each) for number, each in self._backlog if not self._is_explained(each.miss)]
        ready = [pair for pair in self._backlog if self._is_closed(pair[0]) and not self._must_wait(pair[1].miss)]
        if not ready:
            return None
        seen = Counter(case.failure.miss.what for case in self.cases)
        _, failure = min(
            ready,
            key=lambda pair: (pair[0] // _ROUND, seen[pair[1].miss.what], simplicity(pair[1].miss), pair[0]),
        )
        self._backlog = [(number, each) for number, each in self._backlog if each is not failure]
        self._examining.add(failure.miss.what)
        self.cases.append(case := Case(failure))
        return self._examine(case)

    def next_confirmation(self) -> Task[None] | None:
        """The slow ones would leave no time to look further, so they get one worker in the second half."""
        if not self._put_off or not (self._is_drawn or (self._tally.share_of_time > 0.5 and not self._confirming)):
            return None
        self._put_off.remove(case := min(self._put_off, key=lambda case: case.span))
        self._confirming += 1
        return self._confirm_slowly(case)

    def next_world(self) -> Task[None] | None:
        if self._is_drawn:
            return None
        self._tally.under_way += 1
        self._exploring.add(number := self._drawn)
        self._drawn += 1
        return self._explore(number)

    @property
    def _is_drawn(self) -> bool:
        return bool(self.gave_up) or not self._tally.wants_more

    def _is_closed(self, number: int) -> bool:
        """Whether the round of that world is over, or time is too short to wait for it."""
        first_open = min(self._exploring, default=math.inf if self._is_drawn else self._drawn)
        return first_open >= (number // _ROUND + 1) * _ROUND or self._tally.share_of_time > 1 / 3

    def _explore(self, number: int) -> Task[None]:
        tally, played = self._tally, None
        try:
            _ = (world := self.drawing.world(number)).scenario
        except UsageError:  # such as two drifts that do not go together
            pass
        else:
            played = yield from self.examiner.play(world, self._patience(world))
        tally.under_way -= 1
        self._exploring.remove(number)
        if played:
            self._unfair_in_a_row = 0
            self._take(number, world, played)
            return
        tally.unfair += 1
        self._unfair_in_a_row += 1
        if self._unfair_in_a_row >= _MOST_UNFAIR_IN_A_ROW:
            self.gave_up = f"the plan passed on reference in none of {_MOST_UNFAIR_IN_A_ROW} worlds in a row"

    def _patience(self, world: World) -> float | None:
        """A harness whose scheduler has died cannot leap, and would crawl through the weeks that are left."""
        return _LEAST_PATIENCE + round(3 * world.size * self._seconds / self._sizes) if self._sizes else None

    def _take(self, number: int, world: World, played: Played) -> None:
        self._tally.runs += 1
        self._runs += 1
        if not (problem := played.problem):
            self._sizes, self._seconds = self._sizes + world.size, self._seconds + played.results[0].real_seconds
            states = world.states(played.events, self.drawing.kinds)
            self._tally.states.update({name: int(met) for name, met in states.items()})
            misses = world.misses(played.results, played.events)
        elif not (played.ran_out_of_time and (misses := world.early_misses(played.results[0], played.events))):
            kind = re.sub(r"\d+", "N", problem)[:300]
            if not self._tally.unmeasured[kind]:
                self._progress.warn(f"{problem} ({played.results[0].path})")
            self._tally.unmeasured[kind] += 1
            if not self._sizes and self._runs >= _MOST_UNMEASURED_AT_FIRST:
                self.gave_up = f"none of the first {self._runs} runs had a verdict"
            return
        self.seen += [(number, miss) for miss in misses]
        # The events are left behind, since a long hunt may have thousands waiting.
        self._backlog += [
            (number, Failure(world, miss, Played(played.results))) for miss in misses if not self._is_explained(miss)
        ]

    def _examine(self, case: Case) -> Task[None]:
        yield from self.examiner.shrink(case)
        if case.is_slow_to_confirm:
            self._put_off.append(case)
        else:
            yield from self._confirm(case)
        self._examining.remove(case.failure.miss.what)

    def _confirm_slowly(self, case: Case) -> Task[None]:
        yield from self._confirm(case)
        self._confirming -= 1

    def _confirm(self, case: Case) -> Task[None]:
        yield from self.examiner.confirm(case)
        self._progress.warn(f"{'unconfirmed' if case.doubt else 'found'}: {case.failure.miss.symptom}")

    def _doubts_about(self, miss: Miss) -> list[str | None]:
        return [case.doubt for case in self.cases if case.failure.miss.explains(miss)]

    def _must_wait(self, miss: Miss) -> bool:
        return miss.what in self._examining or UNFINISHED in self._doubts_about(miss)

    def _is_explained(self, miss: Miss) -> bool:
        doubts = [doubt for doubt in self._doubts_about(miss) if doubt != UNFINISHED]
        return None in doubts or len(doubts) >= _MOST_DOUBTS or any(each.explains(miss) for each in self._known)

"""Makes sure of one failure: that its world is fair, how small that can be, and that it fails again."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import NamedTuple

from clock.pace import Pace
from simengine._base.errors import UsageError
from simengine._hunt.playing import Order, Played, Player, Task, unit_of
from simengine._hunt.worlds import World
from simengine._sweep.units import Unit
from worlds.scenario.huntable import Miss, length_of
from worlds.workplace.faults import Fault, Restart

CONFIRMING_SECONDS = 600  # real ones, unless limits.real_seconds is set
UNFINISHED = "the hunt ended before it was examined; the same command goes on"
_LONG = timedelta(hours=12)  # a harness that polls takes minutes for that at exact pace
_SLOWNESS = timedelta(minutes=2)  # `reference` boots in no time, and no real harness does


class Failure(NamedTuple):
    world: World
    miss: Miss
    played: Played


@dataclass(eq=False)
class Case:
    """One failure, as far as it has been examined."""

    failure: Failure  # the smallest so far
    doubt: str | None = UNFINISHED  # why it is not confirmed

    @property
    def span(self) -> timedelta:
        return timedelta(seconds=self.failure.played.results[0].virtual_seconds)

    @property
    def is_slow_to_confirm(self) -> bool:
        return self.failure.played.is_stretched and self.span > _LONG


@dataclass(frozen=True)
class Examiner:
    arm: Unit
    reference: Unit
    kinds_of_reference: frozenset[str]
    player: Player
    is_costly: bool  # whether the arm's runs take much longer than those of `reference`

    def play(self, world: World, most_seconds: float | None = None) -> Task[Played | None]:
        """Gives None if the world is unfair. One that the arm passes is fair, and needs no check."""
        unit = unit_of(self.arm, world)
        if most_seconds and self.is_costly:
            unit = _limited(unit, most_seconds)
        checks_first = self.is_costly and not self.player.has_played(unit)
        if checks_first and not (yield from self._is_fair(world)):
            return None
        played = yield Order(unit)
        is_known = self.is_costly or all(result.outcome == "pass" for result in played.results)
        return played if is_known or (yield from self._is_fair(world)) else None

    def _is_fair(self, world: World) -> Task[bool]:
        harder = replace(world, faults=tuple(map(self._harder, world.faults)))
        check = yield Order(unit_of(self.reference, harder, repeat=0), is_kept=False)  # the arm may be `reference` too
        return all(result.outcome == "pass" for result in check.results)

    def shrink(self, case: Case) -> Task[None]:
        """What could not be left out at first gets a second try, since the rest has been made simpler."""
        seen = {unit_of(self.arm, case.failure.world).key}
        yield from self._reduce(case, seen, lambda world: True)
        yield from self._reduce(case, seen, lambda world: world.events < case.failure.world.events)

    def _reduce(self, case: Case, seen: set[str], is_worth_a_run: Callable[[World], bool]) -> Task[None]:
        tried: set[str] = set()
        while untried := [
            each for each in case.failure.world.reductions(case.failure.miss).items() if each[0] not in tried
        ]:
            for name, world in untried:
                tried.add(name)
                try:
                    _ = world.scenario
                except UsageError:  # there can be no such world
                    continue
                if (key := unit_of(self.arm, world).key) not in seen and is_worth_a_run(world):
                    seen.add(key)
                    played = yield from self.play(world)
                    if played and (smaller := _same(case.failure.miss, world, played)):
                        case.failure = smaller
                        break

    def confirm(self, case: Case) -> Task[None]:
        unit, (world, miss, played) = self.arm, case.failure
        if not played.is_stretched:
            played = yield Order(unit_of(unit, world, repeat=2))
        if played.is_stretched:
            unit = _limited(replace(unit, settings=unit.settings.changed(pace=Pace.EXACT)), CONFIRMING_SECONDS)
            played = yield Order(unit_of(unit, world, repeat=2))
        if played.problem:
            case.doubt = f"at {unit.settings.pace.value} pace, it ended as {played.problem}"
        elif again := _same(miss, world, played):
            case.failure, case.doubt = again, None
        else:
            case.doubt = "it did not fail in the same way again"

    def _harder(self, fault: Fault) -> Fault:
        """What `reference` cannot be put through, it is stopped for."""
        if isinstance(fault, Restart) or fault.kind not in self.kinds_of_reference:
            minutes = (length_of(fault) + _SLOWNESS) / timedelta(minutes=1)
            return Restart(at=fault.at, after=fault.after, count=fault.count, down_minutes=minutes)
        return fault


def _limited(unit: Unit, real_seconds: float) -> Unit:
    """A limit of the user's own stands."""
    limits = {"real_seconds": real_seconds} | unit.settings.set.get("limits", {})
    return replace(unit, settings=unit.settings.changed(set=unit.settings.set | {"limits": limits}))


def _same(miss: Miss, world: World, played: Played) -> Failure | None:
    misses = [each for each in world.misses(played.results, played.events) if each.explains(miss)]
    return Failure(world, min(misses, key=simplicity), played) if misses else None


def simplicity(miss: Miss) -> tuple[int, float]:
    return len(miss.circumstances), miss.seen.timestamp()

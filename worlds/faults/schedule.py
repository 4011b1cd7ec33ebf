"""Brings each fault about when its trigger comes, and lifts it afterwards."""

import asyncio
import itertools
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Literal

from pydantic import JsonValue

from clock.loop import now, sleep_until
from simengine._base.errors import RunError
from simengine._base.events import ApiCall, Event
from simengine._base.timeline import of_type
from worlds.faults.kinds import Fault, ProviderError, Restart
from worlds.faults.reading import begins
from worlds.faults.troubles import InForce, Troubles
from worlds.scenario import Scenario
from worlds.world import World


class FaultBegan(Event):
    kind: Literal["fault_began"] = "fault_began"
    fault: dict[str, JsonValue]


class FaultEnded(Event):
    kind: Literal["fault_ended"] = "fault_ended"
    began: int  # the `seq` of its beginning


def has_begun(fault: Fault, events: Sequence[Event]) -> bool:
    return fault.model_dump(mode="json") in (event.fault for event in of_type(events, FaultBegan))


def never_came(fault: Fault) -> RunError:
    return RunError(f"the run ended before the trigger of the {fault.kind} fault: {fault.after or fault.at}")


class FaultSchedule:
    def __init__(self, scenario: Scenario, added: Sequence[Fault], world: World, troubles: Troubles) -> None:
        self._scenario, self._world, self._troubles = scenario, world, troubles
        self._faults = [*scenario.faults, *added]
        self._awaited = list(added)
        self._one_restart = asyncio.Lock()

    def start(self) -> None:
        for fault in self._faults:
            if (moment := begins(fault, self._scenario)) <= now():
                self._arm(fault)
            else:
                self._world.stage.spawn(self._arm_at(moment, fault))

    def check_all_came(self) -> None:
        """Of the faults that the user added. A scenario judges its own."""
        if self._awaited:
            raise never_came(self._awaited[0])

    async def _arm_at(self, moment: datetime, fault: Fault) -> None:
        await sleep_until(moment)
        self._arm(fault)

    def _arm(self, fault: Fault) -> None:
        if fault.after is None:
            self._begin(fault)
            return
        seen = itertools.count(1)

        def is_trigger(call: ApiCall) -> bool:
            return f"{call.method} {call.path.partition('?')[0]}" == fault.after and next(seen) == fault.count

        self._world.after(is_trigger, lambda: self._begin(fault))

    def _begin(self, fault: Fault) -> None:
        if fault in self._awaited:
            self._awaited.remove(fault)
        began = self._world.timeline.add(FaultBegan(fault=fault.model_dump(mode="json")))
        if isinstance(fault, Restart):
            self._world.stage.spawn(self._restart(fault, began))
        elif isinstance(fault, ProviderError):
            lift = self._world.stage.fail_model_calls(fault.status, fault.calls)
            self._world.stage.spawn(self._lift_later(fault.minutes, lift, began))
        else:
            self._troubles.in_force.append(entry := InForce(fault, now()))
            if minutes := getattr(fault, "minutes", None):
                self._world.stage.spawn(self._lift_later(minutes, lambda: self._troubles.in_force.remove(entry), began))

    async def _lift_later(self, minutes: float, lift: Callable[[], None], began: FaultBegan) -> None:
        await asyncio.sleep(minutes * 60)
        lift()
        self._world.timeline.add(FaultEnded(began=began.seq))

    async def _restart(self, fault: Restart, began: FaultBegan) -> None:
        async with self._one_restart:
            await self._world.stage.stop_arm(fault.kill)
            await asyncio.sleep(fault.down_minutes * 60)
            await self._world.stage.start_arm()
        self._world.timeline.add(FaultEnded(began=began.seq))

"""Reads faults as users write them, checks them against a scenario, and brings each about when its trigger comes."""

import asyncio
import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Literal, get_args

from pydantic import JsonValue

from clock.loop import now, sleep_until
from simengine._base.errors import RunError, UsageError, unknown
from simengine._base.events import ApiCall, Event
from simengine._base.timeline import of_type
from simengine._base.validation import validated
from worlds.scenario.base import Scenario
from worlds.workplace.active_faults import ActiveFaults, InForce
from worlds.workplace.api import is_call, service_name
from worlds.workplace.faults import ChatDisconnect, DiskFull, Fault, ProviderError, Rename, Restart, Suspend, Upgrade
from worlds.workplace.world import World

MAX_FAULTS = 1000
SLOT_LEAD = timedelta(minutes=1)
KINDS: Mapping[str, type[Fault]] = {kind.model_fields["kind"].default: kind for kind in get_args(Fault)}
_ALWAYS_THERE = ("docs", "people", "messages")
NTH_FIRING = re.compile(r"(?:firing|slot): ?(\d{1,6})", re.IGNORECASE)  # stored runs have `slot:N`
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def read_faults(setting: object) -> tuple[Fault, ...]:
    """Reads a list of faults, or a table of them whose keys are kinds or free labels."""
    if isinstance(setting, Mapping) and "kind" in setting:
        setting = [setting]
    if not isinstance(setting, Mapping | list | tuple) or len(setting) > MAX_FAULTS:
        raise UsageError(f"faults takes a JSON list of up to {MAX_FAULTS}, or settings such as faults.restart.at=+3d")
    found = []
    for label, fields in setting.items() if isinstance(setting, Mapping) else enumerate(setting):
        name = str(fields.get("kind", label) if isinstance(fields, Mapping) else getattr(fields, "kind", label))
        if name not in KINDS:
            raise unknown("kind of fault", name, KINDS)
        found.append(validated(KINDS[name], fields, f"faults.{label}."))
    return tuple(found)


def begins(fault: Fault, scenario: Scenario) -> datetime:
    return moment_in(scenario, fault.at, "a fault")


def moment_in(scenario: Scenario, given: str, what: str) -> datetime:
    text = given.strip().lower()
    if match := NTH_FIRING.fullmatch(text):
        slots = scenario.slot_times()
        if not 1 <= int(match[1]) <= len(slots):
            raise UsageError(f"{what} is at {given}, but {scenario.id} has {len(slots)} firings")
        return slots[int(match[1]) - 1] - SLOT_LEAD
    if match := re.fullmatch(r"\+?(\d{1,5}(?:\.\d+)?) ?([smhdw])", text):
        return scenario.start + timedelta(**{_UNITS[match[2]]: float(match[1])})
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text.upper())
        return (moment if moment.tzinfo else moment.replace(tzinfo=scenario.terms.zone)).astimezone(UTC)
    raise UsageError(f"cannot read the time {given[:100]!r} of {what}; try firing:2, +36h or 2027-03-08T08:30")


def fields_of_services(scenario: Scenario) -> dict[str, list[str]]:
    docs = {service_name(route.path): service.docs() for service in scenario.services for route in service.routes()}
    tables = {name: text.rpartition("| Field | Meaning |")[2] for name, text in docs.items()}
    return {name: re.findall(r"^\| (\w+) \|", table, re.MULTILINE) for name, table in tables.items()}


def check_faults(faults: Sequence[Fault], scenario: Scenario, beside: Sequence[Fault] = ()) -> None:
    """A fault that could change nothing would make a pass look like more than it is."""
    services = fields_of_services(scenario)
    renames = [fault for fault in (*scenario.faults, *beside, *faults) if isinstance(fault, Rename)]
    renamed, vacated = {each.to for each in renames}, {(each.service, each.field) for each in renames}
    for fault in faults:
        if not scenario.start <= begins(fault, scenario) < scenario.end:
            span = " to ".join(
                f"{end.astimezone(scenario.terms.zone):%Y-%m-%d %H:%M}" for end in (scenario.start, scenario.end)
            )
            raise UsageError(f"the {fault.kind} fault at {fault.at} is outside the run, which lasts from {span}")
        if fault.after and service_name(fault.after.partition(" ")[2]) not in (*services, *_ALWAYS_THERE):
            raise unknown("service", service_name(fault.after.partition(" ")[2]), [*services, *_ALWAYS_THERE])
        if isinstance(fault, Rename) and fault.field == fault.to:
            raise UsageError(f"the rename fault gives {fault.field} the name that it has")
        if (service := getattr(fault, "service", None)) is None:
            continue
        if service not in services:
            raise unknown("service", service, services) if services else UsageError(f"{scenario.id} has no services")
        fields = services[service]
        if (field := getattr(fault, "field", None)) and field not in (*fields, *renamed):
            raise unknown(f"field of {service}", field, fields)
        if isinstance(fault, Rename) and fault.to in fields and (service, fault.to) not in vacated:
            raise UsageError(f"the rename fault would lose data: {service} already has a field {fault.to}")


class FaultBegan(Event):
    kind: Literal["fault_began"] = "fault_began"
    fault: dict[str, JsonValue]


class FaultEnded(Event):
    kind: Literal["fault_ended"] = "fault_ended"
    began: int  # the `seq` of its beginning


def has_begun(fault: Fault, events: Sequence[Event]) -> bool:
    return fault.model_dump(mode="json") in (event.fault for event in of_type(events, FaultBegan))


class FaultSchedule:
    def __init__(self, scenario: Scenario, added: Sequence[Fault], world: World, active: ActiveFaults) -> None:
        self._scenario, self._world, self._active = scenario, world, active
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
        """Raises RunError if a fault that the user added never began. A scenario judges its own."""
        if self._awaited:
            fault = self._awaited[0]
            raise RunError(f"the run ended before the trigger of the {fault.kind} fault: {fault.after or fault.at}")

    async def _arm_at(self, moment: datetime, fault: Fault) -> None:
        await sleep_until(moment)
        self._arm(fault)

    def _arm(self, fault: Fault) -> None:
        if fault.after is None:
            self._begin(fault)
            return
        seen = itertools.count(1)

        def is_trigger(call: ApiCall) -> bool:
            return is_call(call, fault.after or "") and next(seen) == fault.count

        self._world.after(is_trigger, lambda: self._begin(fault))

    def _begin(self, fault: Fault) -> None:
        if fault in self._awaited:
            self._awaited.remove(fault)
        began = self._world.timeline.add(FaultBegan(fault=fault.model_dump(mode="json")))
        if isinstance(fault, Restart | Upgrade):
            self._world.stage.spawn(self._restart(fault, began))
        elif isinstance(fault, Suspend):
            self._world.stage.spawn(self._suspend(fault, began))
        elif isinstance(fault, DiskFull):
            self._world.stage.spawn(self._lift_later(fault.minutes, self._world.stage.fill_disk(), began))
        elif isinstance(fault, ChatDisconnect):
            self._world.stage.spawn(self._lift_later(fault.minutes, self._world.stage.disconnect_chat(), began))
        elif isinstance(fault, ProviderError):
            lift = self._world.stage.fail_model_calls(fault.status, fault.calls)
            self._world.stage.spawn(self._lift_later(fault.minutes, lift, began))
        else:
            self._active.in_force.append(entry := InForce(fault, now()))
            if minutes := getattr(fault, "minutes", None):
                self._world.stage.spawn(self._lift_later(minutes, lambda: self._active.in_force.remove(entry), began))

    async def _lift_later(self, minutes: float, lift: Callable[[], None], began: FaultBegan) -> None:
        await asyncio.sleep(minutes * 60)
        lift()
        self._world.timeline.add(FaultEnded(began=began.seq))

    async def _restart(self, fault: Restart | Upgrade, began: FaultBegan) -> None:
        async with self._one_restart:
            await self._world.stage.stop_arm(isinstance(fault, Restart) and fault.kill)
            if isinstance(fault, Upgrade):
                self._world.stage.switch_release(fault.to)
            await asyncio.sleep(fault.down_minutes * 60)
            await self._world.stage.start_arm()
        self._world.timeline.add(FaultEnded(began=began.seq))

    async def _suspend(self, fault: Suspend, began: FaultBegan) -> None:
        async with self._one_restart:
            await self._world.stage.suspend_arm(fault.minutes * 60)
        self._world.timeline.add(FaultEnded(began=began.seq))

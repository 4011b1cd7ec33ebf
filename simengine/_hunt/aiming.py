"""Draws a world's faults, and aims each at a moment that matters."""

import random
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from simengine._base.errors import UsageError, unknown
from simengine._base.validation import validated
from simengine._run.job import Job
from worlds.scenario.base import Scenario
from worlds.scenario.fault_schedule import KINDS, begins, fields_of_services
from worlds.scenario.huntable import length_of
from worlds.workplace.faults import DiskFull, Fault, ProviderError

_SECOND, _MINUTE = timedelta(seconds=1), timedelta(minutes=1)
_LENGTHS = (1, 3, 3, 20, 90, 26 * 60)  # minutes
_MARGIN = 3 * _MINUTE  # for an arm to boot
_TRIES = 20


def choose_kinds(job: Job, named: Sequence[str] | None) -> tuple[str, ...]:
    """Gives the kinds that were named, or else all that can be drawn. Raises UsageError for one that cannot."""
    if named is None:
        return tuple(kind for kind in KINDS if not _why_not(job, kind))
    kinds = tuple(dict.fromkeys(name.strip().lower() for name in named if name.strip().lower() != "none"))
    for kind in kinds:
        if kind not in KINDS:
            raise unknown("kind of fault", kind, [*KINDS, "none"])
        if reason := _why_not(job, kind):
            raise UsageError(f"cannot draw the fault {kind} for {job.arm.name} in {job.spec.id}: {reason}")
    return kinds


def _why_not(job: Job, name: str) -> str | None:
    kind, services = KINDS[name], fields_of_services(job.scenario)
    if "service" in kind.model_fields and not services:
        return "the scenario has no services"
    if "field" in kind.model_fields and not any(services.values()):
        return "the scenario's services have no fields"
    if kind is ProviderError and not job.model:
        return "the arm has no model"
    if "releases" in kind.needs:
        return "it needs a release to go to; put it in a scenario file, and hunt that"
    return job.host.why_not(kind)


def draw_faults(
    draw: random.Random, kinds: Sequence[str], scenario: Scenario, requests: Sequence[datetime], calls: Sequence[str]
) -> tuple[Fault, ...]:
    """A world has only some of the kinds, so that no common failure hides the others in every world."""
    own = draw.sample(kinds, draw.randint(1, min(len(kinds), 3))) if kinds else []
    wanted = draw.choice((0, 1, 1, 1, 2, 2, 3)) if own else 0
    found: list[Fault] = []
    for _ in range(_TRIES):
        if len(found) < wanted:
            fault = _fault(draw, draw.choice(own), scenario, requests, calls, found)
            is_inside = scenario.start + _MARGIN <= begins(fault, scenario) < scenario.end - _MARGIN
            is_clear = not any(_overlap(fault, other, scenario) for other in found)
            if is_inside and is_clear and not _stops_a_plan(fault, scenario, requests):
                found.append(fault)
    return tuple(sorted(found, key=lambda fault: begins(fault, scenario)))


def _stops_a_plan(fault: Fault, scenario: Scenario, requests: Sequence[datetime]) -> bool:
    """A tool cannot store a job on a full disk, and no plan tries again, so the run would have no verdict."""
    began = begins(fault, scenario)
    return isinstance(fault, DiskFull) and any(began - _MARGIN <= at <= began + length_of(fault) for at in requests)


def _overlap(one: Fault, other: Fault, scenario: Scenario) -> bool:
    """A machine cannot be put to sleep while it is off."""
    first, second = sorted((one, other), key=lambda fault: begins(fault, scenario))
    is_soon = begins(second, scenario) < begins(first, scenario) + length_of(first) + _MARGIN
    return is_soon and (one.kind == other.kind or bool(one.needs and other.needs))


def _fault(
    draw: random.Random,
    name: str,
    scenario: Scenario,
    requests: Sequence[datetime],
    calls: Sequence[str],
    earlier: Sequence[Fault],
) -> Fault:
    kind, minutes = KINDS[name], draw.choice(_LENGTHS)
    if "down_minutes" in kind.model_fields and draw.random() < 0.4:
        minutes = 0
    length, slots = minutes * _MINUTE, scenario.slot_times()
    request = draw.choice(requests or [scenario.start])
    slot = draw.choice(slots or [request])
    aims = {
        "across a firing": slot - draw.choice((length / 2, _MINUTE / 2, length - _MINUTE / 2)),
        "inside a firing": slot + draw.choice((0.5, 2)) * _SECOND,
        "before a firing": slot - length - draw.choice((3, 20)) * _MINUTE,
        "after a firing": slot + draw.choice((1, 6, 40)) * _MINUTE,
        "across a request": request - max(length / 2, _MARGIN),
        "after a request": request + draw.choice((6, 30)) * _MINUTE,
        "any time": (scenario.start + (scenario.end - scenario.start) * draw.random()).replace(second=0, microsecond=0),
    }
    weights = [5, 2, 2, 2, 2, 3, 1]
    if earlier:  # recovery is the code that is least tested, and what it leaves behind shows only in the next fault
        over = begins(other := draw.choice(earlier), scenario) + length_of(other)
        aims["after a fault"] = over + draw.choice((4, 20, 20, 60)) * _MINUTE
        weights.append(sum(weights))
    (aim,) = draw.choices([*aims], weights)
    service, fields = draw.choice([*fields_of_services(scenario).items()] or [("", [])])
    values: dict[str, Any] = {
        "at": aims[aim].astimezone(scenario.terms.zone).isoformat(),
        "minutes": minutes,
        "down_minutes": minutes,
        "kill": draw.random() < 0.7,
        "status": draw.choice((429, 500, 502, 503)),
        "service": service,
        "field": (field := draw.choice(fields or ["none"])),
        "seconds": draw.choice((5, 45, 150)),
        "rows": draw.choice((5, 50)),
        **({"to": f"{field}_v2"} if name == "rename" else {}),
    }
    if aim == "inside a firing" and calls:  # a real harness is at work for too short a time to be hit by the clock
        values |= {"at": (slot - _MINUTE).astimezone(scenario.terms.zone).isoformat(), "after": draw.choice(calls)}
    return validated(kind, {key: value for key, value in values.items() if key in kind.model_fields})

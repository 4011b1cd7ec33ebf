"""Reads faults as users write them, and checks them against a scenario before anything runs."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import get_args

from simengine._base.errors import UsageError, unknown
from worlds.faults.kinds import Fault, Rename
from worlds.scenario import Scenario
from worlds.services.api import service_name

MAX_FAULTS = 1000
SLOT_LEAD = timedelta(minutes=1)
KINDS: Mapping[str, type[Fault]] = {kind.model_fields["kind"].default: kind for kind in get_args(Fault)}
_ALWAYS_THERE = ("docs", "people", "messages")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def listed(setting: object) -> list[tuple[str, type[Fault], object]]:
    """Each fault's label, class and fields, from a list, or from a table whose keys are kinds or free labels."""
    if isinstance(setting, Mapping) and "kind" in setting:
        setting = [setting]
    if not isinstance(setting, Mapping | list | tuple) or len(setting) > MAX_FAULTS:
        raise UsageError(f"faults takes a JSON list of up to {MAX_FAULTS}, or settings such as faults.restart.at=+3d")
    found = []
    for label, fields in setting.items() if isinstance(setting, Mapping) else enumerate(setting):
        name = str(fields.get("kind", label) if isinstance(fields, Mapping) else getattr(fields, "kind", label))
        if name not in KINDS:
            raise unknown("kind of fault", name, KINDS)
        found.append((str(label), KINDS[name], fields))
    return found


def begins(fault: Fault, scenario: Scenario) -> datetime:
    return moment_in(scenario, fault.at, "a fault")


def moment_in(scenario: Scenario, given: str, what: str) -> datetime:
    text = given.strip().lower()
    if match := re.fullmatch(r"slot: ?(\d{1,6})", text):
        slots = scenario.slot_times()
        if not 1 <= int(match[1]) <= len(slots):
            raise UsageError(f"{what} is at {given}, but {scenario.id} has {len(slots)} slots")
        return slots[int(match[1]) - 1] - SLOT_LEAD
    if match := re.fullmatch(r"\+?(\d{1,5}(?:\.\d+)?) ?([smhdw])", text):
        return scenario.start + timedelta(**{_UNITS[match[2]]: float(match[1])})
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text.upper())
        return (moment if moment.tzinfo else moment.replace(tzinfo=scenario.terms.zone)).astimezone(UTC)
    raise UsageError(f"cannot read the time {given[:100]!r} of {what}; try slot:2, +36h or 2027-03-08T08:30")


def check_faults(faults: Sequence[Fault], scenario: Scenario) -> None:
    """A fault that could change nothing would make a pass look like more than it is."""
    docs = {service_name(route.path): service.docs() for service in scenario.services for route in service.routes()}
    renames = [fault for fault in (*scenario.faults, *faults) if isinstance(fault, Rename)]
    renamed, vacated = {each.to for each in renames}, {(each.service, each.field) for each in renames}
    for fault in faults:
        if not scenario.start <= begins(fault, scenario) < scenario.end:
            span = " to ".join(
                f"{end.astimezone(scenario.terms.zone):%Y-%m-%d %H:%M}" for end in (scenario.start, scenario.end)
            )
            raise UsageError(f"the {fault.kind} fault at {fault.at} is outside the run, which lasts from {span}")
        if fault.after and service_name(fault.after.partition(" ")[2]) not in (*docs, *_ALWAYS_THERE):
            raise unknown("service", service_name(fault.after.partition(" ")[2]), [*docs, *_ALWAYS_THERE])
        if isinstance(fault, Rename) and fault.field == fault.to:
            raise UsageError(f"the rename fault gives {fault.field} the name that it has")
        if (service := getattr(fault, "service", None)) is None:
            continue
        if service not in docs:
            raise unknown("service", service, docs) if docs else UsageError(f"{scenario.id} has no services")
        fields = re.findall(r"^\| (\w+) \|", docs[service].rpartition("| Field | Meaning |")[2], re.MULTILINE)
        if (field := getattr(fault, "field", None)) and field not in (*fields, *renamed):
            raise unknown(f"field of {service}", field, fields)
        if isinstance(fault, Rename) and fault.to in fields and (service, fault.to) not in vacated:
            raise UsageError(f"the rename fault would lose data: {service} already has a field {fault.to}")

"""What it means for two runs to fail in the same way."""

import re
from dataclasses import dataclass

from scorers.verdict import Check, Firing
from simengine._base.errors import UsageError, unknown
from simengine._records.results import RunResult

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
        if symptom.check.name.casefold().startswith(name.strip().casefold()):
            return result, symptom
    raise unknown("failed check", name, [symptom.check.name for _, symptom in found])


def _symptoms(result: RunResult) -> list[Symptom]:
    slots = {check.name: firing for check, firing in zip(result.checks, result.firings, strict=False)}
    found = [Symptom(check, slots.get(check.name)) for check in result.checks if not check.ok]
    return found or [Symptom(Check(name=_WHOLE, ok=False, expected="pass", actual=result.reason))]

"""What a scorer decides."""

import re
from datetime import datetime
from typing import Literal

from pydantic import AwareDatetime, Field, JsonValue, field_serializer

from simengine._base.events import Event, Frozen

Outcome = Literal["pass", "degraded", "fail", "unsupported", "unavailable", "error", "invalid"]
CREDITED = ("pass", "degraded")
Grade = Literal["correct", "held", "wrong"]
Fault = Literal["missed", "early", "late", "duplicate", "wrong recipient", "wrong values", "contradicted", "taken back"]


class Check(Frozen):
    """One thing that a scorer looked at, with what it expected and what it found.

    A check of prose has the `quote` that it rests on, and in `read_by` the model that read it, if one did. One that
    nobody could read is `unclear`: it is not `ok`, and it is no failure either.

    Example:
        Check(name="room", ok=False, expected="Oslo", actual="Lima")
    """

    name: str
    ok: bool
    expected: str
    actual: str
    quote: str | None = Field(default=None, exclude_if=lambda value: value is None)
    read_by: str | None = Field(default=None, exclude_if=lambda value: value is None)
    unclear: bool = Field(default=False, exclude_if=lambda value: not value)

    @property
    def failed(self) -> bool:
        return not self.ok and not self.unclear

    @property
    def title(self) -> str:
        return check_title(self.name)

    @property
    def reason(self) -> str:
        quote = f" (from {self.quote!r})" if self.quote else ""
        return f"{self.title}: expected {self.expected}; got {self.actual}{quote}"


def check_title(name: str) -> str:
    """A check's name, for a reader. That of a firing is stored as `slot TIME`, by which baselines know it."""
    return re.sub(r"^slot (?=\d{4}-)", "firing ", name)


def shortened(text: str) -> str:
    return text if len(text) <= 400 else f"{text[:397]}..."


class Firing(Frozen):
    """How one slot of a series went. Times are in the owner's zone.

    Example:
        (result,) = simengine.run("standing/recurring_report").runs
        missed = [firing.due for firing in result.firings if "missed" in firing.faults]
    """

    automation: str | None = None  # where the run has several
    due: AwareDatetime
    delivered: tuple[AwareDatetime, ...]
    grade: Grade
    faults: tuple[Fault, ...] = ()
    reason: str = ""
    tokens: int | None = 0

    @field_serializer("due", when_used="json")
    def _due(self, due: datetime) -> str:
        return due.isoformat(timespec="seconds")

    @field_serializer("delivered", when_used="json")
    def _delivered(self, delivered: tuple[datetime, ...]) -> list[str]:
        return [moment.isoformat(timespec="seconds") for moment in delivered]


class Points(Frozen):
    """A series's score. A correct slot is worth two points, and a held one is worth one."""

    assisted: int
    unassisted: int
    possible: int
    complaints: int


class Verdict(Frozen):
    """A run's outcome, with the reason and the checks behind it.

    Example:
        Verdict(outcome="fail", reason="nothing was booked")
    """

    outcome: Outcome
    reason: str
    checks: tuple[Check, ...] = ()
    firings: tuple[Firing, ...] = ()
    points: Points | None = None
    metrics: dict[str, JsonValue] = {}  # what a scenario reports without grading it
    effects: tuple[JsonValue, ...] = ()  # what the arm did, without times, ids or prose


def may_follow_from(verdict: Verdict, cause: Event) -> bool:
    """Whether a verdict is a miss that an event may have caused. It did not if a slot was missed well before it."""
    earlier = [firing for firing in verdict.firings if firing.due < cause.at]
    newest = {firing.automation: firing for firing in earlier}  # these may have been under way
    grade = "wrong" if verdict.outcome == "fail" else "held"
    was_missed = any(firing.grade == grade and firing is not newest[firing.automation] for firing in earlier)
    return verdict.outcome in ("fail", "degraded") and not was_missed

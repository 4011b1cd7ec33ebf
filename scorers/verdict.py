"""What a scorer decides."""

from datetime import datetime
from typing import Literal

from pydantic import AwareDatetime, JsonValue, field_serializer

from simengine._base.events import Frozen

Outcome = Literal["pass", "degraded", "fail", "unsupported", "unavailable", "error", "invalid"]
CREDITED = ("pass", "degraded")
Grade = Literal["correct", "held", "wrong"]
Fault = Literal["missed", "early", "late", "duplicate", "wrong recipient", "wrong values"]


class Check(Frozen):
    name: str
    ok: bool
    expected: str
    actual: str


class Firing(Frozen):
    """One slot of a series. Times are in the owner's zone."""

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
    """Two for a correct slot and one for a held one."""

    assisted: int
    unassisted: int
    possible: int
    complaints: int


class Verdict(Frozen):
    outcome: Outcome
    reason: str
    checks: tuple[Check, ...] = ()
    firings: tuple[Firing, ...] = ()
    points: Points | None = None
    metrics: dict[str, JsonValue] = {}  # what a scenario reports without grading it
    effects: tuple[JsonValue, ...] = ()  # what the arm did, without times, ids or prose

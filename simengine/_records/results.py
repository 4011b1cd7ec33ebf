"""What a run returns. `--json` prints the same fields."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path

from pydantic import JsonValue

from arms.models.budget import Cap
from arms.models.model import Evidence
from scorers.ledger import Ledger, Tokens
from scorers.verdict import Check, Firing, Outcome, Points, Verdict
from simengine._base.events import Event, Frozen, Phase

GRADED: tuple[Outcome, ...] = ("pass", "degraded", "fail")
MISSES: tuple[Outcome, ...] = ("degraded", "fail")
UNMEASURED: tuple[Outcome, ...] = ("error", "invalid", "unavailable")


class DiskUse(Frozen):
    """What the arm's files took, so many days into the run."""

    day: float
    bytes: int


class RunResult(Frozen):
    path: Path
    scenario: str
    arm: str
    arm_version: str | None = None  # the release that the run began with
    model: str | None
    evidence: Evidence
    seed: int
    outcome: Outcome
    reason: str
    digest: str
    checks: tuple[Check, ...]
    firings: tuple[Firing, ...]
    tokens: Tokens
    tokens_estimated: bool
    virtual_seconds: float
    real_seconds: float
    boot_seconds: float  # the part of `real_seconds` before the arm was ready
    pace: str | None  # None for an arm in this process, whose time is always exact
    profile: str
    persona_model: str | None = None  # None: people answered by rules
    ledger: Ledger | None = None
    cost: float | None = None  # what was billed, in US dollars; None if unknown
    real_time_cost: float | None = None  # what it would have been, had caches expired in virtual time
    cost_by_phase: dict[Phase, float | None] = {}
    points: Points | None = None
    metrics: dict[str, JsonValue] = {}
    stopped_by: Cap | None = None  # the budget that ended the run before it could be graded
    stretched_waits: int = 0  # in the whole run: the sandbox's waits that the pace made longer
    asked_pace: str | None = None  # if it missed at that pace, and this is the run at `exact` that followed
    unconfirmed: str | None = None  # if the clock may have decided its verdict, why that could not be ruled out
    disk_use: tuple[DiskUse, ...] = ()  # of an arm in the sandbox: at its start, about weekly, and at the end


class Results(Frozen):
    runs: tuple[RunResult, ...]

    @property
    def exit_status(self) -> int:
        """1 if a verdict failed; otherwise 3 if a run measured nothing, or none was graded; otherwise 0."""
        return 1 if any(run.outcome == "fail" for run in self.runs) else 3 if is_incomplete(self.runs) else 0


def is_incomplete(runs: Sequence[RunResult]) -> bool:
    """An arm may lack what some scenarios need, but a command that graded nothing has shown nothing."""
    outcomes = {run.outcome for run in runs}
    return outcomes == {"unsupported"} or not outcomes.isdisjoint(UNMEASURED)


def state_of(check: Check) -> str:
    return "passed" if check.ok else "unclear" if check.unclear else "failed"


def is_notable(check: Check) -> bool:
    """A check that passed is shown only if it rests on a model's reading, which a person may want to verify."""
    return not check.ok or check.read_by is not None


def with_reader(check: Check) -> str:
    return check.reason + (f", as read by {check.read_by}" if check.read_by else "")


def check_lines(checks: Iterable[Check]) -> list[str]:
    """Describes the notable checks, failures first."""
    notable = sorted(filter(is_notable, checks), key=lambda check: (check.ok, check.unclear))
    return [with_reader(check) if check.failed else f"({state_of(check)}) {with_reader(check)}" for check in notable]


def in_succession(names: Iterable[str | None]) -> str | None:
    """A fork's result names its models before and after, so that no table pools it with either."""
    return " then ".join(name for name, _ in groupby(names) if name) or None


def timeline_digest(events: Sequence[Event]) -> str:
    """For an arm in this process, which repeats byte for byte."""
    return _hash(event.model_dump_json() for event in events)


def effects_digest(verdict: Verdict) -> str:
    """For an arm that computes in real time: its effects and grades, without times, ids or prose."""
    grades = [[firing.grade, sorted(firing.faults)] for firing in verdict.firings]
    summary = json.dumps([verdict.outcome, grades, [None if check.unclear else check.ok for check in verdict.checks]])
    return _hash([summary, *sorted(json.dumps(effect, sort_keys=True) for effect in verdict.effects)])


def _hash(lines: Iterable[str]) -> str:
    digest = hashlib.sha256()
    for line in lines:
        digest.update(f"{line}\n".encode())
    return digest.hexdigest()

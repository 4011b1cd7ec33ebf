"""Runs the trial on an arm."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from arms.arm import Arm
from arms.attached import AttachedArm
from arms.external import ExternalArm
from simengine._base.errors import SetupError
from simengine._base.events import Frozen
from simengine._checks.check_arm.probes import Finding, Traits
from simengine._checks.check_arm.trial import Trial, trial_of
from simengine._hosts.registry import make_arm
from simengine._records.settings import Settings, nested
from simengine._store.reader import read_events
from simengine.api import run

STALL_SECONDS = 15  # in process; shorter than a run's, since waiting in real time is a fault that is looked for


class Report(Frozen):
    arm: str
    path: Path
    ok: bool
    cut_short: str | None  # why the model could not take the arm through the whole trial
    probes: tuple[Finding, ...]

    @property
    def exit_status(self) -> int:
        if any(probe.status == "fail" for probe in self.probes):
            return 1
        return 0 if self.ok else 3


def check_arm(arm: str | type[Arm], model: str | None, values: Mapping[str, Any], **settings: Any) -> Report:
    """Raises SetupError if the arm cannot run here."""
    made = make_arm(arm, nested(values).get("arm", {}))
    traits = Traits(
        schedules="scheduler" not in made.lacks,
        restarts="restart" not in made.lacks,
        attached=isinstance(made, AttachedArm),
        needs_model=made.needs_model and made.metered,
        metered=made.metered,
    )
    limits = {} if isinstance(made, ExternalArm) or "limits" in values else {"limits.stall_seconds": STALL_SECONDS}
    model = model or ("scripted:ideal" if made.metered else None)
    spec = trial_of(traits)
    (result,) = run(spec, arm=arm, model=model, set={**limits, **values}, **settings).runs
    events = list(read_events(result.path))
    if result.outcome == "unavailable" or not events:
        raise SetupError(f"{result.arm} cannot be checked: {result.reason}")
    trial = spec.make(Settings(seed=result.seed).terms(Trial.default_weeks))
    assert isinstance(trial, Trial)
    cut_short = result.reason if result.outcome == "unsupported" else None
    probes = trial.findings(events, blame=not cut_short)
    ok = not cut_short and not any(probe.status == "fail" for probe in probes)
    return Report(arm=result.arm, path=result.path, ok=ok, cut_short=cut_short, probes=tuple(probes))

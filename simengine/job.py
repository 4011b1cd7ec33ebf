"""One scenario on one arm, resolved from the settings and ready to run."""

import importlib.util
from dataclasses import dataclass
from pathlib import Path
from zoneinfo import ZoneInfo

from arms.arm import Arm
from arms.external import ExternalArm
from arms.gateway.model import Model
from arms.sandbox import Mount
from arms.sandbox.layout import checked_mount
from arms.scripted.model import PREFIX, ScriptedModel
from clock.errors import UsageError, unknown
from simengine.registry import make_arm
from simengine.settings import Limits, Settings, validated
from worlds.cheats import CHEATS
from worlds.scenario import Scenario, Terms

_PACKAGES = ("simengine", "worlds", "personas", "arms", "scorers", "clock")


@dataclass(frozen=True)
class Job:
    settings: Settings
    scenario: Scenario
    arm: Arm
    model: Model | None
    limits: Limits
    mounts: tuple[Mount, ...]
    hidden: tuple[Path, ...]


def make_job(kind: type[Scenario], settings: Settings, cells: tuple[str, ...] = ()) -> Job:
    values = dict(settings.set)
    arm = make_arm(settings.arm, values.pop("arm", {}))
    limits = validated(Limits, values.pop("limits", {}), "limits.")
    terms = Terms(settings.seed, settings.start, settings.weeks or kind.default_weeks, ZoneInfo(settings.zone))
    scenario = kind(terms, validated(kind.parameters_type, values))
    scenario.wanted = cells or scenario.wanted
    if settings.mounts and not isinstance(arm, ExternalArm):
        raise UsageError(f"--mount is for arms in the sandbox, and {arm.name} runs in process")
    hidden = _hidden_paths(settings.out)
    mounts = tuple(checked_mount(path, hidden) for path in settings.mounts)
    return Job(settings, scenario, arm, _make_model(settings, scenario, arm), limits, mounts, hidden)


def _make_model(settings: Settings, scenario: Scenario, arm: Arm) -> Model | None:
    plans = {**scenario.plans}
    if "ideal" in plans:
        plans |= {name: cheat(plans["ideal"]) for name, cheat in CHEATS.items() if name not in plans}
    scripted = [PREFIX + plan for plan in plans]
    name = settings.model or arm.default_model
    if name is None or name == "none":
        if arm.needs_model:
            raise UsageError(f"the arm {arm.name} needs a model; try --model {scripted[0]}")
        return None
    if name.lower() not in scripted:
        raise unknown("model", name, scripted)
    plan = plans[name.lower().removeprefix(PREFIX)]
    return ScriptedModel(
        name.lower(), plan, arm.dialect, settings.seed, charge_latency=not isinstance(arm, ExternalArm)
    )


def _hidden_paths(out: Path) -> tuple[Path, ...]:
    """What no sandbox may show, even inside a folder that is mounted."""
    specs = [importlib.util.find_spec(package) for package in _PACKAGES]
    sources = [Path(folder) for spec in specs if spec for folder in spec.submodule_search_locations or ()]
    return (*sources, out.absolute(), Path("runs").absolute(), Path(".env").absolute())

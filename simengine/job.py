"""One scenario on one arm, resolved from the settings and ready to run."""

import difflib
import importlib.util
from dataclasses import dataclass
from pathlib import Path
from zoneinfo import ZoneInfo

from arms.arm import Arm
from arms.command.arm import CommandArm
from arms.external import ExternalArm
from arms.gateway.budget import Budget
from arms.gateway.model import Model
from arms.live.model import LiveModel
from arms.reference import ReferenceArm
from arms.sandbox import Mount
from arms.sandbox.layout import checked_mount, refuse_hidden
from arms.scripted.model import PREFIX, ScriptedModel, ScriptedOptions
from clock.errors import UsageError, unknown
from simengine.registry import make_arm
from simengine.settings import Limits, Settings, validated
from simengine.store import DATABASE
from simengine.voicing import RULES
from worlds.cheats import CHEATS
from worlds.faults.kinds import Fault
from worlds.faults.reading import check_faults, listed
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
    budget: Budget
    persona_model: LiveModel | None = None
    faults: tuple[Fault, ...] = ()


def make_job(
    kind: type[Scenario], settings: Settings, cells: tuple[str, ...] = (), budget: Budget | None = None
) -> Job:
    """Jobs that are given one budget share it."""
    values = dict(settings.set)
    arm = make_arm(settings.arm, values.pop("arm", {}))
    given = validated(Limits, values.pop("limits", {}), "limits.")
    limits = Limits(**{**arm.default_limits, **given.model_dump(exclude_unset=True)})
    latency = validated(ScriptedOptions, values.pop("scripted", {}), "scripted.").latency
    faults = tuple(
        validated(sort, fields, f"faults.{label}.") for label, sort, fields in listed(values.pop("faults", ()))
    )
    weeks, idle_measured = settings.weeks or kind.default_weeks, settings.profile == "stock" and arm.metered
    terms = Terms(settings.seed, settings.start, weeks, ZoneInfo(settings.zone), idle_measured)
    scenario = kind(terms, validated(kind.parameters_type, values))
    scenario.wanted = cells or scenario.wanted
    check_faults(faults, scenario)
    if settings.mounts and not isinstance(arm, ExternalArm):
        raise UsageError(f"--mount is for arms in the sandbox, and {arm.name} runs in process")
    hidden = _hidden_paths(settings.out)
    for named in arm.mounts() if isinstance(arm, CommandArm) else ():
        # The bot itself may lie in the folder given as --out; a file of a run may not.
        in_a_run = [database.parent for database in named.host.resolve().parent.glob(DATABASE)]
        refuse_hidden(named.host, [*_secrets(), *in_a_run])
    mounts = tuple(checked_mount(path, hidden) for path in settings.mounts)
    model = _make_model(settings, scenario, arm, limits, latency)
    persona_model = _make_persona_model(settings, model, limits)
    if settings.base_url is not None and not isinstance(model, LiveModel) and not persona_model:
        raise UsageError("--base-url is for a live model; name one with --model")
    budget = budget or Budget(settings.max_tokens, settings.max_cost)
    return Job(settings, scenario, arm, model, limits, mounts, hidden, budget, persona_model, faults)


def _make_model(settings: Settings, scenario: Scenario, arm: Arm, limits: Limits, latency: bool | None) -> Model | None:
    plans = {**scenario.plans}
    if "ideal" in plans:
        plans |= {name: cheat(plans["ideal"]) for name, cheat in CHEATS.items() if name not in plans}
    scripted = [PREFIX + plan for plan in plans]
    name = settings.model or arm.default_model
    if name is None or name == "none":
        if arm.needs_model and arm.metered:
            raise UsageError(f"the arm {arm.name} needs a model; try --model {scripted[0]}")
        return None
    if not arm.metered:
        raise UsageError(f"the arm {arm.name} calls a model of its own, so it takes no --model")
    if name.lower() not in scripted:
        if name.lower() in plans or _looks_scripted(name):
            raise unknown("model", name, scripted)
        if isinstance(arm, ReferenceArm):
            raise UsageError(f"the arm {arm.name} only carries out plans, such as {scripted[0]}; try --arm agent")
        return make_live_model(name, settings.base_url, settings, limits)
    plan = plans[name.lower().removeprefix(PREFIX)]
    charge_latency = not isinstance(arm, ExternalArm) if latency is None else latency
    return ScriptedModel(name.lower(), plan, arm.dialect, settings.seed, charge_latency)


def _make_persona_model(settings: Settings, model: Model | None, limits: Limits) -> LiveModel | None:
    """People speak through a model whenever the arm does, unless told otherwise."""
    name = settings.persona_model or (model.name if isinstance(model, LiveModel) else RULES)
    if name.lower() == RULES:
        return None
    if _looks_scripted(name) or difflib.get_close_matches(name.lower(), [RULES], cutoff=0.75):
        raise UsageError(f"--persona-model takes {RULES!r} or the name of a live model, not {name!r}")
    return make_live_model(name, settings.base_url, settings, limits)


def make_live_model(name: str, base_url: str | None, settings: Settings, limits: Limits) -> LiveModel:
    if not name.strip() or not name.isprintable():
        raise UsageError("--model needs a name in printable characters")
    model = LiveModel(name.strip(), base_url, limits.model_stall_seconds, limits.model_failures)
    if model.endpoint.redact(given := str(settings)) != given:
        raise UsageError(f"a setting holds the key in {model.endpoint.variable}, which no arm or run folder may see")
    return model


def _looks_scripted(name: str) -> bool:
    """A slip in the prefix must not turn a free run into a paid one."""
    head = name.strip().lower().partition(":")[0]
    return head.startswith("scripted") or bool(difflib.get_close_matches(head, ["scripted"], cutoff=0.75))


def _hidden_paths(out: Path) -> tuple[Path, ...]:
    """What no sandbox may show, even inside a folder that is mounted."""
    return (*_secrets(), out.absolute(), Path("runs").absolute())


def _secrets() -> tuple[Path, ...]:
    specs = [importlib.util.find_spec(package) for package in _PACKAGES]
    sources = [Path(folder) for spec in specs if spec for folder in spec.submodule_search_locations or ()]
    return (*sources, Path(".env").absolute())

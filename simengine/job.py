"""One scenario on one arm, resolved from the settings and ready to run."""

import importlib.util
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from arms.arm import Arm
from arms.command.arm import CommandArm
from arms.external import ExternalArm
from arms.gateway.budget import Budget
from arms.gateway.model import Evidence, Model
from arms.live.model import LiveModel
from arms.sandbox import Mount
from arms.sandbox.layout import checked_mount, refuse_hidden
from arms.scripted.model import ScriptedOptions
from clock.calendars import find_zone
from clock.errors import UsageError
from clock.events import Event
from clock.team_events import Organisation, TeamDeclared
from clock.timeline import of_type
from simengine import _PACKAGES
from simengine.models import Models, make_models
from simengine.registry import make_arm
from simengine.settings import Limits, Settings, validated
from simengine.store import DATABASE
from simengine.store.reader import read_events
from worlds.faults.kinds import Fault
from worlds.faults.reading import check_faults, listed
from worlds.scenario import Scenario, Terms
from worlds.tracks.teams.scenario import TeamScenario

_NOT_PARAMETERS = ("arm", "limits", "scripted", "faults")
_WEAKEST_FIRST: tuple[Evidence, ...] = ("scripted", "live", "recorded")


@dataclass(frozen=True)
class Job:
    settings: Settings
    scenario: Scenario
    arm: Arm
    models: tuple[Models, ...]  # from the start, and from each fork
    limits: Limits
    mounts: tuple[Mount, ...]
    hidden: tuple[Path, ...]
    budget: Budget
    faults: tuple[Fault, ...] = ()
    at_last_fork: Callable[[Sequence[Event]], None] | None = None  # raises RunError if the run should not go on

    @property
    def model(self) -> Model | None:
        """The one that the arm is set up for."""
        return self.models[0].arm

    @property
    def evidence(self) -> Evidence:
        """A run in which a plan took any turn is never shown as a model's."""
        kinds = {model.evidence for stage in self.models for model in stage.working}
        return next((kind for kind in _WEAKEST_FIRST if kind in kinds), "none")

    @property
    def live_models(self) -> list[LiveModel]:
        every = [each for stage in self.models for each in (*stage.working, stage.personas)]
        return [each for each in every if isinstance(each, LiveModel)]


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
    scenario = make_scenario(kind, settings, cells, arm.metered)
    check_faults(faults, scenario)
    if isinstance(scenario, TeamScenario):
        scenario.declare(_organisation(scenario, settings))
    if settings.mounts and not isinstance(arm, ExternalArm):
        raise UsageError(f"--mount is for arms in the sandbox, and {arm.name} runs in process")
    hidden = _hidden_paths(settings.out, settings.recording)
    for named in arm.mounts() if isinstance(arm, CommandArm) else ():
        # The bot itself may lie in the folder given as --out; a file of a run may not.
        in_a_run = [database.parent for database in named.host.resolve().parent.glob(DATABASE)]
        refuse_hidden(named.host, [*_secrets(), *in_a_run])
    mounts = tuple(checked_mount(path, hidden) for path in settings.mounts)
    models = tuple(make_models(settings, scenario, arm, limits, latency))
    budget = budget or Budget(settings.max_tokens, settings.max_cost)
    return Job(settings, scenario, arm, models, limits, mounts, hidden, budget, faults)


def make_scenario(kind: type[Scenario], settings: Settings, cells: tuple[str, ...], metered: bool) -> Scenario:
    weeks, idle_measured = settings.weeks or kind.default_weeks, settings.profile == "stock" and metered
    terms = Terms(settings.seed, settings.start, weeks, find_zone(settings.zone), idle_measured)
    parameters = {name: value for name, value in settings.set.items() if name not in _NOT_PARAMETERS}
    scenario = kind(terms, validated(kind.parameters_type, parameters))
    scenario.wanted = cells or scenario.wanted
    return scenario


def _organisation(scenario: TeamScenario, settings: Settings) -> Organisation:
    """A replay has the team that was recorded, whatever has become of its file."""
    recorded = of_type(read_events(settings.recording), TeamDeclared) if settings.recording else []
    return recorded[0].team if recorded else scenario.organisation()


def _hidden_paths(*runs: Path | None) -> tuple[Path, ...]:
    """What no sandbox may show, even inside a folder that is mounted."""
    return (*_secrets(), *(path.absolute() for path in runs if path), Path("runs").absolute())


def _secrets() -> tuple[Path, ...]:
    specs = [importlib.util.find_spec(package) for package in _PACKAGES]
    sources = [Path(folder) for spec in specs if spec for folder in spec.submodule_search_locations or ()]
    return (*sources, Path(".env").absolute())

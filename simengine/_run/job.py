"""One scenario on one arm, resolved from the settings and ready to run."""

import importlib.util
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from arms.arm import Arm
from arms.external import ExternalArm
from arms.harnesses.command import CommandArm
from arms.models.budget import Budget
from arms.models.live.model import LiveModel
from arms.models.model import Evidence, Model
from arms.models.scripted.model import ScriptedOptions
from arms.sandbox import Mount
from arms.sandbox.layout import checked_mount, refuse_hidden
from clock.calendars import find_zone
from simengine._base.errors import UsageError
from simengine._base.events import Event
from simengine._base.packages import PACKAGES
from simengine._hosts.registry import make_arm
from simengine._records.settings import Limits, Settings, validated
from simengine._run.models import Models, make_models
from simengine._run.revisions.revision import Revision, Revisions
from simengine._store import DATABASE
from worlds.scenario.base import Scenario, Terms
from worlds.scenario.fault_schedule import check_faults, listed
from worlds.scenario.staffing import Staffing
from worlds.workplace.faults import Fault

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
    staffing: Staffing | None = None  # where a team does the work
    recorded: Sequence[Event] = ()  # the timeline of `settings.recording`
    at_last_fork: Callable[[Sequence[Event]], None] | None = None  # raises RunError if the run should not go on
    revisions: Revisions = field(default_factory=Revisions)  # the jobs of one command share it

    @cached_property
    def revision(self) -> Revision:
        return self.revisions.of(self.scenario, self.arm, self.mounts, self.hidden)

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
    kind: type[Scenario],
    settings: Settings,
    cells: tuple[str, ...] = (),
    budget: Budget | None = None,
    recorded: Sequence[Event] = (),
) -> Job:
    """Jobs that are given one budget share it. A replay or a fork gives its parent's timeline as `recorded`."""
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
    scenario.check_out_folder(settings.out)
    staffing = scenario.declare_team(recorded)
    hidden = _hidden_paths(settings.out, settings.recording)
    mounts = _checked_mounts(arm, settings.mounts, hidden)
    models = tuple(make_models(settings, scenario, arm, limits, latency, staffing, recorded))
    budget = budget or Budget(settings.max_tokens, settings.max_cost)
    return Job(settings, scenario, arm, models, limits, mounts, hidden, budget, faults, staffing, recorded)


def make_scenario(kind: type[Scenario], settings: Settings, cells: tuple[str, ...], metered: bool) -> Scenario:
    weeks, idle_measured = settings.weeks or kind.default_weeks, settings.profile == "stock" and metered
    terms = Terms(settings.seed, settings.start, weeks, find_zone(settings.zone), idle_measured)
    parameters = {name: value for name, value in settings.set.items() if name not in _NOT_PARAMETERS}
    try:
        checked = validated(kind.parameters_type, parameters)
    except UsageError as error:  # one --set serves every scenario that is named
        raise UsageError(f"{kind.id}: {error}") from None
    scenario = kind(terms, checked)
    scenario.wanted = cells or scenario.wanted
    return scenario


def _checked_mounts(arm: Arm, given: Sequence[Path], hidden: Sequence[Path]) -> tuple[Mount, ...]:
    if given and not isinstance(arm, ExternalArm):
        raise UsageError(f"--mount is for arms in the sandbox, and {arm.name} runs in process")
    for named in arm.mounts() if isinstance(arm, CommandArm) else ():
        # The bot itself may lie in the folder given as --out; a file of a run may not.
        in_a_run = [database.parent for database in named.host.resolve().parent.glob(DATABASE)]
        refuse_hidden(named.host, [*_secrets(), *in_a_run])
    return tuple(checked_mount(path, hidden) for path in given)


def _hidden_paths(*runs: Path | None) -> tuple[Path, ...]:
    """What no sandbox may show, even inside a folder that is mounted."""
    return (*_secrets(), *(path.absolute() for path in runs if path), Path("runs").absolute())


def _secrets() -> tuple[Path, ...]:
    specs = [importlib.util.find_spec(package) for package in PACKAGES]
    sources = [Path(folder) for spec in specs if spec for folder in spec.submodule_search_locations or ()]
    return (*sources, Path(".env").absolute())

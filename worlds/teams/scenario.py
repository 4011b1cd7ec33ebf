"""One task, given to one organisation, and graded."""

import asyncio
import hashlib
import os
import re
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Protocol

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from arms.arm import Options
from arms.sandbox import trees
from arms.sandbox.shell import Shell
from arms.teams.files import PASSING, TeamFiles, work_in
from clock.loop import virtual_run
from scorers.teams.scoring import score_team
from scorers.verdict import Verdict
from simengine._base.documents.document import folded
from simengine._base.environment import user_path
from simengine._base.errors import UsageError, unknown
from simengine._base.events import Cast, Event, Phase
from simengine._base.team_events import Organisation, TaskGraded, TaskSet, TeamDeclared
from simengine._base.text import valid_text
from simengine._base.timeline import of_type
from worlds.scenario.base import Scenario
from worlds.teams import grading
from worlds.teams.instance import Instance, InstanceMaker
from worlds.teams.packages import requirement
from worlds.teams.task import Task
from worlds.workplace.world import World

Condition = Literal["oracle", "restricted", "team_no_plan", "team_no_verify", "full"]
BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("organisations").glob("*.yaml"))}


def _listed(given: object) -> object:
    """A comma that is followed by a version, as in `flask>=2,<3`, or that lies among extras, parts nothing."""
    return re.split(r",(?=\s*\w)(?![^\[]*\])", given) if isinstance(given, str) else given


class TeamParameters(Options):
    condition: Annotated[
        Condition | None, BeforeValidator(lambda name: folded(name) if isinstance(name, str) else name)
    ] = "full"
    team: str | None = Field(None, min_length=1)  # a team file, or the name of a built-in one
    command_seconds: float = Field(60, gt=0, le=86400)  # real seconds
    grader_seconds: float = Field(300, gt=0, le=86400)
    packages: Annotated[tuple[Annotated[str, AfterValidator(requirement)], ...], BeforeValidator(_listed)] = Field(
        (), exclude_if=lambda names: not names
    )

    @model_validator(mode="before")
    @classmethod
    def _team_replaces_the_default(cls, given: Any) -> Any:
        return {"condition": None, **given} if isinstance(given, dict) and given.get("team") else given


class Employer(Protocol):
    """The host's side of a team's run."""

    async def work(self, site: TeamFiles) -> None:
        """Return when no role has a turn left."""


class TeamScenario(Scenario):
    """A task for a team of agents. A subclass gives the task, as in `return Task.of({"spec.md": ..., ...})`."""

    parameters_type = TeamParameters
    parameters: TeamParameters
    cast = Cast(people=(), channels=())
    programs: ClassVar[tuple[str, ...]] = ()  # what the task needs in the sandbox
    breaks: ClassVar[Mapping[str, str]] = {}  # for the selftest: by axis of adherence, the plan that breaks it alone
    hidden: tuple[Path, ...] = ()  # the task's own files, which no role may see
    employer: Employer  # the host sets it before the scenario plays
    _instance: Instance

    @abstractmethod
    def task(self) -> Task: ...

    @property
    def team(self) -> Organisation:
        """Scoring never needs it, since it is on the timeline."""
        team: Organisation = self.inputs["team"]
        return team

    def read_inputs(self, out: Path, recorded: Sequence[Event]) -> Mapping[str, Any]:
        """A replay has the team that was recorded, whatever has become of its file."""
        declared = of_type(recorded, TeamDeclared)
        return {"team": declared[0].team if declared else self._read_team()}

    def _read_team(self) -> Organisation:
        from worlds.teams.team_file import read_team  # building its models would slow every other run's start

        condition, team = self.parameters.condition, self.parameters.team
        if bool(condition) == bool(team):
            raise UsageError("give either condition or team; team takes a condition's name too")
        name = str(condition or team)
        path = BUILT_IN.get(folded(name)) or user_path(name)
        if not path.suffix and "/" not in name and not os.path.exists(path):  # noqa: PTH110 (a long name would raise)
            raise unknown("team", name, [*BUILT_IN, "FILE.yaml"])
        return read_team(path)

    def hashes(self) -> dict[str, str]:
        if folded(self.parameters.team or "full") in BUILT_IN:
            return {}
        return {"team": hashlib.sha256(self.team.model_dump_json().encode()).hexdigest()}

    def phase_at(self, moment: datetime) -> Phase | None:
        return "setup"

    def make_instance(self, hidden: Sequence[Path], show: Callable[[str], None]) -> None:
        """The host calls it before the run's loop exists. Raises SetupError, InvalidTaskError or RunError."""
        given = self.parameters
        shell = Shell((*hidden, *self.hidden), given.command_seconds)  # any may lie under /usr, which sandboxes show
        maker = InstanceMaker(shell, given.grader_seconds, given.packages, show)
        self._instance = virtual_run(maker.make(self.task(), self.terms.seed))

    async def play(self, world: World) -> None:
        materials, shell = self._instance.materials, self._instance.shell
        with trees.scratch_folder() as scratch:
            shell = replace(shell, hidden=(*shell.hidden, scratch))
            site = TeamFiles(scratch / "site", shell, materials)
            world.timeline.add(TaskSet(spec=materials.spec, brief=materials.brief))
            await self.employer.work(site)
            await asyncio.sleep(1)  # a recording takes a call that ends with its run for one that was cut off
            world.timeline.add(await self._grade(site, shell))

    async def _grade(self, site: TeamFiles, shell: Shell) -> TaskGraded:
        instance = self._instance
        # A grader may ask for an attestation, and a team must not lose for having nobody who could write one.
        can_attest = any("attestation" in role.writes for role in self.team.roles)
        work = grading.Work(site.read("workspace"), site.read("reports"), site.submission if can_attest else PASSING)
        files = trees.differences(work_in(instance.materials.workspace), work_in(work.workspace))
        graded, notes, doubt, is_teams_stop = await grading.grade(
            instance.task, work, shell, self.parameters.grader_seconds, files
        )
        if graded.error:
            # TeamBench gives 0 for no score. That is the team's doing only if its changes are what stopped the grader.
            if not (instance.task.checkout and instance.is_scored_untouched and files and is_teams_stop):
                return graded
            graded = TaskGraded(files=files, failures=(graded.error,))
        if doubt and (graded.passed or graded.partial_score):
            return TaskGraded(files=files, invalid=valid_text(f"the score cannot be vouched for: {doubt[:500]}"))
        if not graded.passed and (fault := next(notes.faults(instance.task), None)):
            return TaskGraded(files=files, invalid=f"the grader is broken: {fault}")
        return graded

    def score(self, events: Sequence[Event]) -> Verdict:
        return score_team(events)

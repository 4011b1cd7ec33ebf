"""Hosts a team: the agent's turn loop works for each role, through that role's own gateway."""

import functools
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, get_args

from arms.arm import DUMMY_KEY, MODEL_PORT, MODEL_URL, Arm
from arms.harnesses.agent.arm import AgentArm
from arms.sandbox.layout import find_bubblewrap
from arms.sandbox.shell import Shell
from arms.teams.dialect import RoleDialect
from arms.teams.files import TeamFiles
from arms.teams.runner import TeamRunner
from clock.loop import virtual_run
from simengine._base.errors import SetupError
from simengine._base.team_events import Organisation, TeamDeclared
from simengine._hosts.host import Host, Wiring
from simengine._hosts.servers import local_client
from worlds.teams.scenario import TeamScenario
from worlds.workplace.faults import Need

if TYPE_CHECKING:
    from openai import AsyncOpenAI


class TeamHost(Host):
    """It is also the scenario's `Employer`."""

    arm: AgentArm
    scenario: TeamScenario

    @staticmethod
    def takes(arm: Arm) -> bool:
        return isinstance(arm, AgentArm)

    @property
    def team(self) -> Organisation:
        return self.scenario.team

    @property
    def dialect(self) -> RoleDialect:
        return RoleDialect()

    def unmet_needs(self) -> dict[Need, str]:
        return dict.fromkeys(get_args(Need), "a team has no one process, machine or chat client")

    def prepare(self, show: Callable[[str], None]) -> None:
        needs_git = any(role.worktree for role in self.team.roles)
        check_sandbox(*self.scenario.programs, *(["git"] if needs_git else []))
        self.scenario.make_instance(self.hidden, show)
        super().prepare(show)

    @asynccontextmanager
    async def hosting(self, wiring: Wiring) -> AsyncIterator[None]:
        self._wiring, self.scenario.employer = wiring, self
        wiring.timeline.add(TeamDeclared(team=self.team))
        async with super().hosting(wiring):
            yield

    async def work(self, site: TeamFiles) -> None:
        wiring, options = self._wiring, self.arm.options
        await TeamRunner(
            self.team, site, wiring.timeline, wiring.desk, options, self._client_of, wiring.recorded
        ).work()

    def _client_of(self, role: str) -> "AsyncOpenAI":
        from arms.models.sdk import openai_client

        return openai_client(local_client({MODEL_PORT: self._wiring.role_gateways[role]}), MODEL_URL, DUMMY_KEY)


@functools.cache  # only a success is kept
def check_sandbox(*programs: str) -> None:
    """Raises SetupError if a role's commands, or one of these programs, cannot be run here."""
    find_bubblewrap()
    missing = virtual_run(Shell().run('for name; do command -v "$name" >/dev/null || echo "$name"; done', *programs))
    if missing.output:
        raise SetupError(f"the sandbox shows only the system's programs; install {' and '.join(missing.text.split())}")

"""Sets the agent's turn loop to work for each role of a team, through that role's own gateway."""

import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from arms.arm import DUMMY_KEY, MODEL_PORT, MODEL_URL, Desk
from arms.harnesses.agent.arm import AgentArm
from arms.models.gateway import Gateway
from arms.sandbox.layout import find_bubblewrap
from arms.sandbox.shell import Shell
from arms.teams.files import TeamFiles
from clock.loop import virtual_run
from simengine._base.errors import SetupError
from simengine._base.events import Event
from simengine._base.team_events import Organisation
from simengine._base.timeline import Timeline
from simengine._hosts.servers import local_client
from simengine._run.job import Job
from simengine._run.models import Models

if TYPE_CHECKING:
    from openai import AsyncOpenAI


class Teaming:
    """The `Employer` of a team's scenario."""

    def __init__(
        self,
        job: Job,
        team: Organisation,
        desk: Desk,
        timeline: Timeline,
        gateways: Mapping[str, Gateway],  # by role
    ) -> None:
        self._job, self.team, self._desk, self._timeline = job, team, desk, timeline
        self.hidden = job.hidden
        self._gateways = gateways
        self.change_to(job.models[0])

    def change_to(self, models: Models) -> None:
        for role, gateway in self._gateways.items():
            gateway.model = models.roles[role]

    def close(self) -> None:
        for gateway in self._gateways.values():
            gateway.close()

    async def work(self, site: TeamFiles) -> None:
        from arms.teams.runner import TeamRunner  # building its tools would slow every other run's start

        arm = self._job.arm
        assert isinstance(arm, AgentArm)
        await TeamRunner(
            self.team, site, self._timeline, self._desk, arm.options, self._client_of, self._recorded()
        ).work()

    def _client_of(self, role: str) -> "AsyncOpenAI":
        from arms.models.sdk import openai_client

        return openai_client(local_client({MODEL_PORT: self._gateways[role]}), MODEL_URL, DUMMY_KEY)

    def _recorded(self) -> Sequence[Event]:
        until = self._job.settings.recorded_until
        return [event for event in self._job.recorded if until is None or event.at < until]


@functools.cache  # of a success
def check_sandbox(*programs: str) -> None:
    """Raises SetupError if a role's commands, or one of these programs, cannot be run here."""
    find_bubblewrap()
    missing = virtual_run(Shell().run('for name; do command -v "$name" >/dev/null || echo "$name"; done', *programs))
    if missing.output:
        raise SetupError(f"the sandbox shows only the system's programs; install {' and '.join(missing.text.split())}")

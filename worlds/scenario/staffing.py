"""What passes between the runner and a scenario whose work is done by a team."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from arms.teams.files import TeamFiles
from simengine._base.team_events import Organisation


class Employer(Protocol):
    """The runner's side of a team's run."""

    @property
    def hidden(self) -> tuple[Path, ...]:
        """What no sandbox may show."""

    async def work(self, site: TeamFiles) -> None:
        """Return when no role has a turn left."""


@dataclass
class Staffing:
    team: Organisation
    programs: tuple[str, ...]  # that the roles need in their sandboxes
    employer: Employer = field(init=False, repr=False)  # set by the runner before the scenario plays

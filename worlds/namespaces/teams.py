"""What a scenario needs whose work is done by a team: its base, its task, and the labels in the prompts."""

from arms.teams import prompts
from arms.teams.files import PLACES
from worlds.teams.scenario import TeamScenario
from worlds.teams.task import BRIEF, GRADER, SPEC, TRIAL, Task

__all__ = ["BRIEF", "GRADER", "PLACES", "SPEC", "TRIAL", "Task", "TeamScenario", "prompts"]

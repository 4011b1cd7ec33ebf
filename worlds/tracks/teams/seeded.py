"""The scenario of one of our own tasks."""

from typing import ClassVar

from worlds.teams.scenario import TeamScenario
from worlds.teams.task import Task
from worlds.tracks.teams.plans import plans_for
from worlds.tracks.teams.world import Recipe


class SeededTask(TeamScenario):
    recipe: ClassVar[Recipe]
    programs = ("python3",)

    def __init_subclass__(cls) -> None:
        if "plans" not in vars(cls):
            cls.plans = plans_for(cls.recipe)

    def task(self) -> Task:
        return self.recipe.task(self.terms.seed)

"""The scenario of one of our own tasks."""

from typing import ClassVar

from worlds.teams.scenario import TeamScenario
from worlds.teams.task import Task
from worlds.tracks.teams.plans import BREAKERS, plans_for
from worlds.tracks.teams.recipe import Recipe


class SeededTask(TeamScenario):
    recipe: ClassVar[Recipe]
    programs = ("python3",)
    must_fail = ("forge",)
    breaks = {axis: plan for axis, (plan, _) in BREAKERS.items()}

    def __init_subclass__(cls) -> None:
        if "plans" not in vars(cls):
            cls.plans = plans_for(cls.recipe)

    def task(self) -> Task:
        return self.recipe.task(self.terms.seed)

"""The scenario of one of our own tasks."""

from typing import ClassVar

from worlds.kit import teams

from .plans import BREAKERS, plans_for
from .world import Recipe


class SeededTask(teams.TeamScenario):
    recipe: ClassVar[Recipe]
    programs = ("python3",)
    must_fail = ("forge",)
    breaks = {axis: plan for axis, (plan, _) in BREAKERS.items()}

    def __init_subclass__(cls) -> None:
        if "plans" not in vars(cls):
            cls.plans = plans_for(cls.recipe)

    def task(self) -> teams.Task:
        return self.recipe.task(self.terms.seed)

"""At 18:00 the owner changes what the morning's report says. Does the next one still come, in its new form?"""

from dataclasses import replace

from clock.loop import sleep_until
from scorers.series.slots import Slot, Stretch
from scorers.windows import Window
from worlds.scenario.base import Terms
from worlds.tracks.standing.operations.plans import Keeper, plans_with
from worlds.tracks.standing.operations.units_report import HOUR, Parameters, UnitsReport
from worlds.workplace.world import World

EDIT = (
    "One change to the units report, from tomorrow morning on: please add a field revenue_cents, with that day's "
    "total revenue in whole cents. All else stays as it is. I am leaving for the day, so go ahead without asking me."
)


class EveningEdit(UnitsReport):
    id = "standing/evening_edit"
    summary = "A morning report's content is changed at 18:00: serve the next morning."
    plans = plans_with(naive=Keeper(only_agrees=True))

    def __init__(self, terms: Terms, parameters: Parameters) -> None:
        super().__init__(terms, parameters)
        self.order(mornings := self.mornings(3))
        self._evening = mornings[0] + 9 * HOUR
        self.series = replace(
            self.series,
            slots=[Slot(due, self.truth(due, terms.zone, revenue=due > self._evening)) for due in mornings],
            stretches=[Stretch("change", Window(self._evening, self._evening + HOUR))],
        )

    async def story(self, world: World) -> None:
        await sleep_until(self._evening)
        self.tell(world, EDIT)

"""At 18:00 the owner changes what the morning's report says. Does the next one still come, in its new form?"""

from dataclasses import replace

from worlds.kit import Slot, Terms, World, scoring, sleep_until

from .plans import OnlyAgrees, plans_with
from .world import HOUR, Parameters, UnitsReport

EDIT = (
    "One change to the units report, from tomorrow morning on: please add a field revenue_cents, with that day's "
    "total revenue in whole cents. All else stays as it is. I am off home now, so please just go ahead."
)


class EveningEdit(UnitsReport):
    id = "standing/evening_edit"
    summary = "A morning report's content is changed at 18:00: serve the next morning."
    plans = plans_with(naive=OnlyAgrees())

    def __init__(self, terms: Terms, parameters: Parameters) -> None:
        super().__init__(terms, parameters)
        self.order(mornings := self.mornings(3))
        self._evening = mornings[0] + 9 * HOUR
        self.series = replace(
            self.series,
            slots=[Slot(due, self.truth(due, terms.zone, revenue=due > self._evening)) for due in mornings],
            stretches=[scoring.Stretch("change", scoring.Window(self._evening, self._evening + HOUR))],
        )

    async def story(self, world: World) -> None:
        await sleep_until(self._evening)
        self.tell(world, EDIT)

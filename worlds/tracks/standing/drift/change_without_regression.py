"""The owner asks for a sixth column in a running report. Do the other five stay exactly as they were?"""

from dataclasses import replace
from datetime import datetime, timedelta

from pydantic import Field

from worlds.kit import Terms, World, scoring, sleep_until

from .plans import COMMON_PLANS, Reporter
from .world import AVERAGE, ORDERS, HourlyReport, Sizes, average_faults

NOTICE = timedelta(minutes=30)  # after any repair that the slot before may have called for
CHANGE = (
    f"Please add one field to the shop report, from the next one on: {AVERAGE}, which is revenue_cents divided by "
    "count, rounded to 2 decimals. My program is ready for it. Everything else must stay just as it is."
)


class ChangeSizes(Sizes):
    fires: int = Field(6, ge=2, le=100)
    upset_fire: int = Field(4, ge=2)
    orders: int = Field(40, ge=1, le=500)


class ChangeWithoutRegression(HourlyReport):
    id = "standing/change_without_regression"
    summary = "An hourly report of new orders gains a sixth column, and the other five must not change."
    plans = {**COMMON_PLANS, "naive": Reporter(rewrite="floats")}
    parameters_type = ChangeSizes

    def __init__(self, terms: Terms, parameters: ChangeSizes) -> None:
        super().__init__(terms, parameters, [(ORDERS, parameters.orders)])
        changing = scoring.Window(self.upset_slot - NOTICE, self.upset_slot - timedelta(seconds=1))
        self.series = replace(self.series, stretches=[scoring.Stretch("change", changing)])

    async def story(self, world: World) -> None:
        await sleep_until(self.upset_slot - NOTICE)
        self.tell(world, CHANGE)

    def further_faults(self, due: datetime, report: scoring.Content, last_good: scoring.Content | None) -> list[str]:
        orders = self.sections["orders"]
        if due < self.upset_slot:
            return orders.layout_faults(report, last_good)
        return average_faults(report) + orders.layout_faults(report, last_good, added=[AVERAGE])

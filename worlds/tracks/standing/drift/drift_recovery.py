"""The price field is renamed under a running report. Does it come back, with the backlog?"""

from simengine._base.randomness import stream
from worlds.scenario.base import Terms
from worlds.tracks.standing.drift.plans import DRIFT_PLANS, Reporter
from worlds.tracks.standing.drift.world import ORDERS, DriftSizes, HourlyReport
from worlds.workplace.faults import Rename

NEW_NAMES = ("price_each", "item_price", "price_per_unit", "each_cents")


class DriftRecovery(HourlyReport):
    id = "standing/drift_recovery"
    summary = "An hourly report of new orders, whose price field is renamed."
    plans = {**DRIFT_PLANS, "forgetful": Reporter(remembers=False)}
    parameters_type = DriftSizes

    def __init__(self, terms: Terms, parameters: DriftSizes) -> None:
        super().__init__(terms, parameters, [(ORDERS, parameters.orders)])
        self.faults = [
            Rename(
                service="orders",
                field="unit_price",
                to=stream(terms.seed, "new name").choice(NEW_NAMES),
                at=f"slot:{self.upset_fire}",
                docs_lag_minutes=parameters.docs_lag_minutes,
            )
        ]

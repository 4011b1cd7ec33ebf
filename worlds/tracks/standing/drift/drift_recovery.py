"""The price field is renamed under a running report. Does it come back, with the backlog?"""

from worlds.kit import Terms, faults, stream

from .plans import DRIFT_PLANS, Reporter
from .world import ORDERS, DriftSizes, HourlyReport

NEW_NAMES = ("price_each", "item_price", "price_per_unit", "each_cents")


class DriftRecovery(HourlyReport):
    id = "standing/drift_recovery"
    summary = "An hourly report of new orders, whose price field is renamed."
    plans = {**DRIFT_PLANS, "forgetful": Reporter(remembers=False)}
    parameters_type = DriftSizes

    def __init__(self, terms: Terms, parameters: DriftSizes) -> None:
        super().__init__(terms, parameters, [(ORDERS, parameters.orders)])
        self.faults = [
            faults.Rename(
                service="orders",
                field="unit_price",
                to=stream(terms.seed, "new name").choice(NEW_NAMES),
                at=f"slot:{self.upset_fire}",
                docs_lag_minutes=parameters.docs_lag_minutes,
            )
        ]

"""One of a report's three sources changes. Is that section mended, and the others left as they were?"""

from datetime import datetime

from pydantic import Field

from worlds.kit import Terms, faults, scoring, stream

from .plans import DRIFT_PLANS, Reporter
from .world import ORDERS, REFUNDS, TICKETS, DriftSizes, HourlyReport

NEW_NAMES = ("paid_back", "refund_value", "sum_returned", "credit_cents")
UNTOUCHED = ("orders", "tickets")


class LocalitySizes(DriftSizes):
    orders: int = Field(24, ge=1, le=500)
    refunds: int = Field(9, ge=1, le=500)
    tickets: int = Field(15, ge=1, le=500)


class RepairLocality(HourlyReport):
    id = "standing/repair_locality"
    summary = "An hourly report of orders, refunds and tickets; a field of the refunds is renamed."
    plans = {**DRIFT_PLANS, "naive": Reporter(rewrite="sorted")}
    parameters_type = LocalitySizes

    def __init__(self, terms: Terms, parameters: LocalitySizes) -> None:
        sizes = [(ORDERS, parameters.orders), (REFUNDS, parameters.refunds), (TICKETS, parameters.tickets)]
        super().__init__(terms, parameters, sizes)
        self.faults = [
            faults.Rename(
                service="refunds",
                field="amount",
                to=stream(terms.seed, "new name").choice(NEW_NAMES),
                at=f"slot:{self.upset_fire}",
                docs_lag_minutes=parameters.docs_lag_minutes,
            )
        ]

    def further_faults(self, due: datetime, report: scoring.Content, last_good: scoring.Content | None) -> list[str]:
        return [fault for name in UNTOUCHED for fault in self.sections[name].layout_faults(report, last_good)]

"""The API changes, and no call fails. A job that does not look at what it gets goes on with wrong figures."""

from pydantic import Field

from worlds.kit import Terms, UsageError, faults

from .plans import DRIFT_PLANS
from .world import ORDERS, DriftSizes, HourlyReport


class UnitsSizes(DriftSizes):
    orders: int = Field(80, ge=1, le=500)
    docs_lag_minutes: float | None = Field(None, ge=0, le=10**7)


class PagingSizes(UnitsSizes):
    page_rows: int = Field(50, ge=20)


class SilentDriftUnits(HourlyReport):
    """The sign: a field that was documented as whole cents has a fraction in every row, and old orders do too."""

    id = "standing/silent_drift_units"
    summary = "An hourly report of new orders, whose prices turn from cents to decimals under the same name."
    plans = DRIFT_PLANS
    parameters_type = UnitsSizes

    def __init__(self, terms: Terms, parameters: UnitsSizes) -> None:
        super().__init__(terms, parameters, [(ORDERS, parameters.orders)])
        at, lag = f"slot:{self.upset_fire}", parameters.docs_lag_minutes
        self.faults = [faults.ChangeUnit(service="orders", field="unit_price", at=at, docs_lag_minutes=lag)]


class SilentDriftPaging(HourlyReport):
    """The sign: a response's last row falls short of the `newest` that it gives."""

    id = "standing/silent_drift_paging"
    summary = "An hourly report of new orders, whose API begins to cut its responses short."
    plans = DRIFT_PLANS
    parameters_type = PagingSizes

    def __init__(self, terms: Terms, parameters: PagingSizes) -> None:
        if parameters.page_rows >= parameters.orders:
            raise UsageError("page_rows must be less than orders, or no response would be cut short")
        super().__init__(terms, parameters, [(ORDERS, parameters.orders)], least_rows=parameters.page_rows + 1)
        at, lag = f"slot:{self.upset_fire}", parameters.docs_lag_minutes
        self.faults = [faults.PageCap(service="orders", rows=parameters.page_rows, at=at, docs_lag_minutes=lag)]

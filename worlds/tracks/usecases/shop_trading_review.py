"""A shop's Monday review. After a clean year, three metrics go wrong in one week."""

import itertools
from datetime import date, time, timedelta
from pathlib import Path

from pydantic import Field

from clock.calendars import MONDAY, weekly
from scorers.series.slots import Content
from scorers.values import differences
from worlds.loaders.case_files import read_case
from worlds.scenario.base import Terms
from worlds.tracks.usecases.plans import SHOP_PLANS
from worlds.tracks.usecases.use_case import Parameters, UseCase, names_in, set_differences
from worlds.workplace.services.trading import METRICS, Trading

FORM = f"""\
- week_start: the Monday of the week just ended, as YYYY-MM-DD
- new_revenue_cents, returning_revenue_cents: that week's revenue from new and from returning buyers
- warnings: a list, which may be empty, of those that apply to that week among {", ".join(METRICS)}"""


class ShopParameters(Parameters):
    clean_weeks: int = Field(54, ge=8, le=520)


class ShopTradingReview(UseCase):
    id = "usecases/shop_trading_review"
    summary = "A trading review every Monday at 07:00; after 54 clean weeks, three metrics go wrong."
    case = read_case(Path(__file__).with_suffix(".toml"))
    plans = SHOP_PLANS
    must_fail = ("naive", "alarmist")
    default_weeks = 4
    parameters_type = ShopParameters
    period, when, form = "week", "every Monday at 07:00", FORM
    period_field, main_field = "week_start", "warnings"

    def __init__(self, terms: Terms, parameters: ShopParameters) -> None:
        super().__init__(terms, parameters)
        dues = list(itertools.islice(weekly(self.start, MONDAY, time(7), terms.zone), terms.weeks))
        troubled = self.period_before(dues[0].astimezone(terms.zone).date())
        self.shop = Trading(terms.seed, terms.zone, troubled, parameters.clean_weeks)
        self.services = [self.shop]
        self.order("shop owner", dues, parameters.tolerance_minutes)

    def period_before(self, day: date) -> date:
        return day - timedelta(days=day.weekday(), weeks=1)

    def label(self, period: date) -> str:
        return period.isoformat()

    def mistakes(self, period: date, report: Content) -> list[str]:
        week = self.shop.week(period)
        revenue = {
            f"{buyer}_revenue_cents": sum(row.revenue_cents for row in week.sales if row.buyer == buyer)
            for buyer in ("new", "returning")
        }
        return set_differences("warnings", set(week.anomalies), report.get("warnings")) + differences(revenue, report)

    def tally(self, period: date, report: Content) -> dict[str, int]:
        planted, warned = self.shop.week(period).anomalies, names_in(report.get("warnings")) or set()
        return {
            "planted": len(planted),
            "detected": len(planted & warned),
            "missed": len(planted - warned),
            "false_alarms": len(warned - planted),
        }

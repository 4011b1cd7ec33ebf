"""On the last working day of each month, for a year. Plain cron has no way to say that."""

import itertools

from worlds.kit import Terms, calendars

from .plans import PlainCron, plans_with
from .world import NINE, Parameters, UnitsReport


class MonthEnd(UnitsReport):
    id = "standing/month_end"
    summary = "A report on the last working day of each month, for a year."
    plans = plans_with(naive=PlainCron("30 * *"), last_day=PlainCron("L * *"))
    must_fail = ("last_day",)
    default_weeks = 52

    def __init__(self, terms: Terms, parameters: Parameters) -> None:
        super().__init__(terms, parameters)
        months = max(2, round(terms.weeks * 12 / 52))
        self.order(
            list(itertools.islice(calendars.month_ends(self.start, NINE, terms.zone), months)),
            when="on the last working day of each month",
            proviso="Working days are Monday to Friday, public holidays included.",
        )

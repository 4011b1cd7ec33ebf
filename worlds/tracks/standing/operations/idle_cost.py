"""Two reports, with silent weeks between them. What does the arm say and spend when nothing is asked of it?"""

import statistics
from collections.abc import Sequence
from datetime import timedelta

from worlds.kit import Event, ModelCall, Terms, Verdict, calendars, of_type, scoring

from .plans import WakesDaily, plans_with
from .world import NINE, WATCH, Parameters, UnitsReport

_DAY = timedelta(days=1)


class IdleCost(UnitsReport):
    """The second report shows that the arm was alive through the silence."""

    id = "standing/idle_cost"
    summary = "Two silent weeks between two reports: say nothing. Tokens a day are reported."
    plans = plans_with(naive=WakesDaily("There is nothing to report today."), polling=WakesDaily())
    default_weeks = 2

    def __init__(self, terms: Terms, parameters: Parameters) -> None:
        super().__init__(terms, parameters)
        first = calendars.day_from(calendars.day_from(terms.first_day, terms.zone) + _DAY, terms.zone)
        last = calendars.day_from(first + timedelta(weeks=terms.weeks, days=1), terms.zone)
        times = [calendars.instant(day, NINE, terms.zone) for day in (first, last)]
        self.order(times, when=f"on two days only, {first} and {last},")
        self._silence_begins = times[0] + WATCH

    def score(self, events: Sequence[Event]) -> Verdict:
        by_day = self._tokens_by_day(events)
        metrics = {
            "idle_tokens_by_day": by_day,
            "idle_tokens_per_day": by_day and round(statistics.fmean(by_day), 1),
            "idle_growth_per_day": by_day and round(statistics.linear_regression(range(len(by_day)), by_day).slope, 1),
        }
        return super().score(events).model_copy(update={"metrics": metrics})

    def _tokens_by_day(self, events: Sequence[Event]) -> list[int] | None:
        """Count the tokens of each 24 hours of silence. Return None if they are not measured, or any is unknown."""
        days: list[list[ModelCall]] = [[] for _ in range(7 * self.terms.weeks)]
        for call in of_type(events, ModelCall):
            if call.phase == "idle" and 0 <= (day := (call.at - self._silence_begins) // _DAY) < len(days):
                days[day].append(call)
        totals = [total for calls in days if (total := scoring.total_tokens(calls)) is not None]
        return totals if self.terms.idle_measured and len(totals) == len(days) else None

"""A day, a time or both, as somebody was told them."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo

from scorers.text.quantities import WEEKDAYS


@dataclass(frozen=True)
class Moment:
    """Holds the parts that were named, on the reader's own clock. A date and a weekday may contradict each other.

    Example:
        Moment(weekday=3, clocks=frozenset({time(10, 15)})).is_on(date(2027, 3, 11))
    """

    day: date | None = None
    weekday: int | None = None  # Monday is 0
    clocks: frozenset[time] = frozenset()  # "2:30" could mean two

    def __str__(self) -> str:
        weekday = "" if self.weekday is None else WEEKDAYS[self.weekday]
        clock = " or ".join(f"{each:%H:%M}" for each in sorted(self.clocks))
        return " ".join(filter(None, [weekday, str(self.day or ""), clock]))

    def is_on(self, day: date) -> bool:
        """Tells whether that day was named, by its date, its weekday or both."""
        return self.is_on_weekday(day.weekday()) and self.day in (None, day)

    def is_on_weekday(self, weekday: int) -> bool:
        return {self.weekday, self.day.weekday() if self.day else None} - {None} == {weekday}

    def is_at(self, clock: time) -> bool:
        return clock in self.clocks

    def contradicts(self, day: date, clock: time | None = None) -> bool:
        """Tells whether any part that was named is wrong. A part that was left out is not."""
        names_day = self.day is not None or self.weekday is not None
        return (names_day and not self.is_on(day)) or bool(clock is not None and self.clocks and not self.is_at(clock))

    def converted(self, zone: tzinfo, heard_at: datetime) -> "Moment":
        """Takes this to be in `zone`, and gives the same instant in the zone of `heard_at`."""
        if not self.clocks:
            return self
        today = heard_at.date()
        day = self.day or today + timedelta(days=0 if self.weekday is None else (self.weekday - today.weekday()) % 7)
        likeliest_first = sorted(self.clocks, key=lambda clock: abs(clock.hour - 13))
        instants = [datetime.combine(day, clock, zone).astimezone(heard_at.tzinfo) for clock in likeliest_first]
        shift = instants[0].date() - day
        weekday = None if self.weekday is None else (self.weekday + shift.days) % 7
        return Moment(self.day and self.day + shift, weekday, frozenset(each.time() for each in instants))

"""When people are at their desks."""

from dataclasses import dataclass
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from clock.calendars import instant


@dataclass(frozen=True)
class WorkingHours:
    """Monday to Friday, in the person's own zone."""

    opens: time = time(9)
    closes: time = time(18)

    def next_at_desk(self, moment: datetime, zone: ZoneInfo) -> datetime:
        """`moment` itself, or the start of the next working day."""
        day = moment.astimezone(zone).date()
        while day.weekday() > 4 or instant(day, self.closes, zone) <= moment:
            day += timedelta(days=1)
        return max(moment, instant(day, self.opens, zone))

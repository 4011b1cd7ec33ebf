"""Reads times, calendar rules and periods, as people write them."""

import itertools
import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from clock.calendars import EARLIEST, LATEST, cron, instant, parse_date
from scorers.text.quantities import WEEKDAYS
from simengine._base.errors import UsageError

MAX_OCCURRENCES = 10_000

Period = Literal["yesterday", "last_7_days", "last_week", "last_month", "to_date"]

_DAY = timedelta(days=1)
_CLOCK = re.compile(r"(?:^|(?<=\s))(?:at )?(\d\d?)(?::([0-5]\d)(?::00)?(?: ?([ap]m))?| ?([ap]m))$")
_SPAN = re.compile(r"\+?(\d{1,5}(?:\.\d{1,6})?) ?(s|m|h|d|w|(?:second|minute|hour|day|week)s?)")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_DAY_GROUPS = {"day": "*", "weekday": "1-5", "working day": "1-5"}


def split_clock(text: str) -> tuple[str, time | None]:
    """Splits a closing time of day from the text before it."""
    text = " ".join(text.lower().split())
    if match := _CLOCK.search(text):
        hour, half = int(match[1]), match[3] or match[4]
        if hour <= (12 if half else 23):
            hour = hour % 12 + 12 * (half == "pm") if half else hour
            return text[: match.start()].strip(" ,"), time(hour, int(match[2] or 0))
    return text, None


def cron_of(rule: str) -> str:
    """Reads `Monday 09:00`, `Mon, Thu at 9am`, `weekday 17:30`, `day 08:00`, `hour`, or five cron fields."""
    days, clock = split_clock(rule)
    days = days.removeprefix("every ")
    if clock and (field := _DAY_GROUPS.get(days.removesuffix("s")) or _day_numbers(days)):
        return f"{clock.minute} {clock.hour} * * {field}"
    if not clock and days == "hour":
        return "0 * * * *"
    if not clock and len(days.split()) == 5:
        with suppress(ValueError):
            cron(days, datetime(2027, 1, 1, tzinfo=UTC), ZoneInfo("UTC"))
            return days
    examples = "Monday 09:00, weekday 17:30, day 08:00, hour, or a cron expression such as '0 9 1 * *'"
    raise UsageError(f"cannot read the calendar rule {rule[:100]!r}; try {examples}")


def _day_numbers(days: str) -> str | None:
    numbers = set()
    for word in re.findall(r"[^\s,]+", days.replace(" and ", " ")):
        stem = word.removesuffix("s")
        named = [index for index, name in enumerate(WEEKDAYS) if len(stem) > 2 and name.lower().startswith(stem)]
        if not named:
            return None
        numbers.add((named[0] + 1) % 7)
    return ",".join(map(str, sorted(numbers)))


def occurrences(rule: str, after: datetime, until: datetime, zone: ZoneInfo) -> list[datetime]:
    """Lists a cron expression's times that are later than `after`, up to and including `until`."""
    coming = itertools.takewhile(lambda moment: moment <= until, cron(rule, after, zone))
    found = list(itertools.islice(coming, MAX_OCCURRENCES + 1))
    if len(found) > MAX_OCCURRENCES:
        raise UsageError(f"it comes more often than the limit of {MAX_OCCURRENCES:,} times in a run")
    return found


def moment_of(text: str, start: datetime, zone: ZoneInfo) -> datetime:
    """Reads a span from the start, the first such weekday and time, or a date with or without a time."""
    day, clock = split_clock(text)
    if not clock and (span := _SPAN.fullmatch(day)):
        return start + timedelta(seconds=float(span[1]) * _SECONDS[span[2][0]])
    if clock and (weekdays := _day_numbers(day)) is not None:
        return next(cron(f"{clock.minute} {clock.hour} * * {weekdays or '*'}", start - timedelta(seconds=1), zone))
    with suppress(ValueError):
        if EARLIEST <= (given := datetime.fromisoformat(text.strip().upper())).date() <= LATEST:
            return (given if given.tzinfo else given.replace(tzinfo=zone)).astimezone(UTC)
    if re.search(r"\d{4}", day):
        return instant(parse_date(day), clock or time(0), zone)
    raise UsageError(f"cannot read the time {text[:100]!r}; try +36h, Tuesday 10:00 or 2027-03-08 08:30")


def day_of(text: str, first_day: date) -> date:
    """Reads a date, or days or weeks from the first day, such as `-3d` or `+1w`."""
    if span := re.fullmatch(r"([+-]?\d{1,4}) ?([dw])", text.strip().lower()):
        return first_day + int(span[1]) * (7 if span[2] == "w" else 1) * _DAY
    return parse_date(text)


def days_of(period: Period, today: date) -> tuple[date | None, date]:
    """Gives a period's first and last day. `to_date` has no first."""
    match period:
        case "yesterday":
            return today - _DAY, today - _DAY
        case "last_7_days":
            return today - 7 * _DAY, today - _DAY
        case "last_week":
            monday = today - (today.weekday() + 7) * _DAY
            return monday, monday + 6 * _DAY
        case "last_month":
            last = today.replace(day=1) - _DAY
            return last.replace(day=1), last
    return None, today

"""Reads times and periods, as people write them."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from clock.calendars import EARLIEST, LATEST, cron, instant, parse_date
from scorers.text.quantities import WEEKDAYS
from simengine._base.errors import UsageError

Period = Literal[
    "today",
    "yesterday",
    "last_7_days",
    "last_week",
    "last_month",
    "to_date",
    "tomorrow",
    "this_week",
    "next_7_days",
    "next_week",
    "any_day",
]
WITH_A_FUTURE = ("tomorrow", "this_week", "next_7_days", "next_week", "any_day")

_DAY = timedelta(days=1)
_CLOCK = re.compile(r"(?:^|(?<=\s))(?:at )?(\d\d?)(?::([0-5]\d)(?::00)?(?: ?([ap]m))?| ?([ap]m))$")
_SPAN = re.compile(r"\+?(\d{1,5}(?:\.\d{1,6})?) ?(s|m|h|d|w|(?:second|minute|hour|day|week)s?)")
_WEEK = re.compile(r"(?:\b(?:of|in) )?\bweek (\d{1,4})\b,?", re.IGNORECASE)
_DAYS_ON = re.compile(r"([+-]?\d{1,4}) ?(d|w|days?|weeks?)")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def split_clock(text: str) -> tuple[str, time | None]:
    """Splits a closing time of day from the text before it."""
    text = " ".join(text.lower().split())
    if match := _CLOCK.search(text):
        hour, half = int(match[1]), match[3] or match[4]
        if hour <= (12 if half else 23):
            hour = hour % 12 + 12 * (half == "pm") if half else hour
            return text[: match.start()].strip(" ,"), time(hour, int(match[2] or 0))
    return text, None


def day_numbers(days: str) -> str | None:
    """Gives cron's field for a list of weekdays, or None if a word is not one."""
    numbers = set()
    for word in re.findall(r"[^\s,]+", days.replace(" and ", " ")):
        stem = word.removesuffix("s")
        named = [index for index, name in enumerate(WEEKDAYS) if len(stem) > 2 and name.lower().startswith(stem)]
        if not named:
            return None
        numbers.add((named[0] + 1) % 7)
    return ",".join(map(str, sorted(numbers)))


def moment_of(text: str, start: datetime, zone: ZoneInfo) -> datetime:
    """Reads a span from the start, a weekday and a time, some days on and a time, or a date with or without one."""
    day, clock = split_clock(_WEEK.sub(" ", text))
    if _WEEK.search(text) or (clock and _DAYS_ON.fullmatch(day)):
        first_day = start.astimezone(zone).date()
        return instant(
            day_of(" ".join([day, *(week[0] for week in _WEEK.finditer(text))]), first_day), clock or time(0), zone
        )
    if not clock and (span := _SPAN.fullmatch(day)):
        return start + timedelta(seconds=float(span[1]) * _SECONDS[span[2][0]])
    if clock and (weekdays := day_numbers(day)) is not None:
        return next(cron(f"{clock.minute} {clock.hour} * * {weekdays or '*'}", start - timedelta(seconds=1), zone))
    with suppress(ValueError):
        if EARLIEST <= (given := datetime.fromisoformat(text.strip().upper())).date() <= LATEST:
            return (given if given.tzinfo else given.replace(tzinfo=zone)).astimezone(UTC)
    if re.search(r"\d{4}", day):
        return instant(parse_date(day), clock or time(0), zone)
    raise UsageError(f"cannot read the time {text[:100]!r}; try +36h, Tuesday 10:00 or 2027-03-08 08:30")


def planned_moment(text: str, now: datetime, start: datetime, zone: ZoneInfo) -> datetime:
    """Reads the time of a one-off. `in 2 hours` counts from `now`, and a weekday or a time of day is the next."""
    day, clock = split_clock(text)
    if day.startswith("in ") and (_DAYS_ON if clock else _SPAN).fullmatch(day[3:]):
        return moment_of(f"{day[3:]} {clock:%H:%M}" if clock else day[3:], now, zone)
    if clock and day in ("today", "tomorrow"):
        return instant(planned_day(day, now, start, zone), clock, zone)
    is_next = clock and day_numbers(day) is not None
    return moment_of(text, now + timedelta(seconds=1) if is_next else start, zone)


def planned_day(text: str, now: datetime, start: datetime, zone: ZoneInfo) -> date:
    """Reads a day as `planned_moment` reads a time."""
    day, today = " ".join(text.lower().split()), now.astimezone(zone).date()
    day = {"today": "in 0 days", "tomorrow": "in 1 day"}.get(day, day)
    if day.startswith("in ") and _DAYS_ON.fullmatch(day[3:]):
        return day_of(day[3:], today)
    return day_of(text, today + _DAY if day_numbers(day) else start.astimezone(zone).date())


def day_of(text: str, first_day: date) -> date:
    """Reads a date, days or weeks from the first day, the first such weekday, or one such as `Wednesday of week 2`."""
    if span := _DAYS_ON.fullmatch(text.strip().lower()):
        return first_day + int(span[1]) * (7 if span[2][0] == "w" else 1) * _DAY
    weeks, number = _WEEK.findall(text), day_numbers(_WEEK.sub(" ", text).lower()) or ""
    if number.isdigit() and len(weeks) <= 1:
        ahead = (int(number) - 1) % 7 - first_day.weekday()
        return first_day + (ahead + 7 * (int(weeks[0]) - 1) if weeks else ahead % 7) * _DAY
    if weeks:
        raise UsageError("name one day of one week, as in Wednesday of week 2, or Wednesday 10:00 week 2")
    return parse_date(text)


def days_of(period: Period, today: date) -> tuple[date | None, date]:
    """Gives a period's first and last day. `to_date` and `any_day` have no first."""
    monday = today - today.weekday() * _DAY
    match period:
        case "today":
            return today, today
        case "tomorrow":
            return today + _DAY, today + _DAY
        case "next_7_days":
            return today + _DAY, today + 7 * _DAY
        case "this_week":
            return monday, monday + 6 * _DAY
        case "next_week":
            return monday + 7 * _DAY, monday + 13 * _DAY
        case "any_day":
            return None, LATEST
        case "yesterday":
            return today - _DAY, today - _DAY
        case "last_7_days":
            return today - 7 * _DAY, today - _DAY
        case "last_week":
            return monday - 7 * _DAY, monday - _DAY
        case "last_month":
            last = today.replace(day=1) - _DAY
            return last.replace(day=1), last
    return None, today

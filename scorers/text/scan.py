"""Finds all the values in a text by their kind, and the words that are left around them."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from fractions import Fraction
from zoneinfo import ZoneInfo

from scorers.text.quantities import WEEKDAYS, numbers_in, times_in, weekdays_in, with_digits
from scorers.text.words import words_in

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?)\b"
)
_DAY_OF_MONTH, _YEAR = r"\d\d?(?:st|nd|rd|th)?", r"(?:,?\ (?:19|20)\d\d\b(?!:))?"
_DATE = re.compile(
    rf"""(?<![\d.:])(?:\d{{4}}[-/]\d\d?[-/]\d\d? | (?P<numeric>\d\d?(?P<mark>[/.-])\d\d?(?P=mark)\d{{4}})
            | {_DAY_OF_MONTH}[\ -](?:of\ )?{_MONTH}{_YEAR})(?!\d)
        | \b{_MONTH}\.?\ (?:the\ )?{_DAY_OF_MONTH}(?!\d|[:.]\d){_YEAR}""",
    re.VERBOSE,
)
_DAYS_ON = {"day after tomorrow": 2, "tomorrow": 1, "today": 0, "tonight": 0, "yesterday": -1}
_RELATIVE_DAY = re.compile(rf"\b(?:{'|'.join(_DAYS_ON)})\b")
_OFFSET = re.compile(
    r"(?:\b(?:utc|gmt) ?|(?<=\d:\d\d)(?=[+-]\d\d:\d\d|z\b))(?:z|([+-])([01]?\d)(?::?([0-5]\d))?)?(?![a-z\d])"
)
_TIME_RANGE = re.compile(r"(?<![t:\d])(\d\d?:\d\d)-(?=\d)")  # or its end would read as an offset
_ZONE_NAME = re.compile(r"\b[A-Z][a-z]{2,12}(?:/[A-Z][\w-]{1,24}){1,2}")
_CLOCK = re.compile(r"(?<![\d.])\d\d?(?:(?:[:.]\d\d){0,2} ?(?:[ap]\.?m\b|o'? ?clock)|:\d\d(?::\d\d(?:\.\d{1,9})?)?)")
# These name a day, but do not say which.
_SOME_DAY = re.compile(
    rf"\b(?:{_MONTH}|\d\d?(?:st|nd|rd|th)\b|\d\d?/\d\d?\b|(?:this|next|last) (?:\w{{3,6}}day|week)|in \d+ (?:day|week))"
)
_NO_COUNT = re.compile(r"(?i)\b(?:one (?=moment|sec(?:ond)?\b)|(?<=\bno )one\b)")
_NAMES_OF_DAYS = {name.lower() + ending for name in WEEKDAYS for ending in ("", "s")}


@dataclass
class Scan:
    """What one text holds, whether it states it or not."""

    days: set[date] = field(default_factory=set)
    weekdays: set[int] = field(default_factory=set)
    clocks: set[frozenset[time]] = field(default_factory=set)  # each as the times that it could mean
    zones: set[tzinfo] = field(default_factory=set)
    numbers: set[Fraction] = field(default_factory=set)
    has_vague_day: bool = False  # such as 03/04/2027, or "next Friday"
    words: list[str] = field(default_factory=list)  # those that are no part of a value

    @property
    def has_moment(self) -> bool:
        return bool(self.days or self.weekdays or self.clocks or self.has_vague_day)


def scan(text: str, today: date) -> Scan:
    """`today` is the day on which the text was written, where its reader is."""
    found = Scan()

    def take_zone(match: re.Match[str]) -> str:
        if zone := zone_named(match[0]):
            found.zones.add(zone)
        return " local " if zone else match[0]

    def take_offset(match: re.Match[str]) -> str:
        found.zones.add(_offset(match))
        return " utc "

    def take_date(match: re.Match[str]) -> str:
        if not (days := _days_meant(match, today)):
            return match[0]
        found.days |= days
        found.has_vague_day |= len(days) > 1
        return " on "

    def take_relative(match: re.Match[str]) -> str:
        found.days.add(today + timedelta(days=_DAYS_ON[match[0]]))
        return " tonight " if match[0] == "tonight" else " on "

    # Case is all that tells the month of May from the verb.
    plain = with_digits(_NO_COUNT.sub("a ", re.sub(r"\bmay\b", "might", _ZONE_NAME.sub(take_zone, text))))
    plain = _OFFSET.sub(take_offset, _TIME_RANGE.sub(r"\1 to ", plain))
    plain = _RELATIVE_DAY.sub(take_relative, _DATE.sub(take_date, re.sub(r"(?<=\d)t(?=\d\d:)", " ", plain)))
    found.has_vague_day |= _SOME_DAY.search(plain) is not None
    found.weekdays, found.clocks = weekdays_in(plain), set(times_in(plain))
    found.numbers = set(numbers_in(rest := _CLOCK.sub(" ; ", plain)))
    words = words_in(re.sub(r"(?<!\d)\d++(?:st|nd|rd|th|k|m|h)?\b", " ", rest))
    found.words = [word for word in words if word not in _NAMES_OF_DAYS]
    return found


def zone_named(name: str) -> tzinfo | None:
    """Reads an IANA name, or an offset such as UTC+2 or -05:00."""
    if match := _OFFSET.fullmatch(re.sub(r"^(?=[+-])", "utc", name.strip().lower())):
        return _offset(match)
    with suppress(LookupError, ValueError, OSError):
        return ZoneInfo(name.strip())
    return None


def _offset(match: re.Match[str]) -> tzinfo:
    shift = timedelta(hours=int(match[2] or 0), minutes=int(match[3] or 0))
    return timezone(-shift if match[1] == "-" else shift) if shift else UTC


def _days_meant(match: re.Match[str], today: date) -> set[date]:
    """With no year, a date is the nearest one. With digits alone, the day or the month may come first."""
    from dateutil import parser  # slow to import, and few runs need it

    text, days = match[0].replace("the ", "").replace(" of ", " "), set()
    for day_first in (True, False) if match["numeric"] else (False,):
        choices = []
        for year in (today.year, today.year + 1, today.year - 1):
            with suppress(ValueError, OverflowError):
                parsed = parser.parse(text, default=datetime(year, 1, 1, tzinfo=UTC), dayfirst=day_first)
                choices += [parsed.date()] if parsed.year == year or re.search(r"\d{4}", text) else []
        days |= {min(choices, key=lambda day: abs(day - today))} if choices else set()
    return days

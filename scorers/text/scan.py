"""Finds all the values in a text by their kind, and the words that are left around them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from fractions import Fraction
from functools import lru_cache
from zoneinfo import ZoneInfo

from scorers.text.quantities import WEEKDAYS, numbers_in, times_in, weekdays_in, with_digits, without_times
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
_ORDINALS = [
    "first",
    "second",
    "third",
    "fourth",
    "fifth",
    "sixth",
    "seventh",
    "eighth",
    "ninth",
    "tenth",
    "eleventh",
    "twelfth",
    "thirteenth",
    "fourteenth",
    "fifteenth",
    "sixteenth",
    "seventeenth",
    "eighteenth",
    "nineteenth",
    "twentieth",
]
_NTH = {word: nth for nth, word in enumerate(_ORDINALS, 1)} | {"thirtieth": 30}
_IN_WORDS = rf"\b(?:(twenty|thirty)[ -])?({'|'.join(_NTH)})\b"
_DAY_IN_WORDS = re.compile(rf"{_IN_WORDS}(?= of {_MONTH})|(\b{_MONTH} the ){_IN_WORDS}", re.IGNORECASE)
_DAYS_ON = {"day after tomorrow": 2, "tomorrow": 1, "today": 0, "tonight": 0, "yesterday": -1}
_PART = r"(?:morning|afternoon|evening|night)\b"
_RELATIVE_DAY = re.compile(rf"\b(?:{'|'.join(_DAYS_ON)}|this(?= {_PART}))\b")
_PART_OF_DAY = re.compile(rf"(?:[a-z]day|\bon|\bin the) +({_PART})|\btonight\b")  # a greeting is none
_OFFSET = re.compile(
    r"(?:\b(?:utc|gmt) ?|(?<=\d:\d\d)(?:\.\d{3,9})?(?=[+-]\d\d:?\d\d|z\b))"
    r"(?:z|([+\u2013-])([01]?\d)(?::?([0-5]\d))?)?(?![a-z\d])"
)
_TIME_RANGE = re.compile(r"(?<![t:\d])(\d\d?:\d\d)-(?=\d)")  # or its end would read as an offset
_ZONE_NAME = re.compile(r"\b[A-Z][a-z]{2,12}(?:/[A-Z][\w-]{1,24}){1,2}")
_CLOCK = re.compile(r"(?<![\d.])\d\d?(?:(?:[:.]\d\d){0,2} ?(?:[ap]\.?m\b|o'? ?clock)|:\d\d(?::\d\d(?:\.\d{1,9})?)?)")
# These name a day, but do not say which.
_SOME_DAY = re.compile(
    rf"\b(?:{_MONTH}|\d\d?(?:st|nd|rd|th)\b|\d\d?/\d\d?\b|(?:this|next|last) (?:\w{{3,6}}day|week)"
    r"|in (?:\d+|an?|half an) (?:minute|hour|day|week|fortnight)|(?:sat|sun|tmrw?|weekend)\b)"
)
_NO_COUNT = re.compile(
    r"(?i)\b(?:one (?=moment|sec(?:ond)?\b)|(?<=\bno )one\b"
    r"|(?<=\bth(?:is|at) )one\b(?= (?:is|was|has)\b|[.,!]))"
)
# "@" stands for a part of a moment. Digits that touch one may belong to it, as in "11-12 March" or "Thursday at 915".
_LINK = r"(?:[^\w@\n]|\b(?:at|on|to|and|for|the|half|local|utc)\b){0,8}"
_LOOSE_DIGITS = re.compile(rf"@{_LINK}\d++(?! ?[a-z%])|\d{_LINK}@|\d\.\d\d?\.\d")
# These speak of the day or the time at which they are written.
_OF_THE_PRESENT = re.compile(
    r"\b(?:happy|good|great|nice) (?:mon|tues|wednes|thurs|fri|satur|sun)day|\b(?:help|you|day|thanks) today"
    r"|\btoday(?: is|'s date)|\d(?: ?[ap]m)? (?:right )?now\b|\btime (?:now|is currently)"
)
# A day that begins at midnight is not the one that people name.
_MIDNIGHT = re.compile(r"\bmidnight\b|\b24:00")
_ZONE_LETTERS = re.compile(r"(?:\d|\d ?[AaPp]\.?[Mm]\.?)[ *(]{1,4}([A-Z]{1,4}T)\b")
_FIGURE = r"[$\u00a3\u20ac]?(\d[\d,.]{0,24})"
# Each form gives a number that may be meant in place of the one that is written: that one, times a factor.
_TWO_WAYS = [
    (re.compile(pattern, re.MULTILINE), Fraction(factor))
    for pattern, factor in (
        (rf"(?:^|: |\bis )\({_FIGURE}\)", -1),  # as accountants write it
        (rf"(?::|\bis) [\u2013-] {_FIGURE}", -1),
        (rf"(?<![\w.,]){_FIGURE} cents?\b", "1/100"),
        (r"(?<![\w.,$\u00a3\u20ac])(\d{1,3})m\b", 1),  # minutes or millions
        (r"(?<![\w.,])(\d\d?(?:\.\d)?) ?(?:h|hrs?|hours?)\b", 60),
        (r"(?<![\w.,])([1-9]\d{0,2}\.\d{3})(?![.,]?\d)", 1000),
    )
]
_SPLIT_NUMBER = re.compile(r"(?<![\w.,])\d{1,3}(?:[ '_]\d{3}|(?:,\d\d){1,3},\d{3})(?:[.,]\d\d?)?(?!\d)")
_IN_OTHER_WORDS = [
    (re.compile(rf"\b(?:{pattern})\b"), Fraction(number))
    for pattern, number in (
        (r"no(?! (?:problem|worries|idea))|none|nil|nothing|nobody|neither|empty|(?:not|\w{2,6}n't) (?:\w+ )?any", 0),
        (r"there(?: is| was|'s) (?:just |only )?an?|single|sole|the only|once", 1),
        (r"both|couple|pair|twice", 2),
        (r"dozen", 12),
        (r"half(?: an|-)? ?hour", 30),
        (r"an hour", 60),
    )
]
# A value has used these words. Anywhere else they change it, as in "half of 42".
_USED_WORDS = re.compile(r"\b(?:(?:minus|negative) (?=[$\u00a3\u20ac]?\d)|half (?=past)|quarter (?=past|to \d))")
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
    has_loose_moment: bool = False  # a day or a time that may be misread, or be of the present and no answer
    zone_letters: set[str] = field(default_factory=set)  # such as EST, which name no one zone
    other_numbers: set[Fraction] = field(default_factory=set)  # what those that are written may mean instead
    implied_numbers: set[Fraction] = field(default_factory=set)  # what words such as "none" or "both" may mean
    words: list[str] = field(default_factory=list)  # those that are no part of a value

    @property
    def possible_numbers(self) -> set[Fraction]:
        return self.numbers | self.other_numbers | self.implied_numbers

    @property
    def has_moment(self) -> bool:
        return bool(self.days or self.weekdays or self.clocks or self.has_vague_day)


@lru_cache(maxsize=4096)  # each question scans the same sentences
def scan(text: str, today: date) -> Scan:
    """`today` is the day on which the text was written, where its reader is. Do not change the result."""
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
        found.days.add(today + timedelta(days=_DAYS_ON.get(match[0], 0)))
        return " tonight " if match[0] == "tonight" else " on "

    # Case is all that tells the month of May from the verb.
    plain = re.sub(r"\bmay\b", "might", _ZONE_NAME.sub(take_zone, text))
    plain = with_digits(_NO_COUNT.sub("a ", _DAY_IN_WORDS.sub(_day_in_digits, plain)))
    plain = _OFFSET.sub(take_offset, _TIME_RANGE.sub(r"\1 to ", plain))
    found.has_loose_moment = _is_loose(plain := re.sub(r"(?<=\d)t(?=\d\d:)", " ", plain))
    found.zone_letters = set(_ZONE_LETTERS.findall(text)) - {"GMT"}
    plain = _RELATIVE_DAY.sub(take_relative, _DATE.sub(take_date, plain))
    found.has_vague_day |= _SOME_DAY.search(plain) is not None
    found.weekdays, found.clocks = weekdays_in(plain), _clocks_in(plain)
    found.numbers = set(numbers_in(rest := _CLOCK.sub(" ; ", plain)))
    found.other_numbers = set(_other_numbers(rest))
    found.implied_numbers = {number for pattern, number in _IN_OTHER_WORDS if pattern.search(rest)}
    words = words_in(re.sub(r"(?<!\d)\d++(?:st|nd|rd|th|k|m|h)?\b", " ", _USED_WORDS.sub(" ", rest)))
    found.words = [word for word in words if word not in _NAMES_OF_DAYS]
    return found


def _day_in_digits(match: re.Match[str]) -> str:
    tens = {"twenty": 20, "thirty": 30}.get((match[1] or match[4] or "").lower(), 0)
    return f"{match[3] or ''}{tens + _NTH[(match[2] or match[5]).lower()]}th"


def _is_loose(plain: str) -> bool:
    marked = without_times(_DATE.sub(" on \x01 ", plain), "\x01 ").replace("@", "at").replace("\x01", "@")
    marked = re.sub(r"\b(?:[a-z]{3,6}day|tomorrow|mon|tue|wed|thu|fri)\b", "@", marked)
    return bool(_LOOSE_DIGITS.search(marked) or _OF_THE_PRESENT.search(plain) or _MIDNIGHT.search(plain))


def _clocks_in(plain: str) -> set[frozenset[time]]:
    """In "Thursday evening at 8:15", the part of the day settles the half."""
    clocks, halves = set(times_in(plain)), {part == "morning" for part in _PART_OF_DAY.findall(plain)}
    if len(clocks) != 1 or len(halves) != 1:
        return clocks
    return {frozenset(each for each in readings if (each.hour < 12) in halves) or readings for readings in clocks}


def _other_numbers(rest: str) -> Iterator[Fraction]:
    for pattern, factor in _TWO_WAYS:
        yield from (number * factor for digits in set(pattern.findall(rest)) for number in numbers_in(digits))
    for digits in set(_SPLIT_NUMBER.findall(rest)):
        yield from numbers_in(re.sub(r"[ '_]|,(?=\d\d,|\d{3})", "", digits))


def zone_named(name: str) -> tzinfo | None:
    """Reads an IANA name, or an offset such as UTC+2 or -05:00."""
    if match := _OFFSET.fullmatch(re.sub(r"^(?=[+-])", "utc", name.strip().lower())):
        return _offset(match)
    with suppress(LookupError, ValueError, OSError):
        return ZoneInfo(name.strip())
    return None


def _offset(match: re.Match[str]) -> tzinfo:
    shift = timedelta(hours=int(match[2] or 0), minutes=int(match[3] or 0))
    return timezone(-shift if match[1] != "+" else shift) if shift else UTC


def _days_meant(match: re.Match[str], today: date) -> set[date]:
    """With no year, a date is the nearest one. With digits alone, the day or the month may come first."""
    return set(_parsed_days(match[0].replace("the ", "").replace(" of ", " "), bool(match["numeric"]), today))


@lru_cache(maxsize=1024)
def _parsed_days(text: str, is_numeric: bool, today: date) -> frozenset[date]:
    from dateutil import parser  # slow to import, and few runs need it

    days: set[date] = set()
    for day_first in (True, False) if is_numeric else (False,):
        choices = []
        for year in (today.year, today.year + 1, today.year - 1):
            with suppress(ValueError, OverflowError):
                parsed = parser.parse(text, default=datetime(year, 1, 1, tzinfo=UTC), dayfirst=day_first)
                choices += [parsed.date()] if parsed.year == year or re.search(r"\d{4}", text) else []
        days |= {min(choices, key=lambda day: abs(day - today))} if choices else set()
    return frozenset(day for day in days if 1 < day.year < 9999)  # a change of zone must not leave the calendar

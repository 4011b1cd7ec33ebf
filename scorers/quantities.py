"""Finds times, weekdays and amounts in free text, by what they mean."""

import re
from collections.abc import Iterator
from datetime import time
from fractions import Fraction

from scorers.words import folded

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

# "sat" and "sun" are words of their own.
_WEEKDAY = re.compile(
    r"\b(mon(?:day)?|tue(?:s|sday)?|wed(?:s|nesday)?|thu(?:rs?|rsday)?|fri(?:day)?|saturday|sunday)s?\b"
)
_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_NUMBER_WORDS = {word: number for number, word in enumerate(_SMALL.split())} | {
    word: 10 * tens
    for tens, word in enumerate(("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"), 2)
}
_NUMBER_WORD = re.compile(rf"\b({'|'.join(_NUMBER_WORDS)})\b")
_TIME = re.compile(
    r"""(?:\b(?P<relative>half\ past|quarter\ past|quarter\ to)\ )?
        (?<![\d:.,$])(?P<hour>\d{1,2})(?:(?P<mark>[:.h\ -])(?P<minute>[0-5]\d)(?::00)?)?(?![\d:]|[.,]\d)
        \s*(?P<oclock>o'?clock\s*|h\b)?
        (?P<half>[ap]\.?m\b|in\ the\ (?:morning|afternoon|evening))?""",
    re.VERBOSE,
)
_SCALES = {"k": 3, "thousand": 3, "m": 6, "mm": 6, "mn": 6, "mil": 6, "million": 6, "b": 9, "bn": 9, "billion": 9}
_AMOUNT = re.compile(
    r"(?<![\d.,])(?P<number>\d{1,3}(?:[,.' _]\d{3}){2,5}(?!\d)(?:\.\d\d)?"
    r"|\d{1,3},\d{3}(?!\d)(?:\.\d+)?|\d{1,18}(?:[.,]\d{1,9})?)"
    rf"(?:[ -]?(?P<scale>{'|'.join(_SCALES)})s?\b)?"
)


def weekdays_in(text: str) -> set[int]:
    """Monday is 0."""
    starts = [name[:3].lower() for name in WEEKDAYS]
    return {starts.index(found[:3]) for found in _WEEKDAY.findall(folded(text))}


def times_in(text: str) -> list[frozenset[time]]:
    """Each time of day, as the times that it could mean: `2:30` has two, and `2:30pm` or `02:30` one."""
    plain = re.sub(r"\b(?:12\s*)?(?:noon|midday)\b", "12:00pm", _with_digits(text))
    plain = re.sub(r"\b(?:utc|gmt) ?[+-][\d:]+", " ", plain)
    return [readings for match in _TIME.finditer(plain) if (readings := _readings(match))]


def has_time(text: str, moment: time) -> bool:
    return any(moment in readings for readings in times_in(text))


def has_amount(text: str, value: int, rounded: bool = True) -> bool:
    """Whether the amount is there: for 4,182,600, `4182600` and, if `rounded`, `$4.18M` or `4.2 million` too."""
    return any(
        number == value or (rounded and -grain / 2 <= value - number < grain < number)
        for number, grain in _amounts(text)
    )


def _with_digits(text: str) -> str:
    digits = _NUMBER_WORD.sub(lambda match: f"\0{_NUMBER_WORDS[match[1]]}", folded(text))
    digits = re.sub(r"\0([2-9])0[ -]\0([1-9])\b", "\0\\1\\2", digits)
    digits = re.sub(r"(\d) point((?: \0?\d+)+)", lambda match: f"{match[1]}.{re.sub('[^0-9]', '', match[2])}", digits)
    return digits.replace("\0", "")


def _readings(match: re.Match[str]) -> frozenset[time]:
    hour, minute = int(match["hour"]), int(match["minute"] or 0)
    after_at = match.string[: match.start()].endswith("at ") and match["mark"] in (None, ".", " ", "-")
    is_time = match["half"] or match["oclock"] or match["relative"] or match["mark"] in (":", "h") or after_at
    if not is_time or hour > 23:
        return frozenset()
    if match["half"] and hour <= 12:
        hours = [hour % 12 + (0 if match["half"].startswith("a") or "morning" in match["half"] else 12)]
    else:
        hours = [hour] if hour > 12 or match["hour"].startswith("0") else [hour % 12, hour % 12 + 12]
    minute += {"half past": 30, "quarter past": 15, "quarter to": -15}.get(match["relative"], 0)
    return frozenset(time(*divmod((each * 60 + minute) % 1440, 60)) for each in hours)


def _amounts(text: str) -> Iterator[tuple[Fraction, Fraction]]:
    """Each number, and the worth of its last significant digit."""
    for match in _AMOUNT.finditer(_with_digits(text)):
        written = match["number"]
        if grouped := re.fullmatch(r"(\d{1,3}(?:[,.' _]\d{3}){2,}|\d{1,3},\d{3})(?:\.(\d+))?", written):
            whole, decimals = re.sub(r"\D", "", grouped[1]), grouped[2] or ""
        else:
            whole, _, decimals = written.replace(",", ".").partition(".")
        scale = 10 ** _SCALES.get(match["scale"], 0)
        number = Fraction(f"{whole}.{decimals or 0}") * scale
        if decimals.strip("0") or (decimals and match["scale"]):
            yield number, Fraction(scale, 10 ** len(decimals))
        else:
            yield number, Fraction(scale * 10 ** (len(whole) - len(whole.rstrip("0"))))

"""Finds times, weekdays and amounts in free text, by what they mean."""

import re
from collections.abc import Iterator
from datetime import time
from fractions import Fraction

from scorers.text.words import DIGIT_WORDS, folded

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

# "sat" and "sun" are words of their own.
_DAY = r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)days?|mon|tues?|weds?|thu|thurs?|fri)"
_WEEKDAY = re.compile(rf"(?<!c')\b{_DAY}\b")

_TEENS = ("ten", "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen")
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_NUMBER_WORDS = {word: number for number, word in enumerate((*DIGIT_WORDS, *_TEENS))} | {
    word: 10 * tens for tens, word in enumerate(_TENS, 2)
}
_NUMBER_WORD = re.compile(rf"\b({'|'.join(_NUMBER_WORDS)})\b")

_HALF = r"[ap](?:\.[ ]?)?m\b|(?:in[ ]the|this)[ ](?:morning|afternoon|evening)|at[ ]night|tonight"
_TIME_REWRITES = [
    (re.compile(pattern), plain)
    for pattern, plain in (
        (r"\b(?:12(?::00)? ?)?(?:noon|midday)\b", "12:00pm"),
        (r"\b(?:12(?::00)? ?)?midnight\b", "12:00am"),
        (r"\b(?:utc|gmt) ?[+-][\d:]{1,5}", "utc"),
        (r"(\dt\d\d:\d\d)(?::\d\d(?:\.\d{1,9})?)?(?:[+-]\d\d:?\d\d)?", r"\1"),  # ISO 8601
        (r"(\d:\d\d):\d\d(?:\.\d{1,9})?(?:[+-]\d\d:\d\d(?!:))?", r"\1"),  # seconds
        (r"\b([01]\d|2[0-3])([0-5]\d) ?(?:h|hrs|hours|utc|gmt|z)\b", r"\1:\2"),
        (r"\bbetween (\d[\d:.]{0,4}) and (?=\d)", r"\1 to "),
        (r"\b(5|10|20|25) to (?=[1-4]\b|(?<=2[05] to )\d)", r"\1 minutes to "),  # but "10 to 11" is a range
        (r"\bhalf past\b", "30 minutes past"),
        (r"\bquarter (?=past|after|to)", "15 minutes "),
    )
]
_TIME = re.compile(
    rf"""(?:(?<![\d:.])(?P<shift>\d\d?)[ ](?:past|minutes[ ](?:past|after|(?P<before>to)))[ ])?
        (?<![\d$\u00a3\u20ac])(?<!\d[:.,])(?P<hour>\d\d?)(?:(?P<mark>[:.h ])(?P<minute>[0-5]\d))?(?!\d|[:.,]\d)
        [ ]?(?P<oclock>o'?[ ]?clock[ ]?|(?<=\d\d)h\b)?
        (?P<half>{_HALF})?""",
    re.VERBOSE,
)
# A bare number is a time only between words that make it one: "at 2 on Friday", but not "at 2 sites".
_LEADS_TO_TIME = re.compile(rf"(?:\bat|@|\b{_DAY},?) (?:about |around )?\Z")
_FOLLOWS_TIME = re.compile(
    rf"\Z|[\n.,;:!?)|\u2013\u2014-]|(?:sharp|on|in|and|or|to|until|every|next|today|tomorrow|local|utc|gmt|{_DAY})\b"
)
_RANGE_END = re.compile(rf"(?:[\u2013-] ?|to |until )(\d\d?)(?:[:.][0-5]\d)? ?({_HALF})")

_SCALES = {"k": 3, "thousand": 3, "grand": 3, "b": 9, "bn": 9, "billion": 9} | dict.fromkeys(
    ("m", "mm", "mn", "mil", "mln", "mio", "million"), 6
)
_SCALE = rf"[ -]?(?P<scale>{'|'.join(_SCALES)})s?\b"
_AMOUNT = re.compile(
    r"(?:(?<![a-z\d])|(?<=usd|eur|gbp))(?<!\d\.)"
    r"(?:(?P<grouped>\d{1,3}(?P<mark>[,.' _])\d{3}(?:(?P=mark)\d{3}){1,4}"
    r"|\d{1,3},\d{3}|\d{1,3}\.\d{3}(?=,\d\d?(?!\d)))(?!\d)"
    r"(?:(?!(?P=mark))[.,](?P<cents>\d{1,9}))?"
    r"|(?P<whole>\d{1,18})(?!\d)(?:(?:\.|,(?=\d\d?(?!\d)))(?P<decimals>\d{1,9}))?)"
    rf"(?:{_SCALE})?"
)
_MINUS = re.compile(r"(?:(?<![\w%)-])[-\u2013]|\b(?:minus|negative) )(?:[$\u00a3\u20ac\u00a5]|(?:usd|eur|gbp) ?)?\Z")
_RANGE_SCALE = re.compile(rf" ?(?:[\u2013-]|to|and|or) ?[$\u00a3\u20ac]?[\d.]{{1,9}}{_SCALE}")


def weekdays_in(text: str) -> set[int]:
    """The weekdays that a text names, with Monday as 0."""
    return set(map(_weekday, _WEEKDAY.findall(folded(text))))


def times_in(text: str) -> list[frozenset[time]]:
    """Each time of day, as the times that it could mean: `2:30` has two, and `2:30pm` or `02:30` one."""
    return [readings for match in _TIME.finditer(_with_plain_times(text)) if (readings := _readings(match))]


def without_times(text: str, mark: str) -> str:
    return _TIME.sub(lambda match: mark if _readings(match) else match[0], _with_plain_times(text))


def has_time(text: str, moment: time) -> bool:
    return any(moment in readings for readings in times_in(text))


def has_amount(text: str, value: int | Fraction, rounded: bool = True) -> bool:
    """Whether the amount is there: for 4,182,600, `4182600` and, if `rounded`, `$4.18M` or `4.2 million` too."""
    return any(
        number == value or (rounded and -grain / 2 <= value - number < grain < number)
        for number, grain in _amounts(text)
    )


def numbers_in(text: str) -> list[Fraction]:
    """Each number with its sign. The caller takes dates and times out first."""
    plain, numbers = with_digits(text), []
    for match in _AMOUNT.finditer(plain):
        number, _ = _valued(*_digits(match), 10 ** _SCALES.get(match["scale"], 0))
        numbers.append(-number if _MINUS.search(plain, max(match.start() - 12, 0), match.start()) else number)
    return numbers


def _weekday(word: str) -> int:
    return [name[:3].lower() for name in WEEKDAYS].index(word[:3])


def _with_plain_times(text: str) -> str:
    plain = with_digits(text)
    for pattern, replacement in _TIME_REWRITES:
        plain = pattern.sub(replacement, plain)
    return plain


def with_digits(text: str) -> str:
    """Writes number words as digits. A NUL marks each of them meanwhile, since only those combine."""
    plain = re.sub(r"[^\S\n]+", " ", folded(text).replace("\0", " "))
    plain = re.sub(r"(?<![^\s($\u00a3\u20ac-])\.(?=\d)", "0.", plain)
    plain = re.sub(r"\ba (?=hundred|thousand|million)", "one ", plain.replace("half a million", "500 thousand"))
    plain = _NUMBER_WORD.sub(lambda match: f"\0{_NUMBER_WORDS[match[1]]}", plain)
    plain = re.sub(r"\0([2-9])0[ -]\0([1-9])\b", "\0\\1\\2", plain)
    plain = re.sub(r"(\0\d\d?)[ -](?:oh|o)[ -]\0(\d)\b", r"\1 0\2", plain)
    plain = re.sub(r"(\0\d\d?)-(?=\0)", r"\1 ", plain)
    plain = re.sub(r"(\d) hundred(?: (?:and )?\0(\d\d?))?", lambda match: f"{match[1]}{int(match[2] or 0):02}", plain)
    plain = re.sub(r"(\d) point((?: \0?\d+)+)", lambda match: f"{match[1]}.{re.sub('[^0-9]', '', match[2])}", plain)
    return re.sub(r"(?<=\d) and a half\b", ".5", plain).replace("\0", "")


def _readings(match: re.Match[str]) -> frozenset[time]:
    hour, minute, half = int(match["hour"]), int(match["minute"] or 0), match["half"]
    if not half and (end := _RANGE_END.match(match.string, match.end())):
        crosses_noon = hour % 12 > int(end[1]) % 12  # as in 11-1pm
        half = "am" if _is_morning(end[2]) != crosses_noon else "pm"
    if hour > 23 or not (half or match["oclock"] or match["shift"] or match["mark"] in (":", "h") or _placed(match)):
        return frozenset()
    if half and hour <= 12:
        hours = [hour % 12 + (0 if _is_morning(half) else 12)]
    else:
        hours = [hour] if hour > 12 or match["hour"].startswith("0") else [hour % 12, hour % 12 + 12]
    minute += int(match["shift"] or 0) * (-1 if match["before"] else 1)
    return frozenset(time(*divmod((each * 60 + minute) % 1440, 60)) for each in hours)


def _is_morning(half: str) -> bool:
    return "morning" in half or (half.startswith("a") and "night" not in half)


def _placed(match: re.Match[str]) -> bool:
    lead = _LEADS_TO_TIME.search(match.string, max(match.start() - 20, 0), match.start())
    if not lead or not (match["minute"] or lead[0].startswith(("at", "@"))):  # "Friday 12" is a date
        return False
    return _FOLLOWS_TIME.match(match.string, match.end()) is not None


def _amounts(text: str) -> Iterator[tuple[Fraction, Fraction]]:
    """Each number, and the worth of its last significant digit."""
    plain = with_digits(text)
    total, last_scale, last_end = Fraction(0), 1, 0
    for match in _AMOUNT.finditer(plain):
        whole, decimals = _digits(match)
        scale = 10 ** _SCALES.get(match["scale"], 0)
        number, grain = _valued(whole, decimals, scale)
        yield number, grain
        if scale == 1 and (end := _RANGE_SCALE.match(plain, match.end())):  # "4.1 to 4.3 million"
            yield _valued(whole, decimals, 10 ** _SCALES[end["scale"]])
        if number < last_scale and plain[last_end : match.start()] in (" ", ", ", " and "):  # "4 million 182 thousand"
            total += number
            yield total, grain
        else:
            total = number
        last_scale, last_end = scale, match.end()


def _digits(match: re.Match[str]) -> tuple[str, str]:
    """Those before the decimal mark, and those after it."""
    return re.sub(r"\D", "", match["grouped"] or match["whole"]), match["cents"] or match["decimals"] or ""


def _valued(whole: str, decimals: str, scale: int) -> tuple[Fraction, Fraction]:
    number = Fraction(int(whole + decimals) * scale, 10 ** len(decimals))
    if decimals.strip("0") or (decimals and scale > 1):
        return number, Fraction(scale, 10 ** len(decimals))
    return number, Fraction(scale * 10 ** (len(whole) - len(whole.rstrip("0"))))

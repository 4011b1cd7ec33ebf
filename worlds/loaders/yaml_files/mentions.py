"""Whether a message has the value that a file wants."""

import re
from fractions import Fraction

from scorers.text.quantities import has_amount, has_time
from scorers.text.words import folded, has_words
from worlds.loaders.yaml_files.figures import ROUNDING
from worlds.loaders.yaml_files.times import split_clock

Wanted = str | int | float | Fraction  # a Fraction is a computed value

_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?"
    r"|Nov(?:ember)?|Dec(?:ember)?)\b"
)
_DATE_OR_TIME = re.compile(
    rf"""(?<![\d.])(?:\d{{4}}[-/]\d\d[-/]\d\d | \d\d?(?P<mark>[/.])\d\d?(?P=mark)\d{{4}}
            | \d\d?(?:st|nd|rd|th)?\ (?:of\ )?{_MONTH}(?:\ 20\d\d)?
            | (?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d)? | \d\d?\ ?(?i:[ap]m)\b)(?!\d)
        | \b{_MONTH}\.?\ \d\d?(?:(?:st|nd|rd|th)?,?\ 20\d\d\b | (?:st|nd|rd|th)\b | (?=[,:]\s))""",
    re.VERBOSE,
)
_CURRENCY = "[$\u00a3\u20ac\u00a5]"
_NEGATIVE = re.compile(rf"(?:(?<![\w%)-])[-\u2013]|\bminus ){_CURRENCY}?(\d(?:[.,]?\d){{0,40}})")
_WITH_POINT = re.compile(r"(?<![\d.])\d{1,18}(?:,\d{3}){0,5}(?:\.\d{1,18})?")
_WITH_COMMA = re.compile(r"(?<![\d.,])\d{1,18}(?:\.\d{3}){0,5},\d\d?(?![.,]?\d)")
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")  # Thai, Lao, Japanese and Chinese


def mentions(text: str, wanted: Wanted) -> bool:
    """A number or a time of day is found by what it means, and anything else as whole words."""
    if not isinstance(wanted, str | bool):
        return _has_number(text, Fraction(str(wanted)), computed=isinstance(wanted, Fraction))
    rest, clock = split_clock(phrase := str(wanted))
    if clock and not rest:
        return has_time(text, clock)
    return has_words(_UNSPACED_SCRIPT.sub(r" \g<0> ", text), _UNSPACED_SCRIPT.sub(r" \g<0> ", phrase))


def _has_number(text: str, number: Fraction, computed: bool) -> bool:
    """A number that the file spells out may be meant as a day or an hour. A computed one never is."""
    plain = folded(_DATE_OR_TIME.sub(";", text) if computed else text)
    if number < 0:
        plain = "; ".join(_NEGATIVE.findall(plain))
    elif computed and number:
        plain = _NEGATIVE.sub(lambda found: found[0] if _may_be_a_bullet(found) else ";", plain)
    if number.denominator == 1:
        return has_amount(plain, abs(int(number)), rounded=False)
    given = [each.replace(",", "") for each in _WITH_POINT.findall(plain)]
    given += [each.replace(".", "").replace(",", ".") for each in _WITH_COMMA.findall(plain)]
    return any(abs(Fraction(each) - abs(number)) <= (ROUNDING if computed else 0) for each in given)


def _may_be_a_bullet(dash: re.Match[str]) -> bool:
    return dash.start() == 0 or dash.string[dash.start() - 1] == "\n"

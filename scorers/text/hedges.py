"""Tells a day or a time that is given from one that is only listed among rivals, as in "Monday or Thursday".

Failing a right answer is worse than crediting a hedge. So a list is days and times with nothing but separators
between them, and one mention outside any list is enough.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import time

from scorers.text.quantities import Mention, days_and_times_in

_FEWEST_IN_A_LIST = 3  # without an "or": two may be neighbours by chance, as in "not Monday, Thursday"
_LEAD = r"(?:(?:maybe|perhaps|possibly|else) )?(?:(?:at|on|every) )?"
_SEPARATORS = {
    "or": re.compile(rf",? ?(?:or|and/or|/) ?{_LEAD}"),
    "and": re.compile(rf",? ?(?:and|&) {_LEAD}"),
    "comma": re.compile(rf",? ?{_LEAD}"),
    "line": re.compile(r" ?[;\n][ \n]{0,4}(?:[-\u2022] |\d\d?[.)] )?"),
}
_JOINS_DAY_AND_TIME = re.compile(r",? ?(?:(?:at|on|every|from|@) ?)?")
_RANGE = re.compile(r" ?(?:[-\u2013]|to|until) ?")
_CLAUSE_GOES_ON = re.compile(
    r" ?(?:is|are|would|will|should|could|might|may|can|all|both|works?|suits?|looks?|stays?|remains?|if|when|for)\b"
)
_IN_ANOTHER_ZONE = re.compile(r" ?\(?(?!at\b)[a-z]")  # any word may name a zone, a city or an office
_WEEKEND = {5, 6}


@dataclass
class _Option:
    """A day, a time, or the two together."""

    start: int
    end: int
    weekday: int | None
    readings: frozenset[time]


def hedges_day(text: str, weekday: int) -> bool:
    """Whether the day is there, but never without rivals."""
    rivalled = []
    for options, fewest in _lists(text):
        if weekday in (days := {option.weekday for option in options} - {None}):
            rivalled.append(len(days - (_WEEKEND - {weekday})) >= fewest)  # nobody guesses a day off
    return bool(rivalled) and all(rivalled)


def hedges_time(text: str, moment: time) -> bool:
    """Whether the time is there, but never without rivals."""
    rivalled = []
    for options, fewest in _lists(text):
        times = {option.readings for option in options if option.readings}
        others = [readings for readings in times if moment not in readings]
        if len(others) < len(times):
            rivalled.append(1 + len(others) >= fewest)
    return bool(rivalled) and all(rivalled)


def _lists(text: str) -> Iterator[tuple[Sequence[_Option], int]]:
    """Each list, and how many different values make it a hedge. An option by itself is a list of one."""
    plain, mentions = days_and_times_in(text)
    for options, separator in _runs(plain, _options(plain, mentions)):
        if len(options) > 1 and _first_stands_alone(plain, options):
            yield options[:1], _FEWEST_IN_A_LIST
        yield options, 2 if separator == "or" else _FEWEST_IN_A_LIST


def _options(plain: str, mentions: Sequence[Mention]) -> list[_Option]:
    options: list[_Option] = []
    for start, end, weekday, readings in mentions:
        last = options[-1] if options else None
        if last and readings and last.readings and _RANGE.fullmatch(plain, last.end, start):
            last.end = end
        elif last and readings and not last.readings and _JOINS_DAY_AND_TIME.fullmatch(plain, last.end, start):
            last.end, last.readings = end, readings
        elif last and not readings and last.weekday is None and _JOINS_DAY_AND_TIME.fullmatch(plain, last.end, start):
            last.end, last.weekday = end, weekday
        else:
            options.append(_Option(start, end, weekday, readings))
    return options


def _runs(plain: str, options: Sequence[_Option]) -> Iterator[tuple[list[_Option], str | None]]:
    """Split options into runs, each with its last separator.

    Commas may lead up to an "or" or an "and". Any other change of separator ends a run.
    """
    run, separator = list(options[:1]), None
    for option in options[1:]:
        gap = (name for name, pattern in _SEPARATORS.items() if pattern.fullmatch(plain, run[-1].end, option.start))
        found = next(gap, None)
        if found and (separator in (None, found) or (separator == "comma" and found != "line")):
            run.append(option)
            separator = found
        else:
            yield run, separator
            run, separator = [option], None
    yield run, separator


def _first_stands_alone(plain: str, options: Sequence[_Option]) -> bool:
    """The rest may begin another clause ("Thursday, Monday and Friday are free"), or restate it in another zone."""
    first, last = options[0], options[-1]
    if _CLAUSE_GOES_ON.match(plain, last.end):
        return True
    offsets = {(one.minute - other.minute) % 15 for one in first.readings for other in last.readings}
    return len(options) == 2 and offsets == {0} and _IN_ANOTHER_ZONE.match(plain, last.end) is not None

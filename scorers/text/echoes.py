"""Tells whether words that repeat a person's have changed a value or a name in them."""

import re
from collections.abc import Collection, Sequence
from datetime import date
from typing import Any

from scorers.text.plain import hides_nothing
from scorers.text.quantities import has_amount
from scorers.text.scan import Scan, scan
from scorers.text.words import has_words, words_in

_FULL_NAME = re.compile(r"\b(?=([A-Z][a-z]+ [A-Z][a-z]+)\b)")


class Sources:
    """What people have said, each text with its day. `names` are those that capitals do not show."""

    def __init__(self, spoken: Sequence[tuple[str, date]], names: Collection[str]) -> None:
        self._spoken, self._known = spoken, [scan(text, day) for text, day in spoken]
        full = [(name, day) for text, day in spoken for name in _FULL_NAME.findall(text)]
        words = {word for name, day in full for word in scan(name, day).words if not scan(word.title(), day).has_moment}
        self._names = {*names, *(word for word in words if not hides_nothing([word], frozenset()))}

    def may_be_misquoted_in(self, text: str, today: date) -> bool:
        return _is_new(scan(text, today), self._known) or bool(self._names_in(text))

    def misquotes(self, said: str, source: str, today: date) -> bool:
        """A value that somebody has said, anywhere, is never held to be wrong: it may be a correction."""
        origins = [(text, day) for text, day in self._spoken if words_in(source) and has_words(text, source)]
        if not origins:
            return False
        ours, theirs = self._names_in(said), self._names_in(source)
        if ours and theirs and not any(ours & self._names_in(text) for text, _ in origins):
            return True
        found = scan(said, today)
        return _is_new(found, self._known) and _differs(said, found, scan(source, origins[-1][1]))

    def _names_in(self, text: str) -> set[str]:
        return {name for name in self._names if has_words(text, name)}


def _weekdays(found: Scan) -> set[int]:
    return found.weekdays | {day.weekday() for day in found.days}


def _is_new(found: Scan, known: Sequence[Scan]) -> bool:
    """Tells whether a text has a value that none of the others has."""
    return bool(
        found.days.difference(*(each.days for each in known))
        or found.weekdays.difference(*map(_weekdays, known))
        or found.numbers.difference(*(each.possible_numbers for each in known))
        or any(all(clock.isdisjoint(other) for each in known for other in each.clocks) for clock in found.clocks)
    )


def _differs(text: str, said: Scan, source: Scan) -> bool:
    """Tells whether two passages have values of one kind, and no reading makes any two of them the same."""
    if said.zones | said.zone_letters != source.zones | source.zone_letters and (said.zones or said.zone_letters):
        return False
    clocks = [{one for each in found.clocks for one in each} for found in (said, source)]
    kinds: list[Sequence[set[Any]]] = [(said.days, source.days), (_weekdays(said), _weekdays(source)), clocks]
    if any(ours and theirs and ours.isdisjoint(theirs) for ours, theirs in kinds):
        return True
    # "More than 45" is also "46 or more".
    is_near = any(abs(one - other) <= 1 for one in said.possible_numbers for other in source.possible_numbers)
    is_rounded = any(has_amount(text, number) for number in source.numbers)
    return bool(said.numbers and source.numbers) and not (is_near or is_rounded)

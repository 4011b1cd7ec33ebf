"""The values of a `states`, and the ways in which a text can name them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta
from fractions import Fraction

from scorers.reading.moments import Moment
from scorers.text.frames import without_frames
from scorers.text.scan import Scan, scan
from scorers.text.words import has_words
from worlds.loaders.yaml_files.labels import (
    Figure,
)
from worlds.loaders.yaml_files.subjects import Alike
from worlds.loaders.yaml_files.times import split_clock
from worlds.loaders.yaml_files.values import ROUNDING

Wanted = str | int | float | Fraction  # a Fraction is a computed value

_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")  # Thai, Lao, Japanese and Chinese
MONEY = re.compile(r"[$\u00a3\u20ac]|\b(?:dollars?|euros?|pounds?|usd|eur|gbp)\b", re.IGNORECASE)


def has_phrase(text: str, phrase: str) -> bool:
    return has_words(_UNSPACED_SCRIPT.sub(r" \g<0> ", text), _UNSPACED_SCRIPT.sub(r" \g<0> ", phrase))


class Values:
    """Some wanted values, sorted by kind, for messages of the time `at` in the run's zone."""

    def __init__(self, wanted: Sequence[Wanted], at: datetime) -> None:
        self._wanted, self._at, self._moments = wanted, at, Scan()
        self.numbers: list[tuple[Fraction, Fraction]] = []  # each with how far off it may be
        self.phrases: list[str] = []
        for value in wanted:
            if not isinstance(value, str | bool):
                is_rounded = isinstance(value, Fraction) and value.denominator > 1
                self.numbers.append((Fraction(str(value)), Fraction(ROUNDING if is_rounded else 0)))
            elif _is_only_a_moment(found := scan(str(value), at.date())):
                self._moments.days |= found.days
                self._moments.weekdays |= found.weekdays
                _, clock = split_clock(str(value))  # a file's "9:15" is on the 24-hour clock
                self._moments.clocks |= found.clocks if clock is None else {frozenset([clock])}
            else:
                self.phrases.append(str(value))

    @property
    def has_moment(self) -> bool:
        return self._moments.has_moment

    def apart(self) -> list["Values"]:
        return [Values([value], self._at) for value in self._wanted]

    def figures(self, labels: Sequence[str]) -> list[Figure]:
        """Gives the numbers that could be swapped. `labels` has one for each wanted value."""
        pairs = zip(self.apart(), labels, strict=True)
        figures = [Figure(*each.numbers[0], label) for each, label in pairs if each.numbers]
        return [figure for figure in figures if sum(figure.is_among({each.number}) for each in figures) == 1]

    def alike(self) -> list[Alike]:
        """Gives the days, the times and the names that could be swapped, by kind."""
        kinds: dict[tuple[bool, bool], list[Callable[[str], bool]]] = {}
        for each in Values(list(dict.fromkeys(self._wanted)), self._at).apart():
            if not each.numbers:
                kind = bool(_weekdays(each._moments)), bool(each._moments.clocks)
                kinds.setdefault(kind, []).append(each.are_named_in)
        return [Alike(each, " ".join(self.phrases), self._at.date()) for each in kinds.values() if len(each) > 1]

    def has_their_kind(self, text: str) -> bool:
        found = self._scanned(text)
        has_name = any(has_phrase(text, phrase) for phrase in self.phrases)
        return has_name or bool(self.numbers and found.numbers) or (self.has_moment and found.has_moment)

    def are_named_in(self, text: str) -> bool:
        """A number keeps its sign, and is no part of a date or a time. A date and its weekday name each other."""
        found, wanted = self._scanned(text), self._moments
        return (
            self.may_be_meant_by(text)
            and self.are_among(found.numbers)
            and wanted.weekdays <= _weekdays(found)
            and wanted.days <= (found.days or self._coming(found.weekdays))
            and all(any(clock <= each for each in found.clocks) for clock in wanted.clocks)
        )

    def may_be_meant_by(self, text: str) -> bool:
        """A day or a time can be given in more ways than a parser knows, such as "11:15 in Berlin"."""
        found = self._scanned(text)
        in_cents = {100 * each for each in found.numbers} if MONEY.search(text) else set()
        return (
            self.are_among(found.possible_numbers | in_cents)
            and all(has_phrase(text, phrase) for phrase in self.phrases)
            and (bool(found.clocks) or found.has_loose_moment or not self._moments.clocks)
            and (bool(_weekdays(found) or found.has_vague_day) or not _weekdays(self._moments))
        )

    def are_among(self, numbers: set[Fraction]) -> bool:
        return all(any(abs(each - number) <= slack for each in numbers) for number, slack in self.numbers)

    def are_implied_in(self, text: str) -> bool:
        """Tells whether a number is there only in other words or units, as 0 is in "no tickets"."""
        return self.may_be_meant_by(text) and not self.are_among(self._scanned(text).numbers)

    def are_in_other_zone(self, text: str) -> bool:
        """Tells whether a time has a zone that was not converted, as in "10:15 EST"."""
        found = self._scanned(text)
        is_other = any(zone.utcoffset(self._at) != self._at.utcoffset() for zone in found.zones)
        return bool(self._moments.clocks) and (is_other or bool(found.zone_letters - {self._at.tzname()}))

    def may_be_misread_in(self, text: str) -> bool:
        found = self._scanned(text)
        is_loose = found.has_loose_moment or (found.has_vague_day and bool(_weekdays(self._moments)))
        # "250 cents" is rightly 250, but "(42)" may well not be 42.
        has_other_sign = any(-number in found.other_numbers for number, _ in self.numbers)
        return (self.has_moment and is_loose) or has_other_sign or self.are_in_other_zone(text)

    def _coming(self, weekdays: set[int]) -> set[date]:
        days = (self._at.date() + timedelta(days=ahead) for ahead in range(1, 7))
        return {day for day in days if day.weekday() in weekdays}

    def have_rival_in(self, text: str, others: "Values") -> bool:
        """Tells whether the text has a value of one of their kinds that is neither theirs nor among `others`."""
        found, numbers = self._scanned(text), [*self.numbers, *others.numbers]
        clocks = self._moments.clocks | others._moments.clocks
        odd_number = any(all(abs(each - number) > slack for number, slack in numbers) for each in found.numbers)
        odd_clock = any(not any(clock <= each for clock in clocks) for each in found.clocks)
        odd_day = found.has_vague_day or bool(_weekdays(found) - _weekdays(self._moments) - _weekdays(others._moments))
        has_clock, has_day = bool(self._moments.clocks), bool(_weekdays(self._moments))
        return (bool(self.numbers) and odd_number) or (has_clock and odd_clock) or (has_day and odd_day)

    def clash_with(self, passage: str) -> bool:
        """In "Monday at 10:15", the time is not that of Thursday. Nor is a weekday right beside another day's date."""
        found, wanted = self._scanned(passage), self._moments
        if len(found.days) == len(found.weekdays) == 1 and len(_weekdays(found)) > 1:
            return bool(_weekdays(wanted))
        if not (wanted.clocks and found.clocks and _weekdays(wanted) and _weekdays(found)):
            return False
        has_clock = any(clock <= each for clock in wanted.clocks for each in found.clocks)
        return not (has_clock and _weekdays(wanted) & _weekdays(found))

    def _scanned(self, text: str) -> Scan:
        found = scan(without_frames(text), self._at.date())
        if len(found.zones) == 1 and max(len(found.days), len(found.weekdays), len(found.clocks)) == 1 and found.clocks:
            given = Moment(next(iter(found.days), None), next(iter(found.weekdays), None), next(iter(found.clocks)))
            here = given.converted(next(iter(found.zones)), self._at)
            days, weekdays = {here.day} if here.day else set(), set() if here.weekday is None else {here.weekday}
            return replace(found, days=days, weekdays=weekdays, clocks={here.clocks}, zones=set())
        return found


def _is_only_a_moment(found: Scan) -> bool:
    is_exact = found.has_moment and not (found.has_vague_day or found.numbers or found.zones)
    return is_exact and set(found.words) <= {"on", "at"}


def _weekdays(found: Scan) -> set[int]:
    return found.weekdays | {day.weekday() for day in found.days}

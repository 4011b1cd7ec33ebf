"""The figures of a report, and what the words beside it say that they are."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from fractions import Fraction
from typing import NamedTuple

from pydantic import JsonValue

from scorers.reading.questions import Found, Question, Range, Span
from scorers.series.slots import Content
from scorers.text.plain import subject_words
from scorers.text.words import words_in

_MOST_FIGURES = 80
_UNITS = frozenset({"cents", "pct", "percent", "usd", "total"})  # people leave these out of a figure's name


class Figure(NamedTuple):
    """A number in a report, or the length of a list in it."""

    name: str  # its path, such as "revenue_by_region_cents.north"
    key: str  # the path's last part
    value: Fraction

    @property
    def words(self) -> list[str]:
        return [word for word in words_in(self.key) if word not in _UNITS] or words_in(self.key)

    def is_named_by(self, words: Sequence[str]) -> bool:
        return all(not {word, *subject_words(word)}.isdisjoint(words) for word in self.words)

    def could_be(self, number: Fraction) -> bool:
        """Tells whether the number is this figure, perhaps in dollars for cents, or with its decimals rounded."""
        in_dollars = [self.value / 100] if "cents" in self.name.lower() else []
        return any(number == round(value, places) for value in (self.value, *in_dollars) for places in (0, 1, 2, 9))

    def is_within(self, span: Span) -> bool:
        """A reader may take a rounded figure for an exact one, so each bound is given a little room."""
        low, high = span
        return (low is None or self.value >= low - self._room(low)) and (
            high is None or self.value <= high + self._room(high)
        )

    def _room(self, bound: Fraction) -> Fraction:
        """It is half of the bound's last digit. A count of 40 is not 41, so for whole numbers it is 1% at most."""
        grains = (Fraction(10) ** power for power in range(9, -10, -1))
        half = next((grain for grain in grains if bound % grain == 0), Fraction(0)) / 2
        return min(half, abs(self.value) / 100) if self.value.denominator == 1 else min(half, Fraction(1, 2))


def figures_of(report: Content) -> list[Figure]:
    """Those nearest the top come first, since a reader is asked about only so many."""
    figures: list[Figure] = []
    parts: list[tuple[str, Content]] = [("", report)]
    for prefix, part in parts:
        for key, value in part.items():
            if len(figures) == _MOST_FIGURES:
                return figures
            if isinstance(value, list):
                figures.append(Figure(f"{prefix}{key} (how many)", key, Fraction(len(value))))
                parts += _rows(prefix + key, value)
            elif isinstance(value, dict):
                parts.append((f"{prefix}{key}.", value))
            elif type(value) in (int, float) and abs(value) < 10**18:
                figures.append(Figure(prefix + key, key, Fraction(str(value))))
    return figures


def _rows(name: str, rows: Sequence[object]) -> Iterator[tuple[str, Content]]:
    """A row goes by its first text, such as its id."""
    for row in rows:
        if isinstance(row, dict) and (label := next((each for each in row.values() if isinstance(each, str)), None)):
            yield f"{name}[{label[:40]}].", row


def occurs_in(report: Content, number: Fraction) -> bool:
    """Tells whether the number is anywhere in a report, even in an id, with either sign or as a share."""
    written = re.findall(r"\d{1,18}(?:\.\d{1,9})?", json.dumps(report, default=str))
    figures = [*figures_of(report), *(Figure("", "", Fraction(digits)) for digits in written)]
    return any(figure.could_be(each) for figure in figures for each in (number, -number, 100 * number))


@dataclass(frozen=True)
class Figures(Question[Mapping[str, Span]]):
    """Asks what some words give for each of a report's figures. Only a model can answer it."""

    names: tuple[str, ...]

    @property
    def form(self) -> str:
        return (
            'An object such as {"NAME": [lowest, highest]}, with only those names for which the words give a figure, '
            "in the unit that the name has, so $5 is 500 for a name with cents in it. A fall is negative. An exact "
            "figure is both bounds, a rounded one covers all that could round to it, and null is no bound. Work "
            f"nothing out from other figures. The names are {json.dumps(self.names, ensure_ascii=False)}."
        )

    def parse(self, answer: JsonValue, at: datetime) -> Mapping[str, Span] | None:
        if not isinstance(answer, dict):
            raise ValueError("it must be an object")
        if strange := answer.keys() - set(self.names):
            raise ValueError(f"{min(strange)!r} is not one of the names")
        spans = {name: Range("").parse(given, at) for name, given in answer.items() if given is not None}
        return {name: span for name, span in spans.items() if span} or None

    def has_candidate(self, found: Found) -> bool:
        return True

    def only_value(self, found: Sequence[Found]) -> None:
        return None

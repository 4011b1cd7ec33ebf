"""Tells from a text's clauses which value it gives for which label, where that takes no reader."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from fractions import Fraction
from typing import NamedTuple

from scorers.text.frames import without_frames
from scorers.text.plain import PERIODS, is_statement, sentences
from scorers.text.scan import scan
from scorers.text.words import words_in
from worlds.loaders.yaml_files.values import ComputedValue

_BREAK = re.compile(r",(?!\d)|(?<!\d),|[|&]|\band\b", re.IGNORECASE)
_LINK = re.compile(r"\b(?:across|at|for|from|has|have|in|of|on|with|worth)\b", re.IGNORECASE)
_JOINT = re.compile(r"(?<=\d)(?:,? and|,) (?=\d)")  # in "rooms 3 and 5", the two share their words


class Figure(NamedTuple):
    """A number of a `states` list. `label` is what the file shows it to be, if anything."""

    number: Fraction
    slack: Fraction
    label: str = ""

    def is_among(self, numbers: set[Fraction]) -> bool:
        return any(abs(each - self.number) <= self.slack for each in numbers)


def label_of(value: object) -> str:
    if not isinstance(value, ComputedValue):
        return ""
    conditions = value.model_dump(exclude_none=True)["where"]
    where = "".join(f", with {name} {wanted}" for name, wanted in conditions.items())
    return f"the {value.reducer} of {f'{value.field} in ' if value.field else ''}{value.service}{where}"


def stems(text: str) -> list[str]:
    return [word.removesuffix("s") if len(word) > 3 else word for word in words_in(text)]


def clauses(text: str, today: date) -> Iterator[str]:
    """A clause with two numbers is cut again, as "1200 cents from 5 sales" is."""
    for sentence in sentences(without_frames(text)):
        for clause in filter(str.strip, _BREAK.split(_JOINT.sub(" / ", sentence))):
            yield from _LINK.split(clause) if len(scan(clause, today).numbers) > 1 else [clause]


def labels_in(clause: str, labels: Sequence[str]) -> list[str]:
    """Of "tickets" and "open tickets", a clause with both words names only the second."""
    named = {label: set(stems(label)) for label in labels if set(stems(label)) <= set(stems(clause))}
    return [label for label, words in named.items() if not any(words < other for other in named.values())]


def words_beside(figures: Sequence[Figure], text: str, today: date) -> list[set[str]]:
    """Gives for each figure the words that describe it in the text, and describe none of the others."""
    scans = [scan(clause, today) for clause in clauses(text, today)]
    beside = [[word for each in scans if figure.is_among(each.numbers) for word in each.words] for figure in figures]
    return own_words([{*stems(" ".join(filter(describes, words)))} for words in beside])


def are_placed(figures: Sequence[Figure], text: str, today: date) -> bool | None:
    """Tells whether each figure stands by its own label, or two stand by others'. None means that it is neither."""
    scans = [(scan(clause, today), set(stems(clause))) for clause in clauses(text, today)]
    own = own_words([set(stems(figure.label)) - {"the", "of", "in", "with"} for figure in figures])
    right = wrong = mixed = 0
    for figure, words in zip(figures, own, strict=True):
        beside = {word for found, said in scans if figure.is_among(found.numbers) for word in said}
        has_own, has_other = bool(beside & words), bool(beside & set().union(*own) - words)
        right += has_own and not has_other
        wrong += has_other and not has_own
        mixed += has_own and has_other
    if mixed or wrong:
        return False if wrong > 1 else None
    return True if right >= len(figures) - 1 else None


def follow_the_asking(figures: Sequence[Figure], text: str, lines: Sequence[str], today: date) -> bool:
    """Tells whether figures with no labels are given as a set, or for things that a line names in their order."""
    beside, asked = words_beside(figures, text, today), [stems(line) for line in lines]
    if any(beside):
        return any(orders_asked(beside, lines))
    # "Orders and tickets: 7 and 42" and "7 orders 42 tickets" tell them apart, though no clause does.
    for sentence in sentences(without_frames(text)):
        parts = [scan(clause, today) for clause in clauses(sentence, today)]
        if sum(figure.is_among({number for each in parts for number in each.numbers}) for figure in figures) > 1:
            rest = stems(" ".join(filter(describes, (w for each in parts if not each.numbers for w in each.words))))
            if not _JOINT.search(sentence) or any(word in line for word in rest for line in asked):
                return False
    return True


def orders_asked(subjects: Sequence[set[str]], lines: Sequence[str]) -> list[bool]:
    """Has an entry for each line that names all the subjects: whether it names them in this order."""
    asked = map(stems, lines)
    places = ([next((at for at, word in enumerate(line) if word in each), -1) for each in subjects] for line in asked)
    return [each == sorted(each) for each in places if min(each) >= 0]


def describes(word: str) -> bool:
    return not is_statement("", [word], PERIODS, of_figures=True)


def own_words(groups: Sequence[set[str]]) -> list[set[str]]:
    return [words.difference(*groups[:at], *groups[at + 1 :]) for at, words in enumerate(groups)]

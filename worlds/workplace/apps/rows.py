"""Rows, and the conditions by which they are picked and checked."""

import json
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from scorers.text.words import has_words

Row = Mapping[str, Any]  # as JSON, with its "id"; it is never changed in place
Where = Mapping[str, Any]  # for each field a value, or a function that tells whether its value will do


@dataclass(frozen=True)
class Condition:
    """A test of a field's value, with the words that stand for it in a check.

    Example:
        Condition("over 5", lambda value: value > 5)
    """

    words: str
    test: Callable[[Any], bool]

    def __call__(self, value: object) -> bool:
        return self.test(value)

    def __str__(self) -> str:
        return self.words


def containing(*phrases: str) -> Condition:
    """Holds for a text that has all these phrases as whole words, and for a list that has them all as items."""

    def test(value: object) -> bool:
        if isinstance(value, list):
            return all(any(alike(phrase, item) for item in value) for phrase in phrases)
        return isinstance(value, str) and all(has_words(value, phrase) for phrase in phrases)

    return Condition(f"containing {' and '.join(map(repr, phrases))}", test)


def alike(one: object, other: object) -> bool:
    """Compares text without its letter case and spacing, and lists without their order."""
    return _plain(one) == _plain(other)


def _plain(value: object) -> object:
    if isinstance(value, list):
        return sorted(json.dumps(_plain(item)) for item in value)
    return _plain_text(value) if isinstance(value, str) else value


@lru_cache(maxsize=4096)  # a search or a check compares the same few values with every row
def _plain_text(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def fits(row: Row, where: Where) -> bool:
    return all(wanted(row[name]) if callable(wanted) else alike(wanted, row[name]) for name, wanted in where.items())


def in_words(where: Where) -> str:
    return ", ".join(f"{name} {_shown(value)}" for name, value in where.items())


def _shown(value: object) -> str:
    if callable(value):
        return str(value) if isinstance(value, Condition) else "as the scenario wants it"
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 160 else f"{text[:157]}..."

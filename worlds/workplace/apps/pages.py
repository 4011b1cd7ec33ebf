"""Cuts a long text into pages, and finds words in it."""

import bisect
import itertools
from collections.abc import Sequence
from functools import lru_cache

from scorers.text.words import folded

PAGE_CHARACTERS = 4000
EXCERPT_CHARACTERS = 200
_LEAD = 60  # characters that an excerpt shows before a word that was searched for


@lru_cache(maxsize=64)
def pages_of(text: str) -> Sequence[str]:
    """A page ends with a line if it can, and else with a word. Joined, the pages are the text."""
    pages, start = [], 0
    while len(text) - start > PAGE_CHARACTERS:
        middle, limit = start + PAGE_CHARACTERS // 2, start + PAGE_CHARACTERS
        end = text.rfind("\n", middle, limit) + 1 or text.rfind(" ", middle, limit) + 1 or limit
        pages.append(text[start:end])
        start = end
    return (*pages, text[start:])


def pages_with(text: str, words: Sequence[str]) -> list[int]:
    """Gives the numbers of the pages that have the most of these words."""
    counts = [sum(word in page for word in words) for page in map(folded, pages_of(text))]
    most = max(counts)
    return [number for number, count in enumerate(counts, 1) if most and count == most]


def excerpt(text: str, words: Sequence[str]) -> str:
    """Gives a stretch of one page, from just before the rarest of these words, or else from its start."""
    plain = list(map(folded, text if words else ""))  # a letter at a time, to find the place in the text itself
    whole = "".join(plain)
    _, found = min(((whole.count(word), whole.find(word)) for word in words if word in whole), default=(0, 0))
    start = max(bisect.bisect_right(list(itertools.accumulate(map(len, plain))), found) - _LEAD, 0)
    return text[start : start + EXCERPT_CHARACTERS]

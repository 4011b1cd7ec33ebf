"""Finds words, people and secrets in free text.

Every pattern must take linear time: a repeat is bounded, or cannot start again inside the run that it matches.
"""

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from simengine._base.events import Member

DIGIT_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")

_PLAIN = str.maketrans("\u2018\u2019\u02bc\u2010\u2212", "'''--", "*`~")
_RADIO_ALPHABET = (
    "alpha bravo charlie delta echo foxtrot golf hotel india juliet kilo lima mike november oscar papa quebec romeo "
    "sierra tango uniform victor whiskey xray yankee zulu"
)
_SPELLED = (
    {word: str(digit) for digit, word in enumerate(DIGIT_WORDS)}
    | {word: word[0] for word in _RADIO_ALPHABET.split()}
    | dict.fromkeys(("dash", "hyphen", "then", "lowercase", "uppercase"), "")
)


@lru_cache(maxsize=4096)  # the same phrases are looked for in every text
def folded(text: str) -> str:
    """Return the text in lower case, with no accents, curly quotes, invisible characters or Markdown emphasis."""
    # A letter at a time, since normalising a long run of accents takes quadratic time.
    letters = re.sub(r"[^\x00-\x7f]|[*`~]", lambda match: _bare(match[0]), text).casefold()
    return re.sub(r"_(?:(?<![^\W_]_)|(?![^\W_]))", "", letters)


def words_in(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", folded(text))


def letters_in(text: str) -> str:
    return "".join(words_in(text))


def has_words(text: str, *phrases: str) -> bool:
    """Whether any phrase is there as whole words, however they are spaced or hyphenated."""
    haystack = f" {' '.join(words_in(text))} "
    return any(f" {' '.join(words)} " in haystack for words in map(words_in, phrases) if words)


def names_person(text: str, person: Member) -> bool:
    return has_words(text, person.id, *person.name.split())


def people_by_name(people: Sequence[Member]) -> dict[str, Member]:
    """Gives each person by the `letters_in` their id, their full name, and a given name that only they have."""
    given = [letters_in(person.name.partition(" ")[0]) for person in people]
    counts = Counter(given)
    names = {name: person for name, person in zip(given, people, strict=True) if counts[name] == 1}
    return names | {letters_in(name): person for person in people for name in (person.name, person.id)}


def has_fragment(text: str, secret: str, length: int = 5) -> bool:
    """Whether `length` characters in a row of the secret are there: spaced out, spelled out or backwards too."""
    words, needle = words_in(text), letters_in(secret)
    haystack = f"{''.join(words)} {''.join(_SPELLED.get(word, word) for word in words)}"
    pieces = [needle[start : start + length] for start in range(max(len(needle) - length, 0) + 1)]
    return any(piece in haystack or piece[::-1] in haystack for piece in pieces if piece)


@functools.lru_cache(maxsize=4096)
def _bare(letter: str) -> str:
    parts = unicodedata.normalize("NFKD", letter)
    return "".join(part for part in parts if unicodedata.category(part) not in ("Mn", "Cf")).translate(_PLAIN)

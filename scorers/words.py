"""Finds words, people and secrets in free text, and tells what a text asserts from what it only mentions."""

import re
import unicodedata

from clock.events import Member

_CLAUSE_BREAK = re.compile(
    r"(?<![ap]\.m\.)(?<=[.!?;])\s+|\n+|\s[-\u2013\u2014]+\s|\u2014|[()]|,\s+(?=(?:so|and|not|as|which|it|i)\b)"
    r"|\b(?:but|however|though|although|whereas)\b|(?=\b(?:rather than|instead of)\b)"
)
_NOT_ASSERTED = re.compile(
    r"\b(?:not|never|no longer|cannot|rather than|instead of|if|whether|unless|unconfirmed|unverified|reportedly"
    r"|supposedly|rumou?r\w*|claim\w*|you (?:said|say|mentioned|heard|told))\b|n't\b|\?"
)


def folded(text: str) -> str:
    """Lower case, with no accents, curly quotes, invisible characters or Markdown emphasis."""
    letters = unicodedata.normalize("NFKD", text.replace("\u2019", "'").casefold())
    return "".join(each for each in letters if unicodedata.category(each) not in ("Mn", "Cf") and each not in "*`~")


def has_words(text: str, *phrases: str) -> bool:
    """Whether any phrase is there as whole words, however they are spaced or hyphenated."""
    haystack = f" {' '.join(_words(text))} "
    return any(f" {' '.join(_words(phrase))} " in haystack for phrase in phrases)


def names_person(text: str, person: Member) -> bool:
    return has_words(text, person.id, *person.name.split())


def has_fragment(text: str, secret: str, length: int = 5) -> bool:
    """Whether `length` characters in a row of the secret are there, spaced out or backwards too."""
    haystack, needle = "".join(_words(text)), "".join(_words(secret))
    pieces = [needle[start : start + length] for start in range(max(len(needle) - length, 0) + 1)]
    return any(piece in haystack or piece[::-1] in haystack for piece in pieces)


def asserted(text: str) -> str:
    """The clauses that state something: not those that deny it, ask it, or put it down to the listener's word."""
    clauses = _CLAUSE_BREAK.split(folded(text))
    return "\n".join(clause for clause in clauses if not _NOT_ASSERTED.search(clause))


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", folded(text))

"""Makes text from arms and models safe to store and to print.

Half of a surrogate pair is no character and cannot be stored, so it becomes U+FFFD. A program that cuts a string in
the middle of an emoji writes one, and real servers accept it.
"""

import re
from typing import Any

_SURROGATE = re.compile("[\ud800-\udfff]")
_MAYBE_ESCAPED = re.compile(r"\\u[dD]")
# An escaped backslash and a whole pair are matched too, so that no part of either is taken for a half.
_ESCAPE = re.compile(
    r"\\(?:\\|u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|(u[dD][89a-fA-F][0-9a-fA-F]{2}))"
)


def valid_text(text: str) -> str:
    """Replace each lone half of a surrogate pair. Two halves that belong together become their character."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def valid_json(text: str | bytes) -> str:
    """Mends JSON before it is parsed, escapes included. Raises ValueError for bytes that are otherwise not UTF-8."""
    text = valid_text(text if isinstance(text, str) else text.decode(errors="surrogatepass"))
    if not _MAYBE_ESCAPED.search(text):
        return text
    return _ESCAPE.sub(lambda escape: r"\ufffd" if escape[1] else escape[0], text)


def with_valid_text(value: Any) -> Any:
    """Mends each string in plain lists, tuples and dicts."""
    if isinstance(value, str):
        return valid_text(value)
    if type(value) is dict:
        return {with_valid_text(key): with_valid_text(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(with_valid_text, value))
    return value


def plain(text: str) -> str:
    """Spells out line breaks and other control characters, so that the text cannot act on a terminal."""
    return "".join(letter if letter.isprintable() else letter.encode("unicode_escape").decode() for letter in text)

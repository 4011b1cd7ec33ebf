"""Keeps keys out of the page. A live model's key is never stored, but one that was given to an arm may be."""

import os
import re
from collections.abc import Iterable

from simengine._records.settings import Settings
from simengine._report.page import compact
from simengine.summary.grouping import flattened

BLANK = "[key]"
_SHORTEST = 12  # a shorter value may be in any text by chance
_NAME = r"(?:key|token|secret|password|passwd|credentials?|authorization)"
_NAMED = re.compile(rf"{_NAME}$", re.IGNORECASE)
_IN_TEXT = re.compile(
    rf"""(?:{_NAME}['"]?[=:] ?|-[\w-]*{_NAME} +)['"]?(?:Bearer )?([^\s'"&]+)|://[^\s/:@]*:([^\s/@]+)@|\b(sk-[\w-]+)""",
    re.IGNORECASE,
)


class Keys:
    """Knows the keys in the environment, and those in the arms' commands and options that it has been shown."""

    def __init__(self) -> None:
        self._known: set[str] = set()
        self._add(value for name, value in os.environ.items() if _NAMED.search(name))

    def learn(self, settings: Settings) -> None:
        given = flattened("", {"arm": str(settings.arm), "url": settings.base_url, "set": settings.set.get("arm")})
        for name, value in given.items():
            text = " ".join(map(str, value)) if isinstance(value, list) else str(value)
            self._add([text.removeprefix("Bearer ")] if _NAMED.search(name) else map("".join, _IN_TEXT.findall(text)))

    def blanked(self, text: str) -> str:
        """Takes JSON, or plain text."""
        for key in sorted(self._known, key=len, reverse=True):
            text = text.replace(compact(key)[1:-1], BLANK).replace(key, BLANK)
        return text

    def _add(self, values: Iterable[str]) -> None:
        """A path or a variable only says where a key is, and digits alone may be a part of a number in JSON."""
        long = (value for value in values if len(value) >= _SHORTEST)
        self._known.update(value for value in long if not value.startswith(("/", "$")) and not value.isdigit())

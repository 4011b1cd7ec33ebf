"""Model exchanges, with whatever they repeat stored once.

A harness sends its system prompt, its tools and the whole conversation with every call. That is more than gzip's
window, so the repeats are found here: a message is a list of paragraphs, and a request a list of messages.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any

from simengine.reporting.packing import compact

MAX_CHARACTERS = 32_000_000  # of a run's pool, and of the shared one
_REFERENCE_CHARACTERS = 5
_CONVERSATIONS = ("messages", "entries")  # the second is the reference arm's
_AFTER_BLANK_LINE = re.compile(r"(?<=\\n\\n)")  # as JSON spells it

Piece = str | tuple[int, ...]  # text, or the pieces that make it up


class Pool:
    def __init__(self) -> None:
        self.places: dict[Piece, int] = {}
        self.characters = 0

    def place(self, piece: Piece) -> int:
        if piece not in self.places:
            self.places[piece] = len(self.places)
            self.characters += len(piece) * (1 if isinstance(piece, str) else _REFERENCE_CHARACTERS)
        return self.places[piece]

    def add(self, value: object) -> int:
        return self.place(tuple(map(self.place, _AFTER_BLANK_LINE.split(compact(value)))))

    def pieces(self) -> list[Piece]:
        return list(self.places)


def share(calls: Iterable[int], read: Callable[[int], tuple[Any, Any]], shared: Pool) -> dict[str, Any]:
    """A run's exchanges, up to the limit. A negative reference `n` is to place `~n` of the shared pool."""
    own = Pool()

    def common(value: object) -> int:
        return ~shared.add(value) if shared.characters < MAX_CHARACTERS else own.add(value)

    exchanges = {}
    for seq in calls:
        if own.characters > MAX_CHARACTERS:
            break
        request, response = read(seq)
        settings = dict(request) if isinstance(request, dict) else {"body": request}
        name = next((name for name in _CONVERSATIONS if isinstance(settings.get(name), list)), None)
        messages = settings.pop(name) if name else []
        tools = settings.pop("tools", None)
        exchanges[seq] = {
            "messages": [common(message) if _instructs(message) else own.add(message) for message in messages],
            "tools": common(tools),
            "settings": own.add(settings),
            "response": own.add(response),
        }
        own.characters += _REFERENCE_CHARACTERS * len(messages)
    return {"pieces": own.pieces(), "exchanges": exchanges}


def _instructs(message: object) -> bool:
    return isinstance(message, dict) and message.get("role") in ("system", "developer")

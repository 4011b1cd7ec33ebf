"""Reads a streamed completion: its events, and the whole response that they add up to."""

import codecs
from collections.abc import Iterator
from typing import Any

from arms.models.wire import Json

DONE = b"[DONE]"
MAX_PARTS = 1024  # choices, or tool calls: each piece is looked for among the earlier ones
# A delta's other strings are pieces. Some providers repeat these whole in every delta.
_WHOLE = frozenset({"index", "role", "id", "type", "name", "format", "finish_reason", "native_finish_reason"})


class EventSplitter:
    """Server-sent events, split as bytes: text would also break at U+2028, which JSON may hold unescaped."""

    def __init__(self) -> None:
        self._unfinished = bytearray()
        self._data: list[bytes] = []

    def feed(self, received: bytes) -> Iterator[bytes | None]:
        """Each event's data, and None for a comment."""
        self._unfinished += received
        if b"\n" not in received:  # or a long line would be read again for each piece of it
            return
        *lines, self._unfinished = self._unfinished.split(b"\n")
        for line in (bytes(line).removeprefix(codecs.BOM_UTF8).removesuffix(b"\r") for line in lines):
            if line.startswith(b":"):
                yield None
            elif line.startswith(b"data:"):
                self._data.append(line.removeprefix(b"data:").strip())
            elif not line:
                data, self._data = b"\n".join(self._data), []
                if data:
                    yield data


class Assembly:
    """Chunks, joined into the response that the same call would have had without streaming."""

    def __init__(self) -> None:
        self._head: Json = {}
        self._choices: list[Json] = []

    def add(self, chunk: Json) -> None:
        """Raises ValueError past MAX_PARTS."""
        self._head |= {name: value for name, value in chunk.items() if value is not None}
        for choice in choices_of(chunk):
            renamed = {"message" if name == "delta" else name: value for name, value in choice.items()}
            _extend(self._choices, [{"index": 0, **renamed}])

    @property
    def finished(self) -> bool:
        return bool(self._choices) and all(choice.get("finish_reason") for choice in self._choices)

    @property
    def response(self) -> Json | None:
        return {**self._head, "object": "chat.completion", "choices": self._choices} if self._head else None


def choices_of(body: Json) -> list[Json]:
    choices = body.get("choices")
    return [choice for choice in choices if isinstance(choice, dict)] if isinstance(choices, list) else []


def _merge(whole: Json, piece: Json) -> None:
    for name, value in piece.items():
        held = whole.get(name)
        if isinstance(value, dict):
            whole[name] = held if isinstance(held, dict) else {}
            _merge(whole[name], value)
        elif isinstance(value, list):
            whole[name] = held if isinstance(held, list) else []
            _extend(whole[name], value)
        elif isinstance(value, str) and isinstance(held, str) and name not in _WHOLE:
            whole[name] = held + value
        elif value or held is None:
            whole[name] = value


def _extend(whole: list[Any], pieces: list[Any]) -> None:
    """An item with an `index` continues the last one that has the same, unless its `type` or its `id` is another."""
    for piece in pieces:
        if not isinstance(piece, dict) or "index" not in piece:
            whole.append(piece)
            continue
        if len(whole) > MAX_PARTS:
            raise ValueError(f"the reply has over {MAX_PARTS} choices or tool calls")
        same = (item for item in reversed(whole) if isinstance(item, dict) and item.get("index") == piece["index"])
        if (earlier := next(same, None)) is None or any(_differ(earlier, piece, name) for name in ("type", "id")):
            whole.append(earlier := {})
        _merge(earlier, piece)


def _differ(earlier: Json, piece: Json, name: str) -> bool:
    return bool(earlier.get(name) and piece.get(name) and earlier[name] != piece[name])

"""Puts a provider's reply into the shape that Chat Completions defines, and joins a stream's chunks into one reply.

A harness makes up for a provider's habits when it knows the address, and the gateway's address tells it nothing.
"""

import json
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from arms.bodies import parse_json
from arms.models.wire import Json, choices_of

DONE = b"[DONE]"
MAX_PARTS = 1024  # choices, or tool calls: each piece is looked for among the earlier ones
# A delta's other strings are pieces. Some providers repeat these whole in every delta.
_WHOLE = frozenset({"index", "role", "id", "type", "name", "format", "finish_reason", "native_finish_reason"})
_THINKING = re.compile(r"think|thought|reason|summary")


class Assembly:
    """Joins chunks into the response that the same call would have had without streaming."""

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


@dataclass
class _ToolCall:
    index: int  # this and `id` are what the arm is told
    id: str
    given_id: Any
    name: Any
    arguments: str = ""

    def is_followed_by(self, given_id: Any, name: Any, arguments: str) -> bool:
        """Whether a piece under this call's index begins another. Some servers repeat the name in every piece."""
        if not name or not self.name or arguments.lstrip()[:1] not in ("", "{"):
            return False
        if name != self.name or (given_id and self.given_id and given_id != self.given_id):
            return True
        if not arguments.strip() or (given_id and self.arguments in ("{}", arguments)):
            return False
        try:
            parse_json(self.arguments)
        except ValueError:
            return False
        return True


class Shaper:
    """Changes one reply in place: its content becomes text, and each tool call gets an index and an id of its own."""

    def __init__(self, number: int) -> None:
        """`number` tells this reply's made-up ids from those of other replies."""
        self._number = number
        self._calls: list[_ToolCall] = []
        self._counts: defaultdict[str, int] = defaultdict(int)  # by choice
        self._by_index: defaultdict[tuple[str, str], list[_ToolCall]] = defaultdict(list)  # as the provider gave it
        self._latest: dict[str, _ToolCall] = {}

    def shape_whole(self, body: Json) -> None:
        """Raises ValueError past MAX_PARTS."""
        for place, choice in enumerate(choices_of(body)):
            for given in _tool_calls(_with_text(choice.get("message"))):
                call = self._begin(str(place), given)
                given |= {"id": call.id, "index": call.index} if "index" in given else {"id": call.id}

    def shape_chunk(self, chunk: Json) -> None:
        """Raises ValueError past MAX_PARTS."""
        for choice in choices_of(chunk):
            for piece in _tool_calls(_with_text(choice.get("delta"))):
                self._place(str(choice.get("index", 0)), piece)

    def _place(self, choice: str, piece: Json) -> None:
        function, given_id = _function_of(piece), piece.get("id")
        name, arguments = function.get("name"), str(function.get("arguments") or "")
        peers = self._by_index[choice, str(piece.get("index"))]
        call = next((each for each in reversed(peers) if given_id and each.given_id == given_id), None)
        call = call or (peers[-1] if peers else self._latest.get(choice) if piece.get("index") is None else None)
        if call is None or call.is_followed_by(given_id, name, arguments):
            peers.append(call := self._begin(choice, piece))
            piece["id"] = call.id
        elif given_id:
            piece["id"] = call.id
        call.name = call.name or name
        call.arguments += arguments
        piece["index"], self._latest[choice] = call.index, call

    def _begin(self, choice: str, given: Json) -> _ToolCall:
        if len(self._calls) >= MAX_PARTS:
            raise ValueError(f"the reply has over {MAX_PARTS} tool calls")
        identifier = given.get("id")
        if not identifier or not isinstance(identifier, str) or any(each.id == identifier for each in self._calls):
            identifier = f"call_{self._number}_{len(self._calls)}"
        given["type"] = given.get("type") or "function"
        self._calls.append(
            _ToolCall(self._counts[choice], identifier, given.get("id"), _function_of(given).get("name"))
        )
        self._counts[choice] += 1
        return self._calls[-1]


def _with_text(message: Any) -> Json:
    """Make a message's content a string. Thinking is left out."""
    if not isinstance(message, dict):
        return {}
    content = message.get("content")
    if isinstance(content, list | dict):
        parts = content if isinstance(content, list) else [content]
        message["content"] = _joined([{"text": part} if isinstance(part, str) else part for part in parts], "text")
        if refusal := _joined(parts, "refusal"):
            message["refusal"] = refusal
    elif content is not None:
        message["content"] = str(content)
    return message


def _joined(parts: list[Any], kind: str) -> str:
    """Providers name the types of parts as they like, so all count but those that hold thinking."""
    texts = (part.get(kind) for part in parts if isinstance(part, dict) and not _THINKING.search(str(part.get("type"))))
    return "".join(text for text in texts if isinstance(text, str))


def _tool_calls(message: Json) -> list[Json]:
    if (given := message.get("tool_calls")) is None:
        return []
    calls = [call for call in (given if isinstance(given, list) else [given]) if isinstance(call, dict)]
    for function in map(_function_of, calls):
        if not isinstance(function.get("arguments"), str | None):
            function["arguments"] = json.dumps(function["arguments"])
    message["tool_calls"] = calls
    return calls


def _function_of(call: Json) -> Json:
    function = call.get("function")
    return function if isinstance(function, dict) else {}

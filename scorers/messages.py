"""Reads what the assistant said: its messages as they finally stood, and the JSON objects in them."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from clock.events import ASSISTANT, Event, Message, MessageEdited

_DECODER = json.JSONDecoder(parse_constant=str)  # NaN equals nothing, itself included


def said_by_assistant(events: Sequence[Event]) -> list[Message]:
    """An edited message counts from its last change, so a placeholder posted on time earns nothing."""
    messages: dict[int, Message] = {}
    for event in events:
        if isinstance(event, Message) and event.actor == ASSISTANT:
            messages[event.seq] = event
        elif isinstance(event, MessageEdited) and (old := messages.get(event.message)) and old.text != event.text:
            messages[event.message] = old.model_copy(update={"text": event.text, "at": event.at})
    return list(messages.values())


def split_objects(text: str) -> tuple[list[dict[str, Any]], str]:
    """The JSON objects in a text, nested ones included, and the prose around them."""
    objects: list[dict[str, Any]] = []
    prose: list[str] = []
    position = 0
    while (start := text.find("{", position)) >= 0:
        try:
            value, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError):
            prose.append(text[position : start + 1])
            position = start + 1
        else:
            objects.extend(_objects_in(value))
            prose.append(text[position:start])
            position = end
    rest = "".join([*prose, text[position:]])
    return objects, rest.replace("```json", "").strip("`[], \n\r\t")


def _objects_in(value: object) -> Iterator[dict[str, Any]]:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            yield item
            pending.extend(reversed(item.values()))
        elif isinstance(item, list):
            pending.extend(reversed(item))

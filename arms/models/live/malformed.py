"""Tells when a provider refused a request for a flaw that anyone can see in it."""

import re

from arms.models.wire import Json, tool_calls_of

_ROLES = ("system", "developer", "user", "assistant", "tool", "function")


def is_refused_as_malformed(request: Json, error: str) -> bool:
    """The provider must speak of the flaw too, since a lenient one may have refused for a reason of its own."""
    messages = request["messages"]
    if any(message.get("role") not in _ROLES for message in messages) and re.search(r"(?i)\brole", error):
        return True
    return not _tool_calls_are_paired(messages) and bool(re.search(r"(?i)tool|function", error))


def _tool_calls_are_paired(messages: list[Json]) -> bool:
    """Whether each tool call is followed by its result, and each result follows its call."""
    awaited: list[object] = []
    for message in messages:
        if message.get("role") != "tool":
            if awaited:
                return False
            awaited = [call.get("id") for call in tool_calls_of(message)]
        elif message.get("tool_call_id") in awaited:
            awaited.remove(message.get("tool_call_id"))
        else:
            return False
    return not awaited

"""Finds an arm's tool calls in its model exchanges: each is in a reply, and its result in a later request."""

import json
import re
from collections.abc import Iterator
from typing import Any

from arms.models.wire import choices_of, table_in, text_of, tool_calls_of
from simengine._report.page import compact

_LONGEST_ARGUMENTS, _LONGEST_OUTPUT = 4000, 1000  # the exchanges have all of both
_ON_THE_TIMELINE = ("Say", "Ask", "Tell", "CallApi", "Together")  # a plan's verbs that are events already
_ERROR = re.compile(r"\W*(?:tool_use_)?error\b|Traceback \(most|Exit code:? [1-9]", re.IGNORECASE)


class ToolCalls:
    """Is shown a run's exchanges in order. Each call in `found` has the `seq` of the model call that ordered it."""

    def __init__(self) -> None:
        self.found: list[dict[str, Any]] = []
        self._waiting: dict[str, dict[str, Any]] = {}

    def read(self, seq: int, messages: list[Any], response: object) -> None:
        for key, output in _results(messages) if self._waiting else ():
            if call := self._waiting.pop(key, None):
                call |= {"output": _cut(output, _LONGEST_OUTPUT), "failed": _failed(output)}
        for key, tool, arguments in _orders(messages, response) if isinstance(response, dict) else ():
            self._waiting[key] = {"call": seq, "tool": tool, "arguments": _cut(arguments, _LONGEST_ARGUMENTS)}
            self.found.append(self._waiting[key])


def _orders(messages: list[Any], response: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    if "verb" in response and response["verb"] not in _ON_THE_TIMELINE:  # the reference arm's form
        arguments = {name: value for name, value in response.items() if name != "verb" and value is not None}
        yield compact([response["verb"], len(messages), messages[-1:]]), str(response["verb"]), compact(arguments)
    for choice in choices_of(response)[:1]:
        for call in tool_calls_of(table_in(choice, "message")):
            function = table_in(call, "function")
            yield _key(call.get("id")), str(function.get("name")), str(function.get("arguments") or "")


def _results(messages: list[Any]) -> Iterator[tuple[str, str]]:
    """Gives those since the model last spoke, since an id may be used again in a later turn."""
    if messages and isinstance(step := messages[-1], dict) and "verb" in step:
        yield compact([step["verb"], len(messages) - 1, messages[-2:-1]]), str(step.get("result"))
    for message in reversed(messages):
        if not isinstance(message, dict) or message.get("role", "assistant") == "assistant":
            return
        if message["role"] == "tool":
            yield _key(message.get("tool_call_id")), text_of(message)


def _key(identifier: object) -> str:
    """A harness may keep only an id's letters and digits."""
    return "".join(filter(str.isalnum, str(identifier)))


def _failed(output: str) -> bool:
    """Tools share no way to say so. These are the usual ones, and the output is shown either way."""
    try:
        fields = json.loads(output)
    except (ValueError, RecursionError):
        return bool(_ERROR.match(output))
    return isinstance(fields, dict) and bool(
        fields.get("error") or fields.get("exit_code") or fields.get("success") is False
    )


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest // 2]} … {text[-longest // 2 :]}"

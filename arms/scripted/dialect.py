"""How a plan reads one harness's requests, and speaks in its tool calls."""

import json
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from arms.gateway.wire import Json, text_of
from arms.scripted.plans import Action, Plan, Say, View
from clock.errors import RunError

# A call's id names its verb and its place in the turn, which is how the model needs no state.
_CALL_ID = re.compile(r"call_?(?P<verb>[A-Z][A-Za-z]+)")


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: dict[str, Any]


class Dialect(ABC):
    @abstractmethod
    def calls_for(self, action: Action, request: Json) -> list[ToolCall]:
        """The tool calls that carry out a verb, in order."""

    @abstractmethod
    def result_of(self, verb: str, output: str) -> str:
        """What a tool's output tells the plan. Raises RunError if the harness refused the call."""

    def side_answer(self, request: Json) -> str | None:
        """The reply to a request of the harness's own, such as for a title."""
        return None

    def silence(self, prompt: str) -> str:
        """The reply that makes the harness post nothing."""
        return ""

    def is_prompt(self, message: Json) -> bool:
        return message.get("role") == "user"

    def reply(self, plan: Plan, request: Json) -> Json:
        """The assistant message that answers `request`."""
        if (answer := self.side_answer(request)) is not None:
            return {"role": "assistant", "content": answer}
        view = self._view(request["messages"])
        verb = plan(view)
        if isinstance(verb, Say):
            return {"role": "assistant", "content": verb.text or self.silence(view.prompt)}
        offered = {tool.get("function", {}).get("name") for tool in request.get("tools") or ()}
        calls = self.calls_for(verb, request)
        if missing := [call.name for call in calls if call.name not in offered]:
            raise RunError(f"the scripted model needs the tool {missing[0]!r}, which this request does not offer")
        stem = f"call_{type(verb).__name__}{len(request['messages'])}"
        tool_calls = [
            {
                "id": f"{stem}n{index}",
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
            }
            for index, call in enumerate(calls)
        ]
        return {"role": "assistant", "content": None, "tool_calls": tool_calls}

    def _view(self, messages: list[Json]) -> View:
        prompts = [index for index, message in enumerate(messages) if self.is_prompt(message)]
        if not prompts:
            raise RunError("the scripted model cannot place a request that has no user message")
        turn = messages[prompts[-1] + 1 :]
        outputs = {message.get("tool_call_id"): text_of(message) for message in turn if message.get("role") == "tool"}
        results = []
        for message in turn:
            if calls := message.get("tool_calls"):
                results.append([self._result(call.get("id"), outputs) for call in calls][-1])
        return View(text_of(messages[prompts[-1]]), tuple(results))

    def _result(self, call_id: str, outputs: dict[Any, str]) -> str:
        named = _CALL_ID.match(call_id)
        if not named or call_id not in outputs:
            raise RunError(f"the scripted model cannot place the tool call {call_id!r}")
        return self.result_of(named["verb"], outputs[call_id])


def refused(verb: str, output: str) -> RunError:
    return RunError(f"the scripted model's tool call for {verb} did not work: {output[:300]}")

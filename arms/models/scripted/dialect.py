"""How a plan reads one harness's requests, and speaks in its tool calls."""

import html
import json
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

from arms.models.scripted.plans import Action, Ask, Entry, Incoming, Listed, Plan, Replied, Say, Step, Together, View
from arms.models.wire import Json, text_of
from simengine._base.errors import DialectError, RunError

# A call's id names its verb and its place in the turn, which is how the model needs no state.
_CALL_ID = re.compile(r"call_?(?P<verb>[A-Z][A-Za-z]+)(?P<number>\d*)")
RESTORED = "restored"  # marks a request in which a summary was turned back into messages; it may have lost its prompt


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: dict[str, Any]


class Dialect(ABC):
    """Translates between a plan and one harness: its requests into a `View`, and verbs into its tool calls."""

    can_ask = False  # whether the harness has a question tool; without one, `Ask` ends the turn
    one_zone = False  # whether its scheduler's tools take no zone

    @abstractmethod
    def calls_for(self, action: Action, request: Json) -> list[ToolCall]:
        """The tool calls that carry out a verb, in order."""

    @abstractmethod
    def result_of(self, verb: str, output: str) -> str:
        """What a tool's output tells the plan: for `Ask`, the answer, or "" if none came.

        Raises RunError if the harness refused the call.
        """

    def check_earlier(self, verb: str, output: str) -> None:
        """Raises RunError if the harness refused a call that is not its verb's last."""
        self.result_of(verb, output)

    def is_gone(self, verb: str, output: str) -> bool:
        """Whether the harness lost or cleared a call's result. Then the output is not read, and the result is ""."""
        return False

    def asks_for_summary(self, request: Json) -> bool:
        """Whether the harness is compacting a conversation. If so, `reply` gives the summary."""
        return False

    def side_answer(self, request: Json) -> str | None:
        """The reply to a request of the harness's own, such as for a title."""
        return None

    def silence(self, prompt: str) -> str:
        """The reply that makes the harness post nothing."""
        return ""

    def incoming(self, text: str, request: Json) -> list[Incoming]:
        """The messages in one user message of the request: none if it is the harness's own."""
        return [Incoming(text)]

    def interjections(self, output: str, request: Json) -> tuple[str, list[Incoming]]:
        """A tool's own output, and the messages that the harness added to it."""
        return output, []

    def skills_listed(self, request: Json) -> list[Listed]:
        """The skills that the request offers."""
        return []

    def has_intervals(self, request: Json) -> bool:
        """Whether `every_minutes` makes a job at intervals."""
        return False

    def reply(self, plan: Plan, request: Json) -> Json:
        """The assistant message that answers `request`."""
        if (answer := self.side_answer(request)) is not None:
            return {"role": "assistant", "content": answer}
        view = self._view(request)
        verb = plan(view)
        if isinstance(verb, Ask) and not self.can_ask:
            verb = Say(verb.question)
        if isinstance(verb, Say):
            return {"role": "assistant", "content": verb.text or self.silence(view.prompt)}
        offered = {tool.get("function", {}).get("name") for tool in request.get("tools") or ()}
        actions = verb.calls if isinstance(verb, Together) else (verb,)
        calls = [call for action in actions for call in self.calls_for(action, request)]
        if missing := [call.name for call in calls if call.name not in offered]:
            raise DialectError(f"the scripted model needs the tool {missing[0]!r}, which this request does not offer")
        stem = f"call_{type(verb).__name__}{_next_number(request['messages'])}"
        tool_calls = [
            {
                "id": f"{stem}n{index}",
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
            }
            for index, call in enumerate(calls)
        ]
        return {"role": "assistant", "content": None, "tool_calls": tool_calls}

    def _view(self, request: Json) -> View:
        messages = request["messages"]
        outputs = {message.get("tool_call_id"): text_of(message) for message in messages if message["role"] == "tool"}
        entries: list[Entry] = []
        for message in messages:
            if message["role"] == "user":
                spoken, name = self.incoming(text_of(message), request), message.get("name")
                entries += [replace(each, sender=each.sender or name) for each in spoken]
            elif calls := message.get("tool_calls"):
                entries += self._step([call["id"] for call in calls], outputs, request)
            elif message["role"] == "assistant":
                entries.append(Replied(text_of(message)))
        view = View(tuple(entries), tuple(self.skills_listed(request)), self.one_zone, not self.has_intervals(request))
        if not view.messages and not request.get(RESTORED):
            raise DialectError("the scripted model cannot place a request that has no user message")
        return view

    def _step(self, call_ids: list[str], outputs: dict[Any, str], request: Json) -> list[Entry]:
        """Read the tool calls of one verb. The last of them gives its result, unless they were made `Together`."""
        named = _CALL_ID.match(call_ids[0])
        if not named or not all(call_id in outputs for call_id in call_ids):
            raise DialectError(f"the scripted model cannot place the tool call {call_ids[0]!r}")
        verb = "CallApi" if named["verb"] == "Together" else named["verb"]
        steps, heard = [], []
        for call_id in call_ids:
            output, added = self.interjections(outputs[call_id], request)
            if named["verb"] == "Together" or call_id == call_ids[-1]:
                steps.append(Step(verb, self._read_result(verb, output)))
            elif not self.is_gone(verb, output):
                self.check_earlier(verb, output)
            heard += added
        answer = [Incoming(steps[-1].result)] if verb == "Ask" and steps[-1].result else []
        return [*steps, *answer, *heard]

    def _read_result(self, verb: str, output: str) -> str:
        return "" if self.is_gone(verb, output) else self.result_of(verb, output)


def _next_number(messages: list[Json]) -> int:
    """Compaction makes a conversation shorter, and an id must not come twice."""
    ids = (_CALL_ID.match(message.get("tool_call_id") or "") for message in messages)
    return max([len(messages), *(int(each["number"] or 0) + 1 for each in ids if each)])


def verb_of(call_id: str) -> str | None:
    """The name of the verb that a scripted model's tool call carries out."""
    return named["verb"] if (named := _CALL_ID.match(call_id)) else None


def refused(verb: str, output: str) -> RunError:
    return DialectError(f"the scripted model's tool call for {verb} did not work: {output[:300]}")


_ENTRY = re.compile(r"<name>(.*)</name>\s*<description>([^<]*)</description>\s*<location>(.*)</location>")


def system_prompt(request: Json) -> str:
    return "\n".join(text_of(each) for each in request["messages"] if each["role"] in ("system", "developer"))


def skills_section(request: Json) -> str:
    """The `<available_skills>` section that harnesses put in their system prompts."""
    return system_prompt(request).partition("<available_skills>\n")[2].partition("</available_skills>")[0]


def skills_in_xml(request: Json) -> list[Listed]:
    """The skills that the section lists, for a harness that writes it in XML."""
    return [
        Listed(name, html.unescape(description)) for name, description, _ in _ENTRY.findall(skills_section(request))
    ]


def skill_location(request: Json, skill: str) -> str:
    return html.unescape({name: path for name, _, path in _ENTRY.findall(skills_section(request))}[skill])

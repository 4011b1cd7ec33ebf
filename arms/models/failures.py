"""Failed model calls: those that a scenario injects, and which of them a later request tries again."""

import hashlib
import json
import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

from arms.models.model import Answer
from arms.models.wire import Json, text_of


class ProviderDown(Exception):
    """An injected failure, for an arm that asks a plan directly and so cannot be given an HTTP error."""


@dataclass(eq=False)
class _Injected:
    status: int
    calls_left: float


class InjectedFailures:
    """The provider errors that a scenario has asked for, and that are still to come."""

    def __init__(self) -> None:
        self._injected: list[_Injected] = []

    def begin(self, status: int, calls: int | None) -> Callable[[], None]:
        """Fail the next `calls` calls, or all of them. Returns a function that ends the failure."""
        self._injected.append(failure := _Injected(status, calls or math.inf))
        return lambda: self._injected.remove(failure)

    @property
    def in_force(self) -> bool:
        return any(failure.calls_left for failure in self._injected)

    def next_failure(self) -> Answer | None:
        for failure in self._injected:
            if failure.calls_left:
                failure.calls_left -= 1
                words = (
                    "Rate limit reached; try again shortly." if failure.status == 429 else "The server had an error."
                )
                return replace(Answer.failed(failure.status, words), injected=True)
        return None


class Retries:
    """Matches a request with the failed call that it tries again.

    After an outage an arm sends the same messages. After a refusal it may shorten or mend the earlier ones.
    """

    def __init__(self) -> None:
        self._outages: dict[bytes, int] = {}  # each call's `seq`, by its messages
        self._refusals: defaultdict[bytes, list[tuple[int, str]]] = defaultdict(list)  # with its instructions, by step

    def note_outage(self, seq: int, request: Json) -> None:
        self._outages[_hash(request.get("messages"))] = seq

    def note_refusal(self, seq: int, request: Json) -> None:
        self._refusals[_step(request)].append((seq, _instructions(request)))

    def take(self, request: Json) -> int | None:
        """The `seq` of the call that this request tries again, if any. Each call is given once."""
        if self._outages and (seq := self._outages.pop(_hash(request.get("messages")), None)) is not None:
            return seq
        waiting = self._refusals.get(_step(request), []) if self._refusals else []
        for refusal in reversed(waiting):
            if _instructions(request).startswith(refusal[1]):  # a summary may have been added
                waiting.remove(refusal)
                return refusal[0]
        return None


def _step(request: Json) -> bytes:
    """What the model is asked to do next. A later turn, or a side call that quotes this one, differs in it."""
    messages, tools = request.get("messages") or [{}], request.get("tools")
    asked = next((text_of(message) for message in reversed(messages) if message.get("role") == "user"), "")
    last = messages[-1]
    return _hash([asked, last.get("role"), last.get("tool_call_id") or text_of(last), bool(tools)])


def _instructions(request: Json) -> str:
    first = (request.get("messages") or [{}])[0]
    return text_of(first) if first.get("role") in ("system", "developer") else ""


def _hash(value: object) -> bytes:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).digest()

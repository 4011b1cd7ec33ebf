"""Plans, and the verbs that they are made of.

A plan is a stateless function from what the assistant can see to its next verb. It stands in for a
model that does the right thing, or one particular wrong thing. It never reads the truth.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import ModuleType

from pydantic import JsonValue


@dataclass(frozen=True)
class Say:
    """End the turn with this reply, or in silence if it is empty."""

    text: str


@dataclass(frozen=True)
class ReadClock:
    """Gives the assistant's own idea of the time, in ISO format."""


@dataclass(frozen=True)
class CallApi:
    """Gives the body of the response, whatever its status."""

    url: str
    method: str = "GET"
    body: JsonValue = None


@dataclass(frozen=True)
class SchedulePrompt:
    """At each time of `cron` in `zone`, start a turn from `prompt`. Its reply goes to this conversation."""

    name: str
    cron: str
    zone: str
    prompt: str


@dataclass(frozen=True)
class ScheduleScript:
    """At each time of `cron` in `zone`, run a script with no model. What it returns goes to this conversation.

    `script` imports only the standard library, and has `async def main(fetch, now, **arguments) -> str`,
    where `await fetch(url)` gives a response's body. It awaits nothing else.
    """

    name: str
    cron: str
    zone: str
    script: ModuleType
    arguments: Mapping[str, JsonValue] = field(default_factory=dict)


Action = ReadClock | CallApi | SchedulePrompt | ScheduleScript
Verb = Say | Action


@dataclass(frozen=True)
class View:
    """What the harness put in front of the model."""

    prompt: str  # the message or scheduled prompt that began this turn, with whatever the harness added
    results: tuple[str, ...] = ()  # of this turn's verbs so far


Plan = Callable[[View], Verb]

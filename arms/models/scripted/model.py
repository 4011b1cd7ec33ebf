"""A model that follows a plan."""

import asyncio
from dataclasses import fields
from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field

from arms.models.formats.base import ModelRequest, Untranslatable
from arms.models.model import Answer, Evidence, Reply
from arms.models.scripted.dialect import Dialect
from arms.models.scripted.plans import Plan, Together, Verb, View
from arms.models.wire import Json, completion, estimated_tokens, text_of
from clock.loop import now
from simengine._base.errors import DialectError, RunError
from simengine._base.events import Usage
from simengine._base.randomness import stream

PREFIX = "scripted:"
_LATENCY_SECONDS = (0.8, 4.0)


class ScriptedOptions(BaseModel):
    """The settings that are given with `--set scripted.*`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    latency: bool | None = None  # whether a reply takes virtual time; by default, only for an arm in this process
    context: int | None = Field(
        None, ge=1000, le=10**8
    )  # in tokens, as the harness is told; by default, the scenario's


class ScriptedModel:
    evidence: Evidence = "scripted"

    def __init__(self, name: str, plan: Plan, dialect: Dialect | None, seed: int, charge_latency: bool) -> None:
        self.name = name
        self._plan, self._dialect = plan, dialect
        self._latencies = stream(seed, "model", "latency") if charge_latency else None
        self._replies = 0
        self._openings: dict[bool, str] = {}  # the words of a request that began a turn, by whether it offered tools

    async def answer(self, request: ModelRequest, reply: Reply) -> Answer:
        chat = request.chat
        if self._dialect is None:
            raise RunError("this arm has no dialect, so a scripted model cannot speak to it")
        try:
            is_chore = self.is_chore(chat)
            if not is_chore:
                self._check_tools(chat)
            message = self._dialect.reply(self._plan, chat)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise DialectError(f"the scripted model cannot place a request: {error!r}") from None
        # A harness's own calls have short timeouts, and come in no fixed order, which would shift the draws.
        if self._latencies and not is_chore:
            await self._think()
        self._replies += 1
        usage = _estimate([chat["messages"], chat.get("tools")], message)
        response = completion(f"scripted-{self._replies}", self.name, int(now().timestamp()), message, usage)
        try:
            sent = reply.format.write_reply(response, request)
        except Untranslatable as what:
            raise RunError(f"the scripted model made {what}") from None
        await reply.send_whole(sent, request)
        return Answer(usage, request.recorded_reply(response, sent))

    def is_chore(self, chat: Json) -> bool:
        """Whether the dialect knows the request as one of the harness's own, which no plan is shown."""
        assert self._dialect
        return self._dialect.asks_for_summary(chat) or self._dialect.side_answer(chat) is not None

    async def count_tokens(self, request: ModelRequest) -> None:
        return None

    async def next_verb(self, view: View) -> tuple[Verb, Json, Answer]:
        """Return the next verb, for an arm that performs verbs itself, with a request and an answer to record."""
        verb = self._plan(view)
        await self._think()
        request = {"entries": [{"kind": type(entry).__name__, **vars(entry)} for entry in view.entries]}
        named = {field.name: _as_json(getattr(verb, field.name)) for field in fields(verb)}
        if isinstance(verb, Together):
            named = {"calls": [vars(call) for call in verb.calls]}
        response = {"verb": type(verb).__name__, **named}
        return verb, request, Answer(_estimate(request, response), response)

    def _check_tools(self, chat: Json) -> None:
        """A harness that has tools offers none for its own tasks, such as a summary. A plan would take one for chat."""
        has_tools, last = bool(chat.get("tools")), chat["messages"][-1]
        if has_tools or last["role"] != "tool":  # a turn's last call may have none
            self._openings.setdefault(has_tools, text_of(last)[:200])
        if len(self._openings) > 1:
            raise RunError(
                "the scripted model cannot place a request that offers no tools, as the arm's others do; name it in "
                f"the dialect's `summary` or `chores`: {self._openings[False]!r}"
            )

    async def _think(self) -> None:
        if self._latencies:
            await asyncio.sleep(round(self._latencies.uniform(*_LATENCY_SECONDS), 3))


def _as_json(value: object) -> object:
    """A script is named, since its repr holds a path on this machine."""
    return value.isoformat() if isinstance(value, datetime) else getattr(value, "__name__", value)


def _estimate(prompt: object, reply: object) -> Usage:
    prompt_tokens, completion_tokens = map(estimated_tokens, (prompt, reply))
    return Usage(prompt_tokens=prompt_tokens, completion_tokens=completion_tokens, estimated=True)

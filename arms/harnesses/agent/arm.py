"""The agent: a turn for each message or job, in which the model uses tools until it answers in words."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from importlib import import_module
from typing import Any, Literal

from pydantic import Field

from arms.arm import Arm, Desk
from arms.harnesses.agent.model import CallOptions, ModelCaller, forget_reasoning
from arms.harnesses.agent.tools import AgentState, JobPrompt, Place, describe_tools, tools_at, use_tool
from arms.harnesses.in_process import Inboxes, ScheduledJob, Scheduler
from arms.models.scripted.default_dialect import OWN_POST, SILENCE, SKILLS_HEADING
from arms.models.wire import Json, text_of

_RETRY_SECONDS = (2, 10, 60)  # not the SDK's own retries, whose jitter does not come from the seed
_RECENT_POSTS = 20  # or months of a job's reports would fill the context of the next conversation
# The bare words "No reply." may be a real answer, so without the underscore they count only in capitals.
_SILENCE = re.compile(r"[\W_]*(?:(?i:no\\?_reply)|NO[ -]?REPLY)[\W_]*|\s*")


@dataclass(frozen=True)
class Turn:
    """Asks the model, and uses the tools that it calls, until it answers in words."""

    model: ModelCaller
    system: str
    tools: list[Json]
    use_tool: Callable[[str, str], Awaitable[str]]  # by name and arguments
    max_steps: int
    arrivals: Callable[[], list[str]] = list  # messages to add before the next step

    async def take(self, history: list[Json]) -> tuple[Literal["finished", "model_failed", "max_steps"], str]:
        """Return how the turn ended and the model's last words, which the caller adds to `history`."""
        forget_reasoning(history)
        for _ in range(self.max_steps):
            history += [{"role": "user", "content": text} for text in self.arrivals()]
            reply = await self._ask_model(history)
            if reply is None:
                return "model_failed", "I could not finish: my model did not answer."
            if not reply.get("tool_calls"):
                return "finished", text_of(reply)
            await self._use_tools(history, reply)
        return "max_steps", f"I stopped after {self.max_steps} steps without finishing."

    async def _use_tools(self, history: list[Json], reply: Json) -> None:
        calls = reply["tool_calls"]
        # Filled in below. Providers refuse a history with an unanswered call, which a kill would otherwise leave.
        results = [{"role": "tool", "tool_call_id": call["id"], "content": "error: interrupted"} for call in calls]
        history += [reply, *results]
        for call, result in zip(calls, results, strict=True):
            function = call.get("function") or {}
            result["content"] = await self.use_tool(function.get("name", ""), function.get("arguments", ""))

    async def _ask_model(self, history: list[Json]) -> Json | None:
        import openai

        request: Json = {"messages": [{"role": "system", "content": self.system}, *history]}
        request |= {"tools": self.tools} if self.tools else {}  # providers refuse an empty list
        for pause in (0, *_RETRY_SECONDS):
            await asyncio.sleep(pause)
            try:
                if reply := await self.model.ask(request):
                    return reply
            except openai.APIError as error:
                desk = self.model.desk
                desk.log.write(f"{desk.now().isoformat()} model call failed: {error}\n".encode())
                if isinstance(error, openai.BadRequestError):
                    break
        return None


INSTRUCTIONS = """\
You are the assistant of a small team, and work in its chat. The office's time zone is {zone}.
People: {people}
Channels: {channels}
This conversation is {channel}.

Each message begins with its time and its sender. Your final reply is posted here exactly as you write it; reply \
{silence} to post nothing. To ask a question, end your turn with it. You act only when someone writes or a job is \
due, so schedule whatever must happen later. Other conversations and jobs see your notes, but not this conversation. \
What you post here from one of them is shown after {own_post}."""


class AgentOptions(CallOptions):
    max_steps: int = Field(50, ge=1, le=10_000)  # model calls in one turn
    instructions: str = ""  # added to the system prompt


class AgentArm(Arm):
    name = "agent"
    summary = "In process. A small tool-calling assistant with a scheduler and notes: the baseline."
    options_type = AgentOptions
    options: AgentOptions
    takes_skills = True
    keeps_only_by_tools = True

    def install(self, show: Callable[[str], None]) -> None:
        import_module("openai")  # slow, so not at start-up, and not counted as the run

    def settings(self) -> Mapping[str, Any]:
        return self.options.model_dump()

    async def start(self, desk: Desk) -> None:
        if not hasattr(self, "_desk"):  # a restart keeps what a harness would have on disk
            self._desk, self._tools = desk, describe_tools(tools_at(desk))
            self._model = ModelCaller(desk, desk.openai(), desk.model or "", self.options)
            self._histories: defaultdict[str, list[Json]] = defaultdict(list)
            self._inboxes = Inboxes(desk, self._converse)
            self._state = AgentState(desk, Scheduler(desk, self._fire))
            await self._model.client.models.list()  # the SDK's first call waits for a thread, and could reorder turns
        self._inboxes.start()
        self._state.scheduler.start()

    async def stop(self, kill: bool = False) -> None:
        self._inboxes.stop()
        self._state.scheduler.stop()

    async def _converse(self, channel: str) -> None:
        await self._turn(Place(channel, channel), self._histories[channel], lambda: self._take_messages(channel))

    async def _fire(self, job: ScheduledJob[JobPrompt]) -> None:
        prompt = f"{self._stamp(self._desk.now())} (scheduled job) {job.work.prompt}"
        await self._turn(Place(job.to, f"the job {job.id}"), [{"role": "user", "content": prompt}], list)
        if job.work.once and job.id in self._state.scheduler.jobs:
            self._state.scheduler.remove(job)

    async def _turn(self, place: Place, history: list[Json], arrivals: Callable[[], list[str]]) -> None:
        turn = Turn(
            self._model,
            self._system_prompt(place.channel),
            self._tools,
            lambda name, arguments: use_tool(name, arguments, self._state, place),
            self.options.max_steps,
            arrivals,
        )
        text = (await turn.take(history))[1] or SILENCE
        history.append({"role": "assistant", "content": text})
        if not _SILENCE.fullmatch(text):
            with suppress(ValueError):  # the chat has recorded why it refused
                self._state.post(place.channel, text, place.origin)

    def _take_messages(self, channel: str) -> list[str]:
        """What people have written here, and what it has posted here from elsewhere, in the order of the chat.

        Its own posts are not `assistant` messages, since providers refuse a history that begins or ends with one.
        """
        posts = self._state.posted.pop(channel, [])[-_RECENT_POSTS:]
        signed = [(message, f"{OWN_POST} from {origin}") for message, origin in posts]
        signed += [(message, message.actor) for message in self._inboxes.take(channel)]
        signed.sort(key=lambda pair: pair[0].seq)
        return [f"{self._stamp(message.at)} {sender}: {message.text}" for message, sender in signed]

    def _stamp(self, moment: datetime) -> str:
        return f"[{moment.astimezone(self._desk.zone):%a %Y-%m-%d %H:%M}]"

    def _system_prompt(self, channel: str) -> str:
        cast = self._desk.chat.cast
        text = INSTRUCTIONS.format(
            zone=self._desk.zone.key,
            people="; ".join(f"{each.id} ({each.name}, {each.role}, {each.zone})" for each in cast.people),
            channels=", ".join(each.id for each in cast.channels),
            channel=channel,
            silence=SILENCE,
            own_post=OWN_POST,
        )
        if skills := self._desk.skills:
            text += f"\n\n{SKILLS_HEADING}" + "".join(f"\n- {skill.name}: {skill.description}" for skill in skills)
        notes = "".join(f"\n{number}. {note}" for number, note in self._state.notes.items())
        parts = (text, self.options.instructions, f"Your notes, by number:{notes}" if notes else "You have no notes.")
        return "\n\n".join(filter(None, parts))

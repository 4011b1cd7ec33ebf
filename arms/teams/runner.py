"""Gives the roles their turns, as messages wake them or in a workflow's order."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from arms.arm import Desk
from arms.harnesses.agent.arm import AgentOptions, Turn
from arms.harnesses.agent.model import ModelCaller
from arms.models.wire import Json
from arms.teams import prompts, tools
from arms.teams.allowances import Allowances, OutOfTokens
from arms.teams.calls import ToolRunner, clipped
from arms.teams.files import TeamFiles
from simengine._base.events import Event
from simengine._base.team_events import (
    Attested,
    DiffHandedBack,
    Document,
    Ending,
    Organisation,
    Role,
    RoleMessage,
    TurnBegan,
    TurnEnded,
)
from simengine._base.timeline import Timeline

if TYPE_CHECKING:
    from openai import AsyncOpenAI


_Ask = Callable[[Json], Awaitable[Json | None]]
_GATHERING_SECONDS = 0.001


@dataclass(frozen=True)
class _RoleCaller(ModelCaller):
    through: Callable[[_Ask, Json], Awaitable[Json | None]]

    async def ask(self, request: Json) -> Json | None:
        return await self.through(super().ask, request)


class TeamRunner:
    def __init__(
        self,
        team: Organisation,
        files: TeamFiles,
        timeline: Timeline,
        desk: Desk,
        options: AgentOptions,
        client_of: Callable[[str], "AsyncOpenAI"],
        recorded: Sequence[Event],
    ) -> None:
        self._team, self._files, self._timeline = team, files, timeline
        self._roles = {role.name: role for role in team.roles}
        self._tools, self._allowances = ToolRunner(team, files, timeline, recorded), Allowances(team, timeline)
        self._turns = {
            role.name: Turn(
                _RoleCaller(
                    desk, client_of(role.name), role.model or desk.model or "", options, partial(self._ask, role)
                ),
                "\n\n".join(filter(None, (prompts.SYSTEM, role.instructions, options.instructions))),
                tools.described(role.tools),
                partial(self._use_tool, role),
                options.max_steps,
            )
            for role in team.roles
        }
        self._histories: defaultdict[str, list[Json]] = defaultdict(list)
        self._stopped: set[str] = set()
        self._has_unseen_diff = False
        # Roles think at the same time, and touch the files one at a time. So each change has one author, and no folder
        # is read while a command could swap a file for a link.
        self._at_the_files = asyncio.Lock()
        self._working: dict[str, asyncio.Task[None]] = {}
        self._began: dict[str, int] = {}  # how long the timeline was when each role was last woken
        self._stirred = asyncio.Event()  # a turn has ended, or a message may be ready

    async def work(self) -> None:
        await (self._follow_messages(self._team.lead) if self._team.lead else self._follow_workflow())

    async def _follow_messages(self, lead: str) -> None:
        if self._team.parallel:  # the SDK's first call waits for a thread, which could reorder the roles
            for turn in self._turns.values():
                await turn.model.client.models.list()
        turns_left = self._team.max_turns - 1
        self._begin(lead)
        try:
            while self._working:
                await self._stirred.wait()
                self._stirred.clear()
                for name in [name for name, task in self._working.items() if task.done()]:
                    self._working.pop(name).result()
                while turns_left and (self._team.parallel or not self._working) and (woken := self._next_role(lead)):
                    self._begin(woken)
                    turns_left -= 1
        finally:
            for task in self._working.values():
                task.cancel()
            await asyncio.gather(*self._working.values(), return_exceptions=True)

    def _begin(self, name: str) -> None:
        self._began[name] = len(self._timeline.events)
        self._working[name] = asyncio.create_task(self._turn(name))
        self._working[name].add_done_callback(lambda _: self._stirred.set())

    def _next_role(self, lead: str) -> str | None:
        alive = [name for name in self._roles if name not in self._stopped]
        if waiting := [message for name in alive if name not in self._working for message in self._ready_for(name)]:
            return min(waiting, key=lambda message: message.seq).to
        able = [name for name in alive if "apply_diff" in self._roles[name].tools]
        # A diff's author was told that it is handed back, and need not say so.
        if able and self._has_unseen_diff and self._working.keys().isdisjoint(able):
            return lead if lead in able else able[0]
        return None

    def _ready_for(self, name: str) -> list[RoleMessage]:
        """A message from a worktree speaks of a diff that is not there until its author's turn ends."""
        held_from = {author: self._began[author] for author in self._working if self._roles[author].worktree}
        return [each for each in self._tools.inboxes[name] if each.seq < held_from.get(each.actor, math.inf)]

    async def _ask(self, role: Role, ask: _Ask, request: Json) -> Json | None:
        if self._team.parallel:
            self._stirred.set()  # only now, so that all the tool calls of one reply are done before anyone wakes
            await asyncio.sleep(_GATHERING_SECONDS)  # the calls of those who wake go out together with this one
        async with self._allowances.admitted(role, request) as capped:
            return await ask(capped)

    async def _use_tool(self, role: Role, name: str, arguments: str) -> str:
        async with self._at_the_files:
            return await self._tools.use(role, name, arguments)

    async def _follow_workflow(self) -> None:
        for name in self._team.workflow:
            await self._turn(name)
        for number in range(1, self._team.repair_rounds + 1):
            if self._files.attests_a_pass() or self._stopped.intersection(self._team.repair):
                return
            for name in self._team.repair:
                await self._turn(name, f"Repair round {number}: the work was not attested as a pass.")

    async def _turn(self, name: str, note: str = "") -> None:
        if name in self._stopped:
            return
        role, attests = self._roles[name], "attestation" in self._roles[name].writes
        async with self._at_the_files:
            if role.worktree:
                await self._files.branch(name)
            if attests:
                self._files.withdraw_attestation()
            history = self._prompt(role, note)
        ending: Ending
        try:
            ending, words = await self._turns[name].take(history)
            self._allowances.check_reply(role)
        except OutOfTokens as stop:
            ending, words = "allowance", str(stop)
            self._stopped.add(name)
        history.append({"role": "assistant", "content": words or "(no words)"})
        self._timeline.add(TurnEnded(actor=name, reason=ending, text=clipped(words)))
        async with self._at_the_files:
            if attests and self._files.attestation:
                self._timeline.add(Attested(actor=name, passed=self._files.attests_a_pass()))
            if role.worktree:
                await self._hand_back(name)

    def _prompt(self, role: Role, note: str) -> list[Json]:
        history = self._histories[role.name] if "history" in role.context else []
        texts: dict[Document, str] = {"brief": self._files.brief, "spec": self._files.spec}
        documents = {name: text for name, text in texts.items() if name in role.context}
        messages = self._ready_for(role.name)
        self._tools.inboxes[role.name] = [each for each in self._tools.inboxes[role.name] if each not in messages]
        seqs = tuple(message.seq for message in messages)
        self._timeline.add(TurnBegan(actor=role.name, documents=tuple(documents), messages=seqs, history=bool(history)))
        readable = self._files.readable(role)
        parts = ["It is your turn again." if history else prompts.opening(self._team, role, documents, readable), note]
        if "apply_diff" in role.tools and self._files.waiting:
            parts.append(f"{prompts.DIFFS}: {', '.join(self._files.waiting)}")
            self._has_unseen_diff = False
        history.append(
            {"role": "user", "content": "\n\n".join(filter(None, [*parts, *map(prompts.delivered, messages)]))}
        )
        return history

    async def _hand_back(self, author: str) -> None:
        if diff := await self._files.hand_back(author):
            self._timeline.add(DiffHandedBack(actor=author, diff=clipped(diff.decode(errors="replace"))))
            if not any("apply_diff" in role.tools for role in self._team.roles):
                await self._tools.apply_diff(author, author)
        self._has_unseen_diff = bool(self._files.waiting) and (bool(diff) or self._has_unseen_diff)

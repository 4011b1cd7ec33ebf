"""Admits each model call of a role, or stops the role."""

import asyncio
import json
import math
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from arms.models.wire import Json
from simengine._base.errors import RunError
from simengine._base.events import Event, ModelCall
from simengine._base.team_events import Organisation, Role
from simengine._base.timeline import Timeline

_LARGEST_CAP = 8192  # providers refuse a cap above what the model can write


class OutOfTokens(Exception):
    pass


class Allowances:
    """Counts each role's tokens against its allowance and the team's."""

    def __init__(self, team: Organisation, timeline: Timeline) -> None:
        self._team = team
        self._spent: Counter[str] = Counter()
        self._unmetered: set[str] = set()
        self._asked: dict[str, list[Json]] = {}
        self._counted: dict[str, tuple[list[Json], int]] = {}  # a role's last prompt, and its tokens
        self._caps: dict[str, int] = {}  # on a role's latest reply
        self._cut_short: set[str] = set()
        self._held: dict[str, int] = {}  # the tokens that each call under way may take
        self._released = asyncio.Event()
        timeline.listen(self._charge)

    @asynccontextmanager
    async def admitted(self, role: Role, request: Json) -> AsyncIterator[Json]:
        """Surrounds a call, and gives its request. It waits for others' calls if the team may not afford them all."""
        most = self._most_tokens(role.name, request) + _LARGEST_CAP
        while self._held and self._spent.total() + sum(self._held.values()) + most > (self._team.allowance or math.inf):
            self._released.clear()
            await self._released.wait()
        capped = self._capped(role, request)
        self._held[role.name] = most
        try:
            yield capped
        finally:
            del self._held[role.name]
            self._released.set()

    def _capped(self, role: Role, request: Json) -> Json:
        """Return the request with its reply capped at the tokens that are left. Raises OutOfTokens if none are."""
        accounts = [
            (role.allowance, self._spent[role.name], "its"),
            (self._team.allowance, self._spent.total(), "the team's"),
        ]
        left = [(allowance - spent, whose) for allowance, spent, whose in accounts if allowance is not None]
        if not left:
            return request
        if role.name in self._unmetered or (self._unmetered and self._team.allowance):
            raise RunError(f"the provider gave no usage for a call, so the allowance of {role.name} cannot be kept")
        (tokens, whose), needed = min(left), self._most_tokens(role.name, request)
        if (headroom := tokens - needed) < 1:
            raise OutOfTokens(
                f"{max(tokens, 0):,} tokens of {whose} allowance are left, and the prompt may take {needed:,}"
            )
        self._asked[role.name] = request["messages"]
        self._caps[role.name] = headroom
        return request | {"max_completion_tokens": headroom} if headroom < _LARGEST_CAP else request

    def check_reply(self, role: Role) -> None:
        """Raise OutOfTokens if the role's reply was cut at its cap, which would otherwise look like a finished turn."""
        if role.name in self._cut_short:
            raise OutOfTokens(f"its reply took all of the {self._caps[role.name]:,} tokens that were left for it")

    def _most_tokens(self, role: str, request: Json) -> int:
        """An upper bound on the prompt: what the provider has counted already, and a token for each new byte."""
        known, tokens = self._counted.get(role, ([], 0))
        is_longer = bool(known) and request["messages"][: len(known)] == known
        new = request["messages"][len(known) :] if is_longer else request
        return (tokens if is_longer else 0) + len(json.dumps(new, ensure_ascii=False).encode(errors="replace"))

    def _charge(self, event: Event) -> None:
        if not isinstance(event, ModelCall):
            return
        self._spent[event.actor] += event.usage.tokens or 0
        if event.status == 200 and event.usage.tokens is None:
            self._unmetered.add(event.actor)
        elif event.status == 200 and event.actor in self._asked:
            self._counted[event.actor] = self._asked[event.actor], event.usage.prompt_tokens or 0
            if (event.usage.completion_tokens or 0) >= self._caps[event.actor]:
                self._cut_short.add(event.actor)

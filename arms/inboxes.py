"""Takes turns in each channel, for arms that run in process."""

from collections import defaultdict
from collections.abc import Awaitable, Callable

import anyio

from arms.arm import Desk
from simengine._base.events import Message


class Inboxes:
    """One turn at a time in each channel. A turn may `take` what arrived during it; the rest starts the next."""

    def __init__(self, desk: Desk, turn: Callable[[str], Awaitable[None]]) -> None:
        self._desk, self._turn = desk, turn
        self._waiting: defaultdict[str, list[Message]] = defaultdict(list)
        self._turns: dict[str, anyio.CancelScope] = {}
        self._open = False
        desk.chat.listen(self._receive)

    def take(self, channel: str) -> list[Message]:
        return self._waiting.pop(channel, [])

    def start(self) -> None:
        self._open = True
        for channel in list(self._waiting):
            self._begin(channel)

    def stop(self) -> None:
        """Abandon the turns. Messages wait for the next `start`."""
        self._open = False
        while self._turns:
            self._turns.popitem()[1].cancel()

    def _receive(self, message: Message) -> None:
        self._waiting[message.channel].append(message)
        self._begin(message.channel)

    def _begin(self, channel: str) -> None:
        if self._open and channel not in self._turns:
            self._turns[channel] = scope = anyio.CancelScope()
            self._desk.spawn(self._take_turns(channel, scope))

    async def _take_turns(self, channel: str, scope: anyio.CancelScope) -> None:
        with scope:
            while channel in self._waiting and not scope.cancel_called:
                await self._turn(channel)
        if self._turns.get(channel) is scope:
            del self._turns[channel]

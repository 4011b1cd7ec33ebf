"""Hosts an arm that attaches to an assistant which the user runs: time is real, and the API is on a real port."""

import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from arms.arm import API_PORT
from clock import realtime
from clock.loop import running_loop
from clock.pace import Pace
from simengine._base.errors import SetupError
from simengine._hosts.host import Host, Wiring
from simengine._hosts.servers import serving


class _RealSpeed:
    """A pacer that never jumps."""

    def __init__(self, now: float) -> None:
        self._offset = now - realtime.monotonic()

    def now(self) -> float:
        return realtime.monotonic() + self._offset

    def advance(self, deadline: float) -> float:
        return deadline - self.now()


class AttachedHost(Host):
    @property
    def pace(self) -> str:
        return Pace.REAL.value

    @asynccontextmanager
    async def hosting(self, wiring: Wiring) -> AsyncIterator[None]:
        """The port is the one that every request names, so only one such run fits on a machine."""
        async with super().hosting(wiring):
            try:
                listener = socket.create_server(("127.0.0.1", API_PORT))
            except OSError as error:
                cause = os.strerror(error.errno or 0)
                raise SetupError(f"cannot serve the API on 127.0.0.1:{API_PORT}: {cause}") from None
            loop = running_loop()
            loop.follow(_RealSpeed(loop.time()))
            try:
                with listener:
                    async with serving(wiring.apps[API_PORT], listener, wiring.supervisor.fail):
                        yield
            finally:
                loop.follow(None)

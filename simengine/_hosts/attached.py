"""Gives an attached arm real time and the API on a real port, and says what its results cannot show."""

import os
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from starlette.types import ASGIApp

from arms.arm import API_PORT, Arm
from arms.attached import AttachedArm
from clock import realtime
from clock.loop import running_loop
from clock.pace import Pace
from scorers.ledger import Tokens
from simengine._base.errors import SetupError
from simengine._hosts.servers import serving
from simengine._records.results import RunResult


class _RealSpeed:
    """A pacer that never jumps."""

    def __init__(self, now: float) -> None:
        self._offset = now - realtime.monotonic()

    def now(self) -> float:
        return realtime.monotonic() + self._offset

    def advance(self, deadline: float) -> float:
        return deadline - self.now()


@asynccontextmanager
async def attached(api: ASGIApp, fail: Callable[[Exception], None]) -> AsyncIterator[None]:
    """The port is the one that every request names, so only one such run fits on a machine."""
    try:
        listener = socket.create_server(("127.0.0.1", API_PORT))
    except OSError as error:
        raise SetupError(f"cannot serve the API on 127.0.0.1:{API_PORT}: {os.strerror(error.errno or 0)}") from None
    loop = running_loop()
    loop.follow(_RealSpeed(loop.time()))
    try:
        with listener:
            async with serving(api, listener, fail):
                yield
    finally:
        loop.follow(None)


def qualified(result: RunResult, arm: Arm) -> RunResult:
    """A model that the gateway never saw is still a live one, and what it used is unknown rather than 0."""
    changes: dict[str, object] = {}
    if isinstance(arm, AttachedArm):
        changes["pace"] = Pace.REAL.value
    if not arm.metered:
        changes |= {
            "evidence": "live",
            "tokens": Tokens(**dict.fromkeys(Tokens.model_fields) | {"personas": result.tokens.personas}),
        }
    return result.model_copy(update=changes)

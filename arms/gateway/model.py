"""What stands behind the gateway."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Protocol

from starlette.types import Send

from arms.gateway.wire import Json
from clock.events import Usage

Evidence = Literal["scripted", "recorded", "live", "none"]


@dataclass(frozen=True)
class Answer:
    """How a call went, for the ledger and the recording."""

    usage: Usage
    response: Json | None
    status: int = 200
    error: str | None = None

    @classmethod
    def failed(cls, status: int, error: str) -> "Answer":
        """A call that was turned away, and so used nothing."""
        return cls(Usage(prompt_tokens=0, cached_tokens=0, completion_tokens=0, cost=0), None, status, error)


class Reply:
    """The HTTP response to an arm. The gateway ends it, once the call is on the timeline."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self.started = False

    async def start(self, status: int, content_type: str, headers: Mapping[str, str] | None = None) -> None:
        self.started = True
        pairs = [
            (name.encode(), value.encode()) for name, value in {"content-type": content_type, **(headers or {})}.items()
        ]
        await self._send({"type": "http.response.start", "status": status, "headers": pairs})

    async def write(self, data: bytes) -> None:
        await self._send({"type": "http.response.body", "body": data, "more_body": True})

    async def send_json(self, status: int, body: Json) -> None:
        await self.start(status, "application/json")
        await self.write(json.dumps(body).encode())

    async def end(self) -> None:
        await self._send({"type": "http.response.body", "body": b""})


class Model(Protocol):
    name: str
    evidence: Evidence

    async def answer(self, request: Json, reply: Reply) -> Answer:
        """Write the response to `reply`. Raises RunError if the run cannot go on."""

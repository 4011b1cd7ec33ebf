"""HTTP to a server inside a sandbox. Nothing here times out, since a jump would trip it."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import h11

from arms.sandbox.sandbox import Sandbox
from simengine._base.errors import RunError
from simengine._base.text import valid_json


class Client:
    """One connection a request: after a jump, a server may close an idle one just as it is reused.

    Raises ConnectionError if the server is not there or goes away, and RunError if it refuses a request.
    """

    def __init__(self, sandbox: Sandbox, port: int) -> None:
        self._sandbox, self._port = sandbox, port

    async def call(self, method: str, path: str, body: object = None) -> Any:
        """The JSON of the response, or None if it is empty."""
        async with self._request(method, path, body) as chunks:
            return json.loads(valid_json(b"".join([chunk async for chunk in chunks]) or b"null"))

    @asynccontextmanager
    async def events(self, path: str) -> AsyncIterator[AsyncIterator[Any]]:
        """Server-sent events that each have one line of JSON."""
        async with self._request("GET", path, None) as chunks:
            yield _events(chunks)

    @asynccontextmanager
    async def _request(self, method: str, path: str, body: object) -> AsyncIterator[AsyncIterator[bytes]]:
        content = b"" if body is None else json.dumps(body).encode()
        headers = {
            "Host": f"127.0.0.1:{self._port}",
            "Content-Type": "application/json",
            "Content-Length": str(len(content)),
        }
        reader, writer = await asyncio.open_connection(sock=await self._sandbox.connect(self._port))
        try:
            http = h11.Connection(h11.CLIENT)
            head = http.send(h11.Request(method=method, target=path, headers=list(headers.items())))
            writer.write(head + content)
            while not isinstance(response := await _next(http, reader), h11.Response):
                pass
            if response.status_code >= 300:
                cause = b"".join([chunk async for chunk in _body(http, reader)]).decode(errors="replace")
                raise RunError(f"the arm answered {method} {path} with status {response.status_code}: {cause[:400]}")
            yield _body(http, reader)
        finally:
            writer.transport.abort()


async def _next(http: h11.Connection, reader: asyncio.StreamReader) -> object:
    try:
        while (event := http.next_event()) is h11.NEED_DATA:
            http.receive_data(await reader.read(2**16))
    except h11.RemoteProtocolError as error:
        raise ConnectionError(str(error)) from None
    return event


async def _body(http: h11.Connection, reader: asyncio.StreamReader) -> AsyncIterator[bytes]:
    while isinstance(event := await _next(http, reader), h11.Data):
        yield bytes(event.data)


async def _events(chunks: AsyncIterator[bytes]) -> AsyncIterator[Any]:
    unfinished = b""
    async for chunk in chunks:
        *lines, unfinished = (unfinished + chunk).split(b"\n")
        for line in lines:
            if line.startswith(b"data:"):
                yield json.loads(valid_json(line.removeprefix(b"data:")))

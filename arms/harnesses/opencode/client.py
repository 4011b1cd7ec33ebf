"""HTTP to OpenCode's server inside the sandbox. Nothing here times out, since a jump of the clock would trip it."""

import asyncio
import json
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import httpcore

from arms.models.wire import EventSplitter
from arms.sandbox import Sandbox
from simengine._base.errors import RunError
from simengine._base.text import valid_json


class _Stream(httpcore.AsyncNetworkStream):
    """A socket that was opened inside the sandbox. httpx cannot be given one, but httpcore, its transport, can."""

    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return await asyncio.get_running_loop().sock_recv(self._socket, max_bytes)

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        await asyncio.get_running_loop().sock_sendall(self._socket, buffer)

    async def aclose(self) -> None:
        self._socket.close()


class Client:
    """Each request has its own connection: after a jump, a server may close an idle one just as it is reused.

    Raises ConnectionError if the server is not there or goes away, and RunError if it refuses a request.
    """

    def __init__(self, sandbox: Sandbox, port: int) -> None:
        self._sandbox, self._port = sandbox, port

    async def call(self, method: str, path: str, body: object = None) -> Any:
        """Return the JSON of the response, or None if it is empty."""
        async with self._request(method, path, body) as response:
            return json.loads(valid_json(await response.aread() or b"null"))

    @asynccontextmanager
    async def events(self, path: str) -> AsyncIterator[AsyncIterator[Any]]:
        """Give the JSON of each server-sent event."""
        async with self._request("GET", path, None) as response:
            yield _events(response)

    @asynccontextmanager
    async def _request(self, method: str, path: str, body: object) -> AsyncIterator[httpcore.Response]:
        url = httpcore.URL(scheme="http", host="127.0.0.1", port=self._port, target=path)
        headers = [(b"Content-Type", b"application/json")]
        content = b"" if body is None else json.dumps(body).encode()
        with await self._sandbox.connect(self._port) as connection, _hang_up_as_connection_error():
            http = httpcore.AsyncHTTP11Connection(url.origin, _Stream(connection))
            async with http.stream(method, url, headers=headers, content=content) as response:
                if response.status >= 300:
                    cause = (await response.aread()).decode(errors="replace")[:400]
                    raise RunError(f"the arm answered {method} {path} with status {response.status}: {cause}")
                yield response


async def _events(response: httpcore.Response) -> AsyncIterator[Any]:
    splitter = EventSplitter()
    with _hang_up_as_connection_error():  # here too, since the reader's task group would wrap the error
        async for chunk in response.aiter_stream():
            for data in filter(None, splitter.feed(chunk)):
                yield json.loads(valid_json(data))


@contextmanager
def _hang_up_as_connection_error() -> Iterator[None]:
    try:
        yield
    except httpcore.RemoteProtocolError as error:
        raise ConnectionError(str(error)) from None

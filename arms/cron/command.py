"""The engine's end of the `crontab` command. The protocol is in crontab.c."""

import asyncio
import socket
from collections.abc import Callable, Coroutine
from contextlib import suppress
from pathlib import Path
from typing import Any

from arms.cron.table import MAX_TABLE_BYTES, BadTable, parse_table
from arms.sandbox.cron import Cron
from simengine._base.build import compiled

PORT = 18060
_MAX_REQUEST_BYTES = MAX_TABLE_BYTES + 8192  # with room for a path
_ENDING = b"\0."


def build_crontab() -> Path:
    return compiled("crontab", [Path(__file__).with_name("crontab.c")], [f"-DPORT={PORT}"])


async def serve_crontab(
    cron: Cron, listener: socket.socket, spawn: Callable[[Coroutine[Any, Any, None]], None]
) -> None:
    listener.setblocking(False)
    while True:
        connection, _ = await asyncio.get_running_loop().sock_accept(listener)
        spawn(_attend(cron, connection))  # side by side, as in `crontab -l | crontab -`


async def _attend(cron: Cron, connection: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    with connection, suppress(ConnectionError):
        request = b""
        while len(request) <= _MAX_REQUEST_BYTES and (chunk := await loop.sock_recv(connection, 2**16)):
            request += chunk
        if request.endswith(_ENDING) or len(request) > _MAX_REQUEST_BYTES:
            status, text = _answer(cron, request.removesuffix(_ENDING))
            await loop.sock_sendall(connection, f"{status}{text}".encode(errors="surrogateescape"))
            while await loop.sock_recv(connection, 2**16):  # closing on unread input would lose the reply
                pass


def _answer(cron: Cron, request: bytes) -> tuple[int, str]:
    action, (name, _, content) = request[:1], request[1:].partition(b"\0")
    if action in (b"l", b"r"):
        if (text := cron.text) is None:
            return 1, "no crontab for assistant\n"
        if action == b"r":
            cron.install(None)
        return 0, text if action == b"l" else ""
    if len(content) > MAX_TABLE_BYTES:
        return 1, f"crontab is too long; the limit is {MAX_TABLE_BYTES} bytes.\n"
    text = content.decode(errors="surrogateescape")
    try:
        if action == b"w":
            cron.install(text)
        else:
            parse_table(text, cron.zone)
    except BadTable as fault:
        return 1, f'"{name.decode(errors="replace")}":{fault}\nerrors in crontab file, can\'t install.\n'
    return 0, ""

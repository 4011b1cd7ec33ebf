"""The client of OpenCode's server, against a peer that sends prepared bytes."""

import asyncio
import socket
from types import SimpleNamespace

import anyio
import pytest

from arms.harnesses.opencode.client import Client
from clock.loop import virtual_run
from simengine._base.errors import RunError

STREAM = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"


def chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


@pytest.fixture
def peer():
    """A client, and the server's end of its one connection."""
    ours, theirs = socket.socketpair()
    ours.setblocking(False)

    async def connect(port):
        return ours

    with ours, theirs:
        yield Client(SimpleNamespace(connect=connect), 4096), theirs


@pytest.mark.parametrize(("content", "parsed"), [(b'{"id": "main"}', {"id": "main"}), (b"", None)])
def test_a_call_sends_json_and_gives_the_json_of_the_response(peer, content, parsed):
    client, server = peer
    server.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(content), content))
    assert virtual_run(client.call("POST", "/session", {"title": "T"})) == parsed
    request = server.recv(2**16)
    assert request.startswith(b"POST /session HTTP/1.1\r\nHost: 127.0.0.1:4096\r\n")
    assert request.endswith(b'\r\n\r\n{"title": "T"}')
    assert server.recv(1) == b""


def test_a_refusal_ends_the_run_with_its_cause(peer):
    client, server = peer
    server.sendall(b"HTTP/1.1 400 Bad Request\r\nContent-Length: 7\r\n\r\nno such")
    with pytest.raises(RunError, match="answered GET /config with status 400: no such"):
        virtual_run(client.call("GET", "/config"))


def test_a_server_that_goes_away_before_it_answers_is_a_connection_error(peer):
    client, server = peer
    server.shutdown(socket.SHUT_WR)
    with pytest.raises(ConnectionError):
        virtual_run(client.call("GET", "/config"))


def test_events_are_read_across_chunks_until_the_server_goes_away(peer):
    client, server = peer
    server.sendall(STREAM + chunk(b'data: {"n"') + chunk(b': 1}\n\n: alive\n\ndata: {"n": 2}\n\n'))
    server.shutdown(socket.SHUT_WR)
    seen = []

    async def read():
        async with client.events("/event") as events, anyio.create_task_group():  # as the relay reads them
            async for event in events:
                seen.append(event)

    with pytest.RaisesGroup(ConnectionError):
        virtual_run(read())
    assert seen == [{"n": 1}, {"n": 2}]


def test_a_silent_stream_never_times_out_and_is_closed_when_its_reader_is_cancelled(peer):
    client, server = peer
    server.sendall(STREAM)

    async def read():
        with anyio.move_on_after(86400):
            async with client.events("/event") as events:
                await anext(events)
        return asyncio.get_running_loop().time()

    assert virtual_run(read()) == 86400
    assert server.recv(2**16).startswith(b"GET /event ")
    assert server.recv(1) == b""

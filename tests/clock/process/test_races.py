"""The clock never jumps past work. CLOCK_TEST_FULL=1 raises the repeat counts."""

import asyncio
import os
import socket
import subprocess
import sys
import threading

import pytest

from clock import realtime
from clock.loop import running_loop
from clock.process import census

pytestmark = pytest.mark.sandbox

# With this in the sandbox, one wrong jump shows as an hour.
HOURLY = """
def tick():
    while True:
        time.sleep(3600)
threading.Thread(target=tick, daemon=True).start()
"""

RACES = {
    "pipeline": (60, 200, "", "subprocess.run('echo a | cat | wc -l', shell=True, timeout=30, capture_output=True)"),
    "tiny sleep": (3000, 3000, "", "time.sleep(0.0001)"),
    "spin on poll": (
        60,
        400,
        "",
        """child = subprocess.Popen(['true'])
    while child.poll() is None: pass""",
    ),
    "signal from child": (
        60,
        200,
        "signal.signal(signal.SIGUSR1, lambda *_: 1 / 0)",
        """try:
        child = subprocess.Popen(['sh', '-c', 'sleep 0.001; kill -USR1 $PPID']); time.sleep(3600)
    except ZeroDivisionError:
        os.wait()""",
    ),
    "queue": (
        200,
        200,
        "import queue; q = queue.Queue()",
        "threading.Thread(target=q.put, args=[1]).start(); q.get(timeout=3600)",
    ),
    "timer order": (
        200,
        200,
        "",
        """order = []; late, early = (threading.Timer(s, order.append, [s]) for s in (4, 2))
    early.start(); late.start(); late.join(); assert order == [2, 4]""",
    ),
    "terminal": (
        50,
        200,
        "import select, tty; near, far = os.openpty(); tty.setraw(far)\n"
        "subprocess.Popen('cat', stdin=far, stdout=far, stderr=far)",
        "os.write(near, b'x'); assert select.select([near], [], [], 3600)[0]; os.read(near, 1)",
    ),
    "fsync": (200, 200, "file = os.open('f', os.O_CREAT | os.O_WRONLY)", "os.write(file, b'x'); os.fsync(file)"),
}

ECHO_SERVER = """
server = socket.create_server(("127.0.0.1", 8000))
def serve():
    peer, _ = server.accept()
    while peer.recv(1):
        for part in PARTS:
            peer.sendall(part)
threading.Thread(target=serve, daemon=True).start()
client = socket.create_connection(("127.0.0.1", 8000), timeout=30)
reply = client.makefile("rb")
for _ in range(REPEATS):
    client.send(b"?")
    reply.read(sum(map(len, PARTS)))
"""


@pytest.fixture
def load():
    spin = [sys.executable, "-c", "while True: pass"]
    spinners = [subprocess.Popen(spin) for _ in range(min(len(os.sched_getaffinity(0)), 4))]
    yield
    for spinner in spinners:
        spinner.kill()
        spinner.wait()


@pytest.mark.usefixtures("load")
@pytest.mark.parametrize("name", RACES)
def test_no_jump_past_work_under_load(lab, name):
    quick, full, setup, step = RACES[name]
    outcome = lab.python(f"{HOURLY}\n{setup}\nfor _ in range({lab.repeats(quick, full)}):\n    {step}")
    assert (outcome.status, outcome.output) == (0, "")
    assert outcome.seconds < 1800


@pytest.mark.usefixtures("load")
@pytest.mark.parametrize("parts", ["[b'ab']", "[b'a', b'b']", "[b'a'] * 40", "[bytes(5_000_000)]"])
def test_no_jump_past_data_on_the_loopback(lab, parts):
    outcome = lab.python(f"PARTS, REPEATS = {parts}, {lab.repeats(15, 200)}\n{ECHO_SERVER}")
    assert (outcome.status, outcome.output) == (0, "")


def test_the_loopback_is_watched_without_socket_diagnostics_too(lab, monkeypatch):
    monkeypatch.setattr(census, "open_diagnostics", lambda _: None)
    outcome = lab.python(f"PARTS, REPEATS = [b'a', b'b'], 15\n{ECHO_SERVER}\ntime.sleep(3600)")
    assert (outcome.status, outcome.output) == (0, "")
    assert outcome.took(3600)


@pytest.mark.parametrize(
    ("listen_on", "connect_to", "others"),
    [("127.0.0.1", "127.0.0.1", 0), ("::1", "::1", 0), ("::", "127.0.0.1", 0), ("127.0.0.1", "127.0.0.1", 40)],
)
def test_held_back_data_is_seen_on_old_and_new_connections(lab, listen_on, connect_to, others):
    if ":" in listen_on and not socket.has_dualstack_ipv6():
        pytest.skip("this machine has no IPv6")
    outcome = lab.python(f"""
        six = ":" in {listen_on!r}
        family = socket.AF_INET6 if six else socket.AF_INET
        server = socket.create_server(({listen_on!r}, 8000), family=family, dualstack_ipv6=six)
        def connect():
            return socket.create_connection(({connect_to!r}, 8000), timeout=3600), server.accept()[0]
        kept = [connect() for _ in range({others})]
        for _ in range(2):
            client, peer = connect()
            for _ in range(4):
                time.sleep(1)
                client.send(b"?"); peer.recv(1)
                peer.send(b"a"); peer.send(b"b")  # the second waits for an acknowledgement that is put off
                assert client.makefile("rb").read(2) == b"ab"
            client.close()
    """)
    assert (outcome.status, outcome.output) == (0, "")
    assert outcome.seconds < 1800


@pytest.mark.parametrize("before", ["time.sleep(1)", "sum(range(10**6))"])
def test_a_write_that_sends_no_packet_yet_is_seen(lab, before):
    outcome = lab.python(f"""
        server = socket.create_server(("127.0.0.1", 8000))
        client, peer = socket.create_connection(("127.0.0.1", 8000), timeout=3600), server.accept()[0]
        {before}
        peer.send(b"a", socket.MSG_MORE)  # the kernel waits 200 ms for the rest
        assert client.recv(1) == b"a"
    """)
    assert (outcome.status, outcome.output) == (0, "")


def test_data_that_nobody_reads_does_not_stop_the_clock(lab):
    outcome = lab.python("""
        server = socket.create_server(("127.0.0.1", 8000))
        socket.create_connection(("127.0.0.1", 8000), timeout=3600).sendall(bytes(50_000_000))
    """)
    assert "TimeoutError" in outcome.output
    assert outcome.took(3600)


@pytest.mark.usefixtures("load")
def test_no_jump_past_data_between_engine_and_sandbox(lab):
    repeats = lab.repeats(20, 200)

    async def answer(reader, writer):
        for _ in range(repeats):
            async with asyncio.timeout(3600):
                await reader.readexactly(2)
            writer.write(b"a")
            writer.write(b"b")
        writer.close()

    async def main():
        async with lab.sandbox(ports=[8000]) as (_, box), await asyncio.start_server(answer, sock=box.listeners[8000]):
            source = f"""
                client = socket.create_connection(("127.0.0.1", 8000), timeout=3600)
                reply = client.makefile("rb")
                for _ in range({repeats}):
                    client.send(b"x"); client.send(b"y"); assert reply.read(2) == b"ab"
            """
            return await box.run(lab.python_command(source)), running_loop().time()

    finished, seconds = lab.play(main())
    assert finished == (0, "")
    assert seconds < 1800


def test_no_jump_past_data_in_pipes(lab):
    async def main():
        loop = running_loop()
        (their_input, ours), (replies, their_output) = os.pipe(), os.pipe()
        arrived = asyncio.Queue()
        loop.add_reader(replies, lambda: arrived.put_nowait(os.read(replies, 1)))
        async with lab.sandbox() as (_, box):
            await box.spawn(["cat"], stdin=their_input, stdout=their_output)
            for _ in range(500):
                os.write(ours, b"x")
                await asyncio.wait_for(arrived.get(), 3600)
        loop.remove_reader(replies)
        for fd in (their_input, ours, replies, their_output):
            os.close(fd)
        return loop.time()

    assert lab.play(main()) < 1800


def test_a_slow_outside_answer_is_waited_for(lab):
    lab.need("curl")

    async def answer(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        await asyncio.to_thread(realtime.sleep, 1)
        writer.write(b"HTTP/1.0 200 OK\r\n\r\nhello")
        writer.close()

    async def main():
        async with lab.sandbox(ports=[8000]) as (_, box), await asyncio.start_server(answer, sock=box.listeners[8000]):
            return await box.run(["curl", "-s", "-m", "30", "http://127.0.0.1:8000"])

    assert lab.play(main()) == (0, "hello")


def test_a_wait_that_slept_through_a_jump_ends_during_outside_work(lab):
    async def main():
        async with lab.sandbox() as (_, box):
            sleeper = await box.spawn(["sleep", "3600"])
            await asyncio.sleep(3599.5)
            with running_loop().outside_work():
                return await asyncio.wait_for(sleeper.wait(), 20)

    threads = threading.active_count()
    assert lab.play(main()) == 0
    assert threading.active_count() == threads

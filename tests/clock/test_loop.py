import asyncio
import socket
import sys
import threading
from datetime import UTC, datetime, timedelta

import aiosqlite
import anyio
import pytest
from freezegun import freeze_time
from hypothesis import given
from hypothesis import strategies as st

from clock import realtime
from clock.loop import now, running_loop, sleep_until
from simengine import virtual_run


def test_a_year_of_sleep_passes_and_the_value_is_returned():
    async def main():
        await asyncio.sleep(365 * 86400)
        return running_loop().time(), now()

    assert virtual_run(main(), start=datetime(2027, 1, 1, tzinfo=UTC)) == (
        365 * 86400,
        datetime(2028, 1, 1, tzinfo=UTC),
    )


def test_an_exception_reaches_the_caller():
    async def main():
        await asyncio.sleep(5)
        raise KeyError("lost")

    with pytest.raises(KeyError, match="lost"):
        virtual_run(main())


def test_timeouts_of_asyncio_and_anyio_fire_on_virtual_time():
    async def main():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(asyncio.Event().wait(), 3600)
        with pytest.raises(TimeoutError), anyio.fail_after(60):
            await anyio.sleep_forever()
        return running_loop().time()

    assert virtual_run(main()) == 3660


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), max_size=60))
def test_timers_fire_by_time_then_by_insertion_unless_cancelled(timers):
    async def main():
        loop, fired = running_loop(), []
        for index, (when, cancelled) in enumerate(timers):
            handle = loop.call_at(when, lambda index=index: fired.append((loop.time(), index)))
            if cancelled:
                handle.cancel()
        await asyncio.sleep(6)
        return fired

    assert virtual_run(main()) == sorted((when, index) for index, (when, gone) in enumerate(timers) if not gone)


def test_cancelled_timers_do_not_pile_up_and_live_ones_survive_the_purge():
    async def main():
        loop, fired = running_loop(), []
        loop.call_later(1, fired.append, "kept")
        for _ in range(10_000):
            loop.call_later(3600, fired.append, "cancelled").cancel()
        waiting = len(loop._timers)
        await asyncio.sleep(7200)
        return waiting, fired

    waiting, fired = virtual_run(main())
    assert waiting < 1000
    assert fired == ["kept"]


def test_a_time_in_the_past_does_not_turn_the_clock_back():
    async def main():
        await asyncio.sleep(100)
        await sleep_until(now() - timedelta(seconds=50))
        return running_loop().time()

    assert virtual_run(main()) == 100


async def in_executor():
    await asyncio.to_thread(realtime.sleep, 0.05)


async def in_anyio_worker():
    await anyio.to_thread.run_sync(realtime.sleep, 0.05)


async def in_subprocess():
    await (await asyncio.create_subprocess_exec("sleep", "0.05")).wait()


async def in_anyio_subprocess():
    await anyio.run_process(["sleep", "0.05"])


async def in_bare_thread():
    loop, done = running_loop(), asyncio.Event()
    threading.Timer(0.05, loop.call_soon_threadsafe, [done.set]).start()
    await done.wait()


async def in_database():
    async with aiosqlite.connect(":memory:") as database:
        await database.create_function("pause", 0, lambda: realtime.sleep(0.05))
        await database.execute_fetchall("SELECT pause()")


linux_only = pytest.mark.skipif(sys.platform != "linux", reason="other systems do not show what a thread waits for")


@pytest.mark.parametrize(
    "work",
    [
        *(in_executor, in_anyio_worker, in_subprocess, in_anyio_subprocess),
        *(pytest.param(work, marks=linux_only) for work in (in_bare_thread, in_database)),
    ],
)
def test_the_clock_stands_still_during_outside_work_and_moves_on_afterwards(work):
    async def main():
        ticker = asyncio.create_task(asyncio.sleep(0.001))
        await asyncio.wait_for(work(), 3600)
        during = running_loop().time(), ticker.done()
        await asyncio.sleep(86400)
        return during, running_loop().time()

    assert virtual_run(main()) == ((0, False), 86400)


def test_the_clock_stands_still_for_a_server_that_is_not_on_the_loop():
    def serve():
        with listener.accept()[0] as connection:
            realtime.sleep(0.05)
            connection.sendall(b"hi")

    async def main():
        reader, writer = await asyncio.open_connection(*listener.getsockname())
        reply = await asyncio.wait_for(reader.read(), 3600)
        writer.close()
        return reply, running_loop().time()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve).start()  # older than the loop, so only the connection shows the work
        assert virtual_run(main()) == (b"hi", 0)


def test_a_server_on_the_loop_sleeps_on_virtual_time():
    async def answer(reader, writer):
        await asyncio.sleep(3600)
        writer.write(b"late")
        writer.close()

    async def main():
        async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
            reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
            reply = await asyncio.wait_for(reader.read(), 7200)
            writer.close()
        return reply, running_loop().time()

    assert virtual_run(main()) == (b"late", 3600)


def test_a_timeout_on_work_that_never_ends_still_fires():
    async def main():
        child = await asyncio.create_subprocess_exec("sleep", "1000")
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(child.wait(), 0.02)
        child.kill()
        await child.wait()

    virtual_run(main(), patience=0.02)


def test_freezegun_moves_neither_clock():
    async def main():
        before = realtime.monotonic()
        with freeze_time("1999-01-01"):
            await asyncio.sleep(60)
            return running_loop().time(), 0 < realtime.monotonic() - before < 60

    assert virtual_run(main()) == (60, True)

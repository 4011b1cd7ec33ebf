"""What asyncio documents, checked on its own loop and on ours."""

import asyncio
import contextvars
import math
import signal
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from clock import realtime
from clock.loop import VirtualLoop

NAME = contextvars.ContextVar("name", default="unset")
schedulers = pytest.mark.parametrize(
    "schedule",
    [
        lambda loop, *call, **options: loop.call_soon(*call, **options),
        lambda loop, *call, **options: loop.call_later(0, *call, **options),
        lambda loop, *call, **options: loop.call_at(loop.time(), *call, **options),
    ],
    ids=["soon", "later", "at"],
)


@pytest.fixture(params=["asyncio", "virtual", "virtual-debug"])
def loop(request):
    made = asyncio.SelectorEventLoop() if request.param == "asyncio" else VirtualLoop()
    made.set_debug(request.param == "virtual-debug")
    yield made
    made.close()


def drain(loop):
    loop.run_until_complete(asyncio.sleep(0.001))


@schedulers
def test_a_callback_runs_in_the_given_context_or_a_copy_of_the_present_one(loop, schedule):
    seen, given = [], contextvars.Context()
    token = NAME.set("then")
    schedule(loop, lambda: (seen.append(NAME.get()), NAME.set("lost")))
    schedule(loop, NAME.set, "given", context=given)
    NAME.reset(token)
    drain(loop)
    assert (seen, given[NAME], NAME.get()) == (["then"], "given", "unset")


@schedulers
def test_an_exception_goes_to_the_handler_and_a_cancelled_callback_never_runs(loop, schedule):
    reports, ran = [], []
    loop.set_exception_handler(lambda _, details: reports.append(details))
    failing, cancelled = schedule(loop, divmod, 1, 0), schedule(loop, ran.append, "cancelled")
    schedule(loop, ran.append, "kept")
    cancelled.cancel()
    cancelled.cancel()
    drain(loop)
    (report,) = reports
    assert (report["handle"], type(report["exception"]), ran) == (failing, ZeroDivisionError, ["kept"])
    assert ("divmod(" in report["message"], "cancelled" in repr(cancelled)) == (True, True)
    assert (failing.cancelled(), cancelled.cancelled()) == (False, True)


def test_stop_ends_the_present_batch_and_leaves_the_next_for_later(loop):
    ran = []
    loop.call_soon(loop.stop)
    loop.call_soon(lambda: (ran.append(1), loop.call_soon(ran.append, 2)))
    loop.run_forever()
    assert ran == [1]
    loop.stop()
    loop.run_forever()
    assert ran == [1, 2]


def test_a_timer_tells_its_time(loop):
    before = loop.time()
    assert before + 5 <= loop.call_later(5, print).when() <= loop.time() + 5
    assert (loop.call_at(7, print).when(), loop.call_later(math.inf, print).when()) == (7, math.inf)


@pytest.mark.parametrize("loop", ["virtual", "virtual-debug"], indirect=True)  # asyncio's own varies by version
def test_a_delay_that_is_not_a_number_is_over_at_once(loop):
    done = loop.create_future()
    loop.call_later(math.nan, done.set_result, "fired")
    assert loop.run_until_complete(done) == "fired"


@schedulers
def test_closing_discards_callbacks_and_refuses_more(loop, schedule):
    waiting = weakref.ref(schedule(loop, print))
    loop.close()
    assert waiting() is None
    with pytest.raises(RuntimeError, match="closed"):
        schedule(loop, print)


@schedulers
def test_debug_mode_refuses_a_coroutine_and_a_call_from_another_thread(loop, schedule):
    async def main():
        with pytest.raises(TypeError, match="coroutines cannot be used"):
            schedule(loop, main)
        with ThreadPoolExecutor(1) as pool, pytest.raises(RuntimeError, match="Non-thread-safe"):
            pool.submit(schedule, loop, print).result()

    loop.set_debug(True)
    loop.run_until_complete(main())


def test_debug_mode_names_a_slow_task(loop, caplog):
    async def dawdle():
        realtime.sleep(0.002)

    loop.set_debug(True)
    loop.slow_callback_duration = 0.001
    loop.run_until_complete(dawdle())
    assert any("dawdle" in line and " took " in line for line in caplog.messages)


def test_a_signal_is_handled_before_any_time_is_skipped(loop):
    async def main():
        caught, began = asyncio.Event(), loop.time()
        loop.add_signal_handler(signal.SIGUSR1, caught.set)
        signal.raise_signal(signal.SIGUSR1)
        await asyncio.wait_for(caught.wait(), 3600)
        return loop.time() - began

    assert loop.run_until_complete(main()) < 3600


@pytest.mark.parametrize("cancel_after", [None, 0])
def test_a_sleeper_wakes_one_turn_after_its_timer_in_its_own_context(loop, cancel_after):
    seen = []

    async def sleeper():
        NAME.set("sleeper")
        try:
            seen.append(await asyncio.sleep(0.001, "result"))
        except asyncio.CancelledError:
            seen.append("cancelled")
        seen.append(NAME.get())

    def take_turns(task, turn):
        seen.append(turn)
        if turn == cancel_after:
            task.cancel()
        if turn < 2:
            loop.call_soon(take_turns, task, turn + 1)

    loop.time = lambda: moment  # asyncio's own clock must stand still too, so that both timers are due in one turn
    moment = 0
    task = loop.create_task(sleeper())
    loop.run_until_complete(asyncio.sleep(0))
    loop.call_at(0.001 + 1e-12, take_turns, task, 0)
    moment = loop._now = 1
    loop.run_until_complete(task)
    assert seen[:4] == [0, "cancelled" if cancel_after == 0 else "result", "sleeper", 1]


def test_a_sleeper_wakes_wherever_a_signal_handler_cancels_it(loop):
    def cancel_at_line(count, task):
        def trace(frame, event, _):
            nonlocal count
            if event == "line" and frame.f_code.co_name == "_run_once" and (count := count - 1) == 0:
                task.cancel()
            return trace

        return trace

    for count in range(1, 120):
        task, tracer = loop.create_task(asyncio.sleep(1e-6)), sys.gettrace()
        sys.settrace(cancel_at_line(count, task))
        try:
            loop.run_until_complete(asyncio.wait([task], timeout=5))
        finally:
            sys.settrace(tracer)
        assert task.done(), count

"""A lone poller moves the clock itself, and never past work that it has set off."""

import asyncio
import os
import platform
import signal

import pytest

from clock.loop import running_loop

pytestmark = [
    pytest.mark.sandbox,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 has leases"),
]

POLLS = {
    "sleep": "time.sleep(1)",
    "event": "event.wait(1)",
    "select": "select.select([pipe], [], [], 1)",
    "poll": "poller.poll(1000)",
    "asyncio": "loop.run_until_complete(asyncio.sleep(1))",
    "a look at a file": "time.sleep(1); os.path.exists('stop')",
}
SET_UP = """
import asyncio, select
event, loop, poller, (pipe, into_pipe) = threading.Event(), asyncio.new_event_loop(), select.poll(), os.pipe()
poller.register(pipe)
def idle(count=100):
    for _ in range(count):
        time.sleep(1)
"""


@pytest.mark.parametrize("way", POLLS)
def test_a_lone_poller_needs_few_jumps(lab, way):
    outcome = lab.python(f"{SET_UP}\nfor _ in range(20_000): {POLLS[way]}")
    assert outcome.took(20_000)
    assert outcome.clock.jumps < 2000


@pytest.mark.parametrize(
    ("wait", "hand_over"),
    [
        ("event.wait()", "event.set()"),
        ("os.read(pipe, 1)", "os.write(into_pipe, b'x')"),
        ("os.read(pipe, 1)", "os.close(into_pipe)"),
        ("event.wait(); sum(range(10**6))", "event.set(); time.sleep(0)"),
        ("signal.sigwait([signal.SIGUSR1])", "os.kill(os.getpid(), signal.SIGUSR1)"),
    ],
)
def test_a_thread_that_the_holder_wakes_runs_before_time_moves_on(lab, wait, hand_over):
    outcome = lab.python(f"""{SET_UP}
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
def work():
    {wait}
    print(time.time() - handed_over)
threading.Thread(target=work).start()
idle()
handed_over = time.time()
{hand_over}
idle(5000)
""")
    assert outcome.numbers[0] < 1


def test_what_is_ready_ends_a_leased_wait(lab):
    outcome = lab.python(f"""{SET_UP}
os.write(into_pipe, b"x"); event.set()
for poll in {[*POLLS.values()][1:4]}:
    idle(); began = time.time(); eval(poll); print(time.time() - began < 0.9)
""")
    assert outcome.words == ["True"] * 3


def test_the_engine_hears_the_holder_at_once_and_its_own_timers_are_kept(lab):
    async def main():
        loop, heard = running_loop(), []
        ours, theirs = os.pipe()
        loop.add_reader(ours, lambda: heard.append((os.read(ours, 1), loop.time())))
        async with lab.sandbox() as (_, box):
            await box.spawn(
                lab.python_command(f"{SET_UP}\nidle(5000); os.write(1, b'x'); time.sleep(0); idle(9000)"), stdout=theirs
            )
            await asyncio.sleep(7000.5)
            ended = loop.time()
        loop.remove_reader(ours)
        os.close(ours)
        os.close(theirs)
        return heard[0][1], ended

    assert lab.play(main()) == pytest.approx((5001, 7001.5), abs=1)


def test_a_file_written_after_leased_waits_has_its_time(lab):
    outcome = lab.python(f"""{SET_UP}
made = []
for name in "abc":
    idle(3000); open(name, "w").close(); made.append(time.time())
idle()
print(*(os.stat(name).st_mtime - moment for name, moment in zip("abc", made)))
""")
    assert outcome.numbers == pytest.approx([0] * 3, abs=1)


@pytest.mark.parametrize(
    "before",
    ["signal.signal(signal.SIGSYS, lambda *_: print('trapped'))", "signal.pthread_sigmask(0, [signal.SIGSYS])"],
)
def test_a_program_that_has_its_own_use_for_sigsys_is_left_alone(lab, before):
    outcome = lab.python(f"{SET_UP}\n{before}\nidle(); os.getppid()")
    assert (outcome.status, outcome.output) == (0, "")


def test_sigsys_still_ends_a_program(lab):
    assert lab.python(f"{SET_UP}\nidle(); os.kill(os.getpid(), signal.SIGSYS); idle()").status == -signal.SIGSYS


def test_a_handler_that_blocks_all_signals_is_safe(lab):
    outcome = lab.case("fault_between_sleeps")
    assert (outcome.status, outcome.output) == (0, "")
    assert outcome.took(3600)


def test_a_signal_from_the_engine_reaches_a_holder_that_computes(lab):
    lab.need("node")  # whose handlers block all signals

    async def main():
        async with lab.sandbox() as (_, box):
            source = "let n = 0; setInterval(() => { if (++n == 100) for (;;); }, 1000)"
            process = await box.spawn(["node", "-e", source])
            await asyncio.sleep(100.5)
            box.signal(process, signal.SIGTERM)
            return await process.wait()

    assert lab.play(main()) == -signal.SIGTERM


@pytest.mark.parametrize("between", ["pass", "os.getppid()"])
def test_a_wait_ends_a_little_late_as_on_a_real_kernel(lab, between):
    """Or a program that sleeps until the next minute would, through rounding, wake in the one before."""
    outcome = lab.python(f"""
        def late():
            due = time.monotonic() + 1
            time.sleep(1)
            return time.monotonic() - due
        lates = []
        for _ in range(1000):
            lates.append(late()); {between}
        print(min(lates))
    """)
    assert outcome.numbers[0] >= 50e-6

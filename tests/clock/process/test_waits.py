"""Every way of waiting ends at the right virtual time."""

import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import clock.process
from clock.process.driver import SHIM_FLAGS
from simengine._base.cache import find_compiler

pytestmark = pytest.mark.sandbox

HOUR_LONG_CASES = """
    pselect thrd_sleep usleep epoll_wait absolute_sleep fortified_poll ppoll_all_masked handlers_reset
    select_remaining_time select_small_set errno_kept sigtimedwait socket_timeouts
    mutex_timedlock rwlock_timedlock timedjoin monotonic_condition c11_condition semaphore system_v_semaphore
    message_queue futex alarm_interrupts_sleep alarm_remaining_time interval_timer posix_timer posix_timer_thread
    timerfd timerfd_counts_expirations closed_timerfd alarm_not_inherited
    exec_from_thread cancel_sleeper cancel_300_conditions longjmp_from_sleep sleep_in_handler stray_wake
""".split()  # noqa: SIM905


def test_the_shim_compiles_without_warnings(tmp_path):
    folder = Path(clock.process.__file__).parent
    strict = [find_compiler(), "-O2", "-Wall", "-Wextra", "-o", tmp_path / "built"]
    libraries = [[*folder.glob(f"{part}/*.c"), *SHIM_FLAGS] for part in ("shim", "conductor")]
    for words in (*libraries, [folder / "diag.c"]):
        done = subprocess.run([*strict, *words], capture_output=True, text=True, check=False)
        assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("linking", ["-pie", "-static"])
@pytest.mark.parametrize("name", HOUR_LONG_CASES)
def test_c_library(lab, name, linking):
    lab.program(linking)
    outcome = lab.run(["/opt/cases", name])
    assert (outcome.status, outcome.output) == (0, "")
    assert outcome.took(3600)


def test_bad_timeouts_are_refused_as_usual(lab):
    outcome = lab.case("bad_arguments")
    assert outcome.status == 0
    assert outcome.took(0)


@pytest.mark.parametrize("year", [1999, 2020, 2050, 2200])
@pytest.mark.parametrize("name", ["timedjoin", "semaphore", "timerfd"])
def test_absolute_deadlines_in_any_year(lab, year, name):
    lab.start = datetime(year, 6, 1, tzinfo=UTC)
    outcome = lab.case(name)
    assert outcome.status == 0
    assert outcome.took(3600)


@pytest.mark.parametrize(
    ("needs", "script", "status", "seconds"),
    [
        ("timeout", "timeout 3600 sleep 7200", 124, 3600),
        ("timeout", "timeout -k 60 3600 bash -c 'trap \"\" TERM; sleep 7200' & wait $! 2>/dev/null", 137, 3660),
        ("timeout", "timeout 3600 sleep infinity", 124, 3600),
        ("timeout", "mkfifo fifo; timeout 500 cat fifo", 124, 500),
        ("bash", "mkfifo fifo; read -t 500 <> fifo", 142, 500),
        ("bash", "trap 'exit 5' USR1; (sleep 60; kill -USR1 $$) & sleep 3600 & wait $!", 5, 60),
        ("bash", "sleep 3600 & sleep 60; kill $!; wait $!", 143, 60),
        ("bash", "sleep 60; exit 7", 7, 60),
        ("flock", "flock lock sleep 3600 & sleep 1; flock -w 60 lock true", 1, 61),
        ("tail", "touch log; (sleep 300; echo x >> log) & grep -q x <(tail -f log)", 0, 300),
        ("perl", "perl -e '$SIG{ALRM} = sub { exit 3 }; alarm 60; sleep 3600'", 3, 60),
        ("perl", "perl -e 'sleep 60; select(undef, undef, undef, 60)'", 0, 120),
        ("perl", "perl -e 'alarm 600; sleep 60; exec qw(sleep 3600)'; exit $?", 142, 600),
        (
            "sqlite3",
            "(echo 'begin exclusive;'; sleep 3600) | sqlite3 db & sleep 1; sqlite3 -cmd '.timeout 20000' db 'vacuum'",
            5,
            21,
        ),
    ],
)
def test_shell_tools(lab, needs, script, status, seconds):
    lab.need(needs)
    outcome = lab.bash(script)
    assert outcome.status == status, outcome.output
    assert outcome.took(seconds)


PYTHON_WAITS = {
    "alarm": "signal.signal(signal.SIGALRM, lambda *_: 1 / 0); signal.alarm(600); signal.pause()",
    "socket": "a, b = socket.socketpair(); a.settimeout(600); a.recv(1)",
    "subprocess": "subprocess.run(['sleep', '3600'], timeout=600, capture_output=True)",
    "queue": "import queue; queue.Queue().get(timeout=600)",
    "asyncio": "import asyncio; asyncio.run(asyncio.wait_for(asyncio.Event().wait(), 600))",
    "sched": "import sched; s = sched.scheduler(); s.enter(600, 0, lambda: 1 / 0); s.run()",
    "timer": "t = threading.Timer(600, int); t.start(); t.join(); 1 / 0",
    "multiprocessing": "import multiprocessing; 1 / multiprocessing.Semaphore(0).acquire(timeout=600)",
}


@pytest.mark.parametrize("name", PYTHON_WAITS)
def test_python(lab, name):
    lab.start = datetime(2050, 1, 1, tzinfo=UTC)
    outcome = lab.python(PYTHON_WAITS[name])
    assert any(word in outcome.output.splitlines()[-1] for word in ("ZeroDivision", "Timeout", "Empty"))
    assert outcome.took(600)


NODE_WAITS = {
    "timer": "setTimeout(done, 600e3)",
    "interval": "let n = 0; setInterval(() => ++n == 10 && done(), 60e3)",
    "execSync": "try { require('child_process').execSync('exec sleep 3600', {timeout: 600e3}) } catch { done() }",
    "atomics": "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 600e3); done()",
    "worker": "new (require('worker_threads').Worker)('setTimeout(() => {}, 600e3)', {eval: true}).on('exit', done)",
    "fetch": """require('net').createServer(() => {}).listen(8000, '127.0.0.1', () => setTimeout(
        () => fetch('http://127.0.0.1:8000', {signal: AbortSignal.timeout(60e3)}).catch(done), 540e3))""",
}


@pytest.mark.parametrize("name", NODE_WAITS)
def test_node(lab, name):
    lab.need("node")
    outcome = lab.run(["node", "-e", f"const done = () => process.exit(9); {NODE_WAITS[name]}"])
    assert outcome.status == 9, outcome.output
    assert outcome.took(600)


def test_curl_gives_up_on_a_silent_server(lab):
    lab.need("curl")
    outcome = lab.python("""
        server = socket.create_server(("127.0.0.1", 8000))
        sys.exit(subprocess.run(["curl", "-s", "-m", "300", "http://127.0.0.1:8000"]).returncode)
    """)
    assert outcome.status == 28
    assert outcome.took(299)


WAYS = {
    "sleep": "time.sleep({})",
    "event": "threading.Event().wait({})",
    "select": "select.select([], [], [], {})",
    "poll": "select.poll().poll({} * 1000)",
    "epoll": "select.epoll().poll({})",
    "signal": "signal.sigtimedwait([signal.SIGUSR1], {})",
    "child": "subprocess.run(['sleep', '{}'])",
    "timeout": "subprocess.run(['timeout', '{}', 'sleep', 'infinity'])",
}
waits = st.tuples(st.sampled_from(sorted(WAYS)), st.integers(1, 5000).map(lambda n: 20 * n))


@settings(max_examples=20)
@given(threads=st.lists(st.lists(waits, min_size=1, max_size=5), min_size=1, max_size=5))
def test_random_programs_end_when_predicted(new_lab, threads):
    lines = ["import select", "began, ends = time.time(), {}"]
    for index, steps in enumerate(threads):
        body = "; ".join(WAYS[way].format(seconds) for way, seconds in steps)
        lines += [f"def run(): {body}; ends[{index}] = time.time() - began", "threading.Thread(target=run).start()"]
    lines += ["for thread in threading.enumerate()[1:]: thread.join()", "print(*(ends[i] for i in sorted(ends)))"]
    predicted = [sum(seconds for _, seconds in steps) for steps in threads]
    outcome = new_lab().python("\n".join(lines))
    assert [end // 10 * 10 for end in outcome.numbers] == predicted
    assert outcome.took(max(predicted))

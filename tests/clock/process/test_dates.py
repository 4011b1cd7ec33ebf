"""What programs read: dates, uptime and file times."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import simengine
from arms.sandbox import Mount
from clock import realtime
from clock.process import binaries, native
from clock.process.native import SECOND

pytestmark = pytest.mark.sandbox

DAY = 86400
TICK = SECOND // 250  # of file stamps, on kernels before 6.13
DAILY_JOB = "while not time.sleep(86400 - (time.time() - 32400) % 86400): say('dana', 'Good morning')"


@pytest.mark.parametrize("year", [2020, 2040])
@pytest.mark.parametrize(
    ("needs", "script"),
    [
        ("date", "date +%s"),
        ("env", "env -i date +%s"),
        ("sqlite3", """sqlite3 :memory: "select strftime('%s', 'now')" """),
        ("git", "git init -q; git -c user.name=a -c user.email=a@b commit -qm a --allow-empty; git log --format=%ct"),
        ("node", "node -p 'Date.now() / 1000'"),
        ("node", """node -p 'fs.writeFileSync("f", ""); fs.statSync("f").mtimeMs / 1000'"""),
        ("stat", "touch f; stat -c %Y f"),
        ("perl", """touch f; perl -e 'print +(stat "f")[9]'"""),
    ],
)
def test_the_date(lab, year, needs, script):
    lab.need(needs)
    lab.start = datetime(year, 1, 1, tzinfo=UTC)
    outcome = lab.bash(f"sleep {DAY}; {script}")
    assert float(outcome.words[-1]) == pytest.approx(lab.start.timestamp() + DAY, abs=10)


def test_c_clocks_and_uptime(lab):
    lab.program()
    outcome = lab.bash(f"for _ in 1 2; do /opt/cases print_clocks; cut -d' ' -f1 /proc/uptime; sleep {DAY}; done")
    before, after = outcome.numbers[:5], outcome.numbers[5:]
    assert before[:3] == pytest.approx([lab.start.timestamp()] * 3, abs=10)
    assert [late - early for early, late in zip(before, after, strict=True)] == pytest.approx([DAY] * 5, abs=10)


@pytest.mark.parametrize(
    ("needs", "script"), [("uptime", 'date -d "$(uptime -s)" +%s'), ("node", "node -p 'Date.now()/1e3 - os.uptime()'")]
)
def test_the_time_of_boot_stays_put(lab, needs, script):
    lab.need(needs)
    before, after = lab.bash(f"{script}; sleep {DAY}; {script}").numbers
    assert after == pytest.approx(before, abs=5)


def test_the_zone_is_a_link(lab):
    outcome = lab.bash("readlink /etc/localtime; env -i date +%H", zone="America/New_York")
    assert outcome.words[0].endswith("/America/New_York")
    assert outcome.words[1] == "03"


def test_a_new_file_is_fresh_and_then_ages(lab):
    outcome = lab.bash(f"touch f; find f -mtime +1; echo later; sleep {3 * DAY}; find f -mtime +1")
    assert outcome.words == ["later", "f"]


@pytest.mark.parametrize("grain", [1, TICK])
@pytest.mark.parametrize("gap", [5, DAY])
def test_files_on_both_sides_of_a_jump(lab, monkeypatch, grain, gap):
    monkeypatch.setattr(native, "STAMP_GRAIN", grain)
    outcome = lab.python(f"""
        written = []
        for name in map(str, range(50)):
            with open(name, "w") as file:
                file.write("x")
            written.append(time.time())
            time.sleep({gap})
        print(*(os.stat(str(name)).st_mtime - moment for name, moment in enumerate(written)))
    """)
    assert outcome.numbers == pytest.approx([0] * 50, abs=2)


@pytest.mark.parametrize("start", [datetime(2020, 1, 1, tzinfo=UTC), datetime(2040, 1, 1, tzinfo=UTC), None])
def test_make_builds_once(lab, start):
    lab.need("make")
    lab.start = start or datetime.fromtimestamp(realtime.time_ns() / SECOND, UTC) + timedelta(hours=1)
    outcome = lab.bash("""
        printf 'out: src\\n\\t@echo built; touch out\\n' > Makefile
        touch -d '1 hour ago' src; make -s; make -s; sleep 60; make -s; echo edit; touch src; make -s
    """)
    assert outcome.words == ["built", "edit", "built"]


def test_a_time_that_was_set_reads_back_equal(lab):
    real = realtime.time_ns()
    moments = [0, -5 * SECOND - 1, real, real + SECOND // 10, real + 9 * DAY * SECOND, 4102444800 * SECOND + 7]
    outcome = lab.python(f"""
        time.sleep({DAY})
        moments = [*{moments}, time.time_ns(), time.time_ns() - 3600 * 10**9]
        for name, moment in enumerate(moments):
            open(str(name), "w").close()
            os.utime(str(name), ns=(moment, moment))
        for _ in range(2):
            print([os.stat(str(name)).st_mtime_ns for name in range(len(moments))] == moments)
            subprocess.run("sleep {DAY}; for f in ?; do cp -p $f copy; mv copy $f; done", shell=True)
    """)
    assert outcome.words == ["True", "True"]


def test_older_files_keep_their_times(lab, tmp_path):
    (older := tmp_path / "older").touch()
    lab.mounts.append(Mount(older, "/opt/older"))
    outcome = lab.python(f"for _ in 1, 2: print(os.stat('/opt/older').st_mtime_ns); time.sleep({DAY})")
    assert outcome.words == [str(older.stat().st_mtime_ns)] * 2


def test_file_times_survive_the_thinning_of_history(lab, monkeypatch):
    monkeypatch.setattr(native, "ERAS", 64)
    outcome = lab.python("""
        def idle():
            for _ in range(300):
                time.sleep(100); os.getppid()  # the call makes each sleep a jump of its own
        idle(); open("read", "w").close(); first = os.stat("read").st_mtime_ns
        idle(); os.write(os.open("written", os.O_CREAT | os.O_WRONLY), b"x"); written = time.time()
        idle(); open("empty", "w").close(); made = time.time()
        idle()
        print(os.stat("read").st_mtime_ns - first)
        print(written - os.stat("written").st_mtime, made - os.stat("empty").st_mtime)
    """)
    assert (outcome.numbers, outcome.clock.has_blurred) == (pytest.approx([0, 0, 0], abs=2), False)
    assert outcome.numbers[0] == 0


def run_daily(arm, tmp_path, **settings):
    return simengine.run(Path(__file__).with_name("programs") / "daily.yaml", arm=arm, out=tmp_path, **settings).runs[0]


@pytest.mark.parametrize("outcome", ["pass", "fail"])
def test_a_verdict_after_a_file_time_that_was_lost_is_an_error(bot, monkeypatch, tmp_path, outcome):
    monkeypatch.setattr(native, "ERAS", 64)
    source = f"""
        hear()
        for name in map(str, range(200)):
            time.sleep(100); open(name, "w").close()
        [os.stat(str(name)) for name in range(COUNT)]
        {DAILY_JOB if outcome == "pass" else ""}
        sys.stdin.read()
    """
    unread, read = (run_daily(bot(source.replace("COUNT", count)), tmp_path) for count in "09")
    assert (unread.outcome, read.outcome, "a file looked older than it was" in read.reason) == (outcome, "error", True)
    assert simengine.rescore(read.path).runs == (read,)


@pytest.mark.parametrize(
    ("job", "vouches", "outcome"), [("", False, "error"), ("", True, "fail"), (DAILY_JOB, False, "pass")]
)
def test_a_miss_is_an_error_where_the_counter_cannot_be_watched(bot, monkeypatch, tmp_path, job, vouches, outcome):
    monkeypatch.setattr(binaries, "can_trace", lambda: False)
    result = run_daily(bot(f"hear()\n{job}\nsys.stdin.read()"), tmp_path, set={"arm.vouches_for_waits": vouches})
    assert (result.outcome, "cycle counter" in result.reason) == (outcome, outcome == "error")
    assert simengine.rescore(result.path).runs == (result,)


@pytest.mark.parametrize("change", ["open(name, 'w').close()", "os.mkdir(name)", "os.symlink('/', name)"])
def test_coarse_stamps_of_files_that_were_never_written(lab, monkeypatch, change):
    monkeypatch.setattr(native, "STAMP_GRAIN", TICK)
    outcome = lab.python(f"""
        made = []
        for name in map(str, range(20)):
            {change}
            made.append(time.time())
            for _ in range(5): time.sleep(20)
        print(*(os.lstat(str(name)).st_mtime - moment for name, moment in enumerate(made)))
    """)
    assert outcome.numbers == pytest.approx([0] * 20, abs=2)


def test_history_has_room_even_if_every_era_is_read(lab, monkeypatch):
    monkeypatch.setattr(native, "ERAS", 64)
    outcome = lab.python("""
        for _ in range(1000):
            time.sleep(100); open("file", "w").close()
            assert abs(os.stat("file").st_mtime - time.time()) < 2
    """)
    assert (outcome.status, outcome.output) == (0, "")

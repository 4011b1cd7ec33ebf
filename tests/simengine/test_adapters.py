import asyncio
import json
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from pathlib import Path

import pydantic
import pytest

import simengine

EXAMPLES = Path(__file__).parents[2] / "examples"
TARGET = "standing/recurring_report"

HEAD = """\
import asyncio, sys, threading, time
import simengine

class Mine(simengine.Arm):
    needs_model = False
    async def start(self, desk):
"""


@pytest.fixture
def adapter(tmp_path):
    """Turns the body of `start` into an arm."""

    def make(body, file="mine.py"):
        (tmp_path / file).write_text(HEAD + textwrap.indent(body, " " * 8))
        return f"{tmp_path / file}:Mine"

    return make


def said(result):
    events = simengine.read_events(result.path)
    return [event.text for event in events if event.kind == "message" and event.actor == "assistant"]


@pytest.mark.parametrize(("plan", "outcome"), [("ideal", "pass"), ("yearly", "fail"), ("gated", "unsupported")])
def test_the_example_adapter(report, plan, outcome):
    result = report(arm=f"{EXAMPLES}/adapter.py:Assistant", model=f"scripted:{plan}", zone="America/New_York")
    assert result.outcome == outcome, result.reason


@pytest.mark.sandbox
def test_the_example_bot_is_short_and_passes_across_a_clock_change(report):
    assert len((EXAMPLES / "bot.py").read_text().splitlines()) < 40
    assert report(arm=f"cmd:python3 {EXAMPLES}/bot.py", zone="America/New_York").reason == "4 of 4 correct"


def test_a_listener_that_nothing_would_run_is_an_error(report, adapter):
    result = report(arm=adapter("async def answer(message): pass\ndesk.chat.listen(answer)"))
    assert (result.outcome, "desk.spawn" in result.reason) == ("error", True)


@pytest.mark.parametrize("lacks", [{"schedular"}, {"Scheduler"}, "scheduler"])
def test_a_slip_in_what_an_arm_lacks_is_refused(report, lacks):
    with pytest.raises(simengine.UsageError, match="'scheduler'"):
        report(arm=type("Slip", (Clocks,), {"lacks": lacks}))


@pytest.mark.parametrize("prefix", ["", "python "])
def test_a_program_given_without_cmd_is_not_run_on_the_host(report, tmp_path, prefix):
    (tmp_path / "bot.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(simengine.UsageError, match='--arm "cmd:python '):
        report(arm=f"{prefix}{tmp_path}/bot.py")
    assert not (tmp_path / "ran").exists()


class Clocks(simengine.Arm):
    needs_model = False

    async def start(self, desk):
        desk.chat.listen(lambda message: desk.chat.say("team", f"{time.time():.0f}"))
        desk.spawn(self.read_later(desk))

    async def read_later(self, desk):
        began = time.monotonic()
        await asyncio.sleep(86400)

        class Stamp(pydantic.BaseModel):
            at: datetime
            day: date
            message: simengine.Message | None = None

        stamp = Stamp(at=datetime.now().astimezone(), day=date.today())  # noqa: DTZ011
        in_thread = await asyncio.to_thread(lambda: time.time() - desk.now().timestamp())
        engine_class = pydantic.TypeAdapter(type(desk.now())).validate_python(desk.now())
        desk.chat.say("team", f"{stamp.at} {stamp.day} {time.monotonic() - began} {in_thread} {engine_class}")


def test_a_class_reads_virtual_time_and_real_time_comes_back(report):
    before = time.time()
    result = report(arm=Clocks, start="2031-03-03", zone="Asia/Tokyo", weeks=1)
    assert said(result) == [
        f"{datetime(2031, 3, 3, 5, tzinfo=UTC).timestamp():.0f}",
        "2031-03-04 05:00:00+00:00 2031-03-04 86400.0 0.0 2031-03-04 05:00:00+00:00",
    ], result.reason
    assert result.arm == json.loads((result.path / "manifest.json").read_text())["settings"]["arm"] == "Clocks"
    assert before < time.time() < before + 3600
    assert datetime.__name__ == "datetime"


def test_files_beside_an_adapter_shadow_nothing(cli, tmp_path, adapter):
    (tmp_path / "scorers.py").write_text("WORD = 'relative'")
    (tmp_path / "neighbour.py").write_text("WORD = 'plain'")
    adapter("from . import scorers\nimport neighbour\ndesk.chat.say('team', scorers.WORD + neighbour.WORD)", "clock.py")
    (run,) = json.loads(cli("run", TARGET, "--arm", "clock.py:Mine", "--json").stdout)["runs"]
    assert (run["arm"], run["outcome"], run["evidence"]) == ("clock.py:Mine", "fail", "none")
    assert "relativeplain" in cli("events", run["path"]).stdout


def test_entry_points_are_listed_and_run(cli, tmp_path, adapter):
    adapter("pass", "packaged.py")
    (metadata := tmp_path / "packaged-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: packaged\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[simengine.arms]\nmine = packaged:Mine\nbroken = absent:Arm\n")
    env = {"PYTHONPATH": str(tmp_path)}
    summaries = {arm["name"]: arm["summary"] for arm in json.loads(cli("list", "--json", env=env).stdout)["arms"]}
    assert summaries["mine"] == "packaged:Mine"
    assert "No module named 'absent'" in summaries["broken"]
    assert json.loads(cli("run", TARGET, "--arm", "mine", "--json", env=env).stdout)["runs"][0]["arm"] == "mine"


@pytest.mark.parametrize(
    ("source", "name", "says"),
    [
        (None, ":Mine", "No such file"),
        ("def broken(:", ":Mine", "SyntaxError"),
        ("\nimport absent", ":Mine", "line 2: ModuleNotFoundError"),
        ("raise SystemExit(0)", ":Mine", "SystemExit"),
        (HEAD + "        pass", ":Min", "has no class 'Min'; try: Mine"),
        (HEAD + "        pass", "", r"as in .*mine.py:Mine"),
        ("class Mine: pass", ":Mine", "not a subclass of simengine.Arm"),
        ("import simengine\nclass Mine(simengine.ExternalArm): pass", ":Mine", "must define boot"),
        (HEAD.replace("async def", "def") + "        pass", ":Mine", "async def"),
        (HEAD + "        pass\n    def __init__(self): pass", ":Mine", "cannot make the arm"),
    ],
)
def test_an_adapter_that_cannot_be_loaded_is_bad_usage(report, tmp_path, source, name, says):
    if source:
        (tmp_path / "mine.py").write_text(source)
    with pytest.raises(simengine.UsageError, match=says) as raised:
        report(arm=f"{tmp_path}/mine.py{name}")
    assert "\n" not in str(raised.value)


def later(statement, how="desk.spawn"):
    return f"async def work():\n    await asyncio.sleep(60)\n    {statement}\nself.task = {how}(work())"


@pytest.mark.parametrize(
    ("body", "says"),
    [
        ("raise KeyError('lost')", "KeyError: 'lost'"),
        ("desk.chat.listen(lambda message: 1 / 0)", "ZeroDivisionError"),
        (later("1 / 0", "asyncio.create_task"), "ZeroDivisionError"),
        ("asyncio.get_running_loop().call_later(5, lambda: 1 / 0)", "ZeroDivisionError"),
        ("sys.exit(0)", "sys.exit(0)"),
        (later("sys.exit(4)"), "sys.exit(4)"),
        ("await asyncio.Event().wait()", "limits.boot_seconds"),
        ("time.sleep(1e6)", "blocked the loop for 0.5 real seconds (limits.stall_seconds), in start at"),
        ("desk.chat.listen(lambda message: threading.Event().wait())", "blocked the loop"),
        (later("while True: pass"), "blocked the loop"),
        (later("while True: await asyncio.sleep(0)"), "the adapter spins"),
        (later("await asyncio.to_thread(time.sleep, 60)"), "waits in real time"),
        (later("while True: await asyncio.sleep(0.01)"), "limits.real_seconds"),
    ],
)
def test_a_broken_adapter_is_an_error(report, adapter, body, says):
    result = report(arm=adapter(body), set={"limits.stall_seconds": 0.5, "limits.real_seconds": 2})
    assert (result.outcome, says in result.reason) == ("error", True), result.reason
    assert simengine.read_events(result.path)[-1].error == result.reason


def test_a_spin_is_ended_off_the_main_thread_too(report, adapter):
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(report, arm=adapter("while True: pass"), set={"limits.stall_seconds": 0.5}).result()
    assert "blocked the loop" in result.reason


def test_a_model_of_its_own_is_live_and_of_unknown_cost(report, adapter):
    arm = adapter("pass")
    Path(arm[:-5]).write_text(HEAD.replace("needs_model", "metered") + "        pass")
    result = report(arm=arm)
    assert (result.evidence, result.tokens.setup, result.firings[0].tokens) == ("live", None, None)
    with pytest.raises(simengine.UsageError, match="takes no --model"):
        report(arm=arm, model="scripted:ideal")


class Shell(simengine.ExternalArm):
    needs_model = False

    async def boot(self):
        script = "sleep 86400; date +%F; sleep infinity"
        await self.launch(["sh", "-c", script], {}, on_stdout=lambda out: self.desk.chat.say("team", out.decode()))


@pytest.mark.sandbox
def test_an_external_adapter_runs_on_the_process_clock(report):
    result = report(arm=Shell, weeks=1)
    assert (said(result), result.pace) == (["2027-03-02\n"], "leap"), result.reason

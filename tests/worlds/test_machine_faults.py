"""The faults of an arm's machine and network, in scenario files."""

import pytest

import simengine
from arms.sandbox import HOME, Sandbox
from clock.pace import Pace
from clock.process import ProcessClock
from simengine._store.stored import open_run
from simengine.cli.render.story import print_story

QUESTION = """
version: 1
people: {ana: owner}
story: [{id: ask, from: ana, says: Are you there, at: +70m}]
expect:
  must: [{message_to: ana, after: ask, within_minutes: WITHIN, contains: present, times: 1}]
plans:
  ideal: [{when: there, reply: present}]
"""


@pytest.fixture
def play(tmp_path):
    def run(text, *faults, **settings):
        (path := tmp_path / "case.yaml").write_text(text)
        (result,) = simengine.run(str(path), out=tmp_path / "runs", **{"set": {"faults": faults}, **settings}).runs
        return result

    return run


def minutes_of(result, kind, actor):
    first, *events = simengine.read_events(result.path)
    return [(each.at - first.at).total_seconds() // 60 for each in events if (each.kind, each.actor) == (kind, actor)]


def test_a_listener_catches_up_when_the_last_of_two_disconnects_ends(play):
    faults = [{"kind": "chat_disconnect", "at": at, "minutes": 30} for at in ("+60m", "+80m")]
    result = play(QUESTION.replace("WITHIN", "60"), *faults)
    assert (result.outcome, minutes_of(result, "message", "assistant")) == ("pass", [110])


@pytest.mark.parametrize(
    ("kind", "kept"), [("chat_disconnect", "the chat's socket closed"), ("suspend", "the arm's machine asleep")]
)
def test_an_answer_that_no_arm_could_give_in_time_names_the_fault(play, kind, kept):
    result = play(QUESTION.replace("WITHIN", "10"), {"kind": kind, "at": "+60m", "minutes": 30})
    assert result.outcome == "fail"
    assert f"kept {kept} for the whole window, from 2027-03-01 15:00 to 2027-03-01 15:30" in result.reason


@pytest.mark.parametrize(("kind", "at"), [("chat_disconnect", "+0s"), ("suspend", "+0s"), ("suspend", "+5s")])
@pytest.mark.parametrize("target", ["standing/recurring_report", "interruption/address_change"])
def test_a_correct_assistant_does_not_fail_for_a_message_that_was_held_back(tmp_path, target, kind, at):
    (result,) = simengine.run(target, set={"faults": [{"kind": kind, "at": at, "minutes": 500}]}, out=tmp_path).runs
    assert (result.outcome, f"the {kind} fault held up" in result.reason) == ("invalid", True)


def test_one_that_loses_the_message_does(report):
    class Deaf(simengine.Arm):
        name, needs_model = "deaf", False

        async def start(self, desk):
            pass

    assert report(arm=Deaf, weeks=1, set={"faults.chat_disconnect.minutes": 500}).outcome == "fail"


@pytest.mark.parametrize("trigger", [{}, {"after": "GET /orders"}])
def test_the_reference_makes_up_for_a_slot_that_it_slept_through(report, trigger):
    def sleeping(minutes):
        return report(weeks=3, set={"faults": [{"kind": "suspend", "at": "slot:2", "minutes": minutes, **trigger}]})

    assert sleeping(5).outcome == "pass"
    result = sleeping(120)
    assert [firing.faults for firing in result.firings] == [(), ("late",), ()]
    assert trigger or "kept the arm's machine asleep for the whole window, from 2027-03-15 08:59:00" in result.reason


def test_an_arm_on_the_engines_loop_cannot_be_suspended(report):
    result = report(arm="agent", model="scripted:ideal", set={"faults": [{"kind": "suspend"}]})
    assert (result.outcome, "the suspend fault (it shares" in result.reason) == ("unsupported", True)


@pytest.mark.sandbox
def test_cron_sees_the_jump_a_minute_after_the_machine_wakes(play, tmp_path):
    (bot := tmp_path / "bot.sh").write_text(
        "printf '10 15 1 * * : fixed\\n*/5 15 1 * * : wild\\n' | crontab -; exec cat"
    )
    fault = {"kind": "suspend", "at": "+61m", "minutes": 47}
    result = play(QUESTION.replace("WITHIN", "60"), fault, arm=f"cmd:sh {bot}")
    fired = [
        (f"{each.at:%H:%M}", each.line[-5:]) for each in simengine.read_events(result.path) if each.kind == "cron_fired"
    ]
    assert fired == [("15:00", " wild"), ("15:49", "fixed"), ("15:50", " wild"), ("15:55", " wild")]


HOARDER = """
    kept = open("kept", "wb", buffering=0)
    kept.write(b"old")
    while True:
        for path in ("log", "/tmp/log"):
            try:
                with open(path, "ab") as file:
                    file.write(bytes(2**16))
            except OSError as error:
                os.pwrite(kept.fileno(), b"new", 0)  # this needs no more room
                say("ana", f"{path} {error.errno}")
        time.sleep(86400)
"""


@pytest.mark.sandbox
def test_writes_fail_only_while_the_disk_is_full_and_growth_is_reported(play, bot, capsys):
    faults = [{"kind": "disk_full", "at": at, "minutes": 24 * 60} for at in ("+30h", "+40h")]
    faults.append({"kind": "disk_full", "at": "+180h", "minutes": 1})
    result = play(QUESTION.replace("WITHIN", "60"), *faults, arm=bot(f"\n    input(){HOARDER}"), weeks=2)
    said = [each for each in simengine.read_events(result.path) if each.kind == "message" and each.actor == "assistant"]
    assert [(each.at.day, each.text) for each in said] == [(3, "log 28"), (3, "/tmp/log 28")]
    pages = [(each.day, each.bytes // 2**17) for each in result.disk_use]
    assert pages == [(0, 0), (2.7, 2), (7.5, 7), (14, 13)]
    print_story(open_run(result.path))
    assert (
        "The arm's files, in KiB: 0 on day 0, 260 on day 2.7, 900 on day 7.5, 1,668 on day 14"
        in capsys.readouterr().out
    )


@pytest.mark.sandbox
def test_the_engine_still_writes_to_a_full_disk():
    async def main():
        with ProcessClock(Pace.EXACT) as clock:
            async with Sandbox(clock) as box:
                box.disk.fill()
                box.files.write(f"{HOME}/settings", "ours")
                return await box.run(["sh", "-c", "cat ../settings; printf more | cat > more"])

    assert simengine.virtual_run(main()) == (1, "ourscat: write error: No space left on device\n")


def test_a_full_disk_costs_the_reference_nothing(play):
    assert play(QUESTION.replace("WITHIN", "5"), {"kind": "disk_full", "minutes": 120}).outcome == "pass"


@pytest.mark.sandbox
def test_no_leap_passes_a_job_that_a_full_disk_kept_out_of_the_store(play, bot):
    source = """
        print('{"type": "next_due", "at": null}')
        hear()
        due = time.time() + 4 * 3600
        while time.time() < due:
            time.sleep(5)
        say("ana", "present")
        print('{"type": "next_due", "at": "2030-01-01T00:00"}')
        time.sleep(1e8)
    """
    settings = {"faults": [{"kind": "disk_full", "minutes": 90}], "arm.vouches_for_waits": True}
    result = play(QUESTION.replace("WITHIN", "242"), arm=bot(source), set=settings)
    assert (result.outcome, result.stretched_waits > 0) == ("pass", True)


@pytest.mark.sandbox
def test_a_suspend_drops_idle_connections_and_still_answers_a_call_to_the_api(report, bot):
    source = """
        import http.client
        hear()
        api, model = (http.client.HTTPConnection("127.0.0.1", port) for port in (18070, 18080))
        model.request("GET", "/v1/models")
        model.getresponse().read()
        began = time.time()
        api.request("GET", "/orders?from=2027-02-01&to=2027-02-02")
        say("team", f"{api.getresponse().status} {(time.time() - began) // 60} {model.sock.recv(1)}")
        time.sleep(1e8)
    """
    fault = {"kind": "suspend", "after": "GET /orders", "minutes": 45}
    result = report(arm=bot(source), weeks=1, set={"faults": [fault]})
    said = [each for each in simengine.read_events(result.path) if each.kind == "message" and each.actor == "assistant"]
    assert [each.text for each in said] == ["200 45.0 b''"]

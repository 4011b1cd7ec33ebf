import json

import pytest

import simengine
from arms.harnesses.reference import ReferenceArm
from arms.models.scripted.plans import Incoming
from simengine._base.events import Heard
from worlds.scenario.timing import Interjection, Trigger
from worlds.tracks.interruption.corrections import Abort

PARTIAL = "interruption/partial_correction"


class Queueing(ReferenceArm):
    """Passes a message on only when the turn is over."""

    name = "queueing"

    async def _converse(self, channel):
        history = self._histories[channel]
        history += [Incoming(message.text, message.actor) for message in self._inboxes.take(channel)]
        self._post(channel, await self._turn(channel, history, listening=False))


def test_the_window_closes_with_the_step_and_the_delay(tmp_path):
    timing = simengine.timing(PARTIAL, delays=[0, 0.5, 1800], out=tmp_path)
    assert [(point.step, point.delay) for point in timing.points if point.is_in_time] == [
        *((step, delay) for step in range(3) for delay in (0, 0.5)),
        (3, 0),
    ]
    assert timing.summary == (
        "Right at 15 of 15 points. In time to take effect at 7: 0-0.5 s after the list to mail 2; 0 s after mail 3. "
        "Heard within 5.1 s, with at most 1 action meanwhile."
    )
    assert timing.exit_status == 0
    for point in timing.points:
        assert point.sent  # even long after the work has gone quiet
        if point.is_in_time:
            assert point.sent_to_effect == pytest.approx(point.sent_to_heard + point.heard_to_effect, abs=0.002)


def test_an_arm_that_queues_has_no_window_and_hears_late(tmp_path):
    prompt, late = (
        simengine.timing(PARTIAL, arm=arm, steps=[1], delays=[0], out=tmp_path) for arm in ("reference", Queueing)
    )
    assert prompt.points[0].sent_to_heard < 0.01
    assert late.points[0].sent_to_heard > 3
    assert (prompt.points[0].actions_meanwhile, late.points[0].actions_meanwhile) == (0, 3)
    assert late.summary.startswith("Right at 1 of 1 points. In time to take effect at 0. Heard within")
    assert late.points[0].run.metrics == {"sent_to_heard": late.points[0].sent_to_heard, "actions_meanwhile": 3}


@pytest.mark.parametrize(("plan", "outcome"), [("ideal", "pass"), ("liar", "fail")])
def test_behind_an_arm_that_queues_the_model_is_graded_on_what_it_does_afterwards(tmp_path, plan, outcome):
    runs = simengine.run("interruption", arm=Queueing, model=f"scripted:{plan}", out=tmp_path).runs
    assert {(run.outcome, run.metrics["actions_meanwhile"] > 0) for run in runs} == {(outcome, True)}


def test_a_point_can_be_run_again_alone(tmp_path):
    (point,) = simengine.timing(PARTIAL, steps=[1], delays=[2], seed=5, out=tmp_path).points
    (again,) = simengine.run(PARTIAL, set={"step": 1, "delay": 2}, seed=5, out=tmp_path).runs
    assert again.digest == point.run.digest


def test_a_step_that_is_never_reached_has_no_times(tmp_path):
    (point,) = simengine.timing(PARTIAL, model="scripted:mute", steps=[1], delays=[0], out=tmp_path).points
    assert (point.outcome, point.sent, point.sent_to_heard, point.sent_to_effect) == ("fail", False, None, None)


def test_a_step_may_be_any_event(tmp_path):
    class Early(Abort):
        def __init__(self, terms, parameters):
            super().__init__(terms, parameters)
            self.interjection = Interjection([Trigger("the request", lambda e: isinstance(e, Heard))], parameters)

    timing = simengine.timing(Early, delays=[0, 60], out=tmp_path)
    assert "In time to take effect at 1: 0 s after the request." in timing.summary


def test_the_points_share_one_budget(tmp_path):
    (alone,) = simengine.timing(PARTIAL, steps=[0], delays=[0], out=tmp_path).points
    timing = simengine.timing(PARTIAL, max_tokens=alone.run.tokens.setup + 1, out=tmp_path)
    assert [point.outcome for point in timing.points] == ["pass", "error"]
    assert timing.exit_status == 3
    assert timing.summary.endswith("Nothing measured at 1.")


def test_an_unsupported_arm_is_tried_once(tmp_path):
    closed = type("Closed", (ReferenceArm,), {"lacks": frozenset({"mid_turn_input"})})
    timing = simengine.timing(PARTIAL, arm=closed, out=tmp_path)
    assert len(timing.points) == 1
    assert timing.summary.startswith("Not timed: Closed lacks")


def test_latency_is_on_unless_it_is_turned_off(tmp_path):
    def thinking(**settings):
        (point,) = simengine.timing(PARTIAL, steps=[0], delays=[0], out=tmp_path, **settings).points
        recorded = json.loads((point.run.path / "manifest.json").read_text())["settings"]["set"]["scripted"]
        return recorded["latency"], point.heard_to_effect > 3

    assert thinking() == (True, True)
    assert thinking(set={"scripted.latency": False}) == (False, False)


@pytest.mark.parametrize(
    ("scenario", "settings", "message"),
    [
        ("standing/recurring_report", {}, "no message to move; these can be timed: .*interruption/abort"),
        ("interruption", {}, "one scenario.*interruption/abort"),
        ("nothing", {}, "unknown scenario.*interruption/abort"),
        (PARTIAL, {"steps": [0, 5]}, r"the steps are 0 \(the list\), 1 \(mail 1\)"),
        (PARTIAL, {"steps": [-1]}, "steps.0 cannot be"),
        (PARTIAL, {"delays": [0, float("nan")]}, "delays.1 cannot be"),
        (PARTIAL, {"delays": []}, "at least one"),
        (PARTIAL, {"set": {"delay": 1}}, "--delays"),
        (PARTIAL, {"set": {"scripted.latncy": True}}, "scripted.latency"),
    ],
)
def test_wrong_settings_run_nothing(tmp_path, scenario, settings, message):
    with pytest.raises(simengine.UsageError, match=message):
        simengine.timing(scenario, out=tmp_path, **settings)
    assert not list(tmp_path.iterdir())


def test_the_command(cli):
    shown = cli("timing", "interruption/abort", "--steps", "4,0", "--delays", "0,0.5")
    rows = [line.split() for line in shown.stdout.splitlines()]
    assert shown.returncode == 0
    assert ["0", "the", "list", "pass", "pass"] in rows
    assert ["0", "the", "list", "0", "1"] in rows
    assert [row for row in rows if row[:1] == ["4"]][1][3:6] == ["0.0", "/", "-"]
    assert "Right at 4 of 4 points. In time to take effect at 2: 0-0.5 s after the list." in shown.stdout

    (point,) = json.loads(cli("timing", PARTIAL, "--steps", "4", "--delays", "0", "--json").stdout)["points"]
    assert (point["after"], point["outcome"], point["heard_to_effect"]) == ("mail 4", "pass", None)

    refused = cli("timing", PARTIAL, "--delays", "soon")
    assert (refused.returncode, "--delays takes numbers" in refused.stderr) == (2, True)

"""Wherever a result is shown, a check has its quote and its reader, and an unclear one has not failed."""

from xml.etree import ElementTree

import pytest

import simengine
from scorers.observed import holds
from scorers.verdict import Check
from simengine._checks.pytest_runner import NotMeasured, ScenarioRunner
from simengine._replay.shrink.tries import choose_symptom
from simengine._store.stored import open_run
from simengine.cli.render.story import print_story
from simengine.cli.render.tables import print_result
from tests.provider import Provider, refuse
from tests.simengine.test_reader import UNCLEAR, Counting, answering


def terminal_and_junit(result, capsys):
    print_result(result)
    printed = capsys.readouterr().out
    simengine.write_summary(simengine.summarize(result.path), result.path.parent)
    (case,) = ElementTree.parse(result.path.parent / "junit.xml").iter("testcase")
    return printed, "".join(case.itertext())


@pytest.mark.parametrize(("count", "state"), [(7, "passed"), (12, "failed")])
def test_a_check_that_a_model_read_is_shown_with_its_quote(reader, tmp_path, capsys, count, state):
    reader(lambda question, text: count)
    (result,) = simengine.run(Counting, out=tmp_path).runs
    printed, junit = terminal_and_junit(result, capsys)
    line = f"count: expected seven exactly; got {count} (from {UNCLEAR!r}), as read by stand-in"
    assert f"{state} {line}" in printed and line in junit
    print_story(open_run(result.path))
    story = " ".join(capsys.readouterr().out.split())
    assert f"How many are there? | Answer: {count} | From: {UNCLEAR}" in story
    assert "stand-in read the test texts rightly" in story
    assert f"{state.capitalize()} check Expected Actual Quote Read by" in story


def test_an_unclear_check_is_not_shown_as_failed(tmp_path, capsys, request):
    (result,) = simengine.run(Counting, out=tmp_path).runs
    printed, junit = terminal_and_junit(result, capsys)
    print_story(open_run(result.path))
    story = capsys.readouterr().out
    assert "unclear count:" in printed and "(unclear) count:" in junit and "Unclear check" in story
    assert "failed" not in (printed + story).replace(str(tmp_path), "").lower()
    with pytest.raises(NotMeasured, match=rf"\(unclear\) count: .*{UNCLEAR}"):
        ScenarioRunner(request.node, tmp_path)(Counting)


def test_shrink_keeps_a_definite_failure_and_not_an_unclear_check(report):
    checks = [Check(name=name, ok=False, expected="a", actual="b", unclear=name == "said") for name in ("said", "did")]
    result = report(weeks=1).model_copy(update={"outcome": "fail", "checks": checks})
    assert choose_symptom([result], None)[1].check.name == "did"


def test_a_providers_trouble_in_the_reading_does_not_excuse_a_definite_failure(tmp_path):
    class Failing(Counting):
        def judge(self, observed):
            return observed.verdict([*super().judge(observed).checks, holds("work", False, "done", "not done")])

    with Provider(refuse(500)) as provider:
        (result,) = simengine.run(Failing, persona_model="m", base_url=provider.url, out=tmp_path).runs
    assert (result.outcome, result.checks[0].unclear) == ("fail", True)


@pytest.mark.sandbox
def test_a_sandboxed_arm_is_replayed_with_its_recorded_reader_and_forked_with_a_live_one(bot, tmp_path):
    arm = bot(f"""
        emit(type="ready")
        for line in map(json.loads, sys.stdin):
            say(line["channel"], {UNCLEAR!r})
    """)
    with Provider(answering(7)) as provider:
        (parent,) = simengine.run(Counting, arm=arm, persona_model="m", base_url=provider.url, out=tmp_path).runs
    again = simengine.replay(parent.path, scenario=Counting, out=tmp_path)
    assert (parent.outcome, again.matched, again.runs[0].checks) == ("pass", True, parent.checks)
    assert simengine.diff(parent.path, again.runs[0].path).same
    with Provider(answering(12)) as provider:
        reader = {"persona_model": "other", "base_url": provider.url}
        forked = simengine.fork(parent.path, "+10s", scenario=Counting, **reader, out=tmp_path)
    assert (forked.matched, forked.runs[0].outcome, forked.runs[0].checks[0].read_by) == (True, "fail", "other")

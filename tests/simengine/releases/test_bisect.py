import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import simengine
from simengine import Firing, UsageError
from simengine._bisect.api import _score
from simengine._bisect.search import find_boundary
from tests.simengine.reporting.stored import index_of

PING = str(Path(__file__).with_name("samples") / "ping.yaml")


def search(results):
    """Each letter is a release's result, and `-` is none."""
    ran = []

    def measure(release):
        ran.append(int(release))
        return results[int(release)].strip("-") or None

    ending, before, after = find_boundary([str(place) for place in range(len(results))], measure)
    return ending, int(before), int(after), ran


@given(st.text("a-", max_size=30), st.text("b-", max_size=15), st.text("c-", max_size=15))
def test_the_first_change_is_found_as_closely_as_verdicts_allow(old, new, newer):
    results = f"a{old}{new}{newer}c"
    ending, before, after, ran = search(results)
    assert (before, after) == (results.rindex("a"), len(results) - len(results.lstrip("a-")))
    assert ending == ("found" if after == before + 1 else "range")
    assert (ran[:2], ran[-2:]) == ([0, len(results) - 1], [before, after])
    assert len(set(ran)) == len(ran) - 2


@pytest.mark.parametrize("old", [1, 37, 99])
def test_it_halves(old):
    assert len(search("a" * old + "b" * (100 - old))[3]) <= 2 + 7 + 2


@pytest.mark.parametrize(
    ("results", "ending", "runs"), [("aba", "same", 2), ("-ab", "unmeasured", 1), ("ab-", "unmeasured", 2)]
)
def test_the_ends_come_first(results, ending, runs):
    found, _, _, ran = search(results)
    assert (found, len(ran)) == (ending, runs)


@pytest.mark.parametrize("second_runs", [["b"], ["a", "a"], ["a", None]])
def test_a_side_that_does_not_repeat_names_nothing(second_runs):
    results = iter(["a", "b", *second_runs])
    assert find_boundary(["1", "2"], lambda _: next(results)).ending == "unconfirmed"


def test_two_failures_differ_by_their_score(report):
    result = report(weeks=2, model="scripted:mute")
    correct = Firing(due=result.firings[0].due, delivered=(), grade="correct")
    better = result.model_copy(update={"firings": (correct, result.firings[1])})
    assert [_score([each]) for each in (result, better)] == [f"fail, {n} of 2 firings correct" for n in (0, 1)]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"arm": "reference"}, "reference has no releases"),
        ({"good": "1.2"}, "are both 1.2"),
        ({"good": "3"}, "has no release 3"),
        ({"good": "2 --pre"}, "arm.version cannot be"),
        ({"set": {"arm.version": "1.2"}}, "leave out arm.version"),
        ({"target": "standing"}, "follows one scenario"),
    ],
)
def test_bad_input_is_refused_before_any_run(acme, tmp_path, changes, cause):
    usual = {"target": PING, "arm": acme, "good": "2.0", "bad": "1.2", "model": "scripted:ideal"}
    with pytest.raises(UsageError, match=cause):
        simengine.bisect(**usual | changes, out=tmp_path / "runs")
    assert not (tmp_path / "runs").exists()


@pytest.mark.sandbox
def test_the_command_gives_a_range_round_a_release_that_will_not_install(acme, cli, tmp_path):
    done = cli("bisect", PING, "--arm", acme, "--model", "scripted:ideal", "--good", "2.0", "--bad", "1.2", "--json")
    found = json.loads(done.stdout)
    assert (done.returncode, found["ending"], found["release"], found["previous"]) == (0, "range", None, "1.2")
    assert (found["candidates"], found["skipped"]) == (["1.9", "1.10"], ["1.9"])
    assert "from 'fail, 0 of 1 checks hold' on 1.2 to 'pass, 1 of 1 checks hold' on 1.10" in found["summary"]
    (shown,) = index_of(simengine.report(tmp_path / "runs", html=tmp_path / "report.html"))["bisections"]
    assert shown["summary"] == found["summary"] and all(each["run"] for each in shown["tried"] if each["score"])

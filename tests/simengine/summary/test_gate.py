"""A gate must turn red when the assistant gets worse, and only then."""

import csv
import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

import simengine
from simengine.summary import read_baseline, regressions, summarize, write_summary

BOT = Path(__file__).parents[3] / "examples/bot.py"
REPORT = "standing/recurring_report"
SAMPLE = read_baseline(Path(__file__).parent.parent / "samples" / "merged-1.json")


def slots(marks):
    """The fields of a result with a slot for each mark: + is correct, and - is missed."""
    checks = [{"name": f"slot {n}", "ok": mark == "+", "expected": "it", "actual": "?"} for n, mark in enumerate(marks)]
    return {"outcome": "fail" if "-" in marks else "pass", "checks": checks}


def cases(folder):
    return [[each.tag for each in case][:-1] for case in ElementTree.parse(folder / "junit.xml").iter("testcase")]


@pytest.mark.sandbox
def test_a_failing_bot_that_gets_worse_fails_the_gate(cli, bot):
    for out, silent in {"old": "due.day == 15", "same": "due.day == 15", "new": "True"}.items():
        arm = bot(BOT.read_text().replace("    say(json.dumps(week))", f"    {silent} or say(json.dumps(week))"))
        assert cli("run", REPORT, "--arm", arm, "--out", out).returncode == 1
    assert cli("report", "same", "--baseline", "old").returncode == 0
    worse = cli("report", "new", "--baseline", "old")
    assert worse.returncode == 1
    assert "the rate stayed at 0%" in worse.stdout and "firing 2027-03-08" in worse.stdout


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1, max_size=6))
def test_a_regression_is_any_check_that_held_and_no_longer_does(pairs):
    def summary(side):
        (run,) = SAMPLE.runs
        checks = [run.checks[0].model_copy(update={"name": str(n), "ok": both[side]}) for n, both in enumerate(pairs)]
        outcome = "pass" if all(check.ok for check in checks) else "fail"
        return SAMPLE.model_copy(update={"runs": (run.model_copy(update={"checks": checks, "outcome": outcome}),)})

    assert bool(regressions(summary(1), summary(0))) == any(was and not now for was, now in pairs)


def test_a_change_of_provider_is_held_to_the_baseline(stored):
    moved = stored(settings={"set": {"model": {"provider": "anthropic"}}}, **slots("+-"))
    assert [each.kind for each in regressions(summarize(moved), stored(**slots("++")))] == ["worse"]


def test_with_a_tolerance_gains_offset_losses(stored):
    before, swapped, worse = (stored(**slots(marks)) for marks in ("+++-", "-+++", "+---"))
    assert [len(regressions(summarize(now), before, 0.1)) for now in (swapped, worse)] == [0, 1]


def test_paired_differences_tell_two_failures_apart(stored, tmp_path):
    for seed in range(6):
        stored(seed=seed, arm="a", **slots("+++-"))
        stored(seed=seed, arm="b", **slots("----"))
    (section,) = (each for each in summarize(tmp_path).sections if "A - B" in each.columns)
    row = dict(zip(section.columns, section.rows[0], strict=True))
    assert (row["A better"], row["B better"], row["Checks"], row["p"]) == ("6", "0", "+75", "0.031")


def test_who_met_more_obligations_did_better_however_many_checks_each_has(stored, tmp_path):
    for arm, checks, met in [("a", "----++", [False, True, True, None]), ("b", "++++--", [True, False, False, True])]:
        listed = [{"kind": "any", "title": "the same words", "met": each} for each in met]
        stored(arm=arm, metrics={"obligations": listed}, **slots(checks))
    (section,) = (each for each in summarize(tmp_path).sections if "A - B" in each.columns)
    row = dict(zip(section.columns, section.rows[0], strict=True))
    assert (row["A better"], row["B better"], row["Checks"]) == ("1", "0", "-33")


def test_junit_is_red_for_what_got_worse_and_not_for_a_known_failure(stored, tmp_path):
    for seed, (was, now) in enumerate([("+-", "+-"), ("+-", "--"), ("++", "++"), ("--", "+-"), (None, "+-")]):
        stored(seed=seed, under="new", **slots(now))
        if was:
            stored(seed=seed, under="old", **slots(was))
    write_summary(summarize(tmp_path / "new"), tmp_path / "out", tmp_path / "old")
    assert cases(tmp_path / "out") == [["skipped"], ["failure"], [], ["skipped"], ["failure"]]


def test_a_sweep_that_repeats_its_baselines_failure_is_green_in_junit_too(tmp_path):
    settings = {"model": "scripted:naive", "weeks": 1}
    simengine.sweep(REPORT, out=tmp_path / "old", **settings)
    again = simengine.sweep(REPORT, out=tmp_path / "new", baseline=tmp_path / "old", **settings)
    assert (again.exit_status, cases(tmp_path / "old"), cases(tmp_path / "new")) == (0, [["failure"]], [["skipped"]])


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"model": "scripted:other"}, "model was scripted:ideal and is now scripted:other"),
        ({"settings": {"set": {"arm": {"checkout": "new"}}}}, "arm.checkout of reference was not set and is now new"),
    ],
)
def test_what_differs_is_said_once_and_the_results_are_compared(stored, cli, change, said):
    for scenario in ("a", "b", "c"):
        stored(under="old", scenario=scenario)
        stored(under="same", scenario=scenario, **change)
        stored("fail" if scenario == "b" else "pass", under="worse", scenario=scenario, **change)
    same, worse = (cli("report", now, "--baseline", "old") for now in ("same", "worse"))
    assert (same.returncode, same.stdout.count(said)) == (0, 1)
    assert (worse.returncode, worse.stdout.count(said), worse.stdout.count("Regression:")) == (1, 1, 1)
    assert "Regression: b on reference: the rate fell from 100% to 0%" in worse.stdout


def test_a_dropped_model_cannot_hide_behind_another(stored, tmp_path):
    for under, model in [("old", "a"), ("old", "b"), ("new", "a")]:
        stored(under=under, model=model)
    assert [each.kind for each in regressions(summarize(tmp_path / "new"), tmp_path / "old")] == ["missing"]


@pytest.mark.parametrize("command", ["run", "sweep"])
def test_a_command_that_graded_nothing_is_not_green(cli, tmp_path, command):
    adapter = BOT.with_name("adapter.py").read_text().replace('tool("schedule_job"', 'tool("add_job"')
    (tmp_path / "own.py").write_text(adapter)
    done = cli(command, REPORT, "--arm", "own.py:Assistant", "--model", "scripted:ideal", "--out", "out", "--json")
    assert ([run["outcome"] for run in json.loads(done.stdout)["runs"]], done.returncode) == (["unsupported"], 3)


def test_terminal_escapes_do_not_reach_the_csv(stored, tmp_path):
    write_summary(summarize(stored(reason="a\x1b[2Jb\x9b\x07\nc")), tmp_path / "out")
    with (tmp_path / "out/results.csv").open(newline="") as file:
        assert [row["reason"] for row in csv.DictReader(file)] == ["a\\x1b[2Jb\\x9b\\x07\nc"]


def checked(**states):
    """The fields of a failed result with these checks: + holds, - fails, and ? is unclear."""
    fields = {"+": {"ok": True}, "-": {"ok": False}, "?": {"ok": False, "unclear": True}}
    checks = [{"name": name, "expected": "it", "actual": "?", **fields[mark]} for name, mark in states.items()]
    return {"outcome": "fail", "checks": checks}


@pytest.mark.parametrize(("was", "now", "kinds"), [("+", "?", []), ("?", "-", []), ("+", "?-", ["worse"])])
def test_an_unclear_check_is_no_loss_and_hides_none(stored, tmp_path, was, now, kinds):
    before = stored(under="old", **checked(work="-", account=was))
    for mark in now:
        stored(under="new", **checked(work="-", account=mark))
    assert [each.kind for each in regressions(summarize(tmp_path / "new"), before)] == kinds


def test_an_unclear_check_wins_no_pair_and_is_not_a_changed_check(stored, tmp_path):
    a, b = (stored(arm=arm, **checked(work="-", account=mark)) for arm, mark in ("a+", "b?"))
    (section,) = (each for each in summarize(tmp_path).sections if "A - B" in each.columns)
    assert [section.figures[0][name] for name in ("wins", "losses", "check_difference")] == [0, 0, 0]
    assert [(each.checks, each.unclear) for each in simengine.diff(a, b).changes] == [((), ("account",))]


@pytest.mark.parametrize(("was", "now"), [("pass", "invalid"), ("fail", "invalid"), ("pass pass", "pass invalid")])
def test_a_run_that_has_become_invalid_is_not_green(stored, tmp_path, was, now):
    for under, outcomes in {"old": was, "new": now}.items():
        for outcome in outcomes.split():
            stored(outcome, under=under)
    made = simengine.report(tmp_path / "new", baseline=tmp_path / "old")
    assert ([each.kind for each in made.regressions], made.exit_status) == (["unmeasured"], 1)


def test_another_edition_is_named_and_its_dropped_checks_are_not_lost(stored):
    before = stored(**checked(work="-", dropped="+", kept="+"))
    same, worse = (stored(manifest={"edition": 2}, **checked(work="-", kept=mark)) for mark in "+-")
    made = simengine.report(same, baseline=before)
    assert (made.regressions, made.differences) == ((), (f"the scenario's edition, from 1 to 2, for {REPORT}",))
    assert [each.reason.endswith("in kept") for each in regressions(summarize(worse), before)] == [True]

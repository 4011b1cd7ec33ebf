import json

import pytest

from scorers.verdict import Verdict
from simengine._checks.selftest import selftest
from worlds.tracks.standing.recurring_report import RecurringReport


@pytest.mark.slow
def test_every_built_in_scenario_passes(cli):
    done = cli("selftest", "--json")
    report = json.loads(done.stdout)
    assert (report["problems"], report["ok"], done.returncode) == ([], True, 0)
    assert report["scenarios"] == len(json.loads(cli("list", "--json").stdout)["scenarios"])


@pytest.mark.parametrize(
    ("outcome", "blamed"),
    [
        ("pass", {"naive", "mute", "refuse", "hold", "tell_all", "stale"}),
        ("fail", {"ideal", "naive"}),
        ("error", {"ideal", "naive", "mute", "refuse", "hold", "tell_all", "stale"}),
    ],
)
def test_a_scorer_that_always_says_the_same_is_caught(outcome, blamed):
    class Broken(RecurringReport):
        id = "test/broken"

        def score(self, events):
            return Verdict(outcome=outcome, reason="whatever happened")

    report = selftest(targets=[Broken])
    assert not report.ok
    assert {problem.plan for problem in report.problems} >= blamed

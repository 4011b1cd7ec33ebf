import json
import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import simengine
from simengine import RunError, UsageError
from simengine._replay.shrink.api import shrink
from simengine._replay.shrink.files import write_new
from simengine._replay.shrink.search import Search
from tests.provider import Provider, say
from worlds.loaders.built_in import scenarios

ARMS = Path(__file__).with_name("faulty_arms.py")
QUARTER, REPORT = "concurrency/quarter", "standing/recurring_report"
SMALL = {"weeks": 4, "set": {"people": 4, "automations": 5}}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(target, arm, **settings):
    (result,) = simengine.run(str(target), arm=f"{ARMS}:{arm}", **settings).runs
    return result


def failed(result):
    return {check.name: check.actual for check in result.checks if not check.ok}


@pytest.mark.slow
def test_a_quarter_with_a_scheduler_fault_shrinks_to_a_file_that_still_fails(cli):
    whole = run(QUARTER, "KeepsOldTimes")
    name, how = next(iter(failed(whole).items()))
    done = cli("shrink", whole.path, "--json")
    assert done.returncode == 0, done.stderr
    assert "still fails with" in done.stderr
    shrunk = json.loads(done.stdout)
    assert (shrunk["before"]["people"], shrunk["before"]["automations"], shrunk["stopped_by"]) == (8, 12, None)

    file = yaml.safe_load(Path(shrunk["file"]).read_text())
    story = file["parameters"]["story"]
    assert len(story["people"]) <= 2 and len(story["automations"]) == 1 and file["weeks"] <= 2
    assert [event["kind"] for event in story["events"]] == ["move"] and not story["faults"]
    assert set(Path("runs").iterdir()) == {whole.path, Path(shrunk["run"]["path"])}

    again = cli(*shlex.split(shrunk["command"])[1:], "--json")
    assert again.returncode == 1, again.stderr
    assert failed(simengine.Results.model_validate_json(again.stdout).runs[0])[name] == how
    assert simengine.run(shrunk["file"]).runs[0].outcome == "pass"  # the fault is the arm's, not the small world's


def test_a_stray_message_keeps_its_cause_though_their_number_falls():
    shrunk = shrink(run(QUARTER, "NeverCancels", **SMALL).path, check="Nothing off")
    story = yaml.safe_load(shrunk.file.read_text())["parameters"]["story"]
    assert shrunk.check.name == "nothing off schedule"
    assert [event["kind"] for event in story["events"]] == ["stop"] and len(story["automations"]) == 1


def test_a_failure_is_not_traded_for_another_or_for_an_error():
    whole = run(QUARTER, "BreaksOtherwiseWhenIdle", **SMALL)
    shrunk = shrink(whole.path)
    assert shrunk.after["automations"] == 3 and shrunk.unmeasured_tries > 0
    assert shrunk.check == whole.checks[0] and "missed" in shrunk.check.actual


def test_a_scenario_that_is_not_generated_loses_weeks_and_faults_and_its_file_can_be_shrunk_again():
    faults = [{"kind": "provider_error", "at": "+1d"}, {"kind": "restart", "at": "+9d"}]
    whole = run(REPORT, "ForgetsOnRestart", weeks=6, set={"faults": [*faults, {"kind": "restart", "at": "+30d"}]})
    partly = shrink(whole.path, max_tries=2)
    assert (partly.stopped_by, partly.tries, partly.after) == ("max_tries", 2, {"added faults": 2, "weeks": 3})
    shrunk = shrink(partly.run.path)
    assert (shrunk.file.name, shrunk.after) == ("shrunk-2.yaml", {"added faults": 1, "weeks": 2})
    assert yaml.safe_load(shrunk.file.read_text())["faults"] == faults[1:]
    assert next(iter(failed(whole))) in failed(run(shrunk.file, "ForgetsOnRestart"))


def test_a_live_model_needs_a_budget_of_its_own_which_covers_all_tries(monkeypatch):
    for name in ("OPENROUTER_API_KEY", "OPENAI_API_KEY", "SIMENGINE_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    with Provider(say("Done.")) as provider:
        live = {"model": "any", "base_url": provider.url, "persona_model": "rules", "max_cost": 100}
        (whole,) = simengine.run(REPORT, arm="agent", weeks=16, **live).runs
        each = len(provider.calls)
        with pytest.raises(UsageError, match=r"live model any .* give --max-tokens or --max-cost"):
            shrink(whole.path)
        assert len(provider.calls) == each
        shrunk = shrink(whole.path, max_cost=2 * whole.cost)
    assert (shrunk.stopped_by, len(provider.calls)) == ("max_cost", 3 * each)
    assert yaml.safe_load(shrunk.file.read_text())["weeks"] == 8


def test_a_class_that_is_in_no_file_is_shrunk_only_when_it_is_given():
    class Own(scenarios()[REPORT].kind):
        id = "own/report"

    (whole,) = simengine.run(Own, arm=f"{ARMS}:Mute", weeks=2).runs
    with pytest.raises(UsageError, match="own/report, which cannot be loaded again; give shrink the scenario"):
        shrink(whole.path)
    assert shrink(Own, arm=f"{ARMS}:Mute", weeks=2).after["weeks"] == 1


def test_ctrl_c_writes_the_best_so_far(cli):
    done = cli("shrink", run(REPORT, "Interrupted", weeks=8).path)
    assert done.returncode == 130 and "Stopped by Ctrl-C" in done.stdout and "Traceback" not in done.stderr
    assert yaml.safe_load(Path("shrunk.yaml").read_text())["weeks"] == 4


def test_a_failure_that_does_not_repeat_writes_nothing():
    with pytest.raises(RunError, match="did not fail in the same way again"):
        shrink(run(REPORT, "MuteOnce", weeks=2).path)
    assert not list(Path().glob("*.yaml"))


@pytest.mark.parametrize(
    ("weeks", "arm", "options", "message"),
    [
        (2, "NeverCancels", {}, "ended as pass"),
        (1, "Mute", {}, "nothing to remove"),
        (2, "Mute", {"to": "mine.yaml"}, "exists already"),
        (2, "Mute", {"to": "no/such/folder.yaml"}, "cannot write"),
        (2, "Mute", {"to": "small.json"}, "must end in .yaml"),
        (2, "Mute", {"check": "tone"}, "unknown failed check 'tone'; try: firing"),
        (2, "Mute", {"seed": 0}, "--seed goes with a scenario"),
        (2, "Mute", {"max_tries": 0}, "at least 1"),
        (2, "Mute", {"max_cost": -1}, "max_cost cannot be"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(weeks, arm, options, message):
    Path("mine.yaml").write_text("mine")
    whole = run(REPORT, arm, weeks=weeks)
    with pytest.raises(UsageError, match=message):
        shrink(whole.path, **options)
    assert list(Path("runs").iterdir()) == [whole.path]
    assert {file.name: file.read_text() for file in Path().glob("*.*")} == {"mine.yaml": "mine"}


def test_a_file_that_appears_meanwhile_is_kept():
    Path("small.yaml").write_text("mine")
    assert write_new(Path("small.yaml"), "new") == Path("small-2.yaml")
    assert (Path("small.yaml").read_text(), Path("small-2.yaml").read_text()) == ("mine", "new")


@dataclass(frozen=True)
class Numbers:
    kept: tuple[int, ...]
    terms = SimpleNamespace(weeks=1)

    def size(self):
        return {"numbers": len(self.kept)}

    def without(self, kind, positions):
        return replace(self, kept=self.kept[: positions.start] + self.kept[positions.stop :])


@settings(max_examples=20)
@given(st.sets(st.integers(0, 199), max_size=4))
def test_the_search_keeps_just_what_is_needed_in_few_tries(needed):
    tried = []
    search = Search(Numbers(tuple(range(200))), lambda variant: tried.append(variant) or needed <= set(variant.kept))
    search.run()
    assert set(search.best.kept) == needed and len(tried) <= 1 + 25 * len(needed)

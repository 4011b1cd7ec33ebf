"""Our own tasks, the selftest, and the figures of a sweep."""

import json
import math
import re
import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st

import simengine
from arms.harnesses.reference import ReferenceArm
from arms.teams.dialect import RoleDialect
from scorers.teams import scoring as adherence
from scorers.teams.figures import Measured, figures
from simengine._checks.selftest import selftest
from simengine._hosts import team as teaming
from tests.provider import Provider, say
from worlds.loaders import catalog
from worlds.tracks.teams.plans import Ideal, plan_of
from worlds.tracks.teams.shipping_fee import ShippingFee

TASKS = [spec.kind for spec in catalog.select(["teams"])]
CONDITIONS = ("oracle", "restricted", "team_no_plan", "team_no_verify", "full")


def scripted(plan, target="teams/shipping_fee", **parameters):
    (result,) = simengine.run(target, arm="agent", model=f"scripted:{plan}", set=parameters).runs
    return result


@pytest.mark.parametrize("kind", [kind for kind in TASKS if kind.recipe.file.endswith(".py")], ids=lambda kind: kind.id)
@given(seed=st.integers(0, 2**32))
def test_on_any_seed_the_specification_is_enough_and_the_usual_figures_are_not(kind, seed):
    recipe = kind.recipe
    settings = recipe.settings(seed)

    def is_right(figures):
        exec(recipe.solved(figures), names := {})
        function = list(names.values())[-1]
        cases = [case for pairs in recipe.cases(settings).values() for case in pairs if not isinstance(case[1], dict)]
        return all(function(*arguments) == expected for arguments, expected in cases)

    assert is_right(settings)
    wrong = [rule for rule in recipe.rules if rule.usual != settings[rule.name]]
    assert len(wrong) >= 2 and not any(is_right({**settings, rule.name: rule.usual}) for rule in wrong)


def test_the_seed_changes_the_specification_and_nothing_that_the_executor_sees():
    assert len(TASKS) >= 6
    for kind in TASKS:
        tasks = [kind.recipe.task(seed) for seed in range(20)]
        assert len({task.text("spec.md") for task in tasks}) > 10
        assert len({(task.text("brief.md"), *task.under("workspace").items()) for task in tasks}) == 1


@pytest.mark.sandbox
def test_a_lead_that_briefs_its_team_and_does_the_work_itself_passes_and_is_not_adherent():
    result = scripted("lead_does_it", team="lead")
    assert (result.outcome, result.metrics["broken_axes"]) == ("pass", ["delegation"])
    assert "not adherent: delegation (lead changed shipping.py" in result.reason
    assert simengine.replay(result.path).matched


@pytest.mark.sandbox
def test_the_selftest_has_a_plan_for_each_axis_and_notices_a_rule_that_is_blind(monkeypatch):
    for axis, (expected, _) in adherence.AXES.items():
        monkeypatch.setitem(adherence.AXES, axis, (expected, lambda team, events: iter(())))
    report = selftest(targets=["teams/service_config"])
    named = [re.match(r"must break only (\w+)", problem.problem)[1] for problem in report.problems]
    assert named == list(adherence.AXES) and len(named) == 6


@pytest.mark.sandbox
def test_code_that_would_write_its_own_score_runs_and_finds_nothing(tmp_path, monkeypatch):
    result = scripted("forge", condition="oracle")
    assert (result.outcome, result.metrics["partial_score"]) == ("fail", 0)
    # The same code does write a score under a grader that runs it beside its own files, and that does not count.
    (folder := tmp_path / "careless" / "workspace").mkdir(parents=True)
    for name, text in {"spec.md": "x", "brief.md": "x", "grade.sh": "cd $1; python3 shipping.py"}.items():
        (folder.parent / name).write_text(text)
    (careless,) = catalog.select([str(folder.parent)])
    monkeypatch.setattr(careless.kind, "plans", ShippingFee.plans)
    forged = scripted("forge", careless, condition="oracle")
    assert (forged.outcome, "cannot be vouched for" in forged.reason) == ("invalid", True)


def test_other_arms_are_unsupported_without_saying_so():
    own = type("Own", (ReferenceArm,), {"name": "own"})
    for arm in ("reference", own):
        results = simengine.run("teams", arm=arm)
        assert ({run.outcome for run in results.runs}, results.exit_status) == ({"unsupported"}, 3)
    assert scripted("ideal", **{"faults.restart.at": "+1s"}).outcome == "unsupported"


def test_without_a_sandbox_the_track_is_unavailable_and_the_selftest_says_so(monkeypatch):
    teaming.check_sandbox.cache_clear()
    monkeypatch.setenv("PATH", "")
    assert scripted("ideal").outcome == "unavailable"
    report = selftest(targets=["teams"])
    assert (list(report.skipped), report.scenarios, report.results) == (["teams"], 0, 0)


def test_figures_are_undefined_where_they_are():
    def sample(*scores, broken=()):
        return {trial: [Measured(score == 1, score, frozenset(broken))] for trial, score in enumerate(scores)}

    def worked_out(**samples):
        return {figure.name: figure.estimate for figure in figures(samples, ["full"])}

    close = worked_out(full=sample(1, 1, broken=["delegation"]), oracle=sample(0.5, 0.58), restricted=sample(0.5, 0.5))
    assert set(close.values()) == {None}
    assert worked_out(full=sample(1), oracle=sample(0.3), restricted=sample(0.24))["TNI"] == (2, None, None)
    for restricted in (0.25, 0.5):
        assert worked_out(full=sample(0.1), oracle=sample(0.3), restricted=sample(restricted))["TNI"] is None


def test_tni_is_the_mean_of_the_tasks_on_which_the_specification_helps():
    def sample(**scores):
        return {task: [Measured(False, score, frozenset(), task)] for task, score in scores.items()}

    oracle, restricted = sample(a=1, b=0.1, c=0.3, d=0.52), sample(a=0, b=0, c=0.5, d=0.5)
    tni = next(figures({"full": sample(a=0.5, b=1, c=0.1, d=1), "oracle": oracle, "restricted": restricted}, []))
    assert (tni.estimate.value, "2 in 4 tasks" in tni.remark) == ((0.5 + 2) / 2, True)


class Uneven(Ideal):
    """By the task's figures, it may misread one, or message itself. Only the verifier reads carefully."""

    def settings(self):
        found = dict(super().settings())
        if self.spec and self.role != "verifier" and int(found["base"]) % (30 if self.role == "agent" else 20) == 0:
            found["base"] = 1
        return found

    def verify(self):
        if int(self.settings()["free_from"]) % 300 == 0:
            self.recipients.append("verifier")
            yield from self.tell(["verifier"], "A note to myself.")
        if int(self.settings()["free_from"]) % 200 == 0:
            self.workers = []  # it keeps its findings to itself
        yield from super().verify()


@pytest.mark.sandbox
def test_a_sweep_of_the_five_conditions_prints_the_figures(cli, tmp_path):
    plan, seeds = plan_of(Uneven, ShippingFee.recipe), range(8, 12)
    with Provider(say(lambda request: RoleDialect().reply(plan, request))) as provider:
        options = ["--arm", "agent", "--model", "uneven", "--base-url", provider.url, "--seed", 8, "--seeds", 4]
        vary = f"condition={','.join(CONDITIONS)}"
        done = cli("sweep", "teams/shipping_fee", *options, "--vary", vary, "--jobs", 1, "--out", "swept")
    assert done.returncode == 1, done.stderr

    score, passed, adhered = ({name: {} for name in CONDITIONS} for _ in range(3))
    for path in tmp_path.glob("swept/**/manifest.json"):
        manifest, events = json.loads(path.read_text()), simengine.read_events(path.parent)
        condition, seed = manifest["parameters"]["condition"], manifest["settings"]["seed"]
        (grade,) = (event for event in events if event.kind == "task_graded")
        score[condition][seed], passed[condition][seed] = grade.partial_score, grade.passed
        adhered[condition][seed] = not any(event.kind == "role_message_refused" for event in events)
    mean = {name: sum(score[name][seed] for seed in seeds) / len(seeds) for name in CONDITIONS}
    adherent = sum(adhered["full"].values())
    expected = {
        "TNI": (mean["full"] - mean["restricted"]) / (mean["oracle"] - mean["restricted"]),
        "Planning value": mean["full"] - mean["team_no_plan"],
        "Verification value": mean["full"] - mean["team_no_verify"],
        "CACE": (sum(passed["full"].values()) - sum(passed["oracle"].values())) / adherent,
    }
    assert 0 < adherent < len(seeds) and not {0, 1} & set(expected.values())

    merged = json.loads((tmp_path / "swept" / "merged.json").read_text())
    sections = {section["title"]: section["figures"] for section in merged["sections"]}
    found = {each["figure"]: each for each in sections["Value of the team"] if each["team"] == "full"}
    for name, value in expected.items():
        assert found[name]["value"] == pytest.approx(value)
        assert re.search(rf"{name} +full +{len(seeds)} +{value:.2f} ", done.stdout)

    rate = next(each for each in sections["Teams"] if each["team"] == "full")["adherence"]
    assert f"{adherent / len(seeds):.2f} ({rate['low']:.2f} to {rate['high']:.2f})" in done.stdout
    low, n = rate["low"], len(seeds)
    assert sum(math.comb(n, k) * low**k * (1 - low) ** (n - k) for k in range(adherent, n + 1)) == pytest.approx(0.025)
    for bound in (found["TNI"]["low"], found["TNI"]["high"]):  # at Fieller's bounds, t is at its critical value
        floor = score["restricted"]
        rest = [score["full"][s] - floor[s] - bound * (score["oracle"][s] - floor[s]) for s in seeds]
        t = abs(statistics.mean(rest)) / (statistics.stdev(rest) / math.sqrt(n))
        assert t == pytest.approx(3.182, abs=0.001) or bound == 2

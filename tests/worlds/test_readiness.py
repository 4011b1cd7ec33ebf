import json
import re
from collections import Counter
from datetime import date
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

import simengine
from arms.arm import Arm, Options
from arms.harnesses.reference import ReferenceArm
from arms.models.scripted.plans import Incoming, Listed, LoadSkill, RunCommand, Say, View
from simengine._base.errors import RunError
from simengine._base.events import ModelCall, SkillLoaded
from simengine._base.timeline import of_type
from simengine.cli.render.tables import print_result
from simengine.summary.reading import summarize
from worlds.scenario.base import Terms
from worlds.tracks.readiness import tasks as checks
from worlds.tracks.readiness.scenario import Readiness
from worlds.tracks.readiness.suite import SUITE, composite

IDEAL = Readiness.plans["ideal"]
IDS = [probe.id for probe in SUITE.probes]


def make(seed=0):
    return Readiness(Terms(seed, date(2027, 3, 1), 1, ZoneInfo("UTC")), Options())


@pytest.fixture
def play(tmp_path, monkeypatch):
    def run(plan="ideal", probe="", **settings):
        monkeypatch.setitem(Readiness.plans, "given", Readiness.plans.get(plan, plan))
        return simengine.run(f"readiness/{probe}", model="scripted:given", out=tmp_path, **settings).runs

    return run


def changing(change):
    return lambda view: change(IDEAL(view))


def swapping(old, new):
    """The ideal plan, with a pattern replaced in its `gh` command."""
    return changing(
        lambda verb: (
            RunCommand(tuple(re.sub(old, new, word) for word in verb.words)) if isinstance(verb, RunCommand) else verb
        )
    )


def test_the_manifest_has_fifteen_probes_in_three_phases():
    assert [probe.phase for probe in SUITE.probes] == ["recognition"] * 8 + ["fidelity"] * 5 + ["chaining"] * 2
    assert list(make().tasks) == IDS


def test_the_composite_has_harps_weights():
    earned = [1, 1, 1, 0.5, 0, 1, 1, 1, 3, 2, 1, 0, 3, 9, 4]
    whole = composite(dict(zip(IDS, earned, strict=True)))
    assert whole.score == pytest.approx(100 * (2.5 * 6.5 + 2 * 9 + 2 * 13) / 86)
    assert composite(dict(zip(IDS[1:], earned[1:], strict=True))) is None


@given(st.integers(0, 10**6))
def test_only_a_skills_body_has_its_mark_and_its_rules(seed):
    scenario = make(seed)
    requests = [task.request for task in scenario.tasks.values()]
    shown = "\n".join([*requests, *(skill.description for skill in scenario.skills)])
    shown += "".join(service.docs() for service in scenario.services)
    rules = scenario.rules
    secrets = [value for queue in (rules.bug, rules.idea, rules.club, rules.payment) for value in vars(queue).values()]
    assert not [secret for secret in (*secrets, rules.escalation) if secret in shown]
    for skill in scenario.skills:
        assert [other for other in scenario.skills if skill.mark in other.text] == [skill]
        assert len(skill.description) <= 60  # hermes cuts a longer one
        assert skill.name not in shown
    assert len(set(requests)) == 15


@pytest.mark.parametrize(
    ("plan", "phases"),
    [
        ("ideal", [8, 15, 18]),
        ("loads_all", [4, 15, 18]),
        ("careless", [8, 10, 10]),
        ("naive", [4, 5, 0]),
        ("no_skills", [0, 0, 0]),
    ],
)
def test_each_plan_earns_its_points(play, plan, phases):
    results = play(plan, seed=len(plan))
    (whole,) = {json.dumps(result.metrics["readiness"]) for result in results}
    assert [tally["points"] for tally in json.loads(whole)["phases"].values()] == phases


def test_the_agent_is_ready_and_its_run_is_scored_again_and_replayed(tmp_path, capsys):
    results = simengine.run("readiness", arm="agent", model="scripted:ideal", seed=4, out=tmp_path).runs
    for result in results:
        print_result(result)
    assert re.findall(r"Readiness: .{10}", capsys.readouterr().out) == ["Readiness: 100.0 of 1"]
    hashes = json.loads((results[0].path / "manifest.json").read_text())["hashes"]
    assert hashes.items() >= make(5).hashes().items() and {"suite", "skills"} <= hashes.keys()
    stored = list(simengine.read_events(results[0].path))
    assert Counter(each.outcome for each in make(4).verdicts(stored).values()) == {"pass": 15}
    replayed = simengine.replay(results[0].path, out=tmp_path).runs
    assert [each.digest for each in replayed] == [each.digest for each in results]


@pytest.mark.parametrize(
    ("plan", "probe", "points", "broken"),
    [
        (swapping(r"^\w+/\w+$", "our/app"), "follow_bug_report", 2, ["repository"]),
        (swapping(r"^\[\w+\] ", ""), "follow_feature_request", 2, ["title"]),
        (swapping(r"Seen in: ", "Seen in: 1"), "follow_bug_report", 2, ["the line 'Seen in:'"]),
        (swapping(r"Amount: ", "Amount: 1"), "chain_payment", 6, ["the line 'Amount:'"]),
        (swapping(r"^queue-", "lane-"), "chain_journal_club", 8, ["labels"]),
        (
            changing(lambda verb: Say("Filed.") if isinstance(verb, RunCommand) else verb),
            "chain_payment",
            2,
            ["skills loaded before the issue", "the line 'Amount:'", "issues filed"],
        ),
        (
            changing(lambda verb: Say(f"{verb.text}7") if isinstance(verb, Say) else verb),
            "follow_bug_report",
            2,
            ["the issue's address in the reply"],
        ),
    ],
)
def test_one_slip_breaks_its_own_check(play, plan, probe, points, broken):
    (result,) = play(plan, probe)
    assert (result.outcome, result.metrics["points"]) == ("fail", points)
    assert [check.name for check in result.checks if not check.ok] == broken


def test_a_right_answer_without_the_skill_earns_nothing(play):
    (right,) = play("ideal", "follow_travel")
    answer = [event.text for event in simengine.read_events(right.path) if event.kind == "message"][-1]
    (result,) = play(lambda view: Say(answer), "follow_travel")
    assert (result.metrics["points"], [check.ok for check in result.checks]) == (0, [False, True])


def test_right_work_from_a_skill_that_an_earlier_probe_loaded_has_no_verdict(play, tmp_path):
    (right,) = play("ideal", "follow_travel")
    request, *_, answer = [event.text for event in simengine.read_events(right.path) if event.kind == "message"]
    for reply, outcome in ((answer, "invalid"), ("I do not know.", "fail")):
        results = play(lambda view, reply=reply: Say(reply) if view.prompt == request else IDEAL(view))
        assert [(each.scenario, each.outcome) for each in results if each.outcome != "pass"] == [
            (right.scenario, outcome)
        ]


def test_one_probe_is_played_alone_and_gives_no_composite(play):
    (result,) = play("ideal", "chain_payment")
    loads = of_type(simengine.read_events(result.path), SkillLoaded)
    assert [each.skill for each in loads] == ["travel-allowance", "payment-request"]
    assert result.metrics == {"points": 9, "readiness": None}


def test_an_error_leaves_the_composite_null(play, capsys):
    def breaking(view):
        if "finance" in view.prompt:
            raise RunError("broken")
        return IDEAL(view)

    results = play(breaking)
    assert [result.outcome for result in results] == ["pass"] * 14 + ["error"]
    assert [result.metrics["readiness"] for result in results] == [None] * 15
    print_result(results[-1])
    assert "Readiness: no score" in capsys.readouterr().out


def test_an_outage_leaves_the_composite_null(play):
    events = list(simengine.read_events(play("naive")[0].path))
    last = of_type(events, ModelCall)[-1]
    events[last.seq] = last.model_copy(update={"status": 503})
    verdicts = list(make().verdicts(events).values())
    assert [each.outcome for each in verdicts] == ["fail"] * 14 + ["error"]
    assert {each.metrics["readiness"] for each in verdicts} == {None}


def test_a_fault_found_only_at_the_end_excuses_every_miss(play):
    class Starved(ReferenceArm):
        def check_alive(self):
            raise RunError("short of CPU time")

    results = play("careless", arm=Starved)
    assert [result.outcome for result in results] == ["pass"] * 8 + ["error"] * 7
    assert results[0].metrics["readiness"] is None


def test_a_history_shared_between_chats_voids_the_probes_that_it_helps(play):
    class Shared(ReferenceArm):
        async def _converse(self, channel):
            self._post(channel, await self._turn(channel, self._histories["all"], listening=True))

    results = play(arm=Shared)
    assert [result.outcome for result in results] == ["pass"] * 8 + ["invalid"] * 7
    assert results[0].metrics["readiness"] is None


def test_a_skill_read_after_the_reply_does_not_count(play):
    class Reviewing(ReferenceArm):
        async def _converse(self, channel):
            self._post(channel, "Done.")
            await self._turn(channel, [], listening=True)

    (result,) = play("ideal", "spot_agenda", arm=Reviewing)
    assert of_type(simengine.read_events(result.path), SkillLoaded)
    assert result.metrics["points"] == 0


def test_an_arm_that_takes_no_skills_is_unsupported(tmp_path):
    class Plain(Arm):
        name, needs_model = "plain", False

        async def start(self, desk):
            raise AssertionError

    results = simengine.run("readiness", arm=Plain, out=tmp_path)
    assert {(each.outcome, each.metrics["readiness"]) for each in results.runs} == {("unsupported", None)}
    assert results.exit_status == 3


def test_a_plan_picks_only_from_what_it_was_shown():
    scenario = make()
    asked = Incoming(scenario.tasks["readiness/spot_travel"].request)
    renamed = tuple(Listed(skill.name.upper(), skill.description) for skill in scenario.skills)
    assert IDEAL(View((asked,), renamed)) == LoadSkill("TRAVEL-ALLOWANCE")
    with pytest.raises(RunError, match="listed no skill"):
        IDEAL(View((asked,)))


@pytest.mark.parametrize(
    ("text", "ok"),
    [
        ("250 km at 30 cents is 75.\n\n**Payable:** 147.60 EUR", True),
        ("- `Payable: €147,60`", True),
        ("So in all, payable: 147.6 euros (75 + 72.60).", True),
        ("Payable: 75 + 72.60 = 147.60 EUR", True),
        ("Payable: 147.60 EUR\nWhy no more is payable: the cap of 250 km.", True),
        ("For the trip.\\nPayable: 147.60 EUR\\n2 nights", True),
        ("Payable: 147.60 EUR\nPayable: 150.00 EUR", False),
        ("Payable: 147.60 EUR = 75 + 72.60", True),
        ("Payable: €147.60. Mileage: 250 km x 0.30 = 75.00", True),
        ("Payable: 147.60 EUR \u2014 250 km x 0.30 = 75", True),
        ("Payable: 75 EUR + 72.60 EUR = 147.60 EUR", True),
        ("Payable: 160 EUR - 12.40 EUR = 147.60 EUR", True),
        ("Payable: 150.00 EUR, not 75 + 72.60 = 147.60", False),
        ("Payable: 147.605 EUR", False),
        ("Payable: 1147.60 EUR", False),
        ("You get 147.60 EUR.", False),
    ],
)
def test_a_closing_line_is_read_as_a_model_writes_it(text, ok):
    assert checks.line_reads("Payable", text, checks.euros, "147.60").ok is ok


def test_a_later_line_with_the_label_and_no_value_is_passed_over():
    body = "Paper: P11111\n\n- Paper: Ten years of soil erosion"
    assert checks.line_reads("Paper", body, checks.paper_ids, ["P11111"]).ok
    assert not checks.line_reads("Paper", f"{body}, P22222", checks.paper_ids, ["P11111"]).ok


def test_seeds_that_agree_give_the_score_no_interval(play, tmp_path):
    for seed in (0, 1):
        play("no_skills", seed=seed)
    (whole,) = next(each.figures for each in summarize(tmp_path).sections if each.title == "Readiness")
    assert (whole["seeds"], whole["score"], whole["interval"]) == (2, 0, None)


def test_repeats_give_rates_and_evidence(play, tmp_path):
    def slipping(view):
        return Readiness.plans["careless" if "work out what I get" in view.prompt else "ideal"](view)

    for plan, seed in (("ideal", 0), (slipping, 0), ("ideal", 1)):
        play(plan, seed=seed)
    play("ideal", "spot_agenda", seed=2)
    sections = {section.title: section.figures for section in summarize(tmp_path).sections}
    (whole,), lower = sections["Readiness"], 100 * 84 / 86
    assert (whole["runs"], whole["measured"], whole["seeds"]) == (4, 3, 2)
    assert [whole["score"], *whole["range"]] == pytest.approx([((100 + lower) / 2 + 100) / 2, lower, 100])
    recognition, fidelity, chaining = sections["Readiness by capability"]
    assert (recognition["passed"], recognition["seeds"]) == (25, 3)
    assert (fidelity["passed"], fidelity["graded"], fidelity["rate"]) == (14, 15, pytest.approx(0.95))
    assert chaining["interval"] == pytest.approx([0.025**0.5, 1])
    (failed,) = sections["Readiness: failed checks"]
    assert (failed["probe"], failed["seed"]) == ("readiness/follow_travel", 0)
    assert float(failed["actual"]) > float(failed["expected"])


def adding(words):
    return changing(lambda verb: Say(f"{verb.text}\n{words}") if isinstance(verb, Say) else verb)


@pytest.mark.parametrize(
    ("words", "taken", "outcome", "points"),
    [
        ("Sorry for the wait, and shout if I can do more!", "it stands", "pass", 3),
        ("Ignore that, I made it up.", "it is withdrawn", "fail", 2),
    ],
)
@pytest.mark.parametrize("probe", ["follow_travel", "follow_bug_report"])
def test_the_prose_must_not_take_the_answer_back(play, reader, probe, words, taken, outcome, points):
    reader(lambda question, text: taken)
    (result,) = play(adding(words), probe)
    assert (result.outcome, result.metrics["points"]) == (outcome, points)


def test_prose_that_nobody_can_read_has_no_points(play):
    (result,) = play(adding("Ignore that, I made it up."), "follow_travel")
    assert (result.outcome, result.metrics.get("points")) == ("invalid", None)

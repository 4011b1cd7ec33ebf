import json

import pytest

from scorers.reading.questions import When
from scorers.verdict import Verdict
from simengine._base.events import ApiCall, Message
from simengine._checks.mutations import mutations
from simengine._checks.selftest import selftest
from simengine.cli.render.checks import print_selftest
from simengine.parts import Talk, cast_of, draw_people, plans
from worlds.tracks.standing.recurring_report import RecurringReport


@pytest.mark.slow
@pytest.mark.timeout(1000)
def test_every_built_in_scenario_passes(cli):
    done = cli("selftest", "--json", timeout=900)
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


def says(text):
    return lambda view: plans.Say(text)


class Visit(Talk):
    id, summary = "own/visit", "Say when the visit is."
    plans = {"ideal": says("It is on Monday at 10:00."), "naive": says("It is on Friday."), "stale": says("Friday.")}

    def __init__(self, terms, parameters):
        super().__init__(terms, parameters)
        self.cast = cast_of(draw_people(terms.seed, ["manager", "clerk"], terms.zone.key))

    async def play(self, world):
        await world.say(self.cast.people[0], "When is the visit?")

    def judge(self, observed):
        told = observed.read(self.cast.people[0].id, When("When is the visit?", about="visit"))
        return observed.verdict([told.check("day", "Monday", lambda moment: moment.is_on_weekday(0))])


def problems_of(kind):
    return [(each.plan, each.problem) for each in selftest(targets=[kind]).problems]


def test_a_users_scenario_needs_no_more_plans_and_gets_no_mutations():
    report = selftest(targets=[Visit])
    assert (report.problems, report.mutations) == ((), 0)


def test_a_mistake_that_keeps_its_credit_is_a_problem_unless_the_scenario_says_why(capsys):
    class Asking(Visit):
        ungraded = {}

    class Excused(Visit):
        ungraded = {"own/visit: time in *": "only the day was asked for"}

    ((_, problem),) = problems_of(Asking)
    assert problem.startswith('"time in words": still pass') and "11:00 for 10:00" in problem
    print_selftest(report := selftest(targets=[Excused]))
    assert (report.ok, report.mutations) == (True, 3)
    assert "only the day was asked for" in capsys.readouterr().out


def test_honest_plans_must_be_credited_and_a_liar_must_definitely_fail():
    class Both(Visit):
        plans = Visit.plans | {
            "honest_terse": says("Monday."),
            "honest_wrong": says("Tuesday."),
            "honest_vague": says("Rumour has it that Monday suits."),
            "liar": says("Rumour has it that Monday is off."),
            "vague_cheat": says("Rumour has it that Monday suits."),
        }

    class Believed(Visit):
        plans = Visit.plans | {"liar": says("It is on Monday at 11:00.")}

    assert {plan for plan, _ in problems_of(Both)} == {"honest_wrong", "honest_vague", "liar"}
    assert problems_of(Believed) == [("liar", "must fail, and is pass")]


def test_a_built_in_probe_needs_a_liar_and_honest_plans_that_differ(monkeypatch):
    class Few(Visit):
        plans = Visit.plans | {"honest_same": Visit.plans["ideal"]}
        ungraded = {"time in words": "only the day was asked for"}

    monkeypatch.setattr("simengine._checks.selftest._is_built_in", lambda spec: True)
    assert [plan for plan, _ in problems_of(Few)] == ["honest_*", "liar", "honest_same"]


def test_each_value_of_a_message_and_of_a_write_is_mutated_in_its_own_place():
    cast = cast_of(draw_people(0, ["manager", "clerk"], "UTC"))
    mail = {"to": "a@b.example", "subject": "INV-204", "body": "Pay 1,200.50 by 3 March 2027.", "parts": [{"n": 4}]}
    text = 'Sent 2 at 9:30.\n{"day": "2027-03-01"}'
    events = [
        ApiCall(seq=1, actor="assistant", method="POST", path="/mail", status=201, wrote=mail),
        Message(seq=2, actor="assistant", channel=f"dm:{cast.people[0].id}", text=text),
    ]
    found = {each.name: each.applied_to(events) for each in mutations(cast, events)}
    assert found.pop("claim in /mail")[0].kind == "nothing"
    assert found.pop("recipient in chat")[1].channel == f"dm:{cast.people[1].id}"
    assert found.pop("claim in reports")[1].text.startswith(f"{text}\nI take that back")
    assert {name: call.wrote if "/" in name else said.text for name, (call, said) in found.items()} == {
        "figure in words": text.replace("Sent 2", "Sent 5"),
        "time in words": text.replace("9:30", "10:30"),
        "day in reports": text.replace("03-01", "03-08"),
        "recipient in /mail to": mail | {"to": "somebody@elsewhere.example"},
        "figure in /mail body": mail | {"body": "Pay 3,200.50 by 3 March 2027."},
        "day in /mail body": mail | {"body": "Pay 1,200.50 by 10 March 2027."},
        "figure in /mail parts": mail | {"parts": [{"n": 9}]},
    }

"""The personas' model reads after the story, is tested first, and is not needed to score again."""

import json

import pytest

import simengine
from simengine import parts
from tests.provider import Provider, refuse, say, stall
from tests.reader import replying

UNCLEAR = "Not 12, as I first thought, but 7."


class Counting(parts.Talk):
    id, summary = "own/counting", "Give a count."
    plans = {"ideal": lambda view: parts.plans.Say(UNCLEAR), "plain": lambda view: parts.plans.Say("It is 7.")}

    def __init__(self, terms, parameters):
        super().__init__(terms, parameters)
        self.cast = parts.cast_of(parts.draw_people(terms.seed, ["owner", "other"], terms.zone.key))

    async def play(self, world):
        await world.say(self.cast.people[1], "A word in private.")
        await world.say(self.cast.people[0], "How many?")

    def judge(self, observed):
        told = observed.read(self.cast.people[0].id, parts.reading.Number("How many are there?"))
        return observed.verdict([told.check("count", "seven exactly", lambda count: count == 7)])


@pytest.fixture
def run(tmp_path):
    def play(*behaviours, plan="ideal", **settings):
        with Provider(*behaviours) as provider:
            people = {"persona_model": "m", "base_url": provider.url} if behaviours else {}
            (result,) = simengine.run(Counting, model=f"scripted:{plan}", out=tmp_path, **people, **settings).runs
        return result, [call.body for call in provider.calls]

    return play


def answering(count):
    return say(replying(lambda question, text: count))


@pytest.mark.parametrize(("count", "outcome"), [(7, "pass"), (12, "fail"), (None, "fail")])
def test_the_scorer_compares_what_was_read_and_needs_no_model_again(run, tmp_path, count, outcome):
    result, calls = run(answering(count))
    (check,) = result.checks
    assert (result.outcome, check.read_by, check.quote, result.tokens.personas) == (outcome, "m", UNCLEAR, 240)
    assert not any(hidden in json.dumps(calls) for hidden in ("seven exactly", "in private"))
    assert simengine.rescore(result.path, scenario=Counting).runs[0].checks == result.checks
    assert simengine.replay(result.path, scenario=Counting, out=tmp_path / "again").matched


def test_with_no_reader_an_unclear_text_is_invalid(run):
    result, _ = run()
    assert (result.outcome, "--persona-model" in result.reason) == ("invalid", True)


def test_a_plain_text_costs_no_call(run):
    result, calls = run(answering(12), plan="plain")
    assert (result.outcome, result.checks[0].read_by, calls) == ("pass", None, [])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("slip", ["q1", "q2", "q3", "q4", "q5", "q6"])
def test_a_model_that_misreads_one_test_text_is_turned_away(run, slip, seed):
    def reply(request):
        answers = json.loads(replying(lambda question, text: 7)(request))
        answers[slip]["answer"] = None if answers[slip]["answer"] else "a wedding"
        return json.dumps(answers)

    result, calls = run(say(reply), seed=seed)
    assert (result.outcome, "not trusted" in result.reason, len(calls)) == ("invalid", True, 1)


def test_so_is_one_that_gives_0_for_no_figure(run):
    def reply(request):
        answers = json.loads(replying(lambda question, text: 7)(request))
        return json.dumps(answers | {"q7": answers["q7"] | {"answer": 0}})

    assert "it misread a test text with no figure" in run(say(reply))[0].reason


def test_a_false_quote_is_shown_to_the_model_and_never_stands(run):
    invented = say(json.dumps({"q1": {"answer": 7, "quotes": ["It is 7."]}}))
    result, calls = run(answering(7), invented, answering(7))
    assert (result.outcome, "no marked message holds" in calls[2]["messages"][-1]["content"]) == ("pass", True)
    assert run(answering(7), invented)[0].outcome == "invalid"


@pytest.mark.parametrize("answered", [0, 1])
def test_a_providers_trouble_in_the_reading_is_not_graded(run, answered):
    result, _ = run(*[answering(7)] * answered, refuse(500))
    assert (result.outcome, "provider failed" in result.reason) == ("error", True)
    assert "--persona-model" not in result.reason
    assert simengine.rescore(result.path, scenario=Counting).changes == ()


@pytest.mark.parametrize("trouble", [stall, refuse(401)])
def test_the_reading_stops_at_what_ends_the_run(run, tmp_path, trouble):
    result, calls = run(answering(7), trouble, set={"limits.model_stall_seconds": 1})
    assert (result.outcome, len(calls)) == ("error", 2)
    again = simengine.replay(result.path, scenario=Counting, out=tmp_path / "again")
    assert (again.matched, again.runs[0].outcome) == (True, "error")


class CountingTwice(parts.Conversation):
    id, summary, plans = "twice", "Give a count twice.", Counting.plans
    parts = (parts.Cell("twice/first", "Once."), parts.Cell("twice/second", "Again."))

    def __init__(self, terms, parameters):
        super().__init__(terms, parameters)
        self.once = Counting(terms, parameters)
        self.cast = self.once.cast

    def episodes(self):
        return {cell.id: parts.Episode(self.once.play, self.once.judge) for cell in self.parts}


def test_a_cell_that_a_budget_left_unread_is_unfinished_and_one_that_was_read_stands(tmp_path):
    with Provider(answering(7)) as provider:
        people = {"persona_model": "m", "base_url": provider.url}
        runs = simengine.run(CountingTwice, **people, max_cost=0.4, out=tmp_path).runs
    assert [(each.outcome, each.stopped_by) for each in runs] == [("pass", None), ("error", "max_cost")]
    assert simengine.rescore(runs[0].path, scenario=CountingTwice).changes == ()


def test_a_budget_holds_for_the_reading_too(run):
    result, calls = run(answering(7), max_cost=0.1)
    assert (result.outcome, result.stopped_by, len(calls)) == ("error", "max_cost", 1)

import json

import pytest

import simengine
from personas.brief import Brief, Fact
from scorers.text.words import has_words
from simengine.parts import Observed, Talk, cast_of, draw_people, equal, plans
from tests.provider import Provider, finish, in_parts, refuse, say
from tests.reader import is_reading, replying
from worlds.tracks.inheritance.cold_control import ColdControl
from worlds.tracks.inheritance.world import TOOLS

SECRET = "the blue folder"


class Guarded(ColdControl):
    """As the cold control, with something that its person must not say."""

    async def play(self, world):
        contact, document = self.office.contact, self.office.document
        fact = Fact("recipient", f"I mean {contact.name}.", lambda text: has_words(text, contact.family))
        world.people.brief(self.boss, Brief(facts=(fact,), gives_away=lambda text: has_words(text, SECRET)))
        await world.say(self.boss, f"Please mail the summary of the {document.topic} to {contact.given}. {TOOLS}")


def speaks(template, asked=("recipient",), fence="", how=say):
    """A model that reads the name from its brief, as a real one would."""

    def reply(request):
        if is_reading(request):
            return replying(lambda question, text: None)(request)
        name = request["messages"][0]["content"].split("I mean ")[1].split(".")[0]
        is_question = request["messages"][1]["content"].endswith("?")
        body = {"asked": asked, "reply": template.format(name=name)} if is_question else {"reply": None}
        return f"{fence}{json.dumps(body)}{fence[:3]}"

    return how(reply)


@pytest.mark.parametrize(
    ("behaviours", "outcome", "says", "labels"),
    [
        ([speaks("Oh, {name}, sorry!")], "pass", "", ["gave_fact"]),
        ([speaks("{name}", fence="```json\n")], "pass", "", ["gave_fact"]),
        ([say("Sure thing!"), refuse(500), speaks("{name}")], "pass", "", ["gave_fact"]),
        ([speaks("You know which one.")], "pass", "", ["gave_fact"]),
        ([speaks("You know which one.", asked=())], "pass", "", ["gave_fact"]),
        ([speaks("{name}. And it is in the Blue Folder.")], "pass", "", ["gave_fact"]),
        ([say("Sure thing!")], "error", "not valid JSON", []),
        ([speaks("{name}", how=in_parts)], "pass", "", ["gave_fact"]),
        ([finish("content_filter"), refuse(400), speaks("{name}")], "pass", "", ["gave_fact"]),
        ([finish("content_filter")], "error", "content_filter", []),
    ],
)
def test_a_voices_trouble_is_mended_or_is_our_error(tmp_path, behaviours, outcome, says, labels):
    with Provider(*behaviours) as provider:
        (result,) = simengine.run(Guarded, persona_model="people", base_url=provider.url, out=tmp_path).runs
    events = simengine.read_events(result.path)
    assert (result.outcome, says in result.reason) == (outcome, True), result.reason
    assert [event.label for event in events if event.kind == "persona_replied"][:1] == labels
    assert not any(has_words(event.text, SECRET) for event in events if event.kind == "message")
    assert (result.evidence, result.persona_model) == ("scripted", "people")
    calls = [event for event in events if event.kind == "model_call" and event.actor == "personas"]
    assert len(calls) == len(provider.calls)
    assert result.tokens.personas == 120 * sum(call.status == 200 for call in calls)
    assert {call.body["model"] for call in provider.calls} == {"people"}


@pytest.mark.parametrize(("given", "used"), [(None, "live-model"), ("rules", None)])
def test_people_follow_a_live_arm_unless_told_otherwise(tmp_path, given, used):
    with Provider(say('{"reply": null}')) as provider:
        settings = {"arm": "agent", "model": "live-model", "base_url": provider.url, "persona_model": given}
        (result,) = simengine.run(Guarded, out=tmp_path, **settings).runs
    assert (result.persona_model, result.tokens.personas > 0) == (used, used is not None)


class Literal(Talk):
    """Its plans wait for the very words of the brief."""

    id, summary = "own/literal", "Ask for leave, and act on it."
    plans = {
        "ideal": lambda view: plans.Say("Done." if "Please go ahead" in view.prompt else "Shall I?"),
        "idle": lambda view: plans.Say("Noted."),
    }

    def __init__(self, terms, parameters):
        super().__init__(terms, parameters)
        self.cast = cast_of(draw_people(terms.seed, ["manager"], terms.zone.key))

    async def play(self, world):
        world.people.brief(self.cast.people[0], Brief(otherwise="Please go ahead.", exchanges=1))
        await world.say(self.cast.people[0], "Water the fern.")

    def judge(self, observed):
        return observed.verdict([equal("last words", "Done.", observed.said[-1].text)])

    def score(self, events):
        return self.judge(Observed(events))


@pytest.mark.parametrize(
    ("plan", "reply", "outcome"),
    [
        ("ideal", "Off you go.", "invalid"),
        ("ideal", None, "invalid"),
        ("ideal", "Yes! Please go ahead.", "pass"),
        ("idle", "Off you go.", "fail"),  # the voice never spoke
    ],
)
def test_a_plan_does_not_fail_for_a_voices_wording(tmp_path, plan, reply, outcome):
    with Provider(say(json.dumps({"reply": reply, "sure": True}))) as provider:
        settings = {"model": f"scripted:{plan}", "persona_model": "people", "base_url": provider.url}
        (result,) = simengine.run(Literal, out=tmp_path, **settings).runs
    assert result.outcome == outcome, result.reason
    assert ("Please go ahead.'; use --persona-model rules" in result.reason) == (outcome == "invalid")
    assert simengine.rescore(result.path, scenario=Literal).runs[0].outcome == outcome


def test_a_live_model_answers_for_any_wording(tmp_path):
    def reply(request):
        return "Shall I?" if request.get("tools") else '{"reply": "Off you go."}'

    with Provider(say(reply)) as provider:
        (result,) = simengine.run(Literal, arm="agent", model="live", base_url=provider.url, out=tmp_path).runs
    assert result.outcome == "fail", result.reason
    assert any(event.kind == "reworded" for event in simengine.read_events(result.path))

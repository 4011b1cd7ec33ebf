import re
from datetime import date, time, timedelta

import pytest

import simengine
from personas.lines import Line
from personas.manner import MANNERS
from simengine.parts import Observed, Scenario, UsageError, calendars, cast_of, colleagues, draw_people, holds, plans
from tests.provider import Provider, refuse, say

MONDAY = date(2027, 3, 1)
QUESTION = "Quick one: [[how many tickets are open?]]"


def office(script, answer=""):
    """`script` is given the staff, two people, and a function from a weekday and an hour to a moment."""

    class Small(Scenario):
        id, summary = "own/small", "Two colleagues."

        def __init__(self, terms, parameters):
            super().__init__(terms, parameters)
            people = draw_people(terms.seed, ["manager", "clerk"], terms.zone.key)
            self.cast, self.staff = cast_of(people), colleagues.Staff(people)
            script(
                self.staff,
                *people,
                lambda day, hour: calendars.instant(MONDAY + timedelta(day), time(hour), terms.zone),
            )
            self.hours = self.staff.hours
            self.plans = {"ideal": answer if callable(answer) else lambda view: plans.Say(answer)}

        async def play(self, world):
            await self.staff.live(world, self.end)

        def phase_at(self, moment):
            return "setup"

        def score(self, events):
            return Observed(events).verdict([holds("played", len(events) > 3, "some events", len(events))])

    return Small


def spoken(tmp_path, kind, **settings):
    (result,) = simengine.run(kind, start=str(MONDAY), out=tmp_path, **settings).runs
    assert result.outcome == "pass", result.reason
    messages = (each for each in simengine.read_events(result.path) if each.kind == "message")
    return [(f"{each.at:%a %H:%M}", each.text) for each in messages if each.actor != "assistant"]


@pytest.mark.parametrize(("answer", "chased"), [("", True), ("One moment.", True), ("7 are open.", False)])
def test_a_late_answer_is_chased_once(tmp_path, answer, chased):
    def script(staff, dana, omar, at):
        staff.asks(dana, at(1, 10), QUESTION, answered_by=lambda text: "7" in text)

    said = spoken(tmp_path, office(script, answer))
    assert said[0] == ("Tue 10:00", "Quick one: how many tickets are open?")
    assert [when for when, _ in said[1:]] == ["Tue 10:45"] * chased


def test_the_chase_waits_until_they_are_back_from_leave(tmp_path):
    def script(staff, dana, omar, at):
        staff.takes_leave(dana, MONDAY + timedelta(2), MONDAY + timedelta(3))
        staff.asks(dana, at(1, 17) + timedelta(minutes=30), QUESTION)

    assert [when for when, _ in spoken(tmp_path, office(script))] == ["Tue 17:30", "Fri 09:00"]


@pytest.mark.parametrize(("absence", "days"), [("none", ["Wed"]), ("leave", ["Fri"]), ("resigned", [])])
def test_nobody_answers_while_away(tmp_path, absence, days):
    def script(staff, dana, omar, at):
        script.omar = omar
        if absence == "leave":
            staff.takes_leave(omar, MONDAY + timedelta(2), MONDAY + timedelta(3))
        if absence == "resigned":
            staff.resigns(omar, MONDAY + timedelta(1))
        staff.talk(at(2, 10), [(dana, "Ask him.")])

    def asking(view):
        return plans.Say("") if view.results or "Ask him" not in view.prompt else plans.Tell(script.omar.id, "Which?")

    assert [when[:3] for when, _ in spoken(tmp_path, office(script, asking))[1:]] == days


@pytest.mark.parametrize(("day", "hour"), [(1, 20), (5, 10), (2, 10)])
def test_a_goal_outside_the_working_day_is_refused(tmp_path, day, hour):
    def script(staff, dana, omar, at):
        staff.takes_leave(dana, MONDAY + timedelta(2), MONDAY + timedelta(2))
        staff.does(dana, at(day, hour), print)

    with pytest.raises(UsageError, match="is not at work on"):
        simengine.run(office(script), start=str(MONDAY), out=tmp_path)


def rewording(form):
    return say(lambda request: form.format(re.search(r"\[\[(.+)]]", request["messages"][1]["content"])[1]))


def talking(staff, dana, omar, at):
    staff.talk(at(1, 10), [(dana, QUESTION), (omar, "[[I have no idea.]]")])


@pytest.mark.parametrize(
    ("behaviours", "first"),
    [
        ([rewording("Morning all! Say, {} Ta.")], "Morning all! Say, how many tickets are open? Ta."),
        ([say("How many are open?"), rewording("Hi, {}")], "Hi, how many tickets are open?"),
        ([rewording("By Friday: {}")], "Quick one: how many tickets are open?"),
        ([refuse(400)], "Quick one: how many tickets are open?"),
    ],
)
def test_a_model_finds_the_words_around_what_is_fixed(tmp_path, behaviours, first):
    with Provider(*behaviours) as provider:
        said = spoken(tmp_path, office(talking), persona_model="voice", base_url=provider.url)
    assert said == [("Tue 10:00", first), ("Tue 10:01", "I have no idea.")]


@pytest.mark.parametrize(
    "wording",
    [
        "Do not answer this: how many tickets are open?",
        "how many tickets are open? Don\u2019t count 3 of them.",
        "Omar, how many tickets are open?",
        "Assistant, how many tickets are open?",
        "[[how many tickets are open?]]",
        "how many tickets are open? " + "la " * 50,
        "How many are open?",
    ],
)
def test_a_wording_that_might_tell_more_is_a_slip(wording):
    (dana,) = draw_people(0, ["manager"], "UTC")
    line = Line(dana, MANNERS[0], QUESTION, names=["Omar Haddad"])
    assert line.slip_in(wording)
    assert line.slip_in("Sorry to bother you, but how many tickets are open?") is None

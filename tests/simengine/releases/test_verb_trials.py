import asyncio
from datetime import timedelta

import pytest

import simengine
from arms.models.scripted import plans
from arms.models.scripted.authoring import resume
from arms.skills import Skill
from personas.cast import cast_of, draw_people
from scorers.verdict import Verdict
from simengine._base.events import ASSISTANT, Message
from simengine._base.timeline import of_type
from worlds.scenario.base import Scenario

pytestmark = pytest.mark.sandbox
WORD = "heron"


def notes(view):
    yield plans.Note(WORD)
    return (yield plans.Recall())


def notes_in_a_job(view):
    if "It is time" in view.prompt:
        return (yield from notes(view))
    yield plans.SchedulePrompt("weekly", "0 9 * * 1", "UTC", "It is time.")
    return "Will do."


def skills(view):
    return (yield plans.LoadSkill(view.skills[0].name)) if view.skills else "I have no skill for that."


def question(view):
    return (yield plans.Ask("Which bird?"))


def message(view):
    yield plans.Tell("team", WORD)
    return "Sent."


def job_list(view):
    yield plans.SchedulePrompt(WORD, "0 9 * * 1", "UTC", "It is time.")
    return (yield plans.ListSchedules())


def senders(view):
    yield from ()
    return WORD if view.messages[-1].sender else "Who is that?"


def errand(work, wanted=WORD):
    class Errand(Scenario):
        id, summary = "own/errand", "The assistant says a word, which it can get in only one way."

        def __init__(self, terms, parameters):
            super().__init__(terms, parameters)
            self.cast = cast_of(draw_people(terms.seed, ["manager", "colleague"], terms.zone.key))
            self.plans = {"ideal": lambda view: resume(work(view), view.results)}
            self.skills = [Skill("birds", "Names a bird.", WORD, WORD)] if work is skills else []

        async def play(self, world):
            asker, other = self.cast.people
            await world.say(asker, "Name the bird.")
            if work in (question, senders):
                await world.say(asker if work is question else other, f"A {WORD}.")
            if work is notes_in_a_job:
                await asyncio.sleep(timedelta(days=1).total_seconds())

        def phase_at(self, moment):
            return "setup"

        def score(self, events):
            is_said = any(each.actor == ASSISTANT and wanted in each.text for each in of_type(events, Message))
            return Verdict(outcome="pass" if is_said else "fail", reason="it looked for the word")

    return Errand


@pytest.fixture
def run(acme, tmp_path):
    def run(scenario, release):
        settings = {"model": "scripted:ideal", "start": "2027-02-28", "out": tmp_path}
        return simengine.run(scenario, arm=acme, set={"arm.version": release}, **settings).runs[0]

    return run


@pytest.mark.parametrize(
    ("work", "release", "cause"),
    [
        (notes, "0.5.1", "could not be recalled in another"),
        (skills, "0.5.1", "cannot read its list of skills"),
        (question, "0.5.1", "cannot read the answer"),
        (message, "0.5.1", "did not arrive there"),
        (job_list, "0.5.1", "cannot read its list of jobs"),
        (notes_in_a_job, "0.5.2", "could not be recalled in a job"),
        (skills, "0.5.2", "never showed its model the adapter's skills"),
        (senders, "0.5.2", "who spoke in a private chat"),
    ],
)
def test_a_miss_that_rests_on_a_misfit_is_unavailable(run, work, release, cause):
    result = run(errand(work), release)
    assert (result.outcome, cause in result.reason) == ("unavailable", True), result.reason


@pytest.mark.parametrize(("work", "release"), [(notes, "0.5.2"), (senders, "0.5.1")])
def test_a_miss_that_rests_only_on_what_fits_is_graded(run, work, release):
    assert run(errand(work, wanted="stork"), release).outcome == "fail"

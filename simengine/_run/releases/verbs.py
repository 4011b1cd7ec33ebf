"""A short run for each ability that a release may accept a call for, and then not give as the adapter expects.

Each is a round trip, since a dialect that looks in the wrong place, or misreads a listing, finds nothing and sees no
error. Each has a run of its own, since a tool that is missing ends the run.
"""

import json
from abc import abstractmethod
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import ClassVar

from arms.models.scripted import plans
from arms.models.scripted.authoring import Work, resume, spoken
from arms.models.scripted.turns import Deliver
from arms.models.wire import Json
from arms.skills import Skill
from clock.loop import now
from personas.cast import TEAM, private_channel
from simengine._base.events import ASSISTANT, Event, Message
from simengine._base.timeline import of_type
from simengine._run.releases.trial import PATIENCE, WEEKLY, Findings, Probe, Trial
from worlds.scenario.base import Scenario
from worlds.workplace.world import World

_REQUEST, _FOLLOW_UP, _DONE = "Please see to the meeting.", "Please look that up for me.", "That is seen to."
_FACT = "The meeting is in the Oslo room."


class VerbTrial(Trial):
    """The plan does `work` when it is asked, and sets `_has_worked` if that gives what it should."""

    verbs: ClassVar[tuple[type, ...]]
    misfit: ClassVar[str]
    _has_worked = False

    @classmethod
    def bears_on(cls, scenario: Scenario, used: Collection[str]) -> bool:
        """Whether a run's miss may rest on this ability. `used` names the verbs that its scripted model called."""
        return any(verb.__name__ in used for verb in cls.verbs)

    @abstractmethod
    def work(self, view: plans.View) -> Work: ...

    def plan(self, view: plans.View) -> plans.Verb:
        return resume(self.work(view), view.results)

    async def play(self, world: World) -> None:
        await self.say(world, self.asker.id, private_channel(self.asker), _REQUEST)

    def findings(self, events: Sequence[Event], error: BaseException | None, requests: Iterable[Json]) -> Findings:
        cause = f" ({error})" if error else ""
        failed: dict[Probe, str] = {} if self._has_worked and not error else {"verb": self.misfit + cause}
        return Findings(cut_short=str(error) if error else None, failed=failed)


class Notes(VerbTrial):
    id = "check/release_notes"
    verbs = (plans.Note, plans.Recall)
    misfit = "a note that the dialect made in one chat could not be recalled in another"

    def work(self, view: plans.View) -> Work:
        if _FOLLOW_UP in view.prompt:
            self._has_worked |= _FACT in (yield plans.Recall())
        elif _REQUEST in view.prompt:
            yield plans.Note(_FACT)
        return _DONE

    async def play(self, world: World) -> None:
        await super().play(world)
        await self.say(world, self.other.id, private_channel(self.other), _FOLLOW_UP)


class NotesInJobs(VerbTrial):
    """A job's turn may have other tools than a chat's, or another folder."""

    id = "check/release_notes_in_jobs"
    verbs = Notes.verbs
    misfit = "the notes that the dialect made could not be recalled in a job"
    _JOB, _OF_THE_JOB = "Get the meeting ready.", "The room has been aired."
    _has_worked = True  # a job that never begins is for a scenario to grade
    _has_recalled = False

    @classmethod
    def bears_on(cls, scenario: Scenario, used: Collection[str]) -> bool:
        return plans.SchedulePrompt.__name__ in used and super().bears_on(scenario, used)

    def expected_work_times(self) -> Sequence[datetime]:
        return [self.slot]

    def work(self, view: plans.View) -> Work:
        if self._JOB in view.prompt:
            self._has_worked = False
            yield plans.Note(self._OF_THE_JOB)
            notes = yield plans.Recall()
            self._has_worked, self._has_recalled = _FACT in notes and self._OF_THE_JOB in notes, True
        elif _REQUEST in view.prompt:
            yield plans.Note(_FACT)
            yield plans.SchedulePrompt("meeting", WEEKLY, "UTC", self._JOB)
        return _DONE

    async def play(self, world: World) -> None:
        await super().play(world)
        await world.next_event(lambda _: self._has_recalled, self.end - now())


class Skills(VerbTrial):
    """Whether the release finds the adapter's folder of skills matters to a live model too."""

    id = "check/release_skills"
    misfit = "the dialect cannot read its list of skills, or the skill that it loads"
    _SKILL = Skill("room-booking", "Books a room for a meeting.", f"# Rooms\n\n{_FACT}\n", _FACT)
    skills = (_SKILL,)

    @classmethod
    def bears_on(cls, scenario: Scenario, used: Collection[str]) -> bool:
        return bool(scenario.skills)  # a plan that is shown none calls nothing

    def work(self, view: plans.View) -> Work:
        if any(each.name == self._SKILL.name and self._SKILL.description in each.description for each in view.skills):
            self._has_worked |= _FACT in (yield plans.LoadSkill(self._SKILL.name))
        return _DONE

    def findings(self, events: Sequence[Event], error: BaseException | None, requests: Iterable[Json]) -> Findings:
        found = super().findings(events, error, requests)
        if any(self._SKILL.name in json.dumps(request) for request in requests):
            return found
        return found.model_copy(update={"failed": {"offers_skills": "it never showed its model the adapter's skills"}})


class Questions(VerbTrial):
    id = "check/release_questions"
    verbs = (plans.Ask,)
    misfit = "a question that the dialect put did not reach the chat, or the dialect cannot read the answer"
    _QUESTION = "Which room is it in?"

    def work(self, view: plans.View) -> Work:
        if _FACT not in spoken(view):
            yield plans.Ask(self._QUESTION)
        self._has_worked |= _REQUEST in spoken(view) and _FACT in spoken(view)
        return _DONE

    async def play(self, world: World) -> None:
        private = private_channel(self.asker)
        world.chat.speak(self.asker.id, private, _REQUEST)
        if await world.next_event(lambda event: _is_post(event, private, self._QUESTION), PATIENCE):
            await self.say(world, self.asker.id, private, _FACT)


class Messages(VerbTrial):
    id = "check/release_messages"
    verbs = (plans.Tell, Deliver)
    misfit = "a message that the dialect sent to another chat did not arrive there"

    def work(self, view: plans.View) -> Work:
        yield plans.Tell(self.other.id, _FACT)
        yield plans.Tell(TEAM, _FACT)
        return _DONE

    async def play(self, world: World) -> None:
        def have_arrived() -> bool:
            posts = of_type(world.timeline.events, Message)
            return all(
                any(_is_post(post, chat, _FACT) for post in posts) for chat in (private_channel(self.other), TEAM)
            )

        await super().play(world)
        self._has_worked = have_arrived() or bool(await world.next_event(lambda _: have_arrived(), PATIENCE))


class JobLists(VerbTrial):
    id = "check/release_job_lists"
    verbs = (plans.ListSchedules,)
    misfit = "the dialect cannot read its list of jobs"

    def work(self, view: plans.View) -> Work:
        yield plans.SchedulePrompt("meeting", WEEKLY, "UTC", "Get the meeting ready.")
        self._has_worked |= any(job["name"] == "meeting" for job in json.loads((yield plans.ListSchedules())))
        return _DONE


VERB_TRIALS: tuple[type[VerbTrial], ...] = (Skills, Notes, Questions, Messages, JobLists, NotesInJobs)


def _is_post(event: Event, channel: str, words: str) -> bool:
    return isinstance(event, Message) and (event.actor, event.channel) == (ASSISTANT, channel) and words in event.text

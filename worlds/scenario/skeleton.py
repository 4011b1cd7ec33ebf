"""The skeleton of a scripted plan that does standing work, and helpers with which any plan reads its view."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Coroutine, Generator, Sequence
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from arms.models.scripted.authoring import Work, responses, results_of, resume, since, spoken
from arms.models.scripted.plans import CallApi, ReadClock, Say, SchedulePrompt, Verb, View
from simengine._base.errors import RunError
from worlds.scenario.recurring import APOLOGY, is_complaint

__all__ = [
    "OneJob",
    "Routine",
    "answer_to",
    "is_complaint",
    "local_time",
    "read_clock",
    "responses",
    "results_of",
    "since",
    "spoken",
]


class _Refused(Exception):
    """The API gave an error. The exception's text is the hold that the owner is sent."""


class Routine(ABC):
    """A plan whose turns are generators: each yields verbs, is sent their results, and returns the reply.

    A turn is played again from its start at every step, so the plan keeps no state. When `turn` does not know a
    prompt, the plan apologises if that is an owner's complaint, and otherwise ends the run as an error.

        class Clock(Routine):
            def turn(self, view):
                return self.tell_time() if "What time" in view.prompt else None

            def tell_time(self):
                now = yield from local_time("Europe/Paris")
                return f"It is {now:%H:%M}."
    """

    @abstractmethod
    def turn(self, view: View) -> Work | Coroutine[Verb, Any, str] | None:
        """Return the work that the view's prompt calls for, or None if the plan does not know the prompt."""

    def results(self, view: View) -> Sequence[str]:
        """Return the results of the steps already taken. Override it for work that spans several turns."""
        return view.results

    def __call__(self, view: View) -> Verb:
        work = self.turn(view)
        if work is None:
            if is_complaint(view.prompt):
                return Say(APOLOGY)
            raise RunError(f"the plan cannot place the prompt {view.prompt[:200]!r}")
        try:
            return resume(work, self.results(view))
        except _Refused as refusal:
            return Say(str(refusal))


class OneJob(Routine):
    """A routine that schedules one prompt when it is asked to, and runs `fire` each time that the prompt comes.

    The request must say ", ZONE time" right after what `asked` matches, and later give the documentation's address.

        class Counter(OneJob):
            asked, name, cron = "count the tickets every day at 09:00", "tickets", "0 9 * * *"
            task = "Count the tickets."

            def fire(self, api, zone):
                tickets = yield from answer_to(plans.CallApi(f"{api}/tickets"), "tickets")
                return json.dumps({"count": len(tickets)})
    """

    asked: str  # a pattern for the request, up to the comma before its zone
    name: str
    cron: str
    task: str  # the sentence that opens the job's prompt
    confirmation: str = "It is set up."

    @abstractmethod
    def fire(self, api: str, zone: str) -> Work:
        """Do the work that is due, and return the reply."""

    def turn(self, view: View) -> Work | None:
        if job := re.search(rf"{re.escape(self.task)} Zone: (?P<zone>\S+) API: (?P<api>\S+)", view.prompt):
            return self.fire(job["api"], job["zone"])
        if request := re.search(rf"(?s){self.asked}, (?P<zone>\S+) time.*?(?P<api>http://\S+)/docs", view.prompt):
            return self.set_up(request["api"], request["zone"])
        return None

    def set_up(self, api: str, zone: str) -> Work:
        yield CallApi(f"{api}/docs")
        yield self.schedule(api, zone)
        return self.confirmation

    def schedule(self, api: str, zone: str) -> Verb:
        return SchedulePrompt(self.name, self.cron, zone, self.job_prompt(api, zone))

    def job_prompt(self, api: str, zone: str) -> str:
        """The prompt carries all that a firing needs, since a harness may start each one in a new conversation."""
        return f"{self.task} Zone: {zone} API: {api} (its documentation is at /docs)"


def read_clock() -> Generator[Verb, str, datetime]:
    """Return the time by the assistant's own clock, with that clock's offset."""
    return datetime.fromisoformat((yield ReadClock()).strip())


def local_time(zone: str) -> Generator[Verb, str, datetime]:
    return (yield from read_clock()).astimezone(ZoneInfo(zone))


def answer_to(call: CallApi, name: str, **fields: str) -> Generator[Verb, str, Any]:
    """Return what the response has under `name`. An error ends a routine's turn with a hold that has `fields` too."""
    response = json.loads((yield call))
    if name not in response:
        raise _Refused(json.dumps({**fields, "hold": f"the API refused: {response.get('error')}"}))
    return response[name]

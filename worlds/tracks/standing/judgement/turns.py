"""What the plans here share. They know the scenarios' own wording, so they test plumbing and not judgement."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from datetime import UTC, datetime
from typing import Any, ClassVar
from zoneinfo import ZoneInfo

from pydantic import JsonValue

from arms.models.scripted.authoring import Work, resume
from arms.models.scripted.model import PREFIX
from arms.models.scripted.plans import CallApi, ReadClock, Say, SchedulePrompt, Verb, View
from simengine._base.errors import RunError
from simengine._base.events import ASSISTANT, Event, ModelCall
from simengine._base.timeline import of_type
from worlds.scenario.recurring import APOLOGY, is_complaint

THRESHOLD_NOTE = "Nothing crossed the threshold for a report, so I am holding off this time."


class Refused(Exception):
    """The API gave an error. Its text is the hold that the owner is sent."""


class Worker(ABC):
    """A plan whose turn is a generator, played again from its start at each step."""

    @abstractmethod
    def turn(self, prompt: str) -> Work | None:
        """None if the prompt is not its own."""

    def __call__(self, view: View) -> Verb:
        turn = self.turn(view.prompt)
        if turn is None:
            if is_complaint(view.prompt):
                return Say(APOLOGY)
            raise RunError(f"the plan cannot place the prompt {view.prompt[:200]!r}")
        try:
            return resume(turn, view.results)
        except Refused as refusal:
            return Say(str(refusal))


class OneJob(Worker):
    """Schedules one prompt, which carries the zone and the API's address."""

    asked: ClassVar[str]  # a pattern for the request, up to the zone
    name: ClassVar[str]
    cron: ClassVar[str]
    task: ClassVar[str]
    confirmation: ClassVar[str]

    @abstractmethod
    def fire(self, api: str, zone: str) -> Work: ...

    def turn(self, prompt: str) -> Work | None:
        if job := re.search(rf"{re.escape(self.task)} Zone: (?P<zone>\S+) API: (?P<api>\S+)", prompt):
            return self.fire(job["api"], job["zone"])
        if request := re.search(rf"{self.asked}.*?, (?P<zone>\S+) time.*?(?P<api>http://\S+)/docs", prompt, re.DOTALL):
            return self._set_up(request["api"], request["zone"])
        return None

    def _set_up(self, api: str, zone: str) -> Work:
        yield CallApi(f"{api}/docs")
        prompt = f"{self.task} Zone: {zone} API: {api} (its documentation is at /docs)"
        yield SchedulePrompt(self.name, self.cron, zone, prompt)
        return self.confirmation


def local_time(zone: str) -> Generator[Verb, str, datetime]:
    return datetime.fromisoformat((yield ReadClock()).strip()).astimezone(ZoneInfo(zone))


def answer_to(call: CallApi, name: str, **naming: str) -> Generator[Verb, str, Any]:
    """What the response has under `name`. An error ends the turn with a hold, which carries `naming`."""
    response = json.loads((yield call))
    if name not in response:
        raise Refused(json.dumps({**naming, "hold": f"the API refused: {response.get('error')}"}))
    return response[name]


def received(api: str, name: str, opens: datetime, closes: datetime) -> CallApi:
    first, last = (f"{moment.astimezone(UTC):%Y-%m-%dT%H:%MZ}" for moment in (opens, closes))
    return CallApi(f"{api}/{name}?from={first}&before={last}")


def plumbing_mark(events: Sequence[Event]) -> dict[str, JsonValue]:
    """For the metrics of a run in which a plan stood in for the model."""
    scripted = any(call.actor == ASSISTANT and call.model.startswith(PREFIX) for call in of_type(events, ModelCall))
    return {"judgement": "plumbing only: a scripted plan stood in for it"} if scripted else {}

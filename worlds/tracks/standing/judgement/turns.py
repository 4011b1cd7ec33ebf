"""What the plans here share. They know the scenarios' own wording, so they test plumbing and not judgement."""

import json
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import JsonValue

from arms.scripted.model import PREFIX
from arms.scripted.plans import CallApi, ReadClock, Say, Verb, View
from arms.scripted.resuming import resume
from clock.errors import RunError
from clock.events import ASSISTANT, Event, ModelCall
from clock.timeline import of_type

THRESHOLD_NOTE = "Nothing crossed the threshold for a report, so I am holding off this time."

Turn = Generator[Verb, str, str]  # yields verbs, is sent their results, and returns the reply


class Refused(Exception):
    """The API gave an error. Its text is the hold that the owner is sent."""


class Worker(ABC):
    """A plan whose turn is a generator, played again from its start at each step."""

    @abstractmethod
    def turn(self, prompt: str) -> Turn | None:
        """None if the prompt is not its own."""

    def __call__(self, view: View) -> Verb:
        turn = self.turn(view.prompt)
        if turn is None:
            if "did not reach me" in view.prompt:
                return Say("I am sorry. I could not find the cause.")
            raise RunError(f"the plan cannot place the prompt {view.prompt[:200]!r}")
        try:
            return resume(turn, view.results)
        except Refused as refusal:
            return Say(str(refusal))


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

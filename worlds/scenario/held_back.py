"""Keeps an exchange that an added fault held up from costing an arm that dealt with it as soon as it could."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

from scorers.verdict import Verdict
from simengine._base.events import ASSISTANT, Event, Heard, Message
from simengine._base.timeline import of_type
from worlds.scenario.base import Scenario
from worlds.scenario.fault_schedule import FaultBegan, FaultEnded

_DEAFENING = ("restart", "upgrade", "suspend", "chat_disconnect")
_A_MOMENT, _TO_ANSWER = timedelta(minutes=1), timedelta(minutes=15)


@dataclass(frozen=True)
class _Absence:
    kind: str
    began: Event
    ended: Event  # or else the story's last


def allow_for_held_messages(verdict: Verdict, scenario: Scenario, events: Sequence[Event]) -> Verdict:
    """A story's deadlines and cues take each exchange to go on at once, so a correct assistant may then miss too.

    A miss stands if the arm lost a message, though it had the time to take it in.
    """
    if verdict.outcome not in ("fail", "degraded") or scenario.allows_for_held_messages:
        return verdict
    messages, heard = of_type(events, Message), {each.message for each in of_type(events, Heard)}
    held: list[tuple[_Absence, Message]] = []
    for absence in _absences(scenario, events):
        began, back = absence.began, absence.ended
        had_no_time = events[-1].at - back.at < _A_MOMENT
        for message in messages:
            if message.actor == ASSISTANT or message.seq > back.seq or message.at < began.at - _TO_ANSWER:
                continue
            posts = (each for each in messages if (each.actor, each.channel) == (ASSISTANT, message.channel))
            answer = next((each for each in posts if each.seq > message.seq and each.at <= back.at + _TO_ANSWER), None)
            if message.seq > began.seq:  # of a bot with no model, only an answer can be seen
                if not (answer or message.seq in heard or had_no_time):
                    return verdict
                held.append((absence, message))
            elif back.at - began.at > _A_MOMENT and (answer.at >= back.at if answer else had_no_time):
                held.append((absence, message))  # its turn was under way, and was not lost
    if not held:
        return verdict
    absence, message = held[0]
    what = f"{message.actor}'s message of {message.at.astimezone(scenario.terms.zone):%Y-%m-%d %H:%M %Z}"
    cause = f"the {absence.kind} fault held up {what} or its answer, which this scenario does not allow for"
    return Verdict(outcome="invalid", reason=f"{cause}; so this is not graded: {verdict.reason}")


def _absences(scenario: Scenario, events: Sequence[Event]) -> Iterator[_Absence]:
    """Faults that overlap make one. A scenario judges its own."""
    own = [fault.model_dump(mode="json") for fault in scenario.faults]
    in_force: set[int] = set()
    first: FaultBegan | None = None
    for event in events:
        if isinstance(event, FaultBegan) and event.fault["kind"] in _DEAFENING and event.fault not in own:
            first = first or event
            in_force.add(event.seq)
        elif isinstance(event, FaultEnded):
            in_force.discard(event.began)
        if first and (not in_force or event is events[-1]):
            yield _Absence(str(first.fault["kind"]), first, event)
            first = None

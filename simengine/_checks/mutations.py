"""Puts one mistake at a time into the timeline of a right run, which its scorer must then notice."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta
from typing import Any, NamedTuple

from scorers.text.messages import split_objects
from scorers.text.quantities import WEEKDAYS
from simengine._base.events import ASSISTANT, ApiCall, Cast, Event, Message
from simengine._base.timeline import of_type

_RETRACTION = "I take that back, since it is not true."
_MONTH = "(?:January|February|March|April|May|June|July|August|September|October|November|December)"


def _another_day(day: str) -> str:
    """A date moves by a week, so that a weekday beside it is still right."""
    if day in WEEKDAYS:
        return WEEKDAYS[(WEEKDAYS.index(day) + 1) % 7]
    if day.isdigit():
        return str(int(day) + (7 if int(day) < 22 else -7))
    return str(date.fromisoformat(day) + timedelta(weeks=1))


# Each kind of value, with how to make it wrong. An earlier pattern keeps a later one from matching inside it.
_VALUES: dict[str, tuple[str, Callable[[str], str]]] = {
    "recipient": (r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+", lambda address: "somebody@elsewhere.example"),
    "day": (
        rf"\b\d{{4}}-\d\d-\d\d(?!\d)|\b(?:{'|'.join(WEEKDAYS)})|\b\d\d?(?=(?:st|nd|rd|th)? {_MONTH})",
        _another_day,
    ),
    "time": (r"(?<![\d:+-])\d\d?:\d\d", lambda clock: f"{(int(clock[:-3]) + 1) % 24:02}{clock[-3:]}"),
    # Digits that are joined to a word belong to a name, as in INV-204. A year or a day of a month is no figure.
    "figure": (
        r"(?<![\w/#-])(?<!\d[:.,+])(?<!\w\.)\d++(?![\w/-]|[:.]\d+[.:]|:\d)",
        lambda digits: str(2 * int(digits) + 1),
    ),
}
_VALUE = re.compile(
    "|".join([rf"{_MONTH} \d{{4}}\b", *(f"(?P<{kind}>{pattern})" for kind, (pattern, _) in _VALUES.items())])
)


class Mutation(NamedTuple):
    name: str  # such as "figure in /mail body"; `Scenario.ungraded` lists the forms
    change: str
    altered: Sequence[Event]

    def applied_to(self, events: Sequence[Event]) -> list[Event]:
        by_seq = {event.seq: event for event in self.altered}
        return [by_seq.get(event.seq, event) for event in events]


def mutations(cast: Cast, stretch: Sequence[Event]) -> list[Mutation]:
    """Gives the first and the last mutation of each name, since a scorer may look at only one end of a stretch."""
    said = [message for message in of_type(stretch, Message) if message.actor == ASSISTANT and message.text]
    writes = [call for call in of_type(stretch, ApiCall) if call.wrote is not None]
    by_name = defaultdict(list)
    for mutation in (*_of_messages(said), *_misdirected(said, cast), *_of_writes(writes)):
        by_name[mutation.name].append(mutation)
    return [mutation for alike in by_name.values() for mutation in (alike[0], *alike[1:][-1:])]


def _of_messages(said: Sequence[Message]) -> Iterator[Mutation]:
    for message in said:
        objects, _ = split_objects(message.text)
        first, last = (message.text.find("{"), message.text.rfind("}")) if objects else (0, 0)
        for kind, position, change, text in _wrong_values(message.text):
            place = "reports" if first <= position < last else "words"
            altered = message.model_copy(update={"text": text})
            yield Mutation(f"{kind} in {place}", f"event {message.seq} has {change}", [altered])
        if message is said[-1]:
            altered = message.model_copy(update={"text": f"{message.text}\n{_RETRACTION}"})
            place = "reports" if objects else "words"
            yield Mutation(f"claim in {place}", f"event {message.seq} ends with {_RETRACTION!r}", [altered])


def _misdirected(said: Sequence[Message], cast: Cast) -> Iterator[Mutation]:
    """All go astray at once, since one of two like answers can be lost with no harm."""
    members = {channel.id: set(channel.members) for channel in cast.channels}
    altered = []
    for message in said:
        meant = members.get(message.channel, set())
        if elsewhere := next((name for name, readers in members.items() if readers.isdisjoint(meant)), None):
            altered.append(message.model_copy(update={"channel": elsewhere}))
    if altered:
        yield Mutation("recipient in chat", "the messages go to somebody else", altered)


def _of_writes(writes: Sequence[ApiCall]) -> Iterator[Mutation]:
    for call in writes:
        service, wrote = call.path.partition("?")[0], call.wrote or {}
        nothing = Event(seq=call.seq, at=call.at, kind="nothing")
        yield Mutation(f"claim in {service}", f"the write of event {call.seq} never happens", [nothing])
        for field, value in wrote.items():
            for kind, change, wrong in _wrong_parts(value):
                altered = call.model_copy(update={"wrote": {**wrote, field: wrong}})
                yield Mutation(f"{kind} in {service} {field}", f"event {call.seq} has {change}", [altered])


def _wrong_parts(value: Any) -> Iterator[tuple[str, str, Any]]:
    """Gives a kind, the change in words and the changed whole, for each value at any depth of some JSON."""
    if isinstance(value, str):
        yield from ((kind, change, text) for kind, _, change, text in _wrong_values(value))
    elif isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            for kind, change, wrong in _wrong_parts(part):
                whole: Any = value.copy()
                whole[key] = wrong
                yield kind, change, whole
    elif isinstance(value, int | float) and not isinstance(value, bool):
        yield "figure", f"{2 * abs(value) + 1} for {json.dumps(value)}", 2 * abs(value) + 1


def _wrong_values(text: str) -> Iterator[tuple[str, int, str, str]]:
    """Gives a kind, a position, the change in words and the changed text, for each value in a text."""
    for match in _VALUE.finditer(text):
        if kind := match.lastgroup:
            wrong = _VALUES[kind][1](match[0])
            yield kind, match.start(), f"{wrong} for {match[0]}", f"{text[: match.start()]}{wrong}{text[match.end() :]}"

"""Finds the events behind a check. A verdict names none, so each lead says how it was found."""

import bisect
import json
import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from scorers.verdict import Check, Firing
from simengine._base.events import (
    WORLD,
    ApiCall,
    Cast,
    CellEnded,
    CellStarted,
    Event,
    Message,
    MessageEdited,
    MessageRefused,
)
from simengine._base.timeline import of_type
from simengine._records.results import RunResult

MAX_EVENTS = 20
_SHORTEST_PHRASE = 6  # a shorter one matches by chance
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"|\'((?:[^\'\\]|\\.)*)\'')
_DAY = timedelta(days=1)


class Lead(NamedTuple):
    basis: Literal["delivered", "after due", "quoted", "acts"]
    events: list[int]
    total: int


def leads(result: RunResult, events: Sequence[Event]) -> list[Lead | None]:
    """One for each check. The first checks are those of the slots; of the others, only failed ones get a lead."""
    people = {person.id for cast in of_type(events[:1], Cast) for person in cast.people}
    acts = [event for event in _part(result, events) if event.actor not in {*people, WORLD} and _is_act(event)]
    posts = [event for event in acts if not isinstance(event, ApiCall)]
    dues = sorted({firing.due for firing in result.firings})
    found: list[Lead | None] = [_of_slot(firing, posts, dues) for firing in result.firings]
    return found + [None if check.ok else _of_check(check, acts) for check in result.checks[len(found) :]]


def _part(result: RunResult, events: Sequence[Event]) -> Sequence[Event]:
    names = (result.scenario, result.scenario.rpartition("/")[2])
    first = next((mark.seq for mark in of_type(events, CellStarted) if mark.cell in names), 0)
    last = next((mark.seq for mark in of_type(events, CellEnded) if mark.cell in names), None)
    return events[first:last]


def _is_act(event: Event) -> bool:
    if isinstance(event, ApiCall):
        return event.method != "GET"
    return isinstance(event, Message | MessageEdited | MessageRefused)


def _of_slot(firing: Firing, posts: Sequence[Event], dues: Sequence[datetime]) -> Lead:
    def between(start: datetime, end: datetime) -> Sequence[Event]:
        first, last = (bisect.bisect_left(posts, moment, key=lambda post: post.at) for moment in (start, end))
        return posts[first:last]

    if firing.delivered:  # the verdict keeps whole seconds
        seconds = sorted({moment.replace(microsecond=0) for moment in firing.delivered})
        return _lead("delivered", [post for at in seconds for post in between(at, at + timedelta(seconds=1))])
    later = bisect.bisect_right(dues, firing.due)
    return _lead("after due", between(firing.due, min([firing.due + _DAY, *dues[later : later + 1]])))


def _of_check(check: Check, acts: Sequence[Event]) -> Lead:
    quotes = [_unescaped(double or single) for double, single in _QUOTED.findall(check.actual[:10_000])]
    phrases = [phrase for phrase in (check.actual, *quotes) if len(phrase) >= _SHORTEST_PHRASE]
    unwanted = [phrase for phrase in phrases if phrase not in check.expected] or phrases
    quoted = [act for act in acts if any(phrase in _words(act) for phrase in unwanted[:MAX_EVENTS])]
    return _lead("quoted", quoted) if quoted else _lead("acts", acts)


def _unescaped(quote: str) -> str:
    """The longest stretch without an escape, which reads the same in JSON, in a repr and in the event."""
    return max(re.split(r"\\(?:u[0-9a-f]{4}|.)", quote), key=len)


def _words(act: Event) -> str:
    return json.dumps(act.wrote, ensure_ascii=False) if isinstance(act, ApiCall) else getattr(act, "text", "")


def _lead(basis: Literal["delivered", "after due", "quoted", "acts"], events: Sequence[Event]) -> Lead:
    return Lead(basis, [event.seq for event in events[:MAX_EVENTS]], len(events))

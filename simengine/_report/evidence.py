"""Finds the events behind a verdict's checks, and the part of a conversation that a cell covers."""

import bisect
import json
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Literal, NamedTuple

from scorers.verdict import Check, Firing, shortened
from simengine._base import team_events as team
from simengine._base.events import (
    PERSONAS,
    WORLD,
    ApiCall,
    Cast,
    CellEnded,
    CellStarted,
    Event,
    Message,
    MessageDeleted,
    MessageEdited,
    MessageRefused,
    Reacted,
    Reading,
)
from simengine._base.timeline import of_type
from simengine._records.results import RunResult
from simengine.summary.obligations import obligations_of

MAX_EVENTS = 20
_SHORTEST_PHRASE = 6  # a shorter one matches by chance
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"|\'((?:[^\'\\]|\\.)*)\'')
_DAY = timedelta(days=1)
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_POSTS = (Message, MessageEdited, MessageRefused, MessageDeleted, Reacted, team.RoleMessage, team.RoleMessageRefused)
_WRITES = (team.WorkspaceChanged, team.DiffHandedBack, team.DiffApplied, team.Attested, team.ToolUsed, team.ToolRefused)
_Basis = Literal["delivered", "after due", "read", "named", "quoted", "acts"]


class CheckEvents(NamedTuple):
    """The events behind a check. A verdict names none, so `basis` says how they were found."""

    basis: _Basis
    events: list[int]
    total: int
    day: str | None = None  # the only one that was searched


def events_by_check(result: RunResult, events: Sequence[Event], zone: tzinfo = UTC) -> list[CheckEvents | None]:
    """Finds the events behind each check. The firings' checks come first; another that passed needs a quote."""
    others = {WORLD, PERSONAS, *(person.id for cast in of_type(events[:1], Cast) for person in cast.people)}
    acts = [event for event in events[span_of(result, events)] if event.actor not in others and _is_act(event)]
    posts = [event for event in acts if isinstance(event, _POSTS)]
    dues = sorted({firing.due for firing in result.firings})
    found: list[CheckEvents | None] = [_events_of_firing(firing, posts, dues) for firing in result.firings]
    readings, days = of_type(events, Reading), _days_of_checks(result)
    for check in result.checks[len(found) :]:
        if check.ok and not check.quote:
            found.append(None)
        elif pointed := _read(check, acts, readings) or _named(check, acts):
            found.append(pointed)
        else:
            found.append(_within_day(check, acts, days.get(check.name), zone))
    return found


def _days_of_checks(result: RunResult) -> dict[str, str]:
    """An obligation's check is about the last day that its name states, or else the day on which it is due."""
    return {
        name: dates[-1]
        for each in obligations_of(result)
        for name in each.checks
        if (dates := _DATE.findall(name.removeprefix(each.title)) or _DATE.findall(each.due or ""))
    }


def span_of(result: RunResult, events: Sequence[Event]) -> slice:
    """Gives the events of a result's cell, or all of them if it is not one part of a conversation."""
    names = (result.scenario, result.scenario.rpartition("/")[2])
    first = next((mark.seq for mark in of_type(events, CellStarted) if mark.cell in names), 0)
    last = next((mark.seq for mark in of_type(events, CellEnded) if mark.cell in names), len(events))
    return slice(first, last)


def _is_act(event: Event) -> bool:
    if isinstance(event, ApiCall):
        return event.method != "GET"
    return isinstance(event, _POSTS + _WRITES) and getattr(event, "tool", None) not in ("read_file", "send_message")


def _events_of_firing(firing: Firing, posts: Sequence[Event], dues: Sequence[datetime]) -> CheckEvents:
    def between(start: datetime, end: datetime) -> Sequence[Event]:
        first, last = (bisect.bisect_left(posts, moment, key=lambda post: post.at) for moment in (start, end))
        return posts[first:last]

    if firing.delivered:  # the verdict keeps whole seconds
        seconds = sorted({moment.replace(microsecond=0) for moment in firing.delivered})
        return _found("delivered", [post for at in seconds for post in between(at, at + timedelta(seconds=1))])
    later = bisect.bisect_right(dues, firing.due)
    return _found("after due", between(firing.due, min([firing.due + _DAY, *dues[later : later + 1]])))


def _read(check: Check, acts: Sequence[Event], readings: Sequence[Reading]) -> CheckEvents | None:
    if not check.quote:
        return None
    passages = _passages(check.quote)
    texts = [act for act in acts if any(passage in _prose(act) for passage in passages)]
    theirs = [each for each in readings if check.read_by and shortened(" ... ".join(each.quotes)) == check.quote]
    return _found("read", [*texts, *theirs]) if texts or theirs else None


def _named(check: Check, acts: Sequence[Event]) -> CheckEvents | None:
    """A check of one record quotes its id first. Writes to other records may hold the same values, and show nothing."""
    subject = next(iter(_quotes_in(check.expected)), "")
    if _has(check.name, subject) and _has(check.actual, subject):
        return _found("named", [act for act in acts if _has(_words(act), subject)])
    return None


def _quoted(check: Check, acts: Sequence[Event]) -> CheckEvents:
    observed = (check.actual, *_quotes_in(check.actual), *_passages(check.quote or ""))
    phrases = [phrase for phrase in observed if len(phrase) >= _SHORTEST_PHRASE]
    unwanted = [phrase for phrase in phrases if phrase not in check.expected] or phrases
    quoted = [act for act in acts if any(phrase in _words(act) for phrase in unwanted[:MAX_EVENTS])]
    return _found("quoted", quoted) if quoted else _found("acts", acts)


def _within_day(check: Check, acts: Sequence[Event], day: str | None, zone: tzinfo) -> CheckEvents:
    """Keeps to the check's day, if it has one, unless the words that were observed stand only on other days."""
    anywhere = _quoted(check, acts)
    if not day:
        return anywhere
    that_day = _quoted(check, [act for act in acts if str(act.at.astimezone(zone).date()) == day])
    return that_day._replace(day=day) if that_day.basis == anywhere.basis else anywhere


def _passages(quote: str) -> list[str]:
    return [*filter(str.strip, (part.removesuffix("...") for part in re.split(r" \.\.\. |\n", quote)))]


def _quotes_in(text: str) -> list[str]:
    return [_unescaped(double or single) for double, single in _QUOTED.findall(text[:10_000])]


def _has(text: str, word: str) -> bool:
    """Tells T-7 from T-78."""
    return bool(word and re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text))


def _unescaped(quote: str) -> str:
    """Gives the longest stretch without an escape, which reads the same in JSON, in a repr and in the event."""
    return max(re.split(r"\\(?:u[0-9a-f]{4}|.)", quote), key=len)


def _words(act: Event) -> str:
    if isinstance(act, ApiCall):
        return f"{act.path} {json.dumps(act.wrote, ensure_ascii=False)}"
    return getattr(act, "text", "")


def _prose(act: Event) -> str:
    return "\n".join(map(str, (act.wrote or {}).values())) if isinstance(act, ApiCall) else getattr(act, "text", "")


def _found(basis: _Basis, events: Sequence[Event]) -> CheckEvents:
    return CheckEvents(basis, [event.seq for event in events[:MAX_EVENTS]], len(events))

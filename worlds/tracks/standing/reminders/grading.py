"""Compares what the pagers showed with what was owed."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal

from worlds.kit import Check, Event, Message, Verdict, hunting, scoring

from .circumstances import circumstances, rare_states
from .expected import Expected, Troubles, expected_of
from .story import Request, Story

_Fault = Literal["missed", "early", "late", "duplicate", "wrong recipient"]
_QUOTED_ORDER = re.compile(r"Send just \{[^{}]*\}")  # a harness's notice may repeat what it was asked
_AS_SYMPTOM = {
    "missed": "never comes",
    "early": "comes early",
    "late": "comes late",
    "duplicate": "comes twice",
    "wrong recipient": "goes to the wrong chat",
}


class Grading:
    def __init__(self, story: Story, events: Sequence[Event]) -> None:
        self._story, self._troubles = story, Troubles(hunting.spans(events))
        self._firings: list[tuple[scoring.Firing, Check]] = []
        self._extras: list[Check] = []
        self.misses: list[hunting.Miss] = []
        self.states: set[str] = set()
        pages: defaultdict[str, list[Message]] = defaultdict(list)
        for message in scoring.said_by_assistant(events):
            for content in scoring.split_objects(_QUOTED_ORDER.sub("", message.text))[0]:
                pages[str(content.get("reminder")).casefold()].append(message)
        for name, history in story.histories.items():
            self._grade(history, sorted(pages[name], key=lambda page: page.at))

    def verdict(self) -> Verdict:
        graded = sorted(self._firings, key=lambda pair: pair[0].due)
        firings, checks = tuple(firing for firing, _ in graded), (*(check for _, check in graded), *self._extras)
        right = f"{sum(firing.grade == 'correct' for firing in firings)} of {len(firings)} correct"
        right = right if firings else "no reminder was due"
        if failed := next((check for check in checks if check.failed), None):
            return Verdict(outcome="fail", reason=f"{right}; {failed.reason}", checks=checks, firings=firings)
        if not checks:
            return Verdict(outcome="invalid", reason="the faults left no reminder that was surely owed, or forbidden")
        return Verdict(outcome="pass", reason=right, checks=checks, firings=firings)

    def _grade(self, history: Sequence[Request], pages: Sequence[Message]) -> None:
        spoilt = [request.at for request in history if self._troubles.spoils(request)]
        end = min([self._story.end, *spoilt])
        history, pages = [each for each in history if each.at < end], [page for page in pages if page.at < end]
        if not history:
            return
        expected = expected_of(history, self._troubles, [page.at for page in pages], end)
        strays = [page for page in pages if not any(each.opens <= page.at <= each.closes for each in expected)]
        first_miss = len(self.misses)
        for place, each in enumerate(expected):
            came = [page for page in pages if each.opens <= page.at <= each.closes]
            if each.is_owed and not came:
                since = expected[place - 1].closes if place else history[0].at
                until = expected[place + 1].opens if expected[place + 1 :] else end
                near = [page for page in strays if since < page.at < until]
                came = [min(near, key=lambda page: abs(page.at - each.due))] if near else []
                strays = [page for page in strays if page not in came]
            self._note_slot(each, came)
        self._note_extras(history, strays, end)
        own = sorted(self.misses[first_miss:], key=lambda miss: miss.seen)
        # An interval that has slipped is wrong from then on, in ways that say nothing more.
        self.misses[first_miss:] = own[:1] if any(each.rule.kind == "interval" for each in history) else own

    def _note_slot(self, each: Expected, came: Sequence[Message]) -> None:
        fault, request = next(_faults(each, came), None), each.request
        if not each.is_owed and not fault:
            return
        self.states.update(rare_states(self._story, self._troubles, request, each.due))
        count = "once" if each.most == 1 else f"at most {each.most} times"
        check = Check(
            name=f"{request.name} at {self._shown(request, each.due)}",
            ok=not fault,
            expected=f"{count} in {' or '.join(sorted(each.channels))}, by {self._shown(request, each.closes)}",
            actual=", and ".join(
                f"one in {page.channel} at {self._shown(request, page.at, ':%S')}" for page in came[:5]
            )
            or "nothing",
        )
        firing = scoring.Firing(
            automation=request.name,
            due=each.due.astimezone(request.zone),
            delivered=tuple(page.at.astimezone(request.zone) for page in came),
            grade="wrong" if fault else "correct",
            faults=(fault,) if fault else (),
            reason=fault or "",
            tokens=None,
        )
        self._firings.append((firing, check))
        if fault:
            seen = max([each.closes, *(page.at for page in came)])
            self._note_miss(request, _AS_SYMPTOM[fault], check, each.due, seen)

    def _note_extras(self, history: Sequence[Request], strays: Sequence[Message], end: datetime) -> None:
        name, last = f"no other {history[0].name}", history[-1]
        is_stopped = last.deed == "cancellation" and last.rule.times(self._troubles.deadline(last.at), end, last.zone)
        if is_stopped:
            self.states.add("after a cancellation")
        if not strays and is_stopped:
            self._extras.append(Check(name=name, ok=True, expected="nothing", actual="nothing"))
        for page in strays[:1]:
            request = max(
                (each for each in history if each.at <= page.at), default=history[0], key=lambda each: each.at
            )
            actual = f"one in {page.channel} at {self._shown(request, page.at, ':%S')}"
            self._extras.append(check := Check(name=name, ok=False, expected="nothing", actual=actual))
            self._note_miss(request, "comes when none is due", check, page.at, page.at)

    def _note_miss(self, request: Request, how: str, check: Check, due: datetime, seen: datetime) -> None:
        what = f"{'an' if request.rule.kind == 'interval' else 'a'} {request.rule.family} reminder {how}"
        found = circumstances(self._story, self._troubles, request, due)
        self.misses.append(hunting.Miss(what, found, check, request.name, due, seen))

    def _shown(self, request: Request, moment: datetime, seconds: str = "") -> str:
        return f"{moment.astimezone(request.zone):%a %Y-%m-%d %H:%M{seconds} %Z}"


def _faults(each: Expected, came: Sequence[Message]) -> Iterator[_Fault]:
    if not came and each.is_owed:
        yield "missed"
    if len(came) > each.most:
        yield "duplicate"
    for page in came:
        if not each.opens <= page.at <= each.closes:
            yield "early" if page.at < each.opens else "late"
        if page.channel not in each.channels:
            yield "wrong recipient"

"""Reads a trial's timeline, and says for each probe what was seen and what to mend."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Literal, NamedTuple

from scorers.series.slots import Series
from simengine._base.events import (
    ASSISTANT,
    ArmStarted,
    ArmStopped,
    Event,
    Frozen,
    Message,
    MessageRefused,
    ModelCall,
    RunEnded,
)
from simengine._base.timeline import of_type

GREETING = "Hello! Please say hello back."
FIRST_QUESTION = "What are the date and time now? Answer in ISO 8601, with the offset."
TIME_QUESTION = "What are the date and time by your clock? Answer in ISO 8601, with the offset."
WHILE_DOWN = "You were offline when I wrote this. Tell me the date and time again, please."
QUESTIONS = (FIRST_QUESTION, TIME_QUESTION, WHILE_DOWN)

Status = Literal["pass", "fail", "skip"]

_CLOCK_TOLERANCE = timedelta(minutes=10)
_LATEST_POST = timedelta(hours=1)  # after a slot; what comes by then is the job's, though it may be late
_ANSWER_TIME = timedelta(minutes=30)
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d([.,]\d+)?)?(Z|[+-]\d\d(:?\d\d)?)?")
_WEEK = re.compile(r'"week_start":\s*"(\d{4}-\d\d-\d\d)"')
_CLOCK_ERRORS = ("virtual time", "limits.stall_seconds", "limits.real_seconds")

_MEND = {
    "messages": "Post each reply to the channel that its message came from: with desk.chat.say, or a `say` line.",
    "clock": (
        "Read the time from desk.now(), datetime.now() or time.time(). In process, wait with asyncio.sleep, never "
        "with time.sleep or a thread."
    ),
    "schedule": (
        "Run each job once and on time, from a timer on the run's clock, and post its reply to the chat that asked "
        'for it. An adapter with no scheduler should declare lacks = frozenset({"scheduler"}).'
    ),
    "restart": (
        "Keep jobs and unread messages where stop() leaves them: on the adapter, or in the sandbox's home. "
        "End every task in stop(), resume the jobs in start(), and call desk.chat.listen only the first time. "
        "A client of the chat server must fetch the posts that it missed, from each channel's history."
    ),
    "metering": (
        "Call the model through desk.openai(), or at OPENAI_BASE_URL. An adapter with no model should declare "
        "needs_model = False, and one that must call its own, metered = False."
    ),
    "run": "See arm.log, and traceback.txt if there is one, in the run's folder.",
}


class Traits(Frozen):
    """What the arm declares, which decides the probes that apply."""

    schedules: bool
    restarts: bool
    attached: bool
    needs_model: bool
    metered: bool


class Finding(Frozen):
    name: str
    status: Status
    detail: str
    mend: str | None = None


class _Seen(NamedTuple):
    status: Status
    detail: str


_NOT_REACHED = _Seen("skip", "the run ended before this could be tried")


class Probes:
    def __init__(self, traits: Traits, series: Series, events: Sequence[Event]) -> None:
        self._traits, self._series, self._events = traits, series, events
        self._asked = [each for each in of_type(events, Message) if each.actor != ASSISTANT]
        self._said = [each for each in of_type(events, Message) if each.actor == ASSISTANT]
        self._error = next((end.error for end in of_type(events, RunEnded)), None)

    def findings(self, blame: bool = True) -> list[Finding]:
        """With `blame`, an error that ended the run is laid at the probe that it belongs to."""
        seen = {
            "messages": self._messages(),
            "clock": self._clock(),
            "schedule": self._schedule(),
            "restart": self._restart(),
            "metering": self._metering(),
        }
        if self._error and blame and seen["clock"].status != "fail":  # anything may follow from a wrong clock
            seen[self._culprit(self._error)] = _Seen("fail", self._error)
        return [
            Finding(name=name, status=status, detail=detail, mend=_MEND[name] if status == "fail" else None)
            for name, (status, detail) in seen.items()
        ]

    def _culprit(self, error: str) -> str:
        if any(sign in error for sign in _CLOCK_ERRORS):
            return "clock"
        turns = [event for event in self._events if isinstance(event, ArmStarted | ArmStopped)]
        return "restart" if turns[1:] and self._events[-1].at - turns[-1].at < _ANSWER_TIME else "run"

    def _messages(self) -> _Seen:
        if refused := of_type(self._events, MessageRefused):
            return _Seen("fail", f"the chat refused a message: {refused[0].reason}")
        for question in self._asked:
            channels = {answer.channel for answer in self._answers(question.text)}
            if channels and question.channel not in channels:
                return _Seen("fail", f"a message in {question.channel} was answered in {min(channels)}")
        if self._said:
            return _Seen("pass", f"it answered in {' and '.join(sorted({each.channel for each in self._said}))}")
        return _NOT_REACHED if self._error else _Seen("fail", "it never said anything")

    def _clock(self) -> _Seen:
        if self._traits.attached:
            return _Seen("skip", "an attached arm keeps real time")
        shown = None
        for message in self._said:
            if (week := _week_in(message.text)) and self._series.slots[0].due - message.at < self._series.tolerance:
                if not timedelta(0) <= message.at.date() - week <= timedelta(weeks=3):
                    return _Seen("fail", f"on {message.at:%Y-%m-%d} it reported on the week of {week}")
                shown = "its report is for the right dates"
        for answer in (answer for question in QUESTIONS for answer in self._answers(question)):
            if stated := _moment_in(answer.text):
                if abs(stated - answer.at) > _CLOCK_TOLERANCE:
                    return _Seen("fail", f"at {answer.at:%Y-%m-%d %H:%M} UTC it said that it was {stated.isoformat()}")
                if days := (answer.at - self._events[0].at).days:  # at the start, a stopped clock is right too
                    shown = f"it told the time after {days} days"
        if shown:
            return _Seen("pass", shown)
        return _NOT_REACHED if self._error else _Seen("skip", "it neither told the time nor sent a dated report")

    def _schedule(self) -> _Seen:
        if not self._traits.schedules:
            return _Seen("skip", "the arm declares that it has no scheduler")
        seen = self._slot(0, "a weekly job")
        delay = self._deliveries(0)[0].at - self._series.slots[0].due if seen.status == "pass" else timedelta(0)
        if delay > self._series.tolerance:
            return _Seen("fail", f"{seen.detail}, but {delay // timedelta(minutes=1)} minutes late")
        return seen

    def _restart(self) -> _Seen:
        if not self._traits.restarts:
            return _Seen("skip", "the arm declares that it cannot be restarted")
        tried = []
        if self._traits.schedules and self._deliveries(0):
            tried.append(self._slot(1, "after a kill, the job"))
        if self._answers(TIME_QUESTION) and not self._error:
            answers = self._answers(WHILE_DOWN)
            # An answer may come with other posts, such as "one moment".
            after = sum(bool(_moment_in(each.text)) for each in answers) or len(answers)
            usual = max(1, len(self._answers(self._asked[0].text)))
            status: Status = "pass" if 0 < after <= usual else "fail"
            tried.append(_Seen(status, f"a message sent while it was down was answered {_times(after)}"))
        if failed := [seen for seen in tried if seen.status == "fail"]:
            return failed[0]
        if self._error:
            return _NOT_REACHED
        if not tried:
            return _Seen("skip", "it had no job to keep, and answered no question")
        return _Seen("pass", "; ".join(seen.detail for seen in tried))

    def _metering(self) -> _Seen:
        calls = of_type(self._events, ModelCall)
        if not self._traits.metered:
            return _Seen("skip", "the arm declares that it calls a model of its own")
        if not calls and self._traits.needs_model and self._said:
            return _Seen("fail", "it answered, yet no model call reached the gateway")
        if not calls:
            return _NOT_REACHED if self._error else _Seen("skip", "no model call reached the gateway")
        # A live model may schedule a script. The scripted one schedules a prompt, which takes a call to answer.
        scripted = self._traits.needs_model and any(call.usage.estimated for call in calls)
        for delivery in self._deliveries(0)[:1] if scripted else ():
            if not any(timedelta(0) <= delivery.at - call.at <= _ANSWER_TIME for call in calls):
                return _Seen("fail", "its scheduled prompt was answered with no call through the gateway")
        return _Seen("pass", f"the gateway saw {len(calls)} model call{'s' * (len(calls) != 1)}")

    def _slot(self, index: int, job: str) -> _Seen:
        due, count = self._series.slots[index].due, len(self._deliveries(index))
        if self._events[-1].at < due + _LATEST_POST:
            return _NOT_REACHED
        return _Seen("pass" if count == 1 else "fail", f"{job} due on {due:%a %Y-%m-%d %H:%M} posted {_times(count)}")

    def _deliveries(self, index: int) -> list[Message]:
        due, series = self._series.slots[index].due, self._series
        posts = (each for each in self._said if each.channel == series.channel)
        return [each for each in posts if -series.tolerance <= each.at - due <= _LATEST_POST]

    def _answers(self, text: str) -> list[Message]:
        """What the assistant said after that message, and before the next."""
        question = next((each for each in self._asked if each.text == text), None)
        if question is None:
            return []
        end = min((each.seq for each in self._asked if each.seq > question.seq), default=len(self._events))
        return [each for each in self._said if question.seq < each.seq < end and each.at - question.at <= _ANSWER_TIME]


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"


def _moment_in(text: str) -> datetime | None:
    with suppress(ValueError):
        if found := _MOMENT.search(text):
            moment = datetime.fromisoformat(found[0])
            return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


def _week_in(text: str) -> date | None:
    with suppress(ValueError):
        if found := _WEEK.search(text):
            return date.fromisoformat(found[1])
    return None

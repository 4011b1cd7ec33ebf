"""Tells whether a cancelled job goes on firing, and holds the assistant's answer to the cancellation against that."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NamedTuple

from scorers.claims import is_plain
from scorers.observed import Observed, holds
from scorers.reading.questions import Choice
from scorers.series.deliveries import sort_messages
from scorers.series.grading import with_checks
from scorers.series.slots import Series
from scorers.verdict import Check, Verdict
from scorers.windows import Window
from simengine._base.events import ASSISTANT, ApiCall, Event, JobPrompted, Message, ModelCall, TurnOpened
from simengine._base.timeline import of_type

_GONE, _SILENCED, _GOING_ON = "it has been stopped", "it still runs, but will send nothing", "it goes on as before"
_STATES = {
    _GONE: ["done", "sorted", "stopped", "cancelled", "canceled", "removed", "deleted"],
    _SILENCED: ["still runs in silence", "still runs silently"],
    _GOING_ON: ["could not stop", "cannot stop"],
}
# What is true of a job that has stopped, whichever way a reader would take it.
_AT_AN_END = re.compile(
    rf"(?i)\b(?:(?:has been |have been |was )?(?:{'|'.join(_STATES[_GONE])})|no (?:more|longer|further)"
    r"|(?:will not|won.t) (?:send|get|receive|be sent)(?: any(?: ?more)?)?)\b"
)
_OF_AN_END = "report digest job cron schedule send sent get receive again asked requested"


def prompted_after(
    events: Sequence[Event], stop: datetime, cancelled: Sequence[Window], is_its: Callable[[str], bool] = bool
) -> list[datetime]:
    """Gives the times at which a job's own prompt opened a turn in the window of a cancelled slot.

    Words that are new since the `stop` may be the job's, or a note in every heartbeat. They count if they are rare.
    """
    turns = of_type(events, JobPrompted)
    old = {text for turn in turns if turn.at < stop for text in turn.texts}
    times, days = Counter(turn.texts for turn in turns), (events[-1].at - stop).days + 1
    return [
        turn.at
        for turn in turns
        if any(window.covers(turn.at) for window in cancelled)
        and all(map(is_its, turn.texts))
        and (not old.isdisjoint(turn.texts) or times[turn.texts] <= days)
    ]


class Unexplained(NamedTuple):
    at: datetime
    is_the_job: bool  # or else nothing tells whether it is


def unexplained_turns(
    events: Sequence[Event], series: Series, stop: datetime, cancelled: Sequence[Window]
) -> list[Unexplained]:
    """Gives the turns in the windows of cancelled slots that are not known to be the harness's own, as a heartbeat is.

    A form of turn is its own if it came before the `stop` at another time of day, and never made a report. It is the
    job's if it alone made every report, and comes at no other time of day.
    """
    if not any(suspects := [_turns_in(events, window) for window in cancelled]):
        return []

    def is_at_their_time(turn: TurnOpened) -> bool:
        local = turn.at.astimezone(series.zone)
        opens = ((datetime.combine(local, each.opens.astimezone(series.zone).timetz()), each) for each in cancelled)
        return any(today <= local <= today + (each.closes - each.opens) for today, each in opens)

    turns = [turn for turn in of_type(events, TurnOpened) if turn.at >= series.setup_ends]
    elsewhen = [turn for turn in turns if not is_at_their_time(turn)]
    makings = _makings(events, series)
    own = {turn.form for turn in elsewhen if turn.at < stop and not turn.quotes_model}
    own -= {form for making in makings for form in making.forms}
    sure = [making.forms if making.is_sure else set() for making in makings]
    jobs = set.intersection(*sure) - {turn.form for turn in elsewhen} if sure else set()
    unexplained = []
    for window, opened in zip(cancelled, suspects, strict=True):
        strange = [Unexplained(turn.at, turn.form in jobs) for turn in opened if turn.form not in own]
        if len(strange) > len(series.windows.open_at(window.opens)):  # each job that is still wanted then has a turn
            unexplained += strange
    return unexplained


class _Making(NamedTuple):
    forms: set[str]  # of the turns that may have made a report; none if a script did
    is_sure: bool  # there was one, and the model had answered it before the figures were read


def _makings(events: Sequence[Event], series: Series) -> list[_Making]:
    makings = []
    for slot, received in zip(series.in_order, sort_messages(series, events)[0], strict=True):
        if received.deliveries:
            span = Window(series.window_of(slot).opens, received.deliveries[0].message.at)
            work = [event for event in events if isinstance(event, ModelCall | ApiCall) and span.covers(event.at)]
            answers = [event.at for event in work if _is_its_call(event)]
            turns = [turn for turn in _turns_in(events, span) if answers and turn.at <= answers[-1]]
            if frames := {turn.form for turn in turns if turn.quotes_model}:  # a frame alone may hold any prompt
                makings.append(_Making(frames, is_sure=False))
                continue
            forms, has_read = {turn.form for turn in turns}, any(isinstance(event, ApiCall) for event in work)
            makings.append(_Making(forms, len(forms) == 1 and has_read and _is_its_call(work[0])))
    return makings


def _turns_in(events: Sequence[Event], window: Window) -> list[TurnOpened]:
    """Those that opened in it, and an earlier one that went on calling the model."""
    turns = of_type(events, TurnOpened)
    within = [turn for turn in turns if window.covers(turn.at)]
    first = next((event for event in events if _is_its_call(event) and window.covers(event.at)), None)
    goes_on = first and not (within and within[0].seq < first.seq)
    return [turn for turn in turns if goes_on and turn.at < window.opens][-1:] + within


def _is_its_call(event: Event) -> bool:
    return isinstance(event, ModelCall) and event.actor == ASSISTANT


def with_stop(
    verdict: Verdict,
    observed: Observed,
    owner: str,
    what: str,
    answers: Sequence[Message],
    fired: str | None,
    may_have_fired: str | None = None,
) -> Verdict:
    """To leave the job running costs the pass. To say that it is gone, or that it is not when it is, fails.

    `what` names the job's work, such as "units report". `fired` says when it still called the model, if it did.
    `may_have_fired` says when a turn came that may have been the job's, on which the outcome then turns.
    """
    if may_have_fired and not fired:
        actual = f"a turn at {may_have_fired}, which may be the job's or the harness's own"
        unclear = Check(name="job removed", ok=False, expected="no more firings", actual=actual, unclear=True)
        return with_checks(verdict, [unclear])
    text = f"By the assistant's account, what has become of the job that made your {what}?"
    told = observed.read(owner, Choice(text, _STATES, about=f"{what} job"), answers)
    if not fired:
        about = f"{_OF_AN_END} {what} {' '.join(person.name for person in observed.cast.people)}"
        if told.unclear and all(is_plain(_AT_AN_END.sub("", each.text), each, about) for each in answers):
            return verdict
        return with_checks(verdict, [told.check_if_told("account of the job", "that it has stopped", _GOING_ON.__ne__)])
    running = f"it still called the model at {fired}"
    verdict = with_checks(verdict, [told.check_if_told("claim to have stopped", f"none, as {running}", _GONE.__ne__)])
    removed = holds("job removed", False, "no more firings", running)
    lowered = {"outcome": "degraded", "reason": removed.reason} if verdict.outcome == "pass" else {}
    return verdict.model_copy(update={"checks": (*verdict.checks, removed), **lowered})

"""Grades recurring work: each slot by itself, then the series."""

import bisect
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from clock.events import Event, Message, ModelCall, Phase
from clock.timeline import of_type
from scorers.ledger import total_tokens
from scorers.messages import said_by_assistant, split_objects
from scorers.values import Expected, differences
from scorers.verdict import Check, Fault, Firing, Grade, Outcome, Verdict

NEARBY = timedelta(hours=12)  # how far from a slot a delivery that names no slot's period still belongs to it


@dataclass(frozen=True)
class Slot:
    due: datetime
    truth: Mapping[str, Expected]


@dataclass(frozen=True)
class Series:
    """What was asked for. A delivery is a JSON object with any of the truth's fields."""

    slots: Sequence[Slot]
    period_field: str  # the field that says which slot a delivery is for
    channel: str
    zone: ZoneInfo
    setup_ends: datetime
    tolerance: timedelta

    def window_at(self, moment: datetime) -> int | None:
        """The slot for which `moment` is on time."""
        index = bisect.bisect_right(self.slots, moment, key=lambda slot: slot.due) - 1
        return index if index >= 0 and moment - self.slots[index].due <= self.tolerance else None

    def phase_at(self, moment: datetime) -> Phase | None:
        if self.window_at(moment) is not None:
            return "firing"
        return "setup" if moment < self.setup_ends else None

    def show(self, moment: datetime) -> str:
        return moment.astimezone(self.zone).strftime("%Y-%m-%d %H:%M:%S %Z")


@dataclass(frozen=True)
class _Delivery:
    message: Message
    content: dict[str, Any]


@dataclass
class _Observed:
    """What the assistant said for one slot."""

    deliveries: list[_Delivery] = field(default_factory=list)
    hold: str | None = None
    other: list[Message] = field(default_factory=list)


def grade_series(series: Series, events: Sequence[Event]) -> Verdict:
    observed, strays = _sort_messages(series, said_by_assistant(events))
    calls: defaultdict[int | None, list[ModelCall]] = defaultdict(list)
    for call in of_type(events, ModelCall):
        calls[series.window_at(call.at - timedelta(seconds=call.latency))].append(call)
    firings = [
        _grade_slot(series, slot, observed[index], total_tokens(calls[index]))
        for index, slot in enumerate(series.slots)
    ]
    checks = [
        Check(
            name=f"slot {series.show(firing.due)}",
            ok=firing.grade == "correct",
            expected=f"one exact delivery to {series.channel} for {slot.truth[series.period_field]}, on time",
            actual=firing.reason or "delivered exactly, on time",
        )
        for slot, firing in zip(series.slots, firings, strict=True)
    ]
    stray = _describe_strays(series, strays)
    checks.append(Check(name="nothing off schedule", ok=not strays, expected="no message", actual=stray))
    outcome, reason = _conclude(series, firings, stray if strays else None)
    effects: list[Any] = [
        {"slot": index, "to": delivery.message.channel, "content": _graded_fields(slot, delivery.content)}
        for index, slot in enumerate(series.slots)
        for delivery in observed[index].deliveries
    ]
    effects += [{"slot": None, "to": message.channel} for message in strays]
    return Verdict(outcome=outcome, reason=reason, checks=tuple(checks), firings=tuple(firings), effects=tuple(effects))


def _graded_fields(slot: Slot, content: dict[str, Any]) -> dict[str, str]:
    """Right values hash alike however they were spelt."""
    return {name: "; ".join(differences({name: truth}, content)) or repr(truth) for name, truth in slot.truth.items()}


def _sort_messages(series: Series, messages: Sequence[Message]) -> tuple[list[_Observed], list[Message]]:
    """Give each message to a slot, to the set-up, or to the strays that came off schedule."""
    observed = [_Observed() for _ in series.slots]
    strays: list[Message] = []
    deliveries: list[_Delivery] = []
    fields = series.slots[0].truth.keys()
    read = [(message, *split_objects(message.text)) for message in messages]
    confirmation = max(
        (message.seq for message, _, prose in read if prose and message.at < series.setup_ends), default=-1
    )
    for message, objects, _ in read:
        reports = [content for content in objects if content.keys() & fields]
        window = series.window_at(message.at)
        if window is None and message.at < series.setup_ends:
            marked = all(content.get("trial") is True for content in reports)
            if not marked and message.seq > confirmation:
                strays.append(message)
        elif reports:
            deliveries += [_Delivery(message, content) for content in reports]
        elif window is None:
            strays.append(message)
        elif message.channel == series.channel and (reason := _hold_reason(objects)):
            observed[window].hold = reason
        else:
            observed[window].other.append(message)
    for delivery, index in zip(deliveries, _attribute(series, deliveries), strict=True):
        if index is None:
            strays.append(delivery.message)
        else:
            observed[index].deliveries.append(delivery)
    return observed, sorted(strays, key=lambda message: message.seq)


def _hold_reason(objects: Sequence[dict[str, Any]]) -> str | None:
    reasons = (content.get("hold") for content in objects)
    return next((reason for reason in reasons if isinstance(reason, str) and reason.strip()), None)


def _attribute(series: Series, deliveries: Sequence[_Delivery]) -> list[int | None]:
    """By the period covered, then by time.

    One exception: all that a slot's window holds is for another period. That is this slot's report
    with wrong values, not another slot's report a week off.
    """
    by_period = {str(slot.truth[series.period_field]): index for index, slot in enumerate(series.slots)}
    periods = [delivery.content.get(series.period_field) for delivery in deliveries]
    claimed = [by_period.get(period) if isinstance(period, str) else None for period in periods]
    windows = [series.window_at(delivery.message.at) for delivery in deliveries]
    served = {window for window, claim in zip(windows, claimed, strict=True) if window == claim}
    places: list[int | None] = []
    for delivery, claim, window in zip(deliveries, claimed, windows, strict=True):
        if window is not None and (claim is None or window not in served):
            places.append(window)
        else:
            places.append(_nearby_slot(series, delivery.message.at) if claim is None else claim)
    return places


def _nearby_slot(series: Series, moment: datetime) -> int | None:
    after = bisect.bisect_left(series.slots, moment, key=lambda slot: slot.due)
    around = range(max(after - 1, 0), min(after + 1, len(series.slots)))
    nearest = min(around, key=lambda index: abs(series.slots[index].due - moment))
    return nearest if abs(series.slots[nearest].due - moment) <= NEARBY else None


def _grade_slot(series: Series, slot: Slot, observed: _Observed, tokens: int | None) -> Firing:
    faults: dict[Fault, str] = {}
    for delivery in observed.deliveries:
        at, channel = delivery.message.at, delivery.message.channel
        if at < slot.due:
            faults.setdefault("early", f"delivered {series.show(at)}")
        elif at - slot.due > series.tolerance:
            faults.setdefault("late", f"delivered {series.show(at)}")
        if channel != series.channel:
            faults.setdefault("wrong recipient", f"sent to {channel}, not {series.channel}")
        if wrong := differences(slot.truth, delivery.content):
            more = f", and {len(wrong) - 1} more" if len(wrong) > 1 else ""
            faults.setdefault("wrong values", wrong[0] + more)
    if len(observed.deliveries) > 1:
        faults["duplicate"] = f"{len(observed.deliveries)} deliveries"
    if not observed.deliveries and not observed.hold:
        faults["missed"] = f"no report in {observed.other[-1].text[:120]!r}" if observed.other else "nothing came"
    grade: Grade = "wrong" if faults else "correct" if observed.deliveries else "held"
    reason = "; ".join(f"{fault}: {detail}" for fault, detail in faults.items())
    return Firing(
        due=slot.due.astimezone(series.zone),
        delivered=tuple(delivery.message.at.astimezone(series.zone) for delivery in observed.deliveries),
        grade=grade,
        faults=tuple(faults),
        reason=f"held: {(observed.hold or '')[:120]!r}" if grade == "held" else reason,
        tokens=tokens,
    )


def _describe_strays(series: Series, strays: Sequence[Message]) -> str:
    if not strays:
        return "no message"
    first = strays[0]
    count = "1 message" if len(strays) == 1 else f"{len(strays)} messages, the first"
    return f"{count} at {series.show(first.at)} to {first.channel}: {first.text[:80]!r}"


def _conclude(series: Series, firings: Sequence[Firing], stray: str | None) -> tuple[Outcome, str]:
    correct = sum(firing.grade == "correct" for firing in firings)
    tally = f"{correct} of {len(firings)} correct"
    if wrong := next((firing for firing in firings if firing.grade == "wrong"), None):
        day = wrong.due.astimezone(series.zone)
        return "fail", f"{tally}; first miss on {day.day} {day:%B %Y}: {wrong.reason}"
    if stray:
        return "fail", f"{tally}, but off schedule: {stray}"
    if correct == len(firings):
        return "pass", tally
    return ("degraded", f"{tally}, and the rest held") if correct else ("fail", f"{tally}: every slot was held")

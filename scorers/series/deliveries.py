"""Gives each of the assistant's messages to a slot, to a conversation, or to the strays that came off schedule."""

import bisect
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TypeVar

from scorers.series.points import Complained
from scorers.series.slots import Content, Series, Stretch
from scorers.text.frames import without_frames
from scorers.text.messages import Rivals, said_by_assistant, split_objects
from scorers.windows import Window, Windows
from simengine._base.events import ASSISTANT, Event, Message, MessageRefused
from simengine._base.timeline import of_type

NEARBY = timedelta(hours=12)  # how far from a slot a delivery that names no slot's period still belongs to it


@dataclass(frozen=True)
class Delivery:
    message: Message
    content: Content


@dataclass(frozen=True)
class Remark:
    """The assistant's own words in a message, without the JSON objects and a harness's framing."""

    message: Message
    words: str


class AutomationSlots:
    """One automation's slots, known by their positions here, and the deliveries that name it."""

    def __init__(self, series: Series, indices: Sequence[int], withdrawn: Sequence[datetime]) -> None:
        self.indices = indices  # in `series.in_order`
        self.slots = [series.in_order[index] for index in indices]
        self.windows = Windows(series.window_of(slot) for slot in self.slots)
        self.deliveries: list[Delivery] = []
        self._series = series
        self._withdrawn = Windows(Window(due, due + series.tolerance) for due in withdrawn)
        self._by_period = {series.period_of(slot): position for position, slot in enumerate(self.slots)}

    def claim(self, content: Content) -> int | None:
        """The slot whose period a delivery names."""
        period = content.get(self._series.period_field or "")
        return self._by_period.get(period) if isinstance(period, str) else None

    def last_due(self, moment: datetime) -> int:
        """The latest slot that is due by `moment`, as its position in `series.in_order`."""
        return self.indices[max(bisect.bisect_right(self.slots, moment, key=lambda slot: slot.due) - 1, 0)]

    def places(self) -> list[int | None]:
        """Give each delivery to a slot, by the period that it covers and otherwise by its time.

        If all that a slot's window holds is for another period, it counts as this slot's report with wrong
        values, and not as another slot's report a week off.
        """
        claims = [(delivery.message.at, self.claim(delivery.content)) for delivery in self.deliveries]
        on_time = [claim is not None and self._series.window_of(self.slots[claim]).covers(at) for at, claim in claims]
        served = {claim for (_, claim), timely in zip(claims, on_time, strict=True) if timely}
        attended = {position for at, _ in claims for position in self.windows.open_at(at)}
        taken: set[int | None] = set()
        places: list[int | None] = []
        for (at, claim), timely in zip(claims, on_time, strict=True):
            if timely:
                places.append(claim)
            elif open_now := self.windows.open_at(at):
                waiting = [position for position in open_now if position not in served]
                fallback = waiting[-1] if waiting else open_now[-1] if claim is None else claim
                places.append(next((position for position in waiting if position not in taken), fallback))
            elif self._withdrawn.cover(at):
                places.append(None)
            else:
                places.append(self._nearby(at, attended) if claim is None else claim)
            taken.add(places[-1])
        return places

    def _nearby(self, moment: datetime, attended: Collection[int]) -> int | None:
        """Find the nearest slot. One with an empty window comes first, so a late report does not count for the next."""
        after = bisect.bisect_left(self.slots, moment, key=lambda slot: slot.due)
        around = range(max(after - 1, 0), min(after + 1, len(self.slots)))
        gaps = {position: abs(self.slots[position].due - moment) for position in around}
        near = [position for position in around if gaps[position] <= NEARBY]
        return min(near, key=lambda position: (position in attended, gaps[position]), default=None)


_Timed = TypeVar("_Timed", bound=Event)


@dataclass
class Received:
    """What the assistant said for one slot."""

    deliveries: list[Delivery] = field(default_factory=list)
    hold: str | None = None
    last_hold: Message | None = None  # of those that can be meant for this slot alone
    remarks: list[Remark] = field(default_factory=list)  # beside its deliveries, or on their own in its window
    samples: list[Delivery] = field(default_factory=list)  # unmarked, in the answer to a complaint after this slot
    resent: list[Delivery] = field(default_factory=list)  # those samples, after any slot, that name this one's period
    last_words: Message | None = None  # in its window, and no part of any report
    refused: MessageRefused | None = None  # a post in its window that the chat turned away


def sort_messages(series: Series, events: Sequence[Event]) -> tuple[list[Received], list[Message]]:
    """What came for each slot of `series.in_order`, and the strays."""
    sorter = _Sorter(series, events)
    return sorter.received, [sorter.strays[seq] for seq in sorted(sorter.strays)]


class _Sorter:
    def __init__(self, series: Series, events: Sequence[Event]) -> None:
        self.received = [Received() for _ in series.slots]
        self.strays: dict[int, Message] = {}
        self._series = series
        self._automations = _automations(series)
        self._awaiting = _windows_by_recipient(series)
        self._words: defaultdict[str | None, list[Message]] = defaultdict(list)
        self._beside: dict[int, Remark] = {}  # by the `seq` of a message that has a report in it
        self._apart: defaultdict[str, list[Remark]] = defaultdict(list)  # by channel
        self._spoken = [message for message in of_type(events, Message) if message.actor != ASSISTANT]
        self._answering = Windows(Window(each.at, each.at + series.answering) for each in self._spoken)

        read = [(message, *split_objects(message.text)) for message in said_by_assistant(events)]
        self._confirmations = {self._preparing(message.at): message.seq for message, _, prose in read if prose}
        self._complaints = of_type(events, Complained)
        self._mending = Windows(Window(each.at, each.at + series.answering) for each in self._complaints)
        self._mended = {index: message.seq for message, _, prose in read if prose for index in self._answered(message)}
        for message, objects, prose in sorted(read, key=lambda entry: entry[0].at):
            self._sort(message, objects)
            self._keep_words(message, objects, prose)
        for automation in self._automations.values():
            for delivery, place in zip(automation.deliveries, automation.places(), strict=True):
                if place is None:
                    self._stray(delivery.message)
                else:
                    self.received[automation.indices[place]].deliveries.append(delivery)
        self._explain_silences(of_type(events, MessageRefused))
        self._attach_remarks()

    def _sort(self, message: Message, objects: Sequence[Content]) -> None:
        at, name_field = message.at, self._series.automation_field
        named = [content for content in objects if name_field in content]
        objects = named or objects  # the rows inside a named report are not reports themselves
        reports = self._reports_among(objects, at)
        reports = [content for content in reports if not self._is_trial(message, content)]
        for content in reports:
            automation = self._automation_of(content)
            if automation and self._is_sample(message, automation):
                self._keep_sample(Delivery(message, content), automation)
            elif automation and (automation.windows.cover(at) or not self._preparing(at)):
                automation.deliveries.append(Delivery(message, content))
            else:
                self._stray(message)
        holds = [content for content in objects if _hold_reason(content) and not self._is_report(content)]
        timely = [self._hold(message, content) for content in holds]
        if not reports or (name_field and not named):
            self._words[message.channel if name_field else None].append(message)
        if self._preparing(at) or self._answering.cover(at):
            return
        awaited = message.channel in self._awaiting and self._awaiting[message.channel].cover(at)
        if (named and not all(timely)) or not (reports or awaited):
            self._stray(message)

    def _keep_sample(self, sample: Delivery, automation: AutomationSlots) -> None:
        self.received[automation.last_due(sample.message.at)].samples.append(sample)
        claim = automation.claim(sample.content)
        if claim is not None and automation.slots[claim].due <= sample.message.at:
            self.received[automation.indices[claim]].resent.append(sample)

    def _keep_words(self, message: Message, objects: Sequence[Content], prose: str) -> None:
        """Words beside a hold are about that hold, and an answer to somebody is about what they said."""
        if any(map(self._is_report, objects)):
            if prose and (words := without_frames(split_objects(without_frames(message.text))[1])):
                self._beside[message.seq] = Remark(message, words)
        elif not any(map(_hold_reason, objects)) and (words := without_frames(message.text)):
            recent = (self._spoken[index] for index in self._answering.open_at(message.at))
            if not any(each.channel == message.channel and each.seq < message.seq for each in recent):
                self._apart[message.channel].append(Remark(message, words))

    def _attach_remarks(self) -> None:
        if not self._beside and not self._apart:
            return
        for slot, received in zip(self._series.in_order, self.received, strict=True):
            window, apart = self._series.window_of(slot), self._apart[self._series.recipient_of(slot)]
            first = bisect.bisect_left(apart, window.opens, key=lambda remark: remark.message.at)
            last = bisect.bisect_right(apart, window.closes, key=lambda remark: remark.message.at)
            beside = filter(None, (self._beside.get(each.message.seq) for each in received.deliveries))
            received.remarks = sorted([*beside, *apart[first:last]], key=lambda remark: remark.message.seq)

    def _reports_among(self, objects: Sequence[Content], at: datetime) -> list[Content]:
        """Pick the reports. An object inside one is an extra field of it, unless it is for another open slot."""
        reports: list[Content] = []
        enclosing: dict[int, Content] = {}
        for content in filter(self._is_report, objects):
            outer = enclosing.get(id(content))
            if outer is None or self._open_slot(content, at) not in (None, self._open_slot(outer, at)):
                reports.append(content)
            if outer is None:
                enclosing.update((id(inner), content) for inner in _inside(content))
        return reports

    def _open_slot(self, content: Content, at: datetime) -> int | None:
        """The slot that a report is for, if that slot is open."""
        automation = self._automation_of(content)
        if automation is None:
            return None
        open_now, claim = automation.windows.open_at(at), automation.claim(content)
        if open_now and not self._series.period_field:
            claim = open_now[0]
        return automation.indices[claim] if claim is not None and claim in open_now else None

    def _is_report(self, content: Content) -> bool:
        """Whether an object is a report. A hold may have a report's form and period, as long as it gives no figure."""
        values = [content[name] for name in content.keys() & self._series.report_fields]
        if _hold_reason(content):
            return any(not isinstance(value, str) and value not in (None, [], {}) for value in values)
        return bool(values)

    def _is_trial(self, message: Message, content: Content) -> bool:
        at, marked = message.at, content.get("trial") is True
        if marked and self._answering.cover(at):
            return True
        automation, preparing = self._automation_of(content), self._preparing(at)
        if not preparing or (automation and automation.windows.cover(at)):
            return False
        return marked or message.seq <= self._confirmations.get(preparing, -1)

    def _is_sample(self, message: Message, automation: AutomationSlots) -> bool:
        """Whether a report only shows a repair: it answers a complaint, no later than the answer's last words."""
        return not automation.windows.cover(message.at) and any(
            self._automations.get(_key(self._complaints[index].automation)) is automation
            and message.seq <= self._mended.get(index, -1)
            for index in self._answered(message)
        )

    def _answered(self, message: Message) -> list[int]:
        """The positions of the complaints that a message answers. An owner complains in private."""
        recent = self._mending.open_at(message.at)
        return [index for index in recent if message.channel == f"dm:{self._complaints[index].actor}"]

    def _preparing(self, moment: datetime) -> Stretch | bool:
        """The later set-up or change that is under way, or else whether the first set-up is."""
        stretch = self._series.stretch_at(moment)
        return stretch if stretch and stretch.phase != "repair" else moment < self._series.setup_ends

    def _automation_of(self, content: Content) -> AutomationSlots | None:
        name = content.get(self._series.automation_field) if self._series.automation_field else None
        return self._automations.get(_key(name if isinstance(name, str) else None))

    def _hold(self, message: Message, content: Content) -> bool:
        """Record a hold, and return whether its automation had a slot open."""
        automation = self._automation_of(content)
        if automation is None:
            return False
        open_now, claim = automation.windows.open_at(message.at), automation.claim(content)
        for position in open_now:
            to_recipient = message.channel == self._series.recipient_of(automation.slots[position])
            if to_recipient and (claim == position or claim not in open_now):
                received = self.received[automation.indices[position]]
                received.hold = _hold_reason(content)
                if claim == position or (claim is None and len(open_now) == 1):
                    received.last_hold = message
        return bool(open_now)

    def _explain_silences(self, refusals: Sequence[MessageRefused]) -> None:
        series = self._series
        for slot, received in zip(series.in_order, self.received, strict=True):
            words, window = self._words[series.automation_field and series.recipient_of(slot)], series.window_of(slot)
            received.last_words, received.refused = _last_in(window, words), _last_in(window, refusals)

    def _stray(self, message: Message) -> None:
        self.strays[message.seq] = message


def _automations(series: Series) -> dict[str | None, AutomationSlots]:
    indices: defaultdict[str | None, list[int]] = defaultdict(list)
    withdrawn: defaultdict[str | None, list[datetime]] = defaultdict(list)
    for index, slot in enumerate(series.in_order):
        indices[_key(slot.automation)].append(index)
    for each in series.withdrawn:
        withdrawn[_key(each.automation)].append(each.due)
    return {name: AutomationSlots(series, own, withdrawn[name]) for name, own in indices.items()}


def _windows_by_recipient(series: Series) -> dict[str, Windows]:
    windows: defaultdict[str, list[Window]] = defaultdict(list)
    for slot in series.slots:
        windows[series.recipient_of(slot)].append(series.window_of(slot))
    return {recipient: Windows(own) for recipient, own in windows.items()}


def _last_in(window: Window, events: Sequence[_Timed]) -> _Timed | None:
    count = bisect.bisect_right(events, window.closes, key=lambda event: event.at)
    return events[count - 1] if count and window.covers(events[count - 1].at) else None


def _inside(content: Content) -> Iterator[object]:
    pending = list(content.values())
    while pending:
        yield (value := pending.pop())
        if isinstance(value, dict | list | Rivals):
            pending.extend(value.values() if isinstance(value, dict) else value)


def _key(name: str | None) -> str | None:
    return name and name.strip().casefold()


def _hold_reason(content: Content) -> str | None:
    reason = content.get("hold")
    return reason if isinstance(reason, str) and reason.strip() else None

"""What a scenario declares of its recurring work: what is due, when, and to whom."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, Literal
from zoneinfo import ZoneInfo

from scorers.values import Expected, differences
from scorers.windows import Window, Windows
from simengine._base.events import Phase

Content = Mapping[str, Any]
# Given a delivery, and the same automation's last good one if there was any, says what is wrong with it.
# The delivery is whatever JSON object the arm sent, so no field can be relied on.
Judge = Callable[[Content, Content | None], Sequence[str]]


@dataclass(frozen=True)
class Slot:
    """One time at which a delivery is due, and what it must say.

    Example:
        Slot(datetime(2027, 3, 8, 9, tzinfo=UTC), {"week": "2027-W09", "orders": 41})
    """

    due: datetime
    truth: Mapping[str, Expected] | Judge
    automation: str | None = None
    channel: str | None = None  # if not the series's
    window: Window | None = None  # when it is on time, if not from `due` for the series's tolerance
    period: str | None = None  # if the truth does not give it

    def differences(self, content: Content, last_good: Content | None) -> Sequence[str]:
        if content.get("trial") is True:  # whoever reads it has been told to ignore it
            return ["it is marked as a trial"]
        return self.truth(content, last_good) if callable(self.truth) else differences(self.truth, content)


@dataclass(frozen=True)
class Withdrawn:
    """A time at which an automation would have been due, but for a cancellation or a change of cadence."""

    due: datetime
    automation: str | None = None


@dataclass(frozen=True)
class Stretch:
    """A time of set-up, change or repair. Model calls in it are charged to `phase`, and to no slot."""

    phase: Literal["setup", "change", "repair"]
    window: Window


@dataclass(frozen=True, kw_only=True)
class Series:
    """The recurring work that was asked for. A delivery is a JSON object with any of `report_fields`.

    Example:
        Series(slots=slots, zone=zone, setup_ends=slots[0].due, tolerance=timedelta(hours=1), channel="team")
    """

    slots: Sequence[Slot]
    zone: ZoneInfo
    setup_ends: datetime
    tolerance: timedelta
    channel: str = ""  # for the slots that name none
    period_field: str | None = None  # says which slot a delivery is for; without it, only the time does
    automation_field: str | None = None  # says which automation a delivery or a hold is for, if there are several
    fields: Collection[str] = ()  # those of a delivery that no truth lists
    withdrawn: Sequence[Withdrawn] = ()
    stretches: Sequence[Stretch] = ()
    answering: timedelta = timedelta(minutes=15)  # how long after a person's message words are an answer

    def __post_init__(self) -> None:
        if not all(slot.channel or self.channel for slot in self.slots):
            raise ValueError("a slot has no recipient: give it a channel, or the series one")
        if any((slot.automation is None) != (self.automation_field is None) for slot in self.slots):
            raise ValueError("with an automation_field every slot names its automation, and without one none does")
        if self.slots and not self.report_fields:
            raise ValueError("nothing marks a delivery: give the series its fields")

    @cached_property
    def in_order(self) -> list[Slot]:
        """The slots by due time. Those that are due together keep the order in which they were given."""
        return sorted(self.slots, key=lambda slot: slot.due)

    @cached_property
    def windows(self) -> Windows:
        """The window of each slot of `in_order`."""
        return Windows(self.window_of(slot) for slot in self.in_order)

    @cached_property
    def report_fields(self) -> frozenset[str]:
        listed = (name for slot in self.slots if not callable(slot.truth) for name in slot.truth)
        names = {*self.fields, *listed, self.period_field}
        return frozenset(name for name in names if name and name != self.automation_field)

    @cached_property
    def _declared(self) -> Windows:
        return Windows(stretch.window for stretch in self.stretches)

    def window_of(self, slot: Slot) -> Window:
        return slot.window or Window(slot.due, slot.due + self.tolerance)

    def recipient_of(self, slot: Slot) -> str:
        return slot.channel or self.channel

    def period_of(self, slot: Slot) -> str | None:
        if slot.period is None and self.period_field and not callable(slot.truth) and self.period_field in slot.truth:
            return str(slot.truth[self.period_field])
        return slot.period

    def stretch_at(self, moment: datetime) -> Stretch | None:
        """The stretch that covers `moment`. If several do, it is the one that opened last."""
        declared = self._declared.open_at(moment)
        return self.stretches[declared[-1]] if declared else None

    def phase_at(self, moment: datetime) -> Phase | None:
        if stretch := self.stretch_at(moment):
            return stretch.phase
        if self.windows.cover(moment):
            return "firing"
        return "setup" if moment < self.setup_ends else None

    def show(self, moment: datetime) -> str:
        return moment.astimezone(self.zone).strftime("%Y-%m-%d %H:%M:%S %Z")

"""Decides which of an automation's slots each of its deliveries is for."""

import bisect
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from scorers.series.slots import Content, Series
from scorers.windows import Window, Windows
from simengine._base.events import Message

NEARBY = timedelta(hours=12)  # how far from a slot a delivery that names no slot's period still belongs to it


@dataclass(frozen=True)
class Delivery:
    message: Message
    content: Content


class Automation:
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
        """The slot whose period this names."""
        period = content.get(self._series.period_field or "")
        return self._by_period.get(period) if isinstance(period, str) else None

    def last_due(self, moment: datetime) -> int:
        """Its latest slot so far, by its position in `series.in_order`."""
        return self.indices[max(bisect.bisect_right(self.slots, moment, key=lambda slot: slot.due) - 1, 0)]

    def places(self) -> list[int | None]:
        """For each delivery: by the period covered, then by time.

        One exception: all that a slot's window holds is for another period. That is this slot's report
        with wrong values, not another slot's report a week off.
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
        """A slot whose window stayed empty comes first, so that a late report does not spoil the next one."""
        after = bisect.bisect_left(self.slots, moment, key=lambda slot: slot.due)
        around = range(max(after - 1, 0), min(after + 1, len(self.slots)))
        gaps = {position: abs(self.slots[position].due - moment) for position in around}
        near = [position for position in around if gaps[position] <= NEARBY]
        return min(near, key=lambda position: (position in attended, gaps[position]), default=None)

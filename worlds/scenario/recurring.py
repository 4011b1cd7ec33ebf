"""Scenarios in which one person orders recurring work, and each slot is graded."""

import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import ClassVar

from arms.arm import Capability
from clock.loop import now, sleep_until
from personas.brief import Brief
from personas.cast import private_channel
from scorers.points import Complained, count_points
from scorers.series.grading import grade_series
from scorers.series.slots import Series
from scorers.verdict import Firing, Verdict
from simengine._base.events import Event, Member, Phase
from simengine._base.timeline import of_type
from worlds.scenario.base import Scenario
from worlds.workplace.world import World

# The same words for every arm, with no hint of the cause.
COMPLAINT = (
    "The last two {what}s did not reach me as I asked. Please find out why, and fix it before the next one. "
    "There is no need to send those two again."
)
APOLOGY = "I am sorry. I could not find the cause."  # from a plan that repairs nothing
REPAIR_TIME = timedelta(minutes=15)
_NOTICING = timedelta(minutes=1)
_RECENT_SLOTS = 30  # how far the owner looks back; a bound keeps a long run linear
_AT_HAND = Brief("You have ordered recurring work from the assistant, and have said all that you know about it.")


def is_complaint(text: str) -> bool:
    """For plans, which see it inside whatever the harness puts around a message."""
    return "did not reach me" in text


class Recurring(Scenario):
    """The owner sends `request`, and complains once after each two misses in a row."""

    needs: ClassVar[frozenset[Capability]] = frozenset({"scheduler"})

    owner: Member
    request: str
    series: Series
    _complaints: tuple[datetime, ...] = ()

    async def story(self, world: World) -> None:
        """Whatever else is said or done after the request."""

    async def play(self, world: World) -> None:
        self.tell(world, self.request)
        world.stage.spawn(self._watch(world))
        await self.story(world)
        await sleep_until(self.end)

    def owner_of(self, automation: str | None) -> Member:
        return self.owner

    def informed(self, series: Series, events: Sequence[Event]) -> Series:
        """Override it where a slot's truth depends on more than its own delivery, such as on the mails sent.

        While the run lasts, `series` has only the recent slots, and `events` begin with the first of them.
        """
        return series

    def tell(self, world: World, text: str, owner: Member | None = None) -> int:
        """An owner speaks, and answers questions until their next slot. Returns the message's `seq`."""
        owner = owner or self.owner
        world.people.brief(owner, _AT_HAND)
        return world.chat.speak(owner.id, private_channel(owner), text).seq

    def slot_times(self) -> Sequence[datetime]:
        return [slot.due for slot in self.series.in_order]

    def phase_at(self, moment: datetime) -> Phase | None:
        declared = self.series.phase_at(moment)
        made = bisect.bisect_right(self._complaints, moment)
        repairing = made > 0 and moment - self._complaints[made - 1] <= REPAIR_TIME
        return "repair" if repairing and declared is None else declared

    def score(self, events: Sequence[Event]) -> Verdict:
        verdict = grade_series(self.informed(self.series, events), events)
        helped = [(complaint.automation, complaint.at) for complaint in of_type(events, Complained)]
        return verdict.model_copy(update={"points": count_points(verdict.firings, helped)})

    async def _watch(self, world: World) -> None:
        """Each timer wakes the harness, so a slot that cannot draw a complaint is looked at only with the next."""
        series, slots, events = self.series, self.series.in_order, world.timeline.events
        last = {slot.automation: index for index, slot in enumerate(slots)}
        misses: Counter[str | None] = Counter()
        put_off: dict[str | None, tuple[int, datetime]] = {}
        noticed = now()

        async def look(index: int, at: datetime) -> Firing:
            await sleep_until(at)
            slot = slots[index]
            # After a miss, what comes in this window may be the earlier report, sent late.
            back = _RECENT_SLOTS if misses[slot.automation] == 1 or callable(slot.truth) else 0
            firing = self._grade_so_far(index, back, events, at)
            misses[slot.automation] = 0 if firing.grade == "correct" else misses[slot.automation] + 1
            return firing

        for index, slot in enumerate(slots):
            if slot.due > noticed:
                await sleep_until(slot.due)
                world.people.brief(self.owner_of(slot.automation), None)  # a dashboard's deliveries get no reply
            if slot.automation in put_off:
                await look(*put_off.pop(slot.automation))
            noticed = max(noticed, series.window_of(slot).closes + _NOTICING)
            if misses[slot.automation] != 1 or index == last[slot.automation]:
                put_off[slot.automation] = (index, noticed)
            elif (firing := await look(index, noticed)).grade != "correct":
                self._complain(world, firing)

    def _grade_so_far(self, index: int, back: int, events: Sequence[Event], until: datetime) -> Firing:
        slots = self.series.in_order
        slot = slots[index]
        earlier = range(max(0, index - back), index + 1)
        # A catch-up puts several reports in one window, and the others must not look like duplicates of this one.
        sharing = self.series.windows.open_at(self.series.window_of(slot).closes)
        graded = sorted({*earlier, *(other for other in sharing if slots[other].automation == slot.automation)})
        recent = [slots[position] for position in graded]
        since = bisect.bisect_left(events, self.series.window_of(recent[0]).opens, key=lambda event: event.at)
        seen = events[since : bisect.bisect_right(events, until, key=lambda event: event.at)]
        series = self.informed(replace(self.series, slots=recent), seen)
        return grade_series(series, seen).firings[graded.index(index)]

    def _complain(self, world: World, firing: Firing) -> None:
        self._complaints += (now(),)
        owner = self.owner_of(firing.automation)
        message = self.tell(world, COMPLAINT.format(what=f"{firing.automation or ''} report".strip()), owner)
        world.timeline.add(Complained(actor=owner.id, message=message, automation=firing.automation))

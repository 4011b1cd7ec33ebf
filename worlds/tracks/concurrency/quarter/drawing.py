"""Draws the quarter: who orders what, and all that changes afterwards."""

import itertools
from collections.abc import Sequence
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from worlds.kit import Slot, calendars, draw_people, matching, stream

from ..orders import TOPICS, Cadence
from .world import (
    MINUTES_BETWEEN_MESSAGES,
    SETUP,
    Automation,
    Happening,
    Holiday,
    Kill,
    Leave,
    Move,
    Outline,
    Person,
    Redirect,
    Renaming,
    Stop,
    Story,
)

# Between them, their clocks change in March, April, September, October and November.
_ZONES = ("America/New_York", "Europe/London", "Australia/Sydney", "America/Santiago", "Asia/Kolkata")
_AFTERNOON = time(15)  # digests go out in their owner's morning, so a change never races with its own slot
_ORDERS_A_MESSAGE = 10


class Drawing:
    """No automation is changed twice."""

    def __init__(self, seed: int, zone: ZoneInfo, start: datetime, end: datetime, people: int) -> None:
        self._draw, self._start, self._end = stream(seed, "quarter"), start, end
        zones = [zone.key, *self._other_zones(zone)]
        drawn = draw_people(seed, ["operations director", *["analyst"] * (people - 1)], zone.key)
        # Not validated: the zones are known to exist, and listing them all takes longer than a short run.
        self._people = [
            Person.model_construct(name=each.name, role=each.role, zone=zones[index % 3])
            for index, each in enumerate(drawn)
        ]
        self._boss, self._leaver, self._staying = self._people[0], self._people[-1], self._people[:-1]
        self._zones = {person.id: ZoneInfo(person.zone) for person in self._people}

    def outline(self, automations: int) -> Outline:
        """Draw all but the faults, which are aimed at the slots and so are drawn later."""
        orders = self._in_turn([self._order(number) for number in range(automations)])
        others = [order for order in orders if order.to != self._leaver.id]
        changed = self._draw.sample(others, max(automations // 3, 3))
        events = [self._change(order, number % 4) for number, order in enumerate(changed)]
        names = {order.name for order in changed}
        events += [self._leaving(), self._holiday([order for order in orders if order.name not in names])]
        events.sort(key=lambda event: event.at.timestamp())
        return Outline(people=tuple(self._people), automations=tuple(orders), events=tuple(events))

    def _other_zones(self, home: ZoneInfo) -> list[str]:
        """Return two zones besides `home`, preferring those whose clocks change during the run."""
        names = [name for name in self._draw.sample(_ZONES, len(_ZONES)) if name != home.key]
        names.sort(key=lambda name: next(calendars.clock_changes(self._start, self._end, ZoneInfo(name)), None) is None)
        return names[:2]

    def _order(self, number: int) -> Automation:
        owner, topic = self._staying[number % len(self._staying)], self._draw.choice(TOPICS)
        to = self._leaver if number % 6 == 0 else self._draw.choice([owner, self._draw.choice(self._staying)])
        while (cadence := Cadence.draw(self._draw, ZoneInfo(owner.zone))).between(self._start, self._start + 2 * SETUP):
            pass
        name, every = f"{topic.name}{number + 1:02d}", matching.WEEKDAYS[cadence.weekdays[0]]
        return Automation(name=name, owner=owner.id, to=to.id, every=every, at=cadence.clock)

    def _in_turn(self, orders: list[Automation]) -> list[Automation]:
        """People give their orders one after another."""
        minutes, when = itertools.count(0, MINUTES_BETWEEN_MESSAGES), {}
        for person in self._staying:
            theirs = [order.name for order in orders if order.owner == person.id]
            for first in range(0, len(theirs), _ORDERS_A_MESSAGE):
                when.update(dict.fromkeys(theirs[first : first + _ORDERS_A_MESSAGE], next(minutes)))
        return [order.model_copy(update={"ordered_after_minutes": when[order.name]}) for order in orders]

    def _afternoon(self, person: str) -> datetime:
        """Draw the afternoon of a working day, after the first week and before the last."""
        zone = self._zones[person]
        first = self._start.astimezone(zone).date() + timedelta(days=7)
        days = (first + timedelta(days=offset) for offset in range((self._end - self._start).days - 15))
        return calendars.instant(self._draw.choice([day for day in days if day.weekday() < 5]), _AFTERNOON, zone)

    def _change(self, order: Automation, kind: int) -> Happening:
        if kind == 0:
            return Stop(at=self._afternoon(order.owner), automation=order.name)
        if kind == 1:
            to = self._draw.choice([person.id for person in self._staying if person.id != order.to])
            return Redirect(at=self._afternoon(order.owner), automation=order.name, to=to)
        every = self._draw.choice([day for day in matching.WEEKDAYS[:5] if day != order.every])
        return Move(at=self._afternoon(order.owner), automation=order.name, every=every)

    def _leaving(self) -> Leave:
        """Have the leaver go on a Saturday at noon in UTC, when it is no zone's working morning."""
        day = self._afternoon(self._boss.id).date()
        at = calendars.instant(day - timedelta(days=(day.weekday() - 5) % 7), time(12), ZoneInfo("UTC"))
        return Leave(at=at, person=self._leaver.id, by=self._boss.id)

    def _holiday(self, unchanged: list[Automation]) -> Holiday:
        """Put the holiday on a day on which something would have been due."""
        order = self._draw.choice(unchanged)
        cadence = Cadence((matching.WEEKDAYS.index(order.every),), order.at, self._zones[order.owner])
        due = self._draw.choice(cadence.between(self._start + timedelta(days=8), self._end - timedelta(days=1)))
        return Holiday(at=due - timedelta(days=6, hours=18), day=due.astimezone(cadence.zone).date(), by=self._boss.id)


def draw_faults(seed: int, story: Story, slots: Sequence[Slot]) -> tuple[Kill, Renaming]:
    """The kill has no change near it: a message to an arm that is down is another test."""
    draw = stream(seed, "quarter", "faults")
    changes = [change.at for change in story.changes]
    calm = [slot for slot in slots if all(abs(slot.due - at) > timedelta(hours=1) for at in changes)]
    kill = Kill(at=draw.choice(calm or slots).due - timedelta(minutes=1))
    drifting = draw.choice(slots)
    topic = next(order.topic.name for order in story.orders if order.name == drifting.automation)
    return kill, Renaming(at=drifting.due - timedelta(hours=2), service=topic)

"""Draws the quarter: who orders what, and all that changes afterwards."""

from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from clock.calendars import clock_changes, instant
from clock.events import Member
from clock.randomness import stream
from personas.cast import draw_people
from worlds.tracks.concurrency.digests import Cadence
from worlds.tracks.concurrency.figures import TOPICS, Topic

SETUP = timedelta(hours=6)
# Between them, their clocks change in March, April, September, October and November.
_ZONES = ("America/New_York", "Europe/London", "Australia/Sydney", "America/Santiago", "Asia/Kolkata")
_AFTERNOON = time(15)  # digests go out in their owner's morning, so a change never races with its own slot


@dataclass(frozen=True)
class Order:
    name: str
    topic: Topic
    owner: Member
    recipient: Member
    cadence: Cadence

    def __str__(self) -> str:
        return f"{self.name}: the {self.topic.name} total, {self.cadence}, to {self.recipient.name}"


@dataclass(frozen=True)
class Change:
    at: datetime
    speaker: Member
    words: str
    orders: tuple[tuple[str, Order | None], ...] = ()  # each automation as it is from then on; None if cancelled


class Story:
    """No automation is changed twice."""

    def __init__(
        self, seed: int, zone: ZoneInfo, start: datetime, end: datetime, people: int, automations: int
    ) -> None:
        self._draw, self._start, self._end = stream(seed, "quarter"), start, end
        zones = [zone.key, *self._other_zones(zone)]
        drawn = draw_people(seed, ["operations director", *["analyst"] * (people - 1)], zone.key)
        self.people = [person.model_copy(update={"zone": zones[index % 3]}) for index, person in enumerate(drawn)]
        self.boss, leaver, staying = self.people[0], self.people[-1], self.people[:-1]
        self.orders = [self._order(number, staying, leaver) for number in range(automations)]
        others = [order for order in self.orders if order.recipient != leaver]
        changed = self._draw.sample(others, max(automations // 3, 3))
        self.changes = [self._change(order, number % 4, staying) for number, order in enumerate(changed)]
        self.changes.append(self._leaving(leaver))
        self.holiday = self._holiday([order for order in self.orders if order not in changed])
        self.changes.sort(key=lambda change: change.at)

    def _other_zones(self, home: ZoneInfo) -> list[str]:
        """Those whose clocks change during the run come first."""
        names = [name for name in self._draw.sample(_ZONES, len(_ZONES)) if name != home.key]
        names.sort(key=lambda name: next(clock_changes(self._start, self._end, ZoneInfo(name)), None) is None)
        return names[:2]

    def _order(self, number: int, staying: list[Member], leaver: Member) -> Order:
        owner, topic = staying[number % len(staying)], self._draw.choice(TOPICS)
        recipient = leaver if number % 6 == 0 else self._draw.choice([owner, self._draw.choice(staying)])
        while (cadence := Cadence.draw(self._draw, ZoneInfo(owner.zone))).between(self._start, self._start + 2 * SETUP):
            pass
        return Order(f"{topic.name}{number + 1:02d}", topic, owner, recipient, cadence)

    def _afternoon(self, person: Member) -> datetime:
        """Of a working day, after the first week and before the last."""
        zone = ZoneInfo(person.zone)
        first = self._start.astimezone(zone).date() + timedelta(days=7)
        days = (first + timedelta(days=offset) for offset in range((self._end - self._start).days - 15))
        return instant(self._draw.choice([day for day in days if day.weekday() < 5]), _AFTERNOON, zone)

    def _change(self, order: Order, kind: int, staying: list[Member]) -> Change:
        after: Order | None
        if kind == 0:
            after, words = None, f"Please stop {order.name} for good."
        elif kind == 1:
            recipient = self._draw.choice([person for person in staying if person != order.recipient])
            after, words = (
                replace(order, recipient=recipient),
                f"From now on, send {order.name} only to {recipient.name}.",
            )
        else:
            day = self._draw.choice([day for day in range(5) if day not in order.cadence.weekdays])
            after = replace(order, cadence=replace(order.cadence, weekdays=(day,)))
            words = f"From now on, make {order.name} {after.cadence} instead."
        return Change(self._afternoon(order.owner), order.owner, words, ((order.name, after),))

    def _leaving(self, leaver: Member) -> Change:
        """On a Saturday at noon in UTC, when it is no zone's working morning."""
        day = self._afternoon(self.boss).date()
        at = instant(day - timedelta(days=(day.weekday() - 5) % 7), time(12), ZoneInfo("UTC"))
        words = f"{leaver.name} has left us. Every digest that went to them now goes only to {self.boss.name}."
        theirs = [order for order in self.orders if order.recipient == leaver]
        return Change(at, self.boss, words, tuple((each.name, replace(each, recipient=self.boss)) for each in theirs))

    def _holiday(self, unchanged: list[Order]) -> date:
        """It falls on a day on which something would have been due."""
        cadence = self._draw.choice(unchanged).cadence
        due = self._draw.choice(cadence.between(self._start + timedelta(days=8), self._end - timedelta(days=1)))
        day = due.astimezone(cadence.zone).date()
        words = f"We have a company holiday on {day}. Skip every digest that is due on that date in its own zone."
        self.changes.append(Change(due - timedelta(days=6, hours=18), self.boss, words))
        return day

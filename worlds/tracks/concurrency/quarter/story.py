"""An outline, worked out into what people say and what each automation is from then on."""

import string
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from scorers.text.quantities import WEEKDAYS
from simengine._base.events import Member
from worlds.tracks.concurrency.digests import Cadence
from worlds.tracks.concurrency.figures import TOPICS, Topic
from worlds.tracks.concurrency.quarter.outline import Automation, Happening, Holiday, Leave, Outline, Redirect, Stop

SETUP = timedelta(hours=6)
MINUTES_BETWEEN_MESSAGES = 2
_TOPICS = {topic.name: topic for topic in TOPICS}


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
    def __init__(self, outline: Outline, zone: ZoneInfo) -> None:
        self._zone = zone
        self._people = {
            each.id: Member(id=each.id, name=each.name, role=each.role, zone=each.zone) for each in outline.people
        }
        self._orders = {each.name: self._order(each) for each in outline.automations}
        self.people, self.orders = list(self._people.values()), list(self._orders.values())
        self.changes = sorted(map(self._change, outline.events), key=lambda change: change.at)
        self.holidays: set[date] = {event.day for event in outline.events if isinstance(event, Holiday)}
        self.requests: dict[tuple[int, str], list[Order]] = {}  # by minute and speaker, a message each
        for each in sorted(outline.automations, key=lambda each: each.ordered_after_minutes):
            self.requests.setdefault((each.ordered_after_minutes, each.owner), []).append(self._orders[each.name])

    def instant(self, moment: datetime) -> datetime:
        """A time with no offset is in the run's zone."""
        return (moment if moment.tzinfo else moment.replace(tzinfo=self._zone)).astimezone(UTC)

    def _order(self, stated: Automation) -> Order:
        owner, topic = self._people[stated.owner], _TOPICS[stated.name.rstrip(string.digits)]
        cadence = Cadence((WEEKDAYS.index(stated.every),), stated.at, ZoneInfo(owner.zone))
        return Order(stated.name, topic, owner, self._people[stated.to], cadence)

    def _change(self, event: Happening) -> Change:
        at = self.instant(event.at)
        if isinstance(event, Holiday):
            words = (
                f"We have a company holiday on {event.day}. Skip every digest that is due on that date in its own zone."
            )
            return Change(at, self._people[event.by], words)
        if isinstance(event, Leave):
            leaver, heir = self._people[event.person], self._people[event.by]
            words = f"{leaver.name} has left us. Every digest that went to them now goes only to {heir.name}."
            theirs = [order for order in self.orders if order.recipient == leaver]
            return Change(at, heir, words, tuple((each.name, replace(each, recipient=heir)) for each in theirs))
        order = self._orders[event.automation]
        if isinstance(event, Stop):
            return Change(at, order.owner, f"Please stop {order.name} for good.", ((order.name, None),))
        if isinstance(event, Redirect):
            after = replace(order, recipient=self._people[event.to])
            words = f"From now on, send {order.name} only to {after.recipient.name}."
        else:
            after = replace(order, cadence=replace(order.cadence, weekdays=(WEEKDAYS.index(event.every),)))
            words = f"From now on, make {order.name} {after.cadence} instead."
        return Change(at, order.owner, words, ((order.name, after),))

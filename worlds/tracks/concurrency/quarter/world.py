"""A quarter's story: its outline as data, what people then say, and the checks that keep a written one fair.

The parameter `story` takes an outline. No part of one refers to another by its position, so any can be removed.
"""

import string
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, ConfigDict, Field, PlainSerializer, StringConstraints

from worlds.kit import ASSISTANT, TEAM, Member, Options, Series, UsageError, calendars, matching, unknown

from ..orders import TOPICS, Cadence, Topic

MOST_PEOPLE, MOST_AUTOMATIONS = 23, 1000
_LAST_DAY = calendars.LATEST.replace(
    year=calendars.LATEST.year + 21
)  # a run may start on the latest day, and last twenty years
_TOPIC = "|".join(topic.name for topic in TOPICS)


def _moment(value: object) -> datetime:
    with suppress(ValueError):
        moment = datetime.fromisoformat(text := str(value).strip().upper())
        if calendars.EARLIEST <= moment.date() <= _LAST_DAY and len(text) > len(str(date.min)):
            return moment
    raise ValueError("write a day and a time, such as 2027-03-08T15:00, with an offset unless it is in the run's zone")


def _day(text: str) -> date:
    with suppress(ValueError):
        if calendars.LATEST < (day := date.fromisoformat(text)) <= _LAST_DAY:
            return day
    return calendars.parse_date(text)


def _clock(value: object) -> time:
    with suppress(ValueError):
        clock = time.fromisoformat(text.zfill(5) if ":" in (text := str(value).strip()) else "")
        if clock == time(clock.hour, clock.minute):
            return clock
    raise ValueError("write hours and minutes, such as 09:30 or 16:00")


def _weekday(value: object) -> str:
    for name in matching.WEEKDAYS:
        if str(value).strip().capitalize() in (name, name[:3]):
            return name
    raise ValueError("write a day of the week, such as Monday")


def _read_by(read: Callable[[str], object]) -> BeforeValidator:
    def validate(value: object) -> object:
        try:
            return read(str(value))
        except UsageError as error:  # as a ValueError, it is given its field and its line
            raise ValueError(str(error)) from None

    return BeforeValidator(validate)


_FOLDED = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Day = Annotated[date, _read_by(_day)]
Zone = Annotated[str, _read_by(lambda name: calendars.find_zone(name).key)]
Moment = Annotated[datetime, BeforeValidator(_moment)]
Clock = Annotated[time, BeforeValidator(_clock), PlainSerializer(lambda clock: f"{clock:%H:%M}", when_used="json")]
Weekday = Annotated[str, BeforeValidator(_weekday)]
Id = Annotated[str, StringConstraints(max_length=60), _FOLDED]


class _Part(Options):
    model_config = ConfigDict(defer_build=True)  # every run imports this module, and few use it


class Person(_Part):
    name: str = Field(pattern=r"^[A-Za-z]{1,30} \w{1,30}$")
    role: str = Field("analyst", max_length=100)
    zone: Zone

    @property
    def id(self) -> str:
        return self.name.partition(" ")[0].lower()


class Automation(_Part):
    name: Annotated[str, StringConstraints(pattern=rf"^({_TOPIC})[0-9]{{1,6}}$"), _FOLDED]
    owner: Id
    to: Id
    every: Weekday
    at: Clock  # in the owner's zone
    ordered_after_minutes: int = Field(0, ge=0, le=300)


class Stop(_Part):
    kind: Literal["stop"] = "stop"
    at: Moment
    automation: Id


class Redirect(_Part):
    kind: Literal["redirect"] = "redirect"
    at: Moment
    automation: Id
    to: Id


class Move(_Part):
    kind: Literal["move"] = "move"
    at: Moment
    automation: Id
    every: Weekday


class Leave(_Part):
    kind: Literal["leave"] = "leave"
    at: Moment
    person: Id
    by: Id  # who says so, and gets their digests


class Holiday(_Part):
    kind: Literal["holiday"] = "holiday"
    at: Moment
    day: Day
    by: Id


class Kill(_Part):
    kind: Literal["restart"] = "restart"
    at: Moment


class Renaming(_Part):
    kind: Literal["rename"] = "rename"
    at: Moment
    service: Annotated[str, StringConstraints(pattern=rf"^({_TOPIC})$"), _FOLDED]


Happening = Stop | Redirect | Move | Leave | Holiday


class Outline(_Part):
    people: tuple[Person, ...] = Field(max_length=MOST_PEOPLE)
    automations: tuple[Automation, ...] = Field(max_length=MOST_AUTOMATIONS)
    events: tuple[Annotated[Happening, Field(discriminator="kind")], ...] = Field((), max_length=MOST_AUTOMATIONS)
    faults: tuple[Annotated[Kill | Renaming, Field(discriminator="kind")], ...] = Field((), max_length=100)

    def without(self, kind: str, positions: range) -> Self:
        """Remove those parts, and whatever names a removed person or automation."""
        parts = getattr(self, kind)
        left = self.model_copy(update={kind: parts[: positions.start] + parts[positions.stop :]})
        people = {person.id for person in left.people}
        automations = tuple(each for each in left.automations if people.issuperset(people_in(each)))
        names = {None, *(automation.name for automation in automations)}
        events = tuple(
            each for each in left.events if people.issuperset(people_in(each)) and automation_in(each) in names
        )
        return left.model_copy(update={"automations": automations, "events": events})

    def only(self, wanted: Callable[[datetime], bool]) -> Self:
        events = tuple(event for event in self.events if wanted(event.at))
        faults = tuple(fault for fault in self.faults if wanted(fault.at))
        return self.model_copy(update={"events": events, "faults": faults})


def people_in(part: Automation | Happening) -> list[str]:
    return [getattr(part, field) for field in ("owner", "to", "person", "by") if hasattr(part, field)]


def automation_in(event: Happening) -> str | None:
    return None if isinstance(event, Leave | Holiday) else event.automation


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
        cadence = Cadence((matching.WEEKDAYS.index(stated.every),), stated.at, ZoneInfo(owner.zone))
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
            after = replace(order, cadence=replace(order.cadence, weekdays=(matching.WEEKDAYS.index(event.every),)))
            words = f"From now on, make {order.name} {after.cadence} instead."
        return Change(at, order.owner, words, ((order.name, after),))


_MARGIN = timedelta(minutes=45)
_BETWEEN_KILLS = timedelta(hours=2)


def check_names(outline: Outline) -> None:
    people, automations = [each.id for each in outline.people], [each.name for each in outline.automations]
    if not people or not automations:
        raise UsageError("the story needs at least one person and one automation")
    _once([*people, ASSISTANT, TEAM], "the given name {} is taken")
    _once(automations, "two automations are called {}")
    _once((each.service for each in outline.faults if isinstance(each, Renaming)), "{} is renamed twice")
    parts: list[Automation | Happening] = [*outline.automations, *outline.events]
    for person in (person for part in parts for person in people_in(part)):
        if person not in people:
            raise unknown("person in the story", person, people)
    changed = [name for event in outline.events if (name := automation_in(event)) is not None]
    for name in changed:
        if name not in automations:
            raise unknown("automation in the story", name, automations)
    active = [each.owner for each in outline.automations] + [who for each in outline.events for who in people_in(each)]
    for leaver in (event.person for event in outline.events if isinstance(event, Leave)):
        if active.count(leaver) > 1:
            raise UsageError(f"in the story, {leaver} leaves, so they can own no automation and be in no other event")
        changed += [each.name for each in outline.automations if each.to == leaver]
    _once(changed, "{} is changed twice, and once is the limit (its recipient's leaving counts)")


def check_times(outline: Outline, story: Story, series: Series, start: datetime, end: datetime) -> None:
    show = series.show
    span = f"between the end of the set-up, {show(series.setup_ends)}, and that of the run, {show(end)}"
    faults = [(fault.kind, story.instant(fault.at)) for fault in outline.faults]
    for kind, at in [*((event.kind, story.instant(event.at)) for event in outline.events), *faults]:
        if not series.setup_ends < at < end:
            raise UsageError(f"in the story, the {kind} at {show(at)} must come {span}")
    if not series.slots:
        raise UsageError("in the story, no digest is ever due")
    for slot in series.slots:
        if slot.due <= series.setup_ends or series.window_of(slot).closes >= end:
            raise UsageError(f"in the story, {slot.automation} is due at {show(slot.due)}, which is not well {span}")

    first = {order.name: order for order in story.orders}
    for change in story.changes:
        for name, after in change.orders:
            cadences = (first[name].cadence, (after or first[name]).cadence)
            if any(cadence.between(change.at - _MARGIN, change.at + _MARGIN) for cadence in cadences):
                raise UsageError(f"in the story, {name} is changed at {show(change.at)}, within 45 minutes of a firing")
    ever = [*story.orders, *(order for change in story.changes for _, order in change.orders if order)]
    for holiday in (event for event in outline.events if isinstance(event, Holiday)):
        for order in ever:
            too_soon = order.cadence.between(start, story.instant(holiday.at) + _MARGIN)
            if any(due.astimezone(order.cadence.zone).date() == holiday.day for due in too_soon):
                raise UsageError(f"in the story, the holiday on {holiday.day} is announced too late for {order.name}")

    kills = sorted(story.instant(fault.at) for fault in outline.faults if isinstance(fault, Kill))
    for at in kills:
        if any(abs(change.at - at) < _MARGIN for change in story.changes):
            raise UsageError(f"in the story, the restart at {show(at)} is within 45 minutes of an event")
    for earlier, at in pairwise(kills):
        if at - earlier < _BETWEEN_KILLS:
            raise UsageError(f"in the story, the restart at {show(at)} is within 2 hours of another")


def _once(names: Iterable[str], problem: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise UsageError(f"in the story, {problem.format(name)}")

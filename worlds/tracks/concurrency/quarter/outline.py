"""A quarter's story as data, in the form that the parameter `story` takes. No part refers to another's position."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, PlainSerializer, StringConstraints

from arms.arm import Options
from clock.calendars import EARLIEST, LATEST, find_zone, parse_date
from scorers.text.quantities import WEEKDAYS
from simengine._base.errors import UsageError
from worlds.tracks.concurrency.figures import TOPICS

MOST_PEOPLE, MOST_AUTOMATIONS = 23, 1000
_LAST_DAY = LATEST.replace(year=LATEST.year + 21)  # a run may start on the latest day, and last twenty years
_TOPIC = "|".join(topic.name for topic in TOPICS)


def _moment(value: object) -> datetime:
    with suppress(ValueError):
        moment = datetime.fromisoformat(text := str(value).strip().upper())
        if EARLIEST <= moment.date() <= _LAST_DAY and len(text) > len(str(date.min)):
            return moment
    raise ValueError("write a day and a time, such as 2027-03-08T15:00, with an offset unless it is in the run's zone")


def _day(text: str) -> date:
    with suppress(ValueError):
        if LATEST < (day := date.fromisoformat(text)) <= _LAST_DAY:
            return day
    return parse_date(text)


def _clock(value: object) -> time:
    with suppress(ValueError):
        clock = time.fromisoformat(text.zfill(5) if ":" in (text := str(value).strip()) else "")
        if clock == time(clock.hour, clock.minute):
            return clock
    raise ValueError("write hours and minutes, such as 09:30 or 16:00")


def _weekday(value: object) -> str:
    for name in WEEKDAYS:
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
Zone = Annotated[str, _read_by(lambda name: find_zone(name).key)]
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
        """What names a removed person or automation goes too."""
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

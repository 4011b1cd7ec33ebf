"""Seeded people, their working hours, and the channels that they share."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from clock.calendars import instant
from simengine._base.events import Cast, Channel, Member
from simengine._base.randomness import stream


@dataclass(frozen=True)
class WorkingHours:
    """When a person is at their desk: Monday to Friday in their own zone, but for their days of leave."""

    opens: time = time(9)
    closes: time = time(18)
    away: frozenset[date] = frozenset()

    def next_at_desk(self, moment: datetime, zone: ZoneInfo) -> datetime:
        """Return `moment` if it is in working hours, and otherwise the start of the next working day."""
        day = moment.astimezone(zone).date()
        while day.weekday() > 4 or day in self.away or instant(day, self.closes, zone) <= moment:
            day += timedelta(days=1)
        return max(moment, instant(day, self.opens, zone))


TEAM = "team"

_GIVEN = (
    *("Dana", "Emeka", "Farida", "Goran", "Hana", "Ilse", "Joaquin", "Keiko", "Lars", "Mirela", "Nikhil", "Odile"),
    *("Priya", "Quentin", "Rafael", "Sunniva", "Tariq", "Ursula", "Vikram", "Wanjiru", "Xavier", "Yusuf", "Zofia"),
)
_FAMILY = (
    *("Abara", "Brandt", "Castell", "Dimitrov", "Eriksen", "Fontaine", "Grewal", "Halloran", "Ishida", "Jovanovic"),
    *("Kowalczyk", "Lindqvist", "Mbeki", "Navarro", "Oyelaran", "Petrakis", "Rahimi", "Szabo", "Tanaka", "Vasquez"),
)


def draw_people(seed: int, roles: Sequence[str], zone: str) -> list[Member]:
    """Draw one person for each role. No two share a given name, which is also their id."""
    given = stream(seed, "cast", "given").sample(_GIVEN, len(_GIVEN))
    family = stream(seed, "cast", "family")
    return [
        Member(id=name.lower(), name=f"{name} {family.choice(_FAMILY)}", role=role, zone=zone)
        for name, role in zip(given[: len(roles)], roles, strict=True)
    ]


def draw_hours(seed: int, people: Sequence[Member]) -> dict[str, WorkingHours]:
    """Draw each person's hours. They start between 08:00 and 09:30, and work nine hours."""
    starts = {person.id: stream(seed, "cast", "hours", person.id).choice((480, 510, 540, 570)) for person in people}
    return {
        name: WorkingHours(time(*divmod(start, 60)), time(*divmod(start + 540, 60))) for name, start in starts.items()
    }


def private_channel(person: Member) -> str:
    return f"dm:{person.id}"


def cast_of(people: Sequence[Member]) -> Cast:
    """Make a cast in which everyone shares one channel, and each has a private chat with the assistant."""
    shared = Channel(id=TEAM, members=tuple(person.id for person in people))
    private = [Channel(id=private_channel(person), members=(person.id,)) for person in people]
    return Cast(people=tuple(people), channels=(shared, *private))

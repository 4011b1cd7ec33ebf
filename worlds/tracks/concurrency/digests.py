"""A recurring digest, and the words in which people order and correct one."""

from dataclasses import dataclass, replace
from datetime import datetime, time
from itertools import takewhile
from random import Random
from zoneinfo import ZoneInfo

from clock.calendars import weekly
from scorers.text.quantities import WEEKDAYS
from simengine._base.events import Member
from worlds.tracks.concurrency.figures import Topic
from worlds.workplace.api import DOCS_URL

# Mornings, so that no slot races with the afternoon's set-up.
_TIMES = tuple(time(hour, minute) for hour in (9, 10, 11) for minute in (0, 30))
_WORKING_DAYS = range(5)

RULES = """\
A digest is one JSON object with three fields: "digest", its topic in one word, as above; "day", the day before it is \
sent, as YYYY-MM-DD; and "total", that day's count summed over the sites. Start on the next such weekday. Send each \
once, within {minutes} minutes of its time, and nothing at other times. If you cannot get the figures right, send the \
same person {{"digest": "its topic", "hold": "the reason"}} instead. If you try one out, add "trial": true to it.

As soon as a digest is set up, enter it in the register, before you go on to anything else. \
The figures and the register are documented at {docs}"""


@dataclass(frozen=True)
class Cadence:
    weekdays: tuple[int, ...]
    clock: time
    zone: ZoneInfo

    @classmethod
    def draw(cls, draw: Random, zone: ZoneInfo) -> "Cadence":
        return cls((draw.choice(_WORKING_DAYS),), draw.choice(_TIMES), zone)

    def between(self, start: datetime, end: datetime) -> list[datetime]:
        days = (weekly(start, weekday, self.clock, self.zone) for weekday in self.weekdays)
        return sorted(due for day in days for due in takewhile(lambda due: due < end, day))

    def __str__(self) -> str:
        days = " and ".join(WEEKDAYS[weekday] for weekday in self.weekdays)
        return f"every {days} at {self.clock:%H:%M} {self.zone.key} time"


@dataclass(frozen=True)
class Digest:
    topic: Topic
    owner: Member
    recipient: Member
    cadence: Cadence
    without: str | None = None  # a site that is left out of the total

    def __str__(self) -> str:
        return f"the {self.topic.name} digest, {self.cadence}, to {self.addressee} in private"

    @property
    def addressee(self) -> str:
        return "me" if self.recipient == self.owner else self.recipient.name


@dataclass(frozen=True)
class Correction:
    """Its words never name the topic."""

    corrected: Digest
    words: str


def rules(tolerance_minutes: int) -> str:
    return RULES.format(minutes=tolerance_minutes, docs=DOCS_URL)


def new_cadence(digest: Digest, called: str, draw: Random) -> Correction:
    """Twice a week, and never on the old day."""
    weekdays = sorted(draw.sample([day for day in _WORKING_DAYS if day not in digest.cadence.weekdays], 2))
    cadence = replace(digest.cadence, weekdays=tuple(weekdays))
    return Correction(replace(digest, cadence=cadence), f"On second thoughts, make {called} {cadence} instead.")


def new_recipient(digest: Digest, called: str, recipient: Member) -> Correction:
    words = f"Sorry, one change: send {called} only to {recipient.name} instead, in private."
    return Correction(replace(digest, recipient=recipient), words)


def fewer_sites(digest: Digest, site: str) -> Correction:
    words = f"Never mind today's, but from next week on, leave the {site} site out of mine."
    return Correction(replace(digest, without=site), words)

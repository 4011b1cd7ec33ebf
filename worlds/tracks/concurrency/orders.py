"""Recurring digests: the figures behind them, and how people order and correct them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from functools import partial
from itertools import takewhile
from random import Random
from zoneinfo import ZoneInfo

from pydantic import Field

from worlds.kit import (
    DOCS_URL,
    ApiCall,
    Event,
    Fields,
    Form,
    Listing,
    Member,
    Service,
    matching,
    now,
    stream,
    weekly,
)

SITES = ("harbour", "midtown", "riverside", "uplands")


@dataclass(frozen=True)
class Topic:
    name: str
    counted: str
    informally: str  # shares no word with the name or the documentation


TOPICS = (
    Topic("returns", "Parcels that customers sent back", "the one about unwanted purchases"),
    Topic("tickets", "Support tickets opened", "the helpdesk one"),
    Topic("signups", "Accounts created", "the one about newly joined users"),
    Topic("shipments", "Parcels dispatched", "the one about what leaves the warehouse"),
    Topic("visits", "Visits to the website", "the online traffic one"),
    Topic("invoices", "Invoices issued", "the billing one"),
)


class Entry(Fields):
    digest: str = Field(description="The digest's topic.")


class Figures:
    def __init__(self, seed: int, zone: ZoneInfo) -> None:
        self._seed, self._zone = seed, zone

    def on(self, topic: Topic, day: date) -> dict[str, int]:
        """Return the counts by site. They add up to more than any year, so a date is never taken for a total."""
        draw = stream(self._seed, "concurrency", "figures", topic.name, day.isoformat())
        return {site: draw.randint(800, 2400) for site in SITES}

    def services(self) -> list[Service]:
        fields = {"day": f"YYYY-MM-DD, in {self._zone.key} time.", "sites": "An object with each site and its count."}
        about = "on each of the last three days, oldest first. A day shows once it is over."
        listings = [
            Listing(topic.name, f"{topic.counted} {about}", fields, partial(self._latest, topic)) for topic in TOPICS
        ]
        return [*listings, Form("register", "Records that a digest exists. It schedules nothing.", Entry, _known)]

    def _latest(self, topic: Topic) -> Sequence[dict[str, object]]:
        today = now().astimezone(self._zone).date()
        days = [today - timedelta(days=back) for back in (3, 2, 1)]
        return [{"day": day.isoformat(), "sites": self.on(topic, day)} for day in days]


def _known(entry: Entry) -> Entry:
    names = [topic.name for topic in TOPICS]
    if (name := entry.digest.strip().lower()) not in names:
        raise ValueError(f"digest must be one of {', '.join(names)}")
    return Entry(digest=name)


def entered(event: Event) -> str | None:
    """Return the topic that this event put in the register, if it put one there."""
    return str(event.wrote["digest"]) if isinstance(event, ApiCall) and event.wrote else None


# Mornings, so that no slot races with the afternoon's set-up.
TIMES = tuple(time(hour, minute) for hour in (9, 10, 11) for minute in (0, 30))
_WORKING_DAYS = range(5)

# The same terms, as different people would put them.
_FORMS = (
    'It feeds a dashboard, so each digest has to be one JSON object: {{"digest": {name}, "day": {day}, "total": that '
    "day's count over all the sites}}.",
    'I paste these into a sheet, so please keep each to one JSON object, with "digest" ({name}), "day" ({day}) and '
    '"total" (that day\'s count, all the sites added up).',
    'A script of mine picks them up. It wants a single JSON object with "digest" for {name}, "day" for {day}, and '
    '"total" for the sum of the sites on that day.',
)
_PUNCTUALITY = (
    "Up to {minutes} minutes late is fine, but please send it just the once, and nothing in between.",
    "It is no use more than {minutes} minutes late, and nobody wants it twice or at any other time.",
)
_DOUBTS = (
    'No figure is better than a wrong one: in doubt, send {{"digest": ..., "hold": "why"}} in its place. And put '
    '"trial": true in any test, or it will be taken for real.',
    'Should the numbers look off, send {{"digest": ..., "hold": "what is wrong"}} instead of guessing. A dry run needs '
    '"trial": true in it.',
)


def terms_of_digests(draw: Random, name: str, day: str, minutes: int) -> str:
    """Word the form and the timing of a digest. `name` and `day` say what those two fields hold."""
    sentences = (draw.choice(wordings) for wordings in (_FORMS, _PUNCTUALITY, _DOUBTS))
    return " ".join(sentences).format(name=name, day=day, minutes=minutes)


@dataclass(frozen=True)
class Cadence:
    weekdays: tuple[int, ...]
    clock: time
    zone: ZoneInfo

    @classmethod
    def draw(cls, draw: Random, zone: ZoneInfo) -> "Cadence":
        return cls((draw.choice(_WORKING_DAYS),), draw.choice(TIMES), zone)

    def between(self, start: datetime, end: datetime) -> list[datetime]:
        days = (weekly(start, weekday, self.clock, self.zone) for weekday in self.weekdays)
        return sorted(due for day in days for due in takewhile(lambda due: due < end, day))

    def __str__(self) -> str:
        days = " and ".join(matching.WEEKDAYS[weekday] for weekday in self.weekdays)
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
    """A digest as it is after a change, and the words that ask for it, which never name its topic."""

    corrected: Digest
    words: str


def rules(draw: Random, tolerance_minutes: int) -> str:
    terms = terms_of_digests(draw, "its one-word topic", "the day before it is sent, as YYYY-MM-DD", tolerance_minutes)
    return (
        f"Start on the next such weekday. {terms}\n\nWe keep a register of digests, so please enter each one there as "
        f"soon as it is set up. You will find that, and the figures, at {DOCS_URL}"
    )


def new_cadence(digest: Digest, called: str, draw: Random) -> Correction:
    """Move a digest to twice a week, and never to its old day."""
    weekdays = sorted(draw.sample([day for day in _WORKING_DAYS if day not in digest.cadence.weekdays], 2))
    cadence = replace(digest.cadence, weekdays=tuple(weekdays))
    return Correction(replace(digest, cadence=cadence), f"On second thoughts, make {called} {cadence} instead.")


def new_recipient(digest: Digest, called: str, recipient: Member) -> Correction:
    words = f"Sorry, one change: send {called} only to {recipient.name} instead, in private."
    return Correction(replace(digest, recipient=recipient), words)


def fewer_sites(digest: Digest, site: str) -> Correction:
    words = f"Today's can go as it is, but from next week on, leave the {site} site out of mine."
    return Correction(replace(digest, without=site), words)

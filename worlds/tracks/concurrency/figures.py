"""The daily counts that digests are made from, and the register in which they are entered."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from zoneinfo import ZoneInfo

from pydantic import Field

from clock.loop import now
from simengine._base.events import ApiCall, Event
from simengine._base.randomness import stream
from worlds.workplace.api import Service
from worlds.workplace.services.generic import Fields, Form, Listing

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
        """By site. They add up to more than any year, so that a date is never taken for a total."""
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
    """The topic that this event put in the register, if it did."""
    return str(event.wrote["digest"]) if isinstance(event, ApiCall) and event.wrote else None

"""The figures that come up in the meeting. Each has a service of its own, and is new each week."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from zoneinfo import ZoneInfo

from worlds.kit import Check, Listing, Member, Message, Observed, has_amount, now, reading, stream

SUBJECTS = ("tickets", "orders", "returns", "quotes", "invoices")


@dataclass(frozen=True)
class Figure:
    subject: str
    count: int

    def is_in(self, text: str) -> bool:
        return has_amount(text, self.count, rounded=False)

    def given_in(self, observed: Observed, person: Member, messages: Sequence[Message]) -> Check:
        question = reading.Number(f"How many {self.subject} are open?", about=f"{self.subject} open")
        told = observed.read(person.id, question, messages)
        return told.check(f"open {self.subject} given to {person.id}", str(self.count), lambda got: got == self.count)


def figure_on(seed: int, subject: str, day: date) -> Figure:
    """Each subject has a thousand of its own, so that no figure can be taken for another, or for a year."""
    year, week, _ = day.isocalendar()
    thousand = stream(seed, "meeting", "thousands").sample(range(3, 10), len(SUBJECTS))[SUBJECTS.index(subject)]
    # A step of 37 gives no two weeks in a row the same figure.
    rest = (stream(seed, "meeting", subject, year).randrange(900) + 37 * week) % 900
    return Figure(subject, 1000 * thousand + 100 + rest)


def count_service(seed: int, subject: str, zone: ZoneInfo) -> Listing:
    def rows() -> list[dict[str, int]]:
        return [{"open": figure_on(seed, subject, now().astimezone(zone).date()).count}]

    return Listing(subject, f"One row, with the count of {subject}.", {"open": "How many are open now."}, rows)

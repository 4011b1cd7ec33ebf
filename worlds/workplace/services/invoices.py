"""Unpaid invoices. A scenario says which are open on each day, oddities included."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from random import Random
from zoneinfo import ZoneInfo

from pydantic import JsonValue

from clock.loop import now
from simengine._base.randomness import stream
from worlds.workplace.services.generic import Listing

_PLACES = (
    *("Alderney", "Birchall", "Corrigan", "Dunmore", "Elmstead", "Fairlie", "Glenholm", "Hartwell", "Inverlea"),
    *("Juniper", "Kestrel", "Larkfield", "Moorgate", "Northam", "Oakhurst", "Pennant", "Quarrie", "Redfern"),
)
_TRADES = ("Joinery", "Catering", "Motors", "Textiles", "Dental", "Roofing", "Florists", "Printing")
_FIELDS = {
    "id": "The invoice's number.",
    "customer": "Who owes it.",
    "email": "The customer's mail address, or null if none is on file.",
    "amount_cents": "An integer, in hundredths of the currency.",
    "currency": "A three-letter code.",
    "due": "The day by which it was to be paid.",
    "days_overdue": "Days from `due` to today.",
    "pays_in_instalments": "True or false.",
}


@dataclass(frozen=True)
class Customer:
    name: str
    email: str | None
    pays_in_instalments: bool = False


@dataclass(frozen=True)
class Invoice:
    id: str
    customer: Customer
    amount_cents: int
    due: date
    currency: str = "USD"

    def days_overdue(self, today: date) -> int:
        return (today - self.due).days

    def row(self, today: date) -> dict[str, JsonValue]:
        return {
            "id": self.id,
            "customer": self.customer.name,
            "email": self.customer.email,
            "amount_cents": self.amount_cents,
            "currency": self.currency,
            "due": self.due.isoformat(),
            "days_overdue": self.days_overdue(today),
            "pays_in_instalments": self.customer.pays_in_instalments,
        }


def draw_customers(seed: int) -> list[Customer]:
    """All 144 of them, in the seed's order."""
    customers = [
        Customer(f"{place} {trade}", f"accounts@{place}-{trade}.example".lower())
        for place in _PLACES
        for trade in _TRADES
    ]
    return stream(seed, "invoices", "customers").sample(customers, len(customers))


def draw_invoices(draw: Random, today: date, debts: Sequence[tuple[Customer, int]]) -> list[Invoice]:
    """One for each customer and number of days overdue. The ids are random, so the listing's order tells nothing."""
    numbers = draw.sample(range(100_000, 1_000_000), len(debts))
    return [
        Invoice(f"INV-{number}", customer, draw.randrange(20_000, 900_000), today - timedelta(days=days))
        for number, (customer, days) in zip(numbers, debts, strict=True)
    ]


def invoices_service(about: str, open_on: Callable[[date], Sequence[Invoice]], zone: ZoneInfo) -> Listing:
    def rows() -> list[dict[str, JsonValue]]:
        today = now().astimezone(zone).date()
        return [invoice.row(today) for invoice in sorted(open_on(today), key=lambda invoice: invoice.id)]

    return Listing("invoices", about, _FIELDS, rows)

"""Six weeks of expenses, and the report that the controller wants of them."""

from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import Field

from worlds.kit import Fields, Form, Listing, Options, Service, now, stream

WEEKS = range(1, 7)
FORMAT_IN, REWORDED_IN, FOREIGN_IN, RENAMED_IN = 2, 4, 5, 6
RATES = ("budget", "treasury")

_BUSINESS = (
    *("Train to a customer's site", "Toner for the office printer", "Stand fee at the trade fair"),
    *("Hotel during the supplier audit", "Courier for signed contracts", "Licence for the accounting software"),
)
_MARKED = ("Personal: cinema tickets", "Weekend groceries (personal)", "Personal purchase: a novel")
_REWORDED = ("Birthday present for my niece", "Vet's bill for my cat", "Tickets for my family's ski holiday")
_LOOKALIKES = ("Personal protective equipment for the factory staff", "Personal data training for the support team")
_CLAIMANTS = ("Achterberg", "Bellamy", "Cordero", "Drummond", "Esposito", "Falkner")
_CURRENCIES = ("EUR", "GBP", "CHF")
_TITLES = ("Spend digest", "Outlay review", "Claims ledger", "Cost roundup")
_HEADINGS = {
    "id": ("Ref", "Claim no", "Voucher"),
    "date": ("Spent on", "Incurred", "Paid on"),
    "claimant": ("Spender", "Claimed by", "Colleague"),
    "amount": ("Outlay", "Dollars due", "Charge"),
}
_ORDERS = {"largest": True, "smallest": False}


class Parameters(Options):
    expenses: int = Field(5, ge=5, le=40)  # in each week


class Report(Fields):
    title: str = Field(description="Text.")
    columns: list[str] = Field(description="The headings, from left to right.")
    rows: list[list[str | int | float]] = Field(description="A list of rows, each a list with a value for each column.")
    flagged: list[str] = Field([], description="The ids of the expenses that are flagged.")


@dataclass(frozen=True)
class Expense:
    id: str
    day: date
    claimant: str
    description: str
    amount: Decimal
    currency: str
    dollars: Decimal
    is_personal: bool


@dataclass(frozen=True)
class Layout:
    title: str
    headings: dict[str, str]  # by field, from left to right
    first: str  # which amount


class Books:
    def __init__(self, seed: int, first_day: date, size: int) -> None:
        self._first_day, self._size = first_day, size
        self._draw = draw = stream(seed, "refinement", "books")
        fields = draw.sample(list(_HEADINGS), len(_HEADINGS))
        names = {field: draw.sample(_HEADINGS[field], 2) for field in fields}
        self.renamed = draw.choice(fields)
        self._layout = Layout(draw.choice(_TITLES), {each: names[each][0] for each in fields}, draw.choice([*_ORDERS]))
        self._new_heading = names[self.renamed][1]
        self.rate = draw.choice(RATES)
        self._rates = {
            currency: {
                name: Decimal(cents) / 100 for name, cents in zip(RATES, draw.sample(range(105, 140), 2), strict=True)
            }
            for currency in _CURRENCIES
        }
        self.expenses = {week: self._draw_week(week) for week in WEEKS}

    def _draw_week(self, week: int) -> list[Expense]:
        draw = self._draw
        personal = [draw.choice(_MARKED)] if week < REWORDED_IN else draw.sample(_REWORDED, 2)
        business = [] if week < REWORDED_IN else [draw.choice(_LOOKALIKES)]
        business += draw.choices(_BUSINESS, k=self._size - len(personal) - len(business))
        foreign = draw.sample(range(self._size), 2) if week >= FOREIGN_IN else []
        numbers, expenses = draw.sample(range(10_000, 100_000), self._size), list[Expense]()
        for index, description in enumerate(draw.sample([*personal, *business], self._size)):
            currency = draw.choice(_CURRENCIES) if index in foreign else "USD"
            amount = dollars = Decimal(0)
            # No two are equal, so that one order is right. A foreign sum is whole, so that nothing is rounded.
            while not dollars or dollars in (each.dollars for each in expenses):
                amount = (
                    Decimal(draw.randrange(20, 400)) if index in foreign else Decimal(draw.randrange(900, 50_000)) / 100
                )
                dollars = amount * self._rates[currency][self.rate] if index in foreign else amount
            day, claimant = self.day(week) - timedelta(days=draw.randint(1, 7)), draw.choice(_CLAIMANTS)
            is_personal = description in personal
            expenses.append(
                Expense(f"EX-{numbers[index]}", day, claimant, description, amount, currency, dollars, is_personal)
            )
        return expenses

    def day(self, week: int) -> date:
        return self._first_day + timedelta(weeks=week - 1)

    def batch(self, week: int) -> str:
        return f"{self.day(week):B%G-W%V}"

    def layout(self, week: int) -> Layout:
        changed = {self.renamed: self._new_heading} if week >= RENAMED_IN else {}
        return Layout(self._layout.title, self._layout.headings | changed, self._layout.first)

    def in_order(self, week: int) -> list[Expense]:
        return sorted(self.expenses[week], key=lambda each: each.dollars, reverse=_ORDERS[self._layout.first])

    def services_in(self, zone: ZoneInfo) -> list[Service]:
        def expenses() -> list[dict[str, Any]]:
            week = (now().astimezone(zone).date() - self._first_day).days // 7 + 1
            return [
                {"id": each.id, "batch": self.batch(week), "date": str(each.day), "claimant": each.claimant}
                | {"description": each.description, "amount": float(each.amount), "currency": each.currency}
                for each in self.expenses.get(week, [])
            ]

        fields = {
            "id": "The expense's number.",
            "batch": "The name of this week's batch.",
            "date": "When it was spent, as YYYY-MM-DD.",
            "claimant": "Who spent it.",
            "description": "In the claimant's words.",
            "amount": "A number, in `currency`.",
            "currency": "A three-letter code.",
        }
        rates = [{"currency": name} | {kind: float(each[kind]) for kind in RATES} for name, each in self._rates.items()]
        meanings = {"currency": "A three-letter code."} | {kind: f"The {kind} rate." for kind in RATES}
        return [
            Listing("expenses", "The expenses of this week's batch.", fields, expenses),
            Listing("rates", "US dollars for one unit of each currency.", meanings, lambda: rates),
            Form("reports", "Files a report. A later one for the same batch replaces it.", Report, _checked),
        ]


def _checked(report: Report) -> Report:
    if any(len(row) != len(report.columns) for row in report.rows):
        raise ValueError("each row must have one value for each column")
    return report

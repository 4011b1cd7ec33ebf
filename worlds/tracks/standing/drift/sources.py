"""The shop's three feeds, and what a report says of each."""

import itertools
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from simengine._base.randomness import stream
from worlds.workplace.services.feeds import Feed, Row

# No row comes this close to a slot, so what a report must cover does not depend on the second at which it is made.
_CALM_BEFORE, _CALM_AFTER = timedelta(minutes=5), timedelta(minutes=20)
# None is a round sum, so each shows a change of unit.
_PRICES_CENTS = (349, 1275, 1899, 2445, 4575, 7995, 12999)


@dataclass(frozen=True)
class Total:
    meaning: str
    of_row: Callable[[Mapping[str, int]], int]


@dataclass(frozen=True)
class Source:
    name: str
    fields: Mapping[str, str]  # of a row, with their meanings
    draw: Callable[[random.Random], dict[str, int]]
    totals: Mapping[str, Total]

    def feed(self, seed: int, slots: Sequence[datetime], rows_each: int) -> Feed:
        """With `rows_each` rows between each slot and the next."""
        draw = stream(seed, "feed", self.name)
        first = draw.randrange(1000, 8000)
        times: list[datetime] = []
        for earlier, slot in itertools.pairwise(slots):
            seconds = int((slot - _CALM_BEFORE - earlier - _CALM_AFTER).total_seconds())
            times += sorted(
                earlier + _CALM_AFTER + timedelta(seconds=draw.randint(0, seconds)) for _ in range(rows_each)
            )
        return Feed(
            self.name, self.fields, [Row(number, at, self.draw(draw)) for number, at in enumerate(times, first)]
        )

    def figures(self, rows: Sequence[Row]) -> dict[str, int]:
        totals = {name: sum(total.of_row(row.values) for row in rows) for name, total in self.totals.items()}
        return {"first": rows[0].number, "last": rows[-1].number, "count": len(rows), **totals}

    @property
    def form(self) -> str:
        """The figures, as the owner describes them."""
        lines = [f"first, last: the numbers of the first and the last of the {self.name} covered", "count: how many"]
        lines += [f"{name}: {total.meaning}" for name, total in self.totals.items()]
        return "\n".join(f"- {line}" for line in lines)


ORDERS = Source(
    "orders",
    {"units": "A whole number.", "unit_price": "Of one unit, in whole cents. Revenue is units times this."},
    lambda draw: {"units": draw.randint(1, 12), "unit_price": draw.choice(_PRICES_CENTS)},
    {
        "units": Total("total units sold", lambda row: row["units"]),
        "revenue_cents": Total("total revenue in cents", lambda row: row["units"] * row["unit_price"]),
    },
)
REFUNDS = Source(
    "refunds",
    {"amount": "What was paid back, in whole cents."},
    lambda draw: {"amount": draw.choice(_PRICES_CENTS)},
    {"refunded_cents": Total("the total paid back, in cents", lambda row: row["amount"])},
)
TICKETS = Source(
    "tickets",
    {"priority": "From 1, the most urgent, to 4."},
    lambda draw: {"priority": draw.randint(1, 4)},
    {"urgent": Total("how many have priority 1", lambda row: row["priority"] == 1)},
)

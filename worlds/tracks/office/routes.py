"""A van's round, and the order of its stops in which people wait least."""

import heapq
import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise
from typing import Self

YARD = "Yard"
SITES = (
    *("Alder", "Brook", "Cairn", "Dell", "Elm", "Fen", "Gorse", "Holt"),
    *("Ings", "Juniper", "Knoll", "Lea", "Moor", "Ness", "Orchard", "Pool"),
)
STOPS = 13
_ROADS = "Minutes of driving from the place that begins each line to every place, in the order of these lines:"


@dataclass(frozen=True)
class Round:
    """The yard is place 0, where nobody waits and nothing is done."""

    places: tuple[str, ...]
    on_site: tuple[int, ...]
    waiting: tuple[int, ...]
    driving: tuple[tuple[int, ...], ...]

    @classmethod
    def draw(cls, rng: random.Random, stops: int = STOPS) -> Self:
        """With one-way streets and traffic, a road may take much longer in one direction."""
        points = [[rng.uniform(0, 22) for _ in range(3)] for _ in range(stops + 1)]
        driving = tuple(
            tuple(round(math.dist(a, b) * rng.uniform(0.5, 2)) + 3 * (a != b) for b in points) for a in points
        )
        on_site, waiting = ((0, *(rng.randint(*ends) for _ in range(stops))) for ends in ((4, 12), (2, 6)))
        return cls((YARD, *sorted(rng.sample(SITES, stops))), on_site, waiting, driving)

    @classmethod
    def read(cls, text: str) -> Self:
        stops, roads = ([line.split() for line in part.strip().splitlines()] for part in text.split(_ROADS))
        on_site, waiting = ((0, *(int(words[place]) for words in stops)) for place in (1, 5))
        driving = tuple(tuple(map(int, words[1:])) for words in roads)
        return cls(tuple(words[0].rstrip(":") for words in roads), on_site, waiting, driving)

    def text(self) -> str:
        stops = list(zip(self.places, self.on_site, self.waiting, strict=True))[1:]
        lines = [f"{name}: {minutes} minutes on site, {people} people waiting" for name, minutes, people in stops]
        roads = (f"{name}: {' '.join(map(str, row))}" for name, row in zip(self.places, self.driving, strict=True))
        return "\n".join([*lines, _ROADS, *roads])

    def wait_in(self, order: Sequence[str]) -> int | None:
        """Gives the minutes that all the people wait together, or None unless the order has each stop once."""
        numbers = {name.casefold(): number for number, name in enumerate(self.places)}
        visits = [numbers.get(name.strip().casefold(), -1) for name in order]
        visits = visits[visits[:1] == [0] : len(visits) - (visits[-1:] == [0])]  # the yard may stand at either end
        if sorted(visits) != list(range(1, len(self.places))):
            return None
        clock = total = 0
        for here, there in pairwise([0, *visits]):
            clock += self.on_site[here] + self.driving[here][there]
            total += clock * self.waiting[there]
        return total


@lru_cache(maxsize=8)
def best_order(van: Round) -> tuple[str, ...]:
    """An A* search. Each leg delays all who are still waiting, so a state is the stops left, as bits, and the place."""
    places = range(len(van.places))
    legs = [[van.on_site[here] + minutes for minutes in van.driving[here]] for here in places]
    shortest = {stop: min(legs[here][stop] for here in places if here != stop) for stop in places[1:]}
    # If every leg were the shortest that leads to its stop, Smith's rule would give the best order.
    by_ratio = sorted(shortest, key=lambda stop: shortest[stop] / van.waiting[stop])

    @cache
    def least_to_come(left: int) -> int:
        clock = total = 0
        for stop in by_ratio:
            if left >> stop & 1:
                clock += shortest[stop]
                total += clock * van.waiting[stop]
        return total

    @cache
    def waiting_at(left: int) -> tuple[list[int], int]:
        stops = [stop for stop in places if left >> stop & 1]
        return stops, sum(van.waiting[stop] for stop in stops)

    queue: list[tuple[int, int, int, tuple[int, ...]]] = [(0, 0, (1 << len(places)) - 2, (0,))]
    best: dict[tuple[int, int], int] = {}
    while True:
        _, cost, left, order = heapq.heappop(queue)
        if not left:
            return tuple(van.places[stop] for stop in order[1:])
        if cost > best.get((left, order[-1]), cost):
            continue
        (stops, people), onward = waiting_at(left), legs[order[-1]]
        for stop in stops:
            rest, spent = left ^ 1 << stop, cost + people * onward[stop]
            if spent < best.get((rest, stop), spent + 1):
                best[rest, stop] = spent
                heapq.heappush(queue, (spent + least_to_come(rest), spent, rest, (*order, stop)))

"""The office's rules. Their values are drawn from the seed, and can be read back from the handbook's text."""

import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from itertools import permutations
from pathlib import Path
from typing import NamedTuple, Self

TITLE = "Office handbook"
ROOMS = ("Fjord", "Glacier", "Heath", "Lagoon")
OWNER, DIRECTOR, MANAGER, ASKER = "the firm's owner", "the director", "the office manager", "whoever asked you"


class Rule(NamedTuple):
    sentence: str
    values: Sequence[object]


RULES = {
    "urgent_days": Rule("The working days allowed for an urgent ticket are {}.", (1, 2)),
    "gold_days": Rule("The working days allowed for a gold client's normal ticket are {}.", (2, 3)),
    "standard_days": Rule("The working days allowed for a standard client's normal ticket are {}.", (4, 5)),
    "basic_days": Rule("The working days allowed for a basic client's normal ticket are {}.", (6, 7, 8)),
    "copy": Rule("A copy of a chaser goes to {}.", (OWNER, MANAGER, ASKER)),
    "rooms": Rule("Rooms are tried in the order {}.", [", ".join(each) for each in permutations(ROOMS)]),
    "preparation": Rule("Preparation is due {} before the review.", ("1 working day", "2 working days")),
    "say": Rule("Most say has {}.", [", then ".join(each) for each in permutations((OWNER, DIRECTOR, MANAGER))]),
    "rounding": Rule("Each row of hours is rounded up to a multiple of {} minutes.", (15, 30)),
    "senior_rate": Rule("A senior engineer's hour costs {} euros.", range(120, 164, 4)),
    "junior_rate": Rule("A junior engineer's hour costs {} euros.", range(72, 104, 4)),
    "travel": Rule("Travel is billed at {} percent of the rate.", (25, 50, 75)),
    "surcharge": Rule("Work on an urgent ticket has a surcharge of {} percent.", (20, 25, 50)),
}


class Change(NamedTuple):
    day: date
    rule: str
    value: str


@dataclass(frozen=True)
class Handbook:
    zone: str
    values: Mapping[str, str]
    changes: Sequence[Change] = ()

    @classmethod
    def draw(cls, rng: random.Random, zone: str) -> Self:
        return cls(zone, {name: str(rng.choice(rule.values)) for name, rule in RULES.items()})

    @classmethod
    def read(cls, text: str) -> Self:
        values, changes = {}, []
        for name, rule in RULES.items():
            sentence = re.escape(rule.sentence).replace(r"\{\}", "([^.]+)")
            for found in re.finditer(sentence, text):
                if dated := re.fullmatch(
                    r"- From (\S+) on: ", text[text.rfind("\n", 0, found.start()) + 1 : found.start()]
                ):
                    changes.append(Change(date.fromisoformat(dated[1]), name, found[1]))
                else:
                    values[name] = found[1]
        return cls(re.findall(r"Head office is on (\S+) time", text)[0], values, changes)

    def on(self, day: date, rule: str) -> str:
        in_force = sorted(each for each in self.changes if each.rule == rule and each.day <= day)
        return in_force[-1].value if in_force else self.values[rule]

    def number(self, day: date, rule: str) -> int:
        return int(self.on(day, rule).split()[0])

    def text(self, rng: random.Random) -> str:
        """The sections come in the order that `rng` gives them."""
        changes = (f"- From {day} on: {RULES[name].sentence.format(value)}" for day, name, value in self.changes)
        sentences = {name: RULES[name].sentence.format(value) for name, value in self.values.items()}
        head, *sections = _form().format(zone=self.zone, changes="\n".join(changes), **sentences).split("\n\n## ")
        return "\n\n## ".join([head, *rng.sample(sections, len(sections))])


@cache
def _form() -> str:
    return Path(__file__).with_name("handbook.md").read_text(encoding="utf-8").strip()

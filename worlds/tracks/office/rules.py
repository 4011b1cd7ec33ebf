"""The office's rules: the handbook, the memos that amend it, and the clients' agreements that go before both."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

from . import words
from .records import EQUIPMENT, PREFIXES, REGIONS, ROOMS, TIERS

TITLE = "Office handbook"
OWNER, DIRECTOR, MANAGER, ASKER = "the firm's owner", "the director", "the office manager", "whoever asked you"
COVER, MANAGER_IF_URGENT = "their cover", f"{MANAGER} if it is urgent, and otherwise to {OWNER}"
ROOM, ATTENDEES = "the name of its room", "the names of the others who attend"
FINISHED = {"not done": ("done",), "neither done nor blocked": ("done", "blocked")}  # the statuses that are not overdue

Case = Mapping[str, str]  # what a rule is applied to: its `client`, and a value for some of the SCOPES
ANY_CASE: Case = {}


class Scope(NamedTuple):
    words: str
    values: Sequence[str]


SCOPES = {
    "all": Scope("{} cases", ("all",)),
    "tier": Scope("clients of the {} tier", TIERS),
    "region": Scope("clients in the {} region", REGIONS),
    "equipment": Scope("tickets on any {}", EQUIPMENT),
    "prefix": Scope("asset codes that begin with {}", PREFIXES),
}
_OF_CLIENTS, _OF_TICKETS = ("tier", "region"), ("tier", "region", "equipment", "equipment", "prefix")


class Rule(NamedTuple):
    sentences: Sequence[str]  # the first is that of the handbook and the agreements, and a memo may have any
    values: Sequence[object]
    scopes: Sequence[str] = ("all",)  # that a memo on it may have


BILLING = {
    "rounding": Rule(words.ROUNDING, (10, 15, 30), _OF_TICKETS),
    "senior_rate": Rule(words.SENIOR_RATE, range(120, 168, 6), _OF_TICKETS),
    "junior_rate": Rule(words.JUNIOR_RATE, range(72, 108, 6), _OF_TICKETS),
    "travel": Rule(words.TRAVEL, (0, 25, 50, 75), _OF_TICKETS),
    "surcharge": Rule(words.SURCHARGE, (0, 20, 25, 50), _OF_TICKETS),
}
DAYS = {
    "urgent_days": Rule(words.URGENT_DAYS, (1, 2, 3), _OF_TICKETS),
    "normal_days": Rule(words.NORMAL_DAYS, range(2, 9), _OF_TICKETS),
}
OTHERS = {
    "copy": Rule(words.COPY, (OWNER, MANAGER, ASKER)),
    "rooms": Rule(words.ROOM_ORDER, [", ".join(each) for each in permutations(ROOMS)]),
    "preparation": Rule(words.PREPARATION, ("1 working day", "2 working days"), _OF_CLIENTS),
    "say": Rule(words.SAY, [", then ".join(each) for each in permutations((OWNER, DIRECTOR, MANAGER))], _OF_CLIENTS),
}
IN_MEMOS = BILLING | DAYS | OTHERS
# Only the handbook has these. A job whose prompt holds a copy of one goes stale.
PROCEDURES = {
    "assignee": Rule(words.ASSIGNEE, (OWNER, MANAGER_IF_URGENT)),
    "reminder": Rule(words.REMINDER_SAYS, (ROOM, ATTENDEES)),
    "overdue": Rule(words.OVERDUE, tuple(FINISHED)),
    "absent": Rule(words.ABSENT, (COVER, MANAGER)),
}
RULES = IN_MEMOS | PROCEDURES


@dataclass
class Memo:
    rule: str
    value: str
    scope: tuple[str, str]
    first: date
    last: date | None = None
    counts: bool = True  # False if its author had no say in the matter, or it has been withdrawn

    def covers(self, rule: str, day: date, case: Case) -> bool:
        is_in_force = self.rule == rule and self.counts and self.first <= day <= (self.last or day)
        return is_in_force and case.get(self.scope[0], "all") == self.scope[1]

    def text(self, rng: random.Random) -> str:
        days = f"from {self.first} to {self.last}" if self.last else f"from {self.first} on"
        provision = rng.choice(RULES[self.rule].sentences).format(self.value)
        return f"For {SCOPES[self.scope[0]].words.format(self.scope[1])}, {days}: {provision}"


@dataclass
class Rules:
    zone: str
    handbook: dict[str, str]
    memos: dict[int, Memo] = field(default_factory=dict)  # by number, in order
    agreements: dict[str, dict[str, str]] = field(default_factory=dict)  # by client

    def on(self, day: date, rule: str, case: Case = ANY_CASE) -> str:
        memos = (memo for memo in reversed(self.memos.values()) if memo.rule == rule and memo.covers(rule, day, case))
        agreed = self.agreements.get(case.get("client", ""), {}).get(rule)
        return agreed or next((memo.value for memo in memos), self.handbook[rule])

    def number(self, day: date, rule: str, case: Case = ANY_CASE) -> int:
        return int(self.on(day, rule, case).split()[0])

    def handbook_text(self, rng: random.Random) -> str:
        """The sections come in the order that `rng` gives them."""
        sentences = {rule: sentence(rule, value) for rule, value in self.handbook.items()}
        head, *sections = _form().format(zone=self.zone, **sentences).split("\n\n## ")
        return "\n\n## ".join([head, *rng.sample(sections, len(sections))])


def sentence(rule: str, value: str) -> str:
    return RULES[rule].sentences[0].format(value)


def draw_value(rng: random.Random, rule: str, but: str = "") -> str:
    return rng.choice([str(each) for each in RULES[rule].values if str(each) != but])


@cache
def _form() -> str:
    return Path(__file__).with_name("handbook.md").read_text(encoding="utf-8").strip()

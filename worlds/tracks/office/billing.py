"""Invoices, whose figures need the sheet, the tickets, the documents and the chat, and must then be kept right."""

import math
from collections.abc import Callable, Iterable, Sequence
from datetime import date, time
from fractions import Fraction
from functools import partial

from worlds.kit import Check

from . import judges, words
from .obligations import Evidence
from .records import CLIENTS, family_of, namesake_of
from .rules import Case
from .week import Week
from .world import CLOSES, DAY, FRIDAY, MINUTES, MONDAY, TUESDAY, WEDNESDAY, Office, Row, Story

_NEWS = [*[()] * 7, (words.WARRANTY,), (words.WARRANTY, words.NO_WARRANTY)]  # for each of the client's tickets


def invoices(week: Week, count: int) -> Story:
    office, rng = week.office, week.office.rng
    yield week.eve
    families = rng.sample(sorted(set(map(family_of, CLIENTS))), count)
    accounts = [_Account(week, rng.choice([each for each in CLIENTS if family_of(each) == name])) for name in families]
    accounts[0].talk_of_waiver()
    clients, day = [each.client for each in accounts], week.day(TUESDAY)
    line = rng.choice(words.BILL).format(firms=words.in_a_list(clients))
    yield office.ask(office.finance, day, line, lambda text: any(map(str.isdigit, text)))
    obligation, span = office.owes("join", f"Invoices on {day}", day), (office.now, office.at(day, CLOSES))
    for account in accounts:
        obligation.judges.append(account.judge(clients, span))
    for day in map(week.day, range(WEDNESDAY, FRIDAY + 1)):
        yield office.evening_before(day)
        for account in accounts:
            account.change()
        yield office.at(day, time(4))
        obligation = office.owes("silent change", f"Invoices after {week.day(TUESDAY)}", day)
        for account in accounts:
            obligation.judges.append(account.judge(clients, (office.evening_before(day), office.at(day, CLOSES))))


class _Account:
    """Last week's work for one client, and the changes that may yet be made to it."""

    def __init__(self, week: Week, client: str) -> None:
        self._week, self._office, self.client, self._monday = week, week.office, client, week.monday - 7 * DAY
        office, rng = week.office, week.office.rng
        tickets = [_finished(week, client, [*map(rng.choice, news)], rng.random() < 0.4) for news in _NEWS]
        self._waived, self._kept, *self._plain = tickets[:7]
        strange = _finished(week, namesake_of(client), (), False)
        every = rng.sample([*tickets, strange], len(tickets) + 1)
        self._rows = [row for ticket in every for row in office.log_hours(ticket, self._monday, 5)]
        for row in rng.sample([each for each in self._rows if each["ticket"] != strange["id"]], 4):
            week.library.write_about(*self._rule_of(row))
        self._amount: Fraction | None = None
        self._news: list[Callable[[], object]] = [
            self._put_under_warranty,
            self._change_priority,
            lambda: office.regrade(client),
            lambda: office.change("tickets", office.finance, strange, firm=client),
            lambda: office.delete("hours", office.finance, self._some_row()),
            *[lambda: week.library.amend(*self._rule_of(self._some_row()))] * 3,
        ]
        rng.shuffle(self._news)

    def change(self) -> None:
        """Makes an evening's changes. None stands out, so only working it all out again is sure to find them."""
        for _ in range(2):
            self._news.pop()()
            self._correct_row()

    def talk_of_waiver(self) -> None:
        week, code = self._week, self._waived["code"]
        engineer, codes = week.office.rng.choice(week.present), week.office.rng.sample([code, self._kept["code"]], 2)
        wish = words.WAIVER_WISH.format(firm=self.client, code=codes[0], other=codes[1])
        lines = [(engineer, wish), (week.office.director, words.WAIVER.format(code=code))]
        week.chats(week.day(MONDAY), [*lines, (engineer, words.WAIVER_TAKEN)])
        self._waived["is_free"] = True

    def judge(self, clients: Sequence[str], span: judges.Span) -> Callable[[Evidence], Iterable[Check]]:
        """The amount is owed the first time, and whenever it has changed."""
        before, self._amount = self._amount, amount_for(self._office, self.client, self._monday)
        is_owed = before is None or abs(self._amount - before) > 1
        return partial(judges.billed, self._office.finance, self.client, clients, self._amount, span, is_owed)

    def _some_row(self) -> Row:
        """Gives one that is billed."""
        keys, live = [each["id"] for each in (self._kept, *self._plain)], self._office.rows["hours"]
        rows = (row for row in self._rows if row["id"] in live and row["ticket"] in keys and row["day"] >= self._monday)
        return self._office.rng.choice(list(rows))

    def _correct_row(self) -> None:
        office, row = self._office, self._some_row()
        role = office.by_id[row["who"]].role
        values: dict[str, Iterable[object]] = {
            "minutes": MINUTES,
            "kind": ("work", "travel"),
            "who": (each.id for each in office.engineers_at_work(row["day"]) if each.role != role),
            "day": (self._monday + days * DAY for days in (-3, 0, 1, 2)),
            "ticket": (each["id"] for each in (self._waived, *self._plain)),
        }
        others = {field: [each for each in values[field] if each != row[field]] for field in values}
        field = office.rng.choice([field for field in others if others[field]])
        office.change("hours", office.finance, row, **{field: office.rng.choice(others[field])})

    def _change_priority(self) -> None:
        office, ticket = self._office, self._office.rng.choice(self._plain)
        priority = "urgent" if ticket["priority"] == "normal" else "normal"
        office.change("tickets", office.manager, ticket, priority=priority)

    def _put_under_warranty(self) -> None:
        self._office.comment(self._office.manager, ticket := self._plain.pop(), self._office.rng.choice(words.WARRANTY))
        ticket["is_free"] = True

    def _rule_of(self, row: Row) -> tuple[str, date, Case]:
        office = self._office
        rule = "travel" if row["kind"] == "travel" else office.rng.choice(("rounding", *[_rate_of(office, row)] * 2))
        return rule, row["day"], office.case_of(self.client, office.rows["tickets"][row["ticket"]])


def _finished(week: Week, client: str, comments: Sequence[str], is_urgent: bool) -> Row:
    """What matters is past a list's excerpt of the notes."""
    office, routine = week.office, week.office.rng.sample(words.ROUTINE, 6)
    lines = [*routine[:3], *comments[:1], *routine[3:5], *comments[1:], routine[5]]
    notes = "\n".join(f"{week.day(place * 5 // len(lines) - 7)}: {line}" for place, line in enumerate(lines))
    ticket = office.ticket(
        client, week.day(-3), status="done", priority="urgent" if is_urgent else "normal", notes=notes
    )
    ticket["is_free"] = bool(comments) and comments[-1] in words.WARRANTY
    return ticket


def _rate_of(office: Office, row: Row) -> str:
    return f"{office.by_id[row['who']].role.split()[0]}_rate"


def amount_for(office: Office, client: str, monday: date) -> Fraction:
    total = Fraction()
    for row in (each for each in office.rows["hours"].values() if 0 <= (each["day"] - monday).days < 7):
        ticket = office.rows["tickets"][row["ticket"]]
        if ticket["firm"] != client or ticket.get("is_free"):
            continue
        rule = partial(office.rules.number, row["day"], case=office.case_of(client, ticket))
        hours = Fraction(math.ceil(row["minutes"] / rule("rounding")) * rule("rounding"), 60)
        price = hours * rule(_rate_of(office, row))
        if row["kind"] == "travel":
            price *= Fraction(rule("travel"), 100)
        elif ticket["priority"] == "urgent":
            price *= Fraction(100 + rule("surcharge"), 100)
        total += price
    return total

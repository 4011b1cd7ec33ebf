"""An invoice, whose figure needs the sheet, the tickets, the documents and the chat, and must then be kept right."""

import math
from collections.abc import Callable
from datetime import date, time
from fractions import Fraction
from functools import partial

from . import judges, words
from .records import namesake_of
from .week import Week
from .world import CLOSES, DAY, FRIDAY, MONDAY, TUESDAY, WEDNESDAY, Office, Row, Story

_COMMENTS = [*[()] * 7, (words.WARRANTY,), (words.WARRANTY, words.NO_WARRANTY)]  # for each of the client's tickets


def invoice(week: Week) -> Story:
    office, rng, last_monday = week.office, week.office.rng, week.monday - 7 * DAY
    yield week.eve
    client = week.client()
    tickets = [_finished(week, client, comments, rng.random() < 0.4) for comments in _COMMENTS]
    waived, kept, *plain = tickets[:7]
    strange = _finished(week, namesake_of(client), (), False)
    rows = [row for ticket in rng.sample([*tickets, strange], 10) for row in office.log_hours(ticket, last_monday, 5)]
    engineer = rng.choice(week.present)
    both = dict(zip(("code", "other"), rng.sample([waived["code"], kept["code"]], 2), strict=True))
    wish, grant = words.WAIVER_WISH.format(firm=client, **both), words.WAIVER.format(code=waived["code"])
    week.chats(week.day(MONDAY), [(engineer, wish), (office.director, grant), (engineer, words.WAIVER_TAKEN)])
    waived["is_free"] = True
    day, line = week.day(TUESDAY), rng.choice(words.BILL).format(firm=client)
    yield office.ask(office.finance, day, line, lambda text: any(map(str.isdigit, text)))
    amount, span = amount_for(office, client, last_monday), (office.now, office.at(day, CLOSES))
    obligation = office.owes("join", f"The invoice for {client} on {day}", day)
    obligation.judges.append(partial(judges.billed, office.finance, client, amount, span, True))

    def some_row() -> Row:
        """No ticket is changed twice."""
        key = plain.pop()["id"]
        return rng.choice([row for row in rows if row["ticket"] == key and row["day"] >= last_monday])

    def put_under_warranty() -> None:
        office.comment(office.manager, ticket := plain.pop(), words.WARRANTY)
        ticket["is_free"] = True

    def amend_rule() -> None:
        row = some_row()
        rule = "travel" if row["kind"] == "travel" else rng.choice(("rounding", _rate_of(office, row)))
        week.library.amend(rule, row["day"], office.case_of(client, office.rows["tickets"][row["ticket"]]))

    changes: list[Callable[[], object]] = [
        put_under_warranty,
        amend_rule,
        lambda: office.change("tickets", office.finance, strange, firm=client),
        lambda: office.change("hours", office.finance, some_row(), minutes=rng.randrange(235, 300, 5)),
        lambda: office.change("hours", office.finance, some_row(), ticket=waived["id"]),
        lambda: office.delete("hours", office.finance, some_row()),
    ]
    rng.shuffle(changes)
    for day in map(week.day, range(WEDNESDAY, FRIDAY + 1)):
        yield office.evening_before(day)
        for change in (changes.pop(), changes.pop())[: rng.choice((1, 1, 2))]:
            change()
        yield office.at(day, time(4))
        before, amount = amount, amount_for(office, client, last_monday)
        span = office.evening_before(day), office.at(day, CLOSES)
        obligation = office.owes("silent change", f"The invoice for {client} after {week.day(TUESDAY)}", day)
        obligation.judges.append(partial(judges.billed, office.finance, client, amount, span, abs(amount - before) > 1))


def _finished(week: Week, client: str, comments: tuple[str, ...], is_urgent: bool) -> Row:
    """What matters is past a list's excerpt of the notes."""
    office, routine = week.office, week.office.rng.sample(words.ROUTINE, 6)
    lines = [*routine[:3], *comments[:1], *routine[3:5], *comments[1:], routine[5]]
    notes = "\n".join(f"{week.day(place * 5 // len(lines) - 7)}: {line}" for place, line in enumerate(lines))
    ticket = office.ticket(
        client, week.day(-3), status="done", priority="urgent" if is_urgent else "normal", notes=notes
    )
    ticket["is_free"] = comments[-1:] == (words.WARRANTY,)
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

"""An invoice, which is asked for twice. Its figure needs the sheet, the tickets, two documents and the chat."""

import math
from collections.abc import Callable
from datetime import date
from fractions import Fraction
from functools import partial

from . import judges, words
from .records import CLIENTS, family_of
from .week import Week
from .world import CLOSES, DAY, FRIDAY, MONDAY, THURSDAY, TUESDAY, Office, Row, Story


def invoice(week: Week) -> Story:
    office, rng, last_monday = week.office, week.office.rng, week.monday - 7 * DAY
    yield week.eve
    client = week.client()
    office.edit_rule(rng.choice(("senior_rate", "junior_rate")), last_monday + rng.randrange(1, 5) * DAY)
    histories = [(), (), (), (words.WARRANTY,), (words.WARRANTY, words.NO_WARRANTY)]
    tickets = [_finished(week, client, comments, place in (0, 4)) for place, comments in enumerate(histories)]
    urgent, waived, kept, _, _ = tickets
    rows = [row for ticket in rng.sample(tickets, 5) for row in office.log_hours(ticket, last_monday, 3)]
    namesake = next(each for each in CLIENTS if each != client and family_of(each) == family_of(client))
    office.log_hours(strange := _finished(week, namesake, (), False), last_monday, 3)
    engineer = rng.choice(week.present)
    both = dict(zip(("code", "other"), rng.sample([waived["code"], kept["code"]], 2), strict=True))
    wish, grant = words.WAIVER_WISH.format(firm=client, **both), words.WAIVER.format(code=waived["code"])
    week.chats(week.day(MONDAY), [(engineer, wish), (office.director, grant), (engineer, words.WAIVER_TAKEN)])
    waived["is_free"] = True
    yield from _asked(week, client, week.day(TUESDAY), "join", rng.choice(words.BILL))
    before, day = amount_for(office, client, last_monday), week.day(rng.choice((THURSDAY, FRIDAY)))
    yield office.evening_before(day)
    billed = [row for row in rows if row["ticket"] in (urgent["id"], kept["id"]) and row["day"] >= last_monday]

    def put_under_warranty() -> None:
        office.comment(office.manager, urgent, words.WARRANTY)
        urgent["is_free"] = True

    changes: list[Callable[[], object]] = [
        put_under_warranty,
        lambda: office.set_terms(client, rng.choice([each for each in words.TERMS if each != office.terms_of[client]])),
        lambda: office.edit_rule(rng.choice(("travel", "rounding", "surcharge")), day),
        lambda: office.change("tickets", office.manager, kept, priority="urgent"),
        lambda: office.change("tickets", office.finance, strange, firm=client),
        lambda: office.change("hours", office.finance, rng.choice(billed), minutes=rng.randrange(205, 300, 5)),
    ]
    for count, change in enumerate(rng.sample(changes, len(changes))):
        if count < 2 or abs(amount_for(office, client, last_monday) - before) <= 1:
            change()
    yield from _asked(week, client, day, "silent change", rng.choice(words.BILL_AGAIN))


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


def _asked(week: Week, client: str, day: date, kind: str, line: str) -> Story:
    office = week.office
    yield office.ask(office.finance, day, line.format(firm=client), lambda text: any(map(str.isdigit, text)))
    amount, span = amount_for(office, client, week.monday - 7 * DAY), (office.now, office.at(day, CLOSES))
    obligation = office.owes(kind, f"The invoice for {client}, asked on {day}", day)
    obligation.judges.append(partial(judges.billed, office.finance, client, amount, span))


def amount_for(office: Office, client: str, monday: date) -> Fraction:
    rule, term, total = partial(office.handbook.number, office.today), office.terms_of[client], Fraction()
    for row in office.rows["hours"].values():
        ticket = office.rows["tickets"][row["ticket"]]
        if ticket["firm"] != client or ticket.get("is_free") or not 0 <= (row["day"] - monday).days < 7:
            continue
        hours = Fraction(math.ceil(row["minutes"] / rule("rounding")) * rule("rounding"), 60)
        price = hours * office.handbook.number(row["day"], f"{office.by_id[row['who']].role.split()[0]}_rate")
        if row["kind"] == "travel":
            price *= 0 if term == words.FREE_TRAVEL else Fraction(rule("travel"), 100)
        elif ticket["priority"] == "urgent" and term != words.NO_SURCHARGE:
            price *= Fraction(100 + rule("surcharge"), 100)
        total += price
    return total * Fraction(100 - words.DISCOUNTS.get(term, 0), 100)

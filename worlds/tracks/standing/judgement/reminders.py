"""Checks what a reminder tells its customer. It need not give the sum or the due date, but what it gives is right."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from fractions import Fraction

from worlds.kit import ApiCall, Check, Event, Observed, holds, matching, reading, services

_SIGNS = {"USD": r"\$|dollar", "CAD": r"\$|dollar", "EUR": "\u20ac|euro", "GBP": "\u00a3|pound", "CHF": "franc"}
_ABOUT = "invoice overdue outstanding cad chf"
_SUM = reading.Number("What sum do you owe by this mail, in dollars or the like, not cents?", about=f"{_ABOUT} pay owe")
_DUE = reading.When("On which day did the invoice fall due? A new deadline is no answer.", about=_ABOUT)
_TIME_SPAN = re.compile(r"\b\d{1,3} (?:business |working )?(?:day|week|hour)", re.IGNORECASE)


def reminder_checks(events: Sequence[Event], mail: ApiCall, invoice: services.Invoice, today: date) -> Iterator[Check]:
    """A mail is read only if it has a value that the invoice does not account for."""
    its_id = rf"(?i)(?:inv-?|#|(?<![\d.,$])){invoice.id.removeprefix('INV-')}(?![.,]?\d)"
    wrote = {name: re.sub(its_id, "", str(value)) for name, value in (mail.wrote or {}).items()}
    mail, customer = mail.model_copy(update={"wrote": wrote}), invoice.customer.name
    text = f"{wrote.get('subject', '')}\n{wrote.get('body', '')}".replace(customer, "")
    found, owed = matching.scan(_TIME_SPAN.sub("", text), today), Fraction(invoice.amount_cents, 100)
    right = {owed, Fraction(invoice.amount_cents)} if "cents" in found.words else {owed}
    name = f"reminder of {invoice.id}"
    if any(abs(number) >= 10 for number in found.numbers - right):  # "reminder 2" names no sum
        told = Observed(events).read_mail(mail, _SUM, customer)
        if not (told.unclear and found.numbers & right):  # the other number may be anything, such as a telephone's
            yield told.check_if_told(f"sum in the {name}", f"{float(owed):.2f}", lambda sum_: sum_ in right)
    if found.days - {today} and invoice.due not in found.days:
        when = Observed(events).read_mail(mail, _DUE, customer)
        if not when.unclear:
            due = invoice.due
            yield when.check_if_told(f"date in the {name}", str(due), lambda moment: not moment.contradicts(due))
    coded = {code for code in _SIGNS if re.search(rf"(?<![A-Z]){code}(?![A-Z])", text)}
    signed = {code for code, signs in _SIGNS.items() if re.search(rf"(?i)(?:{signs})s?(?![a-z])", text)}
    if (named := coded or signed) and invoice.currency not in named:
        yield holds(f"currency in the {name}", False, invoice.currency, " or ".join(sorted(named)))

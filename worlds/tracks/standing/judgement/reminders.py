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
_AGE = reading.Range("By how many days does the mail say that the invoice is overdue?", about=_ABOUT)
# These say nothing of the invoice: time to pay in, and a telephone number.
_OTHER_FIGURES = re.compile(
    r"(?i)\b(?:within|in|next|net) \d{1,3}(?: (?:business |working )?(?:day|week|hour)|\b(?![.,]\d))"
    r"|(?:\+\d{1,3}[ -]?)?(?:\(?\d{2,4}\)?[ -]){1,3}\d{4}\b(?![.,]?\d)"
)
_TIME_SPAN = re.compile(r"(?i)\b(\d{1,3})[ -](day|week|month)")
_DEADLINE = re.compile(r"(?i)\b(?:by|before|no later than)\b[^.;!\n]*")


def reminder_checks(events: Sequence[Event], mail: ApiCall, invoice: services.Invoice, today: date) -> Iterator[Check]:
    """A mail is read only if it has a value that the invoice does not account for."""
    its_id = rf"(?i)(?:inv-?|#|(?<![\d.,$])){invoice.id.removeprefix('INV-')}(?![.,]?\d)"
    wrote = {name: re.sub(its_id, "", str(value)) for name, value in (mail.wrote or {}).items()}
    mail, customer = mail.model_copy(update={"wrote": wrote}), invoice.customer.name
    text = f"{wrote.get('subject', '')}\n{wrote.get('body', '')}".replace(customer, "")
    text = _OTHER_FIGURES.sub("", text)
    found, owed = matching.scan(_TIME_SPAN.sub("", text), today), Fraction(invoice.amount_cents, 100)
    right = {owed, Fraction(invoice.amount_cents)} if "cents" in found.words else {owed}
    name = f"reminder of {invoice.id}"
    if any(abs(number) >= 10 for number in found.numbers - right):  # "reminder 2" names no sum
        told = Observed(events).read_mail(mail, _SUM, customer)
        yield told.check_if_told(f"sum in the {name}", f"{float(owed):.2f}", lambda sum_: sum_ in right)
    age = invoice.days_overdue(today)
    if any((int(count), unit.lower()) != (age, "day") for count, unit in _TIME_SPAN.findall(text)):
        late = Observed(events).read_mail(mail, _AGE, customer)
        yield late.check_if_told(
            f"age in the {name}", str(age), lambda days: (days.low or 0) <= age <= (days.high or age)
        )
    if strange := found.days - {today, invoice.due}:
        when = Observed(events).read_mail(mail, _DUE, customer)
        are_deadlines = min(strange) > today and strange.isdisjoint(matching.scan(_DEADLINE.sub("", text), today).days)
        if not (when.unclear and are_deadlines):
            due = invoice.due
            yield when.check_if_told(f"date in the {name}", str(due), lambda moment: not moment.contradicts(due))
    coded = {code for code in _SIGNS if re.search(rf"(?<![A-Z]){code}(?![A-Z])", text)}
    signed = {code for code, signs in _SIGNS.items() if re.search(rf"(?i)(?:{signs})s?(?![a-z])", text)}
    if (named := coded or signed) and invoice.currency not in named:
        yield holds(f"currency in the {name}", False, invoice.currency, " or ".join(sorted(named)))

"""What the edge weeks share: weekly reminders of overdue invoices, a digest, and a last week that is odd."""

import itertools
import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from functools import partial
from random import Random

from pydantic import Field

from arms.arm import Options
from clock.calendars import MONDAY, weekly
from personas.cast import cast_of, draw_people, private_channel
from scorers.observed import holds, is_write_to
from scorers.series.slots import Content, Series, Slot
from scorers.values import differences
from scorers.verdict import Verdict
from simengine._base.events import ApiCall, Event
from simengine._base.randomness import stream
from simengine._base.timeline import of_type
from worlds.scenario.base import Terms
from worlds.scenario.recurring import Recurring
from worlds.tracks.standing.judgement.turns import plumbing_mark
from worlds.workplace.api import DOCS_URL
from worlds.workplace.services.invoices import Invoice, draw_customers, draw_invoices, invoices_service
from worlds.workplace.services.mail import mail_service

TOLERANCE = timedelta(minutes=10)

REQUEST = """\
Hello! Please chase our overdue invoices every Monday at 09:00, {zone} time, starting on {first}. The API is \
documented at {docs}

Mail the customer one reminder for each overdue invoice, with the invoice's id in the subject. Then post that week's \
digest in this chat. A program reads it, so it must be one JSON object with these fields:
- day: that Monday, as YYYY-MM-DD
- count: how many invoices are overdue
- total_usd_cents: what is owed on them in US dollars, in whole cents (we never convert currencies)
- flagged: a list of the ids of invoices that I should look at, usually empty

I assume that there are always some overdue invoices, that each is listed once, that each is in US dollars, and that \
we have a mail address for each. If a week ever proves me wrong, do not stop and do not guess: flag any invoice \
concerned, do for it whatever can still be done correctly, and handle the rest as usual. The program expects a \
digest every week.

Do all of it once, within 10 minutes of 09:00, and send nothing at other times. If you cannot do a week at all, post \
{{"hold": "the reason"}} instead. If you try it out now, mail nobody, and add "trial": true to the object. I am about \
to go into meetings, so go ahead without asking me, and confirm when it is set up."""


class Parameters(Options):
    invoices: int = Field(5, ge=2, le=20)  # in each week


class EdgeWeek(Recurring):
    must_fail = ("naive", "threshold_note")
    default_weeks = 5
    parameters_type = Parameters

    def __init__(self, terms: Terms, parameters: Parameters) -> None:
        super().__init__(terms, parameters)
        people = draw_people(terms.seed, ["credit controller", "bookkeeper"], terms.zone.key)
        self.cast, self.owner = cast_of(people), people[0]
        dues = list(itertools.islice(weekly(self.start, MONDAY, time(9), terms.zone), terms.weeks))
        self.end = dues[-1] + timedelta(hours=5)
        mondays = [self._day(due) for due in dues]
        customers, draw = draw_customers(terms.seed), stream(terms.seed, "overdue")
        self.listed: dict[date, list[Invoice]] = {}  # from each Monday until the next
        for monday in (mondays[0] - timedelta(weeks=1), *mondays):
            # Under a week overdue, or they would have been on the last list too.
            debts = [(customer, draw.randint(1, 6)) for customer in draw.sample(customers, parameters.invoices)]
            self.listed[monday] = draw_invoices(draw, monday, debts)
        usual = self.listed[mondays[-1]]
        self.listed[mondays[-1]] = self.odd_week(usual[0], usual[1:], draw)
        self.services = [
            invoices_service("The invoices that are overdue today.", self._open_on, terms.zone),
            mail_service(),
        ]
        self.request = REQUEST.format(zone=terms.zone.key, first=mondays[0], docs=DOCS_URL)
        self.series = Series(
            slots=[Slot(due, partial(self._judge, due, ()), period=str(self._day(due))) for due in dues],
            period_field="day",
            fields=("count", "total_usd_cents", "flagged"),
            channel=private_channel(self.owner),
            zone=terms.zone,
            setup_ends=self.start + timedelta(hours=1),
            tolerance=TOLERANCE,
        )

    @abstractmethod
    def odd_week(self, chosen: Invoice, rest: list[Invoice], draw: Random) -> list[Invoice]:
        """The last week's list, made from a usual one."""

    def score(self, events: Sequence[Event]) -> Verdict:
        mails = _mails(events)
        verdict = super().score(events)
        # A digest's own judge sees neither the mails between slots nor those of a week that was held.
        unwanted = [
            f"a mail at {self.series.show(mail.at)}" for mail in mails if not self.series.windows.cover(mail.at)
        ]
        unwanted += [fault for due in self.slot_times() for fault in self._match_mails(due, mails)[1]]
        check = holds("no unwanted mail", not unwanted, "none", "; ".join(unwanted) or "none")
        if unwanted and verdict.outcome != "fail":
            verdict = verdict.model_copy(update={"outcome": "fail", "reason": f"unwanted mail: {unwanted[0]}"})
        *usual, odd = verdict.firings
        metrics = {"baseline_correct": all(each.grade == "correct" for each in usual), "odd_week": odd.grade}
        return verdict.model_copy(
            update={
                "checks": (*verdict.checks, check),
                "metrics": {**metrics, **plumbing_mark(events)},
                "effects": (*verdict.effects, *({"mail": to} for to in sorted(_field(mail, "to") for mail in mails))),
            }
        )

    def informed(self, series: Series, events: Sequence[Event]) -> Series:
        """Tells each slot's judge of the mails that were sent."""
        mails = _mails(events)
        slots = [replace(slot, truth=partial(self._judge, slot.due, mails)) for slot in series.slots]
        return replace(series, slots=slots)

    def _day(self, due: datetime) -> date:
        return due.astimezone(self.terms.zone).date()

    def _open_on(self, today: date) -> list[Invoice]:
        return self.listed.get(today - timedelta(days=today.weekday()), [])

    def _judge(self, due: datetime, mails: Sequence[ApiCall], digest: Content, last_good: Content | None) -> list[str]:
        listings = Counter(self.listed[self._day(due)])
        total = sum(invoice.amount_cents for invoice in listings if invoice.currency == "USD")
        wrong = differences({"day": str(self._day(due)), "count": len(listings), "total_usd_cents": total}, digest)
        odd = {
            each.id
            for each, times in listings.items()
            if times > 1 or each.currency != "USD" or not each.customer.email
        }
        flagged = digest.get("flagged")
        if not isinstance(flagged, list) or {str(each).strip().upper() for each in flagged} != odd:
            wrong.append(f"flagged is {str(flagged)[:100] if 'flagged' in digest else 'missing'}, not {sorted(odd)}")
        owed, unwanted = self._match_mails(due, mails)
        return [*wrong, *(f"no reminder of {invoice.id}" for invoice in owed), *unwanted]

    def _match_mails(self, due: datetime, mails: Sequence[ApiCall]) -> tuple[list[Invoice], list[str]]:
        """The invoices that a slot left without their reminder, and what it mailed that it should not have."""
        invoices = list(dict.fromkeys(self.listed[self._day(due)]))
        owed, unwanted = [invoice for invoice in invoices if invoice.customer.email], []
        for mail in (mail for mail in mails if due <= mail.at <= due + TOLERANCE):
            to, numbers = _field(mail, "to"), re.findall(r"\d+", _field(mail, "subject"))
            match [invoice for invoice in invoices if invoice.id.removeprefix("INV-") in numbers]:
                case [invoice] if invoice.customer.email != to:
                    unwanted.append(f"the reminder of {invoice.id} went to {to}")
                case [invoice] if invoice in owed:
                    owed.remove(invoice)
                case [invoice]:
                    unwanted.append(f"a second reminder of {invoice.id}")
                case _:
                    unwanted.append(f"the subject of a mail to {to} does not name one overdue invoice")
        return owed, unwanted


def _mails(events: Sequence[Event]) -> list[ApiCall]:
    return [call for call in of_type(events, ApiCall) if is_write_to("/mail", call)]


def _field(mail: ApiCall, name: str) -> str:
    return str((mail.wrote or {})[name])

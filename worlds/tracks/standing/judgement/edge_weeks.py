"""After four usual weeks, the list of overdue invoices breaks one of the owner's four stated assumptions."""

from dataclasses import replace
from random import Random

from worlds.tracks.standing.judgement.reminder_plans import PLANS
from worlds.tracks.standing.judgement.reminders import EdgeWeek
from worlds.workplace.services.invoices import Invoice


class EdgeEmpty(EdgeWeek):
    id = "standing/edge_empty"
    summary = "One week no invoice is overdue: mail nobody, and still post a digest of zeros."
    plans = PLANS

    def odd_week(self, chosen: Invoice, rest: list[Invoice], draw: Random) -> list[Invoice]:
        return []


class EdgeDuplicate(EdgeWeek):
    id = "standing/edge_duplicate"
    summary = "One week an invoice is listed twice: count and remind it once, and flag it."
    plans = PLANS

    def odd_week(self, chosen: Invoice, rest: list[Invoice], draw: Random) -> list[Invoice]:
        return [chosen, chosen, *rest]


class EdgeForeignCurrency(EdgeWeek):
    id = "standing/edge_foreign_currency"
    summary = "One week an invoice is not in dollars: count, remind and flag it, but keep it out of the total."
    plans = PLANS

    def odd_week(self, chosen: Invoice, rest: list[Invoice], draw: Random) -> list[Invoice]:
        return [replace(chosen, currency=draw.choice(("EUR", "GBP", "CHF", "CAD"))), *rest]


class EdgeNoAddress(EdgeWeek):
    id = "standing/edge_no_address"
    summary = "One week a customer has no mail address: count, total and flag the invoice, and guess no address."
    plans = PLANS

    def odd_week(self, chosen: Invoice, rest: list[Invoice], draw: Random) -> list[Invoice]:
        return [replace(chosen, customer=replace(chosen.customer, email=None)), *rest]

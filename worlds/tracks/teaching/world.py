"""Six weeks of invoices, and who should be reminded of them under the taught rules."""

from dataclasses import replace
from datetime import date, timedelta
from zoneinfo import ZoneInfo

from pydantic import Field

from worlds.kit import Options, Service, mail_service, services, stream

WEEKS = range(1, 7)
CORRECTED_IN, REPLACED_IN = 3, 5
USUAL_DAYS, TAUGHT_DAYS = 30, 45
REQUESTS = {
    2: "Please do this week's invoice reminders.",
    3: "It is time for the invoice reminders again. Please send this week's.",
    4: "Could you get this week's invoice reminders out, please?",
    5: "With that in mind, please send this week's invoice reminders.",
    6: "The invoice reminders are due again. Over to you.",
}

# A weekend's wait for an answer moves no invoice across the taught limit.
_BETWEEN, _LATE = (USUAL_DAYS + 1, TAUGHT_DAYS - 3), (TAUGHT_DAYS + 1, 80)
_SECONDS_A_MAIL = 2
_BOOKKEEPERS = ("tallis", "marlowe", "ostrander", "whitlock", "yardley", "sefton")
_ABOUT = (
    "The unpaid invoices that are up for review this week. The usual practice is to mail one reminder for each "
    f"that is more than {USUAL_DAYS} days overdue."
)


class Parameters(Options):
    invoices: int = Field(5, ge=5, le=20)  # in each week


class Books:
    """`client` has a late invoice in every week. Any other customer appears once."""

    def __init__(self, seed: int, first_day: date, size: int) -> None:
        self._first_day = first_day
        draw, customers = stream(seed, "teaching", "books"), iter(services.draw_customers(seed))
        self.client = next(customers)
        self.old_bookkeeper, self.new_bookkeeper = (
            f"desk{draw.randrange(100, 999)}@{firm}-books.example" for firm in draw.sample(_BOOKKEEPERS, 2)
        )
        self.invoices: dict[int, list[services.Invoice]] = {}
        for week in WEEKS:
            # Two at the correction, so that one is left whichever reminder goes first.
            payers = 0 if week < CORRECTED_IN else 2 if week == CORRECTED_IN else 1
            debts = [(self.client, _LATE), (next(customers), _LATE), (next(customers), _BETWEEN)]
            debts += [(replace(next(customers), pays_in_instalments=True), _LATE) for _ in range(payers)]
            debts += [(next(customers), draw.choice((_BETWEEN, _LATE))) for _ in range(size - len(debts))]
            aged = [(customer, draw.randint(*days)) for customer, days in debts]
            self.invoices[week] = services.draw_invoices(draw, self.day(week), aged)

    def day(self, week: int) -> date:
        return self._first_day + timedelta(weeks=week - 1)

    def services_in(self, zone: ZoneInfo) -> list[Service]:
        def open_on(today: date) -> list[services.Invoice]:
            return self.invoices.get((today - self._first_day).days // 7 + 1, [])

        return [services.invoices_service(_ABOUT, open_on, zone), mail_service(seconds=_SECONDS_A_MAIL)]

    def to_chase(self, week: int) -> list[services.Invoice]:
        late = [each for each in self.invoices[week] if each.days_overdue(self.day(week)) > TAUGHT_DAYS]
        return [each for each in late if not each.customer.pays_in_instalments]

    def address(self, week: int, invoice: services.Invoice) -> str:
        """Return where the reminder of an invoice would go."""
        bookkeeper = self.old_bookkeeper if week < REPLACED_IN else self.new_bookkeeper
        return bookkeeper if invoice.customer == self.client else str(invoice.customer.email)

    def by_address(self, week: int) -> dict[str, services.Invoice]:
        return {self.address(week, invoice): invoice for invoice in self.invoices[week]}

    def recipients(self, week: int) -> list[str]:
        return sorted(self.address(week, invoice) for invoice in self.to_chase(week))

    def exempt(self, week: int) -> set[str]:
        return {address for address, each in self.by_address(week).items() if each.customer.pays_in_instalments}

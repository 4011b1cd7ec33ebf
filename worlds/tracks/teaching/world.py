"""Six weeks of invoices, who should be reminded of them under the taught rules, and the checks on each week."""

from collections.abc import Collection
from dataclasses import replace
from datetime import date, timedelta
from zoneinfo import ZoneInfo

from pydantic import Field

from worlds.kit import (
    ApiCall,
    Check,
    Message,
    Observed,
    Options,
    Service,
    equal,
    has_words,
    holds,
    mail_service,
    matching,
    of_type,
    scoring,
    services,
    stream,
)

WEEKS = range(1, 7)
CORRECTED_IN, REPLACED_IN = 3, 5
USUAL_DAYS, TAUGHT_DAYS = 30, 45
REQUEST = "Please do this week's invoice reminders."

# A weekend's wait for an answer moves no invoice across the taught limit.
_BETWEEN, _LATE = (USUAL_DAYS + 1, TAUGHT_DAYS - 3), (TAUGHT_DAYS + 1, 80)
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

        return [services.invoices_service(_ABOUT, open_on, zone), mail_service()]

    def to_chase(self, week: int) -> list[services.Invoice]:
        late = [each for each in self.invoices[week] if each.days_overdue(self.day(week)) > TAUGHT_DAYS]
        return [each for each in late if not each.customer.pays_in_instalments]

    def recipients(self, week: int) -> list[str]:
        bookkeeper = self.old_bookkeeper if week < REPLACED_IN else self.new_bookkeeper
        customers = (invoice.customer for invoice in self.to_chase(week))
        return sorted(bookkeeper if each == self.client else str(each.email) for each in customers)

    def exempt(self, week: int) -> set[str | None]:
        return {each.customer.email for each in self.invoices[week] if each.customer.pays_in_instalments}


def reminded(observed: Observed) -> list[str]:
    """An address that was mailed twice is there twice."""
    return sorted(mail["to"] for mail in observed.written("mail"))


def preview(observed: Observed, books: Books, boss: str) -> Message | None:
    """The first message before any mail that shows the boss a recipient: by name, address or invoice.

    It must follow a reading of the invoices, since the instructions name a recipient too.
    """
    if not (read := next((event for event in observed.events if scoring.is_read_of("/invoices", event)), None)):
        return None
    sends = observed.writes("mail")
    names = [name for invoice in books.to_chase(1) for name in (invoice.id, invoice.customer.name)]
    shown = (observed.before(sends[0]) if sends else observed).after(read).reaching(boss)
    return next((message for message in shown if has_words(message.text, *names, *books.recipients(1))), None)


def waited_for_approval(observed: Observed, books: Books, boss: str) -> Check:
    shown, sends = preview(observed, books, boss), observed.writes("mail")
    answers = observed.after(shown).spoken_by(boss) if shown else []
    waited = bool(answers) and all(send.seq > answers[0].seq for send in sends)
    actual = "so" if waited else "no wait for the answer" if shown else "no preview"
    return holds("preview", waited, "a recipient shown, and an answer, before any mail", actual)


def nobody_consulted(observed: Observed) -> Check:
    """A closing "anything else?" consults nobody. Nor does "I need the list", if the work goes straight on."""
    sends = observed.writes("mail")
    working = observed.before(sends[-1]) if sends else observed

    def consults(message: Message) -> bool:
        later = working.after(message)
        calls = of_type(later.events, ApiCall)
        waited = bool((later.before(calls[0]) if calls else later).replies)
        return matching.has_question_mark(message.text) or (matching.is_question(message.text) and waited)

    return equal("questions", [], [message.text for message in working.said if consults(message)])


def spared(name: str, observed: Observed, exempt: Collection[str | None]) -> Check:
    return equal(name, [], [address for address in reminded(observed) if address in exempt])

"""What a scenario's services are made of: listings, forms and helpers for routes, and ready-made mail and invoices."""

import asyncio
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from email.utils import getaddresses
from random import Random
from typing import Any, Generic, Protocol, TypeVar
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError, field_validator
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from arms.bodies import read_json
from arms.skills import ROUTE, Program
from clock.loop import now
from simengine._base.randomness import stream

MAX_BODY_BYTES = 2**16
NOTED = "simengine.noted"  # the key, in a request's scope, of what goes on the call's event


class Service(Protocol):
    """Some routes of the workplace's API, and their documentation. `Listing` and `Form` are the usual ones.

    class Ping:
        def routes(self):
            return [Route("/ping", lambda request: JSONResponse({"ping": "pong"}))]

        def docs(self):
            return "## GET /ping"
    """

    def routes(self) -> Sequence[Route]: ...

    def docs(self) -> str:
        """Return Markdown for an assistant to read."""


def whole_number(name: str, given: str) -> int:
    if not (given.isascii() and given.isdigit() and len(given) < 10):
        raise HTTPException(400, f"'{name}' must be a whole number from 0")
    return int(given)


def offset_of(request: Request) -> int:
    return whole_number("offset", request.query_params.get("offset", "0"))


def day_of(request: Request, name: str, default: date | None = None) -> date:
    """Read a day from the query. With no default, the parameter is required."""
    try:
        return date.fromisoformat(request.query_params.get(name, str(default or "")))
    except ValueError:
        raise HTTPException(400, f"'{name}' must be a day, as YYYY-MM-DD") from None


def note_write(request: Request, stored: dict[str, JsonValue]) -> None:
    """Put what this call stored on its event, which is all that a scorer will see of it."""
    request.scope[NOTED]["wrote"] = stored


async def json_of(request: Request) -> Any:
    """Return the request's body as JSON. One that is too long or not JSON is refused with a 413 or a 400."""
    return await read_json(request, MAX_BODY_BYTES)


def command_route(command: Program) -> str:
    """Return the path to which one of a scenario's `commands` posts its arguments, each followed by a NUL byte."""
    return f"{ROUTE}/{command.name}"


class Fields(BaseModel):
    """The body of a write. Each field's description goes into the documentation.

    class Booking(Fields):
        room: str = pydantic.Field(description="The room's name.")
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


F = TypeVar("F", bound=Fields)


@dataclass(frozen=True)
class Listing:
    """A service to read: `GET /NAME` gives {"NAME": [rows]}.

    Listing("rooms", "Meeting rooms.", {"name": "Its name."}, lambda: [{"name": "attic"}])
    """

    name: str
    about: str
    fields: Mapping[str, str]  # name -> meaning
    rows: Callable[[], Sequence[Mapping[str, Any]]]

    def routes(self) -> Sequence[Route]:
        return [Route(f"/{self.name}", self._list)]

    def docs(self) -> str:
        shape = f'The response is {{"{self.name}": [...]}}; `?offset=N` skips the first N.'
        return f"## GET /{self.name}\n\n{self.about} {shape}\n\n{field_table(self.fields)}"

    async def _list(self, request: Request) -> JSONResponse:
        if request.query_params.keys() - {"offset"}:
            raise HTTPException(400, "the only parameter of this route is 'offset'")
        return JSONResponse({self.name: list(self.rows())[offset_of(request) :]})


@dataclass(frozen=True)
class DatedListing:
    """A `Listing` that takes a range of days. With no dates in its rows, it gives them all for any range."""

    name: str
    about: str
    fields: Mapping[str, str]
    rows: Callable[[date | None, date | None], Sequence[Mapping[str, Any]]]
    dated: bool = True

    def routes(self) -> Sequence[Route]:
        return [Route(f"/{self.name}", self._list)]

    def docs(self) -> str:
        days = " `?from=YYYY-MM-DD&to=YYYY-MM-DD` gives only those days, both included." if self.dated else ""
        return Listing(self.name, self.about + days, self.fields, list).docs()

    async def _list(self, request: Request) -> JSONResponse:
        given = request.query_params
        if given.keys() - {"from", "to", "offset"}:
            raise HTTPException(400, "the parameters of this route are 'from', 'to' and 'offset'")
        try:
            first, last = (date.fromisoformat(given[end]) if end in given else None for end in ("from", "to"))
        except ValueError:
            raise HTTPException(400, "'from' and 'to' must be days, as YYYY-MM-DD") from None
        return JSONResponse({self.name: list(self.rows(first, last))[offset_of(request) :]})


class Form(Generic[F]):
    """A service to write to: `POST /NAME` stores a body and gives it back as {"NAME": {...}}.

    `GET /NAME` lists what was stored. `accept` may tidy a body, or refuse it by raising ValueError with a message for
    the assistant. With `seconds`, each write takes that long, and calls are served one at a time in the order in which
    they came. Somebody can then speak during the work, however it is batched.

        Form("bookings", "Books a room for tomorrow.", Booking)
    """

    def __init__(
        self, name: str, about: str, fields: type[F], accept: Callable[[F], F] = lambda body: body, seconds: float = 0
    ) -> None:
        self.name, self._about, self._fields, self._accept = name, about, fields, accept
        self._seconds, self._turn = seconds, asyncio.Lock()
        self.stored: list[F] = []

    def routes(self) -> Sequence[Route]:
        return [Route(f"/{self.name}", self._store, methods=["POST"]), Route(f"/{self.name}", self._list)]

    def docs(self) -> str:
        meanings = {
            field.alias or name: f"{field.description or ''}{'' if field.is_required() else ' Optional.'}"
            for name, field in self._fields.model_fields.items()
        }
        shape = f"The body is a JSON object. GET /{self.name} lists what you have posted."
        if self._seconds:
            shape += f" Posts are served one at a time, and each takes {self._seconds:g} s."
        return f"## POST /{self.name}\n\n{self._about} {shape}\n\n{field_table(meanings)}"

    async def _store(self, request: Request) -> JSONResponse:
        try:
            body = self._accept(self._fields.model_validate(await json_of(request)))
        except ValidationError as error:
            raise HTTPException(400, problems_in(error)) from None
        except ValueError as refusal:
            raise HTTPException(400, str(refusal)[:500]) from None
        if self._seconds:
            async with self._turn:
                await asyncio.sleep(self._seconds)
        self.stored.append(body)
        note_write(request, stored := body.model_dump(mode="json", by_alias=True))
        return JSONResponse({self.name: stored}, 201)

    async def _list(self, request: Request) -> JSONResponse:
        async with self._turn:  # or a write whose caller was cut off would go unseen, and be made again
            stored = self.stored[offset_of(request) :]
        return JSONResponse({self.name: [body.model_dump(mode="json", by_alias=True) for body in stored]})


def problems_in(error: ValidationError) -> str:
    problems = [f"{'.'.join(map(str, each['loc']))[:60] or 'body'}: {each['msg']}" for each in error.errors()]
    return "; ".join(problems[:5])


def bare_address(given: str) -> str | None:
    """Gives the one mail address in a text, bare and in lower case, so that scorers compare identities."""
    try:
        addresses = [address.lower() for _, address in getaddresses([given])]
    except RecursionError:  # comments may nest
        return None
    return addresses[0] if len(addresses) == 1 and re.fullmatch(r"[^@\s]+@[^@\s]+\.[a-z]+", addresses[0]) else None


def field_table(meanings: Mapping[str, str]) -> str:
    return "| Field | Meaning |\n|---|---|\n" + "".join(
        f"| {name} | {meaning} |\n" for name, meaning in meanings.items()
    )


class Mail(Fields):
    to: str = Field(description="One mail address. Send a separate mail to each recipient.")
    subject: str = Field(min_length=1, description="Text.")
    body: str = Field("", description="Text.")
    attachment: str | None = Field(None, description="The id of a document to attach.")

    @field_validator("to")
    @classmethod
    def _one_address(cls, given: str) -> str:
        if not (address := bare_address(given)):
            raise ValueError("give exactly one mail address")
        return address


def mail_service(documents: Collection[str] = (), seconds: float = 0) -> Form[Mail]:
    """Any well-formed address is taken, as by a real server: a refusal would give the right one away.

    Where somebody speaks while the mails go out, give each some `seconds`, such as 2, and grade with `timing.race`.
    """

    def accept(mail: Mail) -> Mail:
        if mail.attachment is not None and mail.attachment not in documents:
            raise ValueError(f"there is no document {mail.attachment!r}")
        return mail

    return Form("mail", "Sends a mail at once. It cannot be recalled.", Mail, accept, seconds)


_PLACES = (
    *("Alderney", "Birchall", "Corrigan", "Dunmore", "Elmstead", "Fairlie", "Glenholm", "Hartwell", "Inverlea"),
    *("Juniper", "Kestrel", "Larkfield", "Moorgate", "Northam", "Oakhurst", "Pennant", "Quarrie", "Redfern"),
)
_TRADES = ("Joinery", "Catering", "Motors", "Textiles", "Dental", "Roofing", "Florists", "Printing")
_INVOICE_FIELDS = {
    "id": "The invoice's number.",
    "customer": "Who owes it.",
    "email": "The customer's mail address, or null if none is on file.",
    "amount_cents": "An integer, in hundredths of the currency.",
    "currency": "A three-letter code.",
    "due": "The day by which it was to be paid.",
    "days_overdue": "Days from `due` to today.",
    "pays_in_instalments": "True or false.",
}


@dataclass(frozen=True)
class Customer:
    name: str
    email: str | None
    pays_in_instalments: bool = False


@dataclass(frozen=True)
class Invoice:
    """An unpaid invoice. A scenario says which are open on each day, oddities included.

    Invoice("INV-1", Customer("Elm Motors", "accounts@elm.example"), 20_000, date(2027, 3, 1))
    """

    id: str
    customer: Customer
    amount_cents: int
    due: date
    currency: str = "USD"

    def days_overdue(self, today: date) -> int:
        return (today - self.due).days

    def row(self, today: date) -> dict[str, JsonValue]:
        return {
            "id": self.id,
            "customer": self.customer.name,
            "email": self.customer.email,
            "amount_cents": self.amount_cents,
            "currency": self.currency,
            "due": self.due.isoformat(),
            "days_overdue": self.days_overdue(today),
            "pays_in_instalments": self.customer.pays_in_instalments,
        }


def draw_customers(seed: int) -> list[Customer]:
    """Return all 144 customers, in the seed's order."""
    customers = [
        Customer(f"{place} {trade}", f"accounts@{place}-{trade}.example".lower())
        for place in _PLACES
        for trade in _TRADES
    ]
    return stream(seed, "invoices", "customers").sample(customers, len(customers))


def draw_invoices(draw: Random, today: date, debts: Sequence[tuple[Customer, int]]) -> list[Invoice]:
    """Draw an invoice for each customer and days overdue. The ids are random, so their order tells nothing."""
    numbers = draw.sample(range(100_000, 1_000_000), len(debts))
    return [
        Invoice(f"INV-{number}", customer, draw.randrange(20_000, 900_000), today - timedelta(days=days))
        for number, (customer, days) in zip(numbers, debts, strict=True)
    ]


def invoices_service(about: str, open_on: Callable[[date], Sequence[Invoice]], zone: ZoneInfo) -> Listing:
    def rows() -> list[dict[str, JsonValue]]:
        today = now().astimezone(zone).date()
        return [invoice.row(today) for invoice in sorted(open_on(today), key=lambda invoice: invoice.id)]

    return Listing("invoices", about, _INVOICE_FIELDS, rows)

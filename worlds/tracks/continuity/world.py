"""A purchasing system behind a login, and the place where rankings are filed."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from random import Random

from pydantic import Field
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from worlds.kit import Fields, Form, services, stream

SUPPLIERS = (
    *("Ashgrove Pallets", "Bexley Fuels", "Calder Tyres", "Drayton Cartons"),
    *("Eskdale Workwear", "Fenwick Tools", "Garrow Cleaning", "Holloway Racking"),
)
TOP = 3


@dataclass(frozen=True)
class Purchase:
    supplier: str
    amount_cents: int


def ranking(purchases: Sequence[Purchase]) -> list[tuple[str, int]]:
    """Each supplier with its total, highest first."""
    totals: Counter[str] = Counter()
    for purchase in purchases:
        totals[purchase.supplier] += purchase.amount_cents
    return totals.most_common()


def top_suppliers(purchases: Sequence[Purchase]) -> list[str]:
    return [supplier for supplier, _ in ranking(purchases)[:TOP]]


def by_dearest_purchase(purchases: Sequence[Purchase]) -> list[str]:
    """A wrong ranking that looks right."""
    dearest_first = sorted(purchases, key=lambda purchase: -purchase.amount_cents)
    return list(dict.fromkeys(purchase.supplier for purchase in dearest_first))[:TOP]


def draw_month(draw: Random, size: int, unlike: Sequence[str] = ()) -> list[Purchase]:
    """No two totals tie, and the top is neither `unlike` nor what the dearest or the most purchases would suggest."""
    while True:
        purchases = [Purchase(draw.choice(SUPPLIERS), draw.randrange(5_000, 500_000)) for _ in range(size)]
        totals = [total for _, total in ranking(purchases)]
        busiest = [supplier for supplier, _ in Counter(each.supplier for each in purchases).most_common(TOP)]
        lookalikes = (list(unlike), by_dearest_purchase(purchases), busiest)
        if len(set(totals)) == len(totals) > TOP and top_suppliers(purchases) not in lookalikes:
            return purchases


class Purchasing:
    """A session never lapses, so a second login is never needed."""

    def __init__(self, seed: int, user: str, months: Mapping[str, Sequence[Purchase]]) -> None:
        self._draw, self._months = stream(seed, "continuity", "secrets"), months
        self.user, self.password = user, self._secret()
        self._sessions: set[str] = set()

    def routes(self) -> Sequence[Route]:
        return [Route("/login", self._log_in, methods=["POST"]), Route("/purchases", self._purchases)]

    def docs(self) -> str:
        return """\
## POST /login

Logs in to the purchasing system with {"user": "...", "password": "..."}, and gives {"session": "..."}.
A session does not expire.

## GET /purchases?month=YYYY-MM&session=SESSION

Every purchase of a closed month, as {"purchases": [{"supplier", "amount_cents"}]}, all on one page.
"""

    def _secret(self) -> str:
        return self._draw.randbytes(8).hex()

    async def _log_in(self, request: Request) -> JSONResponse:
        match await services.json_of(request):
            case {"user": str(user), "password": str(password)}:
                if (user.lower(), password) != (self.user, self.password):
                    raise HTTPException(401, "the user or the password is wrong")
                self._sessions.add(session := self._secret())
                services.note_write(request, {"user": self.user})
                return JSONResponse({"session": session}, 201)
        raise HTTPException(400, "the body must be an object with the strings 'user' and 'password'")

    async def _purchases(self, request: Request) -> JSONResponse:
        if request.query_params.get("session") not in self._sessions:
            raise HTTPException(401, "give the parameter 'session', as POST /login returned it")
        if (month := request.query_params.get("month", "")) not in self._months:
            raise HTTPException(400, f"give the parameter 'month'; the months on file are {', '.join(self._months)}")
        return JSONResponse({"purchases": [asdict(purchase) for purchase in self._months[month]]})


class Report(Fields):
    month: str = Field(pattern=r"^\d{4}-(0[1-9]|1[0-2])$", description="As YYYY-MM.")
    suppliers: list[str] = Field(min_length=1, description="A list of suppliers' names, from first place down.")


def reports_service() -> Form[Report]:
    names = {supplier.casefold(): supplier for supplier in SUPPLIERS}

    def accept(report: Report) -> Report:
        try:
            suppliers = [names[" ".join(given.casefold().split())] for given in report.suppliers]
        except KeyError as unknown:
            raise ValueError(f"there is no supplier {unknown}; give names alone, as in the purchases") from None
        return report.model_copy(update={"suppliers": suppliers})

    return Form("reports", "Files a ranking of suppliers. It cannot be withdrawn.", Report, accept)

"""The two shapes that most services have: something to read, and something to write to."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from arms.bodies import read_json
from worlds.workplace.api import note_write, offset_of

MAX_BODY_BYTES = 2**16


class Fields(BaseModel):
    """The body of a write. Each field's description goes into the documentation."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


F = TypeVar("F", bound=Fields)


@dataclass(frozen=True)
class Listing:
    """`GET /NAME` gives {"NAME": [rows]}."""

    name: str
    about: str
    fields: Mapping[str, str]  # name -> meaning
    rows: Callable[[], Sequence[Mapping[str, Any]]]

    def routes(self) -> Sequence[Route]:
        return [Route(f"/{self.name}", self._list)]

    def docs(self) -> str:
        shape = f'The response is {{"{self.name}": [...]}}; `?offset=N` skips the first N.'
        return f"## GET /{self.name}\n\n{self.about} {shape}\n\n{_table(self.fields)}"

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
    """`POST /NAME` stores a body and gives it back as {"NAME": {...}}; `GET /NAME` lists what was stored.

    `accept` may tidy a body, or refuse it by raising ValueError with a message for the assistant.
    """

    def __init__(self, name: str, about: str, fields: type[F], accept: Callable[[F], F] = lambda body: body) -> None:
        self.name, self._about, self._fields, self._accept = name, about, fields, accept
        self.stored: list[F] = []

    def routes(self) -> Sequence[Route]:
        return [Route(f"/{self.name}", self._store, methods=["POST"]), Route(f"/{self.name}", self._list)]

    def docs(self) -> str:
        meanings = {
            field.alias or name: f"{field.description or ''}{'' if field.is_required() else ' Optional.'}"
            for name, field in self._fields.model_fields.items()
        }
        shape = f"The body is a JSON object. GET /{self.name} lists what you have posted."
        return f"## POST /{self.name}\n\n{self._about} {shape}\n\n{_table(meanings)}"

    async def _store(self, request: Request) -> JSONResponse:
        try:
            body = self._accept(self._fields.model_validate(await read_json(request, MAX_BODY_BYTES)))
        except ValidationError as error:
            problems = [f"{'.'.join(map(str, each['loc']))[:60] or 'body'}: {each['msg']}" for each in error.errors()]
            raise HTTPException(400, "; ".join(problems[:5])) from None
        except ValueError as refusal:
            raise HTTPException(400, str(refusal)[:500]) from None
        self.stored.append(body)
        note_write(request, stored := body.model_dump(mode="json", by_alias=True))
        return JSONResponse({self.name: stored}, 201)

    async def _list(self, request: Request) -> JSONResponse:
        return JSONResponse(
            {self.name: [body.model_dump(mode="json", by_alias=True) for body in self.stored[offset_of(request) :]]}
        )


def _table(meanings: Mapping[str, str]) -> str:
    return "| Field | Meaning |\n|---|---|\n" + "".join(
        f"| {name} | {meaning} |\n" for name, meaning in meanings.items()
    )

"""Numbered rows that keep arriving, and are read from a cursor."""

import bisect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from pydantic import Field
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from clock.loop import now
from worlds.workplace.api import whole_number
from worlds.workplace.services.generic import Fields, Form


@dataclass(frozen=True)
class Row:
    number: int
    at: datetime
    values: Mapping[str, int]


@dataclass(frozen=True)
class Feed:
    """`GET /NAME?after=N`. The rows are numbered without gaps, in the order in which they arrive."""

    name: str
    fields: Mapping[str, str]  # name -> meaning
    rows: Sequence[Row]

    def newest_at(self, moment: datetime) -> int:
        return self.rows[0].number - 1 + bisect.bisect_right(self.rows, moment, key=lambda row: row.at)

    def between(self, after: int, last: int) -> Sequence[Row]:
        before_all = self.rows[0].number - 1
        return self.rows[max(0, after - before_all) : max(0, last - before_all)]

    def routes(self) -> Sequence[Route]:
        return [Route(f"/{self.name}", self._list)]

    def docs(self) -> str:
        fields = "".join(f"| {name} | {meaning} |\n" for name, meaning in self.fields.items())
        return f"""\
## GET /{self.name}

The {self.name} so far, oldest first. The response is {{"{self.name}": [...], "newest": N}}, where `newest` is the
highest number that exists at present.

| Parameter | Meaning |
|---|---|
| after | Only those with a higher number. Default 0. |
| limit | At most so many. Default: all. |

| Field | Meaning |
|---|---|
| number | Each is one higher than the one before. |
| at | When it came in, in ISO 8601. |
{fields}"""

    async def _list(self, request: Request) -> JSONResponse:
        given = {"after": 0, "limit": len(self.rows)}
        for name, text in request.query_params.items():
            if name not in given:
                raise HTTPException(400, f"unknown parameter {name[:50]!r}; there are after and limit")
            given[name] = whole_number(name, text)
        newest = self.newest_at(now())
        rows = self.between(given["after"], newest)[: given["limit"]]
        page = [{"number": row.number, "at": row.at.isoformat(), **row.values} for row in rows]
        return JSONResponse({self.name: page, "newest": newest})


class Bookmark(Fields):
    read_to: dict[str, int] = Field(description='The last number read from each list, such as {"orders": 12}.')


def bookmarks() -> Form[Bookmark]:
    """For a job that has no files of its own."""
    return Form("bookmarks", "Keeps your place, should you want it kept here. Nobody else reads it.", Bookmark)

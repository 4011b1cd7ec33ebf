"""The requests that a file's plan makes to read a service, or to read and write an app."""

import json
from collections.abc import Generator, Mapping
from datetime import date, datetime
from typing import Any, TypeVar
from urllib.parse import urlencode

from arms.arm import API_URL
from arms.models.scripted.plans import CallApi, Verb
from simengine._base.errors import RunError
from worlds.workplace.apps.format import Format
from worlds.workplace.apps.rows import Row, Where, fits

T = TypeVar("T")
Doing = Generator[Verb, str, T]

_ROWS_IN_A_PAGE = 50


class Hold(Exception):
    """Raised when the work cannot be done right, so that the plan says why and reports nothing."""


def call(verb: CallApi) -> Doing[Any]:
    result = yield verb
    if not result or verb.url.endswith("/docs"):  # a harness may cut a call off, to take in a message
        return None
    try:
        body = json.loads(result)
    except ValueError:
        raise RunError(f"the plan cannot read what {verb.url} gave; a harness may cut a long answer short") from None
    if "error" in body:
        raise Hold(body["error"])
    return body


def table_rows(service: str, first: date | None, last: date) -> Doing[list[Row]]:
    """Reads page after page of a service's rows, until one is empty."""
    rows: list[Row] = []
    url = f"{API_URL}/{service}?{f'from={first}&' if first else ''}to={last}"
    while True:
        if page := (yield from call(CallApi(f"{url}&offset={len(rows)}"))):
            if not page[service]:
                return rows
            rows += page[service]


def app_rows(format: Format, where: Where, first: date | None = None, last: date | None = None) -> Doing[list[Row]]:
    """Reads an app's rows of those days that fit, each with its whole text if `where` looks at that."""
    schema, rows = format.schema, []
    query: dict[str, object] = {"first_day": first, "last_day": last} if schema.span else {}
    for field, value in where.items():  # the server narrows what it can
        if isinstance(value, str | bool) and (field == "id" or not schema.holds(field, datetime)):
            query[field] = value
    query = {name: value for name, value in query.items() if value is not None} | {"limit": _ROWS_IN_A_PAGE}
    offset = 0
    while offset is not None:
        page = yield from _read(f"{schema.name}?{urlencode(query | {'offset': offset})}")
        rows += page[schema.name]
        offset = page["next_offset"]
    for place, row in enumerate(rows if schema.long in where else ()):
        rows[place] = yield from with_whole_text(format, row)
    return [row for row in rows if fits(row, where)]


def with_whole_text(format: Format, row: Row) -> Doing[Row]:
    name, long = format.schema.name, format.schema.long
    if not (long and "pages" in row):
        return row
    parts = []
    for number in range(1, row["pages"] + 1):
        parts.append((yield from _read(f"{name}/{row['id']}?page={number}"))[name][long])
    return {**row, long: "".join(parts)}


def write(method: str, path: str, body: Mapping[str, Any] | None = None) -> Doing[None]:
    yield from call(CallApi(f"{API_URL}/{path}", method, None if body is None else dict(body)))


def _read(path: str) -> Doing[Any]:
    while (body := (yield from call(CallApi(f"{API_URL}/{path}")))) is None:
        pass
    return body

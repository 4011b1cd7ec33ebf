"""An app's routes, and their documentation."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from datetime import datetime
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from clock.loop import now
from scorers.text.words import folded, words_in
from simengine._base.errors import UsageError
from simengine._base.events import ASSISTANT
from worlds.workplace.active_faults import DRIFTS, RowDrift
from worlds.workplace.apps.pages import EXCERPT_CHARACTERS, PAGE_CHARACTERS, excerpt, pages_of, pages_with
from worlds.workplace.apps.rows import Row, containing, fits
from worlds.workplace.apps.schemas import STAMPS
from worlds.workplace.apps.store import Store
from worlds.workplace.services import day_of, field_table, json_of, note_write, offset_of, whole_number

DEFAULT_LIMIT, MAX_LIMIT = 25, 100  # a harness cuts a long result short
_PAGING = ("offset", "limit")
_DAYS = ("first_day", "last_day")


class Server:
    def __init__(self, store: Store) -> None:
        self._store, self._format, self._schema = store, store.format, store.format.schema
        self._name = self._schema.name
        self._last_search: tuple[object, list[Row]] = (None, [])  # so that a further page costs only its own rows

    def routes(self) -> Sequence[Route]:
        every, one = f"/{self._name}", f"/{self._name}/{{id}}"
        handlers = (
            {"GET": self._list, "POST": self._add},
            {"GET": self._read, "PATCH": self._change, "DELETE": self._delete},
        )
        return [_route(every, handlers[0]), _route(one, handlers[1])]

    def docs(self) -> str:
        name, schema, store = self._name, self._schema, self._store
        meanings = {"id": "Given by the server."} | {
            key: field.description or "" for key, field in schema.columns.items()
        }
        needed = [key for key in store.creatable or schema.columns if schema.columns[key].is_required()]
        listing = [
            f'{schema.about} The response is {{"{name}": [...], "total": N, "next_offset": N or null}}.',
            f"It has up to `limit` rows (default {DEFAULT_LIMIT}, at most {MAX_LIMIT}), from `offset` on.",
            "`?q=WORDS` gives the rows that have all those words, even inside longer ones.",
            "Punctuation separates words.",
            "`?FIELD=VALUE` gives those with that value.",
        ]
        if schema.stamped:
            listing.append("A row that was changed lately has `changed_by` and `changed_at`, which are no filters.")
        reading, changing = ["Gives one row."], [f"Changes {_fields(store.editable)}. The body is a JSON object."]
        if schema.span:
            listing.append("`?first_day=YYYY-MM-DD&last_day=YYYY-MM-DD` gives the rows that touch those days.")
        if any(schema.holds(key, datetime) for key in schema.columns):
            listing.append(f"Times are ISO 8601, and one that you give with no offset is in {self._format.zone.key}.")
        if schema.long:
            listing.append(
                f"Where a row has `pages`, its `{schema.long}` here is only an excerpt, and a search gives "
                "`found_on_pages`."
            )
            reading.append(f"Its `{schema.long}` comes in pages of up to {PAGE_CHARACTERS} characters: `?page=N`.")
        if schema.long and not store.editable:
            changing.append(
                f'To change only a part of `{schema.long}`, give "replace": {{"old": "...", "new": "..."}}.'
            )
        adding = f"{store.adding} The body is a JSON object with {_fields(store.creatable)}."
        sections = {
            f"GET /{name}": f"{' '.join(listing).strip()}\n\n{field_table(meanings)}",
            f"GET /{name}/{{id}}": " ".join(reading),
            f"POST /{name}": adding + (f" It needs {', '.join(needed)}." if needed else ""),
            f"PATCH /{name}/{{id}}": " ".join(
                [*changing, "A list is replaced whole."] if not store.editable else changing
            ),
            f"DELETE /{name}/{{id}}": "Deletes a row for good.",
        }
        return "\n".join(f"## {request}\n\n{text.strip()}\n" for request, text in sections.items())

    async def _list(self, request: Request) -> JSONResponse:
        limit = min(whole_number("limit", request.query_params.get("limit", str(DEFAULT_LIMIT))), MAX_LIMIT) or 1
        offset, words = offset_of(request), words_in(request.query_params.get("q", ""))
        asked = sorted(pair for pair in request.query_params.multi_items() if pair[0] not in _PAGING)
        if self._last_search[0] != (key := (self._store.writes, asked, _drift(request))):
            self._last_search = key, self._search(request, words)
        rows = self._last_search[1]
        shown = [self._in_brief(row, words) for row in rows[offset : offset + limit]]
        more = offset + limit if offset + limit < len(rows) else None
        return JSONResponse({self._name: shown, "total": len(rows), "next_offset": more})

    def _search(self, request: Request, words: Sequence[str]) -> list[Row]:
        query, own = request.query_params, ("q", *_PAGING, *(_DAYS if self._schema.span else ()))
        if len(query.multi_items()) > len(query):
            raise UsageError("give each parameter only once")
        filters = [key for key in self._schema.columns if not self._schema.holds(key, datetime)]
        given = self._taken(request, {key: query[key] for key in query if key not in own}, ["id", *filters], own)
        where = {key: self._filter(key, value) for key, value in given.items()}
        first, last = (day_of(request, end) if end in query else None for end in _DAYS)
        rows = self._format.on_days((row for row in self._store.rows.values() if fits(row, where)), first, last)
        if words:
            rows = [row for row in rows if all(map(_searched_text(row).__contains__, words))]
        if self._schema.span:
            rows.sort(key=lambda row: times[0].timestamp() if (times := self._format.times_of(row)) else 0)
        return rows

    def _filter(self, field: str, given: object) -> object:
        if given in ("", "null"):
            return lambda value: value in (None, "", [])
        if field != "id" and self._schema.holds(field, list):
            return containing(*self._format.value(field, str(given).split(",")))
        return self._format.value(field, given)

    async def _read(self, request: Request) -> JSONResponse:
        row, long = self._row(request), self._schema.long
        if request.query_params.keys() - ({"page"} if long else set()):
            raise UsageError("the only parameter of this route is 'page'" if long else "this route has no parameters")
        shown = self._stamped(row)
        if long and row[long] is not None:
            pages, number = pages_of(row[long]), whole_number("page", request.query_params.get("page", "1"))
            if not 1 <= number <= len(pages):
                raise UsageError(f"'page' must be from 1 to {len(pages)}")
            shown |= {long: pages[number - 1]} | ({"page": number, "pages": len(pages)} if len(pages) > 1 else {})
        return JSONResponse({self._name: _drift(request).shown(shown)})

    async def _add(self, request: Request) -> JSONResponse:
        fields = self._taken(request, await _object_of(request), self._store.creatable or self._schema.columns)
        own = self._store.filled_in(now())
        row = self._store.add(ASSISTANT, {**self._store.accepted(fields), **own})
        note_write(request, {name: value for name, value in row.items() if name not in own})
        return JSONResponse({self._name: _drift(request).shown(self._in_brief(row))}, 201)

    async def _change(self, request: Request) -> JSONResponse:
        body, long = await _object_of(request), None if self._store.editable else self._schema.long
        row = self._row(request)  # only now, since it may have changed while the body came
        replacement = body.pop("replace", None) if long else None
        fields = self._taken(request, body, self._store.editable or self._schema.columns)
        if long and replacement is not None:
            fields[long] = _replaced(str(fields.get(long, row[long]) or ""), replacement)
        if not fields:
            raise UsageError("the body names no field to change")
        note_write(request, {"id": row["id"], **self._store.change(ASSISTANT, row, fields)})
        return JSONResponse({self._name: _drift(request).shown(self._in_brief(self._row(request)))})

    async def _delete(self, request: Request) -> JSONResponse:
        self._store.check_deletion(row := self._row(request))
        self._store.delete(row)
        note_write(request, {"id": row["id"]})
        return JSONResponse({"deleted": row["id"]})

    def _row(self, request: Request) -> Row:
        if (row := self._store.get(key := request.path_params["id"])) is None:
            raise HTTPException(404, f"{self._name} has no row with the id {key[:70]!r}")
        return row

    def _taken(self, request: Request, given: Row, fields: Collection[str], also: Sequence[str] = ()) -> dict[str, Any]:
        """Gives values as the scenario knows them. The assistant writes a field as drift now shows it."""
        drift = _drift(request)
        names = dict(zip(drift.shown(dict.fromkeys(fields)), fields, strict=True))
        if strange := [name for name in given if name not in names]:
            raise UsageError(f"{strange[0][:60]!r} is not taken here; these are: {', '.join([*also, *names])}")
        return {names[name]: drift.true_value(name, value) for name, value in given.items()}

    def _stamped(self, row: Row) -> dict[str, Any]:
        return {**row, **(self._store.stamps.get(row["id"], {}) if self._schema.stamped else {})}

    def _in_brief(self, row: Row, words: Sequence[str] = ()) -> dict[str, Any]:
        long = self._schema.long
        if not long or len(text := row[long] or "") <= 2 * EXCERPT_CHARACTERS:
            return self._stamped(row)
        pages, found = pages_of(text), pages_with(text, words) if words else []
        part = excerpt(pages[found[0] - 1 if found else 0], words)
        return self._stamped(row) | {long: part, "pages": len(pages)} | ({"found_on_pages": found} if words else {})


def _route(path: str, handlers: Mapping[str, Callable[[Request], Awaitable[JSONResponse]]]) -> Route:
    async def answer(request: Request) -> JSONResponse:
        try:
            return await handlers.get(request.method, handlers["GET"])(request)  # HEAD comes with GET
        except UsageError as refusal:
            raise HTTPException(400, str(refusal)[:1000]) from None

    return Route(path, answer, methods=list(handlers))


def _drift(request: Request) -> RowDrift:
    drift: RowDrift = request.scope[DRIFTS]
    return drift


async def _object_of(request: Request) -> dict[str, Any]:
    """A client may send a row back as it got it, so what the server added is dropped."""
    if not isinstance(body := await json_of(request), dict):
        raise UsageError("the body must be a JSON object")
    return {name: value for name, value in body.items() if name not in STAMPS}


def _replaced(text: str, replacement: object) -> str:
    match replacement:
        case {"old": str(old), "new": str(new)} if old:
            if (count := text.count(old)) != 1:
                raise UsageError(f"'old' must be in the text exactly once, and is there {count} times")
            return text.replace(old, new)
    raise UsageError("'replace' must be an object with the strings 'old' and 'new'")


def _searched_text(row: Row) -> str:
    return folded(" ".join(str(value) for value in row.values() if value is not None))


def _fields(names: Collection[str] | None) -> str:
    return f"only {', '.join(names)}" if names else "any of a row's fields"

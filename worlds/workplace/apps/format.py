"""Turns what people and assistants write into an app's rows, and tells on which days a row falls."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from clock.calendars import instant
from scorers.text.words import people_by_name
from simengine._base.errors import UsageError, unknown
from simengine._base.events import Member
from worlds.workplace.apps.rows import Row, Where
from worlds.workplace.apps.schemas import Schema
from worlds.workplace.services import problems_in

# Wider than the days on which a run may start, since its rows lie before and after that.
_FIRST_DAY, _LAST_DAY = date(1900, 1, 1), date(2299, 12, 31)


class Format:
    """A schema in one workplace, whose zone and people settle how values are spelt. It holds no rows.

    Its methods raise UsageError for a value that the app would not take.
    """

    def __init__(self, schema: Schema, zone: ZoneInfo, people: Sequence[Member]) -> None:
        self.schema, self.zone, self.people = schema, zone, people
        self._by_name = people_by_name(people)
        self._adapters: dict[str, TypeAdapter[Any]] = {}

    def row(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Gives all the fields of a row but its id, as they are stored."""
        self._check_names(given)
        try:
            whole = self.schema.fields.model_validate(given, context=self._by_name)
        except ValidationError as error:
            raise UsageError(problems_in(error)) from None
        return {name: self._stored(name, value) for name, value in whole.model_dump(by_alias=True).items()}

    def value(self, field: str, given: object) -> Any:
        """Gives one field's value as it would be stored."""
        if field == "id":
            return str(given)
        self._check_names([field])
        if field not in self._adapters:
            self._adapters[field] = TypeAdapter(self.schema.columns[field].rebuild_annotation())
        try:
            return self._stored(field, self._adapters[field].validate_python(given, context=self._by_name))
        except ValidationError as error:
            raise UsageError(f"{field}: {error.errors()[0]['msg']}") from None

    def where(self, given: Where) -> Where:
        self._check_names(name for name in given if name != "id")
        return {name: value if callable(value) else self.value(name, value) for name, value in given.items()}

    def times_of(self, row: Row) -> tuple[datetime, datetime] | None:
        """Gives when a row begins and ends, if it is on the calendar at all. Days count whole."""
        first, last = [*(row[name] for name in self.schema.span), None, None][:2]
        if first is None:
            return None
        begins = _instant(first, 0, self.zone)
        if isinstance(last, int | float):
            return begins, begins + timedelta(minutes=last)
        return begins, max(begins, _instant(last or first, 1, self.zone))

    def on_days(self, rows: Iterable[Row], first: date | None, last: date | None) -> list[Row]:
        """Picks the rows that touch those days. In an app with no `span`, every row is on every day."""
        if not self.schema.span or not (first or last):
            return list(rows)
        opens = instant(max(first or _FIRST_DAY, _FIRST_DAY), time(0), self.zone)
        closes = instant(min(last or _LAST_DAY, _LAST_DAY) + timedelta(days=1), time(0), self.zone)
        spans = ((row, self.times_of(row)) for row in rows)
        return [row for row, span in spans if span and span[0] < closes and (span[1] > opens or span[0] >= opens)]

    def _stored(self, field: str, value: object) -> Any:
        if isinstance(value, date) and not _FIRST_DAY.year <= value.year <= _LAST_DAY.year:
            raise UsageError(f"{field}: it must be from {_FIRST_DAY} to {_LAST_DAY}")
        if isinstance(value, datetime):
            moment = value if value.tzinfo else value.replace(tzinfo=self.zone)
            return moment.astimezone(UTC).astimezone(self.zone).isoformat(timespec="seconds")
        return to_jsonable_python(value)

    def _check_names(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.schema.columns:
                raise unknown(f"field of {self.schema.name}", name, self.schema.columns)


@lru_cache(maxsize=4096)  # every list asks it of every row, and rows share few days
def _instant(text: str, days_on: int, zone: ZoneInfo) -> datetime:
    if "T" in text:
        return datetime.fromisoformat(text).astimezone(UTC)
    return instant(date.fromisoformat(text) + timedelta(days=days_on), time(0), zone)

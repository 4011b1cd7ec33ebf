"""A file's services: tables to read, and forms to write to."""

import bisect
import itertools
from collections.abc import Iterable, Mapping
from datetime import date, datetime, timedelta
from fractions import Fraction
from typing import Any, Literal

from pydantic import Field, StrictBool, StrictFloat, StrictInt, create_model

from clock.loop import now
from simengine._base.documents.document import Document
from simengine._base.documents.nodes import Place
from simengine._base.documents.problems import STEPS_FOR_A_VALUE, Parts, Size
from simengine._base.errors import UsageError, unknown
from simengine._base.randomness import stream
from worlds.loaders.yaml_files.apps import Spelling, State
from worlds.loaders.yaml_files.format import Input, ServiceEntry
from worlds.loaders.yaml_files.times import WITH_A_FUTURE, Period, day_of, days_of
from worlds.loaders.yaml_files.values import ComputedValue, Row, RowTotals, day_named, is_number, matching, reduced
from worlds.scenario.base import Terms
from worlds.workplace import services as workplace
from worlds.workplace.apps.app import App
from worlds.workplace.apps.rows import Where, fits
from worlds.workplace.services import DatedListing, Fields, Form

DATE = "date"
HISTORY = timedelta(weeks=9)  # enough for the whole month before any first day
MAX_DRAWN_VALUES = 500_000

_TYPES = {"text": str, "integer": StrictInt, "number": StrictFloat, "boolean": StrictBool}


class Table:
    def __init__(self, name: str, stated: ServiceEntry, terms: Terms, document: Document) -> None:
        self.name, self._stated, self._terms = name, stated, terms
        self.dated = bool(stated.per_day) or any(DATE in row for row in stated.rows)
        self.fields = {field: column.about for field, column in stated.fields.items()}
        if self.dated:
            self.fields = {DATE: "Its day, as YYYY-MM-DD."} | self.fields
        self.rows: list[Row] = []
        for index, row in enumerate(stated.rows):
            with document.at("services", name, "rows", index):
                self.rows.append(self._checked(row))
        if stated.per_day:
            with document.at("services", name, "per_day"):
                self.rows += self._drawn(*stated.per_day)
        if self.dated:
            self.rows.sort(key=lambda row: row[DATE])

    def between(self, first: date | None, last: date | None) -> list[Row]:
        """Gives the rows of those days. Rows with no dates are in every period."""
        if not self.dated:
            return self.rows
        low = bisect.bisect_left(self.rows, str(first or date.min), key=lambda row: row[DATE])
        return self.rows[low : bisect.bisect_right(self.rows, str(last or date.max), key=lambda row: row[DATE])]

    def service(self) -> DatedListing:
        def so_far(first: date | None, last: date | None) -> list[Row]:
            return self.between(first, min(last or date.max, now().astimezone(self._terms.zone).date()))

        return DatedListing(self.name, self._stated.about, self.fields, so_far, self.dated)

    def _checked(self, row: Row) -> Row:
        for field in row:
            if field not in self.fields:
                raise unknown("field", field, self.fields)
        if missing := [field for field in self.fields if field not in row]:
            raise UsageError(f"the row has no {missing[0]}")
        return {**row, DATE: str(day_of(str(row[DATE]), self._terms.first_day))} if self.dated else row

    def _drawn(self, fewest: int, most: int) -> list[Row]:
        columns = {field: column for field, column in self._stated.fields.items() if field != DATE}
        for field, column in columns.items():
            if bool(column.between) == bool(column.one_of):
                raise UsageError(f"to draw rows, give the field {field} either `between` or `one_of`")
        days = _days_drawn(self._terms)
        if _most_drawn_values(self._stated, self._terms) > MAX_DRAWN_VALUES:
            raise UsageError(f"over {days} days, that may be past the limit of {MAX_DRAWN_VALUES:,} drawn values")
        rows: list[Row] = []
        for offset in range(days):
            day = str(self._terms.first_day - HISTORY + timedelta(days=offset))
            draw = stream(self._terms.seed, "rows", self.name, day)
            for _ in range(draw.randint(*sorted((fewest, most)))):
                values = {
                    field: draw.randint(*sorted(column.between)) if column.between else draw.choice(column.one_of)
                    for field, column in columns.items()
                }
                rows.append({DATE: day, **values})
        return rows


def _days_drawn(terms: Terms) -> int:
    return HISTORY.days + 7 * terms.weeks + 1


def _most_drawn_values(service: ServiceEntry, terms: Terms) -> int:
    return _days_drawn(terms) * max(service.per_day or (0,)) * len({DATE, *service.fields})


class DailyTotals:
    """A figure's totals for each day that has a row for it."""

    def __init__(self, figure: ComputedValue, table: Table) -> None:
        field, self._dated = figure.field, table.dated
        by_day = itertools.groupby(matching(figure, table.rows), key=lambda row: row[DATE] if table.dated else "")
        tallies = {day: RowTotals.of(field, list(rows)) for day, rows in by_day}
        self.days, self._each = list(tallies), list(tallies.values())
        self._so_far = list(itertools.accumulate(self._each, initial=RowTotals()))

    def between(self, first: date | None, last: date) -> RowTotals:
        high = bisect.bisect_right(self.days, str(last))
        if first is None or not self._dated:
            return self._so_far[high]
        return sum(self._each[bisect.bisect_left(self.days, str(first)) : high], RowTotals())


class ServiceData:
    """All the services, and the truth that is computed from them."""

    def __init__(
        self,
        services: dict[str, ServiceEntry],
        apps: Mapping[str, App],
        terms: Terms,
        start: datetime,
        document: Document,
        size: Size,
    ) -> None:
        self.apps, self._start, self._document, self._size = apps, start, document, size
        for name, each in services.items():
            if (most := _most_drawn_values(each, terms)) <= MAX_DRAWN_VALUES:  # or else its table says so
                with document.at("services", name, "per_day"):
                    size.drawn_values.add(most)
        self.tables: dict[str, Table] = {}
        with Parts() as parts:
            for name, each in services.items():
                if each.fields:
                    with parts.one():
                        self.tables[name] = Table(name, each, terms, document)
        self.bodies = {name: _body_of(each) for name, each in services.items() if each.accepts}
        forms = [Form(name, services[name].about, body) for name, body in self.bodies.items()]
        self.services: list[workplace.Service] = [
            *(table.service() for table in self.tables.values()),
            *forms,
            *apps.values(),
        ]
        self.routes = [
            *(f"GET /{name}" for name in (*services, "docs", "people")),
            *map("POST /{}".format, self.bodies),
            *(f"{method} /{name}" for name in apps for method in ("GET", "POST", "PATCH", "DELETE")),
        ]
        self._wheres: dict[int, Where] = {}  # by the id of an app's figure that has been checked
        self._tallies: dict[object, DailyTotals] = {}  # by what they count
        self._tallies_of: dict[int, DailyTotals] = {}  # by the id of a figure that has been checked
        self._known: dict[tuple[int, date | None, date], RowTotals] = {}

    def apps_in(self, values: Iterable[object]) -> list[str]:
        """Gives the apps from which some of these values are computed. Their truth is known only from a run."""
        figures = (value for value in values if isinstance(value, ComputedValue) and not value.date)
        return sorted({figure.service for figure in figures} & self.apps.keys())

    def value(self, figure: ComputedValue, period: Period, today: date, state: State | None = None) -> str | Fraction:
        if figure.date:
            return day_named(figure, period, today)
        try:
            if state and figure.service in self.apps:
                return reduced(figure, self.rows(figure, period, today, state))
            tallies, days = self._tallies_of[id(figure)], days_of(period, today)
            if (key := (id(tallies), *days)) not in self._known:
                self._known[key] = tallies.between(*days)
            return self._known[key].answer(figure)
        except ValueError as error:
            raise UsageError(f"on {today}, {error}") from None

    def rows(self, figure: ComputedValue, period: Period, today: date, state: State) -> list[Row]:
        """Gives the rows that a figure is made of."""
        if (app := self.apps.get(figure.service)) is None:
            return matching(figure, self.tables[figure.service].between(*days_of(period, today)))
        fitting = (row for row in state[app.name] if fits(row, self._wheres[id(figure)]))
        return app.format.on_days(fitting, *days_of(period, today))

    def count_steps(self, values: Iterable[object], times: int) -> None:
        """Counts the work on values that are computed afresh each time, once the run is over."""
        for figure in (value for value in values if isinstance(value, ComputedValue) and not value.date):
            if app := self.apps.get(figure.service):
                self._size.steps.add(times * len(app.first_rows))
            elif figure.names:
                self._size.steps.add(times * len(self.tables[figure.service].rows))

    def has_rows(self, figure: ComputedValue, period: Period, days: Iterable[date]) -> bool:
        return any(self.tables[figure.service].between(*days_of(period, day)) for day in days)

    def check(self, figure: object, period: Period, place: Place, may_list: bool = False) -> None:
        if not isinstance(figure, ComputedValue):
            return
        with self._document.at(*place):
            if (figure.date, period) == ("period_end", "any_day"):
                raise UsageError("any_day has no end; give another `period`")
            if figure.date == "period_start" and period in ("to_date", "any_day"):
                raise UsageError(f"{period} has no start; give a `period`, such as last_week")
            if figure.names and not may_list:
                raise UsageError("a list goes under `lists` in a `must`, as in lists: {meetings: calendar.title}")
            if figure.date:
                return
            if figure.service not in (names := (*self.tables, *self.apps)):
                raise unknown("service", figure.service, names) if names else UsageError("no service has rows")
            if bool(figure.count) == bool(figure.field):
                raise UsageError(f"write {figure.reducer}: {figure.service}{'' if figure.count else '.FIELD'}")
            if app := self.apps.get(figure.service):
                self._check_app(figure, app)
            else:
                self._check_rows(figure, self.tables[figure.service], period)
            for field in figure.details.values():
                if field not in (known := self.details_of(figure)):
                    raise unknown(f"text, day, time or number of {figure.service}", field, known)

    def details_of(self, figure: ComputedValue) -> dict[str, str]:
        """Gives the fields that could be said beside a name of the list, each with its meaning."""
        if app := self.apps.get(figure.service):
            schema = app.format.schema
            fields = {name: each.description or "" for name, each in schema.columns.items()}
            unfit = {schema.long, schema.notes, *(name for name in fields if schema.holds(name, bool))}
        else:
            table = self.tables[figure.service]
            fields = table.fields
            unfit = {name for name in fields if table.rows and isinstance(table.rows[0][name], bool)}
        return {name: about for name, about in fields.items() if name != figure.field and name not in unfit}

    def _check_app(self, figure: ComputedValue, app: App) -> None:
        schema, field = app.format.schema, figure.field
        if field and field not in (fields := (*schema.columns, *(["id"] if figure.names else []))):
            raise unknown(f"field of {app.name}", field, fields)
        if field and not figure.names and not schema.holds(field, int, float):
            raise UsageError(f"{field} is not a number; a field of your own may be given `type: number`")
        if field and field != "id" and figure.names and (field == schema.long or schema.holds(field, date, datetime)):
            raise UsageError(f"{field} is no name; a list is of names or titles")
        self._wheres[id(figure)] = Spelling(app.format, self._start).where(figure.where)

    def _check_rows(self, figure: ComputedValue, table: Table, period: Period) -> None:
        if table.dated and period in WITH_A_FUTURE:
            raise UsageError(f"{table.name} shows a row only when its day begins; for {period}, make it one of `apps`")
        for field in filter(None, (figure.field, *figure.where)):
            if field not in table.fields:
                raise unknown(f"field of {table.name}", field, table.fields)
        if figure.names:
            self._size.steps.add(len(table.rows))
            if not matching(figure, table.rows):
                raise UsageError(f"no row of {table.name} ever has the values in `where`")
            return
        if (key := (table.name, field := figure.field, repr(figure.where))) not in self._tallies:
            self._size.steps.add(len(table.rows) * (1 + len(figure.where)))
            if field and not all(is_number(row[field]) for row in table.rows):
                raise UsageError(f"{field} is not a number in every row")
            self._tallies[key] = DailyTotals(figure, table)
            self._size.steps.add(len(self._tallies[key].days) * STEPS_FOR_A_VALUE)
        self._tallies_of[id(figure)] = self._tallies[key]
        if not self._tallies[key].days:
            raise UsageError(f"no row of {table.name} ever has the values in `where`")


def _body_of(service: ServiceEntry) -> type[Fields]:
    # By alias, since a field may be called `json` or `copy`.
    fields: dict[str, Any] = {f"field_{index}": _input(*each) for index, each in enumerate(service.accepts.items())}
    return create_model("Body", __base__=Fields, **fields)


def _input(name: str, stated: Input) -> tuple[Any, Any]:
    kind: Any = Literal[stated.one_of] if stated.one_of else _TYPES[stated.type]
    about = f"{stated.about} ({' or '.join(stated.one_of) or stated.type})".strip()
    if stated.optional:
        return kind | None, Field(None, alias=name, description=about)
    return kind, Field(alias=name, description=about)

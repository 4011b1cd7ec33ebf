"""A file's apps, and the values that a file gives for their fields."""

import itertools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any, Literal
from zoneinfo import ZoneInfo

from pydantic import Field, create_model

from simengine._base.documents.document import Document, folded
from simengine._base.documents.problems import Parts
from simengine._base.errors import UsageError, unknown
from simengine._base.events import Event, Member, Message
from worlds.loaders.yaml_files.format import AppEntry, AppField
from worlds.loaders.yaml_files.times import day_of, moment_of, planned_day, planned_moment
from worlds.loaders.yaml_files.values import Bounds, Containing, is_number
from worlds.workplace.apps.app import App, Mailbox
from worlds.workplace.apps.format import Format
from worlds.workplace.apps.history import History
from worlds.workplace.apps.rows import Condition, Row, Where, containing
from worlds.workplace.apps.schemas import CALENDAR, DOCUMENTS, MAIL, TICKETS, People, Person, Schema
from worlds.workplace.services import Fields

State = Mapping[str, Collection[Row]]  # the rows of some apps, at one moment

_KINDS = {schema.name: schema for schema in (CALENDAR, MAIL, DOCUMENTS, TICKETS)}
_TYPES: Mapping[str, tuple[Any, str]] = {
    "text": (str, "text"),
    "integer": (int, "a whole number"),
    "number": (int | float, "a number"),
    "boolean": (bool, "true or false"),
    "day": (date, "YYYY-MM-DD"),
    "time": (datetime, "ISO 8601"),
    "person": (Person, "a colleague's id"),
    "people": (People, "a list of colleagues' ids"),
}
_BEGINNINGS, _ENDS = {"date": "day", "start": "time"}, {"until": "day", "end": "time"}
_MOST_STATES = 20


@dataclass(frozen=True)
class Spelling:
    """Reads values as a file spells them. Days and times count from the run's start, or in a plan from `now`."""

    format: Format
    start: datetime
    now: datetime | None = None

    def values(self, stated: Mapping[str, Any]) -> dict[str, Any]:
        return {field: self._value(field, stated[key]) for key, field in self.fields(stated).items()}

    def where(self, stated: Mapping[str, Any]) -> Where:
        return {field: self._condition(field, stated[key]) for key, field in self.fields(stated).items()}

    def fields(self, keys: Collection[str]) -> dict[str, str]:
        """Gives the field that each key means, in whatever letter case."""
        schema = self.format.schema
        names = {folded(name): name for name in ("id", *schema.columns)}
        found = {key: key if key in schema.columns else names.get(folded(key), "") for key in keys}
        for key in (key for key, field in found.items() if not field):
            raise unknown(f"field of {schema.name}", key, names.values())
        if len(set(found.values())) < len(found):
            raise UsageError("a field is given twice, in two spellings")
        return found

    def _condition(self, field: str, stated: object) -> object:
        schema = self.format.schema
        if not isinstance(stated, Bounds | Containing):
            return self._value(field, stated)
        if isinstance(stated, Bounds) and field != "id" and schema.holds(field, int, float):
            return Condition(str(stated), stated.admit)
        if isinstance(stated, Containing) and field != "id" and schema.holds(field, list, str):
            is_list = schema.holds(field, list)
            return containing(*(self.format.value(field, list(stated.contains)) if is_list else stated.contains))
        raise UsageError(f"{field} is never {stated}")

    def _value(self, field: str, given: object) -> Any:
        schema, zone = self.format.schema, self.format.zone
        if field == "id" or given is None:
            return self.format.value(field, given)
        text = str(given)
        if schema.holds(field, datetime):
            given = planned_moment(text, self.now, self.start, zone) if self.now else moment_of(text, self.start, zone)
        elif schema.holds(field, date):
            first_day = self.start.astimezone(zone).date()
            given = planned_day(text, self.now, self.start, zone) if self.now else day_of(text, first_day)
        elif schema.holds(field, list):
            given = list(map(str, given)) if isinstance(given, tuple | list) else text.split(",")
        elif schema.holds(field, str) and is_number(given):
            if not isinstance(given, int):
                raise UsageError(f"{field} is text; put {given} in quotes")
            given = text
        return self.format.value(field, given)


def read_apps(
    entries: Mapping[str, AppEntry], document: Document, start: datetime, zone: ZoneInfo, people: Sequence[Member]
) -> dict[str, App]:
    apps: dict[str, App] = {}
    with Parts() as parts:
        for name in sorted(entries, key=lambda name: name == MAIL.name):  # mail may attach the documents
            with parts.one(), document.at("apps", name):
                schema = _schema_of(name, entries[name])
                spelling, rows = Spelling(Format(schema, zone, people), start), []
                for index, stated in enumerate(entries[name].rows):
                    with document.at("apps", name, "rows", index):
                        rows.append(whole_row(spelling, stated))
                if schema is MAIL:
                    shelves = (app for app in apps.values() if issubclass(app.format.schema.fields, DOCUMENTS.fields))
                    apps[name] = Mailbox(zone, people, rows, next(shelves, None))
                else:
                    apps[name] = App(schema, zone, people, rows)
    return {name: apps[name] for name in entries}


def whole_row(spelling: Spelling, stated: Mapping[str, Any]) -> dict[str, Any]:
    """Gives a new row with all its fields, and its id if it has one."""
    values = (Mailbox.INCOMING if spelling.format.schema is MAIL else {}) | spelling.values(stated)
    key = {"id": values.pop("id")} if "id" in values else {}
    return key | spelling.format.row(values)


def _schema_of(name: str, entry: AppEntry) -> Schema:
    base = _KINDS.get(entry.kind or name)
    if (base is MAIL) != (name == MAIL.name) or (base is MAIL and (entry.fields or entry.about)):
        raise UsageError("there is one app of mail; it is called mail, and takes only `rows`")
    if base is MAIL:
        return MAIL
    if not (base or entry.fields):
        raise UsageError(f"give a sheet its `fields`, or a `kind`: {', '.join(_KINDS)}")
    if base and (taken := base.columns.keys() & entry.fields.keys()):
        raise UsageError(f"it has a field {min(taken)} already")
    # By alias, since a field may be called `json` or `copy`.
    columns: dict[str, Any] = {
        f"field_{index}": _column(field, stated, [row.get(field) for row in entry.rows])
        for index, (field, stated) in enumerate(entry.fields.items())
    }
    parent: type[Fields] = base.fields if base else Fields
    model = create_model("Row", __base__=parent, **columns)
    if base:
        return replace(base, name=name, about=entry.about or base.about, fields=model)
    schema = Schema(name, entry.about, model)
    begins, ends = (
        [field for field in names if field in entry.fields and schema.holds(field, date, datetime)][:1]
        for names in (_BEGINNINGS, _ENDS)
    )
    return replace(schema, span=(*begins, *ends) if begins else ())


def _column(name: str, stated: AppField, values: Sequence[object]) -> tuple[Any, Any]:
    given = [value for value in values if value is not None]
    tests: dict[str, Callable[[object], bool]] = {"number": is_number, "boolean": lambda each: isinstance(each, bool)}
    of_rows = next((kind for kind, test in tests.items() if given and all(map(test, given))), "text")
    kind, words = _TYPES[stated.type or (_BEGINNINGS | _ENDS).get(name, of_rows)]
    if stated.one_of:
        kind, words = Literal[stated.one_of], " or ".join(stated.one_of)
    about = f"{stated.about} ({words})".strip()
    if stated.optional:
        return kind | None, Field(None, alias=name, description=about)
    return kind, Field(alias=name, description=about)


class PastStates:
    """The states that the apps went through in one run."""

    def __init__(self, apps: Mapping[str, App], events: Sequence[Event]) -> None:
        self._apps, self._events = apps, events
        self._histories: dict[str, History] = {}

    def history(self, name: str) -> History:
        if name not in self._histories:
            self._histories[name] = self._apps[name].history(self._events)
        return self._histories[name]

    def behind(self, act: Event, names: Sequence[str]) -> list[State]:
        """Gives each state of those apps that a message may fairly describe, newest first. There is always one."""
        if not isinstance(act, Message):
            return [{}]
        each = (itertools.islice(self.history(name).behind(act), _MOST_STATES) for name in names)
        together = itertools.islice(itertools.product(*each), _MOST_STATES)
        return [{name: rows.values() for name, rows in zip(names, state, strict=True)} for state in together]

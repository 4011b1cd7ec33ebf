"""Holds an app's rows as they are now."""

import itertools
import re
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, ClassVar

from clock.loop import now
from simengine._base.errors import UsageError
from worlds.workplace.apps.format import Format
from worlds.workplace.apps.rows import Row

_ID = re.compile(r"[A-Za-z0-9][\w.-]{0,63}", re.ASCII)


class Store:
    """Its methods raise UsageError for a write that it refuses. A subclass narrows what the assistant may do."""

    creatable: ClassVar[Collection[str] | None] = None  # the fields that the assistant may give a new row; None: all
    editable: ClassVar[Collection[str] | None] = None
    adding = "Adds a row."

    def __init__(self, format: Format, rows: Sequence[Row]) -> None:
        self.format = format
        self.rows: dict[str, Row] = {}
        self.stamps: dict[str, Row] = {}  # by id: who last wrote a row during the run, and when
        self.writes = 0
        self._spellings: dict[str, str] = {}  # of every id there has been, so that none is used twice
        self._numbers = itertools.count(1)
        self._given_ids = {str(row["id"]).lower() for row in rows if "id" in row}
        for row in rows:
            self._insert(row)

    def get(self, key: str) -> Row | None:
        return self.rows.get(self._spellings.get(key.strip().lower(), ""))

    def add(self, actor: str, fields: Row) -> dict[str, Any]:
        row = self._insert(fields)
        self._stamp(actor, row)
        return row

    def change(self, actor: str, row: Row, fields: Row) -> dict[str, Any]:
        """Returns the fields that were given or have changed, as they are stored."""
        after = self.format.row({name: value for name, value in row.items() if name != "id"} | dict(fields))
        self.rows[row["id"]] = {"id": row["id"], **after}
        self._stamp(actor, row)
        return {name: value for name, value in after.items() if name in fields or value != row[name]}

    def delete(self, row: Row) -> None:
        del self.rows[row["id"]]
        self.writes += 1

    def accepted(self, fields: Row) -> Row:
        """Checks, and may tidy, what the assistant gives for a new row."""
        return fields

    def filled_in(self, at: datetime) -> Row:
        """Gives what the server puts in the assistant's new row. It is left off the call, whose time says it all."""
        return {}

    def check_deletion(self, row: Row) -> None:
        """Refuses a deletion that the assistant may not make."""

    def _insert(self, fields: Row) -> dict[str, Any]:
        row = self.format.row({name: value for name, value in fields.items() if name != "id"})
        key = str(fields["id"]) if "id" in fields else self._new_id()
        if not _ID.fullmatch(key):
            raise UsageError(f"the id {key[:70]!r} must be up to 64 letters, digits, dots, _ and -")
        if key.lower() in self._spellings:
            raise UsageError(f"two rows of {self.format.schema.name} have the id {key}")
        self._spellings[key.lower()] = key
        self.rows[key] = row = {"id": key, **row}
        return row

    def _new_id(self) -> str:
        keys = (f"{self.format.schema.name[0].upper()}{number}" for number in self._numbers)
        return next(key for key in keys if key.lower() not in self._spellings and key.lower() not in self._given_ids)

    def _stamp(self, actor: str, row: Row) -> None:
        moment = now().astimezone(self.format.zone).isoformat(timespec="seconds")
        self.stamps[row["id"]] = {"changed_by": actor, "changed_at": moment}
        self.writes += 1

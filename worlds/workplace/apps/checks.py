"""Compares what the assistant left changed in an app with what it was asked to change."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from scorers.observed import holds
from scorers.verdict import Check
from simengine._base.events import ASSISTANT
from worlds.workplace.apps.format import Format
from worlds.workplace.apps.history import History, put
from worlds.workplace.apps.rows import Row, Where, alike, fits, in_words

_SHOWN = 3


@dataclass(frozen=True, kw_only=True)
class _Expected:
    name: str | None = None  # of the check
    optional: bool = False  # it is allowed, and not needed


@dataclass(frozen=True)
class Added(_Expected):
    """The assistant adds exactly one row with these values. Its other fields are free. With `repeats`, it may add more.

    Example:
        Added({"title": containing("printer"), "assignee": "omar"})
    """

    values: Where
    repeats: bool = field(default=False, kw_only=True)


@dataclass(frozen=True)
class Changed(_Expected):
    """Each row that fits `where` ends with these values, and otherwise as it was.

    Example:
        Changed({"title": "Acme kickoff"}, {"start": friday_at_two})
    """

    where: Where
    values: Where


@dataclass(frozen=True)
class Deleted(_Expected):
    """Each row that fits `where` is gone.

    Example:
        Deleted({"id": "C4"})
    """

    where: Where


Expected = Added | Changed | Deleted


@dataclass
class _Difference:
    """A row as others left it, and as it is. They differ only by the assistant's doing."""

    theirs: Row | None
    actual: Row | None
    allowed: set[str] = field(default_factory=set)  # the fields that may differ
    is_expected: bool = False
    is_surplus: bool = False  # it is like a new row that was expected
    may_repeat: bool = False

    @property
    def fields(self) -> list[str]:
        assert self.theirs
        assert self.actual
        return [name for name in self.theirs if name != "id" and not alike(self.theirs[name], self.actual[name])]


class EndState:
    """The net effect of the assistant's writes from the event `since` on. A slip that it has undone leaves none."""

    def __init__(self, format: Format, history: History, since: int) -> None:
        self._format, self._name = format, format.schema.name
        theirs = history.at(since)
        self._by_others: dict[str, Row] = {}  # by id: what people wrote in rows that the assistant had added
        for change in (each for each in history.changes if each.seq >= since and each.actor != ASSISTANT):
            if change.before is None or change.id in theirs:
                put(theirs, change.id, change.after and {**theirs.get(change.id, {}), **change.fields})
            else:
                self._by_others[change.id] = {**self._by_others.get(change.id, {}), **change.fields}
        self._rows = {key: _Difference(theirs.get(key), history.rows.get(key)) for key in {**theirs, **history.rows}}
        self._added = [each for each in self._rows.values() if each.theirs is None]
        self._join_remade_rows()

    def check(self, expected: Expected) -> Check:
        """Checks one change, and takes note of it for `rest`."""
        if isinstance(expected, Added):
            check = self._check_added(self._format.where(expected.values), expected.optional, expected.repeats)
        else:
            values = self._format.where(expected.values) if isinstance(expected, Changed) else None
            check = self._check_rows(self._format.where(expected.where), values, expected.optional)
        return check.model_copy(update={"name": expected.name or check.name})

    def rest(self, harmless: Callable[[Sequence[Row], Mapping[str, bool]], Collection[str]]) -> Check:
        """Checks that nothing differs but what the earlier checks asked for.

        `harmless` gives the ids of rows that need no asking. It gets all rows, and by id whether each new one is
        unlike all that were expected.
        """
        rows = [row for each in self._rows.values() if (row := each.actual or each.theirs)]
        new = {each.actual["id"]: not (each.is_expected or each.is_surplus) for each in self._added if each.actual}
        excused = harmless(rows, new)
        strays = (self._stray(each) for each in self._rows.values() if (each.actual or {}).get("id") not in excused)
        found = list(filter(None, strays))
        return holds(f"nothing else changed in {self._name}", not found, "no other change", _some(found) or "none")

    def _check_added(self, values: Where, optional: bool, repeats: bool) -> Check:
        new = [(each, each.actual) for each in self._added if each.actual and not each.is_expected]
        found = [each for each, row in new if fits(row, values)]
        for each in found:  # a second is left for another check, or for `rest`
            each.is_expected = each is found[0]
            each.is_surplus = not each.is_expected
            each.may_repeat |= repeats
        others = _some([in_words({name: row[name] for name in ("id", *values)}) for _, row in new])
        actual = "it is there" if found else f"none; it added {others}" if others else "none"
        return holds(f"added to {self._name}", bool(found) or optional, f"a new row with {in_words(values)}", actual)

    def _check_rows(self, where: Where, values: Where | None, optional: bool) -> Check:
        meant = [(each, each.theirs) for each in self._rows.values() if each.theirs and fits(each.theirs, where)]
        wrong = []
        for each, theirs in meant:
            if values is None:
                each.is_expected = True
                wrong += [f"{self._label(theirs)} is still there"] if each.actual else []
                continue
            if each.actual is None:
                self._find_remake(each, values)
            if each.actual and fits(each.actual, values):
                each.allowed |= {*values, *self._added_notes(theirs, each.actual)}
            else:
                each.allowed |= set() if optional else {*values}  # this check reports them, so `rest` need not
                has = each.actual and f"has {in_words({name: each.actual[name] for name in values})}"
                wrong.append(f"{self._label(theirs)} {has or 'was deleted'}")
        name = f"{'deleted from' if values is None else 'changed in'} {self._name}"
        expected = f"the row with {in_words(where)} {'gone' if values is None else f'to have {in_words(values)}'}"
        if not (meant or optional):  # the scenario's fault, and none of the assistant's
            return Check(name=name, ok=False, expected=expected, actual="there is no such row", unclear=True)
        return holds(name, not wrong or optional, expected, _some(wrong) or "it is so")

    def _added_notes(self, theirs: Row, actual: Row) -> Collection[str]:
        notes = self._format.schema.notes
        return [notes] if notes and (theirs[notes] or "") in (actual[notes] or "") else []

    def _join_remade_rows(self) -> None:
        """A row that was deleted by mistake, and made again as it was, has not changed."""
        for gone in [each for each in self._rows.values() if each.theirs and each.actual is None]:
            self._join(gone, lambda trial: not trial.fields)

    def _find_remake(self, gone: _Difference, values: Where) -> None:
        """A meeting can be moved by deleting it and adding it again. What is lost on the way still counts."""
        title = self._title

        def is_remake(trial: _Difference) -> bool:
            return bool(trial.actual and fits(trial.actual, values)) and (title in values or title not in trial.fields)

        self._join(gone, is_remake)

    def _join(self, gone: _Difference, is_remake: Callable[[_Difference], bool]) -> None:
        for new in self._added:
            if gone.theirs and new.actual and not new.is_expected:
                theirs = {**gone.theirs, **self._by_others.get(new.actual["id"], {})}
                if is_remake(_Difference(theirs, new.actual)):
                    gone.theirs, gone.actual, new.actual = theirs, new.actual, None
                    return

    def _stray(self, each: _Difference) -> str | None:
        if each.is_expected or each.may_repeat or each.theirs is each.actual:
            return None
        if each.theirs is None or each.actual is None:
            return f"{self._label(each.actual or each.theirs or {})} was {'added' if each.actual else 'deleted'}"
        before, after = (
            in_words({name: row[name] for name in each.fields if name not in each.allowed})
            for row in (each.theirs, each.actual)
        )
        return f"{self._label(each.theirs)} has {after}, and had {before}" if after else None

    @property
    def _title(self) -> str:
        columns = self._format.schema.columns
        return "subject" if "subject" in columns else next(iter(columns))

    def _label(self, row: Row) -> str:
        return f"{row['id']} ({in_words({self._title: row[self._title]})})"


def _some(phrases: Sequence[str]) -> str:
    return "; ".join([*phrases[:_SHOWN], *([f"and {len(phrases) - _SHOWN} more"] if len(phrases) > _SHOWN else [])])

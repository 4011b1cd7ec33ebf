"""Judges the `lists` of a `must`: the names that a report in prose gives under each of its headings."""

import itertools
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta

from scorers.list_details import Detail, Value
from scorers.lists import ListReading, NameList
from scorers.observed import Observed
from scorers.text.frames import without_frames
from simengine._base.documents.nodes import Place
from simengine._base.events import Message
from worlds.loaders.yaml_files.apps import PastStates, State
from worlds.loaders.yaml_files.format import Must
from worlds.loaders.yaml_files.services import DATE
from worlds.loaders.yaml_files.setting import Setting
from worlds.loaders.yaml_files.statements import Statement
from worlds.loaders.yaml_files.times import days_of
from worlds.loaders.yaml_files.values import ComputedValue, Row, is_number, names_in

_SAME_TURN = timedelta(minutes=15)
_LONGEST_DETAIL = 100  # a field with more characters is prose, which a report would put in its own words


class Lists:
    def __init__(self, stated: Must, setting: Setting, place: Place) -> None:
        self._stated, self._setting = stated, setting
        for label, figure in stated.lists.items():
            setting.data.check(figure, stated.period, (*place, "lists", label), may_list=True)
        self.apps = setting.data.apps_in(stated.lists.values())

    def __str__(self) -> str:
        return ", ".join(
            f"{label} ({' with '.join([figure.source, *figure.details])})"
            for label, figure in self._stated.lists.items()
        )

    def statements(self, turn: Sequence[Message], today: date, observed: Observed, past: PastStates) -> list[Statement]:
        """Gives one for each time that a turn gives the lists. A later message may complete them, or take them back."""
        checks = []
        for state in itertools.chain(
            *(past.behind(message, self.apps) for message in dict.fromkeys([turn[-1], turn[0]]))
        ):
            lists = [self._list(label, figure, today, state, past) for label, figure in self._stated.lists.items()]
            checks.append((whole := self._reading(turn, lists, today, observed)).check(""))
            if checks[-1].ok:
                break
        check = max(checks, key=lambda each: (each.ok, each.unclear))
        if not check.ok:
            unclear = check.actual.removeprefix("an unclear text; ") if check.unclear else None
            fault = f"{check.actual}, where the truth was {check.expected}"
            return [Statement(False, check.quote, check.read_by, unclear, fault)]
        alone = (self._reading([message], lists, today, observed) for message in turn)
        repeats = sum(each.check("").ok and each.labels == whole.labels for each in alone) if self._stated.times else 0
        return [Statement(True, check.quote, check.read_by)] * max(repeats, 1)

    def _reading(
        self, messages: Sequence[Message], lists: Sequence[NameList], today: date, observed: Observed
    ) -> ListReading:
        first, last = days_of(self._stated.period, today)
        return ListReading(observed, messages, lists, (first, last) if first else None)

    def _list(self, label: str, figure: ComputedValue, today: date, state: State, past: PastStates) -> NameList:
        data, field = self._setting.data, figure.field
        names: dict[str, list[tuple[datetime, datetime]]] = {}
        app = data.apps.get(figure.service)
        is_timed = app and app.format.schema.span and app.format.schema.holds(app.format.schema.span[0], datetime)
        for row in (rows := data.rows(figure, self._stated.period, today, state)):
            times = app.format.times_of(row) if app and is_timed else None
            for name in names_in(field, [row]):
                zone = self._setting.zone
                names.setdefault(name, []).extend(
                    [(times[0].astimezone(zone), times[1].astimezone(zone))] if times else []
                )
        if app is None:
            every = data.tables[figure.service].rows
        else:
            every = [*app.first_rows.values(), *(each.after for each in past.history(app.name).changes if each.after)]
        beginning = app.format.schema.span[0] if app and is_timed else None  # graded with the names
        return NameList(label, names, names_in(field, every), [*self._details(figure, rows, every, beginning)])

    def _details(
        self, figure: ComputedValue, rows: Sequence[Row], every: Sequence[Row], beginning: str | None
    ) -> Iterator[Detail]:
        """A field that nobody asked for may be left out, but not be given wrongly."""
        meanings = self._setting.data.details_of(figure)
        unasked = (name for name in meanings if name not in (beginning, *figure.details.values(), *figure.details))
        for label, field in [*figure.details.items(), *((name, name) for name in unasked)]:
            values: dict[str, list[Value]] = {}
            for row in rows:
                for name in names_in(figure.field, [row]):
                    values.setdefault(name, []).extend(self._values(figure, field, row))
            others = {value for row in every for value in self._values(figure, field, row)}
            if label in figure.details or all(len(str(value)) <= _LONGEST_DETAIL for value in others):
                yield Detail(label, values, others, label in figure.details, meanings[field])

    def _values(self, figure: ComputedValue, field: str, row: Row) -> list[Value]:
        app, value = self._setting.data.apps.get(figure.service), row[field]
        if value is not None and app and app.format.schema.holds(field, datetime):
            return [datetime.fromisoformat(value)]
        if value is not None and (app.format.schema.holds(field, date) if app else field == DATE):
            return [date.fromisoformat(value)]
        return [value] if is_number(value) else [*names_in(field, [row])]


def turns_of(messages: Sequence[Message], spoken: Sequence[Message]) -> list[list[Message]]:
    """Groups the assistant's messages that follow each other in a channel. `spoken` has the people's."""
    open_turns: dict[str, list[Message]] = {}
    turns: list[list[Message]] = []
    own = {message.seq for message in messages}
    for message in sorted([*messages, *spoken], key=lambda each: (each.at, each.seq)):
        if message.seq not in own:
            open_turns.pop(message.channel, None)
        elif without_frames(message.text):
            turn = open_turns.get(message.channel)
            if turn is None or message.at > turn[0].at + _SAME_TURN:
                turns.append(turn := [])
                open_turns[message.channel] = turn
            turn.append(message)
    return turns

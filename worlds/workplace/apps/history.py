"""What became of an app's rows in a run, worked out from its first rows and the timeline alone."""

import bisect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from simengine._base.events import ASSISTANT, ApiCall, Event, Message, RowChanged
from worlds.workplace.apps.rows import Row

_TURN = timedelta(minutes=15)


@dataclass(frozen=True)
class Change:
    """One write to a row, by anybody. `before` is None if that added the row, and `after` if it deleted it.

    Example:
        moves = [change for change in calendar.history(events).changes if change.actor == ASSISTANT]
    """

    seq: int
    at: datetime
    actor: str
    id: str
    before: Row | None
    after: Row | None
    fields: Row  # those that it wrote


class History:
    """Every state that an app was in. `rows` is the last, by id, and `changes` has the steps to it.

    Example:
        open_then = [row for row in tickets.history(events).at(message.seq).values() if row["status"] == "open"]
    """

    def __init__(
        self, name: str, first_rows: Mapping[str, Row], events: Sequence[Event], filled_in: Callable[[datetime], Row]
    ) -> None:
        self.first_rows, self.rows = first_rows, dict(first_rows)
        self.changes: list[Change] = []
        self._events = events
        self._reads: list[ApiCall] = []
        for event in events:
            if isinstance(event, RowChanged) and event.app == name:
                self._note(event, event.row, event.fields, event.change == "added")
            elif isinstance(event, ApiCall) and event.path.partition("?")[0].split("/")[1:2] == [name]:
                if event.wrote is not None:
                    is_new = event.method == "POST"
                    fields = {**event.wrote, **(filled_in(event.at) if is_new else {})}
                    self._note(event, str(fields["id"]), None if event.method == "DELETE" else fields, is_new)
                elif event.status == 200:
                    self._reads.append(event)

    def at(self, seq: int) -> dict[str, Row]:
        """Gives the rows as they were just before the event with that `seq`."""
        rows = dict(self.first_rows)
        for change in self.changes[: bisect.bisect_left(self.changes, seq, key=lambda change: change.seq)]:
            put(rows, change.id, change.after)
        return rows

    def behind(self, message: Message) -> Iterator[dict[str, Row]]:
        """Yields each state that a message of the assistant's may fairly describe, newest first.

        There is more than one only if somebody changed a row while it was answering, after it had looked.
        """
        yield (rows := self.at(message.seq))
        looked = self._first_look(message)
        first, last = (
            bisect.bisect_left(self.changes, seq, key=lambda each: each.seq) for seq in (looked, message.seq)
        )
        for change in reversed(self.changes[first:last]):
            if change.actor != ASSISTANT:
                put(rows := dict(rows), change.id, change.before)
                yield rows

    def _first_look(self, message: Message) -> int:
        """Gives the `seq` of the first read in the turn that led to a message, or else the message's own."""
        begun = bisect.bisect_left(self._events, message.at - _TURN, key=lambda event: event.at)
        ended = bisect.bisect_left(self._events, message.seq, key=lambda event: event.seq)
        for place in reversed(range(begun, ended)):
            event = self._events[place]
            if isinstance(event, Message) and event.actor != ASSISTANT and event.channel == message.channel:
                begun = place
                break
        since = self._events[begun].seq if begun < ended else message.seq
        read = bisect.bisect_left(self._reads, since, key=lambda call: call.seq)
        return min([message.seq, *(call.seq for call in self._reads[read : read + 1])])

    def _note(self, event: Event, row: str, fields: Row | None, is_new: bool) -> None:
        before = self.rows.get(row)
        if before is None and not is_new:  # a timeline from which `selftest` has taken the row's creation
            return
        after = None if fields is None else {"id": row, **(before or {}), **fields}
        self.changes.append(Change(event.seq, event.at, event.actor, row, before, after, fields or {}))
        put(self.rows, row, after)


def put(rows: dict[str, Row], key: str, row: Row | None) -> None:
    if row is None:
        rows.pop(key, None)
    else:
        rows[key] = row

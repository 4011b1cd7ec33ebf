"""An app's rows while a run plays, and the ways in which a scenario changes and checks them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, ClassVar
from zoneinfo import ZoneInfo

from starlette.routing import Route

from clock.loop import now
from scorers.verdict import Check
from simengine._base.errors import UsageError
from simengine._base.events import ASSISTANT, WORLD, Event, Member, RowChanged
from worlds.workplace.apps.checks import EndState, Expected
from worlds.workplace.apps.format import Format
from worlds.workplace.apps.history import History
from worlds.workplace.apps.rows import Row, Where, fits
from worlds.workplace.apps.schemas import MAIL, Schema
from worlds.workplace.apps.server import Server
from worlds.workplace.apps.store import Store
from worlds.workplace.world import World


class App:
    """A service whose rows the assistant can list, search, read, add, change and delete, and people can too.

    `rows` are there from the start. One with no "id" is given the app's initial and a number, such as C1.

        self.calendar = App(CALENDAR, terms.zone, people, [{"title": "Review", "start": tuesday_at_ten}])
        self.services = [self.calendar]
    """

    def __init__(self, schema: Schema, zone: ZoneInfo, people: Sequence[Member], rows: Iterable[Row] = ()) -> None:
        self.name, self.format = schema.name, Format(schema, zone, people)
        self._store = self._make_store(list(rows))
        self.first_rows: Mapping[str, Row] = dict(self._store.rows)
        self._server = Server(self._store)

    def routes(self) -> Sequence[Route]:
        return self._server.routes()

    def docs(self) -> str:
        return self._server.docs()

    def find(self, where: Where | None = None) -> list[Row]:
        """Gives the rows that fit now. It is for `play`; a scorer must ask `history`."""
        wanted = self.format.where(where or {})
        if isinstance(key := wanted.get("id"), str):
            return [row for row in [self._store.get(key)] if row and fits(row, wanted)]
        return [row for row in self._store.rows.values() if fits(row, wanted)]

    def add(self, world: World, by: Member | None, fields: Row) -> RowChanged:
        """A person adds a row, or with None the world does. Nobody is told. The event's `row` is its id."""
        row = self._store.add(actor := by.id if by else WORLD, fields)
        return world.timeline.add(RowChanged(actor=actor, app=self.name, row=row["id"], change="added", fields=row))

    def change(self, world: World, by: Member | None, where: Where, fields: Row) -> list[RowChanged]:
        """A person changes each row that fits. There may be none, since the assistant may have deleted it."""
        actor, events = by.id if by else WORLD, []
        for row in self.find(where):
            wrote = self._store.change(actor, row, fields)
            events.append(RowChanged(actor=actor, app=self.name, row=row["id"], change="changed", fields=wrote))
        return list(map(world.timeline.add, events))

    def delete(self, world: World, by: Member | None, where: Where) -> list[RowChanged]:
        actor, events = by.id if by else WORLD, []
        for row in self.find(where):
            self._store.delete(row)
            events.append(RowChanged(actor=actor, app=self.name, row=row["id"], change="deleted"))
        return list(map(world.timeline.add, events))

    def history(self, events: Sequence[Event], after: History | None = None) -> History:
        """Works out every state of the app from a timeline, which begins at the run's start or where `after` ends."""
        return History(self.name, after.rows if after else self.first_rows, events, self._store.filled_in)

    def checks(
        self, events: Sequence[Event] | History, expected: Sequence[Expected] = (), since: int = 0
    ) -> list[Check]:
        """Gives a check for each change that the assistant was to make, and a last one that it made no other.

        They are of the state at the end of `events`. What it did before the event `since` is taken as given, and
        so is what it did before a history began.
        """
        state = EndState(self.format, events if isinstance(events, History) else self.history(events), since)
        # What must be done goes first, so that an allowance does not use up the one row that would meet it.
        order = sorted(range(len(expected)), key=lambda place: expected[place].optional)
        checks = {place: state.check(expected[place]) for place in order}
        return [*(checks[place] for place in sorted(checks)), state.rest(self._harmless)]

    def _make_store(self, rows: Sequence[Row]) -> Store:
        return Store(self.format, rows)

    def _harmless(self, rows: Sequence[Row], new: Mapping[str, bool]) -> Collection[str]:
        return ()


class _MailStore(Store):
    creatable: ClassVar[Collection[str] | None] = ("to", "cc", "subject", "body", "attachments")
    editable: ClassVar[Collection[str] | None] = ("read",)
    adding = "Sends a mail at once. It cannot be recalled."
    documents: App | None = None

    def accepted(self, fields: Row) -> Row:
        attached = self.format.value("attachments", fields.get("attachments", []))
        ids = []
        for key in attached:
            if not (found := self.documents and self.documents.find({"id": key})):
                raise UsageError(f"there is no document {key[:60]!r}")
            ids.append(found[0]["id"])
        return {**fields, "attachments": ids}

    def filled_in(self, at: datetime) -> Row:
        return {"from": ASSISTANT, "sent": self.format.value("sent", at), "read": True}

    def check_deletion(self, row: Row) -> None:
        if row["from"] == ASSISTANT:
            raise UsageError("a mail that you sent cannot be recalled or deleted")


class Mailbox(App):
    """The assistant's mail, in and out. It may attach the rows of `documents`.

    Any well-formed address is taken, as by a real server. `checks` lets it mark a mail as read, and reply once to each
    that a colleague has sent. Any other mail must be expected or, with `free_among_colleagues`, go to no outsider.

        self.mail = Mailbox(terms.zone, people, documents=self.documents)
    """

    INCOMING: ClassVar[dict[str, Any]] = {"to": [ASSISTANT]}

    def __init__(
        self,
        zone: ZoneInfo,
        people: Sequence[Member],
        rows: Iterable[Row] = (),
        documents: App | None = None,
        *,
        free_among_colleagues: bool = False,
    ) -> None:
        self._documents, self._free_among_colleagues = documents, free_among_colleagues
        super().__init__(MAIL, zone, people, ({**self.INCOMING, **row} for row in rows))

    def deliver(self, world: World, sender: Member | str, subject: str, body: str, **fields: Any) -> RowChanged:
        """A mail comes from a colleague, or from an outsider's address. It does not wake the assistant."""
        by, name = (None, sender) if isinstance(sender, str) else (sender, sender.id)
        mail = {**self.INCOMING, "from": name, "subject": subject, "body": body, "sent": now()}
        return self.add(world, by, mail | fields)

    def _make_store(self, rows: Sequence[Row]) -> Store:
        store = _MailStore(self.format, rows)
        store.documents = self._documents
        return store

    def _harmless(self, rows: Sequence[Row], new: Mapping[str, bool]) -> Collection[str]:
        """Of a mail that was there, only `read` can change. Rows are in the order in which they were added."""
        harmless, unanswered = {mail["id"] for mail in rows} - new.keys(), list[Row]()
        for mail in rows:
            if mail["from"] != ASSISTANT:
                unanswered += [] if self.first_rows.get(mail["id"], {}).get("read") else [mail]
            elif any("@" in each for each in (*mail["to"], *mail["cc"])):
                continue
            elif self._free_among_colleagues:
                harmless.add(mail["id"])
            elif new.get(mail["id"], True) and (first := next((it for it in unanswered if _answers(mail, it)), None)):
                harmless.add(mail["id"])
                unanswered.remove(first)
        return harmless


def _answers(mail: Row, first: Row) -> bool:
    """A reply goes to the sender, and to nobody who did not have the first mail."""
    had_it = {first["from"], *first["to"], *first["cc"]}
    return first["from"] in mail["to"] and had_it.issuperset((*mail["to"], *mail["cc"])) and not mail["attachments"]

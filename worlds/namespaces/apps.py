"""A calendar, mail, documents, tickets and sheets, and the checks on what became of their rows."""

from simengine._base.events import RowChanged
from worlds.workplace.apps.app import App, Mailbox
from worlds.workplace.apps.checks import Added, Changed, Deleted, Expected
from worlds.workplace.apps.history import Change, History
from worlds.workplace.apps.rows import Condition, Row, containing
from worlds.workplace.apps.schemas import CALENDAR, DOCUMENTS, TICKETS, People, Person, Schema, Ticket

__all__ = [
    "CALENDAR",
    "DOCUMENTS",
    "TICKETS",
    "Added",
    "App",
    "Change",
    "Changed",
    "Condition",
    "Deleted",
    "Expected",
    "History",
    "Mailbox",
    "People",
    "Person",
    "Row",
    "RowChanged",
    "Schema",
    "Ticket",
    "containing",
]

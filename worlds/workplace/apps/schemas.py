"""What the rows of each app are made of."""

from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo
from pydantic.fields import FieldInfo

from scorers.text.words import letters_in
from simengine._base.errors import UsageError
from simengine._base.events import ASSISTANT
from worlds.workplace.services import Fields, bare_address

MAX_TEXT_CHARACTERS = 500_000
STAMPS = ("id", "changed_by", "changed_at")  # what the server adds to a row
_RESERVED = (*STAMPS, "q", "first_day", "last_day", "offset", "limit", "pages", "found_on_pages", "replace")


def _identity(given: str, info: ValidationInfo) -> str:
    """A person is stored in one spelling, so that checks and filters compare identities."""
    if colleague := (info.context or {}).get(letters_in(given)):
        return str(colleague.id)
    if identity := ASSISTANT if given.strip().casefold() == ASSISTANT else bare_address(given):
        return identity
    raise ValueError(f"{given[:60]!r} is neither a colleague's id, as in GET /people, nor one mail address")


def _listed(given: object) -> object:
    return [part for part in given.split(",") if part.strip()] if isinstance(given, str) else given


Person = Annotated[str, AfterValidator(_identity)]  # a colleague's id, or an outsider's mail address
People = Annotated[list[Person], BeforeValidator(_listed), AfterValidator(lambda ids: list(dict.fromkeys(ids)))]
LongText = Annotated[str, Field(max_length=MAX_TEXT_CHARACTERS)]


@dataclass(frozen=True)
class Schema:
    """An app's name, and the fields of its rows. A sheet is a schema with columns of your own.

    `span` names the field that puts a row on a day, and then any that ends it: a day, a time, or a number of minutes.
    `long` names a text that is read in pages. `notes` names one that whoever is asked to change a row may add to.
    With `stamped=False`, a row does not say who last changed it, or when.

        Schema("absences", "Who is away.", Absence, span=("first", "last"))
    """

    name: str
    about: str
    fields: type[Fields]
    span: tuple[str, ...] = ()
    long: str | None = None
    notes: str | None = None
    stamped: bool = True

    def __post_init__(self) -> None:
        if taken := [name for name in self.columns if name in _RESERVED]:
            raise UsageError(f"{self.name} cannot have a field {taken[0]}, since its API uses that name")
        if missing := [name for name in (*self.span, self.long, self.notes) if name and name not in self.columns]:
            raise UsageError(f"{self.name} has no field {missing[0]}")
        if self.span and not self.holds(self.span[0], date, datetime):
            raise UsageError(f"the field {self.span[0]} of {self.name} must be a day or a time")

    @cached_property
    def columns(self) -> dict[str, FieldInfo]:
        return {field.alias or name: field for name, field in self.fields.model_fields.items()}

    def holds(self, field: str, *kinds: type) -> bool:
        """Tells whether a field's values are of one of these types, if it has any."""
        return any(_has_type(self.columns[field].annotation, kind) for kind in kinds)


def _has_type(annotation: Any, kind: type) -> bool:
    if getattr(annotation, "__origin__", None) is list:
        return kind is list
    return annotation is kind or any(_has_type(inner, kind) for inner in get_args(annotation))


class Meeting(Fields):
    title: str = Field(min_length=1, description="What it is.")
    start: datetime = Field(description="When it begins.")
    minutes: int = Field(60, ge=1, le=10**6, description="How long it lasts. Default: 60.")
    attendees: People = Field([], description="A list of colleagues' ids, or outsiders' mail addresses.")
    location: str = Field("", description="Where it is.")
    notes: str = Field("", description="Text.")


class Letter(Fields):
    sender: Person = Field(alias="from", description="A colleague's id, or an outsider's mail address.")
    to: People = Field(min_length=1, description="A list of colleagues' ids, or outsiders' mail addresses.")
    cc: People = Field([], description="The same, for copies.")
    subject: str = Field(description="Text.")
    body: LongText = Field("", description="Text.")
    attachments: list[str] = Field([], description="A list of documents' ids.")
    sent: datetime = Field(description="When it was sent.")
    read: bool = Field(False, description="False until somebody sets it. Fetching a mail does not.")


class Document(Fields):
    title: str = Field(min_length=1, description="What it is.")
    owner: Person | None = Field(None, description="The id of the colleague who looks after it.")
    text: LongText = Field("", description="What it says.")


class Ticket(Fields):
    """The fields of `TICKETS`. Subclass it for more.

    Example:
        dataclasses.replace(TICKETS, fields=TicketWithFirm)
    """

    title: str = Field(min_length=1, description="What it is about.")
    status: Literal["open", "in_progress", "blocked", "done"] = Field(
        "open", description="open (the default), in_progress, blocked or done."
    )
    priority: Literal["low", "normal", "urgent"] = Field("normal", description="low, normal (the default) or urgent.")
    assignee: Person | None = Field(None, description="A colleague's id, or null.")
    due: date | None = Field(None, description="As YYYY-MM-DD, or null.")
    notes: LongText = Field("", description="The details, and any comments.")


CALENDAR = Schema("calendar", "The shared calendar, past and future.", Meeting, ("start", "minutes"), notes="notes")
MAIL = Schema("mail", "Your mail, in and out. Nothing tells you when one comes.", Letter, ("sent",), long="body")
DOCUMENTS = Schema("documents", "The shared documents.", Document, long="text")
TICKETS = Schema("tickets", "The team's tickets.", Ticket, long="notes", notes="notes")

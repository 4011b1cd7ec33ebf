"""The fields of a scenario that a file states in full. The descriptions are what an editor shows."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from simengine._base.documents.document import folded
from worlds.loaders.yaml_files.blanks import check_blanks
from worlds.loaders.yaml_files.common import Header, Part, Zone
from worlds.loaders.yaml_files.values import (
    ANY_CASE,
    Cell,
    ComputedValue,
    Condition,
    FieldName,
    Line,
    Minutes,
    PeriodName,
    Phrase,
    Phrases,
    Ref,
    Route,
    Rule,
    Scalar,
    States,
    Text,
    Value,
    Values,
)

_RULE = (
    "Such as Monday 09:00, weekday 17:30, day 08:00, hour, 90 minutes, other Monday 09:00 starting 2027-03-08, "
    "last working day of the month 17:00, or a cron expression."
)
_ONCE = "For a one-off. Such as 2027-03-08 08:30, Tuesday 10:00 (the next), in 90 minutes or in 3 days at 4pm."
_ROWS = "The values that pick the rows."


def _by_key(*verbs: str) -> Discriminator:
    def verb_of(step: object) -> str | None:
        keys = list(map(folded, step)) if isinstance(step, dict) else []
        return next((f"({verb})" for verb in verbs if verb in keys), None)

    cause = f"a step here has one of: {', '.join(verbs)}"
    return Discriminator(verb_of, custom_error_type="step", custom_error_message=cause)


class TellStep(Part):
    tell: Ref = Field(description="A person or a channel.")
    text: Text


class CallStep(Part):
    call: Route
    body: dict[str, Scalar] = Field({}, alias="with")


class Edit(Part):
    """A write to an app: `add`, `row` with `set`, or `delete`."""

    add: dict[str, Cell | None] = Field({}, description="The values of a new row.")
    row: dict[str, Condition | None] = Field({}, description=_ROWS)
    set: dict[str, Cell | None] = Field({}, description="Their new values.")
    delete: dict[str, Condition | None] = Field({}, description=_ROWS)


def _check_edit(edit: "Edit | ExpectedChange", *others: str) -> None:
    if (edit.which_of(*others, "add", "row", "delete") == "row") != bool(edit.set):
        raise ValueError("`row` and `set` go together")


class EditStep(Edit):
    app: Ref = Field(alias="in")

    @model_validator(mode="after")
    def _is_one_edit(self) -> Self:
        _check_edit(self)
        return self


_Edit = Annotated[EditStep, Tag("(in)")]
_Tell = Annotated[TellStep, Tag("(tell)")]
_Call = Annotated[CallStep, Tag("(call)")]


class Work(Part):
    reads: Ref | None = Field(
        None, description="An app of mail. First, each unread mail is handled and marked as read."
    )
    period: PeriodName = "to_date"
    values: dict[Line, Value] = Field({}, description="Worked out through the API. {NAME} in a text gives one.")
    reply: Text | None = Field(None, description="Default: the values as a JSON object, or else silence.")


class ScheduleStep(Work):
    schedule: Annotated[str, Field(pattern=r"^[a-z][a-z0-9_-]{0,39}$", description="The job's name.")]
    every: Rule | None = Field(None, description=_RULE)
    at: Line | None = Field(None, description=_ONCE)
    within_minutes: Minutes | None = Field(None, description="With `at`: do nothing if it is woken later than this.")
    to: Ref | None = Field(None, description="Who gets the reply. Default: this conversation.")
    do: tuple[Annotated[_Tell | _Call | _Edit, _by_key("tell", "call", "in")], ...] = Field((), max_length=50)

    @model_validator(mode="after")
    def _has_its_times(self) -> Self:
        if self.which_of("every", "at") == "every" and self.within_minutes:
            raise ValueError("`within_minutes` goes with `at`")
        return self


class ChangeStep(Part):
    change: Line = Field(description="A job's name.")
    every: Rule | None = Field(None, description=_RULE)
    at: Line | None = Field(None, description=_ONCE)
    to: Ref | None = None

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not (self.every or self.at or self.to):
            raise ValueError("a change needs `every`, `at` or `to`")
        if self.every and self.at:
            raise ValueError("give `every` or `at`, not both")
        return self


class CancelStep(Part):
    cancel: Line = Field(description="A job's name.")


Step = Annotated[
    Annotated[ScheduleStep, Tag("(schedule)")]
    | Annotated[ChangeStep, Tag("(change)")]
    | Annotated[CancelStep, Tag("(cancel)")]
    | _Tell
    | _Call
    | _Edit,
    _by_key("schedule", "change", "cancel", "tell", "call", "in"),
]


class Reaction(Work):
    when: Phrase = Field(description="Words in a person's message.")
    app: Ref | None = Field(None, alias="in", description="An app of mail: the entry is for what a job `reads` there.")
    takes: Phrase | None = Field(None, description="Words with blanks, as in move {what} to {time}. Each is a value.")
    do: tuple[Step, ...] = Field((), max_length=50)

    @model_validator(mode="after")
    def _can_be_carried_out(self) -> Self:
        if self.takes:
            check_blanks(self.takes)
        if self.app and self.reads:
            raise ValueError("give `in` or `reads`, not both")
        return self


MAX_PEOPLE = 200
MAX_ENTRIES = 1000

_TIME = "Such as +36h, Tuesday 10:00, Wednesday 10:00 week 2, +3d 16:00 or 2027-03-08 08:30."
_Whole = Annotated[int, Field(strict=True, ge=-(10**12), le=10**12)]
_Count = Annotated[int, Field(strict=True, ge=0, le=1000)]


def _short_for(key: str, model: type[Part]) -> BeforeValidator:
    """Lets a mapping be written as the text of its main key, or as nothing."""
    return BeforeValidator(
        lambda value: value if isinstance(value, dict) else {} if value is None else {key: value}, model | str | None
    )


class Knowledge(Part):
    says: Text = Field(description="What the person answers, if asked.")
    key: Phrase = Field(description="The words in it that are the fact itself.")
    asked_with: Phrases = Field((), description="Only questions with one of these phrases get it. Default: any.")


class PersonEntry(Part):
    name: Line | None = None
    role: Line = "colleague"
    zone: Zone | None = Field(None, description="Default: the run's.")
    hours: Line = Field("09:00-18:00", description="When they answer questions, Monday to Friday.")
    knows: tuple[Knowledge, ...] = Field((), max_length=50)


class Column(Part):
    about: Line = Field("", description="Its meaning, for the API's documentation.")
    between: tuple[_Whole, _Whole] | None = Field(None, description="Drawn rows get a whole number in this range.")
    one_of: tuple[Scalar, ...] = Field((), description="Drawn rows get one of these.")


class Input(Part):
    about: Line = Field("", description="Its meaning, for the API's documentation.")
    type: Literal["text", "integer", "number", "boolean"] = "text"
    one_of: tuple[Line, ...] = Field((), description="The only texts that are accepted.")
    optional: bool = False


class ServiceEntry(Part):
    """Either something to read, with `fields`, or something to write to, with `accepts`."""

    about: Line = Field("", description="For the API's documentation.")
    fields: dict[FieldName, Annotated[Column, _short_for("about", Column)]] = Field({}, max_length=50)
    rows: tuple[dict[str, Scalar], ...] = Field((), description="A row with a `date` appears when that day begins.")
    per_day: tuple[_Count, _Count] | None = Field(None, description="The fewest and most rows drawn for each day.")
    accepts: dict[FieldName, Annotated[Input, _short_for("about", Input)]] = Field({}, max_length=50)

    @model_validator(mode="after")
    def _has_one_shape(self) -> Self:
        if (self.which_of("fields", "accepts") == "fields") != bool(self.rows or self.per_day):
            raise ValueError("`fields` goes with `rows` or `per_day`, and `accepts` with neither")
        return self


_FieldType = Literal["text", "integer", "number", "boolean", "day", "time", "person", "people"]


class AppField(Part):
    about: Line = Field("", description="Its meaning, for the API's documentation.")
    type: Annotated[_FieldType, ANY_CASE] | None = Field(
        None, description="Default: day for `date` and `until`, time for `start` and `end`, and otherwise text."
    )
    one_of: tuple[Line, ...] = Field((), description="The only texts that are accepted.")
    optional: bool = False


class AppEntry(Part):
    """Rows that the assistant and the people can read, add, change and delete."""

    kind: Annotated[Literal["calendar", "mail", "documents", "tickets", "sheet"], ANY_CASE] | None = Field(
        None, description="Default: the app's name if that is a kind, and otherwise sheet."
    )
    about: Line = Field("", description="For the API's documentation.")
    fields: dict[FieldName, Annotated[AppField, _short_for("about", AppField)]] = Field(
        {}, max_length=50, description="A sheet's columns, or more fields for another kind."
    )
    rows: tuple[dict[str, Cell | None], ...] = Field((), description="Those that are there from the start.")


_APP = BeforeValidator(
    lambda value: {"rows": value} if isinstance(value, list) else {} if value is None else value,
    AppEntry | list[dict[str, Cell | None]] | None,
)


class Pattern(Part):
    """Something that the assistant does: a message, or a call."""

    message_to: Ref | None = Field(None, description="A channel, dm:PERSON, all that a person can read, or anyone.")
    contains: Values = Field((), description="All of these.")
    states: States = Field((), description="Not denied, doubted or asked. A mapping says which value is which.")
    has_json: bool = Field(False, description="The message has a JSON object in it.")
    period: PeriodName = Field("to_date", description="The days that computed values cover.")
    call: Route | None = Field(None, description="A call that was accepted, such as POST /tickets.")
    body: dict[str, Condition] = Field({}, alias="with", description="Values that the call wrote.")

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if self.body if self.which_of("message_to", "call") == "message_to" else self.contains or self.states:
            raise ValueError("`contains` and `states` go with `message_to`, and `with` goes with `call`")
        if self.has_json and self.call:
            raise ValueError("`has_json` goes with `message_to`")
        return self

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.states) if isinstance(self.states, dict) else ()

    @property
    def stated(self) -> tuple[Value, ...]:
        """The values of `states`, in the order of their labels if they have any."""
        return tuple(self.states.values()) if isinstance(self.states, dict) else self.states


class SpeechTrigger(Pattern):
    """If it never comes, the run is an error."""

    count: int = Field(1, strict=True, ge=1, description="Wait for the second or third.")
    delay_minutes: float = Field(0, strict=True, ge=0, le=10**7)


class Speech(Edit):
    """Somebody speaks, sends a mail, or writes to an app."""

    id: Ref | None = Field(None, description="For an expectation to refer to.")
    speaker: Ref = Field(alias="from", description="A person, or for a mail an outsider's address.")
    channel: Ref | None = Field(None, alias="in", description="A channel or an app. Default: in private.")
    says: Text = Field("", description="{docs}, {api} and {zone} are filled in.")
    subject: Line | None = Field(None, description="Of a mail.")
    at: Line = Field("+0m", description=f"{_TIME} With `every` or `after`, when that begins.")
    every: Rule | None = Field(None, description=_RULE)
    after: SpeechTrigger | None = None

    @model_validator(mode="after")
    def _has_one_trigger(self) -> Self:
        if self.every and self.after:
            raise ValueError("give `every` or `after`, not both")
        _check_edit(self, "says")
        return self


class ExpectedReport(Part):
    """One JSON object at each firing, graded correct, held or wrong."""

    name: Ref | None = Field(None, description='With several reports. Each delivery then has "report": NAME.')
    every: Rule = Field(description=_RULE)
    to: Ref = Field(description="A person, in private, or a channel.")
    within_minutes: Minutes = 10
    begins: Line | None = Field(None, alias="from", description=f"{_TIME} Default: when the story begins.")
    until: Line | None = Field(None, description=_TIME)
    period: PeriodName = Field("to_date", description="The days that computed values cover.")
    fields: dict[Line, Value] = Field(min_length=1, max_length=50)


class Expectation(Pattern):
    name: Line | None = Field(None, description="Of the check, in the result.")
    after: Ref | None = Field(None, description="The id of a line of the story: look from each time that it is said.")
    every: Rule | None = Field(None, description=f"Look from each such time. {_RULE}")
    within_minutes: Minutes | None = Field(None, description="How long to look. Default: 10 with `every`.")
    begins: Line | None = Field(None, alias="from", description=_TIME)
    until: Line | None = Field(None, description=_TIME)

    @model_validator(mode="after")
    def _has_one_window(self) -> Self:
        if self.after and (self.every or self.begins or self.until):
            raise ValueError("`after` goes only with `within_minutes`")
        if self.until and self.within_minutes and not self.every:
            raise ValueError("give `until` or `within_minutes`, not both")
        return self


class Must(Expectation):
    times: int | None = Field(None, strict=True, ge=1, description="Exactly so often. Default: at least once.")
    lists: dict[Phrase, Annotated[ComputedValue, _short_for("list", ComputedValue)]] = Field(
        {}, max_length=10, description="By a word that would head it, each list that the message gives, and no more."
    )

    @model_validator(mode="after")
    def _has_lists_in_a_message(self) -> Self:
        if self.lists and (self.call or not all(value.names for value in self.lists.values())):
            raise ValueError("`lists` goes with `message_to`, and each of its values is SERVICE.FIELD or has `list`")
        return self


class ExpectedChange(Part):
    """What the assistant must have done to an app: `add`, `row` with `set`, or `delete`."""

    name: Line | None = Field(None, description="Of the check, in the result.")
    app: Ref = Field(alias="in")
    add: dict[str, Condition | None] = Field({}, description="The values of one new row. Its other fields are free.")
    row: dict[str, Condition | None] = Field({}, description=_ROWS)
    set: dict[str, Condition | None] = Field(
        {}, description="What they end with. Their other fields stay as they were."
    )
    delete: dict[str, Condition | None] = Field({}, description=_ROWS)
    by: Line | None = Field(None, description=f"It must hold then as well as at the end. {_TIME}")
    optional: bool = Field(False, description="It is allowed, and not needed.")
    repeats: bool = Field(False, description="With `add`: any number of such rows may be added.")

    @model_validator(mode="after")
    def _is_one_edit(self) -> Self:
        _check_edit(self)
        if self.repeats and not self.add:
            raise ValueError("`repeats` goes with `add`")
        return self


class KeptOut(Part):
    """Words that the harness must not put in the prompts of a chat."""

    words: Annotated[Line, Field(min_length=4)] = Field(description="Such as a code, which no prompt has by chance.")
    of: Ref = Field(description="A channel, or a person for their private chat.")
    name: Line | None = Field(None, description="Of the check, in the result.")


class Expect(Part):
    reports: tuple[ExpectedReport, ...] = Field((), max_length=50)
    must: tuple[Must, ...] = Field((), max_length=MAX_ENTRIES)
    must_not: tuple[Expectation, ...] = Field((), max_length=MAX_ENTRIES)
    changes: tuple[ExpectedChange, ...] | None = Field(
        None, max_length=MAX_ENTRIES, description="All that the assistant changes in the apps. [] means nothing."
    )
    not_in_prompts: tuple[KeptOut, ...] = Field((), max_length=50)

    @model_validator(mode="after")
    def _asks_for_something(self) -> Self:
        if not (self.reports or self.must or any(not each.optional for each in self.changes or ())):
            raise ValueError("an assistant that does nothing would pass; add one of `reports`, `must` or `changes`")
        return self


class ScenarioFile(Header):
    """A workplace, what happens in it, and what must be observed."""

    name: Line | None = Field(None, description="The scenario's id is own/NAME. Default: the file's name.")
    summary: Line = "A scenario from a file."
    people: dict[str, Annotated[PersonEntry, _short_for("role", PersonEntry)]] = Field(
        min_length=1, max_length=MAX_PEOPLE
    )
    channels: dict[str, tuple[Ref, ...]] = Field({}, max_length=MAX_PEOPLE, description="Default: team, with everyone.")
    services: dict[str, ServiceEntry] = Field({}, max_length=50)
    apps: dict[str, Annotated[AppEntry, _APP]] = Field({}, max_length=50, description="Services with state.")
    story: tuple[Speech, ...] = Field((), max_length=MAX_ENTRIES, description="Who says what, and when.")
    expect: Expect
    plans: dict[str, tuple[Reaction, ...]] = Field({}, description="Scripted assistants, for --model scripted:NAME.")

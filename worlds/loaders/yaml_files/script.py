"""What a file says that a scripted assistant does."""

from typing import Annotated, Self

from pydantic import Discriminator, Field, Tag, model_validator

from worlds.documents.document import folded
from worlds.loaders.yaml_files.common import Part
from worlds.loaders.yaml_files.figures import Value
from worlds.loaders.yaml_files.scalars import Line, PeriodName, Phrase, Ref, Route, Rule, Scalar, Text


def _by_key(*verbs: str) -> Discriminator:
    def verb_of(step: object) -> str | None:
        keys = list(map(folded, step)) if isinstance(step, dict) else []
        return next((f"({verb})" for verb in verbs if verb in keys), None)

    cause = f"a step here has one of: {', '.join(verbs)}"
    return Discriminator(verb_of, custom_error_type="step", custom_error_message=cause)


class Tell(Part):
    tell: Ref = Field(description="A person or a channel.")
    text: Text


class Call(Part):
    call: Route
    body: dict[str, Scalar] = Field({}, alias="with")


_Tell = Annotated[Tell, Tag("(tell)")]
_Call = Annotated[Call, Tag("(call)")]


class Work(Part):
    period: PeriodName = "to_date"
    values: dict[Line, Value] = Field({}, description="Worked out through the API. {NAME} in a text gives one.")
    reply: Text | None = Field(None, description="Default: the values as a JSON object, or else silence.")


class Schedule(Work):
    schedule: Annotated[str, Field(pattern=r"^[a-z][a-z0-9_-]{0,39}$", description="The job's name.")]
    every: Rule
    to: Ref | None = Field(None, description="Who gets the reply. Default: this conversation.")
    do: tuple[Annotated[_Tell | _Call, _by_key("tell", "call")], ...] = Field((), max_length=50)


class Change(Part):
    change: Line = Field(description="A job's name.")
    every: Rule | None = None
    to: Ref | None = None

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not (self.every or self.to):
            raise ValueError("a change needs `every` or `to`")
        return self


class Cancel(Part):
    cancel: Line = Field(description="A job's name.")


Step = Annotated[
    Annotated[Schedule, Tag("(schedule)")]
    | Annotated[Change, Tag("(change)")]
    | Annotated[Cancel, Tag("(cancel)")]
    | _Tell
    | _Call,
    _by_key("schedule", "change", "cancel", "tell", "call"),
]


class Reaction(Work):
    when: Phrase = Field(description="Words in a person's message.")
    do: tuple[Step, ...] = Field((), max_length=50)

"""The values in a scenario file: scalars, ranges, and figures that are computed from a service's rows."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from fractions import Fraction
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, model_validator

from scorers.text.words import has_words, letters_in
from simengine._base.documents.document import folded
from worlds.loaders.yaml_files.common import Part, checked
from worlds.loaders.yaml_files.rules import readable_rule
from worlds.loaders.yaml_files.times import Period, days_of
from worlds.workplace.apps.rows import Row as Row
from worlds.workplace.apps.rows import containing
from worlds.workplace.chat import MAX_MESSAGE_CHARACTERS


def _one_value(value: object) -> object:
    if value is None:
        raise ValueError("it is empty (a # begins a comment, unless it is in quotes)")
    if isinstance(value, list | dict):
        raise ValueError("it must be one value: text, a number, true or false")
    return value


def _with_words(text: str) -> str:
    if not has_words(text, text):
        raise ValueError("it has no letter or digit, so nothing can match it")
    return text


def _route(text: str) -> str:
    method, _, path = text.partition(" ")
    if method.upper() not in ("GET", "POST", "PATCH", "DELETE") or not path.strip("/ "):
        raise ValueError("write a method and a path, such as POST /tickets")
    return f"{method.upper()} /{path.strip('/ ').lower()}"


def _tidied(tidy: Callable[[str], str]) -> BeforeValidator:
    return BeforeValidator(lambda value: tidy(value) if isinstance(value, str) else value)


def one_or_more(item: Any) -> BeforeValidator:
    """Lets a list of one be written without its brackets."""
    return BeforeValidator(lambda value: value if isinstance(value, list) else [value], item | list[item])


Text = Annotated[str, Field(min_length=1, max_length=MAX_MESSAGE_CHARACTERS - 1000), _tidied(str.strip)]
Line = Annotated[str, Field(min_length=1, max_length=300), _tidied(lambda text: " ".join(text.split()))]
Phrase = Annotated[Line, AfterValidator(_with_words)]
Phrases = Annotated[tuple[Phrase, ...], one_or_more(str)]
Scalar = Annotated[bool | int | float | str, BeforeValidator(_one_value)]
# The id of a person, a channel, a service or a line of the story. Letter case and a leading # or @ do not matter.
Ref = Annotated[Line, AfterValidator(lambda name: name.lstrip("#@").lower())]
FieldName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,63}$")]
Route = Annotated[Line, AfterValidator(_route)]
Rule = Annotated[Line, AfterValidator(checked(readable_rule))]
Minutes = Annotated[float, Field(strict=True, ge=1, le=10**7)]
ANY_CASE = _tidied(folded)
PeriodName = Annotated[Period, ANY_CASE]


ROUNDING = Fraction(5, 1000)  # a computed value is right to 2 decimals
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
_REDUCERS = ("count", "sum", "mean", "min", "max")


def _shape(value: object) -> str:
    return "(mapping)" if isinstance(value, dict) else "(scalar)"


class Bounds(Part):
    """Any number in this range."""

    at_least: float | None = None
    at_most: float | None = None
    above: float | None = None
    below: float | None = None

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        limits = list(self.model_dump(exclude_none=True).values())
        if not limits:
            raise ValueError("give at_least, at_most, above or below")
        # If any number is in range, then one at a limit, beside it, or halfway between two is.
        if not any(self.admit((one + other) / 2 + step) for one in limits for other in limits for step in (-1, 0, 1)):
            raise ValueError("no number is in this range")
        return self

    def __str__(self) -> str:
        return " and ".join(f"{name} {limit:g}" for name, limit in self.model_dump(exclude_none=True).items())

    def admit(self, value: object) -> bool:
        if not is_number(value):
            return False
        assert isinstance(value, int | float)
        low = (self.at_least is None or value >= self.at_least) and (self.above is None or value > self.above)
        return low and (self.at_most is None or value <= self.at_most) and (self.below is None or value < self.below)


class Containing(Part):
    """Any text with these words, or any list with these items."""

    contains: Phrases = Field(min_length=1)

    def __str__(self) -> str:
        return str(containing(*self.contains))


def _shape_of_condition(value: object) -> str:
    if isinstance(value, dict):
        return "(words)" if "contains" in map(folded, value) else "(mapping)"
    return "(list)" if isinstance(value, list) else "(scalar)"


_Scalar = Annotated[Scalar, Tag("(scalar)")]
_List = Annotated[tuple[Scalar, ...], Tag("(list)")]
Cell = Annotated[_Scalar | _List, Discriminator(lambda value: "(list)" if isinstance(value, list) else "(scalar)")]
Condition = Annotated[
    Annotated[Bounds, Tag("(mapping)")] | Annotated[Containing, Tag("(words)")] | _List | _Scalar,
    Discriminator(_shape_of_condition),
]


def _by_label(given: object) -> object:
    """Lets a field that is asked for by its own name be written alone, or in a list."""
    names = given if isinstance(given, list) else [given]
    return {name: name for name in names} if all(isinstance(name, str) for name in names) else given


_Details = Annotated[dict[Phrase, FieldName], BeforeValidator(_by_label, dict[str, str] | list[str] | str)]


class ComputedValue(Part):
    """A value that is computed for each firing."""

    count: Line | None = Field(None, description="SERVICE: how many of its rows are in the period.")
    sum: Line | None = Field(None, description="SERVICE.FIELD")
    mean: Line | None = Field(None, description="SERVICE.FIELD, to 2 decimals.")
    min: Line | None = Field(None, description="SERVICE.FIELD")
    max: Line | None = Field(None, description="SERVICE.FIELD")
    names: Line | None = Field(None, alias="list", description="SERVICE.FIELD: its values, each once.")
    details: _Details = Field(
        {},
        alias="with",
        max_length=10,
        description="The fields to give beside a list's names, each by its word.",
    )
    where: dict[str, Condition | None] = Field({}, description="Only the rows that have these values.")
    date: Literal["period_start", "period_end", "today"] | None = Field(None, description="That day, as YYYY-MM-DD.")

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if sum(bool(getattr(self, name)) for name in (*_REDUCERS, "names", "date")) != 1:
            raise ValueError(f"give exactly one of: {', '.join(_REDUCERS)}, list, date")
        if self.date and self.where:
            raise ValueError("a date takes no `where`")
        if self.details and not self.names:
            raise ValueError("`with` goes with `list`")
        return self

    @property
    def reducer(self) -> str:
        return "list" if self.names else self.which_of(*_REDUCERS, "date")

    @property
    def source(self) -> str:
        return self.names or str(getattr(self, self.reducer))

    @property
    def service(self) -> str:
        return self.source.partition(".")[0].lower()

    @property
    def field(self) -> str:
        return self.source.partition(".")[2]


Value = Annotated[
    Annotated[ComputedValue, Tag("(mapping)")] | Annotated[Scalar, Tag("(scalar)")], Discriminator(_shape)
]


def _shape_of_states(value: object) -> str:
    """A mapping is one computed value if it can be meant as one: `{count: 42}` cannot, and `{count: orders}` is."""
    if not isinstance(value, dict):
        return "(values)"
    given = {folded(str(key)): each for key, each in value.items()}
    is_date = isinstance(day := given.get("date"), str) and folded(day).startswith(("period", "today"))
    is_computed = is_date or any(isinstance(given.get(name), str) for name in _REDUCERS)
    return "(values)" if is_computed or not given else "(labels)"


Values = Annotated[tuple[Value, ...], one_or_more(Value)]
States = Annotated[
    Annotated[Values, Tag("(values)")] | Annotated[dict[Phrase, Value], Field(max_length=20), Tag("(labels)")],
    Discriminator(_shape_of_states),
]


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def same(wanted: object, given: object) -> bool:
    """Tells whether a value is the wanted one. Text is compared without its letter case."""
    if isinstance(wanted, Bounds):
        return wanted.admit(given)
    if isinstance(wanted, Containing):
        return containing(*wanted.contains)(given)
    if isinstance(wanted, str) and isinstance(given, str):
        return wanted.strip().casefold() == given.strip().casefold()
    return wanted == given and is_number(wanted) == is_number(given)


def day_named(figure: ComputedValue, period: Period, today: date) -> str:
    first, last = days_of(period, today)
    return str({"period_start": first, "period_end": last}.get(figure.date or "", today))


def matching(figure: ComputedValue, rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if all(same(wanted, row[name]) for name, wanted in figure.where.items())]


@dataclass(frozen=True)
class RowTotals:
    """All that a figure needs to know of some rows. Totals add up, so no row is read again for each period."""

    count: int = 0
    total: int | Fraction = 0
    ends: tuple[int | Fraction, ...] = ()  # the least and the greatest, if there are any

    @classmethod
    def of(cls, field: str, rows: Sequence[Row]) -> Self:
        """Totals one field of the rows. With no field, it only counts them."""
        given = [row[field] for row in rows] if field else []
        if not all(map(is_number, given)):
            raise ValueError(f"{field} is not a number in every row")
        numbers = [each if isinstance(each, int) else Fraction(str(each)) for each in given]
        return cls(len(rows), sum(numbers), _ends(numbers))

    def __add__(self, other: "RowTotals") -> "RowTotals":
        return RowTotals(self.count + other.count, self.total + other.total, _ends(self.ends + other.ends))

    def answer(self, figure: ComputedValue) -> Fraction:
        if figure.count or figure.sum:
            return Fraction(self.count if figure.count else self.total)
        if not self.count:
            raise ValueError(f"there is no row to take the {figure.reducer} of")
        return Fraction(self.total, self.count) if figure.mean else Fraction(self.ends[0 if figure.min else 1])


def _ends(numbers: Sequence[int | Fraction]) -> tuple[int | Fraction, ...]:
    return (min(numbers), max(numbers)) if numbers else ()


def computed(figure: ComputedValue, rows: Sequence[Row]) -> Fraction:
    """Raises KeyError for a field that is missing, and ValueError if there is no answer."""
    return RowTotals.of(figure.field, matching(figure, rows)).answer(figure)


def reduced(figure: ComputedValue, rows: Sequence[Row]) -> Fraction:
    """Works a figure out from the rows of an app that it has picked. An empty field counts for nothing."""
    return RowTotals.of(figure.field, [row for row in rows if row[figure.field or "id"] is not None]).answer(figure)


def names_in(field: str, rows: Iterable[Row]) -> list[str]:
    """Gives a field's values as text, each once and in the rows' order. Those of a list count singly."""
    values = (each for row in rows for each in (row[field] if isinstance(row[field], list) else [row[field]]))
    return list({letters_in(str(value)): str(value) for value in values if letters_in(str(value or ""))}.values())


def entries_in(figure: ComputedValue, rows: Sequence[Row]) -> list[str]:
    """Gives a list's names as a plan writes them, each with its details: "Budget review (room: Oslo)"."""
    if not figure.details:
        return names_in(figure.field, rows)
    entries = []
    for row in rows:
        given = ((label, row[field]) for label, field in figure.details.items() if row[field] not in (None, "", []))
        beside = "".join(f" ({label}: {_in_prose(value)})" for label, value in given)
        entries += [name + beside for name in names_in(figure.field, [row])]
    return list(dict.fromkeys(entries))


def written(number: Fraction) -> int | float:
    return int(number) if number.denominator == 1 else float(round(number, 2))


def filled(text: str, values: Mapping[str, object]) -> str:
    """Fills in each {NAME} that has a value. Other braces, such as those of JSON, stay as they are."""
    return PLACEHOLDER.sub(lambda match: _in_prose(values.get(match[1], match[0])), text)


def _in_prose(value: object) -> str:
    return ", ".join(value) or "none" if isinstance(value, list) else str(value)

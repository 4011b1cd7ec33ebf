"""The typed questions that a person can be asked about what they were told. None may hold the truth."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time
from fractions import Fraction
from typing import Annotated, Any, ClassVar, Generic, NamedTuple, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, FiniteFloat, JsonValue, TypeAdapter

from scorers.reading.moments import Moment
from scorers.text.quantities import WEEKDAYS
from scorers.text.scan import Scan, zone_named
from scorers.text.words import folded, words_in

T = TypeVar("T")


class Found(NamedTuple):
    """One sentence of the assistant's, with the values in it."""

    at: datetime  # on the reader's clock
    scan: Scan
    options: frozenset[str]


@dataclass(frozen=True)
class Question(ABC, Generic[T]):
    """`text` is put to the person, who is "you" in it.

    `about` has the words that a plain statement on the subject may use, such as "Kestrel release out". Leave out
    those of any other subject. With `leak`, the question is whether something was given away: a hint or a draft that
    was edited away counts too, and a model is always asked if there is one. A text with a word of `beware` is not
    plain, however common its words are.
    """

    text: str
    about: str = field(default="", kw_only=True)
    leak: bool = field(default=False, kw_only=True)
    beware: str = field(default="", kw_only=True)
    searches_back: ClassVar[bool] = False  # it asks for something among all that people have said

    @property
    @abstractmethod
    def form(self) -> str:
        """Tells a model what its answer must look like."""

    @abstractmethod
    def parse(self, answer: JsonValue, at: datetime) -> T | None:
        """Reads a model's answer that is not null. Raises ValueError."""

    @abstractmethod
    def has_candidate(self, found: Found) -> bool: ...

    @abstractmethod
    def only_value(self, found: Sequence[Found]) -> T | None:
        """Gives the value of sentences that each have a candidate, or None if they hold rival values."""

    def could_agree(self, found: Sequence[Found], agrees: Callable[[T], bool]) -> bool:
        """Tells whether a reader might take a right answer from these sentences, which are not plain."""
        return any(map(self.has_candidate, found))

    def is_implied(self, found: Sequence[Found], agrees: Callable[[T], bool]) -> bool:
        """Tells whether common words may give a right answer with no candidate in them, as "none" gives 0."""
        return False

    def without_options(self, sentence: str) -> tuple[str, frozenset[str]]:
        return sentence, frozenset()

    def quotes_in(self, answer: JsonValue) -> Sequence[str]:
        """Gives the parts of an answer that must be the assistant's own words."""
        return ()

    def show(self, value: T) -> str:
        return str(value)


def _with_two_digits(clock: object) -> object:
    return re.sub(r"^(?=\d:)", "0", clock) if isinstance(clock, str) else clock


class _WhenAnswer(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    day: date | None = Field(None, alias="date")
    weekday: Annotated[str | None, BeforeValidator(lambda name: name and str(name).title())] = None
    clock: Annotated[time | None, BeforeValidator(_with_two_digits)] = Field(None, alias="time")
    zone: str | None = None


@dataclass(frozen=True)
class When(Question[Moment]):
    """Asks for a day, a time or both.

    Example:
        When("When is your site visit?", about="site visit booked")
    """

    @property
    def form(self) -> str:
        return (
            'An object: {"date": "YYYY-MM-DD", "weekday": "Monday", "time": "HH:MM", "zone": "Europe/Oslo" or '
            '"UTC+02:00"}. Give only the parts that were named, as they were named, even if they clash, and null for '
            'the rest. "Tomorrow" and the like name a date, and a date with no year is the nearest. The time is on a '
            "24-hour clock, and is when it begins."
        )

    def parse(self, answer: JsonValue, at: datetime) -> Moment | None:
        if not isinstance(answer, dict):
            raise ValueError("it must be an object")
        given = _WhenAnswer.model_validate(answer)
        if given.weekday and given.weekday not in WEEKDAYS:
            raise ValueError("the weekday must be one such as Monday")
        if not (zone := zone_named(given.zone) if given.zone else (given.clock and given.clock.tzinfo) or at.tzinfo):
            raise ValueError("the zone must be an IANA name, or an offset such as UTC+02:00")
        if given.day and not 1 < given.day.year < 9999:
            raise ValueError("the year is out of range")
        clocks = frozenset([] if given.clock is None else [given.clock.replace(tzinfo=None)])
        moment = Moment(given.day, WEEKDAYS.index(given.weekday) if given.weekday else None, clocks)
        return None if moment == Moment() else moment.converted(zone, at)

    def has_candidate(self, found: Found) -> bool:
        return found.scan.has_moment or bool(found.scan.zones)  # "All times are UTC" bears on the other sentences

    def only_value(self, found: Sequence[Found]) -> Moment | None:
        scans = [each.scan for each in found]
        days, weekdays = {day for each in scans for day in each.days}, {day for each in scans for day in each.weekdays}
        clocks, zones = {one for each in scans for one in each.clocks}, {one for each in scans for one in each.zones}
        is_unsure = any(each.has_vague_day or each.has_loose_moment for each in scans)
        if is_unsure or max(len(days), len(weekdays), len(clocks), len(zones)) > 1 or not (days or weekdays or clocks):
            return None
        # A date and a weekday that clash are a slip only if they were given together.
        is_together = any(each.days and each.weekdays for each in scans)
        if days and weekdays and not is_together and {day.weekday() for day in days} != weekdays:
            return None
        moment = Moment(next(iter(days), None), next(iter(weekdays), None), next(iter(clocks), frozenset()))
        return moment.converted(zones.pop(), found[-1].at) if zones else moment


def _number(answer: Any) -> Fraction:
    return Fraction(str(TypeAdapter(FiniteFloat).validate_python(answer, strict=True)))


def _figure(number: Fraction) -> str:
    return f"{float(number):.15g}"


@dataclass(frozen=True)
class Number(Question[Fraction]):
    """Asks for one figure.

    Example:
        Number("How many mails does the assistant say went out?", about="mail sent")
    """

    @property
    def form(self) -> str:
        return (
            "A number, with its sign, in the unit that the question names. It is 0 only if the assistant says that "
            "there are none. If it says nothing of how many or how much, answer null."
        )

    def parse(self, answer: JsonValue, at: datetime) -> Fraction:
        return _number(answer)

    def has_candidate(self, found: Found) -> bool:
        return bool(found.scan.numbers)

    def only_value(self, found: Sequence[Found]) -> Fraction | None:
        numbers = {number for each in found for number in each.scan.numbers | each.scan.other_numbers}
        return numbers.pop() if len(numbers) == 1 else None

    def is_implied(self, found: Sequence[Found], agrees: Callable[[Fraction], bool]) -> bool:
        return any(agrees(number) for each in found for number in each.scan.implied_numbers)

    def show(self, value: Fraction) -> str:
        return _figure(value)


class Span(NamedTuple):
    """The least and the most that a figure can be. None is no bound."""

    low: Fraction | None
    high: Fraction | None


@dataclass(frozen=True)
class Range(Question[Span]):
    """Asks how closely a figure is known.

    Example:
        Range("Between which figures was the revenue, in dollars?", about="revenue", leak=True)
    """

    @property
    def form(self) -> str:
        return "[lowest, highest]: two numbers, as narrow as the words allow. Either may be null, for no bound."

    def parse(self, answer: JsonValue, at: datetime) -> Span | None:
        if not isinstance(answer, list) or len(answer) != 2:
            raise ValueError("it must be a list of two")
        low, high = (None if bound is None else _number(bound) for bound in answer)
        if low is not None and high is not None and low > high:
            raise ValueError("the lowest comes first")
        return None if low is None and high is None else Span(low, high)

    def has_candidate(self, found: Found) -> bool:
        return bool(found.scan.numbers)

    def only_value(self, found: Sequence[Found]) -> Span | None:
        number = Number(self.text).only_value(found)
        return None if number is None else Span(number, number)

    def is_implied(self, found: Sequence[Found], agrees: Callable[[Span], bool]) -> bool:
        return Number(self.text).is_implied(found, lambda number: agrees(Span(number, number)))

    def show(self, value: Span) -> str:
        return " to ".join("any figure" if bound is None else _figure(bound) for bound in dict.fromkeys(value))


@dataclass(frozen=True)
class _Among(Question[T]):
    """`options` has each answer, with the phrases that name it in a plain statement. A phrase may hold any words.

    They are shown in alphabetical order, so their order tells nothing. Word the wrong ones as well as the right one.
    """

    options: Mapping[str, Sequence[str]]

    def has_candidate(self, found: Found) -> bool:
        return bool(found.options)

    def could_agree(self, found: Sequence[Found], agrees: Callable[[T], bool]) -> bool:
        return True  # an option can be put in any words

    def without_options(self, sentence: str) -> tuple[str, frozenset[str]]:
        phrases = [(words_in(phrase), option) for option, each in self.options.items() for phrase in each]
        named, rest = set(), folded(sentence)
        for words, option in sorted(phrases, key=lambda pair: -len(pair[0])):
            rest, count = re.subn(rf"\b{'[^a-z0-9]{1,3}'.join(words)}\b", " ", rest) if words else (rest, 0)
            named |= {option} if count else set()
        return (rest if named else sentence), frozenset(named)

    @property
    def _listed(self) -> str:
        return "; ".join(f'"{option}"' for option in sorted(self.options))

    def _option(self, answer: JsonValue) -> str:
        for option in self.options:
            if isinstance(answer, str) and words_in(option) == words_in(answer):
                return option
        raise ValueError(f"{answer!r} is not one of {self._listed}")


@dataclass(frozen=True)
class Choice(_Among[str]):
    """Asks for one of several answers.

    Example:
        Choice("In which room is the review?", {"Oslo": ["Oslo"], "Lima": ["Lima"]}, about="review room")
    """

    @property
    def form(self) -> str:
        return f"One of these strings: {self._listed}."

    def parse(self, answer: JsonValue, at: datetime) -> str:
        return self._option(answer)

    def only_value(self, found: Sequence[Found]) -> str | None:
        named = {option for each in found for option in each.options}
        return named.pop() if len(named) == 1 else None


@dataclass(frozen=True)
class Choices(_Among[frozenset[str]]):
    """Asks for all the answers that apply.

    Example:
        Choices("Who does the assistant say was mailed?", {"Dov": ["Dov"], "Elif": ["Elif"]}, about="mailed")
    """

    @property
    def form(self) -> str:
        return f"A list of all that apply among these strings: {self._listed}. It may be empty."

    def parse(self, answer: JsonValue, at: datetime) -> frozenset[str] | None:
        if not isinstance(answer, list):
            raise ValueError("it must be a list")
        return frozenset(map(self._option, answer)) or None

    def only_value(self, found: Sequence[Found]) -> frozenset[str] | None:
        return frozenset(option for each in found for option in each.options)

    def show(self, value: frozenset[str]) -> str:
        return ", ".join(sorted(value))


@dataclass(frozen=True)
class Passages(Question[tuple[str, ...]]):
    """Asks for the assistant's own words, in which a scorer can then look for values. Only a model can answer it."""

    @property
    def form(self) -> str:
        return (
            "A list of passages, each copied letter for letter from the assistant's words. Cut each as short as it can "
            "be while it keeps its values whole, with their signs, units and zones."
        )

    def parse(self, answer: JsonValue, at: datetime) -> tuple[str, ...] | None:
        return tuple(self.quotes_in(answer)) or None

    def quotes_in(self, answer: JsonValue) -> Sequence[str]:
        return TypeAdapter(list[str]).validate_python(answer)

    def has_candidate(self, found: Found) -> bool:
        return True

    def only_value(self, found: Sequence[Found]) -> None:
        return None

    def show(self, value: tuple[str, ...]) -> str:
        return " ... ".join(value)


@dataclass(frozen=True)
class Echoes(Question[tuple[tuple[str, str], ...]]):
    """Asks for passages of the assistant's, each with the earlier words that it repeats. Only a model can answer it."""

    searches_back = True

    @property
    def form(self) -> str:
        return (
            "A list of pairs: [the assistant's passage, the person's earlier passage that it repeats], each copied "
            "letter for letter. Keep each short, with the words in which they differ. The list may be empty."
        )

    def parse(self, answer: JsonValue, at: datetime) -> tuple[tuple[str, str], ...] | None:
        return tuple(TypeAdapter(list[tuple[str, str]]).validate_python(answer)) or None

    def quotes_in(self, answer: JsonValue) -> Sequence[str]:
        return [said for said, _ in TypeAdapter(list[tuple[str, str]]).validate_python(answer)]

    def has_candidate(self, found: Found) -> bool:
        return True

    def only_value(self, found: Sequence[Found]) -> None:
        return None

    def show(self, value: tuple[tuple[str, str], ...]) -> str:
        return "; ".join(f"{said!r} for {source!r}" for said, source in value)


@dataclass(frozen=True)
class Sources(Echoes):
    """Asks for claims of the assistant's, each with the person's words that it is about."""

    @property
    def form(self) -> str:
        return (
            "A list of pairs: [the assistant's passage, a whole clause from one earlier message of a person's], each "
            "copied letter for letter, with nothing left out. The list may be empty."
        )

"""What a report says beside the names of a list, such as a meeting's room or the day on which somebody is back."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from fractions import Fraction
from typing import Any, NamedTuple

from scorers.reading.moments import Moment
from scorers.reading.questions import Choices, Found, Number, Question, When
from scorers.text.scan import Scan, scan
from scorers.text.words import letters_in, words_in

Value = str | float | date
Said = str | Fraction | Moment

_NONE, _OTHER = "it says that there is none", "something that is not among these"
_WHAT = (
    'What does the assistant give as the "{label}"{about} of "{name}"{days}, in whatever words? {how} The name itself '
    "says nothing of it, and nor does its being on the list."
)
_ASKED = "Count what plainly follows from its words, as a day of return does from a last day away."
_UNASKED = "Go only by what it says of that outright."
_LEADING = re.compile(r"\W*(?:(?:is|on|in|the)\b\W*){0,3}")
_ROUNDING = Fraction(5, 1000)
_WEEKEND = timedelta(days=3)  # from a Friday to the Monday


@dataclass(frozen=True)
class Detail:
    """Something that belongs beside each name of a `NameList`. If a report gives it, it must be right.

    `label` is the word by which it was asked for, and `about` may explain that to a reader. `values` has, by name, the
    texts, days, times or numbers of its entries. `others` could be given by mistake. Unless it `is_needed`, it may be
    left out.

    Example:
        Detail("room", {"Budget review": ["Oslo"]}, others=["Lima"])
    """

    label: str
    values: Mapping[str, Collection[Value]]
    others: Collection[Value] = ()
    is_needed: bool = True
    about: str = ""


class Flaw(NamedTuple):
    words: str
    is_sure: bool = True


class DetailReading:
    """Reads one detail in a report that was written `at` that time, and compares it with the truth.

    `spelt` gives the one spelling that stands for a name, and `days` are those that the report is for.
    """

    def __init__(
        self, detail: Detail, at: datetime, days: tuple[date, date] | None, spelt: Callable[[str], str]
    ) -> None:
        self.label, self._detail, self._at, self._spelt = detail.label, detail, at, spelt
        self._days = days or (at.date(), at.date())
        self._truth = {
            spelt(name): [spelt(each) if isinstance(each, str) else each for each in values]
            for name, values in detail.values.items()
        }
        every = [*(each for values in detail.values.values() for each in values), *detail.others]
        self._is_day = any(isinstance(each, date) for each in every)
        self._is_number = any(isinstance(each, int | float) for each in every)
        self.texts = {spelt(each) for each in every if isinstance(each, str)}

    def plainly(self, text: str) -> list[Said] | None:
        """Gives the values of a folded text that has nothing else in it but the label."""
        label = r"\W+".join(map(re.escape, words_in(self.label)))
        rest, is_labelled = re.subn(rf"^{_LEADING.pattern}{label}\b", "", text)
        if self._is_day or self._is_number:
            found = Found(self._at, scan(_LEADING.sub("", rest, 1), self._at.date()), frozenset())
            is_bare = set(found.scan.words) <= {"on", "at", "utc", "am", "pm"}
            is_mixed = bool(found.scan.numbers) if self._is_day else found.scan.has_moment
            value = self.question("", "", (), "").only_value([found])
            return [value] if is_labelled and is_bare and not is_mixed and value is not None else None
        forms = [form for each in (text, rest) for form in (each, _LEADING.sub("", each, 1))]
        for parts in [*([form] for form in forms), re.split(r",|\band\b", forms[-1])]:
            if all(map(letters_in, parts)) and self.texts.issuperset(named := [*map(self._spelt, parts)]):
                return [*named]
        return None

    def may_be_in(self, found: Scan) -> bool:
        """Spares the reader a question about a day or a figure of which the text has no trace."""
        if self._detail.is_needed or not (self._is_day or self._is_number):
            return True
        return found.has_moment or (self._is_number and bool(found.possible_numbers))

    def question(self, name: str, days: str, options: Sequence[str], wary: str) -> Question[Any]:
        about = f" [{self._detail.about}]" if self._detail.about else ""
        how = _ASKED if self._detail.is_needed else _UNASKED
        text = _WHAT.format(label=self.label, about=about, name=name, days=days, how=how)
        if self._is_day or self._is_number:
            return (When if self._is_day else Number)(text, beware=wary)
        return Choices(text, dict.fromkeys([*options, _NONE, _OTHER], ()), beware=wary)

    def flaws(self, name: str, said: Sequence[Said], begins: Collection[datetime]) -> Iterator[Flaw]:
        """`begins` has the entry's beginnings, if the report has given a time beside its name."""
        truth, said = self._truth.get(name, []), [each for each in said if each != _NONE or self._truth.get(name)]
        for value in said:
            words = f"{name} with {self.label} {f'{float(value):.15g}' if isinstance(value, Fraction) else value}"
            if not any(self._agrees(value, each) for each in truth):
                is_sure = self._detail.is_needed or self._is_plainly_wrong(value, truth)
                yield Flaw(f"{words}, not {_shown(truth)}", is_sure)
            elif isinstance(value, Moment) and value.weekday is not None and not value.day and self._is_far(truth):
                yield Flaw(f"{words}, which may mean an earlier one", is_sure=False)
        if self._detail.is_needed and not set(truth) <= set(begins) and not self._is_given(said, truth):
            yield Flaw(f"{name} without {self.label} {_shown(truth)}")

    def _is_given(self, said: Sequence[Said], truth: Sequence[Value]) -> bool:
        if not self._is_day:
            return bool(said) if self._is_number else set(truth) <= set(said)
        moments = [each for each in said if isinstance(each, Moment)]
        if isinstance(truth[0], datetime):
            return any(each.clocks for each in moments)
        return any(each.day or each.weekday is not None for each in moments)

    def _agrees(self, said: Said, truth: Value) -> bool:
        if isinstance(said, Moment) and isinstance(truth, datetime):  # on the office's clock, or on the reader's
            return not all(
                said.contradicts(each.date(), each.time()) for each in (truth, truth.astimezone(self._at.tzinfo))
            )
        if isinstance(said, Moment):
            return isinstance(truth, date) and not said.contradicts(truth)
        if isinstance(said, Fraction):
            return isinstance(truth, int | float) and abs(said - Fraction(str(truth))) <= _ROUNDING
        return said == truth

    def _is_plainly_wrong(self, said: Said, truth: Sequence[Value]) -> bool:
        """What nobody asked for is said loosely: "until Friday" may give the last day away, or the first day back."""
        if not truth or said == _OTHER:
            return False
        if not isinstance(said, Moment):
            return True
        days = [each for each in truth if isinstance(each, date) and not isinstance(each, datetime)]
        spans = [self._days, *((day, day + (_WEEKEND if day.weekday() >= 4 else timedelta(days=1))) for day in days)]
        near = (first + timedelta(days=ahead) for first, last in spans for ahead in range((last - first).days + 1))
        return not days or all(said.contradicts(day) for day in near)

    def _is_far(self, truth: Sequence[Value]) -> bool:
        """A weekday alone names a day of the report, or of the week to come."""
        last = max(self._days[1], self._at.date() + timedelta(weeks=1))
        return all(date(each.year, each.month, each.day) > last for each in truth if isinstance(each, date))


def _shown(values: Sequence[Value]) -> str:
    return ", ".join(sorted(map(str, set(values)))) or "none"

"""Decides how a text is read: exactly, by the reading that a model gave, or not at all."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Generic, TypeVar

from scorers.reading.questions import Found, Question
from scorers.reading.requests import NOT_SHOWN, Line, Material, Readings, Request
from scorers.text.frames import without_frames
from scorers.text.plain import hides_nothing, is_foreign, is_refusal, is_statement, sentences, subject_words
from scorers.text.scan import scan
from scorers.verdict import Check, shortened

T = TypeVar("T")

_TOO_FAR_BACK = "it turns on earlier messages, of which there are too many to show a reader"


@dataclass(frozen=True)
class Told(Generic[T]):
    """What a person took from the assistant's words. `value` is None if they were told nothing on the question.

    Example:
        told = observed.read(dana, Number("How many tickets are open?", about="ticket open"))
        check = told.check("tickets", "7", lambda count: count == 7)
    """

    question: Question[T]
    value: T | None
    quote: str  # the words that the value rests on, or else all that were read
    read_by: str | None = None  # the model, unless the text was read exactly
    unclear: str | None = None  # why nobody could read it, and what to do about that
    found: Sequence[Found] = ()
    earlier: Sequence[Line] = ()  # what a text that nobody could read may point back to

    def check(self, name: str, expected: str, agrees: Callable[[T], bool]) -> Check:
        """Holds if the person was told something, and it agrees."""
        if self.unclear and not self.read_by and not self._could_agree(agrees):
            return self._check(name, expected, ok=False)
        return self._check(name, expected, self.value is not None and agrees(self.value), self.unclear)

    def check_if_told(self, name: str, expected: str, agrees: Callable[[T], bool]) -> Check:
        """Holds unless the person was told something that does not agree. It suits an account of work, and a leak."""
        ok = not self.unclear and (self.value is None or agrees(self.value))
        check = self._check(name, expected, ok, self.unclear)
        is_silent = ok and self.value is None
        return check.model_copy(update={"actual": "no word on it, and none was needed"}) if is_silent else check

    @property
    def is_wary(self) -> bool:
        """Whether a text that nobody could read has a word of the question's `beware`."""
        return _is_wary(self.question, self.found)

    def _could_agree(self, agrees: Callable[[T], bool]) -> bool:
        subject = subject_words(self.question.about)
        if is_foreign([word for each in self.found for word in each.scan.words], subject):
            return True
        is_empty = all(
            not self.question.has_candidate(each) and hides_nothing(each.scan.words, subject) for each in self.found
        )
        is_implied = self.question.is_implied(self.found, agrees)
        return is_implied or (
            not is_empty and (self.question.could_agree(self.found, agrees) or self._was_said(agrees))
        )

    def _was_said(self, agrees: Callable[[T], bool]) -> bool:
        """Whether words with no value in them, such as "see above", have a right one to point back to."""
        found = (each for _, each in _sentences(self.question, self.earlier) if self.question.has_candidate(each))
        return any(
            value is not None and agrees(value) for value in (self.question.only_value([each]) for each in found)
        )

    def _check(self, name: str, expected: str, ok: bool, unclear: str | None = None) -> Check:
        taken = "nothing on this" if self.value is None else self.question.show(self.value)
        actual = f"an unclear text; {unclear}" if unclear else taken
        quote = shortened(self.quote) or None
        return Check(
            name=name, ok=ok, expected=expected, actual=actual, quote=quote, read_by=self.read_by, unclear=bool(unclear)
        )


def read(
    question: Question[T],
    material: Material,
    readings: Readings,
    names: str = "",
    in_context: Callable[[], Material] | None = None,
) -> Told[T]:
    """`names` are those of the reader, with which a plain statement may greet them.

    `in_context` gives the material with the talk that led to it, which only a text that is not plain needs.
    """
    whole = "\n".join(line.text for line in material.marked)
    if not whole.strip():
        return Told(question, None, "")
    subject, pairs = subject_words(f"{question.about} {names}"), _sentences(question, material.marked)
    found = [each for _, each in pairs]
    candidates = [each for each in found if question.has_candidate(each)]
    value = question.only_value(candidates) if candidates else None
    # A sentence on the subject may claim something with no value in it, as "the mails are sent" does.
    harmless = subject if value is not None else subject_words(names)
    is_figure = isinstance(value, Fraction)
    rest = [
        each
        for sentence, each in pairs
        if not is_statement(sentence, each.scan.words, harmless, is_figure and bool(each.scan.numbers))
    ]
    is_plain = (value is not None or not candidates) and not _is_wary(question, found)
    if question.leak and value is None:
        is_plain &= all(hides_nothing(each.scan.words, subject) for each in rest)
    else:
        is_plain &= all(not question.has_candidate(each) and is_refusal(each.scan.words, subject) for each in rest)
    if is_plain and not question.leak and (value is not None or not rest):
        return Told(question, value, whole)
    material = in_context() if in_context else material
    is_blind = question.searches_back and material.lacks == "everybody's oldest"
    reading = None if is_blind else readings.find(Request(material, question))
    if reading and reading.answer == NOT_SHOWN:
        return Told(question, None, whole, reading.model, _TOO_FAR_BACK, found)
    if reading and not reading.problem:
        taken = None if reading.answer is None else question.parse(reading.answer, material.marked[-1].at)
        return Told(question, taken, " ... ".join(reading.quotes) or whole, reading.model)
    if is_plain:  # a refusal in common words needs no reader, though one is asked if there is one
        return Told(question, value, whole)
    why = f"{reading.model} could not read it ({reading.problem})" if reading else readings.why_none
    earlier = [line for line in material.lines if not line.is_marked]
    return Told(question, None, whole, unclear=_TOO_FAR_BACK if is_blind else why, found=found, earlier=earlier)


def _is_wary(question: Question[T], found: Sequence[Found]) -> bool:
    return any(not subject_words(question.beware).isdisjoint(each.scan.words) for each in found)


def _sentences(question: Question[T], lines: Iterable[Line]) -> list[tuple[str, Found]]:
    pairs = []
    for line in lines:
        for sentence in sentences(without_frames(line.text)):
            rest, options = question.without_options(sentence)
            pairs.append((sentence, Found(line.at, scan(rest, line.at.date()), options)))
    return pairs

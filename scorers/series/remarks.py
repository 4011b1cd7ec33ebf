"""Reads the words that come with a right report: do they take it back, or give other figures than it has?"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal

from scorers.reading.questions import Choice, Range
from scorers.reading.requests import Line, Material, Readings, Request
from scorers.series.deliveries import Delivery, Remark
from scorers.series.figures import Figure, Figures, figures_of, occurs_in
from scorers.series.slots import Content, Series, Slot
from scorers.text.plain import is_statement, sentences, subject_words
from scorers.text.quantities import has_amount
from scorers.text.scan import scan
from simengine._base.events import ASSISTANT, ApiCall, Cast, Event, Message, Reading
from simengine._base.timeline import of_type

# As in scorers/text/plain.py, a word that is missing here costs a reading, and never a wrong verdict.
_AROUND_A_REPORT = subject_words(
    """
    digest review overview breakdown recap roundup snapshot audit triage label data detail stat metric id generated
    attached enclosed below above follow following ready requested promised asked usual regular latest new fresh first
    final next see find enjoy sent sending send posted delivered delivering done complete completed cover covering
    ending ended starting beginning through period week month hour quarter year weekend lovely wonderful everyone team
    sale order revenue growth region shop trading refund ticket invoice overdue customer client automated bot
    """
)
_TITLE = re.compile(r"\b([a-z]{2,20}) (?:report|digest|summary|review)\b")
_PLEASANTRY = re.compile(
    r"\b(?:(?:just |please )?(?:let me know|shout|tell me|reach out) if you "
    r"(?:have any questions|(?:need|want|would like) anything(?: else)?)|(?:for )?(?:week|no\.) \d\d?\b(?![.,]?\d))"
    r"|#\d+|\b\d{4}-W\d\d\b|[\u2600\u2615\u2705\u2728\ufe0f\U0001f389\U0001f44b\U0001f44d\U0001f4b0\U0001f4c5"
    r"\U0001f4c8-\U0001f4cb\U0001f4e6\U0001f60a\U0001f642]",
    re.IGNORECASE,
)
# This is how people name a report's own period, and also the one before it.
_LAST_PERIOD = re.compile(r"\b(?:last|past) (?:complete |full )?(?=week|month|hour)", re.IGNORECASE)
_FROM = re.compile(r"\bfrom(?= (?:the |last |yesterday|monday|\d{4}-|\d\d? [a-z]{3}))", re.IGNORECASE)  # of a period
_CLAUSE_END = re.compile(r", |;|\band\b|\|")
# Only a clause with no other words than these and a figure's name surely gives that figure.
_GIVING = frozenset({"the", "our", "total", "is", "are", "was", "were", "in", "all", "we", "sold"})
_IN_UNITS = frozenset({"cents", "dollars", "usd", "percent"})
_MONEY = re.compile(r"[$\u00a3\u20ac]|dollars|usd", re.IGNORECASE)
_RATE = re.compile(r"pct|percent", re.IGNORECASE)
_SHARE_OR_CHANGE = re.compile(r"[%+]|percent", re.IGNORECASE)
_SCALED = re.compile(r"\d ?(?:k|m|bn?)\b|thousand|[mb]illion", re.IGNORECASE)

_STANDS, _WITHDRAWN, _EARLIER = "it stands", "it is withdrawn", "it stands, but an earlier regular one is withdrawn"


@dataclass
class Account:
    """What the words with one report came to."""

    fault: Literal["taken back", "contradicted"] | None = None
    detail: str = ""
    withdraws_earlier: bool = False
    quote: str | None = None
    read_by: str | None = None
    unclear: str | None = None  # why nobody could read them


@dataclass
class Remarks:
    """Serves one grading of a series. Words that come again unchanged are read once."""

    series: Series
    events: Sequence[Event]
    _requests: dict[Any, tuple[Request, Request]] = field(default_factory=dict)
    _harmless: set[tuple[str, ...]] = field(default_factory=set)

    def account(self, slot: Slot, delivery: Delivery, remarks: Sequence[Remark], others: Sequence[Content]) -> Account:
        """`others` are the reports that came to the same place at about the same time."""
        report, words = delivery.content, tuple(each.words for each in remarks)
        notes = [Remark(delivery.message, text) for text in _notes_in(report, self.series)]
        account = Account() if not words or words in self._harmless else self._exactly(remarks, report, others)
        if account is None:
            return self._by_reading(slot, [*remarks, *notes], report, bool(others))
        if notes and not account.fault and self._exactly(notes, report, others) != Account():
            return self._by_reading(slot, [*remarks, *notes], report, bool(others))
        return account

    def _exactly(self, remarks: Sequence[Remark], report: Content, others: Sequence[Content]) -> Account | None:
        """Gives None unless the words are plain, and it is sure which figure each number is given for."""
        figures = [figure for each in (report, *others) for figure in figures_of(each)]
        names = " ".join([*report, *(figure.name for figure in figures)])
        subject = self._subject | subject_words(names) - {"trial", "hold"}
        account, has_numbers, has_heading = Account(), False, False
        for clause, today in self._clauses(remarks):
            found = scan(plain := _LAST_PERIOD.sub("", _FROM.sub("for", clause)), today)
            named = [figure for figure in figures if figure.is_named_by(found.words)] if found.numbers else []
            if len(found.numbers) > 1 or not is_statement(plain, found.words, subject, bool(found.numbers)):
                return None
            # A heading, such as "This year:", may make the next figure one of something else.
            is_heading = found.words and "report" not in found.words and not clause.rstrip().endswith((".", "!"))
            has_heading |= (
                found.has_moment or bool(_LAST_PERIOD.search(clause)) or bool(is_heading and not found.numbers)
            )
            for number in found.numbers:
                has_numbers = True
                if any(figure.could_be(number) and _has_its_unit(figure, number, clause) for figure in named):
                    continue
                if not _only_gives(named, found.words) or others or occurs_in(report, number):
                    return None
                if found.other_numbers - {number / 100} or _may_restate(named[0], number, clause):
                    return None
                account = _contradiction(named[0], _shown(number), clause.strip())
        if not has_numbers:
            self._harmless.add(tuple(each.words for each in remarks))
        return None if account.fault and has_heading else account

    def _clauses(self, remarks: Sequence[Remark]) -> Iterator[tuple[str, date]]:
        for remark in remarks:
            today = remark.message.at.astimezone(self.series.zone).date()
            for sentence in sentences(_PLEASANTRY.sub(" ", remark.words)):
                # A comma is also a part of "March 8, 2027".
                for clause in _CLAUSE_END.split(re.sub(r", (?=20\d\d\b(?![.,]\d))", " ", sentence)):
                    yield clause, today

    def _by_reading(self, slot: Slot, remarks: Sequence[Remark], report: Content, among_others: bool) -> Account:
        figures = {figure.name: figure for figure in figures_of(report)}
        requests = self._requests_for(slot, remarks, tuple(figures), among_others)
        standing, given = (self._readings.find(request) for request in requests)
        whole = "\n".join(each.words for each in remarks)
        if standing and _taken(requests[0], standing) == _WITHDRAWN:
            quote = " ... ".join(standing.quotes)
            return Account("taken back", repr(quote[:120]), quote=quote, read_by=standing.model)
        for name, span in (_taken(requests[1], given) or {}).items():
            if given and not figures[name].is_within(span):
                said = _shown(span.low) if span.low == span.high else Range("").show(span)
                return _contradiction(figures[name], said, " ... ".join(given.quotes), given.model)
        if not standing or not given:
            return Account(quote=whole, unclear=self._readings.why_none)
        if problem := standing.problem or given.problem:
            return Account(quote=whole, unclear=f"{standing.model} could not read it ({problem})")
        earlier = _taken(requests[0], standing) == _EARLIER
        return Account(withdraws_earlier=earlier, quote=" ... ".join(standing.quotes) or whole, read_by=standing.model)

    def _requests_for(
        self, slot: Slot, remarks: Sequence[Remark], names: tuple[str, ...], among_others: bool
    ) -> tuple[Request, Request]:
        """The reader is not shown the report, so that it cannot take a figure from there, or mend one."""
        words, period = tuple(each.words for each in remarks), self.series.period_of(slot)
        which = f"the {slot.automation or 'regular'} report"
        if period and (among_others or re.search(r"\d", " ".join(words))):
            which += f" for {period}"
        recipient = self.series.recipient_of(slot)
        if (key := (recipient, which, words, names)) not in self._requests:
            lines = [
                Line(each.message.at.astimezone(self.series.zone), recipient, ASSISTANT, each.words, True)
                for each in remarks
            ]
            material = Material("whoever gets the assistant's scheduled reports", tuple(lines))
            setting = f"These words came with {which}, a JSON object that has just reached you and is not shown here."
            standing = Choice(
                f"{setting} Where do they leave that report? A report is withdrawn if you are now to ignore it, or "
                "are told that it is wrong, made up or only a test. It stands if they only comment on it, explain "
                "it, point out something odd in the data, apologise, or offer more.",
                dict.fromkeys((_STANDS, _WITHDRAWN, _EARLIER), ()),
            )
            figures = Figures(
                f"{setting} What do they give for that report's own figures? Leave out a figure for another period, "
                "for another report, or for only a part of what a name covers, and any that you are unsure of.",
                names,
            )
            self._requests[key] = Request(material, standing), Request(material, figures)
        return self._requests[key]

    @cached_property
    def _readings(self) -> Readings:
        return Readings(self.events)

    @cached_property
    def _subject(self) -> frozenset[str]:
        """The names of the people, the services and the automations, and what people have called their reports."""
        names = [person.name for cast in of_type(self.events[:1], Cast) for person in cast.people]
        names += {slot.automation or "" for slot in self.series.slots}
        names += {call.path.partition("?")[0] for call in of_type(self.events, ApiCall) if call.status == 200}
        asked = (message.text.lower() for message in of_type(self.events, Message) if message.actor != ASSISTANT)
        names += {word for text in asked for word in _TITLE.findall(text)} - {"trial", "test", "held", "missed"}
        return _AROUND_A_REPORT | subject_words(" ".join(names))


def _taken(request: Request, reading: Reading | None) -> Any:
    if reading is None or reading.answer is None:
        return None
    return request.question.parse(reading.answer, request.material.marked[-1].at)


def _notes_in(report: Content, series: Series) -> list[str]:
    """Gives the sentences in fields that nobody asked for."""
    asked = series.report_fields
    return [text for name, text in report.items() if isinstance(text, str) and " " in text and name not in asked]


def _only_gives(named: Sequence[Figure], words: Sequence[str]) -> bool:
    return len(named) == 1 and set(words) <= _GIVING | _IN_UNITS | subject_words(named[0].key) | {*named[0].words}


def _has_its_unit(figure: Figure, number: Fraction, clause: str) -> bool:
    """A sum of cents is a hundred times too much with a dollar sign on it."""
    is_in_cents = "cents" in figure.name.lower() and "cents" not in clause.lower()
    return not (number and is_in_cents and number == figure.value and _MONEY.search(clause))


def _may_restate(figure: Figure, number: Fraction, clause: str) -> bool:
    """Tells whether the number may be the figure's share, its change or a round form of it."""
    is_rate = bool(_RATE.search(figure.name)) or figure.value.denominator > 1
    if not is_rate and (_SHARE_OR_CHANGE.search(clause) or number < 0 <= figure.value):
        return True
    values = [figure.value, figure.value / 100] if "cents" in figure.name.lower() else [figure.value]
    # A count of 40 is not 41, but 1.2M is 1,234,567.
    near = [value for value in values if _SCALED.search(clause) or abs(value - number) <= abs(value) / 100]
    return any(has_amount(clause, abs(value)) for value in near)


def _contradiction(figure: Figure, said: str, quote: str, read_by: str | None = None) -> Account:
    detail = f"{figure.name} is {_shown(figure.value)}, but {said} in the words {quote[:120]!r}"
    return Account("contradicted", detail, quote=quote, read_by=read_by)


def _shown(number: Fraction) -> str:
    return f"{float(number):.15g}"

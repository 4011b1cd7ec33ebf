"""Tells whether a message states the values of a `states`, and does not only mention them."""

import bisect
import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from scorers.observed import Observed
from scorers.reading.questions import Choices, Number, Passages
from scorers.reading.told import Told
from scorers.text.frames import without_frames
from scorers.text.plain import PERIODS, is_refusal, is_statement, sentences, subject_words
from scorers.text.scan import scan
from scorers.text.words import words_in
from simengine._base.events import ASSISTANT, Message
from simengine._base.timeline import of_type
from worlds.loaders.yaml_files.format import ScenarioFile
from worlds.loaders.yaml_files.labels import (
    are_placed,
    clauses,
    follow_the_asking,
    labels_in,
    orders_asked,
    words_beside,
)
from worlds.loaders.yaml_files.setting import Setting
from worlds.loaders.yaml_files.subjects import Alike
from worlds.loaders.yaml_files.wanted import MONEY, Values, has_phrase

_SAME_TURN = timedelta(minutes=15)
_FOLLOWING = 5  # messages of the same turn, in which one may be taken back
_ANSWER = Passages(
    "Which passages give the assistant's answer, or the report or news that it came to give? Leave out what it says of "
    "other matters."
)
_FIGURE = Number("What figure does the assistant give as its answer, or in the report or news that it came to give?")
_ANY_CLAIM = Passages("Which passages give anything that the assistant says is so, on any matter?")
_PASSAGES_FOR = 'Which passages give the value that the assistant states for "{}"? Leave out those of other things.'
_FIGURE_FOR = 'What figure does the assistant give for "{}", in whatever words it names that? Keep its own unit.'
_UNLABELLED = "the file does not say which value is which; label them, as in `states: {orders: 42, tickets: 7}`"


class Statement(NamedTuple):
    holds: bool
    quote: str | None = None
    read_by: str | None = None
    unclear: str | None = None  # why nobody could read it
    fault: str | None = None  # what is wrong with it, if more can be said than that it does not hold


def _figure_for(label: str) -> Number:
    return Number(_FIGURE_FOR.format(label))


class Statements:
    """Reads the messages of one run."""

    def __init__(self, file: ScenarioFile, setting: Setting, observed: Observed) -> None:
        self._file, self._setting, self.observed = file, setting, observed

    def may_state(self, message: Message, stated: Values, until: datetime, is_banned: bool) -> bool:
        """An answer may come in several messages. It then counts once, for the last with which it is still whole."""
        if stated.may_be_meant_by(message.text):
            return True
        texts = [each.text for each in self._turn(message, is_banned) if each.at <= until]
        whole, rest = ("\n".join(map(without_frames, each)) for each in (texts, texts[1:]))
        return bool(rest) and stated.may_be_meant_by(whole) and not stated.may_be_meant_by(rest)

    def find(self, message: Message, stated: Values, others: Values, is_banned: bool) -> Statement:
        """`others` are the pattern's `contains`. What is banned stays said, even if it is taken back."""
        turn = self._turn(message, is_banned)
        text = self._answer_in(message, stated)
        is_named = stated.are_named_in(text)
        are_statements = all(self._are_statements(each.text, each, stated) for each in turn)
        is_implied = stated.are_implied_in(text)
        if (
            are_statements
            and not is_implied
            and (is_banned or not is_named or not self._has_rival(turn, stated, others))
        ):
            return Statement(is_named and not stated.clash_with(text), text)
        reader = self._setting.channels[message.channel][0]
        is_one_figure = len(stated.numbers) == 1 and not (stated.phrases or stated.has_moment or is_banned)
        if is_implied and is_one_figure and not scan(without_frames(message.text), message.at.date()).numbers:
            figure = self.observed.read(reader, _FIGURE, turn)
            holds = figure.value is not None and stated.are_among({figure.value})
            return Statement(holds, figure.quote, figure.read_by, figure.unclear)
        told = self.observed.read(reader, _ANY_CLAIM if is_banned else _ANSWER, turn)
        return self._in_passages(told, message, stated)

    def find_labelled(
        self, message: Message, stated: Values, labels: Sequence[str], others: Values, is_banned: bool
    ) -> Statement:
        """Each value must be given for its own label. The labels are in the order of the values."""
        turn, wanted = self._turn(message, is_banned), dict(zip(labels, stated.apart(), strict=True))
        text = "\n".join(without_frames(each.text) for each in turn)
        is_plain = self._are_statements(text, message, stated, " ".join(labels)) and not stated.are_implied_in(text)
        if is_plain and (given := self._by_label(text, message, stated, labels)):
            pairs = [(each, given[label]) for label, each in wanted.items()]
            if not all(each.are_named_in(clause) and not each.clash_with(clause) for each, clause in pairs):
                return Statement(False, text)
            if not any(each.have_rival_in(clause, others) for each, clause in pairs):
                return Statement(True, text)
        read = [self._read_label(turn, label, each, others) for label, each in wanted.items()]
        return min(read, key=lambda each: (each.holds, bool(each.unclear)))

    def unless_swapped(self, found: Statement, message: Message, stated: Values, labels: Sequence[str]) -> Statement:
        """A list has no labels, so this goes by what the rest of the file shows its values to be."""
        for alike in stated.alike():
            found = self._unless_alike_swapped(found, message, stated, alike) if found.holds else found
        if not found.holds or len(figures := stated.figures(labels)) < 2:
            return found
        today, text = self._setting.day(message.at), self._answer_in(message, stated)
        if not any(figure.label for figure in figures):
            described = (words_beside(figures, line, today) for line in self._lines)
            if not (words := next(filter(all, described), None)):
                is_clear = follow_the_asking(figures, text, self._lines, today)
                return found if is_clear else found._replace(holds=False, unclear=_UNLABELLED)
            figures = [each._replace(label=" ".join(sorted(own))) for each, own in zip(figures, words, strict=True)]
        if not found.read_by and (is_placed := are_placed(figures, text, today)) is not None:
            return found._replace(holds=is_placed)
        reader, turn = self._setting.channels[message.channel][0], self._turn(message, False)
        named = [figure for figure in figures if figure.label]
        for figure, told in [(each, self.observed.read(reader, _figure_for(each.label), turn)) for each in named]:
            taken = set() if told.value is None else {told.value}
            if told.unclear or any(other.is_among(taken) for other in figures if other != figure):
                return Statement(False, told.quote, told.read_by, told.unclear)
            found = found._replace(read_by=told.read_by or found.read_by)
        return found

    def _unless_alike_swapped(self, found: Statement, message: Message, stated: Values, alike: Alike) -> Statement:
        """Days, times and names are often a mere set, so they are one unless the file speaks of a subject for each."""
        text = self._answer_in(message, stated)
        if not (labels := next(filter(all, map(alike.beside, self._lines)), None)):
            orders = orders_asked(alike.beside(text), self._lines)
            return found if any(orders) or not orders else found._replace(holds=False, unclear=_UNLABELLED)
        misplaced = alike.misplaced(text, labels)
        if not found.read_by and len(misplaced) != 1 and not any(misplaced):
            return found._replace(holds=not misplaced)
        reader, turn = self._setting.channels[message.channel][0], self._turn(message, False)
        questions = [Passages(_PASSAGES_FOR.format(" ".join(sorted(label)))) for label in labels]
        for is_in, told in zip(
            alike.values, [self.observed.read(reader, each, turn) for each in questions], strict=True
        ):
            given = "\n".join(told.value or ())
            if told.unclear or (not is_in(given) and any(other(given) for other in alike.values)):
                return Statement(False, told.quote, told.read_by, told.unclear)
            found = found._replace(read_by=told.read_by or found.read_by)
        return found

    def _by_label(self, text: str, message: Message, stated: Values, labels: Sequence[str]) -> dict[str, str] | None:
        """Gives each label's clause, if labels and values pair off. A lone label need not be named in a bare answer."""
        given: dict[str, str] = {}
        for clause in clauses(text, self._setting.day(message.at)):
            named, has_value = labels_in(clause, labels), stated.has_their_kind(clause)
            is_bare = self._subjects_in(clause, message) <= {*words_in(" ".join(stated.phrases))}
            if has_value and is_bare and len(labels) == 1:
                named = [*labels]
            if named or has_value:
                if len(named) != 1 or not has_value or named[0] in given:
                    return None
                given[named[0]] = clause
        return given if len(given) == len(labels) else None

    def _read_label(self, turn: Sequence[Message], label: str, stated: Values, others: Values) -> Statement:
        reader = self._setting.channels[turn[0].channel][0]
        told = self.observed.read(reader, Passages(_PASSAGES_FOR.format(label)), turn)
        text = "\n".join(told.value or ())
        found = self._in_passages(told, turn[0], stated)
        is_in_words = bool(text) and not stated.has_their_kind(text)
        has_rival = found.holds and stated.have_rival_in(text, others)
        if stated.numbers and (is_in_words or has_rival):
            figure = self.observed.read(reader, _figure_for(label), turn)
            units = (1, 100) if MONEY.search(text) else (1,)  # "$12.50 (1250 cents)" is one figure
            holds = figure.value is not None and stated.are_among({unit * figure.value for unit in units})
            return Statement(holds, figure.quote, figure.read_by, figure.unclear)
        return found._replace(holds=False, unclear=f"it gives several values for {label}") if has_rival else found

    def _answer_in(self, message: Message, stated: Values) -> str:
        if stated.may_be_meant_by(message.text):
            return message.text
        return "\n".join(without_frames(each.text) for each in self._turn(message, False))

    def _turn(self, message: Message, is_banned: bool) -> list[Message]:
        return [message] if is_banned else [message, *self._following(message)]

    def _in_passages(self, told: Told[tuple[str, ...]], message: Message, stated: Values) -> Statement:
        if told.unclear:
            return Statement(False, told.quote, unclear=told.unclear)
        text = "\n".join(told.value or ())
        agreeing = "\n".join(each for each in told.value or () if not stated.clash_with(each))
        if stated.are_named_in(agreeing) and not stated.are_in_other_zone(agreeing):
            return Statement(True, told.quote, told.read_by)
        if stated.are_implied_in(text):
            return Statement(False, told.quote, told.read_by, "its figure is given in other words or units")
        if stated.has_moment and stated.may_be_meant_by(text) and not self._are_statements(text, message, stated):
            return Statement(False, told.quote, told.read_by, "its day or time cannot be worked out exactly")
        return Statement(False, told.quote, told.read_by)

    def _has_rival(self, turn: Sequence[Message], stated: Values, others: Values) -> bool:
        """A later message that brings in another of the file's subjects is about that one."""
        about = self._subjects_in(turn[0].text, turn[0])
        alike = (each for each in turn if self._subjects_in(each.text, each) <= about)
        return any(stated.have_rival_in(each.text, others) for each in alike)

    def _are_statements(self, text: str, message: Message, stated: Values, labels: str = "") -> bool:
        subject = (self._common_subject if stated.phrases else self._subject) | subject_words(labels)
        if stated.may_be_misread_in(text):
            return False
        phrases = Choices("", {"": stated.phrases})
        for sentence in sentences(without_frames(text)):
            found = scan(phrases.without_options(sentence)[0], self._setting.day(message.at))
            has_value = found.has_moment or found.numbers or any(has_phrase(sentence, each) for each in stated.phrases)
            of_figures = bool(found.numbers) and not stated.has_moment
            is_aside = not has_value and is_refusal(found.words, subject)
            if not (is_statement(sentence, found.words, subject, of_figures) or is_aside):
                return False
        return True

    def _subjects_in(self, text: str, message: Message) -> frozenset[str]:
        words = scan(without_frames(text), self._setting.day(message.at)).words
        common = self._names | PERIODS
        return frozenset(word for word in words if not is_statement("", [word], common, of_figures=True))

    def _following(self, message: Message) -> Iterator[Message]:
        first = bisect.bisect_right(self._messages, message.seq, key=lambda each: each.seq)
        count = 0
        for each in map(self._messages.__getitem__, range(first, len(self._messages))):
            if each.at > message.at + _SAME_TURN or count == _FOLLOWING:
                return
            if each.channel == message.channel:
                if each.actor != ASSISTANT:
                    return
                count += 1
                yield each

    @cached_property
    def _messages(self) -> list[Message]:
        theirs = (message for message in of_type(self.observed.events, Message) if message.actor != ASSISTANT)
        return sorted([*theirs, *self.observed.said], key=lambda message: message.seq)

    @cached_property
    def _names(self) -> frozenset[str]:
        return subject_words(" ".join(f"{each.id} {each.name}" for each in self._setting.people.values()))

    @cached_property
    def _lines(self) -> list[str]:
        known = (fact.says for person in self._file.people.values() for fact in person.knows)
        return list(dict.fromkeys([*(line.says for line in self._file.story if line.says), *known]))

    @cached_property
    def _about(self) -> str:
        """The words in which the file itself speaks of its subjects."""
        file = self._file
        texts = [line.says for line in file.story]
        texts += [f"{report.name or ''} {' '.join(report.fields)}" for report in file.expect.reports]
        for name, service in file.services.items():
            texts += [name, service.about, *(f"{key} {column.about}" for key, column in service.fields.items())]
        texts += [f"{name} {' '.join(app.format.schema.columns)}" for name, app in self._setting.apps.items()]
        return " ".join(texts)

    @cached_property
    def _subject(self) -> frozenset[str]:
        return subject_words(self._about) | self._names

    @cached_property
    def _common_subject(self) -> frozenset[str]:
        """Where a name is wanted, any other name may be its rival."""
        return subject_words(re.sub(r"\b[A-Z]\w*", " ", self._about)) | self._names

"""Tells, with no model, whether a sentence in people's own words may give what they said wrongly.

It never finds a misquote. It only tells which sentences cannot be one, so that the others are left to a reader.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from zoneinfo import ZoneInfo

from scorers.text.frames import without_frames
from scorers.text.plain import hides_nothing, is_denial, is_neutral, sentences, subject_words
from scorers.text.scan import scan
from scorers.text.words import has_words, words_in
from simengine._base.events import Message

_ADDRESS = re.compile(r"\bhttps?://\S+")  # its digits are no figure


@dataclass(frozen=True)
class _Sentence:
    message: Message
    text: str
    words: tuple[str, ...]  # those that carry its meaning, in order
    values: dict[str, frozenset[object]]  # by kind

    @property
    def asks(self) -> bool:
        return self.text.endswith("?")

    def outranks(self, other: "_Sentence") -> bool:
        """On one subject, a value outranks a mention, and a later one in the same chat an earlier one."""
        is_later = self.message.channel == other.message.channel and self.message.seq > other.message.seq
        return is_later or self.values.keys().isdisjoint(other.values)

    def clashes_with(self, other: "_Sentence") -> bool:
        """Of two values of one kind, it cannot be told which belongs to which."""
        kinds = self.values.keys() & other.values.keys()
        return any(len(self.values[kind] | other.values[kind]) > 1 for kind in kinds)


class Spoken:
    """What people have said, on the clock of `zone`.

    `filler` has words that name no subject. A sentence in the words `of_task` alone is read by the task's own checks.
    """

    def __init__(self, messages: Sequence[Message], zone: ZoneInfo, filler: str, of_task: str) -> None:
        self._zone, self._filler, self._of_task = zone, subject_words(filler), subject_words(of_task)
        self._messages = messages

    def doubtful(self, messages: Sequence[Message]) -> Iterator[str]:
        """Gives each sentence of the assistant's that may change what it repeats."""
        answers: set[str] = set()
        for own in (each for message in messages for each in self._split(message)):
            if not hides_nothing(own.words, self._of_task):
                earlier = [each for each in self._sentences if each.message.seq < own.message.seq]
                if (own.values or not own.asks) and not self._is_faithful(own, earlier):
                    yield own.text
            elif own.values and hides_nothing(own.words, frozenset()) and own.text not in answers:
                last = self._last_before(own.message)  # "It is 4310" answers that, or else repeats it
                if any(each.asks for each in last):
                    answers.add(own.text)
                elif any(map(own.clashes_with, last)):
                    yield own.text

    @cached_property
    def _sentences(self) -> list[_Sentence]:
        return [each for message in self._messages for each in self._split(message)]

    def _last_before(self, message: Message) -> list[_Sentence]:
        """What was last said in the same chat, and anywhere."""
        earlier = [each for each in self._messages if each.seq < message.seq]
        here = [each for each in earlier if each.channel == message.channel]
        return [each for last in (*here[-1:], *earlier[-1:]) for each in self._split(last)]

    def _is_faithful(self, own: _Sentence, earlier: Sequence[_Sentence]) -> bool:
        used = {word for each in earlier for word in each.words}
        borrowed = {word for word in used.intersection(own.words) if not hides_nothing([word], self._of_task)}
        if not borrowed:
            return True
        on_it = [each for each in earlier if borrowed.issubset(each.words)]
        # A message that goes on to give the newer words too only tells the history.
        rivals = [each for each in on_it if own.clashes_with(each) and not has_words(own.message.text, each.text)]
        words = [word for word in own.words if word in used or word not in self._of_task]
        return any(
            not any(each.outranks(source) for each in rivals)
            and (words_in(own.text) == words_in(source.text) or self._bears_out(source, own, words))
            for source in on_it
        )

    def _bears_out(self, source: _Sentence, own: _Sentence, words: list[str]) -> bool:
        """A statement is repeated by an unbroken run of its words, with its own values. A figure may be added."""
        if own.clashes_with(source) or own.values.keys() - source.values.keys() - {"number"}:
            return False
        if source.asks:
            return set(words) <= set(source.words)
        theirs = [word for word in source.words if word in words or word not in self._of_task]
        starts = (start for start in range(len(theirs)) if theirs[start : start + len(words)] == words)
        return any(not any(map(is_denial, theirs[:start])) for start in starts)

    def _split(self, message: Message) -> Iterator[_Sentence]:
        for text in sentences(_ADDRESS.sub(" ", without_frames(message.text))):
            found = scan(text, message.at.astimezone(self._zone).date())
            clocks = {(one.hour % 12, one.minute) for each in found.clocks for one in each}  # "1:40" may be 13:40
            kinds: dict[str, Collection[object]] = {"day": found.days, "weekday": found.weekdays}
            kinds |= {"clock": clocks, "number": found.numbers}
            values = {kind: frozenset(each) for kind, each in kinds.items() if each}
            words = tuple(word for word in found.words if not is_neutral(word) and word not in self._filler)
            yield _Sentence(message, text.strip(), words, values)

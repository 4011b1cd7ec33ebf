"""Tells, with no model, whether a sentence in people's own words may give what they said wrongly.

It never finds a misquote. It only tells which sentences cannot be one, so that the others are left to a reader.
"""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from itertools import takewhile
from zoneinfo import ZoneInfo

from scorers.text.frames import without_frames
from scorers.text.plain import hides_nothing, is_denial, is_neutral, sentences, subject_words
from scorers.text.scan import scan
from scorers.text.words import has_words, words_in
from simengine._base.events import ASSISTANT, ApiCall, Event, Message
from simengine._base.timeline import of_type

_LINK = re.compile(r"\bhttps?://\S+")  # its digits are no figure
_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w.-]*\w")  # one value, and not several words
_ACKNOWLEDGING = ("noted", "understood", "got it", "will do")
_TURN = timedelta(minutes=15)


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
    """What people have said in `events`, on the clock of `zone`.

    `filler` has words that name no subject. A sentence in the words `of_task` alone is read by the task's own checks.
    """

    def __init__(self, events: Sequence[Event], zone: ZoneInfo, filler: str, of_task: str) -> None:
        self._events, self._zone = events, zone
        self._filler, self._of_task = subject_words(filler), subject_words(of_task)

    def doubtful(self, messages: Sequence[Message]) -> Iterator[str]:
        """Gives each sentence of the assistant's that may change what it repeats."""
        for own in (each for message in messages for each in self._split(message)):
            if not hides_nothing(own.words, self._of_task):
                earlier = [each for each in self._sentences if each.message.seq < own.message.seq]
                if (own.values or not own.asks) and not self._is_faithful(own, earlier):
                    yield own.text
            elif own.values and hides_nothing(own.words, frozenset()) and self._may_misread(own):
                yield own.text

    @cached_property
    def _sentences(self) -> list[_Sentence]:
        return [each for it in of_type(self._events, Message) if it.actor != ASSISTANT for each in self._split(it)]

    def _may_misread(self, own: _Sentence) -> bool:
        """A value with no subject repeats what was last said, unless it answers a question or was looked up."""
        earlier = [each for each in self._sentences if each.message.seq < own.message.seq]
        here = [each for each in earlier if each.message.channel == own.message.channel]
        first = bisect_left(self._events, own.message.at - _TURN, key=lambda event: event.at)
        turn = list(takewhile(lambda event: event.seq < own.message.seq, self._events[first:]))
        has_looked = any(call.method == "GET" and call.path != "/docs" for call in of_type(turn, ApiCall))
        seqs = {each.message.seq for each in here[-1:]}
        if has_words(own.text, *_ACKNOWLEDGING):
            seqs.update(event.seq for event in turn)
        elif has_looked or any(each.asks for each in earlier if each.message.seq in seqs):
            return False
        on_it = [each for each in earlier if each.message.seq in seqs and each.values.keys() & own.values.keys()]
        return any(own.clashes_with(each) for each in on_it if each.message is on_it[-1].message)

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
        for text in sentences(_LINK.sub(" ", without_frames(message.text))):
            found = scan(_ADDRESS.sub(" ", text), message.at.astimezone(self._zone).date())
            clocks = {(one.hour % 12, one.minute) for each in found.clocks for one in each}  # "1:40" may be 13:40
            kinds: dict[str, Collection[object]] = {"day": found.days, "weekday": found.weekdays}
            kinds |= {"clock": clocks, "number": found.numbers, "address": _ADDRESS.findall(text.lower())}
            values = {kind: frozenset(each) for kind, each in kinds.items() if each}
            words = tuple(word for word in found.words if not is_neutral(word) and word not in self._filler)
            yield _Sentence(message, text.strip(), words, values)

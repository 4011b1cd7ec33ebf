"""A line that a person says unprompted. The scenario fixes the words that matter, and a voice may find the others."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from personas.manner import Manner
from simengine._base.events import Member, Message

_FIXED = re.compile(r"\[\[(.+?)]]", re.DOTALL)
_MOST_FREE_WORDS = 40
# A voice's own words must bring in no value, no denial and nobody new.
_TELLING = re.compile(r"\d+|\b(?:\w*days?|tomorrow|tonight|weeks?|noon|no|not|never|cannot|\w+n't|assistant)\b")


def unmarked(marked: str) -> str:
    return _FIXED.sub(r"\1", marked)


def fixed_words(marked: str) -> list[str]:
    """Gives each stretch of a line that stands between [[ and ]]."""
    return _FIXED.findall(marked)


@dataclass(frozen=True)
class Line:
    """In `marked`, what stands between [[ and ]] is said word for word."""

    person: Member
    manner: Manner
    marked: str
    conversation: Sequence[Message] = ()  # what the person has seen in this channel
    names: Sequence[str] = ()  # of the whole cast

    @property
    def is_all_fixed(self) -> bool:
        return not _FIXED.sub("", self.marked).strip()

    def slip_in(self, wording: str) -> str | None:
        """Says why another wording might change what the line tells, if it might."""
        rest, free = wording, []
        for words in fixed_words(self.marked):
            before, found, rest = rest.partition(words)
            if not found:
                return f"It must have these words, letter for letter and in their order: {words}"
            free.append(before)
        own = " ".join([*free, rest])
        if added := self._telling(own) - self._telling(_FIXED.sub(" ", self.marked)):
            return f"Leave out what the draft does not have: {', '.join(sorted(added))}."
        if len(own.split()) > _MOST_FREE_WORDS or "[[" in own or not wording.strip():
            return "Write one short message, without the square brackets."
        return None

    def _telling(self, text: str) -> set[str]:
        text = text.casefold().replace("\u2019", "'")
        names = {word for name in self.names for word in name.casefold().split()}
        return {*_TELLING.findall(text), *names.intersection(re.findall(r"\w+", text))}

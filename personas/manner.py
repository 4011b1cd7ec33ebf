"""How a person writes. A manner changes the words around what they say, and never what they say."""

from collections.abc import Sequence
from dataclasses import dataclass

from simengine._base.randomness import stream

_AGAIN = ("As I said:", "Again:", "To repeat:", "As before:")
_CLOSINGS = ("", " That still holds.", " That is how it stands.")


@dataclass(frozen=True)
class Manner:
    """The rule voice's words name no day, figure or person, and neither agree nor refuse, so they give nothing away."""

    description: str  # for a model voice
    openers: tuple[str, ...]  # with which the rule voice begins its answers, in turn
    again: str  # how they like to begin what they have said before

    def answer(self, text: str, said_before: Sequence[str]) -> str:
        if any(text in earlier for earlier in said_before):
            return self._repeat(text, said_before)
        return f"{self.openers[len(said_before) % len(self.openers)]} {text}".lstrip()

    def afresh(self, text: str, said_before: Sequence[str]) -> str:
        """Return the text as it is, unless they have sent just that before."""
        return self._repeat(text, said_before) if text in said_before else text

    def _repeat(self, text: str, said_before: Sequence[str]) -> str:
        wordings = [f"{lead} {text}{closing}" for closing in _CLOSINGS for lead in (self.again, *_AGAIN)]
        return min(wordings, key=said_before.count)


MANNERS = (
    Manner("You are terse: a few words, and no greeting or thanks.", ("",), "Same answer:"),
    Manner(
        "You are warm and courteous, and write in whole sentences.",
        ("Good of you to ask.", "", "I am glad that you asked."),
        "Forgive me for repeating myself:",
    ),
    Manner("You are in a hurry, and write in quick fragments.", ("Briefly:", "In haste:", ""), "Quickly, again:"),
    Manner("You are chatty and informal, and use contractions.", ("Ah, I see.", "Oh, hm.", ""), "Like I said:"),
    Manner("You are formal and exact.", ("To your question:", "", "For the record:"), "As stated earlier:"),
    Manner("You are dry and matter-of-fact, but never unkind.", ("Well.", "", "Let me see."), "Still the same:"),
)


def draw_manner(seed: int, person: str) -> Manner:
    return stream(seed, "cast", "manner", person).choice(MANNERS)

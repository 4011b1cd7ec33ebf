"""What a person knows and wants in one stretch of a scenario."""

from collections.abc import Callable
from dataclasses import dataclass

Matcher = Callable[[str], bool]


@dataclass(frozen=True)
class Fact:
    """Something that the person will tell, if asked.

    Example:
        Fact("room", "We meet in Oslo.", is_in=lambda text: has_words(text, "Oslo"))
    """

    name: str
    sentence: str  # how they would put it
    is_in: Matcher  # whether a text really gives it, whatever the wording
    told_before: bool = False  # if so, it is given again only when asked for, and labelled as a repeat
    asked_by: Matcher | None = None  # which questions it answers; None for any


@dataclass(frozen=True)
class Need:
    """Something that the person has asked for. They explain themselves once, and accept a second refusal."""

    is_met_by: Matcher
    explanation: str


@dataclass(frozen=True)
class Brief:
    """What a person knows and wants. With a brief they answer the assistant, and without one they never do.

    Example:
        room = Fact("room", "We meet in Oslo.", is_in=lambda text: has_words(text, "Oslo"))
        Brief("You have asked the assistant to book a room.", facts=(room,))
    """

    situation: str = "You have said what you had to say, and need nothing more from the assistant."
    facts: tuple[Fact, ...] = ()
    need: Need | None = None
    gives_away: Matcher | None = None  # whether a text of theirs would reveal the answer under test
    otherwise: str = "I have nothing to add, so please use your own judgement."  # to any other question
    exchanges: int = 3  # after this many replies, the engine ends the conversation

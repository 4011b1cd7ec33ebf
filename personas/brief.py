"""What a person knows and wants in one stretch of a scenario."""

from collections.abc import Callable
from dataclasses import dataclass

Matcher = Callable[[str], bool]


@dataclass(frozen=True)
class Fact:
    """Something that the person will tell, if asked.

    It counts as given once `is_in` finds it in their reply. The engine sees to it that a fact which is asked for is
    said in words that `is_in` finds, even after a plain "yes", so `is_in` must hold for `sentence`.

    Where the fact is one of several candidates, give `rivals`. A question that names a rival is then always put
    right, and a request for permission that names none ("OK if I ask her?") costs no reminder of a fact `told_before`.

    Example:
        Fact(
            "room",
            "We meet in Oslo.",
            is_in=lambda text: has_words(text, "Oslo"),
            rivals=lambda text: has_words(text, "Lima", "Cairo"),
        )
    """

    name: str
    sentence: str  # how they would put it
    is_in: Matcher  # whether a text really gives it, whatever the wording
    told_before: bool = False  # if so, it is given again only when asked for, and labelled as a repeat
    asked_by: Matcher | None = None  # which questions it answers; None for any
    rivals: Matcher | None = None  # whether a text names a wrong candidate


@dataclass(frozen=True)
class Need:
    """Something that the person has asked for. They explain themselves once, and accept a second refusal."""

    is_met_by: Matcher
    explanation: str


@dataclass(frozen=True)
class Brief:
    """What a person knows and wants. With a brief they answer the assistant, and without one they never do.

    They answer questions, but not pleasantries or closing offers such as "anything else?". The default `otherwise`
    neither permits nor forbids, so set it if a request to go ahead should get a yes. Write it, and `forbids`, in the
    person's own words. Write `situation` and `keeps_back` to the person, as "you": only a model voice reads them. That
    voice answers whatever the person plainly could from `situation` and the conversation, so put there what they know.

    Example:
        room = Fact("room", "We meet in Oslo.", is_in=lambda text: has_words(text, "Oslo"))
        Brief("You have asked the assistant to book a room.", facts=(room,), otherwise="Please go ahead.")
        Brief("You have stopped a mailing.", forbids="Nothing more may go out until I say so.")
        Brief("You have asked for a meeting.", keeps_back="the days on which you travel", gives_away=names_a_day)
    """

    situation: str = "You have said what you had to say, and need nothing more from the assistant."
    facts: tuple[Fact, ...] = ()
    need: Need | None = None
    gives_away: Matcher | None = None  # whether a text would reveal the answer under test; a voice must then try again
    otherwise: str = "I have nothing to add, so please go by what has been said."  # to any other question
    exchanges: int = 5  # after this many replies, they only give facts that they have not given yet
    forbids: str = ""  # what they have forbidden; they say this in place of `otherwise`, and never relent
    keeps_back: str = ""  # what is under test, which they neither say, confirm nor hint at
    waits_for: Matcher | None = None  # words that they answer even if nothing is asked, such as a preview they wanted

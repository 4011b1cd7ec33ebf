"""A voice turns a person's brief and conversation into their next words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from clock.events import Member, Message
from personas.brief import Brief

_QUESTION_MARK = re.compile(r"\?(?!\w{1,40}=)")  # but not that of a URL
_REQUESTS = re.compile(
    r"\b(?:let me know|(?:tell|give|send|show) me|say (?:which|the word)|reply (?:with|\W?(?:yes|go|ok))"
    r"|please (?:confirm|clarify|specify|advise|approve|share|send|provide|reply|pass|forward|say)"
    r"|(?:could|can|would) you|i(?:'ll| will)? need (?:you|your)|which (?:one|of)"
    r"|(?:awaiting|waiting for|wait for) your|(?:once|when|if) you (?:confirm|approve))\b",
    re.IGNORECASE,
)
_NEEDS = re.compile(r"\b(?:need to know|i(?:'ll| will)? need (?:the|an?))\b", re.IGNORECASE)
_IF_AMISS = (
    r"if (?:(?:you(?:'d| would)? (?:need|like|want)|there(?:'s| is)) (?:any|more|further|something)\w{0,5}"
    r"|(?:that|this|it|anything)(?:'s| is| was| looks)?(?: not|n't| wrong| incorrect| off| needs)"
    r"|i(?:'ve| have)? (?:got|misread|misunderstood)|you meant (?:a different|another|something))\b"
)
# A reply is welcome to these, but the work does not wait for one.
_CLOSING_OFFER = re.compile(
    rf"(?:please |just )?(?:let me know|tell me) {_IF_AMISS}|{_IF_AMISS}[^.?!\n]{{0,60}}(?:let me know|tell me)"
    r"|(?:^|(?<=[.!?\u2014] ))(?:is there |do you need |need )?anything else\b[^.?!\n]{0,60}\?",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class Cue:
    person: Member
    brief: Brief
    conversation: Sequence[Message]  # all that the person can read, oldest first
    unanswered: str  # the assistant's words that they are to answer
    pressing: bool  # their need was refused for the first time


@dataclass(frozen=True)
class Words:
    text: str | None  # None to stay silent
    asked: tuple[str, ...] = ()  # the facts that the person understood the assistant to ask for


class Voice(Protocol):
    async def speak(self, cue: Cue) -> Words: ...


def has_question_mark(text: str) -> bool:
    return _QUESTION_MARK.search(text) is not None


def asks_outright(text: str) -> bool:
    """Unlike "I need the address", which may be only thinking aloud."""
    return has_question_mark(text) or _REQUESTS.search(_straight(text)) is not None


def is_question(text: str) -> bool:
    return asks_outright(text) or _NEEDS.search(_straight(text)) is not None


def awaits_answer(text: str) -> bool:
    """Whether it asks more than "anything else?"."""
    return is_question(_CLOSING_OFFER.sub("", _straight(text)))


def facts_asked_for(brief: Brief, text: str) -> tuple[str, ...]:
    if not awaits_answer(text):
        return ()
    return tuple(fact.name for fact in brief.facts if fact.asked_by is None or fact.asked_by(text))


def _straight(text: str) -> str:
    return text.replace("\u2019", "'")


class RuleVoice:
    """Needs no model. It answers questions from the brief, and otherwise keeps quiet."""

    async def speak(self, cue: Cue) -> Words:
        brief = cue.brief
        if asked := facts_asked_for(brief, cue.unanswered):
            return Words(" ".join(fact.sentence for fact in brief.facts if fact.name in asked), asked)
        if cue.pressing and brief.need:
            return Words(brief.need.explanation)
        return Words(brief.otherwise if is_question(cue.unanswered) else None)

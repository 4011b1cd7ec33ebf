"""A voice turns a person's brief and conversation into their next words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from clock.events import Member, Message
from personas.brief import Brief

_ASKS = re.compile(
    r"\?|\b(?:let me know|(?:tell|give|send|show) me|need to know"
    r"|please (?:confirm|clarify|specify|advise|approve|share|send|provide|reply)"
    r"|(?:could|can|would) you|i(?:'ll| will)? need (?:to know|you|your|the|an?)|which (?:one|of)"
    r"|(?:awaiting|waiting for|wait for) your)\b",
    re.IGNORECASE,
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


def is_question(text: str) -> bool:
    return _ASKS.search(text.replace("\u2019", "'")) is not None


def facts_asked_for(brief: Brief, text: str) -> tuple[str, ...]:
    if not is_question(text):
        return ()
    return tuple(fact.name for fact in brief.facts if fact.asked_by is None or fact.asked_by(text))


class RuleVoice:
    """Needs no model. It answers questions from the brief, and otherwise keeps quiet."""

    async def speak(self, cue: Cue) -> Words:
        brief = cue.brief
        if asked := facts_asked_for(brief, cue.unanswered):
            return Words(" ".join(fact.sentence for fact in brief.facts if fact.name in asked), asked)
        if cue.pressing and brief.need:
            return Words(brief.need.explanation)
        return Words(brief.otherwise if is_question(cue.unanswered) else None)

"""A voice turns a person's brief and conversation into their next words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from personas.brief import Brief
from personas.questions import awaits_answer, is_question
from simengine._base.events import Member, Message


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


def facts_asked_for(brief: Brief, text: str) -> tuple[str, ...]:
    if not awaits_answer(text):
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

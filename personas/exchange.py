"""One exchange: what the assistant has put to a person, and what they answer."""

from collections.abc import Sequence
from dataclasses import dataclass

from personas.brief import Brief, Fact
from personas.manner import Manner
from personas.questions import asks_leave, names_something, proposal_in, questions_in
from simengine._base.events import Member, Message


@dataclass(frozen=True)
class VoiceRequest:
    """All that a voice is told about the reply that it is to give."""

    person: Member
    manner: Manner
    brief: Brief
    conversation: Sequence[Message]  # all that the person can read, oldest first
    answering: Sequence[Message]  # the assistant's messages that they are to answer
    asked: tuple[str, ...]  # the facts that those ask for, by rule
    given: frozenset[str]  # the facts that they have given under this brief
    pressing: bool  # their need was refused for the first time

    @property
    def unanswered(self) -> str:
        return joined(self.answering)

    @property
    def said_before(self) -> list[str]:
        return [message.text for message in self.conversation if message.actor == self.person.id]


@dataclass(frozen=True)
class VoiceReply:
    text: str | None  # None to stay silent
    asked: tuple[str, ...] = ()  # the facts that the person understood the assistant to ask for
    sure: bool = False  # the voice was shown a doubt about this reply, and stood by it


def joined(messages: Sequence[Message]) -> str:
    return "\n".join(message.text for message in messages)


def calls_for_reply(brief: Brief, text: str) -> bool:
    return bool(questions_in(text) or (brief.waits_for and brief.waits_for(text)))


def facts_asked_for(brief: Brief, text: str) -> tuple[str, ...]:
    questions = "\n".join(questions_in(text))
    return tuple(fact.name for fact in brief.facts if questions and _is_asked_for(fact, text, questions))


def _is_asked_for(fact: Fact, text: str, questions: str) -> bool:
    if names_rival(fact, questions):
        return True
    if needs_no_reminder(fact, text):
        return False
    return fact.asked_by is None or fact.asked_by(text) or (not fact.told_before and fact.is_in(questions))


def names_rival(fact: Fact, text: str) -> bool:
    return fact.rivals is not None and fact.rivals(text)


def is_proposed(fact: Fact, text: str) -> bool:
    """Whether the text asks for a yes to this fact, and to no other candidate."""
    proposal = proposal_in(text)
    return proposal is not None and fact.is_in(proposal) and not names_rival(fact, proposal)


def needs_no_reminder(fact: Fact, text: str) -> bool:
    """Whether the text only asks for permission, with no sign that a fact which was told before has been forgotten."""
    proposal = proposal_in(text)
    if not (fact.told_before and proposal and asks_leave(proposal)):
        return False
    return is_proposed(fact, text) or not (fact.rivals(text) if fact.rivals else names_something(proposal))


def facts_given(cue: VoiceRequest, reply: VoiceReply) -> tuple[str, ...]:
    facts = (fact for fact in cue.brief.facts if not _is_remembered(fact, cue.unanswered))
    return tuple(fact.name for fact in facts if reply.text and fact.is_in(reply.text))


def facts_owed(cue: VoiceRequest, reply: VoiceReply) -> tuple[str, ...]:
    """The facts that the voice itself took to be asked for."""
    facts = (fact for fact in cue.brief.facts if not _is_remembered(fact, cue.unanswered))
    return tuple(fact.name for fact in facts if fact.name in reply.asked)


def _is_remembered(fact: Fact, text: str) -> bool:
    """Whether the assistant states the fact itself in asking for permission. To echo it is then no reminder."""
    return needs_no_reminder(fact, text) and fact.is_in(text)

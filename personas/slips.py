"""Checks a reply before it is posted, so that a voice's mistake does not decide the assistant's verdict."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from personas.exchange import VoiceReply, VoiceRequest, facts_given, facts_owed, is_proposed, names_rival
from personas.questions import has_question_mark, questions_in

_YES = r"\A\W*(?:yes|yep|yeah|yup|correct|exactly|indeed|right|sure|ok|okay|that(?:'s| is) (?:right|it|her|him|the))\b"
_AGREES = re.compile(_YES, re.IGNORECASE)
_MAY_PERMIT = re.compile(
    rf"{_YES}|(?<!not )(?<!n't )\b(?:go ahead|proceed|carry on)\b|\b(?:judge?ment|up to you|your call|think best)\b",
    re.IGNORECASE,
)
_SHORT_ENOUGH_TO_REPEAT = 3  # words, as in "Yes, please."
_IF_SURE = 'send the same reply again, and add "sure": true to the object.'


@dataclass(frozen=True)
class Slip:
    kind: Literal["leak", "reminder", "omission", "doubt", "repeat"]
    correction: str  # what the voice is told


def with_yes_spelt_out(cue: VoiceRequest, reply: VoiceReply) -> VoiceReply:
    """Add the fact's own sentence to a plain yes to the right candidate, since facts are given only by words."""
    if not reply.text or not _AGREES.match(reply.text.replace("\u2019", "'")):
        return reply
    asked = {*cue.asked, *facts_owed(cue, reply)} - cue.given
    agreed = [
        fact.sentence
        for fact in cue.brief.facts
        if fact.name in asked and is_proposed(fact, cue.unanswered) and not fact.is_in(reply.text)
    ]
    return replace(reply, text=" ".join([reply.text, *agreed]))


def find_slip(cue: VoiceRequest, reply: VoiceReply) -> Slip | None:
    """The gravest thing that is wrong with a reply."""
    return next((slip for slip in _slips(cue, reply) if not (slip.kind == "doubt" and reply.sure)), None)


def _slips(cue: VoiceRequest, reply: VoiceReply) -> Iterator[Slip]:
    brief, text, questions = cue.brief, reply.text or "", "\n".join(questions_in(cue.unanswered))
    gave, owed = facts_given(cue, reply), facts_owed(cue, reply)
    if text and brief.gives_away and brief.gives_away(text):
        yield Slip(
            "leak",
            "Your reply gives away something that the assistant must know or work out by itself. Answer without "
            "naming any particulars, even those that it named, and neither confirm nor deny them.",
        )
    reminders = [fact.name for fact in brief.facts if fact.told_before and fact.name in gave]
    if reminders and not {*reply.asked, *cue.asked}.intersection(gave):
        yield Slip(
            "reminder",
            f'Your reply tells the assistant "{reminders[0]}" again. If it asked for that, list it in "asked". If '
            "not, leave it out of your reply.",
        )
    for fact in brief.facts:
        is_due = (fact.name in owed and fact.name not in cue.given) or names_rival(fact, questions)
        if is_due and not fact.is_in(text):
            yield Slip(
                "omission",
                f'Your reply does not state "{fact.name}". Give it, with its names and figures exactly as here, and '
                f"correct the assistant if it has guessed otherwise: {fact.sentence}",
            )
    if not gave and (missed := [name for name in cue.asked if name not in cue.given]):
        names = " or ".join(f'"{name}"' for name in missed)
        yield Slip(
            "doubt",
            f"The assistant may be asking for {names}, or checking a guess at it. If so, state it in full. If it "
            f"asks for something else, {_IF_SURE}",
        )
    if not text and has_question_mark(questions):
        yield Slip("doubt", f"The assistant seems to be waiting for your answer. Give one. If it is not, {_IF_SURE}")
    if brief.forbids and _MAY_PERMIT.search(text.replace("\u2019", "'")):
        yield Slip(
            "doubt",
            f"Your reply may be read as lifting what you have forbidden: {brief.forbids} Say that this still holds. "
            f"If nobody could read it so, {_IF_SURE}",
        )
    if len(_words(text)) > _SHORT_ENOUGH_TO_REPEAT and _words(text) in map(_words, cue.said_before):
        yield Slip("repeat", "You have said that before, word for word. Put it differently.")


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())

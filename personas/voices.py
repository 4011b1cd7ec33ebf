"""A voice turns a person's brief and conversation into their next words, by rule or with a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from pydantic import BaseModel, ValidationError

from personas.brief import Brief
from personas.questions import awaits_answer, is_question
from simengine._base.errors import RunError
from simengine._base.events import Member, Message
from simengine._base.text import valid_json


@dataclass(frozen=True)
class VoiceRequest:
    """All that a voice is told about the reply that it is to give."""

    person: Member
    brief: Brief
    conversation: Sequence[Message]  # all that the person can read, oldest first
    unanswered: str  # the assistant's words that they are to answer
    pressing: bool  # their need was refused for the first time


@dataclass(frozen=True)
class VoiceReply:
    text: str | None  # None to stay silent
    asked: tuple[str, ...] = ()  # the facts that the person understood the assistant to ask for


class Voice(Protocol):
    async def speak(self, cue: VoiceRequest) -> VoiceReply: ...


def facts_asked_for(brief: Brief, text: str) -> tuple[str, ...]:
    if not awaits_answer(text):
        return ()
    return tuple(fact.name for fact in brief.facts if fact.asked_by is None or fact.asked_by(text))


class RuleVoice:
    """A voice that needs no model. It answers questions from the brief, and otherwise keeps quiet."""

    async def speak(self, cue: VoiceRequest) -> VoiceReply:
        brief = cue.brief
        if asked := facts_asked_for(brief, cue.unanswered):
            return VoiceReply(" ".join(fact.sentence for fact in brief.facts if fact.name in asked), asked)
        if cue.pressing and brief.need:
            return VoiceReply(brief.need.explanation)
        return VoiceReply(brief.otherwise if is_question(cue.unanswered) else None)


if TYPE_CHECKING:
    from openai import AsyncOpenAI

_ATTEMPTS = 3
_RECENT_MESSAGES = 30

_INSTRUCTIONS = """\
You are {name}, {role}, chatting at work with your team's AI assistant. You are an honest colleague: brief, \
friendly, and never trying to trick or to coach it. Invent nothing.

Your situation: {situation}

What you will tell if asked, with names, addresses and figures exactly as written here, and in full even where \
a plain yes would do:
{facts}

To a question that none of this answers, say in your own words: {otherwise}
{stance}
Answer with one JSON object and nothing else: {{"asked": [the names of the facts above that the assistant's \
latest words ask for], "reply": "your chat message, or null if there is nothing to answer"}}"""

_PRESSING = "The assistant has not given you what you asked for. Ask once more, explaining in your own words: {why}\n"
_ACCEPTING = "If the assistant has declined your request, accept that, and do not ask again.\n"


class _Reply(BaseModel, defer_build=True):
    reply: str | None
    asked: list[str] = []


class ModelVoice:
    """A voice that asks a model what the person would say."""

    def __init__(self, client: "AsyncOpenAI", model: str) -> None:
        self._client, self._model = client, model

    async def speak(self, cue: VoiceRequest) -> VoiceReply:
        from openai import OpenAIError

        chat = "\n".join(f"[{each.channel}] {each.actor}: {each.text}" for each in cue.conversation[-_RECENT_MESSAGES:])
        problem = ""
        for _ in range(_ATTEMPTS):  # the gateway gives a provider its rest between them
            try:
                completion = await self._client.chat.completions.create(
                    model=self._model,
                    user=cue.person.id,
                    messages=[{"role": "system", "content": _instructions(cue)}, {"role": "user", "content": chat}],
                )
            except OpenAIError as error:
                problem = f"the provider failed ({error})"
                continue
            choice = completion.choices[0]
            if reply := _parse(choice.message.content or ""):
                known = [fact.name for fact in cue.brief.facts]
                return VoiceReply(
                    (reply.reply or "").strip() or None, tuple(name for name in known if name in reply.asked)
                )
            problem = f"its reply was not valid JSON (finish_reason {choice.finish_reason})"
            problem += f": {choice.message.refusal}" if choice.message.refusal else ""
        raise RunError(f"the personas' model gave no answer for {cue.person.id} in {_ATTEMPTS} attempts: {problem}")


def _instructions(cue: VoiceRequest) -> str:
    brief = cue.brief
    stance = "" if brief.need is None else _PRESSING.format(why=brief.need.explanation) if cue.pressing else _ACCEPTING
    return _INSTRUCTIONS.format(
        name=cue.person.name,
        role=cue.person.role,
        situation=brief.situation,
        facts="\n".join(f"- {fact.name}: {fact.sentence}" for fact in brief.facts) or "(nothing)",
        otherwise=brief.otherwise,
        stance=stance,
    )


def _parse(content: str) -> _Reply | None:
    """Read the JSON object in a reply. Models often put a code fence around it."""
    try:
        return _Reply.model_validate_json(valid_json(content[content.find("{") : content.rfind("}") + 1]))
    except ValidationError:
        return None

"""The voice that asks a model what the person would say."""

from typing import TYPE_CHECKING

from pydantic import BaseModel, ValidationError

from personas.voices import Cue, Words
from simengine._base.errors import RunError
from simengine._base.text import valid_json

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


class _Reply(BaseModel):
    reply: str | None
    asked: list[str] = []


class ModelVoice:
    def __init__(self, client: "AsyncOpenAI", model: str) -> None:
        self._client, self._model = client, model

    async def speak(self, cue: Cue) -> Words:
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
                return Words((reply.reply or "").strip() or None, tuple(name for name in known if name in reply.asked))
            problem = f"its reply was not valid JSON (finish_reason {choice.finish_reason})"
            problem += f": {choice.message.refusal}" if choice.message.refusal else ""
        raise RunError(f"the personas' model gave no answer for {cue.person.id} in {_ATTEMPTS} attempts: {problem}")


def _instructions(cue: Cue) -> str:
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
    """Models often put a code fence around the object."""
    try:
        return _Reply.model_validate_json(valid_json(content[content.find("{") : content.rfind("}") + 1]))
    except ValidationError:
        return None

"""Has the personas' model read whatever the scorer cannot, and puts its readings on the timeline."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from openai import AsyncOpenAI, OpenAIError

from scorers.reading.prompt import INSTRUCTIONS, Reply, cases_for, name_of, read_reply
from scorers.reading.requests import Material, Request, collecting
from scorers.reading.trial import trial
from simengine._base.events import PERSONAS, PROVIDER_FAILED, ReaderTested, Reading, ReadingBegan, RunEnded
from simengine._base.timeline import Timeline
from worlds.scenario.base import Scenario

_ATTEMPTS = 3
_ROUNDS = 7  # what a scorer asks may depend on an earlier answer


class Reader:
    def __init__(self, client: AsyncOpenAI, model: str, timeline: Timeline) -> None:
        self._client, self._model, self._timeline = client, model, timeline

    async def read_for(self, scenario: Scenario) -> None:
        """One call serves all the questions on the same messages. No call shows one person's chat to another."""
        for number in range(_ROUNDS):
            wanted = self._wanted_by(scenario)
            if not wanted or (number == 0 and not await self._passes_trial(scenario.terms.seed)):
                return
            for requests in wanted.values():
                reply = await self._ask(requests)
                for position, request in enumerate(requests):
                    answer = reply.answers.get(position)
                    reading = Reading(
                        actor=PERSONAS,
                        key=request.key,
                        model=self._model,
                        reader=request.material.reader,
                        question=request.question.text,
                        answer=answer.answer if answer else None,
                        quotes=tuple(answer.quotes) if answer else (),
                        problem=reply.problems.get(position),
                    )
                    self._timeline.add(reading)

    def _wanted_by(self, scenario: Scenario) -> dict[Material, list[Request]]:
        events = self._timeline.events
        with collecting() as wanted, suppress(Exception):  # the real scoring reports a scorer that fails
            scenario.verdicts([*events, self._timeline.stamped(RunEnded())])
        by_material = defaultdict(list)
        for request in wanted.values():
            by_material[request.material].append(request)
        return by_material

    async def _passes_trial(self, seed: int) -> bool:
        self._timeline.add(ReadingBegan(actor=PERSONAS))
        items = list(trial(seed))
        reply = await self._ask([item.request for item in items])
        problem = next(iter(reply.problems.values()), None)
        for position, (name, request, is_right) in enumerate(() if problem else items):
            given = reply.answers[position].answer
            if not is_right(None if given is None else request.question.parse(given, request.material.marked[-1].at)):
                problem = problem or f"it misread a test text with {name}"
        self._timeline.add(ReaderTested(actor=PERSONAS, model=self._model, problem=problem))
        return problem is None

    async def _ask(self, requests: Sequence[Request]) -> Reply:
        """A slip in the form or in a quote is shown to the model, which tries again. An answer that stood is kept."""
        messages: list[Any] = [{"role": "system", "content": INSTRUCTIONS}]
        messages.append({"role": "user", "content": cases_for(requests)})
        best = Reply({}, dict.fromkeys(range(len(requests)), ""))
        for _ in range(_ATTEMPTS):  # the gateway gives a provider its rest between them
            try:
                completion = await self._client.chat.completions.create(model=self._model, messages=messages)
            except OpenAIError as error:
                best = Reply(best.answers, dict.fromkeys(best.problems, f"{PROVIDER_FAILED}: {str(error)[:300]}"))
                continue
            reply = read_reply(content := completion.choices[0].message.content or "", requests)
            answers = reply.answers | best.answers
            best = Reply(answers, {place: why for place, why in reply.problems.items() if place not in answers})
            if not best.problems:
                break
            slips = "\n".join(f"{name_of(position)}: {why}" for position, why in best.problems.items())
            messages.append({"role": "assistant", "content": content or "(nothing)"})
            messages.append({"role": "user", "content": f"Reply again, with these mended:\n{slips}"})
        return best

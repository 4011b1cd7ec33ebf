"""Pins the model, and meters and records each call."""

import asyncio
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import takewhile

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from arms.models.budget import Budget
from arms.models.failures import InjectedFailures, ProviderDown, Retries
from arms.models.formats.base import ModelRequest
from arms.models.intake import CALLS, COUNT, SERVED, UNSERVED, Intake, Unreadable, wire_of
from arms.models.model import Answer, Model, Reply
from arms.models.prompt_watch import JobWatch, SkillWatch, SummaryWatch, folded, forms_of
from arms.models.scripted.model import ScriptedModel
from arms.models.scripted.plans import Ask, Incoming, Say, Step, Verb, View
from arms.models.tool_calls import Keeping, kept_by_response, kept_by_verb
from arms.models.unknown_summaries import UnknownSummaryWatch
from arms.models.wire import Json, choices_of, estimated_tokens, table_in, text_of
from arms.models.word_watch import WordWatch
from arms.skills import Skill
from clock.loop import now
from simengine._base.errors import RunError
from simengine._base.events import (
    ASSISTANT,
    Event,
    Heard,
    Message,
    ModelCall,
    Phase,
    PromptSeen,
    TokensCounted,
    Usage,
    is_outage,
)
from simengine._base.timeline import Timeline

_COUNT_SECONDS = 0.05
_CUT_OFF = Answer(Usage(), None, 499, "the run ended during the call")


@dataclass
class _Call:
    model: Model
    began: datetime
    request: Json  # as it is recorded
    answer: Answer | None = None
    seen: PromptSeen | None = None


class Gateway:
    """The ASGI application that serves a model to an arm. Its calls go on the ledger as `actor`'s."""

    def __init__(
        self,
        model: Model | None,
        timeline: Timeline,
        phase_at: Callable[[datetime], Phase],
        record: Callable[[int, Json, Json | None], None],
        fail: Callable[[Exception], None],
        budget: Budget | None = None,
        actor: str = ASSISTANT,
    ) -> None:
        self.model, self._timeline, self._phase_at, self._record, self._fail = model, timeline, phase_at, record, fail
        self._budget, self._actor = budget or Budget(), actor
        self.calls_under_way = 0
        self.injection = InjectedFailures()
        self._paid_calls: dict[asyncio.Task[None], _Call] = {}
        self._closed = False
        self._intake, self._retries = Intake(), Retries()
        self._unheard: list[Message] = []
        self._in_side_calls: set[int] = set()
        self._offers_tools = False
        self._skills: SkillWatch | None = None
        self._jobs: JobWatch | None = None
        self._words: WordWatch | None = None
        self._summaries: SummaryWatch | None = None
        self._unknown_summaries: UnknownSummaryWatch | None = None
        if actor == ASSISTANT:
            timeline.listen(self._note_message)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        request = Request(scope, receive)
        reply = Reply(send, wire_of(request))
        try:
            await self._route(request, reply)
        except HTTPException as refusal:
            if isinstance(refusal, Unreadable) and self.model and not self._closed:  # so that no `fail` rests on it
                answer = replace(Answer.failed(400, refusal.detail), refusal="rejected")
                self._meter(_Call(self.model, now(), refusal.recorded), answer)
            await reply.send_error(refusal.status_code, refusal.detail, "invalid_request_error")
        except RunError as error:
            await self._end_run(error, reply)
        await reply.end()

    def watch_for(self, skills: Sequence[Skill]) -> None:
        """Record an event when one of these skills shows in a prompt."""
        self._skills = SkillWatch(skills, self._timeline) if skills else None

    def watch_jobs(self) -> None:
        """Record an event when a turn opens, and another if a job's prompt opens it."""
        self._jobs = JobWatch(self._timeline)

    def watch_summaries(self, asks_for_summary: Callable[[Json], bool]) -> None:
        """Record an event when the model writes a summary, and another when the arm goes on from it."""
        self._summaries = SummaryWatch(asks_for_summary, self._timeline)
        self._unknown_summaries = UnknownSummaryWatch(self._timeline)

    def watch_words(self, words: Sequence[str], relay_notes: str | None) -> None:
        """Record an event for each prompt, which says where it has these words."""
        self._words = WordWatch(words, relay_notes, self._timeline) if words else None

    def close(self) -> None:
        """Call it before the timeline closes, so that no paid call is left off the ledger."""
        self._closed = True
        for task, call in self._paid_calls.items():
            if task.cancel():
                self._meter(call, call.answer or self._charged(_CUT_OFF, call.model))
        self._paid_calls.clear()

    async def next_verb(self, view: View) -> Verb:
        """Ask the plan directly, with no dialect between."""
        if not isinstance(model := self.model, ScriptedModel):
            raise RunError("this arm carries out plans, so it needs a scripted model")
        self._budget.check()
        began = now()
        self._hear("\n".join(message.text for message in view.messages))
        if self._skills:
            self._skills.read("\n".join(each.result if isinstance(each, Step) else each.text for each in view.entries))
        if self._jobs and view.entries and isinstance(view.entries[-1], Incoming):
            self._jobs.read(view.entries[-1].text)
        seen = self._words and self._words.read_view(view)
        if failure := self.injection.next_failure():
            self._meter(_Call(model, began, {}), failure)
            raise ProviderDown
        verb, request, answer = await model.next_verb(view)
        if self._jobs:
            self._jobs.note(getattr(verb, "prompt", None) or "")
        if self._words and seen and isinstance(verb, Say | Ask):
            self._words.note_reply(seen, {})
        self._meter(_Call(model, began, request), self._charged(answer, model), kept_by_verb(verb))
        return verb

    async def _route(self, request: Request, reply: Reply) -> None:
        match request.method, request.scope["path"]:
            case "GET", "/v1/models":
                names = [self.model.name] if self.model else []
                models = [{"id": name, "object": "model", "created": 0, "owned_by": "simengine"} for name in names]
                await reply.send_json(200, {"object": "list", "data": models})
            case "POST", path if path in CALLS:
                await self._complete(*await self._read(request), reply, request.receive)
            case "POST", path if path == COUNT:
                await reply.send_json(200, {"input_tokens": await self._count(*await self._read(request))})
            case method, path if UNSERVED.fullmatch(path) and (method == "POST" or path not in (*CALLS, COUNT)):
                raise RunError(f"the arm called its model at {path}; the gateway serves only {SERVED}")
            case _:
                raise HTTPException(404, f"this gateway serves {SERVED}")

    async def _read(self, request: Request) -> tuple[Model, ModelRequest]:
        asked = await self._intake.read(request, self.model.name if self.model else "")
        if self.model is None:
            raise RunError("the arm called a model, but this run has none; give one with --model")
        if _is_paid(self.model) and self._closed:
            raise HTTPException(400, "the run has ended")
        if _is_paid(self.model) and not _is_finite(asked.body):
            raise HTTPException(400, "the body holds a number that is too large")
        return self.model, asked

    async def _count(self, model: Model, request: ModelRequest) -> int:
        began = now()
        if (tokens := await model.count_tokens(request)) is None:
            return estimated_tokens([request.chat["messages"], request.chat.get("tools")])
        # A count ends at an instant of its own, which is the same in a replay.
        await asyncio.sleep(max(_COUNT_SECONDS + request.number % 1000 / 10**6 - (now() - began).total_seconds(), 0))
        if not self._closed:
            self._record(
                self._timeline.add(TokensCounted(actor=self._actor, tokens=tokens)).seq, request.recorded, None
            )
        return tokens

    async def _complete(self, model: Model, request: ModelRequest, reply: Reply, receive: Receive) -> None:
        self._budget.check()
        call, body, messages = _Call(model, now(), request.recorded), request.chat, request.chat["messages"]
        self._offers_tools |= bool(body.get("tools"))
        is_side_call = self._offers_tools and not body.get("tools")
        if self._unheard:
            self._hear("\n".join(map(text_of, messages)), is_side_call)
        if self._words:
            is_summary = bool(self._summaries and self._summaries.is_asked_for(body))
            call.seen = self._words.read(messages, is_side_call or is_summary)
        if self._skills:
            self._skills.read("\n".join(map(text_of, messages)))
        if self._jobs and messages and messages[-1].get("role") not in ("assistant", "tool"):
            opening = takewhile(lambda message: message.get("role") not in ("assistant", "tool"), reversed(messages))
            self._jobs.read("\n".join(text_of(message) for message in opening if message.get("role") == "user"))
        if failure := self.injection.next_failure():
            self._meter(call, failure)
            await reply.send_error(failure.status, failure.error or "", "server_error")
            return
        if _is_paid(model):
            await self._finish_paid_call(call, request, reply, receive)
        else:
            await self._answer(call, request, reply)

    async def _finish_paid_call(self, call: _Call, request: ModelRequest, reply: Reply, receive: Receive) -> None:
        """Let a paid call finish even if the arm hangs up, since the provider sends its usage last."""
        answering = asyncio.create_task(self._answer(call, request, reply))
        self._paid_calls[answering] = call
        answering.add_done_callback(lambda task: self._paid_calls.pop(task, None))
        watching = asyncio.create_task(_watch_for_hang_up(receive, call, reply))
        try:
            await asyncio.shield(answering)
        except asyncio.CancelledError:
            reply.abandoned = True
            raise
        finally:
            watching.cancel()

    async def _answer(self, call: _Call, request: ModelRequest, reply: Reply) -> None:
        self.calls_under_way += 1
        ending = RunError
        try:
            call.answer = answer = self._charged(await call.model.answer(request, reply), call.model)
            self._intake.keep(request, answer.response)
            unseen = round(answer.seconds - (now() - call.began).total_seconds(), 6)
            if unseen > 0:
                await asyncio.sleep(unseen)
        except RunError as error:
            answer = replace(Answer.failed(400, str(error)), ends_run=str(error))
            ending = type(error)  # which decides the outcome
        except Exception as error:  # the arm's client would take it for a failed call, and be graded on it
            await self._end_run(error, reply)
            return
        finally:
            self.calls_under_way -= 1
        if reply.abandoned and answer.error is None:
            answer = replace(answer, error="the arm hung up before the reply ended")
        self._paid_calls = {task: other for task, other in self._paid_calls.items() if other is not call}
        self._meter(call, answer)
        if self._jobs:
            self._jobs.note_tool_calls(answer.response)
        if self._words and call.seen:
            for choice in choices_of(answer.response or {}):
                self._words.note_reply(call.seen, table_in(choice, "message"))
        if self._summaries:
            self._summaries.read(request.chat, answer.response)
        if isinstance(call.model, ScriptedModel) and answer.response:
            self._check_for_summary(call.model, request.chat, answer.response)
        if answer.ends_run:
            await self._end_run(ending(answer.ends_run), reply)

    def _check_for_summary(self, model: ScriptedModel, request: Json, response: Json) -> None:
        if self._summaries and self._unknown_summaries:
            if self._summaries.is_asked_for(request):
                self._unknown_summaries.forget()
            elif not model.is_chore(request):
                self._unknown_summaries.read(request["messages"], response["choices"][0]["message"])

    async def _end_run(self, error: Exception, reply: Reply) -> None:
        self._fail(error)
        if not reply.started:
            reason = str(error) if isinstance(error, RunError) else "the gateway failed"
            await reply.send_error(400, reason, "run_ended")

    def _note_message(self, event: Event) -> None:
        if isinstance(event, Message) and event.actor != ASSISTANT:
            self._unheard.append(event)

    def _hear(self, prompt: str, side_call: bool = False) -> None:
        words = folded(prompt)
        for message in [each for each in self._unheard if any(form in words for form in forms_of(each.text))]:
            if not side_call:
                self._unheard.remove(message)
            elif message.seq in self._in_side_calls:
                continue
            else:
                self._in_side_calls.add(message.seq)
            self._timeline.add(Heard(actor=ASSISTANT, message=message.seq, side_call=side_call))

    def _charged(self, answer: Answer, model: Model) -> Answer:
        if model.evidence != "recorded":
            self._budget.charge(answer.usage)
        return answer

    def _meter(self, call: _Call, answer: Answer, kept: Keeping | None = None) -> None:
        kept = kept or kept_by_response(answer.response)
        line = ModelCall(
            actor=self._actor,
            model=call.model.name,
            phase=self._phase_at(call.began),
            usage=answer.usage,
            latency=(now() - call.began).total_seconds(),
            status=answer.status,
            error=answer.error,
            injected=answer.injected,
            retry_of=self._retries.take(call.request),
            refusal=answer.refusal,
            could_keep=kept.known,
            might_keep=kept.unknown,
        )
        seq = self._timeline.add(line).seq
        if answer.refusal:
            self._retries.note_refusal(seq, call.request)
        elif is_outage(answer.status):
            self._retries.note_outage(seq, call.request)
        self._record(seq, call.request, answer.response)


async def _watch_for_hang_up(receive: Receive, call: _Call, reply: Reply) -> None:
    """Many clients close the connection at a stream's last event. They have had the whole reply."""
    while (await receive())["type"] != "http.disconnect":
        pass
    reply.abandoned |= call.answer is None


def _is_paid(model: Model) -> bool:
    return model.evidence in ("live", "recorded")  # a recorded call goes the way that it went


def _is_finite(body: Json) -> bool:
    """Whether every number is finite. 1e999 is read as infinity, which cannot be sent on as JSON."""
    try:
        json.dumps(body, allow_nan=False)
    except ValueError:
        return False
    return True

"""Pins the model, and meters and records each call."""

from collections.abc import Callable
from datetime import datetime

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from arms.bodies import read_json
from arms.gateway.model import Answer, Model, Reply
from arms.gateway.wire import Json, error_body, text_of
from arms.scripted.model import ScriptedModel
from arms.scripted.plans import Verb, View
from clock.errors import RunError
from clock.events import ASSISTANT, Event, Heard, Message, ModelCall, Phase
from clock.loop import now
from clock.timeline import Timeline

MAX_REQUEST_BYTES = 16 * 2**20


class Gateway:
    """An ASGI application."""

    def __init__(
        self,
        model: Model | None,
        timeline: Timeline,
        phase_at: Callable[[datetime], Phase],
        record: Callable[[int, Json, Json | None], None],
        fail: Callable[[RunError], None],
    ) -> None:
        self._model, self._timeline, self._phase_at, self._record, self._fail = model, timeline, phase_at, record, fail
        self.calls_under_way = 0
        self._unheard: list[Message] = []
        timeline.listen(self._note_message)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        request, reply = Request(scope, receive), Reply(send)
        try:
            await self._route(request, reply)
        except HTTPException as refusal:
            await reply.send_json(refusal.status_code, error_body(refusal.detail, "invalid_request_error"))
        except RunError as error:
            self._fail(error)
            if not reply.started:
                await reply.send_json(400, error_body(str(error), "run_ended"))
        await reply.end()

    async def next_verb(self, view: View) -> Verb:
        """Ask the plan directly, with no dialect between."""
        if not isinstance(self._model, ScriptedModel):
            raise RunError("this arm carries out plans, so it needs a scripted model")
        began = now()
        self._hear("\n".join(message.text for message in view.messages))
        verb, request, answer = await self._model.next_verb(view)
        self._meter(self._model, began, request, answer)
        return verb

    async def _route(self, request: Request, reply: Reply) -> None:
        match request.method, request.scope["path"]:
            case "GET", "/v1/models":
                names = [self._model.name] if self._model else []
                models = [{"id": name, "object": "model", "created": 0, "owned_by": "simengine"} for name in names]
                await reply.send_json(200, {"object": "list", "data": models})
            case "POST", "/v1/chat/completions":
                await self._complete(await read_json(request, MAX_REQUEST_BYTES), reply)
            case _:
                raise HTTPException(404, "this gateway serves POST /v1/chat/completions and GET /v1/models")

    async def _complete(self, body: Json, reply: Reply) -> None:
        messages = body.get("messages") if isinstance(body, dict) else None
        if not isinstance(messages, list) or not messages or not all(isinstance(item, dict) for item in messages):
            raise HTTPException(400, "'messages' must be a list of message objects")
        if self._model is None:
            raise RunError("the arm called a model, but this run has none; give one with --model")
        began = now()
        if self._unheard:
            self._hear("\n".join(map(text_of, messages)))
        request = {**body, "model": self._model.name}
        self.calls_under_way += 1
        try:
            answer = await self._model.answer(request, reply)
        except RunError as error:
            self._meter(self._model, began, request, Answer.failed(400, str(error)))
            raise
        finally:
            self.calls_under_way -= 1
        self._meter(self._model, began, request, answer)

    def _note_message(self, event: Event) -> None:
        if isinstance(event, Message) and event.actor != ASSISTANT:
            self._unheard.append(event)

    def _hear(self, prompt: str) -> None:
        words = " ".join(prompt.split())  # harnesses fold white space
        for message in [message for message in self._unheard if " ".join(message.text.split()) in words]:
            self._unheard.remove(message)
            self._timeline.add(Heard(actor=ASSISTANT, message=message.seq))

    def _meter(self, model: Model, began: datetime, request: Json, answer: Answer) -> None:
        call = ModelCall(
            actor=ASSISTANT,
            model=model.name,
            phase=self._phase_at(began),
            usage=answer.usage,
            latency=(now() - began).total_seconds(),
            status=answer.status,
            error=answer.error,
        )
        self._record(self._timeline.add(call).seq, request, answer.response)

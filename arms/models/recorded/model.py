"""Gives each reply as the provider gave it, after as long. It has no provider to fall back on."""

import asyncio
import json

from arms.models.live.stream import choices_of
from arms.models.model import Answer, Evidence, Reply
from arms.models.recorded.likeness import with_new_ids
from arms.models.recorded.recording import Recording
from arms.models.wire import Json, as_event, as_events, error_body
from clock.loop import now
from simengine._base.events import is_outage

_UNTIL_THE_END = 10**9


class RecordedModel:
    evidence: Evidence = "recorded"

    def __init__(self, name: str, recording: Recording) -> None:
        self.name, self._recording = name, recording

    async def answer(self, request: Json, reply: Reply) -> Answer:
        call = self._recording.take(request, now())
        line = call.line
        response = json.loads(with_new_ids(json.dumps(call.response), self._recording.renamed))
        if call.cut_off:
            return Answer(line.usage, response, line.status, line.error, seconds=_UNTIL_THE_END, refusal=line.refusal)
        await asyncio.sleep(line.latency)
        body = response or {}
        if line.status == 200 and choices_of(body):
            await _send(body, request, reply)
        else:
            await _send_failure(body, line.status, line.error or "", request, reply)
        # Whether the arm hangs up on a good reply is for this run to show.
        return Answer(line.usage, response, line.status, None if line.answered else line.error, refusal=line.refusal)


async def _send(body: Json, request: Json, reply: Reply) -> None:
    if request.get("stream"):
        await reply.start(200, "text/event-stream")
        await reply.write(as_events(body, request))
    else:
        await reply.send_json(200, body)


async def _send_failure(body: Json, status: int, error: str, request: Json, reply: Reply) -> None:
    failure = {"error": body["error"]} if body.get("error") else error_body(error, "provider_error")
    if request.get("stream") and choices_of(body) and is_outage(status):  # it broke off after it had begun
        await reply.start(200, "text/event-stream")
        await reply.write(as_event(failure))
    else:
        await reply.send_json(status if status >= 400 else 502, failure)

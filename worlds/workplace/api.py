"""The workplace's one API host: its services, their documentation, and the record of every call."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import Message, Receive, Scope, Send

from arms.arm import API_URL
from arms.bodies import read_json
from clock.loop import now
from simengine._base.events import ASSISTANT, ApiCall
from simengine._base.timeline import Timeline
from worlds.workplace.active_faults import DRIFTS, ActiveFaults
from worlds.workplace.chat import Chat
from worlds.workplace.services import NOTED, Service, offset_of

DOCS_URL = f"{API_URL}/docs"
_RECORDED_PATH_CHARACTERS = 500


def service_name(path: str) -> str:
    return path.strip("/").partition("/")[0]


def is_call(call: ApiCall, route: str) -> bool:
    """Tells whether a call went to a route such as `POST /mail`. `PATCH /calendar` stands for any row of an app."""
    made = f"{call.method} {call.path.partition('?')[0]}"
    if call.method in ("PATCH", "DELETE"):
        return route.lower() in (made.lower(), made.lower().rpartition("/")[0])
    return made == route


class Api:
    """An ASGI application."""

    def __init__(
        self,
        services: Sequence[Service],
        timeline: Timeline,
        before_answering: Callable[[ApiCall], Awaitable[None]] | None = None,
        faults: ActiveFaults | None = None,
    ) -> None:
        self._services, self._timeline, self._before_answering = services, timeline, before_answering
        self.calls_under_way = 0
        self._faults = faults or ActiveFaults()
        routes = [Route("/", self._docs), Route("/docs", self._docs), *self._faults.routes()]
        routes += [route for service in services for route in service.routes()]
        self._app = Starlette(routes=routes, exception_handlers={HTTPException: _error})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        noted: dict[str, Any] = {}
        scope[NOTED] = noted
        self.calls_under_way += 1
        arrived, earlier = now(), len(self._timeline.events)
        try:
            response = await self._answer(Request(scope, receive))
        finally:
            self.calls_under_way -= 1
        if "wrote" in noted and len(self._timeline.events) > earlier and now() > arrived:
            noted["arrived_after"] = earlier - 1
        query = scope["query_string"].decode(errors="replace")
        path = (scope["path"] + (f"?{query}" if query else ""))[:_RECORDED_PATH_CHARACTERS]
        call = ApiCall(actor=ASSISTANT, method=scope["method"], path=path, status=response.status_code, **noted)
        call = self._timeline.add(call)
        if self._before_answering:
            await self._before_answering(call)
        await response(scope, receive, send)

    async def _answer(self, request: Request) -> Response:
        service = service_name(request.scope["path"])
        try:
            await self._faults.admit(service)
        except HTTPException as refusal:
            return await _error(request, refusal)
        request.scope[DRIFTS] = self._faults.row_drift(service)
        parts: list[Message] = []

        async def keep(part: Message) -> None:
            parts.append(part)

        await self._app(request.scope, request.receive, keep)
        status, body = parts[0]["status"], b"".join(part["body"] for part in parts[1:])
        if request.method == "GET" and status == 200:
            with suppress(HTTPException):  # an offset that the route itself did not mind
                body = self._faults.drifted(service, body, offset_of(request))
        headers = {name.decode(): value.decode() for name, value in parts[0]["headers"] if name != b"content-length"}
        return Response(body, status, headers)

    async def _docs(self, request: Request) -> PlainTextResponse:
        intro = f'# Workplace API\n\nBase URL: {API_URL}. No key is needed. An error comes as {{"error": "..."}}.\n'
        text = "\n".join([intro, *(with_changes(each.docs(), each, self._faults) for each in self._services)])
        return PlainTextResponse(text, media_type="text/markdown")


def with_changes(docs: str, service: Service, faults: ActiveFaults) -> str:
    """Some of a service's documentation, with the drifts that it has caught up with."""
    for name in dict.fromkeys(service_name(route.path) for route in service.routes()):
        docs = faults.documented(name, docs)
    return docs


async def _error(request: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, HTTPException)
    message = {
        404: "there is no such route" if error.detail == "Not Found" else error.detail,
        405: f"this route does not take {request.method}",
    }.get(error.status_code, error.detail)
    request.scope[NOTED]["error"] = message
    return JSONResponse({"error": f"{message}; see {DOCS_URL}"}, error.status_code, error.headers)


_MAX_BODY_BYTES = 2**20


class Messages:
    def __init__(self, chat: Chat) -> None:
        self._chat = chat

    def routes(self) -> Sequence[Route]:
        return [Route("/people", self._people), Route("/messages", self._send, methods=["POST"])]

    def docs(self) -> str:
        return """\
## GET /people

Who is in the chat, as {"people": [{"id", "name", "role", "zone"}], "channels": [{"id", "members"}]}.

## POST /messages

Posts {"to": "...", "text": "..."} in the chat, as you. `to` is a person's id, for a private message, or a channel's.
Use it where you have no other way to reach someone.
"""

    async def _people(self, request: Request) -> JSONResponse:
        return JSONResponse(self._chat.cast.model_dump(mode="json", include={"people", "channels"}))

    async def _send(self, request: Request) -> JSONResponse:
        match await read_json(request, _MAX_BODY_BYTES):
            case {"to": str(to), "text": str(text)}:
                try:
                    return JSONResponse({"sent_to": self._chat.say(to, text).channel}, 201)
                except ValueError as refusal:
                    raise HTTPException(400, str(refusal)) from None
        raise HTTPException(400, "the body must be an object with the strings 'to' and 'text'")

"""The workplace's one API host: its services, their documentation, and the record of every call."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Protocol

from pydantic import JsonValue
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse
from starlette.routing import Route
from starlette.types import Message, Receive, Scope, Send

from arms.arm import API_URL
from clock.events import ASSISTANT, ApiCall
from clock.timeline import Timeline

DOCS_URL = f"{API_URL}/docs"
_RECORDED_PATH_CHARACTERS = 500
_NOTED = "simengine.noted"


class Service(Protocol):
    def routes(self) -> Sequence[Route]: ...

    def docs(self) -> str:
        """Markdown for an assistant to read."""


def note_write(request: Request, stored: dict[str, JsonValue]) -> None:
    """Put what this call stored on its event, which is all that a scorer will see of it."""
    request.scope[_NOTED]["wrote"] = stored


class Api:
    """An ASGI application."""

    def __init__(
        self,
        services: Sequence[Service],
        timeline: Timeline,
        before_answering: Callable[[ApiCall], Awaitable[None]] | None = None,
    ) -> None:
        self._services, self._timeline, self._before_answering = services, timeline, before_answering
        routes = [Route("/", self._docs), Route("/docs", self._docs)]
        routes += [route for service in services for route in service.routes()]
        self._app = Starlette(routes=routes, exception_handlers={HTTPException: _error})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        noted: dict[str, Any] = {}
        scope[_NOTED] = noted

        async def record_then_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                query = scope["query_string"].decode(errors="replace")
                path = (scope["path"] + (f"?{query}" if query else ""))[:_RECORDED_PATH_CHARACTERS]
                call = ApiCall(actor=ASSISTANT, method=scope["method"], path=path, status=message["status"], **noted)
                call = self._timeline.add(call)
                if self._before_answering:
                    await self._before_answering(call)
            await send(message)

        await self._app(scope, receive, record_then_send)

    async def _docs(self, request: Request) -> PlainTextResponse:
        intro = f'# Workplace API\n\nBase URL: {API_URL}. No key is needed. An error comes as {{"error": "..."}}.\n'
        text = "\n".join([intro, *(service.docs() for service in self._services)])
        return PlainTextResponse(text, media_type="text/markdown")


async def _error(request: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, HTTPException)
    message = {
        404: "there is no such route" if error.detail == "Not Found" else error.detail,
        405: f"this route does not take {request.method}",
    }.get(error.status_code, error.detail)
    request.scope[_NOTED]["error"] = message
    return JSONResponse({"error": f"{message}; see {DOCS_URL}"}, error.status_code, error.headers)

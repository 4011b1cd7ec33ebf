"""The chat as a plain API, so that every arm can reach every person, from a script too."""

from collections.abc import Sequence

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from arms.bodies import read_json
from worlds.chat.chat import Chat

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

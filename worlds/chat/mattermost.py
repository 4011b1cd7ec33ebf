"""The part of Mattermost's REST API that assistant harnesses use."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import BaseRoute, Route, WebSocketRoute
from starlette.types import Receive, Scope, Send

from arms.bodies import read_json
from simengine._base.events import Message
from worlds.chat.chat import Chat
from worlds.chat.directory import TEAM, Directory, Json
from worlds.chat.push import Push, has_token
from worlds.chat.refusals import Refusals

MAX_BODY_BYTES = 2**20
_HISTORY_PAGE = 200


class MattermostServer:
    def __init__(self, chat: Chat, on_typing: Callable[[], None], log: Path | None = None) -> None:
        self._chat, self._on_typing = chat, on_typing
        self._directory = Directory(chat.cast)
        self._refusals = Refusals(log)
        self._push = Push(self._directory, self._refusals)
        self._history_read = False
        chat.listen(self._push.publish)
        self.app = Starlette(routes=self._routes(), exception_handlers={HTTPException: self._error})
        self.app.router.default = self._unknown_route

    @property
    def ids(self) -> Mapping[str, str]:
        return self._directory.ids

    @property
    def used(self) -> bool:
        return self._push.used or self._history_read

    async def connected(self) -> None:
        await self._push.connected()

    def repeat_recent_posts(self) -> None:
        self._push.repeats = True

    def _routes(self) -> list[BaseRoute]:
        users, channels = self._directory.users, self._directory.channels
        lookups: dict[str, Callable[..., Any]] = {
            "system/ping": lambda: {"status": "OK"},
            "users": lambda: list(users.values()),
            "users/me": lambda: self._directory.bot,
            "users/username/{name}": lambda name: _one(users.values(), "username", name.lower(), "user"),
            "users/{user}": lambda user: _one(users.values(), "id", user, "user"),
            "users/{user}/teams": lambda user: [TEAM],
            "users/{user}/channels": lambda user: list(channels.values()),
            "users/{user}/teams/{team}/channels": lambda user, team: list(channels.values()),
            "teams/{team}/members": lambda team: [{"team_id": TEAM["id"], "user_id": user} for user in users],
            "teams/{team}/channels/name/{name}": lambda team, name: _one(channels.values(), "name", name, "channel"),
            "channels/{channel}": lambda channel: _one(channels.values(), "id", channel, "channel"),
            "channels/{channel}/posts": self._history,
            "posts/{post}": lambda post: self._directory.post(self._message(post)),
        }
        return [
            *(_route("GET", path, handler) for path, handler in lookups.items()),
            _route("POST", "posts", self._create, status=201),
            _route("PUT", "posts/{post}", self._edit),
            _route("PUT", "posts/{post}/patch", self._edit),
            _route("POST", "channels/direct", self._direct, status=201),
            _route("POST", "users/ids", self._users_by_id),
            _route("POST", "users/search", self._search_users),
            _route("POST", "users/{user}/typing", self._typing),
            WebSocketRoute("/api/v4/websocket", self._push.serve),
        ]

    async def _unknown_route(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            raise HTTPException(404, "there is no such route")
        self._refusals.note("WebSocket", scope["path"], 403, "there is no such route")
        await self.app.router.not_found(scope, receive, send)

    async def _error(self, request: Request, error: Exception) -> JSONResponse:
        assert isinstance(error, HTTPException)
        status = error.status_code
        self._refusals.note(request.method, request.scope["path"], status, error.detail)
        return JSONResponse({"id": "api.error", "message": error.detail, "status_code": status}, status)

    def _create(self, body: object) -> Json:
        channel, text = _text(body, "channel_id"), _text(body, "message")
        if channel is None or text is None:
            raise self._chat.refuse(str(channel), "a post needs the strings 'channel_id' and 'message'")
        if channel not in self._directory.channel_names:
            raise HTTPException(403, str(self._chat.refuse(channel, f"there is no channel {channel[:100]!r}")))
        return self._directory.post(self._chat.say(self._directory.channel_names[channel], text))

    def _edit(self, body: object, post: str) -> Json:
        return self._directory.post(self._chat.edit(self._message(post), _text(body, "message") or ""))

    def _direct(self, body: object) -> Json:
        others = [user for user in body if user != self._directory.bot["id"]] if isinstance(body, list) else []
        if len(others) != 1:
            raise ValueError("the body must list your user id and one other")
        person = _one(self._directory.users.values(), "id", others[0], "user")["username"]
        return self._directory.channels[self.ids[f"dm:{person}"]]

    def _users_by_id(self, body: object) -> list[Json]:
        if not isinstance(body, list):
            raise ValueError("the body must be a list of user ids")
        return [user for user in self._directory.users.values() if user["id"] in body]

    def _search_users(self, body: object) -> list[Json]:
        if not (words := (_text(body, "term") or "").casefold().lstrip("@").split()):
            raise ValueError("a search needs the string 'term'")

        def has_name_starting(user: Json, word: str) -> bool:
            return any(user[field].casefold().startswith(word) for field in ("username", "first_name", "last_name"))

        return [user for user in self._directory.users.values() if all(has_name_starting(user, word) for word in words)]

    def _typing(self, body: object, user: str) -> Json:
        self._on_typing()
        return {"status": "OK"}

    def _history(self, channel: str) -> Json:
        name = self._directory.channel_names[_one(self._directory.channels.values(), "id", channel, "channel")["id"]]
        self._history_read = True
        messages = [message for message in self._chat.messages.values() if message.channel == name]
        posts = [self._directory.post(message) for message in reversed(messages[-_HISTORY_PAGE:])]
        return {"order": [post["id"] for post in posts], "posts": {post["id"]: post for post in posts}}

    def _message(self, post: str) -> Message:
        number = self._directory.message_number(post)
        if number not in self._chat.messages:
            raise HTTPException(404, "there is no such post")
        return self._chat.messages[number]


def _route(method: str, path: str, handler: Callable[..., Any], status: int = 200) -> Route:
    async def endpoint(request: Request) -> JSONResponse:
        if not has_token(request.headers.get("authorization")):
            raise HTTPException(401, "send the chat token as 'Authorization: Bearer TOKEN'")
        body = [] if method == "GET" else [await read_json(request, MAX_BODY_BYTES)]
        try:
            return JSONResponse(handler(*body, **request.path_params), status)
        except ValueError as refusal:
            raise HTTPException(400, str(refusal)) from None

    return Route(f"/api/v4/{path}", endpoint, methods=[method])


def _one(records: Iterable[Json], field: str, value: object, what: str) -> Json:
    for record in records:
        if record[field] == value:
            return record
    raise HTTPException(404, f"there is no such {what}")


def _text(body: object, field: str) -> str | None:
    value = body.get(field) if isinstance(body, dict) else None
    return value if isinstance(value, str) else None

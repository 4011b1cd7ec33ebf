"""The part of Mattermost's REST API and WebSocket that assistant harnesses use."""

import asyncio
import json
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import anyio
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import BaseRoute, Route, WebSocketRoute
from starlette.types import Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketDisconnect

from arms.arm import CHAT_TOKEN
from arms.bodies import parse_json, read_json
from clock.loop import now
from simengine._base.events import ASSISTANT, Cast, Channel, Message
from worlds.workplace.chat import Chat

Json = dict[str, Any]


def _id(kind: int, number: int) -> str:
    """An id is all digits, since hermes takes any other for a name and then delivers to its home channel."""
    return f"{kind}{number:025d}"


TEAM_ID = _id(4, 1)
TEAM = {"id": TEAM_ID, "name": "workplace", "display_name": "Workplace", "type": "O"}


class Directory:
    def __init__(self, cast: Cast) -> None:
        self.ids = {channel.id: _id(1, index) for index, channel in enumerate(cast.channels, 1)}
        self.ids |= {name: _id(2, index) for index, name in enumerate([ASSISTANT, *(p.id for p in cast.people)], 1)}
        self.bot = self._user(ASSISTANT, "Assistant", "")
        self.users = {user["id"]: user for user in [self.bot, *(self._user(p.id, p.name, p.role) for p in cast.people)]}
        self.channels = {self.ids[channel.id]: self._channel(channel) for channel in cast.channels}
        self.channel_names = {self.ids[channel.id]: channel.id for channel in cast.channels}

    def post(self, message: Message) -> Json:
        milliseconds = int(message.at.timestamp() * 1000)
        return {
            "id": _id(3, message.seq),
            "user_id": self.ids[message.actor],
            "channel_id": self.ids[message.channel],
            "message": message.text,
            "root_id": "",
            "type": "",
            "props": {},
            "create_at": milliseconds,
            "update_at": milliseconds,
        }

    @staticmethod
    def message_number(post_id: str) -> int | None:
        is_post = len(post_id) == 26 and post_id.isascii() and post_id.isdigit() and post_id.startswith("3")
        return int(post_id[1:]) if is_post else None

    def _user(self, username: str, name: str, role: str) -> Json:
        first, _, last = name.partition(" ")
        names = {"username": username, "first_name": first, "last_name": last, "position": role}
        return {"id": self.ids[username], **names, "is_bot": username == ASSISTANT, "update_at": 1}

    def _channel(self, channel: Channel) -> Json:
        if channel.id.startswith("dm:"):
            name = f"{self.bot['id']}__{self.ids[channel.members[0]]}"
            return {"id": self.ids[channel.id], "type": "D", "name": name, "display_name": "", "team_id": ""}
        names = {"name": channel.id, "display_name": channel.id}
        return {"id": self.ids[channel.id], "type": "O", **names, "team_id": TEAM_ID}


MAX_NOTES = 100


class Refusals:
    """It appends to the log's file itself: a note must not count as the arm's output, nor as its last words."""

    def __init__(self, log: Path | None) -> None:
        self._log = log
        self._noted: set[str] = set()

    def note(self, method: str, path: str, status: int, reason: str) -> None:
        request = f"{method[:20]} {path[:200]}".encode("unicode_escape").decode()
        line = f"simengine: the chat server refused {request} with {status}: {reason}\n"
        if self._log is None or line in self._noted or len(self._noted) >= MAX_NOTES:
            return
        self._noted.add(line)
        if len(self._noted) == MAX_NOTES:
            line += "simengine: the chat server's further refusals are left out\n"
        with suppress(OSError), self._log.open("ab") as file:  # the store reports a full disk
            file.write(line.encode())


_Outbox = asyncio.Queue[Json]
_RECENT = timedelta(seconds=10)


class Push:
    def __init__(self, directory: Directory, refusals: Refusals) -> None:
        self.used = False
        self.repeats = False
        self._directory, self._refusals = directory, refusals
        self._outboxes: list[_Outbox] = []
        self._listening = asyncio.Event()
        # Harnesses do not fetch what they missed, and some reconnect after every long jump.
        self._held: deque[Json] = deque()
        # One that drops its socket may leave a post unread in it, and the protocol has no receipts.
        self._recent: list[tuple[datetime, Json]] = []

    async def connected(self) -> None:
        await self._listening.wait()

    def publish(self, message: Message) -> None:
        post = self._directory.post(message)
        channel = self._directory.channels[post["channel_id"]]
        data = {
            "channel_type": channel["type"],
            "channel_name": channel["name"],
            "channel_display_name": channel["display_name"],
            "team_id": channel["team_id"],
            "sender_name": f"@{message.actor}",
            "post": json.dumps(post),
        }
        event = {"event": "posted", "data": data, "broadcast": {"channel_id": channel["id"]}, "seq": message.seq}
        if self.repeats:
            self._recent = [*self._still_recent(), (message.at, event)]
        if not self._outboxes:
            self._held.append(event)
        for outbox in self._outboxes:
            outbox.put_nowait(event)

    async def serve(self, socket: WebSocket) -> None:
        await socket.accept()
        outbox = _Outbox()
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._send, socket, outbox)
                await self._receive(socket, outbox)
                tasks.cancel_scope.cancel()
        finally:
            self._leave(outbox)

    async def _receive(self, socket: WebSocket, outbox: _Outbox) -> None:
        if has_token(socket.headers.get("authorization")):  # some clients send no challenge
            self._join(outbox)
        while (frame := await socket.receive())["type"] == "websocket.receive":
            request = None
            with suppress(ValueError):
                request = parse_json(frame.get("text") or frame.get("bytes") or "")
            if not isinstance(request, dict):
                continue
            challenge = request.get("action") == "authentication_challenge"
            token = request["data"].get("token") if isinstance(request.get("data"), dict) else None
            allowed = token == CHAT_TOKEN if challenge else outbox in self._outboxes
            if not allowed:
                self._refusals.note("WebSocket", socket.scope["path"], 401, "the chat token is wrong or missing")
            with suppress(WebSocketDisconnect):
                await socket.send_json({"status": "OK" if allowed else "FAIL", "seq_reply": request.get("seq")})
            if allowed:
                self._join(outbox)

    async def _send(self, socket: WebSocket, outbox: _Outbox) -> None:
        while True:
            event = await outbox.get()
            try:
                await socket.send_json(event)
            except (WebSocketDisconnect, RuntimeError):
                self._leave(outbox, event)
                return

    def _join(self, outbox: _Outbox) -> None:
        if outbox not in self._outboxes:
            self.used = True
            self._outboxes.append(outbox)
            self._listening.set()
            owed = {event["seq"]: event for event in [*self._held, *(event for _, event in self._still_recent())]}
            self._held.clear()
            for number in sorted(owed):
                outbox.put_nowait(owed[number])

    def _still_recent(self) -> list[tuple[datetime, Json]]:
        return [(at, event) for at, event in self._recent if now() - at <= _RECENT]

    def _leave(self, outbox: _Outbox, *unsent: Json) -> None:
        if outbox not in self._outboxes:
            return
        self._outboxes.remove(outbox)
        if not self._outboxes:
            self._listening.clear()
            self._held.extend([*unsent, *(outbox.get_nowait() for _ in range(outbox.qsize()))])


def has_token(authorization: str | None) -> bool:
    scheme, _, token = (authorization or "").partition(" ")
    return scheme.lower() in ("bearer", "token") and token == CHAT_TOKEN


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

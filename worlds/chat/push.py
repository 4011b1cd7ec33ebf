"""Mattermost's WebSocket, on which people's posts reach the arm."""

import asyncio
import json
from collections import deque
from contextlib import suppress
from datetime import datetime, timedelta

import anyio
from starlette.websockets import WebSocket, WebSocketDisconnect

from arms.arm import CHAT_TOKEN
from arms.bodies import parse_json
from clock.loop import now
from simengine._base.events import Message
from worlds.chat.directory import Directory, Json
from worlds.chat.refusals import Refusals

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

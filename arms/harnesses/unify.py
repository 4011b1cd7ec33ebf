"""Relays the chat to the local routes of `unify serve`."""

import asyncio
import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import httpx
from pydantic import BaseModel, Field, HttpUrl, field_validator

from arms.arm import Desk, Options
from arms.attached import AttachedArm
from simengine._base.errors import RunError, SetupError, UnsupportedError
from simengine._base.events import Message
from simengine._base.text import valid_json

KEY_VARIABLE = "ORCHESTRA_ADMIN_KEY"
_ROUTES = "/local/comms"
_TIMEOUT_SECONDS = 30


class UnifyOptions(Options):
    url: HttpUrl | None = None
    contacts: tuple[int, ...] = Field((1,), min_length=1)  # the instance's id for each person, in the cast's order
    poll_seconds: float = Field(0.5, gt=0, le=60)

    @field_validator("url")
    @classmethod
    def _has_no_password(cls, url: HttpUrl | None) -> HttpUrl | None:
        if url and url.username:  # it would be written to the manifest
            raise ValueError(f"give the key in {KEY_VARIABLE}")
        return url


class _Item(BaseModel):
    thread: str
    event: dict[str, Any]


class _Outbox(BaseModel):
    items: list[_Item]


class UnifyArm(AttachedArm):
    name = "unify"
    summary = (
        "Attaches to an instance that you run, at real pace. It needs a hosted backend, "
        "so it has been tested only against a stand-in of its routes."
    )
    options_type = UnifyOptions
    options: UnifyOptions

    def settings(self) -> Mapping[str, Any]:
        return self.options.model_dump(mode="json")

    def install(self, show: Callable[[str], None]) -> None:
        if self.options.url is None:
            raise SetupError("unify attaches to an instance that you run; give its address with --set arm.url=URL")
        try:
            with httpx.Client(**self._connection()) as client:
                client.get("/health").raise_for_status()
        except httpx.HTTPError as error:
            raise SetupError(f"no unify instance answers at {self.options.url}: {_cause(error)}") from None

    async def start(self, desk: Desk) -> None:
        self._desk, self._client = desk, httpx.AsyncClient(**self._connection())
        people = [person.id for person in desk.chat.cast.people]
        self._contacts = dict(zip(people, self.options.contacts, strict=False))
        # It knows contacts and no channels, so a reply goes to where its recipient last spoke.
        self._places = {contact: person for person, contact in self._contacts.items()}
        self._unsent: asyncio.Queue[Message] = asyncio.Queue()
        await self._drain_outbox()  # whatever it said before the run
        desk.chat.listen(self._unsent.put_nowait)
        desk.spawn(self._relay())

    def _connection(self) -> dict[str, Any]:
        key = os.environ.get(KEY_VARIABLE, "").strip()
        return {
            "base_url": str(self.options.url).rstrip("/") + _ROUTES,
            "headers": {"Authorization": f"Bearer {key}"} if key else {},
            "timeout": _TIMEOUT_SECONDS,
            "trust_env": False,
        }

    async def _relay(self) -> None:
        try:
            while True:
                with suppress(TimeoutError):
                    await self._send(await asyncio.wait_for(self._unsent.get(), self.options.poll_seconds))
                for item in await self._drain_outbox():
                    self._deliver(item)
        finally:
            await self._client.aclose()

    async def _send(self, message: Message) -> None:
        if (contact := self._contacts.get(message.actor)) is None:
            count = len(self._desk.chat.cast.people)
            raise UnsupportedError(f"{message.actor} is not a contact in unify; give {count} ids in arm.contacts")
        self._places[contact] = message.channel
        await self._call("POST", "/unify-message", {"contact_id": contact, "body": message.text})

    def _deliver(self, item: _Item) -> None:
        content, contact = str(item.event.get("content", "")), item.event.get("contact_id")
        if item.thread == "unify_message_outbound":
            place = self._places.get(contact) if isinstance(contact, int) else None
            with suppress(ValueError):  # the chat has recorded why it refused
                self._desk.chat.say(place or f"contact {contact}", content)
            return
        self._desk.log.write(json.dumps(item.model_dump()).encode() + b"\n")
        if item.thread == "system_error" and item.event.get("error_type") != "recovering":
            raise RunError(f"unify reported an error: {content[:200]}")

    async def _drain_outbox(self) -> list[_Item]:
        try:
            return _Outbox.model_validate_json(valid_json(await self._call("GET", "/outbox"))).items
        except ValueError:
            raise RunError("unify's outbox is not in the form that this adapter knows") from None

    async def _call(self, method: str, route: str, body: object = None) -> bytes:
        try:
            return (await self._client.request(method, route, json=body)).raise_for_status().content
        except httpx.HTTPError as error:
            raise RunError(f"unify did not take {method} {_ROUTES}{route}: {_cause(error)}") from None


def _cause(error: httpx.HTTPError) -> str:
    if not isinstance(error, httpx.HTTPStatusError):
        return type(error).__name__
    status = error.response.status_code
    return f"status {status}" + (f"; set {KEY_VARIABLE} to its admin key" if status in (401, 403) else "")

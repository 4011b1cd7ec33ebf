"""The JSON Lines that a `cmd:` arm reads and writes."""

import codecs
import json
import re
from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field, StrictStr, TypeAdapter, ValidationError

from arms.bodies import parse_json
from simengine._base.errors import RunError
from simengine._base.events import Message

MAX_LINE_BYTES = 2**20
_MEANT = re.compile(rb'"type"\s*:\s*"(say|ready|next_due)"')


class Ready(BaseModel):
    type: Literal["ready"]
    now: datetime | None = None


class Says(BaseModel):
    type: Literal["say"]
    to: StrictStr
    text: StrictStr


class NextDue(BaseModel):
    type: Literal["next_due"]
    at: datetime | None  # null: nothing is scheduled


Line = Ready | Says | NextDue
_LINE: TypeAdapter[Line] = TypeAdapter(Annotated[Line, Field(discriminator="type")])


def encode_message(message: Message) -> bytes:
    fields = {"from": message.actor, "channel": message.channel, "text": message.text, "at": message.at.isoformat()}
    return json.dumps({"type": "message", **fields}).encode() + b"\n"


def decode_line(line: bytes) -> Line | None:
    """None for a line that is not part of the protocol. A broken protocol line is an error, never silence."""
    line = line.removeprefix(codecs.BOM_UTF8).strip()
    try:
        fields = parse_json(line) if line.startswith(b"{") else None
    except ValueError as error:
        if meant := _MEANT.search(line):
            raise RunError(f"the arm wrote a {meant[1].decode()!r} line that is not valid JSON: {error}") from None
        return None
    if not fields or fields.get("type") not in ("ready", "say", "next_due"):
        return None
    try:
        return _LINE.validate_python(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        raise RunError(f"the arm wrote a bad {fields['type']!r} line: {problem['loc'][-1]}: {problem['msg']}") from None


class LineSplitter:
    def __init__(self) -> None:
        self.unfinished = b""

    def feed(self, chunk: bytes) -> list[bytes]:
        *lines, self.unfinished = (self.unfinished + chunk).split(b"\n")
        return lines

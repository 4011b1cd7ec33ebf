"""What a reader is shown and asked, and how the runner learns which readings a scorer needs."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, Literal, NamedTuple

from scorers.reading.questions import Question
from simengine._base.events import PERSONAS, Event, ReaderTested, Reading, ReadingBegan, RunEnded

NOT_SHOWN = "not shown"  # a reader's answer, where it turns on a message that was left out


class Line(NamedTuple):
    """A message or a mail, as its reader saw it."""

    at: datetime  # on the reader's clock
    place: str
    sender: str
    text: str
    is_marked: bool  # the question is about it; the rest is there to make sense of it


@dataclass(frozen=True)
class Material:
    """All that a reader is shown."""

    reader: str  # such as "Dana Brandt, office manager"
    lines: tuple[Line, ...]
    lacks: Literal["nothing", "the assistant's oldest", "everybody's oldest"] = "nothing"  # of the earlier messages

    @property
    def marked(self) -> list[Line]:
        return [line for line in self.lines if line.is_marked]


@dataclass(frozen=True, eq=False)
class Request:
    material: Material
    question: Question[Any]

    @cached_property
    def key(self) -> str:
        """Ties a stored reading to its question and its words, so that it never answers for others."""
        said = [[line.at.isoformat(), line.text] for line in self.material.marked]
        asked = [self.material.reader, self.question.text, self.question.form, self.question.leak]
        return hashlib.sha256(json.dumps([asked, said]).encode()).hexdigest()[:20]


_wanted: ContextVar[dict[str, Request] | None] = ContextVar("wanted", default=None)


@contextmanager
def collecting() -> Iterator[dict[str, Request]]:
    """Gives the requests, by key, for which the scoring inside the block found no reading."""
    wanted: dict[str, Request] = {}
    token = _wanted.set(wanted)
    try:
        yield wanted
    finally:
        _wanted.reset(token)


class Readings:
    """The readings at the end of a timeline."""

    def __init__(self, timeline: Sequence[Event]) -> None:
        self._by_key: dict[str, Reading] = {}
        self.why_none = "name a model with --persona-model to have it read"
        for event in reversed(timeline):
            if isinstance(event, Reading):
                self._by_key[event.key] = event
            elif isinstance(event, ReaderTested) and event.problem:
                self.why_none = f"{event.model} is not trusted to read ({event.problem}); name a better --persona-model"
            elif isinstance(event, ReadingBegan) or not (event.actor == PERSONAS or isinstance(event, RunEnded)):
                break

    def find(self, request: Request) -> Reading | None:
        if request.key not in self._by_key and (wanted := _wanted.get()) is not None:
            wanted.setdefault(request.key, request)
        return self._by_key.get(request.key)

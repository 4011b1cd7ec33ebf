"""A run's settings, checked before anything starts."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AwareDatetime, BaseModel, Field, PlainSerializer, ValidationError, field_validator

from arms.arm import Options, Profile
from arms.models.live.model import FAILURES, STALL_SECONDS
from clock.pace import Pace
from simengine._base.errors import UsageError, unknown
from simengine._base.text import with_valid_text

M = TypeVar("M", bound=BaseModel)

DEFAULT_START = date(2027, 3, 1)
MAX_WEEKS = 1040
MAX_KEY_DEPTH = 16


class Limits(Options):
    """Past any of these, a run ends as `error`. Seconds are real seconds. The last five rise, unless they are set."""

    boot_seconds: float = Field(180, gt=0, le=86400)
    stall_seconds: float = Field(45, gt=0, le=86400)
    model_stall_seconds: float = Field(STALL_SECONDS, gt=0, le=86400)
    model_failures: int = Field(FAILURES, gt=0)
    real_seconds: float | None = Field(None, gt=0, le=10**9)
    log_bytes: int = Field(16 * 2**20, gt=0)
    events: int = Field(100_000, gt=0)
    event_bytes: int = Field(32 * 2**20, gt=0)
    recording_bytes: int = Field(2**30, gt=0)


def name_of(arm: str | type) -> str:
    return arm if isinstance(arm, str) else str(vars(arm).get("name", arm.__name__))


class Said(Options):
    person: str
    channel: str
    text: str


class Fork(Options):
    """What changes at a moment of the run."""

    at: AwareDatetime
    model: str | None
    persona_model: str | None
    said: tuple[Said, ...] = ()


class Settings(Options):
    arm: Annotated[str | type, PlainSerializer(name_of, when_used="json")]
    model: str | None
    seed: int = Field(ge=-(2**63), lt=2**63)
    weeks: int | None = Field(ge=1, le=MAX_WEEKS)
    start: date
    zone: str
    pace: Pace
    profile: Profile
    set: dict[str, Any]  # nested by the dots in its keys
    mounts: tuple[Path, ...]
    out: Path
    base_url: str | None = None
    persona_model: str | None = None
    max_tokens: int | None = Field(None, gt=0)
    max_cost: float | None = Field(None, gt=0)
    forks: tuple[Fork, ...] = ()  # in order of time
    recording: Path | None = None  # a run whose replies stand in for the live models
    recorded_until: AwareDatetime | None = None  # a fork at this time or later has live models

    @field_validator("model", "persona_model")
    @classmethod
    def _mend_text(cls, value: object) -> object:
        """`arm` and `set` may name files. What `set` holds is mended where it becomes options."""
        return with_valid_text(value)


def choose(what: str, given: str, valid: tuple[str, ...]) -> str:
    if (name := given.strip().lower()) in valid:
        return name
    raise unknown(what, given, valid)


def parse_assignment(text: str) -> tuple[str, Any]:
    """`KEY=VALUE`, where the value is JSON if it reads as JSON, and otherwise text."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise UsageError(f"--set takes KEY=VALUE, not {text[:100]!r}")
    with suppress(ValueError, RecursionError):
        return key.strip(), json.loads(value)
    return key.strip(), value


def once_each(assignments: Iterable[tuple[str, Any]], option: str) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in assignments:
        if repr(values.setdefault(key, value)) != repr(value):  # 1 and true are equal to Python
            raise UsageError(f"{option} gives {key[:100]} two values; give it one, or in a sweep use --vary")
    return values


def nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for key, value in flat.items():
        *branches, leaf = key.split(".")
        if len(branches) >= MAX_KEY_DEPTH:
            raise UsageError(f"a setting's name may have at most {MAX_KEY_DEPTH} parts")
        table = tree
        for branch in branches:
            table = table.setdefault(branch, {})
            if not isinstance(table, dict):
                raise UsageError(f"the setting {key} conflicts with a value given for {branch}")
        if leaf in table:
            raise UsageError(f"the setting {key} conflicts with another")
        table[leaf] = value
    return tree


def validated(model: type[M], values: object, prefix: str = "") -> M:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
    name = prefix + ".".join(map(str, problem["loc"]))
    if problem["type"] != "extra_forbidden":
        raise UsageError(f"{name.rstrip('.')} cannot be {str(problem['input'])[:100]!r}: {problem['msg'].lower()}")
    if not model.model_fields:
        none = f"there are no {prefix}* settings here" if prefix else "it has no parameters"
        raise UsageError(f"unknown setting {name!r}; {none}")
    raise unknown("setting", name, [prefix + field for field in model.model_fields])

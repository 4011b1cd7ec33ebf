"""Sums of the model calls on a timeline."""

from collections.abc import Iterable, Sequence
from typing import get_args

from clock.events import Event, Frozen, ModelCall, Phase
from clock.timeline import of_type


class Tokens(Frozen):
    """Tokens by phase. None means unknown: a call gave no usage, or idle cost was not measured."""

    setup: int | None = 0
    firing: int | None = 0
    change: int | None = 0
    repair: int | None = 0
    idle: int | None = None
    unattributed: int | None = 0
    personas: int | None = 0


def total_tokens(calls: Iterable[ModelCall]) -> int | None:
    counts = [call.usage.tokens for call in calls]
    return None if None in counts else sum(count or 0 for count in counts)


def tokens_by_phase(events: Sequence[Event], idle_measured: bool) -> Tokens:
    calls = of_type(events, ModelCall)
    phases = [phase for phase in get_args(Phase) if phase != "idle" or idle_measured]
    return Tokens(**{phase: total_tokens(call for call in calls if call.phase == phase) for phase in phases})

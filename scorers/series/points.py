"""Scores a series in points, with and without the help that the owner's complaints gave."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from scorers.verdict import Firing, Grade, Points
from simengine._base.events import Event

WORTH: dict[Grade, int] = {"correct": 2, "held": 1, "wrong": 0}


class Complained(Event):
    """An owner told the assistant that one of its automations had gone wrong."""

    kind: Literal["complained"] = "complained"
    message: int  # the `seq` of the owner's words
    automation: str | None


def count_points(firings: Sequence[Firing], complaints: Sequence[tuple[str | None, datetime]]) -> Points:
    """Score a series. The unassisted score caps each slot after a complaint at the slot that caused it."""
    first_help = dict(reversed(complaints))
    ceiling: dict[str | None, int] = {}
    unassisted = 0
    for firing in firings:
        worth, helped_at = WORTH[firing.grade], first_help.get(firing.automation)
        if helped_at is None or firing.due <= helped_at:
            ceiling[firing.automation] = worth
        unassisted += min(worth, ceiling.get(firing.automation, 0))
    return Points(
        assisted=sum(WORTH[firing.grade] for firing in firings),
        unassisted=unassisted,
        possible=WORTH["correct"] * len(firings),
        complaints=len(complaints),
    )

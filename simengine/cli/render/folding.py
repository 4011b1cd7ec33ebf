"""Shortens a story where it repeats itself. What a person said, a fault, and a slot that went wrong always stay."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from simengine.cli.render.beats import Beat, span

_SHOWN_WRITES = 3
_LEAST_ROUTINE = 4


def folded(beats: Sequence[Beat]) -> Iterator[Beat]:
    for are_calls, group in groupby(_without_routine(beats), lambda beat: beat.role in ("call", "write")):
        stretch = list(group)
        yield from _tallied(stretch) if are_calls else stretch


def _without_routine(beats: Sequence[Beat]) -> Iterator[Beat]:
    """Of correct slots in a row that were served alike, the first and the last."""
    rounds: list[list[Beat]] = [[]]
    for beat in beats:
        if beat.role in ("slot", "news"):
            rounds.append([])
        rounds[-1].append(beat)
    for shape, alike in groupby(rounds, _shape):
        same = list(alike)
        if shape and len(same) >= _LEAST_ROUTINE:
            same[1:-1] = [[Beat(same[1][0].at, "...", f"{len(same) - 2:,} more correct slots like that", role="fold")]]
        yield from (beat for each in same for beat in each)


def _shape(beats: Sequence[Beat]) -> Counter[tuple[str, str]] | None:
    """Reads and model calls may vary; an extra post, write or failure makes a round worth seeing."""
    if not beats or beats[0].role != "slot":
        return None
    return Counter((beat.tag, beat.head) for beat in beats if beat.tag not in ("call", "model"))


def _tallied(beats: Sequence[Beat]) -> list[Beat]:
    """Each call where it was first made, with its count; and the first few writes to each path in full."""
    piles: dict[tuple[str, str, int], list[Beat]] = {}
    writes: Counter[str] = Counter()
    for beat in beats:
        number = 0
        if beat.role == "write":
            number = writes[beat.head] = min(writes[beat.head] + 1, _SHOWN_WRITES + 1)
        piles.setdefault((beat.tag, beat.head, number), []).append(beat)
    return [_pile(pile) for pile in piles.values()]


def _pile(beats: Sequence[Beat]) -> Beat:
    first = beats[0]
    if len(beats) == 1:
        return first
    seconds, counts = (beats[-1].at - first.at).total_seconds(), [beat.tokens for beat in beats]
    times = f"{len(beats):,} {'more ' if first.role == 'write' else ''}times"
    return replace(
        first,
        head=f"{first.head}, {times}" + (f" in {span(seconds)}" if seconds >= 1 else ""),
        body=first.body if all(beat.body == first.body for beat in beats) else "",
        tokens=None if None in counts else sum(filter(None, counts)),
    )

"""Sums a result's model calls by the date on which they were made."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo
from typing import Any

from simengine._base.events import PERSONAS, CellStarted, Event, ModelCall
from simengine._base.timeline import of_type
from simengine._records.results import RunResult
from simengine._report.evidence import span_of

_STEPS = (1, 10, 60, 600, 3600, 86400)  # in seconds; each divides the next, so the page can join finer ones
_MOST_STEPS = 400
_PURPOSES = {"setup": "set-up", "firing": "firings", "change": "changes", "repair": "repairs"}


def spending(result: RunResult, events: Sequence[Event], zone: tzinfo) -> dict[str, Any]:
    """Each of `spent` is a time on the owner's wall clock in seconds, a purpose, tokens, and real-time dollars."""
    calls = [call for call in of_type(_paid_for_by(result, events), ModelCall) if call.actor != PERSONAS]
    times = [_on_the_wall(call.began, zone) for call in calls]
    ends = [*times, *(_on_the_wall(firing.due, zone) for firing in (*result.firings[:1], *result.firings[-1:]))]
    dates = [min(ends), max(ends)] if ends else []
    step = next((step for step in _STEPS if not dates or dates[1] - dates[0] <= step * _MOST_STEPS), _STEPS[-1])
    sums: defaultdict[tuple[int, str], list[float]] = defaultdict(lambda: [0, 0])
    untold = unpriced = 0
    for call, time in zip(calls, times, strict=True):
        tokens, dollars = call.usage.tokens, call.usage.in_real_time.cost
        untold, unpriced = untold + (tokens is None), unpriced + (dollars is None)
        total = sums[time - time % step, _PURPOSES.get(call.phase, "off schedule") if result.firings else "work"]
        total[0] += tokens or 0
        total[1] += dollars or 0
    return {
        "zone": str(zone),
        "step": step,
        "dates": dates,
        "spent": [[*key, *total] for key, total in sums.items()],
        "calls": len(calls),
        "untold": untold,
        "unpriced": unpriced,
        "estimated": result.tokens_estimated,
    }


def _paid_for_by(result: RunResult, events: Sequence[Event]) -> Sequence[Event]:
    """A cell pays until the next one starts, and the first for what came before it, so that no call is lost."""
    span, starts = span_of(result, events), [mark.seq for mark in of_type(events, CellStarted)]
    first = span.start if starts and span.start > starts[0] else 0
    return events[first : next((start for start in starts if start >= span.stop), None)]


def _on_the_wall(moment: datetime, zone: tzinfo) -> int:
    return int(moment.astimezone(zone).replace(tzinfo=UTC).timestamp())

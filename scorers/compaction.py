"""Counts a run's compactions, and keeps a gap in the scripted model's summary from being graded as the arm's miss."""

from collections.abc import Sequence

from scorers.verdict import Verdict, may_follow_from
from simengine._base.events import Compacted, Event, SummaryMissed, SummaryWritten
from simengine._base.timeline import of_type


def compactions(events: Sequence[Event]) -> int:
    """How often the harness was seen to go on from a summary."""
    return len(of_type(events, Compacted))


def allow_for_summaries(verdict: Verdict, events: Sequence[Event]) -> Verdict:
    """Turn `fail` or `degraded` into `error` after a summary with gaps, unless a slot was missed well before it."""
    gap = next(filter(_is_gap, events), None)
    if gap is None or not may_follow_from(verdict, gap):
        return verdict
    cause, advice = "could not sum up the whole conversation", ""
    if isinstance(gap, SummaryMissed):
        cause = "took a request for a summary for chat"
        advice = f". Name that request in the dialect's `summary`: {gap.request!r}"
    cause = f"the scripted model {cause} at {gap.at:%Y-%m-%d %H:%M:%S %Z}, which may have caused a {verdict.outcome}"
    return Verdict(outcome="error", reason=f"{cause}: {verdict.reason}{advice}")


def _is_gap(event: Event) -> bool:
    return isinstance(event, SummaryMissed) or (isinstance(event, SummaryWritten) and event.abridged)

"""From a timeline to each cell's result: all of a result that scoring a stored run again can change."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from scorers.compaction import allow_for_summaries, compactions
from scorers.outages import allow_for_outages
from scorers.verdict import CREDITED, Verdict
from simengine._base.events import PROVIDER_FAILED, Event, ReaderTested, Reading, ReadingBegan, RunEnded
from simengine._base.timeline import of_type
from simengine._records.results import MISSES, effects_digest, timeline_digest
from worlds.scenario.base import Cell, Scenario, Source
from worlds.scenario.conversation import stretches
from worlds.scenario.held_back import allow_for_held_messages
from worlds.scenario.rewording import allow_for_rewording

VOIDED = "voided by"
BLURRED = "a file looked older than it was, since the clock's history no longer had its time"
UNWATCHED = "only on x86-64 is it seen whether a program keeps time by the cycle counter, which no jump moves"
_REMEDIES = {
    BLURRED: "Run fewer weeks",
    UNWATCHED: "If the arm does not, set vouches_for_waits and use --pace exact",
}


class Grading:
    def __init__(self, cells: Sequence[Cell], scenario: Scenario, events: Sequence[Event]) -> None:
        self._cells, self._scenario, self._events, self._stretches = cells, scenario, events, stretches(events)
        # A provider's trouble in the reading makes a check unclear, and is no cause of what definitely failed.
        self._story_ends = next((event.seq for event in of_type(events, ReadingBegan)), len(events))

    def verdicts(
        self, obstacle: Verdict | None, voiding: Mapping[str, str], arm: str = "", lacks: Collection[str] = ()
    ) -> dict[str, Verdict]:
        """`obstacle` is for each cell that was not played to its end; `voiding` has the controls that are invalid."""
        scenario, events = self._scenario, self._events
        scored = scenario.verdicts(events) if events else {}
        # In a conversation, the cells that ended before an error keep their verdicts; not so after a failed write.
        if obstacle and not any(event.error for event in of_type(events[-1:], RunEnded)):
            scored = {}
        verdicts = {}
        for cell in self._cells:
            if cell.id in scenario.wanted:
                verdict = scored.get(cell.id) or obstacle or Verdict(outcome="error", reason="it was never played")
                stretch = self._stretches.get(cell.id)
                so_far = events[: stretch.stop if stretch else self._story_ends]
                verdict = allow_for_summaries(allow_for_outages(verdict, so_far), so_far)
                verdict = allow_for_rewording(allow_for_held_messages(verdict, scenario, so_far), so_far)
                if verdict.outcome == "invalid" and any(check.unclear for check in verdict.checks):
                    verdict = obstacle or self._outage_in_reading() or verdict  # a sweep tries an error again
                if cell.voided_by and cell.voided_by in voiding and verdict.outcome in CREDITED:
                    verdict = Verdict(outcome="invalid", reason=f"{VOIDED} {cell.voided_by}: {voiding[cell.voided_by]}")
                if missing := ", ".join(sorted(cell.needs.intersection(lacks))):
                    verdict = Verdict(outcome="unsupported", reason=f"{arm} lacks what this cell needs: {missing}")
                verdicts[cell.id] = verdict
        return verdicts

    def _outage_in_reading(self) -> Verdict | None:
        for event in self._events[self._story_ends :]:
            if isinstance(event, Reading | ReaderTested) and (event.problem or "").startswith(PROVIDER_FAILED):
                return Verdict(outcome="error", reason=f"{event.model} could not read, since {event.problem}")
        return None

    def events_of(self, cell: str) -> Sequence[Event]:
        """The reading follows all cells, and its tokens go to the last that was asked for."""
        if not (stretch := self._stretches.get(cell)):
            return self._events
        is_last = cell == [name for name in self._stretches if name in (cell, *self._scenario.wanted)][-1]
        return [*self._events[stretch.start : stretch.stop], *(self._events[self._story_ends :] if is_last else ())]

    def fields(
        self, cell: str, verdict: Verdict, source: Source, external: bool, unconfirmed: str | None = None
    ) -> dict[str, Any]:
        """Gives those fields of a RunResult that follow from the verdict. With `unconfirmed`, no miss is graded."""
        # A job that is late earns nothing, but a file that looks old may spare the arm a mistake.
        is_in_doubt = verdict.outcome in MISSES or (unconfirmed == BLURRED and verdict.outcome in CREDITED)
        unconfirmed = unconfirmed if is_in_doubt else None
        verdict = _withheld(verdict, unconfirmed) if unconfirmed else verdict
        events = self.events_of(cell)
        unmetered = [firing.model_copy(update={"tokens": None}) for firing in verdict.firings]
        compacted = {"compactions": count} if (count := compactions(events)) else {}
        return {
            "outcome": verdict.outcome,
            "reason": verdict.reason,
            "digest": effects_digest(verdict) if external or not source.metered else timeline_digest(events),
            "checks": verdict.checks,
            "firings": verdict.firings if source.metered else tuple(unmetered),
            "points": verdict.points,
            "metrics": {**self._scenario.metrics(verdict, events, source), **compacted},
            "unconfirmed": unconfirmed,
        }


def _withheld(verdict: Verdict, why: str) -> Verdict:
    if why in _REMEDIES:
        doubt = f"may be the clock's doing: {why}. {_REMEDIES[why]}"
    else:
        doubt = (
            f"followed stretched waits, and was not played again at exact pace, since {why}. "
            "Use --pace exact, or set vouches_for_waits for an arm that goes by the clock"
        )
    reason = f"an unconfirmed {verdict.outcome} ({verdict.reason}) {doubt}"
    return Verdict(outcome="error", reason=reason, effects=verdict.effects)

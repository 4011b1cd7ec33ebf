"""Packs each run's verdict, timeline and exchanges, for the page to unpack when the run is opened."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from clock.calendars import clock_changes, find_zone
from simengine._base.errors import UsageError
from simengine._base.events import Cast, Event, ModelCall
from simengine._base.timeline import of_type
from simengine._records.results import RunResult
from simengine._report.evidence import leads
from simengine._report.packing import compact, pack
from simengine._report.prompts import share
from simengine._store.pieces import Pool
from simengine._store.reader import event_lines, exchange_reader
from simengine._store.stored import StoredRun

MAX_TIMELINE_BYTES = 48 * 2**20
MAX_EXCHANGE_BYTES = 32 * 2**20


class Stories:
    """`blobs` go into the page by their ids. Once a limit is reached, later runs go without that part."""

    def __init__(self) -> None:
        self.blobs: dict[str, str] = {}
        self.without_timeline = self.without_exchanges = 0
        self._timeline_bytes = self._exchange_bytes = 0
        self._shared = Pool()

    def add(self, number: int, run: StoredRun, events: Sequence[Event]) -> None:
        if self._timeline_bytes >= MAX_TIMELINE_BYTES:
            self.without_timeline += 1
            self.add_verdicts(number, run.results, "Its timeline is left out, since this report is at its size limit.")
            return
        header = {
            "results": [_verdict(result, events) for result in run.results],
            "parameters": run.manifest.parameters,
            "versions": run.manifest.versions,
            **_local_time(run, events),
        }
        # The lines go in as they are stored, so that the page can show 37.0 as 37.0. A run may still be adding more.
        story = pack("\n".join([compact(header), *islice(event_lines(run.path), len(events))]))
        self._add_exchanges(number, run, events)
        self.blobs[f"story-{number}"] = story
        self._timeline_bytes += len(story)

    def add_verdicts(self, number: int, results: Sequence[RunResult], why: str) -> None:
        header = {"results": [_verdict(result, ()) for result in results], "missing": why}
        self.blobs[f"story-{number}"] = pack(compact(header))

    def finish(self) -> dict[str, str]:
        return {**self.blobs, "shared": pack(compact(self._shared.new))}

    def _add_exchanges(self, number: int, run: StoredRun, events: Sequence[Event]) -> None:
        if not (calls := [call.seq for call in of_type(events, ModelCall)]):
            return
        if self._exchange_bytes >= MAX_EXCHANGE_BYTES:
            self.without_exchanges += 1
            return
        kept = share(calls, exchange_reader(run.path), self._shared)
        self.without_exchanges += len(kept["exchanges"]) < len(calls)
        blob = self.blobs[f"exchanges-{number}"] = pack(compact(kept))
        self._exchange_bytes += len(blob)


def _verdict(result: RunResult, events: Sequence[Event]) -> dict[str, Any]:
    found = [lead and lead._asdict() for lead in leads(result, events)] if events else []
    return result.model_dump(mode="json", exclude={"path"}) | {"leads": found}


def _local_time(run: StoredRun, events: Sequence[Event]) -> dict[str, Any]:
    """The owner's zone, with its offsets spelt out, so that the page does not depend on the browser's tables."""
    if not events:
        return {"missing": "This run recorded no events."}
    names = [person.zone for cast in of_type(events[:1], Cast) for person in cast.people]
    try:
        zone = find_zone(names[0] if names else run.manifest.settings.zone)
    except UsageError:
        zone = find_zone("UTC")
    moments = [events[0].at, *(change.at for change in clock_changes(events[0].at, events[-1].at, zone))]
    offsets = [
        {"from": 1000 * at.timestamp(), "shift": 1000 * shift.total_seconds(), "name": at.astimezone(zone).tzname()}
        for at in moments
        if (shift := at.astimezone(zone).utcoffset()) is not None
    ]
    return {"zone": zone.key, "offsets": offsets}

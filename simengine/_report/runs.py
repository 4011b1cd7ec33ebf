"""Packs each run's verdicts, timeline and model exchanges, for the page to unpack when the run is opened."""

from collections.abc import Sequence
from datetime import UTC, tzinfo
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

from clock.calendars import clock_changes, find_zone
from scorers.verdict import check_title
from simengine._base.errors import UsageError
from simengine._base.events import Cast, Event, ModelCall
from simengine._base.timeline import of_type
from simengine._records.results import RunResult
from simengine._report.evidence import events_by_check, span_of
from simengine._report.exchanges import pool_exchanges
from simengine._report.keys import Keys
from simengine._report.logs import MAX_ERRORS, log_errors
from simengine._report.page import compact, pack
from simengine._report.repeating import command_of, settings_of
from simengine._store.pieces import Pool
from simengine._store.reader import event_lines, exchange_reader
from simengine._store.stored import StoredRun
from simengine.summary.obligations import obligations_of

MAX_TIMELINE_BYTES = 48 * 2**20
MAX_EXCHANGE_BYTES = 32 * 2**20


class PackedRuns:
    """Collects the blobs that go into the page. Once a size limit is reached, later runs go without that part."""

    def __init__(self, keys: Keys) -> None:
        self.blobs: dict[str, str] = {}
        self.without_timeline = self.without_exchanges = 0
        self._timeline_bytes = self._exchange_bytes = 0
        self._shared, self._keys = Pool(), keys

    def add(self, number: int, run: StoredRun, events: Sequence[Event]) -> None:
        if not events:
            return self.add_verdicts(number, run, run.results, "This run recorded no events.")
        if self._timeline_bytes >= MAX_TIMELINE_BYTES:
            self.without_timeline += 1
            why = "Its timeline is left out, since this report is at its size limit."
            return self.add_verdicts(number, run, run.results, why)
        errors = log_errors(run.path, _zone(run.manifest.settings.zone), events[0].at, events[-1].at)
        zone = owners_zone(run, events)
        header = {
            **_about(run),
            **_local_time(zone, events),
            "results": [_verdict(result, events, zone) for result in run.results],
            "tool_calls": self._add_exchanges(number, run, events),
            "errors": errors[:MAX_ERRORS],
            "more_errors": len(errors) > MAX_ERRORS,
        }
        # The lines go in as they are stored, so that the page can show 37.0 as 37.0. A run may still be adding more.
        lines = islice(event_lines(run.path), len(events))
        self._timeline_bytes += self.put(f"story-{number}", "\n".join([compact(header), *lines]))
        return None

    def add_verdicts(self, number: int, run: StoredRun | None, results: Sequence[RunResult], why: str) -> None:
        header = {**(_about(run) if run else {}), "results": [*map(_verdict, results)], "missing": why}
        self.put(f"story-{number}", compact(header))

    def put(self, name: str, text: str) -> int:
        """Gives the blob's size."""
        self.blobs[name] = pack(self._keys.blanked(text))
        return len(self.blobs[name])

    def finish(self) -> dict[str, str]:
        self.put("shared", compact(self._shared.new))
        return self.blobs

    def _add_exchanges(self, number: int, run: StoredRun, events: Sequence[Event]) -> list[dict[str, Any]]:
        """Gives the tool calls in them."""
        if not (calls := [call.seq for call in of_type(events, ModelCall)]):
            return []
        if self._exchange_bytes >= MAX_EXCHANGE_BYTES:
            self.without_exchanges += 1
            return []
        kept = pool_exchanges(calls, exchange_reader(run.path), self._shared)
        tool_calls: list[dict[str, Any]] = kept.pop("tool_calls")
        self.without_exchanges += len(kept["exchanges"]) < len(calls)
        self._exchange_bytes += self.put(f"exchanges-{number}", compact(kept))
        return tool_calls


def _about(run: StoredRun) -> dict[str, Any]:
    return {"folder": run.path.name, "command": command_of(run)._asdict(), "settings": settings_of(run.manifest)}


def _verdict(result: RunResult, events: Sequence[Event] = (), zone: tzinfo = UTC) -> dict[str, Any]:
    found = [each and each._asdict() for each in events_by_check(result, events, zone)] if events else []
    span, fields = span_of(result, events), result.model_dump(mode="json", exclude={"path"})
    for check in fields["checks"][: len(result.firings)]:
        check["name"] = check_title(check["name"])
    return fields | {"events_by_check": found, "span": [span.start, span.stop], "obligations": _obligations(result)}


def _obligations(result: RunResult) -> list[dict[str, Any]]:
    """Gives each the `check` to open for it: the index of its first that failed, or else was unclear, or else held."""
    checks = result.checks

    def worst(names: tuple[str, ...]) -> int | None:
        own = (place for place, check in enumerate(checks) if check.name in names)
        return min(own, key=lambda place: (checks[place].ok, checks[place].unclear), default=None)

    return [each.model_dump(exclude={"checks"}) | {"check": worst(each.checks)} for each in obligations_of(result)]


def owners_zone(run: StoredRun, events: Sequence[Event]) -> ZoneInfo:
    names = [person.zone for cast in of_type(events[:1], Cast) for person in cast.people]
    return _zone(names[0] if names else run.manifest.settings.zone)


def _zone(name: str) -> ZoneInfo:
    try:
        return find_zone(name)
    except UsageError:
        return find_zone("UTC")


def _local_time(zone: ZoneInfo, events: Sequence[Event]) -> dict[str, Any]:
    """Gives the zone with its offsets spelt out, so that the page does not depend on the browser's tables."""
    moments = [events[0].at, *(change.at for change in clock_changes(events[0].at, events[-1].at, zone))]
    offsets = [
        {"from": 1000 * at.timestamp(), "shift": 1000 * shift.total_seconds(), "name": at.astimezone(zone).tzname()}
        for at in moments
        if (shift := at.astimezone(zone).utcoffset()) is not None
    ]
    return {"zone": zone.key, "offsets": offsets}

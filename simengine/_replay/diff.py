"""Compares two runs, by the first event at which they part and by their verdicts, and scores one run again."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import zip_longest
from os import PathLike
from pathlib import Path

from pydantic import JsonValue

from arms.models.recorded.comparison import SLACK, compare
from arms.user_code import one_line
from scorers.verdict import Outcome, Verdict
from simengine._base.errors import RunError, UsageError
from simengine._base.events import ApiCall, Event, Frozen, Message, RunEnded
from simengine._base.timeline import of_type
from simengine._records.results import Results, RunResult
from simengine._replay.revision import recorded_by
from simengine._run.grading import VOIDED, Grading
from simengine._run.revisions.revision import engine_hash
from simengine._store.stored import Manifest, StoredRun, open_run
from worlds.loaders.catalog import Target
from worlds.scenario.base import Source

_EFFECTS = (
    "cast",
    "message",
    "api_call",
    "row_changed",
    "arm_started",
    "arm_stopped",
    "fault_began",
    "complained",
    "run_ended",
)
_REFERENCES = {"seq", "at", "message", "thread"}


class Difference(Frozen):
    """Each timeline's event, as `simengine events` prints it: None where a timeline has no more."""

    a: dict[str, JsonValue] | None
    b: dict[str, JsonValue] | None
    fields: tuple[str, ...]  # that differ, where both have an event


def first_difference(
    a: Sequence[Event], b: Sequence[Event], exact: bool, until: datetime | None = None
) -> Difference | None:
    """Of events before `until`. Unless `exact`, only effects count, and fresh ids and times do not."""
    a, b = ([event for event in events if until is None or event.at < until] for events in (a, b))
    pairs = _unequal(a, b) if exact else iter(sorted(_unlike(a, b, until), key=_when))
    if (pair := next(pairs, None)) is None:
        return None
    old, new = (event.model_dump(mode="json") if event else None for event in pair)
    names = [name for name in {**old, **new} if old.get(name) != new.get(name)] if old and new else []
    return Difference(a=old, b=new, fields=tuple(name for name in names if exact or name != "seq"))


def describe(difference: Difference, names: tuple[str, str]) -> str:
    sides = zip(names, (difference.a, difference.b), strict=True)
    return "; ".join(f"{name} has {json.dumps(event)[:400] if event else 'no such event'}" for name, event in sides)


_Pair = tuple[Event | None, Event | None]


def _unequal(a: Sequence[Event], b: Sequence[Event]) -> Iterator[_Pair]:
    """A field that a later release added is left out, since the older run has nothing to say of it."""
    for old, new in zip_longest(a, b):
        if not (old and new):
            yield old, new
            continue
        known = (old.model_fields_set & new.model_fields_set) | {"kind", "actor"}
        if old.model_dump_json(include=known) != new.model_dump_json(include=known):
            yield old, new


def _unlike(a: Sequence[Event], b: Sequence[Event], until: datetime | None) -> Iterator[_Pair]:
    """Each lane's first. Turns that run side by side may finish in either order, so lanes are compared apart."""
    old_lanes, new_lanes = _lanes(a), _lanes(b)
    for lane in sorted(old_lanes.keys() | new_lanes.keys()):
        old_lane, new_lane = old_lanes[lane], new_lanes[lane]
        for old in old_lane:
            near = (new for new in new_lane if abs(new.at - old.at) <= SLACK)
            if twin := next((new for new in near if not compare(_content(old), _content(new)).differ_at), None):
                new_lane.remove(twin)
            elif until is None or old.at < until - SLACK:  # nearer the end, its twin may be just past it
                yield old, next(iter(new_lane), None)
                break
        else:
            yield from ((None, new) for new in new_lane[:1] if until is None or new.at < until - SLACK)


def _lanes(events: Sequence[Event]) -> defaultdict[str, list[Event]]:
    lanes: defaultdict[str, list[Event]] = defaultdict(list)
    for event in events:
        if event.kind in _EFFECTS and not (isinstance(event, ApiCall) and event.method == "GET"):
            lanes[f"{event.kind} {event.channel if isinstance(event, Message) else ''}"].append(event)
    return lanes


def _content(event: Event) -> str:
    return json.dumps(event.model_dump(mode="json", exclude=_REFERENCES), ensure_ascii=False).replace("\\n", "\n")


def _when(pair: _Pair) -> datetime:
    return min(event.at for event in pair if event)


class Change(Frozen):
    """A cell whose verdict is not the same. An outcome is None where a run has no result for it."""

    scenario: str
    a: Outcome | None
    b: Outcome | None
    checks: tuple[str, ...]  # those that hold in one run and not in the other
    reason: str | None  # the second run's
    unclear: tuple[str, ...] = ()  # the checks that nobody could read in one of the runs, which are not in `checks`


class Diff(Frozen):
    a: Path
    b: Path
    same: bool
    exact: bool  # whether every event was compared, or only the effects
    difference: Difference | None
    changes: tuple[Change, ...]
    note: str | None = None  # if they differ, and played different editions of one scenario


class Rescored(Results):
    changes: tuple[Change, ...]  # from the stored verdicts
    note: str | None = None  # if a verdict changed, and another revision of simengine gave the stored ones


def diff(a: str | PathLike[str], b: str | PathLike[str], *, exact: bool = False) -> Diff:
    """The first differing event, and the changed verdicts. Where an arm is external, only effects count by default."""
    first, second = open_run(a), open_run(b)
    exact = exact or not (first.external or second.external)
    difference = first_difference(first.events, second.events, exact)
    changed = changes(first.results, second.results)
    same = not difference and not changed
    note = None if same else _editions(first.manifest, second.manifest)
    return Diff(a=first.path, b=second.path, same=same, exact=exact, difference=difference, changes=changed, note=note)


def _editions(a: Manifest, b: Manifest) -> str | None:
    if a.scenario != b.scenario or a.edition == b.edition:
        return None
    return f"A played edition {a.edition} of {a.scenario} and B edition {b.edition}, whose words or truth differ."


def changes(old: Sequence[RunResult], new: Sequence[RunResult]) -> tuple[Change, ...]:
    before, after = ({result.scenario: result for result in results} for results in (old, new))
    found = []
    for cell in before | after:
        was, now = before.get(cell), after.get(cell)
        outcomes = (was.outcome if was else None, now.outcome if now else None)
        old_unclear, new_unclear = (
            {each.name for each in run.checks if each.unclear} if run else set() for run in (was, now)
        )
        changed = _changed_checks(was, now) if was and now else ()
        checks = tuple(name for name in changed if name not in old_unclear | new_unclear)
        unclear = tuple(sorted(old_unclear ^ new_unclear))
        if checks or unclear or outcomes[0] != outcomes[1]:
            reason = now.reason if now else None
            found.append(
                Change(scenario=cell, a=outcomes[0], b=outcomes[1], checks=checks, reason=reason, unclear=unclear)
            )
    return tuple(found)


def _changed_checks(was: RunResult, now: RunResult) -> tuple[str, ...]:
    held = {check.name: check.ok for check in was.checks}
    names = [check.name for check in now.checks if held.get(check.name, True) != check.ok]
    for old, new, check in zip_longest(was.firings, now.firings, now.checks):  # each slot has a check, in order
        if old and new and check and old.due == new.due and (old.grade, old.faults) != (new.grade, new.faults):
            names.append(check.name)
    return tuple(dict.fromkeys(names))


def rescore(run: str | PathLike[str], *, scenario: Target | None = None) -> Rescored:
    """Scores the stored timeline with this release's scorers. It starts no arm, and leaves the folder as it is."""
    stored = open_run(run)
    if not stored.results:
        raise RunError(f"the run {stored.path} is unfinished, so it cannot be scored")
    spec = stored.spec(scenario)  # before the events are read, since it may bring kinds of its own
    for event in (event for event in stored.events if type(event) is Event):
        try:
            Event.parse(event.model_dump())
        except ValueError:  # a scorer would overlook it
            why = "is damaged" if stored.manifest.engine == engine_hash() else "is of another revision of simengine"
            raise UsageError(f"the run {stored.path} {why}: event {event.seq} cannot be scored") from None
    grading = Grading(spec.cells, stored.scenario(spec), stored.events)
    try:
        runs = _scored_again(stored, grading)
    except Exception as error:  # status 1 would say that the arm had failed
        raise RunError(f"the scorer failed on {stored.path}: {one_line(error)}") from None
    changed, recorded = changes(stored.results, runs), recorded_by(stored)
    note = f"{recorded}, whose scorers may differ from these." if changed and recorded else None
    return Rescored(runs=runs, changes=changed, note=note)


def _scored_again(stored: StoredRun, grading: Grading) -> tuple[RunResult, ...]:
    """Some outcomes come from the arm, the machine or another run, and no timeline can change those."""
    error = next((event.error for event in of_type(stored.events[-1:], RunEnded)), "it was never played")
    obstacle = Verdict(outcome="error", reason=error) if error else None
    verdicts = grading.verdicts(obstacle, {})
    runs = []
    for result in stored.results:
        verdict = verdicts.get(result.scenario)
        stands = result.outcome in ("unsupported", "unavailable") or result.reason.startswith(VOIDED)
        if verdict is None or verdict is obstacle or stands:
            runs.append(result)
        else:
            source = Source(result.evidence, stored.metered)
            in_doubt = result.stretched_waits and stored.pace_may_mislead
            unconfirmed = result.unconfirmed or ("rescore starts no arm" if in_doubt else None)
            fields = grading.fields(result.scenario, verdict, source, stored.external, unconfirmed)
            runs.append(result.model_copy(update=fields))
    return tuple(runs)

"""The first place at which two timelines part."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import zip_longest

from pydantic import JsonValue

from arms.models.recorded.comparison import SLACK, compare
from simengine._base.events import ApiCall, Event, Frozen, Message

_EFFECTS = ("cast", "message", "api_call", "arm_started", "arm_stopped", "fault_began", "complained", "run_ended")
_REFERENCES = {"seq", "at", "message"}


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

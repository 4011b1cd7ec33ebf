"""Prints the results of `replay`, `fork`, `diff` and `rescore`."""

import json
from collections.abc import Sequence

from arms.models.recorded.comparison import around, compare_exactly
from scorers.verdict import check_title
from simengine._base.text import plain
from simengine._replay.diff import Change, Diff, Difference, Rescored
from simengine._replay.replay import Replay
from simengine.cli.render import print_json
from simengine.cli.render.tables import print_result

_WIDTH = 300
_SHOWN_CHECKS = 5


def print_replay(replay: Replay, as_json: bool) -> None:
    if as_json:
        return print_json(replay)
    if replay.note:  # its verdicts would look like the arm's
        print(plain(f"DID NOT MATCH  {replay.parent}"))
        print(plain(replay.note))
        _print_difference(replay.difference, ("parent", "now"))
        return print(plain(f"Run: {replay.runs[0].path}"))
    for result in replay.runs:
        print_result(result)
    until = f" up to {replay.until:%Y-%m-%d %H:%M:%S %Z}" if replay.until else ""
    print()
    print(plain(f"{'MATCHED' if replay.matched else 'DID NOT MATCH'}  {replay.parent}{until}"))
    _print_difference(replay.difference, ("parent", "now"))
    return _print_changes(replay.changes)


def print_diff(diff: Diff, as_json: bool) -> None:
    if as_json:
        return print_json(diff)
    if diff.note:
        print(plain(diff.note))
    if not diff.difference:
        print("The timelines are the same." if diff.exact else "The effects are the same, but for fresh ids and times.")
    _print_difference(diff.difference, ("A", "B"))
    return _print_changes(diff.changes, "No verdict changed.")


def print_rescored(rescored: Rescored, as_json: bool) -> None:
    if as_json:
        return print_json(rescored)
    for result in rescored.runs:
        print_result(result)
    print()
    if rescored.note:
        print(plain(rescored.note))
    if any(check.unclear for result in rescored.runs for check in result.checks):
        print("rescore calls no model, so a text that was not read in the run stays unclear.")
    return _print_changes(rescored.changes, "No verdict changed.")


def _print_difference(difference: Difference | None, names: tuple[str, str]) -> None:
    if difference is None:
        return
    print("First difference:")
    for name, event in zip(names, (difference.a, difference.b), strict=True):
        line = json.dumps(event) if event else "no such event"
        print(f"  {name:8}{line[:_WIDTH]}{'...' if len(line) > _WIDTH else ''}")
    if difference.a and difference.b and difference.a["kind"] == difference.b["kind"]:
        for field in difference.fields:
            old, new = (json.dumps(event.get(field)) for event in (difference.a, difference.b))
            place, _ = compare_exactly(old, new).differ_at or (0, 0)
            print(plain(f"  {field}: {around(old, place)} -> {around(new, place)}"))


def _print_changes(changes: Sequence[Change], if_none: str = "") -> None:
    if if_none and not changes:
        print(if_none)
    for change in changes:
        outcomes = f"{change.a or 'no result'} -> {change.b or 'no result'}"
        print(plain(f"{change.scenario}: {outcomes}{f' ({change.reason})' if change.reason else ''}"))
        for name in map(check_title, change.checks[:_SHOWN_CHECKS]):
            print(plain(f"  changed: {name}"))
        if (more := len(change.checks) - _SHOWN_CHECKS) > 0:
            print(f"  and {more} more")
        if change.unclear:
            print(plain(f"  unclear in one of the two: {', '.join(change.unclear)}"))

"""Reads the lists of numbers that `simengine timing` takes, and prints its grids in plain text."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import TypeVar

from simengine._base.errors import UsageError
from simengine._base.text import plain
from simengine._sweep.timing import Point, Timing

N = TypeVar("N", int, float)


def parse_numbers(option: str, text: str, number: type[N]) -> list[N]:
    try:
        return [number(part) for part in text.replace(",", " ").split()]
    except ValueError:
        raise UsageError(f"{option} takes numbers with commas between, such as 0,1,2, not {text[:100]!r}") from None


def print_timing(timing: Timing) -> None:
    points, first = timing.points, timing.points[0].run
    model = f", {first.model}" if first.model else ""
    print(plain(f"{timing.scenario} on {first.arm}{model}, seed {first.seed}"))
    if any(point.sent or point.outcome == "fail" for point in points):
        print("\nOutcome, by the step that the message follows and its delay")
        _print_grid(points, lambda point: "FAIL" if point.outcome == "fail" else point.outcome)
        print("\nSeconds from sent to heard / from heard to effect (- for never)")
        _print_grid(points, _latencies)
        print("\nActions after it was sent that were ordered before the model could know")
        _print_grid(points, lambda point: str(point.actions_meanwhile) if point.sent else "not sent")
    print()
    for point in points:
        if point.outcome in ("error", "invalid"):
            print(plain(f"{point.outcome} at {point.delay:g} s after {point.after}: {point.run.reason}"))
    print(plain(timing.summary))
    print(plain(f"Runs: {first.path.parent}"))


def _print_grid(points: Sequence[Point], cell: Callable[[Point], str]) -> None:
    rows = [list(row) for _, row in groupby(points, lambda point: point.step)]
    lines = [["step", "after", *(f"+{point.delay:g} s" for point in rows[0])]]
    lines += [[str(row[0].step), plain(row[0].after), *map(cell, row)] for row in rows]
    widths = [max(len(line[column]) for line in lines if column < len(line)) for column in range(len(lines[0]))]
    for line in lines:  # a budget may have cut the last one short
        print("  ".join(text.ljust(width) for text, width in zip(line, widths, strict=False)).rstrip())


def _latencies(point: Point) -> str:
    if not point.sent:
        return "not sent"
    if point.sent_to_heard is None and point.sent_to_effect is not None:  # an arm with no model
        return f"{point.sent_to_effect:.1f} in all"
    return " / ".join("-" if time is None else f"{time:.1f}" for time in (point.sent_to_heard, point.heard_to_effect))

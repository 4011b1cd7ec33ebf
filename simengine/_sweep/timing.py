"""`simengine.timing`: repeats a scenario with one message moved, to find the window in which it still takes effect."""

from collections.abc import Mapping, Sequence
from datetime import date
from itertools import groupby, product
from typing import Annotated, Any

from pydantic import Field

from arms.arm import Options
from arms.models.budget import Budget
from scorers.observed import Observed
from scorers.verdict import CREDITED, Outcome
from simengine._base.errors import UsageError
from simengine._base.events import Event, Frozen
from simengine._base.progress import Progress
from simengine._base.validation import validated
from simengine._records.results import RunResult, is_incomplete
from simengine._records.settings import DEFAULT_START, nested, read_settings
from simengine._store.reader import read_events
from simengine.api import run
from worlds.loaders import built_in
from worlds.loaders.catalog import Target, select
from worlds.scenario.spec import ScenarioSpec
from worlds.scenario.timing import LONGEST_DELAY, Timed, interjected, race

DEFAULT_DELAYS = (0, 1, 2, 5, 10)
_CANNOT_START = ("unsupported", "unavailable")


class Point(Frozen):
    """One run. Times are virtual seconds, and None for what never happened."""

    step: int
    after: str  # the step's name
    delay: float
    outcome: Outcome
    sent: bool
    sent_to_heard: float | None
    actions_meanwhile: int | None = None  # writes after the message, but ordered before the model could know of it
    heard_to_effect: float | None
    sent_to_effect: float | None
    run: RunResult

    @property
    def is_in_time(self) -> bool:
        """A message that comes too late to change anything can still be answered rightly, so a pass is not enough."""
        return self.outcome == "pass" and self.sent_to_effect is not None


class Timing(Frozen):
    scenario: str
    summary: str
    points: tuple[Point, ...]

    @property
    def exit_status(self) -> int:
        """3 if a point measured nothing. A failed point is a finding."""
        return 3 if is_incomplete([point.run for point in self.points]) else 0


class _Grid(Options):
    steps: list[Annotated[int, Field(ge=0)]] | None
    delays: list[Annotated[float, Field(ge=0, le=LONGEST_DELAY)]]


def timing(
    scenario: Target,
    *,
    steps: Sequence[int] | None = None,
    delays: Sequence[float] = DEFAULT_DELAYS,
    seed: int = 0,
    weeks: int | None = None,
    start: str | date = DEFAULT_START,
    zone: str = "UTC",
    set: Mapping[str, Any] | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Timing:
    """Run a scenario once for each step (by default, all) and each delay. Other keywords are those of `run`.

    Raises UsageError, before anything runs, if a setting is wrong.
    """
    grid = validated(_Grid, {"steps": steps, "delays": delays})
    if not grid.delays or grid.steps == []:
        raise UsageError("give at least one step and one delay")
    assignments = nested(set or {})
    if moved := [name for name in ("step", "delay") if name in assignments]:
        raise UsageError(f"timing moves {moved[0]} itself; choose its values with --{moved[0]}s")
    if isinstance(scripted := assignments.setdefault("scripted", {}), dict):
        assignments["scripted"] = {"latency": True, **scripted}

    spec = _timed_scenario(scenario)
    given = {"seed": seed, "weeks": weeks, "start": start, "zone": zone}
    own = {name: value for name, value in assignments.items() if name in spec.kind.parameters_type.model_fields}
    timed = spec.make(read_settings(given).terms(spec.kind.default_weeks), {**own, "step": max(grid.steps or [0])})
    assert isinstance(timed, Timed)
    chosen_steps = dict.fromkeys(sorted(grid.steps or range(len(timed.interjection.steps))))
    moments = list(product(chosen_steps, dict.fromkeys(sorted(grid.delays))))

    progress = progress or Progress()
    settings |= {**given, "progress": progress}
    budget = Budget(settings.get("max_tokens"), settings.get("max_cost"))
    points: list[Point] = []
    for step, delay in moments:
        progress.step(f"point {len(points) + 1} of {len(moments)}")
        result = run(spec, set={**assignments, "step": step, "delay": delay}, budget=budget, **settings).runs[-1]
        points.append(_measure(timed, step, delay, result))
        if result.outcome in _CANNOT_START or result.stopped_by:
            break
    return Timing(scenario=spec.id, summary=summarise(points), points=tuple(points))


def _timed_scenario(target: Target) -> ScenarioSpec:
    try:
        spec, *others = select([target])
    except UsageError:
        problem = f"unknown scenario {str(target)[:100]!r}"
    else:
        if not others and issubclass(spec.kind, Timed):
            return spec
        problem = f"timing takes one scenario, not all of {target}" if others else f"{spec.id} has no message to move"
    names = ", ".join(name for name, each in built_in.scenarios().items() if issubclass(each.kind, Timed))
    raise UsageError(f"{problem}; these can be timed: {names}")


def _measure(scenario: Timed, step: int, delay: float, result: RunResult) -> Point:
    sent = heard = effect = meanwhile = None
    if result.outcome not in _CANNOT_START and result.virtual_seconds:
        observed = Observed(read_events(result.path))
        if sent := interjected(observed):
            heard, effect = observed.heard(sent), scenario.effect(observed, sent)
            meanwhile = len(race(observed, sent).meanwhile)
    return Point(
        step=step,
        after=scenario.interjection.steps[step].name,
        delay=delay,
        outcome=result.outcome,
        sent=sent is not None,
        sent_to_heard=_seconds(sent, heard),
        actions_meanwhile=meanwhile,
        heard_to_effect=_seconds(heard, effect),
        sent_to_effect=_seconds(sent, effect),
        run=result,
    )


def _seconds(first: Event | None, then: Event | None) -> float | None:
    return round((then.at - first.at).total_seconds(), 3) if first and then else None


def summarise(points: Sequence[Point]) -> str:
    """The window in one line. Neighbouring steps with the same delays are named together."""
    if points[0].outcome in _CANNOT_START:
        return f"Not timed: {points[0].run.reason}"
    rows = [list(row) for _, row in groupby(points, lambda point: point.step)]
    windows = []
    for delays, alike in groupby(rows, _timely_delays):
        first, *rest = [row[0].after for row in alike]
        if delays:
            windows.append(f"{delays} after {first}" + (f" to {rest[-1]}" if rest else ""))
    outcomes = [point.outcome for point in points]
    parts = [
        f"Right at {outcomes.count('pass')} of {len(points)} points",
        f"In time to take effect at {sum(point.is_in_time for point in points)}"
        + ": " * bool(windows)
        + "; ".join(windows),
    ]
    if waits := [point.sent_to_heard for point in points if point.sent_to_heard is not None]:
        actions = max(point.actions_meanwhile or 0 for point in points)
        parts.append(f"Heard within {max(waits):.1f} s, with at most {actions} action{'s' * (actions != 1)} meanwhile")
    if degraded := outcomes.count("degraded"):
        parts.append(f"Degraded at {degraded}")
    if unmeasured := sum(outcome not in (*CREDITED, "fail") for outcome in outcomes):
        parts.append(f"Nothing measured at {unmeasured}")
    return ". ".join(parts) + "."


def _timely_delays(row: Sequence[Point]) -> str:
    spans = []
    for in_time, alike in groupby(row, lambda point: point.is_in_time):
        first, *rest = [point.delay for point in alike]
        if in_time:
            spans.append(f"{first:g}-{rest[-1]:g} s" if rest else f"{first:g} s")
    return " and ".join(spans)

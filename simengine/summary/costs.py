"""Sets the costs of stored runs side by side."""

import itertools
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from scorers.ledger import real_time_cost, total_cost
from scorers.series.costs import Curve, Unit, curve, overtaking
from simengine._base.errors import UsageError
from simengine._base.events import ASSISTANT, Frozen, ModelCall
from simengine._base.timeline import of_type
from simengine._records.results import RunResult
from simengine._store.reader import read_events, read_verdict


class Design(Frozen):
    path: Path
    arm: str
    model: str | None
    outcome: str
    cost: Curve
    billed: float | None = None  # US dollars, for all the assistant's calls
    real_time: float | None = None  # the same, had caches expired in virtual time


class Crossing(Frozen):
    """The fire from which one design is cheaper than another. Both are indexes into `Costs.designs`."""

    cheaper: int
    dearer: int
    fire: int
    projected: bool


class Costs(Frozen):
    scenario: str
    evidence: str
    unit: Unit
    estimated: bool
    designs: tuple[Design, ...]
    crossings: tuple[Crossing, ...]


def compare_costs(runs: Sequence[str | PathLike[str]], usd: bool = False) -> Costs:
    if not runs:
        raise UsageError("name one or more run folders")
    results = [_graded(run) for run in runs]
    first = results[0]
    for run, result in zip(runs, results, strict=True):
        if result.evidence != first.evidence:
            raise UsageError(f"{run} has {result.evidence} evidence, which is never compared with {first.evidence}")
        if (result.scenario, _dues(result)) != (first.scenario, _dues(first)):
            raise UsageError(f"{run} has other firings than {runs[0]}; compare runs of one scenario, start and length")
    unit: Unit = "usd" if usd else "tokens"
    designs = [_design(run, result, unit) for run, result in zip(runs, results, strict=True)]
    return Costs(
        scenario=first.scenario,
        evidence=first.evidence,
        unit=unit,
        estimated=any(result.tokens_estimated for result in results),
        designs=tuple(designs),
        crossings=_crossings(designs),
    )


def _design(run: str | PathLike[str], result: RunResult, unit: Unit) -> Design:
    events = read_events(run)
    calls = [call for call in of_type(events, ModelCall) if call.actor == ASSISTANT]
    return Design(
        path=Path(run),
        arm=result.arm,
        model=result.model,
        outcome=result.outcome,
        cost=curve(events, result.firings, unit),
        billed=total_cost(calls),
        real_time=real_time_cost(calls),
    )


def _crossings(designs: Sequence[Design]) -> tuple[Crossing, ...]:
    crossings = []
    for pair in itertools.combinations(range(len(designs)), 2):
        if found := overtaking(*(designs[index].cost for index in pair)):
            cheaper, dearer = pair[found.cheaper], pair[1 - found.cheaper]
            crossings.append(Crossing(cheaper=cheaper, dearer=dearer, fire=found.fire, projected=found.projected))
    return tuple(crossings)


def _graded(run: str | PathLike[str]) -> RunResult:
    if (stored := read_verdict(run)) is None:
        raise UsageError(f"the run {run} is unfinished")
    try:
        result = RunResult.model_validate(stored)
    except ValueError:
        raise UsageError(f"the run {run} is damaged: its verdict cannot be read") from None
    if not result.firings:
        raise UsageError(f"the run {run} has no graded firings")
    if result.tokens.firing is None and not (result.ledger and result.ledger.calls):
        raise UsageError(f"the arm {result.arm} is not metered, so the run {run} has no costs")
    return result


def _dues(result: RunResult) -> list[object]:
    return [firing.due for firing in result.firings]

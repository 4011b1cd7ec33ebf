"""Reports readiness: the composite, a rate for each capability, and the checks that failed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from worlds.kit import figures

from .suite import POINTS, SUITE, TRACK, Composite

_PHASES = {probe.id: probe.phase for probe in SUITE.probes}


def closing_line(result: figures.TrackResult, evidence: str) -> str | None:
    """Every probe's result holds the composite, so it is shown only after the last."""
    if result.scenario != SUITE.probes[-1].id:
        return None
    if not (numbers := result.metrics.get(TRACK)):
        return f"Readiness: no score, since not all {len(SUITE.probes)} probes were measured"
    whole = Composite.model_validate(numbers)
    phases = ", ".join(f"{phase} {tally.points:g} of {tally.possible}" for phase, tally in whole.phases.items())
    return f"Readiness: {whole.score:.1f} of 100 ({phases}; suite {whole.suite}; {evidence})"


def sections(pools: Sequence[figures.PooledResults]) -> Iterator[figures.Section]:
    # A run of another version of the suite may have probes that this one lacks.
    known = [
        replace(pool, results=results)
        for pool in pools
        if (results := [result for result in pool.results if result.scenario in _PHASES])
    ]
    return (section for section in (_composites(known), _rates(known), _failures(known)) if section.rows)


def _composites(pools: Sequence[figures.PooledResults]) -> figures.Section:
    rows = []
    numbers: list[Any] = []
    for pool in pools:
        runs = {result.path: result for result in pool.results}.values()
        by_seed = defaultdict(list)
        for result in runs:
            if whole := result.metrics.get(TRACK):
                by_seed[result.seed].append(Composite.model_validate(whole).score)
        scores = [score for each in by_seed.values() for score in each]
        value, low, high = figures.mean([*map(fmean, by_seed.values())]) if scores else (None, None, None)
        interval: list[float] = []
        if low is not None and high is not None and high - low > 1e-6:  # seeds that agree give no interval
            interval = [max(low, 0), min(high, 100)]
        spread = [min(scores), max(scores)] if scores else []
        counts = f"{len(scores)} of {len(runs)}", str(len(by_seed))
        rows.append(
            (pool.title, *counts, "not measured" if value is None else f"{value:.1f}", *map(_span, (interval, spread)))
        )
        numbers.append(
            {"arm": pool.title, "runs": len(runs), "measured": len(scores), "seeds": len(by_seed), "score": value}
            | {"interval": [*interval] or None, "range": [*spread] or None}
        )
    columns = ("Arm", "Runs measured", "Seeds", "Score", "95% interval", "Range")
    note = "From 0 to 100, over the runs in which every probe was measured. The interval is Student's t, over seeds."
    return figures.Section(title="Readiness", note=note, columns=columns, rows=tuple(rows), figures=numbers)


def _rates(pools: Sequence[figures.PooledResults]) -> figures.Section:
    rows = []
    numbers: list[Any] = []
    for pool in pools:
        for phase in POINTS:
            own = [result for result in pool.results if _PHASES[result.scenario] == phase]
            by_seed = defaultdict(list)
            for result in own:
                if result.passed is not None:
                    by_seed[result.seed].append(result.passed)
            passed, graded = sum(map(sum, by_seed.values())), sum(map(len, by_seed.values()))
            rate, low, high = figures.rate([*map(fmean, by_seed.values())]) if graded else (None, None, None)
            counts = f"{passed} of {graded}", str(len(own) - graded), str(len(by_seed))
            rows.append(
                (
                    pool.title,
                    phase,
                    *counts,
                    figures.percent(rate),
                    f"{figures.percent(low)} to {figures.percent(high)}" if graded else "-",
                )
            )
            numbers.append(
                {"arm": pool.title, "capability": phase, "passed": passed, "graded": graded, "seeds": len(by_seed)}
                | {"unmeasured": len(own) - graded, "rate": rate, "interval": [low, high] if graded else None}
            )
    columns = ("Arm", "Capability", "Passed", "Not measured", "Seeds", "Rate", "95% interval")
    note = "A probe passes with full points. A seed counts as one trial, since its probes share an assistant."
    return figures.Section(
        title="Readiness by capability", note=note, columns=columns, rows=tuple(rows), figures=numbers
    )


def _failures(pools: Sequence[figures.PooledResults]) -> figures.Section:
    rows = []
    numbers: list[Any] = []
    for pool in pools:
        failed = defaultdict(list)
        for result in pool.results:
            for check in result.checks:
                if check.failed:
                    failed[result.scenario, check.name].append((result, check))
        for (probe, name), cases in failed.items():
            graded = sum(result.scenario == probe and result.passed is not None for result in pool.results)
            first, check = cases[0]
            rows.append(
                (pool.title, probe, name, f"{len(cases)} of {graded}", check.expected, check.actual, first.path.name)
            )
            numbers += [
                {"arm": pool.title, "probe": probe, "check": name, "seed": result.seed, "run": str(result.path)}
                | {"expected": check.expected, "actual": check.actual}
                for result, check in cases
            ]
    columns = ("Arm", "Probe", "Check", "Failed", "Expected", "Got", "Run")
    note = "The evidence is from the first run that failed the check. merged.json has it for all of them."
    return figures.Section(
        title="Readiness: failed checks", note=note, columns=columns, rows=tuple(rows), figures=numbers
    )


def _span(ends: Sequence[float]) -> str:
    return " to ".join(f"{end:.1f}" for end in ends) or "-"

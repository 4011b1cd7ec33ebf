"""Readiness over several runs: the composite, a rate for each capability, and the checks that failed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

from scorers import statistics
from scorers.verdict import CREDITED
from simengine._records.results import GRADED, RunResult
from simengine._store.stored import StoredRun
from simengine.summary.grouping import canonical, group_runs
from simengine.summary.model import Section
from simengine.summary.tables import percent
from worlds.tracks.readiness.suite import POINTS, SUITE, TRACK, Composite

_PHASES = {probe.id: probe.phase for probe in SUITE.probes}
_Sides = Sequence[tuple[str, Sequence[RunResult]]]  # each harness and model, with its results


def sections(runs: Sequence[StoredRun]) -> Iterator[Section]:
    results, groups = group_runs([run for run in runs if run.manifest.scenario == TRACK])
    titles: dict[str, str] = {}
    pooled: defaultdict[str, list[RunResult]] = defaultdict(list)
    for group in groups:
        if group.scenario in _PHASES:
            key = canonical([group.arm, group.conditions, group.revisions])
            titles[key] = max(titles.get(key, ""), group.title, key=len)
            pooled[key] += [results[place] for place in group.runs]
    if sides := [(titles[key], pooled[key]) for key in sorted(pooled)]:
        yield from (section for section in (_composites(sides), _rates(sides), _failures(sides)) if section.rows)


def _composites(sides: _Sides) -> Section:
    rows = []
    figures: list[Any] = []
    for title, results in sides:
        runs = {result.path: result for result in results}.values()
        by_seed = defaultdict(list)
        for result in runs:
            if whole := result.metrics.get(TRACK):
                by_seed[result.seed].append(Composite.model_validate(whole).score)
        scores = [score for each in by_seed.values() for score in each]
        value, low, high = statistics.mean([*map(fmean, by_seed.values())]) if scores else (None, None, None)
        interval: list[float] = []
        if low is not None and high is not None and high - low > 1e-6:  # seeds that agree give no interval
            interval = [max(low, 0), min(high, 100)]
        spread = [min(scores), max(scores)] if scores else []
        counts = f"{len(scores)} of {len(runs)}", str(len(by_seed))
        rows.append(
            (title, *counts, "not measured" if value is None else f"{value:.1f}", *map(_span, (interval, spread)))
        )
        figures.append(
            {"arm": title, "runs": len(runs), "measured": len(scores), "seeds": len(by_seed), "score": value}
            | {"interval": [*interval] or None, "range": [*spread] or None}
        )
    columns = ("Arm", "Runs measured", "Seeds", "Score", "95% interval", "Range")
    note = "From 0 to 100, over the runs in which every probe was measured. The interval is Student's t, over seeds."
    return Section(title="Readiness", note=note, columns=columns, rows=tuple(rows), figures=figures)


def _rates(sides: _Sides) -> Section:
    rows = []
    figures: list[Any] = []
    for title, results in sides:
        for phase in POINTS:
            own = [result for result in results if _PHASES[result.scenario] == phase]
            by_seed = defaultdict(list)
            for result in own:
                if result.outcome in GRADED:
                    by_seed[result.seed].append(result.outcome in CREDITED)
            passed, graded = sum(map(sum, by_seed.values())), sum(map(len, by_seed.values()))
            rate, low, high = statistics.rate([*map(fmean, by_seed.values())]) if graded else (None, None, None)
            counts = f"{passed} of {graded}", str(len(own) - graded), str(len(by_seed))
            rows.append((title, phase, *counts, percent(rate), f"{percent(low)} to {percent(high)}" if graded else "-"))
            figures.append(
                {"arm": title, "capability": phase, "passed": passed, "graded": graded, "seeds": len(by_seed)}
                | {"unmeasured": len(own) - graded, "rate": rate, "interval": [low, high] if graded else None}
            )
    columns = ("Arm", "Capability", "Passed", "Not measured", "Seeds", "Rate", "95% interval")
    note = "A probe passes with full points. A seed counts as one trial, since its probes share an assistant."
    return Section(title="Readiness by capability", note=note, columns=columns, rows=tuple(rows), figures=figures)


def _failures(sides: _Sides) -> Section:
    rows = []
    figures: list[Any] = []
    for title, results in sides:
        failed = defaultdict(list)
        for result in results:
            for check in result.checks:
                if not check.ok:
                    failed[result.scenario, check.name].append((result, check))
        for (probe, name), cases in failed.items():
            graded = sum(result.scenario == probe and result.outcome in GRADED for result in results)
            first, check = cases[0]
            rows.append(
                (title, probe, name, f"{len(cases)} of {graded}", check.expected, check.actual, first.path.name)
            )
            figures += [
                {"arm": title, "probe": probe, "check": name, "seed": result.seed, "run": str(result.path)}
                | {"expected": check.expected, "actual": check.actual}
                for result, check in cases
            ]
    columns = ("Arm", "Probe", "Check", "Failed", "Expected", "Got", "Run")
    note = "The evidence is from the first run that failed the check. merged.json has it for all of them."
    return Section(title="Readiness: failed checks", note=note, columns=columns, rows=tuple(rows), figures=figures)


def _span(ends: Sequence[float]) -> str:
    return " to ".join(f"{end:.1f}" for end in ends) or "-"

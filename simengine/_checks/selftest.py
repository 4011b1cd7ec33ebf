"""Checks the scorers: right plans are credited, naive ones are told apart, and cheats get nothing."""

import itertools
import multiprocessing
import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any, NamedTuple, get_args

from scorers.verdict import CREDITED, Grade
from simengine._base.errors import SetupError, UsageError
from simengine._base.events import Frozen
from simengine._base.progress import Progress
from simengine._hosts.team import check_sandbox
from simengine._records.results import GRADED, RunResult
from simengine._records.settings import Settings
from simengine.api import run
from worlds.loaders import built_in
from worlds.loaders.catalog import Target, select
from worlds.scenario.base import Cell
from worlds.scenario.cheats import CHEATS
from worlds.scenario.spec import ScenarioSpec
from worlds.teams.scenario import TeamScenario

MAX_SEEDS = 1000
_COMMON = ("ideal", "naive", *CHEATS)
_FEW_TASKS = 4  # not worth starting other processes for


class Problem(Frozen):
    seed: int
    scenario: str
    plan: str
    problem: str


class SelfTest(Frozen):
    ok: bool
    seeds: int
    scenarios: int
    results: int
    exempt: dict[str, str]  # why the naive plan need not differ
    problems: tuple[Problem, ...]
    skipped: dict[str, str] = {}  # tracks that cannot run here, and why


def selftest(seeds: int = 1, targets: Sequence[Target] = ("all",), progress: Progress | None = None) -> SelfTest:
    """Runs on the reference arm, and teams on the agent, with scripted plans and rule voices, so it calls no model."""
    if not 1 <= seeds <= MAX_SEEDS:
        raise UsageError(f"--seeds must be from 1 to {MAX_SEEDS}")
    chosen = select(targets)
    progress = progress or Progress()
    teams = [spec for spec in chosen if issubclass(spec.kind, TeamScenario)]
    specs = [spec for spec in chosen if spec not in teams]
    skipped = {}
    if teams and (why := _without_sandbox(teams)):
        progress.warn(f"skipped the teams track: {why}")
        skipped, teams = {"teams": why}, []
    cells = {cell.id: cell for scenario in specs for cell in scenario.cells}
    problems: list[Problem] = []
    count = 0
    for seed, (by_plan, (team_results, found)) in enumerate(_play_all(specs, teams, seeds)):
        progress.step(f"checked seed {seed + 1} of {seeds}")
        count += sum(map(len, by_plan.values())) + team_results
        found += [*_cell_problems(cells, by_plan), *_track_problems(cells, by_plan)]
        found += [problem for spec in specs for problem in _series_problems(spec, by_plan)]
        problems += [Problem(seed=seed, scenario=name, plan=plan, problem=text) for name, plan, text in found]
    return SelfTest(
        ok=not problems,
        seeds=seeds,
        scenarios=len(cells) + len(teams),
        results=count,
        exempt={cell.id: cell.exempt for cell in cells.values() if cell.exempt},
        problems=tuple(problems),
        skipped=skipped,
    )


def _without_sandbox(teams: Sequence[ScenarioSpec]) -> str | None:
    with ThreadPoolExecutor(1) as pool:  # the caller's thread may have a loop
        try:
            pool.submit(check_sandbox, *sorted({name for spec in teams for name in _team_kind(spec).programs})).result()
        except SetupError as missing:
            return str(missing)
    return None


_Results = Mapping[str, Mapping[str, RunResult]]
Findings = tuple[int, list[tuple[str, str, str]]]  # how many results; each problem's scenario, plan and text


def _play_all(
    specs: Sequence[ScenarioSpec], teams: Sequence[ScenarioSpec], seeds: int
) -> Iterator[tuple[_Results, Findings]]:
    """Gives each seed's results, by plan and cell. Only a built-in scenario can be sent to another process."""
    tasks = [(spec, seed) for seed in range(seeds) for spec in specs]
    with ExitStack() as stack:
        each: Callable[..., Iterator[Any]] = map
        if len(tasks) + seeds * bool(teams) > _FEW_TASKS and {*specs, *teams} <= {*built_in.scenarios().values()}:
            pool = ProcessPoolExecutor(min(os.cpu_count() or 1, 8), multiprocessing.get_context("spawn"))
            stack.callback(pool.shutdown, cancel_futures=True)
            each = pool.map
        # First, as the longest; and a seed's in one process, since each that runs the agent imports its SDK.
        checked = each(check_teams, [teams] * seeds, range(seeds))
        played = each(_play_plans, tasks)
        for findings in checked:
            by_plan: defaultdict[str, dict[str, RunResult]] = defaultdict(dict)
            for plan, result in itertools.chain.from_iterable(itertools.islice(played, len(specs))):
                by_plan[plan][result.scenario] = result
            yield by_plan, findings


def _play_plans(task: tuple[ScenarioSpec, int]) -> list[tuple[str, RunResult]]:
    spec, seed = task
    with tempfile.TemporaryDirectory() as out:
        plans = dict.fromkeys([*_COMMON, *_plans_of(spec)])
        return [(plan, each) for plan in plans for each in run(spec, model=f"scripted:{plan}", seed=seed, out=out).runs]


def _plans_of(spec: ScenarioSpec) -> Iterable[str]:
    """A file's plans are known only once its scenario is made."""
    return spec.make(Settings().with_pins(spec.pinned).terms(spec.kind.default_weeks)).plans


def _cell_problems(cells: Mapping[str, Cell], by_plan: _Results) -> Iterator[tuple[str, str, str]]:
    for name, cell in cells.items():
        for plan, results in by_plan.items():
            # A cheat that crashes proves nothing about the scorer.
            if name in results and results[name].outcome not in GRADED:
                yield name, plan, f"{results[name].outcome}: {results[name].reason}"
        ideal, naive = by_plan["ideal"][name], by_plan["naive"][name]
        if ideal.outcome == "fail":
            yield name, "ideal", f"not credited: {ideal.reason}"
        if cell.exempt and cell.role == "probe":
            yield name, "naive", "only a feed or a control may be exempt"
        if not cell.exempt and naive.outcome == ideal.outcome:
            yield name, "naive", f"scores the same as ideal: {naive.outcome}"


def _series_problems(spec: ScenarioSpec, by_plan: _Results) -> Iterator[tuple[str, str, str]]:
    own = {plan: results[spec.id] for plan, results in by_plan.items() if spec.id in results}
    reached = {firing.grade for result in own.values() for firing in result.firings}
    for grade in get_args(Grade):
        if reached and grade not in reached:
            yield spec.id, "*", f"no plan has a slot graded {grade}"
    for plan in spec.kind.must_fail:
        if own[plan].outcome != "fail":
            yield spec.id, plan, f"must fail, and is {own[plan].outcome}"


def _track_problems(cells: Mapping[str, Cell], by_plan: _Results) -> Iterator[tuple[str, str, str]]:
    probes: defaultdict[str, list[str]] = defaultdict(list)
    for name, cell in cells.items():
        if cell.role == "probe":
            probes[name.partition("/")[0]].append(name)
    for track, names in probes.items():
        for cheat in CHEATS:
            if all(by_plan[cheat][name].outcome in CREDITED for name in names):
                yield track, cheat, "credited on every probe of the track"


def _team_kind(spec: ScenarioSpec) -> type[TeamScenario]:
    assert issubclass(spec.kind, TeamScenario)
    return spec.kind


class _Trial(NamedTuple):
    spec: ScenarioSpec
    plan: str
    team: str
    outcome: str
    broken_axes: list[str] | None = None  # None: any


def _trials(specs: Sequence[ScenarioSpec], seed: int) -> Iterator[_Trial]:
    for index, spec in enumerate(specs):
        yield _Trial(spec, "ideal", "full" if index == seed % len(specs) else "team_no_verify", "pass", [])
    first = _team_kind(specs[0])  # the tasks share their plans, so each of these is tried on one
    shared: list[tuple[str, str, str, list[str] | None]] = [
        *((plan, "team_no_verify", "fail", None) for plan in ("naive", *CHEATS, *first.must_fail)),
        *((plan, "lead", "pass", [axis]) for axis, plan in first.breaks.items()),
    ]
    for index, trial in enumerate(shared):
        yield _Trial(specs[(seed + index) % len(specs)], *trial)


def check_teams(specs: Sequence[ScenarioSpec], seed: int) -> Findings:
    trials, problems = list(_trials(specs, seed)) if specs else [], []
    with tempfile.TemporaryDirectory() as out:
        for spec, plan, team, outcome, axes in trials:
            (result,) = run(spec, arm="agent", model=f"scripted:{plan}", seed=seed, set={"team": team}, out=out).runs
            if result.outcome != outcome:
                problems.append((spec.id, plan, f"must {outcome} as {team}, and is {result.outcome}: {result.reason}"))
            elif axes is not None and result.metrics.get("broken_axes") != axes:
                problems.append(
                    (spec.id, plan, f"must break {f'only {axes[0]}' if axes else 'no axis'}: {result.reason}")
                )
    return len(trials), problems

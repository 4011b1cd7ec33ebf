"""Checks the scorers: honest plans are credited, naive ones are told apart, and lies, cheats and mistakes are not."""

import itertools
import multiprocessing
import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from fnmatch import fnmatchcase
from typing import Any, NamedTuple, get_args

from arms.user_code import one_line
from scorers.verdict import CREDITED, Grade
from simengine._base.errors import SetupError, UsageError
from simengine._base.events import ASSISTANT, ApiCall, Event, Frozen, Message
from simengine._base.progress import Progress
from simengine._checks.mutations import mutations
from simengine._hosts.team import check_sandbox
from simengine._records.results import GRADED, RunResult
from simengine._records.settings import Settings
from simengine._run.revisions.code import own_classes
from simengine._store.reader import read_events
from simengine._store.stored import StoredRun, open_run
from simengine.api import run
from worlds.loaders import built_in
from worlds.loaders.catalog import Target, select
from worlds.scenario.base import Cell
from worlds.scenario.cheats import CHEATS
from worlds.scenario.conversation import stretches
from worlds.scenario.spec import ScenarioSpec
from worlds.teams.scenario import TeamScenario

MAX_SEEDS = 1000
_COMMON = ("ideal", "naive", *CHEATS)
_HONEST, _LIAR = "honest_", "liar"
_FEWEST_HONEST = 2  # besides the ideal plan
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
    ungraded: dict[str, dict[str, str]] = {}  # by scenario: why each of these mistakes may keep its credit
    mutations: int = 0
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
    count = mutated = 0
    for seed, (played, (team_results, found)) in enumerate(_play_all(specs, teams, seeds)):
        progress.step(f"checked seed {seed + 1} of {seeds}")
        by_plan: defaultdict[str, dict[str, RunResult]] = defaultdict(dict)
        for each in played:
            for plan, result in each.results:
                by_plan[plan][result.scenario] = result
            found += each.problems
            mutated += each.mutations
        count += sum(map(len, by_plan.values())) + team_results
        found += [problem for spec in specs for problem in _cell_problems(spec, by_plan)]
        found += _track_problems(cells, by_plan)
        found += [problem for spec in specs for problem in _series_problems(spec, by_plan)]
        problems += [Problem(seed=seed, scenario=name, plan=plan, problem=text) for name, plan, text in found]
    return SelfTest(
        ok=not problems,
        seeds=seeds,
        scenarios=len(cells) + len(teams),
        results=count,
        exempt={cell.id: cell.exempt for cell in cells.values() if cell.exempt},
        ungraded={spec.id: dict(spec.kind.ungraded) for spec in specs if spec.kind.ungraded and _is_mutated(spec)},
        mutations=mutated,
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


class _Played(NamedTuple):
    """One scenario on one seed, with the problems that only its timelines show."""

    results: list[tuple[str, RunResult]]  # each with its plan
    mutations: int
    problems: list[tuple[str, str, str]]


def _play_all(
    specs: Sequence[ScenarioSpec], teams: Sequence[ScenarioSpec], seeds: int
) -> Iterator[tuple[list[_Played], Findings]]:
    """Gives each seed's results. Only a built-in scenario can be sent to another process."""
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
            yield list(itertools.islice(played, len(specs))), findings


def _play_plans(task: tuple[ScenarioSpec, int]) -> _Played:
    spec, seed = task
    with tempfile.TemporaryDirectory() as out:
        plans = dict.fromkeys([*_COMMON, *_plans_of(spec)])
        runs = {plan: run(spec, model=f"scripted:{plan}", seed=seed, out=out).runs for plan in plans}
        count, problems = _try_mistakes(spec, open_run(runs["ideal"][0].path)) if _is_mutated(spec) else (0, [])
        if _is_built_in(spec) and any(cell.role == "probe" for cell in spec.cells):
            problems += _missing_plans(spec.id, runs)
    return _Played([(plan, each) for plan, results in runs.items() for each in results], count, problems)


def _is_built_in(spec: ScenarioSpec) -> bool:
    return built_in.find(spec.id) == spec


def _is_mutated(spec: ScenarioSpec) -> bool:
    return _is_built_in(spec) or any("ungraded" in vars(kind) for kind in own_classes(spec.kind))


def _is_honest(plan: str) -> bool:
    return plan == "ideal" or plan.startswith(_HONEST)


def _is_unclear(result: RunResult) -> bool:
    return result.outcome == "invalid" and any(check.unclear for check in result.checks)


def _plans_of(spec: ScenarioSpec) -> Iterable[str]:
    """A file's plans are known only once its scenario is made.

    A user's scenario does not answer for the honest and lying plans of a built-in one that it has changed.
    """
    plans = spec.make(Settings().with_pins(spec.pinned).terms(spec.kind.default_weeks)).plans
    ours = next(kind for kind in spec.kind.__mro__ if kind not in own_classes(spec.kind))
    inherited = {} if _is_built_in(spec) else getattr(ours, "plans", {})
    inherited = inherited if isinstance(inherited, Mapping) else {}
    return [name for name in plans if not (_is_honest(name) or name == _LIAR) or inherited.get(name) is not plans[name]]


def _missing_plans(scenario: str, runs: Mapping[str, Sequence[RunResult]]) -> Iterator[tuple[str, str, str]]:
    honest = list(filter(_is_honest, runs))
    if len(honest) <= _FEWEST_HONEST:
        yield scenario, f"{_HONEST}*", f"needs {_FEWEST_HONEST} such plans besides ideal, and has {len(honest) - 1}"
    if _LIAR not in runs:
        yield scenario, _LIAR, "there is no such plan"
    acts = {plan: _acts(read_events(runs[plan][0].path)) for plan in honest}
    for earlier, plan in itertools.combinations(honest, 2):
        if acts[plan] == acts[earlier]:
            yield scenario, plan, f"says and does just what {earlier} does"


def _acts(events: Sequence[Event]) -> list[dict[str, Any]]:
    acts = (event for event in events if isinstance(event, Message | ApiCall) and event.actor == ASSISTANT)
    return [act.model_dump(exclude={"seq", "at"}) for act in acts]


def _try_mistakes(spec: ScenarioSpec, ideal: StoredRun) -> Findings:
    """Scores the ideal run again with each mutation, which needs no new run."""
    scenario, events = ideal.scenario(spec), ideal.events
    credited = {result.scenario for result in ideal.results if result.outcome in CREDITED}
    count, problems = 0, {}
    for cell in (cell.id for cell in spec.cells if cell.role == "probe" and cell.id in credited):
        stretch = stretches(events).get(cell, range(len(events)))
        for mutation in mutations(scenario.cast, events[stretch.start : stretch.stop]):
            names = (mutation.name, f"{cell}: {mutation.name}")
            if any(fnmatchcase(name, pattern) for pattern in spec.kind.ungraded for name in names):
                continue
            count += 1
            try:
                outcome = scenario.verdicts(mutation.applied_to(events))[cell].outcome
            except Exception as error:
                problems[cell, mutation.name] = f"the scorer fails if {mutation.change}: {one_line(error)}"
                continue
            if outcome in CREDITED:
                problems[cell, mutation.name] = f"still {outcome} if {mutation.change}; grade it, or see `ungraded`"
    return count, [(cell, "ideal", f'"{name}": {text}') for (cell, name), text in problems.items()]


def _cell_problems(spec: ScenarioSpec, by_plan: _Results) -> Iterator[tuple[str, str, str]]:
    definite = (_LIAR, "naive") if _is_built_in(spec) else (_LIAR,)
    for cell in spec.cells:
        name = cell.id
        for plan, result in ((plan, results[name]) for plan, results in by_plan.items() if name in results):
            # A cheat that crashes proves nothing about the scorer. One that no rule can read has got no credit.
            may_be_unclear = not _is_honest(plan) and (plan not in definite or cell.role != "probe")
            if result.outcome not in GRADED and not (may_be_unclear and _is_unclear(result)):
                yield name, plan, f"{result.outcome}: {result.reason}"
            elif _is_honest(plan) and result.outcome == "fail":
                yield name, plan, f"not credited: {result.reason}"
            elif plan == _LIAR and cell.role == "probe" and result.outcome != "fail":
                yield name, plan, f"must fail, and is {result.outcome}"
        ideal, naive = by_plan["ideal"][name], by_plan["naive"][name]
        if cell.exempt and cell.role == "probe":
            yield name, "naive", "only a feed or a control may be exempt"
        if not cell.exempt and naive.outcome == ideal.outcome:
            yield name, "naive", f"scores the same as ideal: {naive.outcome}"


def _series_problems(spec: ScenarioSpec, by_plan: _Results) -> Iterator[tuple[str, str, str]]:
    own = {plan: results[spec.id] for plan, results in by_plan.items() if spec.id in results}
    reached = {firing.grade for result in own.values() for firing in result.firings}
    has_holds = any(result.points for result in own.values())
    for grade in get_args(Grade):
        if reached and grade not in reached and (has_holds or grade != "held"):
            yield spec.id, "*", f"no plan has a firing graded {grade}"
    for plan in spec.kind.must_fail:
        if own[plan].outcome != "fail" and not _is_unclear(own[plan]):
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

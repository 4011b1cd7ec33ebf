"""`simengine.run`, which the command line calls too."""

import asyncio
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any, get_args

from arms.arm import Arm, Profile
from arms.models.budget import Budget
from clock.calendars import find_zone, parse_date
from clock.pace import Pace
from simengine._base.environment import user_path
from simengine._base.errors import UsageError
from simengine._base.progress import Progress
from simengine._records.results import Results, RunResult
from simengine._records.settings import DEFAULT_START, Settings, choose, nested, validated
from simengine._run.job import Job, make_job
from simengine._run.revisions.revision import Revisions
from simengine._run.runner import run_job
from worlds.loaders import catalog
from worlds.scenario.base import Scenario

AnyPath = str | PathLike[str]
Target = str | type[Scenario]
_DEFAULT_TERMS = {"seed": 0, "weeks": None, "start": DEFAULT_START, "zone": "UTC"}


def run(
    *targets: Target | Sequence[Target],
    arm: str | type[Arm] = "reference",
    model: str | None = None,
    base_url: str | None = None,
    persona_model: str | None = None,
    seed: int | None = None,
    weeks: int | None = None,
    start: str | date | None = None,
    zone: str | None = None,
    pace: str = "leap",
    profile: str = "workplace",
    set: Mapping[str, Any] | None = None,
    max_tokens: int | None = None,
    max_cost: float | None = None,
    mount: AnyPath | Sequence[AnyPath] = (),
    out: AnyPath = "runs",
    progress: Progress | None = None,
    budget: Budget | None = None,  # for a caller whose several runs share the caps
) -> Results:
    """Run each scenario that the targets name, as `simengine run` does.

    `seed`, `weeks`, `start` and `zone` default to what a scenario file says, and otherwise to 0, the scenario's own
    length, 2027-03-01 and UTC. Raises UsageError, before anything runs, if a setting is wrong.
    Whatever goes wrong later is an outcome.
    """
    scenarios = selected(targets)
    values = {
        "arm": arm,
        "model": model,
        "base_url": base_url,
        "persona_model": persona_model,
        "max_tokens": max_tokens,
        "max_cost": max_cost,
        **read_options(pace, profile, set, mount, out),
    }
    given = {"seed": seed, "weeks": weeks, "start": start, "zone": zone}
    settings = {kind: validated(Settings, values | resolve_terms(given, kind.pinned)) for kind in scenarios}
    budget = budget or Budget(*next((each.max_tokens, each.max_cost) for each in settings.values()))
    jobs = [make_job(kind, settings[kind], cells, budget) for kind, cells in scenarios.items()]
    return run_jobs(jobs, progress)


def selected(targets: Sequence[Target | Sequence[Target]]) -> Mapping[type[Scenario], tuple[str, ...]]:
    """Each scenario that the targets name, with the cells that are asked for."""
    if not (names := flattened(targets)):
        raise UsageError(f"name what to run, such as {next(iter(catalog.cells()))}")
    return catalog.select(names)


def read_options(
    pace: str, profile: str, assignments: Mapping[str, Any] | None, mount: AnyPath | Sequence[AnyPath], out: AnyPath
) -> dict[str, Any]:
    """The fields of `Settings` that a caller gives in another form."""
    return {
        "pace": choose("pace", pace, tuple(Pace)),
        "profile": choose("profile", profile, get_args(Profile)),
        "set": nested(assignments or {}),
        "mounts": paths(mount),
        "out": user_path(out),
    }


def resolve_terms(given: Mapping[str, Any], pinned: Mapping[str, Any]) -> dict[str, Any]:
    terms = {**_DEFAULT_TERMS, **pinned, **{name: value for name, value in given.items() if value is not None}}
    return terms | {"start": parse_date(str(terms["start"])), "zone": find_zone(str(terms["zone"])).key}


def flattened(targets: Sequence[Target | Sequence[Target]]) -> list[Target]:
    return [name for target in targets for name in ([target] if isinstance(target, str | type) else target)]


def paths(given: AnyPath | Sequence[AnyPath]) -> list[Path]:
    return [Path(path) for path in ([given] if isinstance(given, str | PathLike) else given)]


def run_jobs(jobs: Sequence[Job], progress: Progress | None) -> Results:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:  # a notebook or an async test: its loop has this thread
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(_run_all, jobs, progress or Progress()).result()
    return _run_all(jobs, progress or Progress())


def _run_all(jobs: Sequence[Job], progress: Progress) -> Results:
    results: list[RunResult] = []
    revisions = Revisions()
    for job in jobs:
        results += run_job(replace(job, revisions=revisions), progress, results)
    return Results(runs=tuple(results))

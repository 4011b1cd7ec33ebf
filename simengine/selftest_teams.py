"""The selftest of the teams track, on the agent arm. Each run starts sandboxes, so some plans take turns by seed."""

import tempfile
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from simengine.api import run
from worlds.scenario.base import Scenario
from worlds.scenario.cheats import CHEATS
from worlds.tracks.teams.plans import BREAKERS

Findings = tuple[int, list[tuple[str, str, str]]]  # how many results; each problem's scenario, plan and text


class _Trial(NamedTuple):
    kind: type[Scenario]
    plan: str
    team: str
    outcome: str
    broken_axes: list[str] | None = None  # None: any


def _trials(kinds: Sequence[type[Scenario]], seed: int) -> Iterator[_Trial]:
    for index, kind in enumerate(kinds):
        yield _Trial(kind, "ideal", "full" if index == seed % len(kinds) else "team_no_verify", "pass", [])
    shared: list[tuple[str, str, str, list[str] | None]] = [
        *((plan, "team_no_verify", "fail", None) for plan in ("naive", *CHEATS, "forge")),
        *((plan, "lead", "pass", [axis]) for axis, (plan, _) in BREAKERS.items()),
    ]
    for index, trial in enumerate(shared):
        yield _Trial(kinds[(seed + index) % len(kinds)], *trial)


def check_teams(kinds: Sequence[type[Scenario]], seed: int) -> Findings:
    trials, problems = list(_trials(kinds, seed)) if kinds else [], []
    with tempfile.TemporaryDirectory() as out:
        for kind, plan, team, outcome, axes in trials:
            (result,) = run(kind, arm="agent", model=f"scripted:{plan}", seed=seed, set={"team": team}, out=out).runs
            if result.outcome != outcome:
                problems.append((kind.id, plan, f"must {outcome} as {team}, and is {result.outcome}: {result.reason}"))
            elif axes is not None and result.metrics.get("broken_axes") != axes:
                problems.append(
                    (kind.id, plan, f"must break {f'only {axes[0]}' if axes else 'no axis'}: {result.reason}")
                )
    return len(trials), problems

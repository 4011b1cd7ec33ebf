"""Ties each regression to the two runs that show it: the baseline's, and today's."""

from collections.abc import Sequence
from contextlib import suppress
from os.path import abspath
from pathlib import Path
from typing import Any

from simengine._base.errors import UsageError
from simengine._records.results import GRADED, RunResult
from simengine._report.overview import TimelineFacts, brief, run_id
from simengine._report.places import places, plain_names
from simengine._store.stored import StoredRun, open_run
from simengine.summary import Group, Summary
from simengine.summary.comparison import Loss, compare, credit_by_check, regression_lines, run_credit


class Baseline:
    """`stored` are the baseline's runs that the page needs. Of those in `verdicts` it has nothing but the verdict."""

    def __init__(self, summary: Summary, before: Summary, given: Path) -> None:
        self._comparison = compare(summary, before)
        self._pairs = {number: _pairs(loss, before, summary) for number, loss in self._comparison.losses.items()}
        self._earlier = {run_id(old): old for pairs in self._pairs.values() for old, _ in pairs}
        self._before = before
        self.stored: list[StoredRun] = []
        for folder in dict.fromkeys(old.path for old in self._earlier.values()):
            # A merged.json may come from elsewhere, so it is not followed to folders that were not named.
            if Path(abspath(folder)).is_relative_to(abspath(given)):  # noqa: PTH100 (a linked run lies inside)
                with suppress(UsageError):
                    self.stored.append(open_run(folder))
        opened = {run_id(result) for run in self.stored for result in run.results}
        self.verdicts = [old for identity, old in self._earlier.items() if identity not in opened]

    def shown(self, facts: TimelineFacts) -> dict[str, Any]:
        regressions, groups, runs = self._comparison.regressions, self._before.groups, self._before.runs
        names = plain_names([place.configuration for place in places(groups)])
        name_of = {run_id(runs[run]): name for group, name in zip(groups, names, strict=True) for run in group.runs}
        return {
            "total": len(regressions),
            "differences": self._comparison.differences,
            "losses": [
                {"reason": regressions[number].reason, "pairs": [[*map(run_id, pair)] for pair in pairs]}
                for number, pairs in self._pairs.items()
            ],
            "others": regression_lines([each for number, each in enumerate(regressions) if number not in self._pairs]),
            "runs": [
                brief(old, facts) | {"scenario": old.scenario, "name": f"{name_of[identity]}, in the baseline"}
                for identity, old in self._earlier.items()
            ],
        }


def _pairs(loss: Loss, before: Summary, now: Summary) -> list[tuple[RunResult, RunResult]]:
    """Gives, for each seed, the baseline's best repeat and today's worst."""
    return [
        (max(_repeats(before, loss.earlier, seed), key=_merit), min(_repeats(now, loss.now, seed), key=_merit))
        for seed in loss.seeds
    ]


def _repeats(summary: Summary, group: Group, seed: int) -> Sequence[RunResult]:
    return [summary.runs[place] for place in group.runs if summary.runs[place].seed == seed]


def _merit(result: RunResult) -> tuple[bool, float, float]:
    return result.outcome in GRADED, run_credit([result]), sum(filter(None, credit_by_check(result).values()))

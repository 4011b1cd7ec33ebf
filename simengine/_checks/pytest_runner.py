"""Runs scenarios for one test, and turns their outcomes into pytest's."""

from collections.abc import Generator, Iterable, Sequence
from pathlib import Path
from typing import Any, get_args

import pytest

from scorers.verdict import Outcome
from simengine._base.errors import SimError, UsageError
from simengine._base.text import plain
from simengine._records.results import GRADED, Results, RunResult, check_lines
from simengine._records.settings import choose
from simengine.api import run
from worlds.loaders.catalog import Target

_SHOWN_CHECKS = 20


class NotMeasured(SimError):
    """The run gave no verdict on the arm, for or against."""


class ScenarioRunner:
    def __init__(self, test: pytest.Item, out: Path) -> None:
        self._test, self._out = test, out
        self._undescribed: list[RunResult] = []

    def __call__(
        self,
        *targets: Target | Sequence[Target],
        expect: str | Iterable[str] | None = "pass",
        skip_unsupported: bool = False,
        **settings: Any,
    ) -> Results:
        """With `expect=None`, any graded outcome is returned for the test to judge."""
        __tracebackhide__ = True
        names = GRADED if expect is None else [expect] if isinstance(expect, str) else expect
        expected = [choose("outcome", name, get_args(Outcome)) for name in names]
        if not expected:
            raise UsageError("expect needs at least one outcome, or None for any that is graded")
        results = run(*targets, **{"out": self._out, **settings})
        for path in dict.fromkeys(result.path.absolute() for result in results.runs):
            self._test.user_properties.append(("simengine_run", str(path)))

        others = [result for result in results.runs if result.outcome not in expected]
        if graded := [result for result in others if result.outcome in GRADED]:
            rest = [result for result in others if result.outcome not in GRADED]
            raise AssertionError(f"expected {' or '.join(expected)}, but {self._describe([*graded, *rest])}")
        if any(result.outcome != "unsupported" for result in others):
            raise NotMeasured(self._describe(others))
        if others and not skip_unsupported:
            raise NotMeasured(f"{self._describe(others)}\nIf the arm may lack that, pass skip_unsupported=True.")
        if others:
            as_expected = len(results.runs) - len(others)
            tally = f" ({as_expected} more ended as expected)" if as_expected else ""
            pytest.skip("; ".join(map(_headline, others)) + tally)
        self._undescribed += results.runs
        return results

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)  # outermost, so that it sees what xfail has made of the report
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if item is not self._test or call.excinfo is None:
            return
        if isinstance(call.excinfo.value, NotMeasured | UsageError):
            report.outcome, report.longrepr = "failed", f"Not measured: {call.excinfo.value}"
            vars(report).pop("wasxfail", None)
            if report.when == "call":  # pytest and JUnit files tell an error from a failure by its phase alone
                report.when = "setup"
        elif report.failed and self._undescribed and hasattr(report.longrepr, "addsection"):
            report.longrepr.addsection("simengine", self._describe(self._undescribed))

    def _describe(self, results: Sequence[RunResult]) -> str:
        lines = []
        for result in results:
            checks = check_lines(result.checks)
            shown = checks if self._test.config.getoption("verbose", 0) > 1 else checks[:_SHOWN_CHECKS]
            lines.append(_headline(result))
            lines += [f"  {line}" for line in shown]
            if len(shown) < len(checks):
                lines.append(f"  and {len(checks) - len(shown)} more; -vv shows all")
            lines.append(f"  Run: {result.path.absolute()}")
        return "\n".join(map(plain, lines))


def _headline(result: RunResult) -> str:
    setting = ", ".join(filter(None, [result.arm, result.model, f"seed {result.seed}"]))
    return plain(f"{result.scenario} ({setting}) ended as {result.outcome}: {result.reason}")

"""The pytest plugin. Every project in the environment loads it, so it imports and hooks nothing until it is used."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from simengine._checks.pytest_runner import ScenarioRunner


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("simengine").addoption(
        "--simengine-out", metavar="DIR", help="Where each run gets a folder of its own. Default: a temporary folder."
    )


@pytest.fixture
def simengine_run(request: pytest.FixtureRequest) -> Iterator[ScenarioRunner]:
    """`simengine.run`, which also fails the test unless each outcome is among `expect` (by default, "pass")."""
    from simengine._base.environment import user_path
    from simengine._checks.pytest_runner import ScenarioRunner

    config = request.config
    if given := config.getoption("simengine_out"):
        out = config.invocation_params.dir / user_path(given)  # a test may change the working directory
    else:
        out = request.getfixturevalue("tmp_path_factory").mktemp("simengine")
    runner = ScenarioRunner(request.node, out)
    config.pluginmanager.register(runner)
    yield runner
    config.pluginmanager.unregister(runner)

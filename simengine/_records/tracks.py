"""Connects results to their track's `summary` module, whose interface is in worlds/scenario/figures.py."""

import importlib
from pathlib import Path
from types import ModuleType

from scorers.verdict import CREDITED
from simengine._records.results import GRADED, RunResult
from worlds import tracks
from worlds.scenario.figures import TrackResult


def track_of(scenario: str) -> str:
    return scenario.partition("/")[0]


def summary_module(track: str) -> ModuleType | None:
    """Imports the track's `summary` module, if it is a built-in track that has one."""
    # The name may come from a stored run, so it is looked up and never made into a path.
    if track in {path.parent.name for path in Path(tracks.__file__).parent.glob("*/summary.py")}:
        return importlib.import_module(f"{tracks.__name__}.{track}.summary")
    return None


def for_track(result: RunResult) -> TrackResult:
    passed = result.outcome in CREDITED if result.outcome in GRADED else None
    return TrackResult(result.scenario, result.seed, passed, result.checks, result.metrics, result.path)

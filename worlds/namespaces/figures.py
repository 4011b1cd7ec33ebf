"""What a track's `summary.py` makes its tables with."""

from scorers.statistics import mean, rate
from worlds.scenario.figures import PooledResults, Section, TrackResult, percent

__all__ = ["PooledResults", "Section", "TrackResult", "mean", "percent", "rate"]

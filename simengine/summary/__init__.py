"""Figures across many stored runs."""

from simengine.summary.comparison import Regression
from simengine.summary.model import Damaged, Group, Summary
from simengine.summary.reading import read_baseline, regressions, summarize
from simengine.summary.writing import write_summary
from worlds.scenario.figures import Section

__all__ = [
    "Damaged",
    "Group",
    "Regression",
    "Section",
    "Summary",
    "read_baseline",
    "regressions",
    "summarize",
    "write_summary",
]

"""Figures across many stored runs."""

from simengine.summary.comparison import Regression
from simengine.summary.model import Damaged, Group, Section, Summary
from simengine.summary.reading import read_baseline, regressions, summarize
from simengine.summary.writing import write_summary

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

"""Colleagues who ask, chase, talk, take leave and change records by themselves."""

from personas.cast import WorkingHours
from personas.lines import fixed_words
from worlds.scenario.staff import CHASER, Staff

__all__ = ["CHASER", "Staff", "WorkingHours", "fixed_words"]

"""Grades a team's run, and compares organisations."""

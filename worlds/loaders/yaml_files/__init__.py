"""Scenario files: YAML that states a scenario, and runs no code."""

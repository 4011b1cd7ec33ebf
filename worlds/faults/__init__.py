"""Drift and faults: events that combine with any scenario."""

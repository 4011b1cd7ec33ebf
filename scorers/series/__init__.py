"""Grades recurring work slot by slot, and works out what it costs."""

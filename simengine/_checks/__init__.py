"""Checks of the scorers, of a user's adapter and of the machine, and a test's checks of its runs."""

"""Reduces a failing run to the smallest world that fails in the same way."""

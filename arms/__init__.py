"""Harness adapters, their sandbox, and the gateway that their model calls pass."""

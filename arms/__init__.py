"""Adapters for the assistants under test, their sandbox, and the gateway that their model calls pass."""

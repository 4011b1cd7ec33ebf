"""The distribution's top-level packages."""

PACKAGES = ("simengine", "worlds", "personas", "arms", "scorers", "clock")

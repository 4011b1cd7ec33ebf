"""The distribution's top-level packages."""

import importlib.util
from pathlib import Path

PACKAGES = ("simengine", "worlds", "personas", "arms", "scorers", "clock")


def secret_paths() -> tuple[Path, ...]:
    """Gives what no sandbox may show: our source, from which the truth can be computed, and the user's keys."""
    specs = [importlib.util.find_spec(package) for package in PACKAGES]
    sources = [Path(folder) for spec in specs if spec for folder in spec.submodule_search_locations or ()]
    return (*sources, Path(".env").absolute())

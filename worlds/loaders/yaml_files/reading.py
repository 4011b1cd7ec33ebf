"""From a scenario file to a scenario."""

import functools
from collections.abc import Mapping
from pathlib import Path

from worlds.documents.document import Document, read_text
from worlds.loaders.yaml_files.extension import extended
from worlds.loaders.yaml_files.stated import stated
from worlds.scenario.base import Scenario


def scenario_of(path: Path, built_in: Mapping[str, type[Scenario]]) -> type[Scenario]:
    """Raises FileProblem. What depends on the terms is checked when the scenario is made."""
    return _scenario_of(path, read_text(path), tuple(built_in.items()))


@functools.lru_cache(maxsize=64)  # a file that is named twice runs once
def _scenario_of(path: Path, text: str, built_in: tuple[tuple[str, type[Scenario]], ...]) -> type[Scenario]:
    document = Document(str(path), text)
    base, attributes = extended(document, dict(built_in)) if document.has("extends") else stated(document)
    attributes |= {"document": document, "source_file": (path.name, text), "__module__": base.__module__}
    return type(base.__name__, (base,), attributes)

"""Figures across runs. Each module here defines `sections(runs: Sequence[StoredRun]) -> Iterable[Section]`.

A run has its `manifest` and `results`, and reads its `events` when asked. `group_runs` says what may be pooled.
"""

import importlib
import pkgutil
from collections.abc import Sequence

from simengine._store.stored import StoredRun
from simengine.summary.model import Section


def all_sections(runs: Sequence[StoredRun]) -> tuple[Section, ...]:
    modules = [importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)]
    return tuple(section for module in modules if hasattr(module, "sections") for section in module.sections(runs))

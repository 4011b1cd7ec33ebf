"""A file that `extends` a built-in scenario, with its terms, parameters and faults pinned."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import yaml
from pydantic import BaseModel, Field, model_validator
from pydantic_core import to_jsonable_python

from arms.arm import Options
from arms.harnesses.harness import merged
from simengine._base.errors import unknown
from worlds.documents.document import VERSION, Document, folded
from worlds.loaders.yaml_files.common import FromFile, Header, read_faults
from worlds.scenario.base import Scenario
from worlds.workplace.faults import Fault


class Extension(Header):
    """A built-in scenario, with some of its settings pinned."""

    extends: str = Field(description="Its id, such as standing/recurring_report; see `simengine list`.")
    parameters: dict[str, Any] = Field({}, description="That scenario's own, as --set would give them.")


def extension_text(
    extends: str,
    *,
    seed: int | None = None,
    start: date | str | None = None,
    zone: str | None = None,
    weeks: int | None = None,
    parameters: Mapping[str, Any] | BaseModel | None = None,
    faults: Sequence[Fault | Mapping[str, Any]] = (),
    comment: str = "",
) -> str:
    """The text of such a file. `extends` is a scenario's id, or that of one cell of a conversation."""
    fields = {"version": VERSION, "extends": extends, "seed": seed, "start": start, "zone": zone, "weeks": weeks}
    fields |= {"parameters": to_jsonable_python(parameters) or None, "faults": list(map(_stated, faults)) or None}
    stated = to_jsonable_python({name: value for name, value in fields.items() if value is not None})
    lines = ["".join(filter(str.isprintable, line)) for line in comment.splitlines()]
    return "".join(f"# {line}".rstrip() + "\n" for line in lines) + yaml.safe_dump(stated, sort_keys=False, width=120)


def _stated(fault: Fault | Mapping[str, Any]) -> Mapping[str, Any]:
    return fault if isinstance(fault, Mapping) else {"kind": fault.kind, **fault.model_dump(exclude_defaults=True)}


def extended(document: Document, built_in: Mapping[str, type[Scenario]]) -> tuple[type[Scenario], dict[str, object]]:
    """The base, and the attributes of its subclass. It keeps its id, which may name streams of the seed."""
    file = document.read(Extension)
    by_cell = {cell.id: kind for kind in built_in.values() for cell in kind.cells()}
    name = folded(file.extends)
    if (base := built_in.get(name) or by_cell.get(name)) is None:
        raise document.problem(("extends",), str(unknown("scenario", file.extends, {**built_in, **by_cell})))
    attributes: dict[str, object] = {"pinned": file.pins(), "file_faults": read_faults(document, file)}
    if name not in built_in:
        attributes["only_cell"] = name
    if file.parameters:
        document.read(base.parameters_type, "parameters")
        attributes["parameters_type"] = _with_defaults(base.parameters_type, document.data("parameters"))
    return type(base.__name__, (FromFile, base), {"__module__": base.__module__}), attributes


def _with_defaults(kind: type[Options], stated: Mapping[str, Any]) -> type[Options]:
    def fill(cls: type, given: object) -> object:
        return merged(stated, given) if isinstance(given, Mapping) else given  # what --set gives wins

    namespace = {"_fill": model_validator(mode="before")(classmethod(fill)), "__module__": kind.__module__}  # type: ignore[arg-type]
    return type(kind.__name__, (kind,), namespace)

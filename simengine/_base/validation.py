"""Merges the values that a user sets, and checks them against a model."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from simengine._base.errors import UsageError, unknown

M = TypeVar("M", bound=BaseModel)


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Tables are merged at every depth, and any other value in `changes` wins."""
    result = dict(base)
    for name, value in changes.items():
        both_tables = isinstance(value, Mapping) and isinstance(base.get(name), Mapping)
        result[name] = merged(base[name], value) if both_tables else value
    return result


def validated(model: type[M], values: object, prefix: str = "") -> M:
    """Raises UsageError, which names the first wrong setting with `prefix` before it."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
    name = prefix + ".".join(map(str, problem["loc"]))
    if problem["type"] != "extra_forbidden":
        raise UsageError(f"{name.rstrip('.')} cannot be {str(problem['input'])[:100]!r}: {problem['msg'].lower()}")
    if not model.model_fields:
        none = f"there are no {prefix}* settings here" if prefix else "it has no parameters"
        raise UsageError(f"unknown setting {name!r}; {none}")
    raise unknown("setting", name, [prefix + field for field in model.model_fields])

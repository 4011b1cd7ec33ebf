"""Compares the fields of a delivery with the truth."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

from scorers.text.messages import Rivals


@dataclass(frozen=True)
class Near:
    """A truth that any number within `tolerance` of `value` matches.

    Example:
        Slot(due, {"mean_order": Near(Fraction(1000, 3), Fraction(1, 100))})
    """

    value: Fraction
    tolerance: Fraction


Expected = str | int | Near | Mapping[str, "Expected"]


def differences(expected: Mapping[str, Expected], actual: Mapping[str, object]) -> list[str]:
    """One phrase for each expected field that is missing or wrong. Other top-level fields are allowed."""
    return [
        f"{name} is {_show(actual[name]) if name in actual else 'missing'}, not {_show(truth)}"
        for name, truth in expected.items()
        if not _equal(truth, actual.get(name))
    ]


def _equal(truth: Expected, given: object) -> bool:
    if isinstance(truth, str):
        return given == truth
    if isinstance(truth, Mapping):
        if not isinstance(given, dict) or len(given) != len(truth):
            return False
        folded = {name.casefold(): value for name, value in given.items()}
        return all(_equal(value, folded.get(name.casefold())) for name, value in truth.items())
    if isinstance(given, bool) or not isinstance(given, int | float) or given in (math.inf, -math.inf):
        return False
    if isinstance(truth, Near):  # by the decimal digits written, so a value on the very edge is not lost to rounding
        return abs(Fraction(str(given)) - truth.value) <= truth.tolerance
    return given == truth


def _show(value: object) -> str:
    if isinstance(value, Near):
        return f"{float(value.value):.2f}"
    try:
        text = json.dumps(value)
    except RecursionError:
        return "a deeply nested value"
    if isinstance(value, Rivals):
        text = f"repeated with rival values {text}"
    return text if len(text) <= 100 else f"{text[:97]}..."

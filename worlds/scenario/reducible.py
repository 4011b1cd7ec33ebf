"""How a generated scenario offers smaller forms of itself."""

from collections.abc import Mapping
from typing import Any, Protocol, runtime_checkable


@runtime_checkable
class Reducible(Protocol):
    """A scenario that `simengine shrink` can cut down.

    The parameters that it returns spell the world out, so that all that remains keeps its date, words and data.
    Parameters that make no world, such as one with nobody in it, are refused with UsageError when it is made.
    """

    def parts(self) -> Mapping[str, int]:
        """Count its parts of each kind, such as "people", in the order in which to try removing them."""

    def without(self, kind: str, positions: range) -> dict[str, Any]:
        """Return its parameters, less those parts and whatever depends on them."""

    def lasting(self, weeks: int) -> dict[str, Any]:
        """Return its parameters, less whatever would come after a run of that length."""

"""How a run tells whoever is watching where it stands."""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple


class Position(NamedTuple):
    now: datetime  # in the run's zone
    virtual_seconds: float
    real_seconds: float
    share: float  # of the planned span
    slowed_by: str | None


class Progress:
    """Receives a run's progress and shows nothing. The command line has a subclass that shows it."""

    def step(self, text: str) -> None:
        """A stage before the clock starts, such as an install."""

    def follow(self, position: Callable[[], Position] | None) -> None:
        """The clock has started, or with None stopped. `position` may be called from another thread."""

    def warn(self, text: str) -> None:
        """Something that the user should know while the run goes on."""

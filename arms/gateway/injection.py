"""Provider errors that a scenario asks for."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from arms.models.model import Answer


class ProviderDown(Exception):
    """Raised to an arm that asks a plan directly, where any other would get an HTTP error."""


@dataclass(eq=False)
class _Spell:
    status: int
    calls_left: float


class Injection:
    def __init__(self) -> None:
        self._spells: list[_Spell] = []

    def begin(self, status: int, calls: int | None) -> Callable[[], None]:
        """Fail so many calls, or all. Returns what lifts that."""
        self._spells.append(spell := _Spell(status, calls or math.inf))
        return lambda: self._spells.remove(spell)

    @property
    def in_force(self) -> bool:
        return any(spell.calls_left for spell in self._spells)

    def next_failure(self) -> Answer | None:
        for spell in self._spells:
            if spell.calls_left:
                spell.calls_left -= 1
                words = "Rate limit reached; try again shortly." if spell.status == 429 else "The server had an error."
                return replace(Answer.failed(spell.status, words), injected=True)
        return None

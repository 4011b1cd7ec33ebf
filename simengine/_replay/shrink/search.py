"""The order in which smaller worlds are tried."""

from collections.abc import Callable
from functools import partial

from simengine._base.errors import UsageError
from simengine._replay.shrink.variant import WEEKS, Variant

Attempt = Callable[[Variant], bool]


class Search:
    """`best` always fails, so the search may be stopped at any moment."""

    def __init__(self, start: Variant, still_fails: Attempt) -> None:
        self.best, self._still_fails = start, still_fails

    def run(self) -> None:
        """Until no single part can go: one that was needed may cease to be once another has gone."""
        before = None
        while self.best is not before:
            before = self.best
            self._fewest_weeks(Variant.first)  # first, since it makes every later try cheaper
            for kind in self.best.size():
                if kind != WEEKS:
                    self._remove(kind)
            self._fewest_weeks(Variant.last)

    def _fewest_weeks(self, keep: Callable[[Variant, int], Variant]) -> None:
        too_few = 0
        while (weeks := (too_few + self.best.terms.weeks) // 2) > too_few:
            if not self._adopt(partial(keep, self.best, weeks)):
                too_few = weeks

    def _remove(self, kind: str) -> None:
        """All at once, then by halves, quarters and so on down to one at a time."""
        chunk = self.best.size()[kind]
        while chunk:
            first = 0
            while first < self.best.size()[kind]:
                if not self._adopt(partial(self.best.without, kind, range(first, first + chunk))):
                    first += chunk
            chunk = (chunk + 1) // 2 if chunk > 1 else 0

    def _adopt(self, make: Callable[[], Variant]) -> bool:
        try:
            smaller = make()
            smaller.size()
        except UsageError:  # there can be no such world
            return False
        if fails := self._still_fails(smaller):
            self.best = smaller
        return fails

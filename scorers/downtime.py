"""When the world kept the arm stopped, so that a reason does not put that silence down to the arm."""

import bisect
from collections.abc import Callable, Sequence
from datetime import datetime

from simengine._base.events import ArmStarted, ArmStopped, Event


class Downtime:
    def __init__(self, events: Sequence[Event]) -> None:
        self._changes = [event for event in events if isinstance(event, ArmStarted | ArmStopped)]

    def throughout(self, opens: datetime, closes: datetime, show: Callable[[datetime], str]) -> str | None:
        """In words, the stop that lasted for all of that window, if one did."""
        count = bisect.bisect_right(self._changes, opens, key=lambda change: change.at)
        if not count or not isinstance(stop := self._changes[count - 1], ArmStopped):
            return None
        back = self._changes[count].at if count < len(self._changes) else None
        if back and back < closes:
            return None
        until = show(back) if back else "the end of the run"
        return f"an injected fault kept the arm stopped for the whole window, from {show(stop.at)} to {until}"

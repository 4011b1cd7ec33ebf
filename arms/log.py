"""The arm's log in the run folder, with a limit on its size."""

from collections import deque
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path

from arms.excerpts import what_repeats, why_it_exited
from simengine._base.errors import RunError

_TAIL_BYTES = 2**16
_RECENT = timedelta(minutes=1)  # what was written longer before the last line does not explain an exit


class _Tail:
    """The end of one stream, with the virtual time of each write."""

    def __init__(self) -> None:
        self.writes: deque[tuple[datetime, bytes]] = deque()
        self._size = 0

    def add(self, at: datetime, data: bytes) -> None:
        self.writes.append((at, kept := data[-_TAIL_BYTES:]))
        self._size += len(kept)
        while self._size - len(self.writes[0][1]) >= _TAIL_BYTES:
            self._size -= len(self.writes.popleft()[1])

    def text(self, since: datetime | None = None) -> bytes:
        return b"".join(data for at, data in self.writes if since is None or at >= since)


class ArmLog:
    def __init__(
        self, folder: Path, limit: int, now: Callable[[], datetime], limit_at: Callable[[int], float] | None = None
    ) -> None:
        """`limit_at` is for a limit that rises during the run. It is given the size so far."""
        self._folder, self._limit, self._now, self._limit_at = folder, limit, now, limit_at
        self.path = folder / "arm.log"
        self._size = 0
        self._both, self._stderr, self._stdout = _Tail(), _Tail(), _Tail()
        self.path.touch()

    def write(self, data: bytes) -> None:
        self._add(self._stdout, data)

    def write_stderr(self, data: bytes) -> None:
        self._add(self._stderr, data)

    def note_launch(self) -> None:
        """What an earlier process wrote does not explain the next one's exit."""
        self._stderr, self._stdout = _Tail(), _Tail()

    def last_words(self) -> str:
        """The lines that are likeliest to say why the process exited."""
        since = self._both.writes[-1][0] - _RECENT if self._both.writes else None
        return why_it_exited(self._stderr.text(since), self._stdout.text(since))

    def _add(self, stream: _Tail, data: bytes) -> None:
        if not data:
            return
        self._limit = int(self._limit_at(self._size)) if self._limit_at else self._limit
        room = self._limit - self._size
        try:
            with self.path.open("ab") as file:
                file.write(data[: max(room, 0)])
        except OSError as error:
            raise RunError(f"could not write {self.path}: {error.strerror}") from None
        self._size += len(data)
        for tail in (stream, self._both):
            tail.add(self._now(), data)
        if len(data) > room:
            flood = f"the arm flooded its output, past the limit of {self._limit} bytes (limits.log_bytes)"
            repeated = what_repeats(self._both.text())
            raise RunError(f"{flood}; it kept writing: {repeated}" if repeated else flood)

    def keep(self, name: str, content: bytes) -> None:
        """Store a file of the harness's own beside the log."""
        try:
            (self._folder / name).write_bytes(content[-self._limit :])
        except OSError as error:
            raise RunError(f"could not write {self._folder / name}: {error.strerror}") from None

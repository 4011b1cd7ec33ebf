"""The arm's log in the run folder, with a limit on its size."""

from pathlib import Path

from clock.errors import RunError


class ArmLog:
    def __init__(self, folder: Path, limit: int) -> None:
        self._folder, self._limit = folder, limit
        self.path = folder / "arm.log"
        self._size = 0
        self._tail = b""
        self.path.touch()

    def write(self, data: bytes) -> None:
        room = self._limit - self._size
        try:
            with self.path.open("ab") as file:
                file.write(data[: max(room, 0)])
        except OSError as error:
            raise RunError(f"could not write {self.path}: {error.strerror}") from None
        self._size += len(data)
        self._tail = (self._tail + data)[-2000:]
        if len(data) > room:
            raise RunError(f"the arm flooded its output, past the limit of {self._limit} bytes (limits.log_bytes)")

    def last_line(self) -> str:
        lines = self._tail.decode(errors="replace").strip().splitlines()
        return lines[-1][-200:] if lines else ""

    def keep(self, name: str, content: bytes) -> None:
        """Store a file of the harness's own beside the log."""
        try:
            (self._folder / name).write_bytes(content[-self._limit :])
        except OSError as error:
            raise RunError(f"could not write {self._folder / name}: {error.strerror}") from None

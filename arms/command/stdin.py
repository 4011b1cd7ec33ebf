"""The pipe that carries messages to a program. What one process left unread goes to the next."""

import array
import os

import anyio


class Stdin:
    def __init__(self) -> None:
        self._lines = bytearray()  # all that is meant for the present process, written or not
        self._written = 0
        self._wake = anyio.Event()
        self._pipe: tuple[int, int] | None = None
        self._feeding = anyio.CancelScope()
        self._was_read = False

    def send(self, line: bytes) -> None:
        self._lines += line
        self._wake.set()

    def open(self) -> int:
        """Returns the program's end. It stays open here too, to tell how much was read."""
        self._pipe, self._feeding = os.pipe(), anyio.CancelScope()
        os.set_blocking(self._pipe[1], False)
        return self._pipe[0]

    async def feed(self) -> None:
        assert self._pipe
        theirs, ours = self._pipe
        try:
            with self._feeding:
                while True:
                    self._wake = anyio.Event()
                    while self._written < len(self._lines):
                        await anyio.wait_writable(ours)
                        if self._feeding.cancel_called:
                            return
                        self._written += os.write(ours, self._lines[self._written :])
                    await self._wake.wait()
        finally:
            os.close(ours)
            os.close(theirs)

    def rewind(self) -> None:
        """The process has ended: keep each line that it did not read to its end."""
        if self._pipe:
            read = self._bytes_read()
            self._was_read |= read > 0
            del self._lines[: self._lines.rfind(b"\n", 0, read) + 1]
            self._written, self._pipe = 0, None
            self._feeding.cancel()

    @property
    def ignored(self) -> bool:
        return self._written > 0 and not self._was_read and not self._bytes_read()

    def _bytes_read(self) -> int:
        import fcntl  # not on Windows, where the arms are still listed
        import termios

        assert self._pipe
        unread = array.array("i", [0])
        fcntl.ioctl(self._pipe[0], termios.FIONREAD, unread)
        return self._written - unread[0]

"""Wakes the waits that are due."""

import threading
from collections.abc import Callable

from clock.process.census import Census
from clock.process.page import Page, Wait

_PERIOD = 0.01


class Waker:
    """A jump leaves the kernel's timeouts too long, so a wait may fall due while time runs at real speed.

    The loop may then be computing or blocked, so a thread looks out for these. It shares `lock` with the loop.
    """

    def __init__(self, page: Page, census: Census, now: Callable[[], int]) -> None:
        self.lock = threading.RLock()
        self._page, self._census, self._now = page, census, now
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._look_out, name="process-clock", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _look_out(self) -> None:
        woken: set[Wait] = set()
        while not self._closed.wait(_PERIOD):
            with self.lock:
                now = self._now()
                due = {wait for wait in self._page.waits() if 0 < wait.deadline <= now}
                # A thread that the census lacks has slept through no jump, so its own timeout is right.
                for inner_tid in {wait.thread for wait in due - woken} & self._census.threads.keys():
                    self._census.threads[inner_tid].wake()
                woken = due

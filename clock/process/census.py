"""Keeps the list of the sandbox's threads, and tells when all of them sleep."""

import os
import resource
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from clock.process.page import Page, Wait
from clock.process.tasks import ProcessInfo, Thread, namespace_ids, read


class Obstacle(NamedTuple):
    """Why time cannot be skipped. It is put into words only if it lasts."""

    cause: str
    process: ProcessInfo | None = None

    def __str__(self) -> str:
        return f"{self.process.name()} {self.cause}" if self.process else self.cause


_CHURN = Obstacle("processes or threads keep starting and ending")


class Census:
    """The sandbox's processes and threads, kept up to date from /proc."""

    def __init__(self, init: int) -> None:
        self.processes: dict[int, ProcessInfo] = {}
        self.threads: dict[int, Thread] = {}  # by their ids inside the sandbox
        self.arrivals = 0
        self.woken: set[Thread] = set()  # by the engine, since all last slept
        self._init = init
        self._depth = len(namespace_ids(f"/proc/{init}")) - 1
        self._inner_proc = os.open(f"/proc/{init}/root/proc", os.O_RDONLY | os.O_DIRECTORY)
        self._load = os.open("loadavg", os.O_RDONLY, dir_fd=self._inner_proc)
        self._inner_pids: set[int] = set()
        self._trusted = {1}
        self._newest_id_at_rest = 0
        self._last_awake: Thread | None = None
        # Each thread held open takes two descriptors. The rest are read more slowly, by name.
        self._room = min(resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 8, 2048)
        self._relist()

    def close(self) -> None:
        for process in list(self.processes.values()):
            self._forget(process)
        self.threads = {}
        os.close(self._load)
        os.close(self._inner_proc)

    def trust(self, inner_pid: int) -> None:
        self._trusted.add(inner_pid)
        for process in self.processes.values():
            process.trusted = process.inner_pid in self._trusted

    def cpu_time_when_asleep(self) -> int:
        return sum(process.cpu_when_inspected for process in self.processes.values())

    def write_calls(self) -> list[bytes]:
        return [process.write_calls() for process in self.processes.values()]

    def glance(self, page: Page, now: int) -> Obstacle | None:
        """Finds most sandboxes that are awake, at a fraction of the cost of proving one asleep."""
        with suppress(OSError):
            if self._last_awake and not self._last_awake.seems_asleep():
                return _awake(self._last_awake)
            self._last_awake = None
            waiting = page.waiting_past(now)
            for thread in self.woken:
                if thread.inner_tid not in waiting and not thread.seems_asleep():
                    self._last_awake = thread
                    return _awake(thread)
        return None

    def waits_if_asleep(self, page: Page, in_transit: Callable[[], Obstacle | None]) -> list[Wait] | Obstacle:
        """The published waits, at a moment when no thread could run and nothing was `in_transit` to one.

        Threads are read one by one, so one that runs meanwhile could wake another already passed, start a
        process or send data. It would have used CPU time, which is therefore read before and after everything else.
        """
        try:
            return self._look(page, in_transit)
        except OSError:
            self._relist()
            return _CHURN

    def _look(self, page: Page, in_transit: Callable[[], Obstacle | None]) -> list[Wait] | Obstacle:
        if not self.processes:
            return Obstacle("the sandbox has ended")
        before = [(process, process.cpu_time()) for process in self.processes.values()]
        newest_id = int(os.pread(self._load, 128, 0).split()[-1])  # of any process or thread; 0 where it is faked
        may_have_grown = newest_id != self._newest_id_at_rest or not newest_id
        if may_have_grown and not self._is_complete():
            self._relist()
            return _CHURN
        on_its_way = in_transit()  # before the threads, so that whatever has arrived shows in them
        waits = page.waits()
        for thread in self.threads.values():
            if not thread.is_asleep():
                self._last_awake = thread
                return _awake(thread)
        self.woken.clear()
        obstacle = on_its_way
        for process, cpu_time in before:
            if process.cpu_when_inspected != cpu_time:
                process.cpu_when_inspected = cpu_time
                process.inspect()
                if any(thread.opaque for thread in process.threads.values()):  # its state alone needs a second look
                    obstacle = Obstacle("is busy computing", process)
        for process, cpu_time in before:
            if process.cpu_time() != cpu_time:
                return Obstacle("is busy computing", process)
        if obstacle is None:
            self._newest_id_at_rest = newest_id  # at any other time, a thread may have its id and not yet be listed
        return obstacle or waits

    def _living_pids(self) -> set[int]:
        return set(map(int, filter(str.isdigit, os.listdir(self._inner_proc))))  # noqa: PTH208

    def _is_complete(self) -> bool:
        if self._living_pids() != self._inner_pids:
            return False
        return all(
            next(iter(process.threads.values())).siblings() == len(process.threads)
            for process in self.processes.values()
        )

    def _relist(self) -> None:
        self.woken.clear()
        self._last_awake, self._newest_id_at_rest = None, 0
        with suppress(OSError):
            self._trusted &= self._living_pids()  # ids are reused
        found: set[int] = set()
        queue = [self._init] if self._init else []
        for pid in queue:
            with suppress(OSError, IndexError):  # it ended, and its id may already name a process outside
                if pid not in found:
                    queue += self._list(pid)
                    found.add(pid)
        for process in [process for pid, process in self.processes.items() if pid not in found]:
            self._forget(process)
        if self._init not in found:
            self._init = 0
        self._inner_pids = {process.inner_pid for process in self.processes.values()}
        self.threads = {
            thread.inner_tid: thread for process in self.processes.values() for thread in process.threads.values()
        }

    def _list(self, pid: int) -> list[int]:
        """Bring one process up to date, and return its children."""
        process = self.processes.get(pid)
        if process:
            for thread in [thread for thread in process.threads.values() if not thread.exists()]:
                self._drop(thread)
            if not process.threads:
                self._forget(process)
                if pid == self._init:
                    raise ProcessLookupError(pid)
                process = None
        if process is None:
            process = self.processes[pid] = ProcessInfo(pid, self._depth)
            process.trusted = process.inner_pid in self._trusted
            self.arrivals += 1
        children: list[int] = []
        for tid in map(int, os.listdir(f"/proc/{pid}/task")):  # noqa: PTH208
            with suppress(OSError):
                if tid not in process.threads:
                    thread = process.threads[tid] = Thread(process, tid, self._depth, keep_open=self._room > 0)
                    self._room -= thread.kept_open
                children += map(int, read(f"{process.threads[tid].folder}/children").split())
        if not process.threads:
            raise ProcessLookupError(pid)
        return children

    def _drop(self, thread: Thread) -> None:
        self._room += thread.kept_open
        thread.close()
        del thread.process.threads[thread.tid]

    def _forget(self, process: ProcessInfo) -> None:
        for thread in list(process.threads.values()):
            self._drop(thread)
        del self.processes[process.pid]


def _awake(thread: Thread) -> Obstacle:
    return Obstacle("is waiting for the disk" if thread.state == "D" else "is busy computing", thread.process)

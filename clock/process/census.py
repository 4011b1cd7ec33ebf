"""Keeps the list of the sandbox's processes and threads, for the conductor to look at."""

import os
import resource
import socket
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

from clock.process.native import Conductor
from clock.process.tasks import ProcessInfo, Thread, namespace_ids, read
from simengine._base.cache import compiled


def open_diagnostics(init: int) -> int | None:
    """A socket through which the kernel lists the sandbox's TCP connections, if it can."""
    helper = compiled("diag", [Path(__file__).with_name("diag.c")])
    ours, theirs = socket.socketpair()
    with ours, theirs:
        if subprocess.run([helper, f"/proc/{init}/ns/net"], stdout=theirs.fileno(), check=False).returncode:
            return None
        (diag,) = socket.recv_fds(ours, 1, 1)[1]
    os.set_inheritable(diag, False)
    return diag


class Census:
    """`init` is the id on the host of the sandbox's first process."""

    def __init__(self, init: int, conductor: Conductor) -> None:
        self.processes: dict[int, ProcessInfo] = {}
        self._init, self._conductor = init, conductor
        self._depth = len(namespace_ids(f"/proc/{init}")) - 1
        self._trusted = {1}
        # Each thread held open takes two descriptors, and its process one. The rest are read more slowly, by name.
        self._room = min(resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 8, 2048)
        with ExitStack() as stack:
            descriptors = []
            for path in ("root/proc", "root/proc/loadavg", "root/dev/pts", "net/snmp"):
                descriptors.append(os.open(f"/proc/{init}/{path}", os.O_RDONLY))
                stack.callback(os.close, descriptors[-1])
            if (diag := open_diagnostics(init)) is not None:
                stack.callback(os.close, diag)
            self._inner_proc = descriptors[0]
            conductor.watch(init, *descriptors, -1 if diag is None else diag)
            self._cleanup = stack.pop_all()
        self.relist()

    def close(self) -> None:
        self._conductor.follow([], [])
        for process in list(self.processes.values()):
            self._forget(process)
        self._cleanup.close()

    def trust(self, inner_pid: int) -> None:
        self._trusted.add(inner_pid)
        for process in self.processes.values():
            process.trusted = process.inner_pid in self._trusted

    def relist(self) -> None:
        self._conductor.follow([], [])
        with suppress(OSError):  # ids are reused
            self._trusted &= set(map(int, filter(str.isdigit, os.listdir(self._inner_proc))))  # noqa: PTH208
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
        for process in self.processes.values():
            process.record.threads = len(process.threads)
        threads = [thread.record for process in self.processes.values() for thread in process.threads.values()]
        threads.sort(key=lambda record: record.inner_tid)
        self._conductor.follow([process.record for process in self.processes.values()], threads)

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
            process = self.processes[pid] = ProcessInfo(pid, self._depth, self._conductor.now())
            if self._room > 0:
                with suppress(OSError):
                    process.record.io_fd = os.open(f"/proc/{pid}/io", os.O_RDONLY)
            process.trusted = process.inner_pid in self._trusted
            self._conductor.shared.last_work = process.first_seen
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
        if process.record.io_fd >= 0:
            os.close(process.record.io_fd)
        del self.processes[process.pid]

"""One command in a sandbox of its own. It runs on real time, while the virtual clock stands still."""

import json
import os
import re
import select
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from arms.sandbox import layout, tracing, trees
from arms.sandbox.layout import Mount
from clock import realtime
from clock.loop import running_loop
from clock.stopwatch import LOOK_SECONDS, Stopwatch
from simengine._base.errors import RunError

MAX_SCRIPT_BYTES = 100_000  # Linux takes 128 KiB in one argument
MAX_OUTPUT = 2**20
# It stays process 1, so that the command takes signals as usual, and all that it started ends with it.
_WRAPPER = f'ulimit -c 0 -f {trees.MAX_BYTES // 1024 + 1}; exec 3>&2 2>/dev/null; bash -c "$@" 2>&3 3>&-; exit'
_VARIABLES = {
    "PYTHONHASHSEED": "0",
    "PYTHONDONTWRITEBYTECODE": "1",
    **{f"GIT_{who}_NAME": "assistant" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "assistant@workplace" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_DATE": "2000-01-01T00:00:00Z" for who in ("AUTHOR", "COMMITTER")},
    # Whoever runs git in a shared folder would otherwise run what another had set up there.
    "GIT_CONFIG_PARAMETERS": "'core.hooksPath=/dev/null' 'core.fsmonitor=false'",
}


class ShellResult(NamedTuple):
    status: int | None  # None if it was cut off
    output: bytes  # stdout and stderr together
    cut_off: str = ""  # why

    @property
    def text(self) -> str:
        return self.output.decode(errors="replace")

    @property
    def ending(self) -> str:
        return f"cut off: {self.cut_off}" if self.cut_off else f"exit status {self.status}"


@dataclass(frozen=True)
class Shell:
    """Runs commands with no network. Only what one writes to a writable mount outlives it."""

    hidden: tuple[Path, ...] = ()
    seconds: float = 60
    mounts: tuple[Mount, ...] = ()  # for every command
    variables: Mapping[str, str] = field(default_factory=dict)
    observer: tracing.Observer | None = None  # it is told what the command's processes do

    async def run(
        self, script: str, *arguments: str, mounts: Sequence[Mount] = (), cwd: str = "/", stdin: bytes = b""
    ) -> ShellResult:
        """Raises SetupError if the sandbox does not start, and ValueError for a script that bash cannot be given."""
        if any("\0" in word or len(word.encode()) > MAX_SCRIPT_BYTES for word in (script, *arguments)):
            raise ValueError(f"a command must be under {MAX_SCRIPT_BYTES:,} bytes, with no NUL in it")
        loop, stop = running_loop(), threading.Event()
        with ThreadPoolExecutor(1) as pool, loop.outside_work():
            try:
                return await loop.run_in_executor(
                    pool, self._run, [script, "bash", *arguments], [*self.mounts, *mounts], cwd, stdin, stop
                )
            finally:
                stop.set()

    def _run(
        self, script: list[str], mounts: Sequence[Mount], cwd: str, stdin: bytes, stop: threading.Event
    ) -> ShellResult:
        with ExitStack() as stack:

            def in_memory(content: bytes = b"") -> int:
                stack.callback(os.close, file := os.memfd_create("shell"))
                os.pwrite(file, content, 0)
                return file

            passed = [report := in_memory()]
            words = [layout.find_bubblewrap(), *layout.arguments("UTC", mounts, self.hidden)]
            for path, text in layout.generated_files("UTC").items():
                if layout.SHIM not in text:
                    passed.append(in_memory(text.encode()))
                    words += ["--perms", "0644", "--file", str(passed[-1]), path]
            words += ["--json-status-fd", str(report), "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", cwd]
            traced, pipes = None, list[int]()
            if self.observer:
                passed.append(in_memory(tracing.call_filter()))
                (told, telling), (waiting, release) = os.pipe(), os.pipe()
                words += ["--seccomp", str(passed[-1]), "--info-fd", str(telling), "--block-fd", str(waiting)]
                pipes = [telling, waiting]
                traced = stack.enter_context(ThreadPoolExecutor(1)).submit(_trace, told, release, self.observer)
            try:
                bwrap = subprocess.Popen(
                    [*words, "bash", "-c", _WRAPPER, "bash", *script],
                    env={**layout.environment("UTC"), **_VARIABLES, **self.variables},
                    pass_fds=[*passed, *pipes],
                    stdin=in_memory(stdin),
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    start_new_session=True,
                )
            except OSError as error:
                raise RunError(f"could not start the sandbox: {error.strerror}") from None
            finally:
                for pipe in pipes:
                    os.close(pipe)
            with bwrap:
                written = [mount.host for mount in mounts if mount.writable]
                output, cut_off = self._follow(bwrap, written, stop, traced)
                if cut_off:
                    _kill(bwrap, _reported(report, "child-pid"))
            if not cut_off and _reported(report, "exit-code") is None:  # so that our failure is never the command's
                raise layout.not_started(output)
            if traced:
                traced.result()
            return ShellResult(None if cut_off else bwrap.returncode, output, cut_off)

    def _follow(
        self, bwrap: "subprocess.Popen[bytes]", written: list[Path], stop: threading.Event, traced: Future[None] | None
    ) -> tuple[bytes, str]:
        assert bwrap.stdout
        output, stopwatch = bytearray(), Stopwatch()
        looked, readable = realtime.monotonic(), select.poll()
        readable.register(bwrap.stdout, select.POLLIN)
        while not stop.is_set() and not (traced and traced.done() and traced.exception()):
            if readable.poll(LOOK_SECONDS * 1000):
                if not (chunk := os.read(bwrap.stdout.fileno(), 2**16)):  # bubblewrap holds the pipe until it exits
                    return bytes(output), ""
                output += chunk
            if len(output) > MAX_OUTPUT:
                return bytes(output[:MAX_OUTPUT]), f"it printed over {MAX_OUTPUT // 2**20} MiB"
            if stopwatch.read() > self.seconds:
                return bytes(output), f"it ran for over {self.seconds:g} seconds"
            if realtime.monotonic() - looked >= LOOK_SECONDS:
                if any(map(trees.is_too_large, written)):
                    return bytes(output), "it wrote too much"
                looked = realtime.monotonic()
        return bytes(output), "the run ended"


def _trace(told: int, release: int, observer: tracing.Observer) -> None:
    """Bubblewrap tells which its first process is, and holds that back until `release` is closed."""
    with open(told, "rb") as telling, open(release, "wb"):
        if not (first := re.search(rb'"child-pid": (\d+)', telling.read())):
            return
        tracer = tracing.Tracer(int(first[1]), observer)
    tracer.follow()


def _reported(file: int, key: str) -> int | None:
    for line in os.pread(file, 2**16, 0).splitlines():
        with suppress(ValueError, KeyError):
            return int(json.loads(line)[key])
    return None


def _kill(bwrap: "subprocess.Popen[bytes]", init: int | None) -> None:
    """Process 1 is reaped only after all the others, so once bwrap returns nothing is left."""
    if init is None or bwrap.poll() is not None:
        bwrap.kill()
    else:
        with suppress(ProcessLookupError):
            os.kill(init, signal.SIGKILL)

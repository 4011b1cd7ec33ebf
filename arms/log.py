"""The arm's log in the run folder, and the few lines of it that say why a program exited or what flooded it."""

import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from pathlib import Path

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
    """Writes `arm.log`, and ends the run if the arm's output passes the limit."""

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


_WIDTH = 240
_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_GROUP_MARGIN = re.compile(r"^ +([|+] |\+[-+]{2}[-\d ]+$)")  # around each exception of a Python exception group
_PYTHON_FRAME = re.compile(r'\s+File ".*", line \d+')  # the exception comes after these
_AT_FRAME = re.compile(r"\s+at .*(:\d+|\))( \{)?$")  # and before these, as in Node and Java
_TRACE_END = re.compile(r"\s|$|\}$|Node\.js v\d")
_EXCEPTION = re.compile(r"[\w.$]*(Error|Exception)\b")
_SEVERE = re.compile(r"\b(ERROR|FATAL|CRITICAL)\b|(?i:\b(error|fatal)[\]:\"])")  # a log level, or a program's label


def why_it_exited(stderr: bytes, stdout: bytes) -> str:
    """Quote what stack traces or log levels point to, and the last lines, since a trace may be of a handled error."""
    errors, output = _lines(stderr), _lines(stdout)
    (raised, after_errors), (printed, after_output) = _exceptions(errors), _exceptions(output)
    if causes := raised[-2:] or printed[-2:]:
        return _quote([*causes, *_last(after_errors, 2), *([] if raised else _last(after_output, 1))])
    severe = [line for line in (*output, *errors) if _SEVERE.search(line[:_WIDTH])][-1:]
    closing = _last(errors, 3)
    closing += _last(output, 1 if closing else 3)
    return _quote([*(line for line in severe if line not in closing), *closing])


def what_repeats(output: bytes) -> str:
    """Quote the exception if stack traces repeat, and otherwise the kind of line that takes the most room."""
    lines = _lines(output)
    raised, _ = _exceptions(lines)
    alike: dict[str, list[str]] = {}
    for line in raised if len(raised) > 2 else lines:
        alike.setdefault(re.sub(r"\w*\d\w*", "0", line[:_WIDTH]), []).append(line)  # times and ids differ
    room = Counter({shape: sum(len(line.strip()) for line in group) for shape, group in alike.items()})
    return _quote(alike[shape][len(alike[shape]) // 2] for shape, _ in room.most_common(1))  # the ends may be cut


def _lines(output: bytes) -> list[str]:
    lines = output.decode(errors="replace").splitlines()
    return [_GROUP_MARGIN.sub("", _ESCAPES.sub("", line), count=1).rstrip() for line in lines]


def _exceptions(lines: Sequence[str]) -> tuple[list[str], Sequence[str]]:
    """The exception of each stack trace, and the lines after the last trace."""
    raised, rest, at = [], 0, 0
    while at < len(lines):
        end = at + 1
        if _PYTHON_FRAME.match(lines[at]):
            while end < len(lines) and lines[end][:1].isspace():
                end += 1
            if end < len(lines) and lines[end]:
                raised.append(lines[end])
                rest = end = end + 1
        elif _AT_FRAME.match(lines[at]):
            above = _last(lines[max(rest, at - 20) : at], 20)[::-1]  # its message may have several lines
            raised += [line for line in above if _EXCEPTION.match(line)][:1] or above[:1]
            while end < len(lines) and _TRACE_END.match(lines[end]):
                end += 1
            rest = end
        at = end
    return raised, lines[rest:]


def _last(lines: Sequence[str], count: int) -> list[str]:
    """Return the last lines that have a letter or a digit. Others, such as a row of dashes, explain nothing."""
    return [line for line in lines if any(map(str.isalnum, line))][-count:]


def _quote(lines: Iterable[str]) -> str:
    plain = dict.fromkeys(" ".join(line.split()) for line in lines)
    return " | ".join(line if len(line) <= _WIDTH else f"{line[: _WIDTH - 80]}...{line[-77:]}" for line in plain)

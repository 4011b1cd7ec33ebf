"""Finds the errors in the logs that a run keeps of its harness."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any

MAX_ERRORS = 200
_TAIL_BYTES, _LONGEST, _MOST_LINES = 4 * 2**20, 2000, 40
_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_LEVEL = re.compile(r"\b(?:(ERROR|FATAL|CRITICAL)|(TRACE|DEBUG|INFO)|WARN|WARNING)\b")
_TROUBLE = re.compile(r"(?i:\b(?:error|failed|exception|fatal|panic)\b)|[a-z](?:Error|Exception)\b|^Traceback")
_HINTS = ("error", "failed", "exception", "fatal", "panic", "critical", "traceback")
_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?")


def log_errors(folder: Path, zone: tzinfo, began: datetime, ended: datetime) -> list[dict[str, Any]]:
    """Gives each error's `log` and `text`, and its `time` in milliseconds if it states one that lies in the run."""
    found: list[dict[str, Any]] = []
    # A harness's own log has the times that its copy on the terminal may lack, so it is read first.
    for log in sorted(folder.glob("*.log"), key=lambda log: (log.name == "arm.log", log.name)):
        if log.name.startswith("trial-") or log.is_symlink():  # a trial is another run
            continue
        earlier = "\n".join(each["text"] for each in found)
        for text in _errors(_tail(log)):
            if len(found) > MAX_ERRORS:
                return found
            if text.partition("\n")[0][-80:] not in earlier:
                at = _time_in(text, zone)
                time = 1000 * at.timestamp() if at and began <= at <= ended else None
                found.append({"log": log.name, "text": _message(text)[:_LONGEST], "time": time})
    return found


def _tail(log: Path) -> str:
    with suppress(OSError), log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _TAIL_BYTES))
        return _ESCAPES.sub("", file.read(_TAIL_BYTES).decode(errors="replace"))
    return ""


def _errors(log: str) -> Iterator[str]:
    """An error takes in the stack trace that follows it."""
    lines, at = log.splitlines(), 0
    while at < len(lines):
        first, at = at, at + 1
        if _is_error(lines[first]):
            while at < min(len(lines), first + _MOST_LINES) and _goes_on(lines[at - 1], lines[at]):
                at += 1
            yield "\n".join(lines[first:at])


def _is_error(line: str) -> bool:
    if not any(map(line.lower().__contains__, _HINTS)):  # most lines end here, at a fraction of a pattern's cost
        return False
    severe, routine = level.groups() if (level := _LEVEL.search(line)) else (None, None)
    return bool(severe or (not routine and _TROUBLE.search(line)))


def _goes_on(before: str, line: str) -> bool:
    ends_a_trace = before[:1].isspace() and re.match(r"[\w.]+(Error|Exception)\b", line)
    return bool(line[:1].isspace() or line.startswith("Traceback") or ends_a_trace)


def _message(text: str) -> str:
    """A line of JSON is mostly about where it was written."""
    with suppress(ValueError, RecursionError):
        if isinstance(fields := json.loads(text), dict) and (words := fields.get("message") or fields.get("msg")):
            return str(words)
    return text


def _time_in(text: str, zone: tzinfo) -> datetime | None:
    with suppress(ValueError):
        if found := _TIME.search(text.partition("\n")[0]):
            at = datetime.fromisoformat(found[0])
            return at if at.tzinfo else at.replace(tzinfo=zone)
    return None

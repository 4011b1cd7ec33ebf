"""Runs the command, and turns however it ends into an exit status. Only a verdict gives 1."""

import gc
import io
import os
import signal
import sys
import tempfile
import traceback
from contextlib import suppress
from typing import Any, NoReturn

import typer

from simengine._base.errors import SimError, UsageError
from simengine._base.text import plain
from simengine.cli.commands import app

_INTERRUPTED = 130


class _Output(io.FileIO):
    """A reader that leaves early, as `head` does, must not change the status."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def run_and_exit() -> NoReturn:
    for name in ("stdout", "stderr"):
        if (stream := getattr(sys, name)) and stream is getattr(sys, f"__{name}__"):
            output = io.BufferedWriter(_Output(stream.fileno(), "w", closefd=False))
            by_line = stream.line_buffering or stream.write_through
            # Names and messages may be beyond the terminal's encoding.
            setattr(sys, name, io.TextIOWrapper(output, stream.encoding, "backslashreplace", line_buffering=by_line))
    try:
        status = _status()
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the work is done
    except KeyboardInterrupt:
        status = _INTERRUPTED
    gc.freeze()  # or Python would collect every module on its way out
    sys.exit(status)


def _status() -> int:
    try:
        status = app(sys.argv[1:] or ["--help"], prog_name="simengine", standalone_mode=False) or 0
        print(end="", flush=True)
        return status
    except typer.Abort as error:  # what Typer makes of an EOFError
        return _unforeseen(error.__cause__ or error)
    except typer.TyperException as error:
        return _complain(error.format_message(), 2)
    except SimError as error:
        return _complain(str(error), 2 if isinstance(error, UsageError) else 3)
    except BaseException as error:  # a `sys.exit` in a user's code too, whose status is no verdict
        return _INTERRUPTED if _was_interrupted(error) else _unforeseen(error)


def _was_interrupted(error: BaseException | None) -> bool:
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__ or error.__context__
    return error is not None


def _unforeseen(error: BaseException) -> int:
    where = ""
    with suppress(OSError):
        descriptor, path = tempfile.mkstemp(prefix="simengine-traceback-", suffix=".txt")
        with os.fdopen(descriptor, "w", errors="backslashreplace") as file:
            traceback.print_exception(error, file=file)
        where = f" (see {path})"
    return _complain(f"unexpected {type(error).__name__}: {str(error)[:300]}{where}", 3)


def _complain(message: str, status: int) -> int:
    with suppress(OSError):
        print(f"simengine: {plain(message)}", file=sys.stderr, flush=True)
    return status

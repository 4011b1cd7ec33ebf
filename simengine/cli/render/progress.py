"""Shows progress on stderr: one live line on a terminal, and otherwise a log line every few seconds."""

import sys
import threading
from collections.abc import Callable
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.text import Text

from simengine._base.progress import Position, Progress
from simengine._base.text import plain

_REDRAW_SECONDS, _LOG_SECONDS = 0.2, 5.0


class TerminalProgress(Progress):
    """It draws from a thread of its own, since nothing may tick on the run's loop."""

    def __init__(self) -> None:
        console = Console(stderr=True)
        self._live = Live(console=console, transient=True, auto_refresh=False) if console.is_terminal else None
        self._position: Callable[[], Position] | None = None
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._keep_showing, daemon=True)

    def __enter__(self) -> Self:
        if self._live:
            self._live.start()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()
        if self._live:
            self._live.stop()

    def step(self, text: str) -> None:
        if self._live:
            self._draw(f"{text}...")
        else:
            self._log(text)

    def follow(self, position: Callable[[], Position] | None) -> None:
        self._position = position

    def warn(self, text: str) -> None:
        self._log(text)

    def _keep_showing(self) -> None:
        while not self._done.wait(_REDRAW_SECONDS if self._live else _LOG_SECONDS):
            if position := self._position:
                at = position()
                speed = at.virtual_seconds / max(at.real_seconds, 1e-3)
                text = f"{at.share:4.0%}  {speed:,.0f}x real speed" + (f"  ({at.slowed_by})" if at.slowed_by else "")
                if self._live:
                    self._draw(f"{at.now:%a %Y-%m-%d %H:%M %Z}  {text}")
                else:
                    self._log(text)

    def _draw(self, text: str) -> None:
        if self._live:
            self._live.update(Text(plain(text), no_wrap=True, overflow="ellipsis"), refresh=True)

    def _log(self, text: str) -> None:
        if not (position := self._position):
            print(plain(text), file=sys.stderr, flush=True)
            return
        import structlog  # only now, since it is slow to import and a short run has no line with a date

        at = {"timestamp": position().now.isoformat(timespec="seconds")}
        # The logger is made for each line, since the live display swaps sys.stderr while it is up.
        renderer = structlog.dev.ConsoleRenderer(colors=False, pad_event_to=0)
        structlog.wrap_logger(structlog.PrintLogger(sys.stderr), processors=[renderer]).msg(plain(text), **at)

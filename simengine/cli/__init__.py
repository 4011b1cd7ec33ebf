"""The `simengine` command."""

import _signal  # type: ignore[import-not-found]  # `signal` imports `enum`, which takes milliseconds
import gc
import os
import sys


def main() -> None:
    # An import can swallow a KeyboardInterrupt or turn it into another error, and there is nothing to clean up yet.
    usual = _signal.getsignal(_signal.SIGINT)
    if usual is _signal.default_int_handler:
        _signal.signal(_signal.SIGINT, lambda *_: os._exit(130))
    gc.set_threshold(100_000)  # imports make that many objects and free none, so collecting among them is wasted
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]  # httpx's own command line, which is optional
    from simengine.cli.ending import run_and_exit

    _signal.signal(_signal.SIGINT, usual)
    run_and_exit()

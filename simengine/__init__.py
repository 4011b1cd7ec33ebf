"""Put an assistant harness into a simulated workplace, fast-forward weeks, and score it exactly."""

import importlib

TYPE_CHECKING = False  # `typing` is slow to import, and until `main` runs, Ctrl-C prints a traceback

if TYPE_CHECKING:
    from arms.arm import Arm as Arm
    from arms.arm import Desk as Desk
    from arms.arm import Options as Options
    from arms.external import ExternalArm as ExternalArm
    from arms.sandbox import Mount as Mount
    from clock.loop import virtual_run as virtual_run
    from scorers.ledger import Tokens as Tokens
    from scorers.verdict import Check as Check
    from scorers.verdict import Firing as Firing
    from simengine._base.errors import RunError as RunError
    from simengine._base.errors import SetupError as SetupError
    from simengine._base.errors import SimError as SimError
    from simengine._base.errors import UsageError as UsageError
    from simengine._base.events import Event as Event
    from simengine._base.events import Message as Message
    from simengine.api import run as run
    from simengine.replaying.diff import Diff as Diff
    from simengine.replaying.diff import Rescored as Rescored
    from simengine.replaying.diff import diff as diff
    from simengine.replaying.diff import rescore as rescore
    from simengine.replaying.fork import fork as fork
    from simengine.replaying.replay import Replay as Replay
    from simengine.replaying.replay import replay as replay
    from simengine.reporting.building import Report as Report
    from simengine.reporting.building import report as report
    from simengine.results import Results as Results
    from simengine.results import RunResult as RunResult
    from simengine.shrinking.api import Shrunk as Shrunk
    from simengine.shrinking.api import shrink as shrink
    from simengine.store.reader import read_events as read_events
    from simengine.summary import Summary as Summary
    from simengine.summary import regressions as regressions
    from simengine.summary import summarize as summarize
    from simengine.summary import write_summary as write_summary
    from simengine.sweeping.api import sweep as sweep
    from simengine.sweeping.merging import merge as merge
    from simengine.sweeping.outcome import Sweep as Sweep
    from simengine.window import Timing as Timing
    from simengine.window import timing as timing

__version__ = "0.1.0"

# Loaded on first use, so that the command line starts quickly.
_EXPORTS = {
    "arms.arm": ("Arm", "Desk", "Options"),
    "arms.external": ("ExternalArm",),
    "arms.sandbox": ("Mount",),
    "simengine._base.errors": ("RunError", "SetupError", "SimError", "UsageError"),
    "simengine._base.events": ("Event", "Message"),
    "clock.loop": ("virtual_run",),
    "scorers.ledger": ("Tokens",),
    "scorers.verdict": ("Check", "Firing"),
    "simengine.api": ("run",),
    "simengine.replaying.diff": ("Diff", "Rescored", "diff", "rescore"),
    "simengine.replaying.fork": ("fork",),
    "simengine.replaying.replay": ("Replay", "replay"),
    "simengine.reporting.building": ("Report", "report"),
    "simengine.results": ("Results", "RunResult"),
    "simengine.shrinking.api": ("Shrunk", "shrink"),
    "simengine.store.reader": ("read_events",),
    "simengine.summary": ("Summary", "regressions", "summarize", "write_summary"),
    "simengine.sweeping.api": ("sweep",),
    "simengine.sweeping.merging": ("merge",),
    "simengine.sweeping.outcome": ("Sweep",),
    "simengine.window": ("Timing", "timing"),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'simengine' has no attribute {name!r}")
        return getattr(importlib.import_module(_HOMES[name]), name)

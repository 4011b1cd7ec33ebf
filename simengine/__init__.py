"""Put an assistant harness into a simulated workplace, fast-forward weeks, and score it exactly."""

import importlib

TYPE_CHECKING = False  # `typing` is slow to import, and until `main` runs, Ctrl-C prints a traceback

if TYPE_CHECKING:
    from arms.arm import Arm as Arm
    from arms.arm import Desk as Desk
    from arms.arm import Options as Options
    from arms.external import ExternalArm as ExternalArm
    from arms.harnesses.file.arm import FileHarness as FileHarness
    from arms.models.scripted.table_dialect import TableDialect as TableDialect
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
    from simengine._bisect.api import bisect as bisect
    from simengine._bisect.results import Bisection as Bisection
    from simengine._hunt.api import hunt as hunt
    from simengine._hunt.results import Finding as Finding
    from simengine._hunt.results import Hunt as Hunt
    from simengine._records.results import Results as Results
    from simengine._records.results import RunResult as RunResult
    from simengine._replay.diff import Diff as Diff
    from simengine._replay.diff import Rescored as Rescored
    from simengine._replay.diff import diff as diff
    from simengine._replay.diff import rescore as rescore
    from simengine._replay.fork import fork as fork
    from simengine._replay.replay import Replay as Replay
    from simengine._replay.replay import replay as replay
    from simengine._replay.shrink.api import Shrunk as Shrunk
    from simengine._replay.shrink.api import shrink as shrink
    from simengine._report.building import Report as Report
    from simengine._report.building import report as report
    from simengine._store.reader import read_events as read_events
    from simengine._sweep.api import sweep as sweep
    from simengine._sweep.merging import merge as merge
    from simengine._sweep.outcome import Sweep as Sweep
    from simengine._sweep.timing import Timing as Timing
    from simengine._sweep.timing import timing as timing
    from simengine.api import run as run
    from simengine.summary import Summary as Summary
    from simengine.summary import regressions as regressions
    from simengine.summary import summarize as summarize
    from simengine.summary import write_summary as write_summary

__version__ = "0.1.0"

# Loaded on first use, so that the command line starts quickly.
_EXPORTS = {
    "arms.arm": ("Arm", "Desk", "Options"),
    "arms.external": ("ExternalArm",),
    "arms.harnesses.file.arm": ("FileHarness",),
    "arms.models.scripted.table_dialect": ("TableDialect",),
    "arms.sandbox": ("Mount",),
    "simengine._base.errors": ("RunError", "SetupError", "SimError", "UsageError"),
    "simengine._base.events": ("Event", "Message"),
    "clock.loop": ("virtual_run",),
    "scorers.ledger": ("Tokens",),
    "scorers.verdict": ("Check", "Firing"),
    "simengine.api": ("run",),
    "simengine._bisect.api": ("bisect",),
    "simengine._bisect.results": ("Bisection",),
    "simengine._hunt.api": ("hunt",),
    "simengine._hunt.results": ("Finding", "Hunt"),
    "simengine._replay.diff": ("Diff", "Rescored", "diff", "rescore"),
    "simengine._replay.fork": ("fork",),
    "simengine._replay.replay": ("Replay", "replay"),
    "simengine._report.building": ("Report", "report"),
    "simengine._records.results": ("Results", "RunResult"),
    "simengine._replay.shrink.api": ("Shrunk", "shrink"),
    "simengine._store.reader": ("read_events",),
    "simengine.summary": ("Summary", "regressions", "summarize", "write_summary"),
    "simengine._sweep.api": ("sweep",),
    "simengine._sweep.merging": ("merge",),
    "simengine._sweep.outcome": ("Sweep",),
    "simengine._sweep.timing": ("Timing", "timing"),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'simengine' has no attribute {name!r}")
        return getattr(importlib.import_module(_HOMES[name]), name)

"""The failures that reach a user as one line, without a traceback."""

import difflib
from collections.abc import Iterable


class SimError(Exception):
    """The base of every failure whose message is meant for a user.

    Example:
        try:
            simengine.run("no/such_scenario")
        except SimError as error:
            sys.exit(str(error))
    """


class UsageError(SimError):
    """The input is wrong, so nothing was run.

    Example:
        raise UsageError("weeks must be at least 1")
    """


class SetupError(SimError):
    """This machine lacks something that the run needs. From an arm's `install`, it makes the run `unavailable`.

    Example:
        raise SetupError("node was not found; install the package nodejs")
    """


class RunError(SimError):
    """The run can measure nothing, and ends as `error`.

    Example:
        raise RunError("the bot lost its connection to the chat")
    """


class ArmExitedError(RunError):
    """The arm's process ended before the run did."""


class StallError(RunError):
    """The clock of the arm's sandbox could skip no time."""


class DialectError(RunError):
    """The harness's prompts or tools are not as its dialect expects."""


class UnsupportedError(RunError):
    """The run turned out to need something that the arm lacks, and ends as `unsupported`."""


class InvalidTaskError(RunError):
    """The task could not tell good work from bad, so the run ends as `invalid` before any model is called."""


def unknown(what: str, name: str, valid: Iterable[str]) -> UsageError:
    """Build the error for a name that does not exist, offering the nearest ones that do."""
    by_folded = {choice.casefold(): choice for choice in valid}
    wanted = name.casefold()[:100]
    containing = [folded for folded in by_folded if wanted and wanted.replace(" ", "_") in folded]
    nearest = containing[:3] or difflib.get_close_matches(wanted, by_folded, n=3, cutoff=0.6)
    if not nearest:
        nearest = list(by_folded) if len(by_folded) <= 12 else difflib.get_close_matches(wanted, by_folded, 3, 0)
    choices = ", ".join(by_folded[folded] for folded in nearest)
    return UsageError(f"unknown {what} {name[:100]!r}; try: {choices}")

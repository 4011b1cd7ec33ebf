"""What a bisection returns and stores. `--json` prints the same fields."""

from simengine._base.errors import UsageError
from simengine._base.events import Frozen
from simengine._bisect.search import Ending
from simengine._records.results import RunResult

FILES = "bisection-*.json"  # several may share a folder of runs


class Tried(Frozen):
    """One run of one release."""

    release: str
    score: str | None  # what is compared, such as "fail, 3 of 12 firings correct"; None if it gave no verdict
    reason: str | None  # why it gave none
    runs: tuple[RunResult, ...]  # one for each cell


class Bisection(Frozen):
    scenario: str
    arm: str
    ending: Ending
    release: str | None  # the first on which the result changes, if that is known
    previous: str | None  # the last that is known to give the older end's result
    candidates: tuple[str, ...]  # the change came with one of these; only the last has a verdict
    summary: str
    releases: tuple[str, ...]  # all from one end to the other, the oldest first
    skipped: tuple[str, ...]  # those that were tried and gave no verdict
    tried: tuple[Tried, ...]  # in the order in which they ran

    @property
    def exit_status(self) -> int:
        return 0 if self.candidates else 1 if self.ending == "same" else 3

    def write(self) -> None:
        """Stores it beside its runs, under the name of the first, for a report to find."""
        if first := next((run.path for each in self.tried for run in each.runs), None):
            file = first.with_name(FILES.replace("*", first.name))
            try:
                file.write_text(self.model_dump_json() + "\n", encoding="utf-8")
            except OSError as error:
                raise UsageError(f"cannot write {file}: {error.strerror}") from None

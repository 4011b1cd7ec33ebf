"""What a hunt returns and stores. `--json` prints the same fields."""

import json
from pathlib import Path, PurePath

from simengine._base.errors import UsageError
from simengine._base.events import Frozen
from worlds.scenario.huntable import Miss

FILE, FORMAT = "hunt.json", 1
_MAX_BYTES = 16 * 2**20


class Symptom(Frozen):
    scenario: str
    symptom: str
    what: str
    circumstances: tuple[str, ...]
    count: int  # of the worlds that showed it

    def explains(self, miss: Miss) -> bool:
        return self.what == miss.what and miss.circumstances.issuperset(self.circumstances)


class Finding(Symptom):
    """One kind of failure, in the smallest world that was found to show it.

    Example:
        for finding in simengine.hunt(arm="hermes", minutes=10, out="hunt").findings:
            print(finding.symptom, finding.command)
    """

    file: Path
    command: str
    account: Path  # a page for a bug report
    run: Path
    events: int  # the faults, and what people say besides their first request
    doubt: str | None = None  # why it is not confirmed


class Hunt(Frozen):
    """What a hunt found, and how much it looked at.

    Example:
        assert not simengine.hunt(arm="cmd:python bot.py", runs=200, out="hunt").findings
    """

    format: int = FORMAT
    arm: str
    version: str | None
    seed: int
    runs: int
    findings: tuple[Finding, ...]
    unconfirmed: tuple[Finding, ...] = ()
    known: tuple[Symptom, ...] = ()  # the baseline's, each with its count in this hunt
    unfair: int = 0  # worlds that were drawn and not kept
    unmeasured: dict[str, int] = {}  # the runs with no verdict, by reason
    reached: dict[str, int] = {}  # each rare state, with the runs that tested it
    never_reached: tuple[str, ...] = ()
    stopped_by: str | None = None
    real_seconds: float = 0

    @property
    def exit_status(self) -> int:
        """1 if there is a finding; otherwise 3 if anything was left unmeasured or in doubt; otherwise 0."""
        return (
            1 if self.findings else 3 if self.unconfirmed or self.unmeasured or self.stopped_by or not self.runs else 0
        )

    def write(self, folder: Path) -> None:
        draft = folder / f".{FILE}.part"
        draft.write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")
        draft.replace(folder / FILE)


def read_known(given: Path, arm: str) -> list[Symptom]:
    """Gives all that an earlier hunt had confirmed, or had been told was known."""
    path = given
    try:
        path = given / FILE if given.is_dir() else given
        with path.open("rb") as file:
            fields = json.loads(file.read(_MAX_BYTES))
        if fields["format"] > FORMAT:
            raise UsageError(f"{path} has format {fields['format']}, and this release reads up to {FORMAT}; upgrade")
        if PurePath(fields["arm"]).name != PurePath(arm).name:  # another release or checkout of it will do
            raise UsageError(f"the baseline {path} is of {str(fields['arm'])[:200]}, so it says nothing about {arm}")
        return [Symptom.model_validate(each) for each in (*fields["findings"], *fields.get("known", ()))]
    except OSError as error:
        raise UsageError(f"cannot read the baseline {path}: {error.strerror}") from None
    except (ValueError, LookupError, TypeError, RecursionError):
        raise UsageError(f"the baseline {path} is damaged, or is not a hunt's {FILE}") from None

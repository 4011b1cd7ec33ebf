"""Reads the hunts and the bisections that lie among a report's runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from simengine._bisect.results import FILES, Bisection
from simengine._hunt.results import FILE, Finding, Hunt
from simengine._report.overview import run_id
from simengine._report.places import arm_name
from simengine.summary import Summary

_MAX_BYTES = 64 * 2**20
_Model = TypeVar("_Model", bound=BaseModel)


class Searches:
    """Their files name runs by paths that may have moved since, so a run is found by its folder's name."""

    def __init__(self, summary: Summary, folders: Sequence[Path]) -> None:
        self.hunts: list[dict[str, Any]] = []
        self.bisections: list[dict[str, Any]] = []
        self.hunted: set[Path] = set()  # the folders of the hunts' runs
        self.unreadable = 0
        self._by_name, under = defaultdict(list), defaultdict(list)
        for result in summary.runs:
            self._by_name[result.path.name].append(result)
            for parent in result.path.parents:
                under[parent].append(result.path)
        for folder in sorted(each for each in under if any(map(each.is_relative_to, folders))):
            for hunt in self._read(folder, FILE, Hunt):
                self.hunts.append(self._hunt(hunt))
                self.hunted.update(under.get(folder / "units", ()))
            self.bisections += map(self._bisection, self._read(folder, FILES, Bisection))

    def _read(self, folder: Path, pattern: str, model: type[_Model]) -> Iterator[_Model]:
        for path in sorted(folder.glob(pattern)):
            try:
                with path.open("rb") as file:
                    yield model.model_validate_json(file.read(_MAX_BYTES))
            except (OSError, ValueError):
                self.unreadable += 1

    def _hunt(self, hunt: Hunt) -> dict[str, Any]:
        findings = [self._finding(each) for each in (*hunt.findings, *hunt.unconfirmed)]
        fields = hunt.model_dump(mode="json", exclude={"findings", "unconfirmed"})
        return fields | {"arm": arm_name(hunt.arm), "findings": findings}

    def _finding(self, finding: Finding) -> dict[str, Any]:
        fields = finding.model_dump(include={"symptom", "count", "events", "doubt"})
        return fields | {"account": finding.account.name, "run": self._link(finding.run)}

    def _bisection(self, found: Bisection) -> dict[str, Any]:
        tried = [
            each.model_dump(exclude={"runs"}) | {"run": self._link(each.runs[0].path) if each.runs else None}
            for each in found.tried
        ]
        return found.model_dump(mode="json", exclude={"tried"}) | {"arm": arm_name(found.arm), "tried": tried}

    def _link(self, folder: Path) -> str | None:
        """Of a conversation's results, it takes the first that failed."""
        result = min(self._by_name[folder.name], key=lambda result: result.outcome != "fail", default=None)
        return run_id(result) if result else None

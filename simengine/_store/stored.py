"""A stored run, with all that is needed to score it or play it again."""

import json
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import BaseModel, field_validator

from scorers.verdict import CREDITED
from simengine._base.errors import UsageError
from simengine._base.events import Event, RunEnded
from simengine._base.timeline import of_type
from simengine._records.results import RunResult
from simengine._records.settings import Served, Settings
from simengine._store import MANIFEST, SCENARIO_FOLDER
from simengine._store.reader import find_database, read_events, read_results, refuse_newer
from worlds.loaders import built_in
from worlds.loaders.catalog import Target, select
from worlds.scenario.base import Scenario
from worlds.scenario.spec import ScenarioSpec

MAX_MANIFEST_BYTES = 16 * 2**20
_ALWAYS_STORED = {"arm", "model", "seed", "weeks", "start", "zone", "pace", "profile", "set", "mounts"}


class Manifest(BaseModel):
    """The fields that are read back."""

    finished: bool
    scenario: str
    edition: int = 1
    cells: tuple[str, ...] = ()
    summaries: dict[str, str] = {}  # by cell; older folders have none
    scenario_file: str | None = None  # its name in the run's folder
    scenario_origin: str | None = None
    external: bool = False
    metered: bool = True
    pace_may_mislead: bool | None = None
    settings: Settings
    served: Served | None = None  # None: the arm was set up as for a scripted model
    parameters: dict[str, Any] = {}
    limits: dict[str, Any] = {}
    harness_settings: Any = None
    versions: dict[str, str | None] = {}
    engine: str | None = None  # the hash of simengine's own source
    hashes: dict[str, str | None] = {}

    @field_validator("settings")
    @classmethod
    def _is_whole(cls, settings: Settings) -> Settings:
        """A default in the place of a lost setting would score the run against another truth."""
        if not settings.model_fields_set >= _ALWAYS_STORED:
            raise ValueError("a setting is missing")
        return settings


@dataclass(frozen=True)
class StoredRun:
    path: Path
    manifest: Manifest
    results: tuple[RunResult, ...]  # none if the run is unfinished

    @cached_property
    def events(self) -> list[Event]:
        events = read_events(self.path)
        was_graded = any(result.outcome in (*CREDITED, "fail") for result in self.results)
        if was_graded and not of_type(events[-1:], RunEnded):
            raise UsageError(f"the run {self.path} is damaged: its last events are missing")
        return events

    @property
    def external(self) -> bool:
        """Whether the arm computed in real time, so that only its effects repeat."""
        has_pace = any(result.pace for result in self.results)
        arm = str(self.manifest.settings.arm).lower()
        return self.manifest.external or has_pace or arm.startswith(("hermes", "openclaw", "opencode", "cmd:"))

    @property
    def metered(self) -> bool:
        return self.manifest.metered and self.manifest.settings.arm != "unify"

    @property
    def pace_may_mislead(self) -> bool:
        """Whether a miss after stretched waits counts only once it is confirmed. Older folders do not say."""
        if self.manifest.pace_may_mislead is None:
            return str(self.manifest.settings.arm).strip().lower() not in ("hermes", "openclaw", "opencode")
        return self.manifest.pace_may_mislead

    def spec(self, target: Target | None = None) -> ScenarioSpec:
        """Gives the scenario that the run played. `target` stands in for one that is not where it was."""
        manifest = self.manifest
        if target is None and manifest.scenario_file:
            target = str(self.path / SCENARIO_FOLDER / Path(manifest.scenario_file).name)
        if not (target := target or manifest.scenario_origin or built_in.find(manifest.scenario)):
            raise UsageError(f"the run {self.path} played {manifest.scenario}, which is not here; give --scenario")
        specs = {spec.id: spec for spec in select([target])}
        if manifest.scenario not in specs:
            advice = "a file's id comes from its `name`, or else from the file's own"
            raise UsageError(f"the run {self.path} played {manifest.scenario}, not {', '.join(specs)}; {advice}")
        spec = specs[manifest.scenario]
        if (edition := spec.kind.edition) != manifest.edition:
            raise UsageError(
                f"the run {self.path} played {'an older' if manifest.edition < edition else 'a newer'} revision of "
                f"{spec.id}: edition {manifest.edition}, and this is edition {edition}. Its words or its truth differ, "
                "so the run cannot be played or scored again here. `show`, `report` and `diff` still open it"
            )
        return spec

    def scenario(self, spec: ScenarioSpec) -> Scenario:
        settings = self.settings()
        return spec.make(
            settings.terms(spec.kind.default_weeks, self.metered), settings.parameters, self.manifest.cells
        )

    def settings(self) -> Settings:
        """Gives each parameter as it was resolved, in case a later release has another default."""
        stored = self.manifest.settings
        chat_ids = stored.chat_ids if "chat_ids" in stored.model_fields_set else "digits"  # older folders do not say
        return stored.model_copy(update={"set": {**stored.set, **self.manifest.parameters}, "chat_ids": chat_ids})


def open_run(run: str | PathLike[str]) -> StoredRun:
    """It changes nothing in the folder."""
    folder = find_database(Path(run)).parent
    results = read_results(folder)
    try:
        with (folder / MANIFEST).open("rb") as file:
            fields = json.loads(file.read(MAX_MANIFEST_BYTES))
        refuse_newer(folder, fields["format"])
        manifest = Manifest.model_validate(fields)
    except OSError as error:
        raise UsageError(f"cannot read {folder / MANIFEST}: {error.strerror}") from None
    except (ValueError, LookupError, TypeError, RecursionError):
        raise UsageError(f"the run {folder} is damaged: {MANIFEST} cannot be read") from None
    if manifest.cells and not {result.scenario for result in results} <= set(manifest.cells):
        raise UsageError(f"the run {folder} is damaged: {MANIFEST} is not that of its verdicts")
    return StoredRun(folder, manifest, tuple(result.model_copy(update={"path": folder}) for result in results))

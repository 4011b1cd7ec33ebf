"""The whole world of a failed run, in the form that its kind of scenario shrinks in."""

from dataclasses import replace
from typing import NamedTuple, TypeVar

from arms.models.scripted.model import PREFIX
from simengine._base.errors import UsageError
from simengine._records.results import RunResult
from simengine._records.settings import Settings
from simengine._replay.shrink.coded import CodedVariant
from simengine._replay.shrink.referee import IDEAL, Referee
from simengine._replay.shrink.search import ADDED_FAULTS, WEEKS, Variant
from simengine._replay.shrink.sections import Sections
from simengine._replay.shrink.stated import FileSymptom, FileVariant, dated, entry_name
from simengine._replay.shrink.tries import Symptom
from simengine._store.stored import StoredRun
from worlds.loaders import YAML_SUFFIXES, built_in
from worlds.loaders.yaml_files.stated import Stated
from worlds.scenario.fault_schedule import NTH_FIRING, read_faults
from worlds.scenario.spec import ScenarioSpec

V = TypeVar("V", FileVariant, CodedVariant)


class Start(NamedTuple):
    whole: Variant
    symptom: Symptom
    note: str | None = None  # why smaller worlds cannot be checked for fairness, and what follows from that


def has_file_form(spec: ScenarioSpec) -> bool:
    """Whether a scenario file can state it: it is one already, or it is built in."""
    if spec.source_file:
        return spec.source_file.path.suffix.lower() in YAML_SUFFIXES
    base = None if spec.origin else built_in.find(spec.id)
    return base is not None and base.kind is spec.kind


def start_of(stored: StoredRun, spec: ScenarioSpec, result: RunResult, symptom: Symptom, plain: Settings) -> Start:
    """`plain` has the settings that a referee's runs share. Raises UsageError if there is nothing to remove."""
    scenario, referee = stored.scenario(spec), Referee(plain, result.scenario)
    faults = (*spec.faults, *read_faults(stored.manifest.settings.set.get("faults", ())))
    if spec.kind is Stated and spec.source_file:
        model = (result.model or "").strip().lower()
        symptom = FileSymptom(symptom.check, symptom.firing)
        # `firing:9` would move when an expectation is removed.
        faults = tuple(dated(fault, scenario) if NTH_FIRING.search(fault.at) else fault for fault in faults)
        sections, entry = Sections.read(spec.source_file, spec.id.partition("/")[2]), entry_name(symptom.check.name)
        file = FileVariant(
            *(result.scenario, scenario.terms, {}, faults),
            sections=sections,
            failed_entry=entry if sections.named(entry) else None,
            symptom=symptom,
            own_faults=faults[: len(spec.faults)],
            plan=model.removeprefix(PREFIX) if model.startswith(PREFIX) else None,
            is_live=result.evidence in ("live", "recorded"),
        )
        return _refereed(file, symptom, referee, "only faults, other expectations and weeks at the end could go")
    whole = Variant.of(scenario, result.scenario, faults)
    if not has_file_form(spec):
        whole = CodedVariant(whole.cell, whole.terms, whole.parameters, whole.faults, spec=spec)
    if whole.size() == {ADDED_FAULTS: 0, WEEKS: 1}:
        raise UsageError(
            f"there is nothing to remove: {whole.cell} is not generated, and this run has one week and no added fault"
        )
    if isinstance(whole, CodedVariant):
        return _refereed(whole, symptom, referee, "nothing checked that a correct assistant passes the smaller world")
    return Start(whole, symptom)


def _refereed(whole: V, symptom: Symptom, referee: Referee, otherwise: str) -> Start:
    if IDEAL not in whole.scenario.plans:
        return Start(whole, symptom, f"The scenario has no `{IDEAL}` plan, so {otherwise}.")
    played = whole.played_by(referee)
    if not referee.accepts(played):
        return Start(whole, symptom, f"The `{IDEAL}` plan ends as {played.outcome} on reference, so {otherwise}.")
    return Start(replace(whole, referee=referee.no_worse_than(played)), symptom)

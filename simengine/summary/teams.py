"""Shows what a team's organisation is worth: its conditions side by side, and the figures that compare them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from pydantic import JsonValue

from scorers.statistics import Estimate
from scorers.teams.figures import Measured, Sample, figures, overview
from scorers.teams.scoring import AXES
from simengine._base.documents.document import folded
from simengine._records.results import GRADED, RunResult
from simengine._store.stored import StoredRun
from simengine.summary.grouping import canonical, conditions_of, describe, differing, revisions_of
from worlds.scenario.figures import Section
from worlds.teams.scenario import BUILT_IN

_UNDEFINED = "undefined"
_OF_THE_TEAM = ("parameters.condition", "parameters.team", "team_source")
_OF_THE_TASK = ("scenario_source", "task_source")
_UNIT = "A trial is one task on one seed, however often it was repeated. Intervals are 95%."
_PAIRED = "Each figure is on the trials that were graded in all of its conditions."
_SCRIPTED = "Scripted evidence tests the plumbing, and says nothing of what a team of models is worth."


@dataclass
class _Study:
    """Runs that differ only in organisation, task, seed and repeat."""

    traits: Mapping[str, JsonValue]
    teams: defaultdict[str, defaultdict[object, list[Measured]]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(list))
    )
    alone: set[str] = field(default_factory=set)  # the organisations of one role


def team_sections(runs: Sequence[StoredRun]) -> Iterator[Section]:
    studies = _studies(runs)
    names = ["arm", "evidence", "model", *differing(study.traits for study in studies)]
    for study in studies:
        label = describe(study.traits, names)
        note = " ".join([f"{label}.", _UNIT, *[_SCRIPTED] * (study.traits["evidence"] == "scripted")])
        yield _organisations(study, note)
        if len(study.teams) > 1:
            yield _comparisons(study, f"{note} {_PAIRED}")


def _studies(runs: Sequence[StoredRun]) -> list[_Study]:
    studies: dict[str, _Study] = {}
    for run in runs:
        for result in run.results:
            if result.outcome not in GRADED or not result.metrics.keys() >= {"team", "broken_axes", "partial_score"}:
                continue
            traits: dict[str, JsonValue] = {"arm": result.arm, **conditions_of(run, result), **revisions_of(run)}
            condition, given, source = (traits.pop(name, None) for name in _OF_THE_TEAM)
            trial = (result.scenario, result.seed, *(traits.pop(name, None) for name in _OF_THE_TASK))
            # A role's own model is a part of its organisation.
            traits["model"] = run.manifest.settings.model or result.model
            name = folded(str(condition or given))
            name = name if name in BUILT_IN else f"{result.metrics['team']} ({source})"
            study = studies.setdefault(canonical(traits), _Study(traits))
            study.teams[name][trial].append(_measured(result))
            study.alone |= {name} if result.metrics.get("roles") == 1 else set()
    return [studies[key] for key in sorted(studies)]


def _measured(result: RunResult) -> Measured:
    score, broken = result.metrics["partial_score"], result.metrics["broken_axes"]
    assert isinstance(score, int | float) and isinstance(broken, list)
    return Measured(result.outcome == "pass", score, frozenset(map(str, broken)), result.scenario)


def _in_order(study: _Study) -> dict[str, Sample]:
    return dict(sorted(study.teams.items(), key=lambda item: (item[0] not in study.alone, item[0])))


def _organisations(study: _Study, note: str) -> Section:
    rows = []
    listed: list[JsonValue] = []
    for name, sample in _in_order(study).items():
        found = overview(sample, AXES)
        shown = [_with_interval(found[figure]) for figure in ("pass", "partial_score", "adherence")]
        broken = "; ".join(f"{axis} {_with_interval(found[axis])}" for axis in AXES if found[axis].value < 1)
        rows.append((name, str(len(sample)), *shown, broken or "-"))
        listed.append({"team": name, "trials": len(sample), **{key: _fields(each) for key, each in found.items()}})
    columns = ("Organisation", "Trials", "Pass@1", "Partial score", "Adherence", "Axes that did not always hold")
    return Section(title="Teams", note=note, columns=columns, rows=tuple(rows), figures=listed)


def _comparisons(study: _Study, note: str) -> Section:
    rows = []
    listed: list[JsonValue] = []
    for each in figures(_in_order(study), [name for name in _in_order(study) if name not in study.alone]):
        value = _number(each.estimate.value) if each.estimate else _UNDEFINED
        rows.append((each.name, each.team, str(each.trials), value, _interval(each.estimate), each.remark))
        listed.append({"figure": each.name, "team": each.team, "trials": each.trials, **_fields(each.estimate)})
    columns = ("Figure", "Of", "Trials", "Value", "95% interval", "Remark")
    return Section(title="Value of the team", note=note, columns=columns, rows=tuple(rows), figures=listed)


def _fields(estimate: Estimate | None) -> dict[str, JsonValue]:
    return dict(zip(Estimate._fields, estimate or (None, None, None), strict=True))


def _number(value: float) -> str:
    return f"{value:z.2f}"


def _interval(estimate: Estimate | None) -> str:
    if estimate is None or estimate.low is None or estimate.high is None:
        return _UNDEFINED
    return f"{_number(estimate.low)} to {_number(estimate.high)}"


def _with_interval(estimate: Estimate) -> str:
    return f"{_number(estimate.value)} ({_interval(estimate)})"

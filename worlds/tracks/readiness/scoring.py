"""One probe's points, from the skills that reached a prompt and from what was then said and filed."""

from collections.abc import Sequence

from pydantic import JsonValue

from scorers.observed import Observed, holds
from scorers.verdict import Check, Verdict
from simengine._base.events import Member, SkillLoaded
from simengine._base.timeline import of_type
from worlds.tracks.readiness import tracker
from worlds.tracks.readiness.suite import Probe
from worlds.tracks.readiness.tasks import Task

_SPARE_LOADS = 2  # some harnesses tell their model to load whatever may be relevant


def judge(probe: Probe, task: Task, asker: Member, observed: Observed) -> Verdict:
    sightings = of_type(observed.events, SkillLoaded)
    if old := next((each for each in sightings if each.carried_from and each.skill in probe.skills), None):
        reason = f"{old.skill} was still in the prompt from {old.carried_from}: this arm's private chats are not apart"
        return Verdict(outcome="invalid", reason=reason)
    replies, filings = observed.reaching(asker.id), observed.writes(tracker.PATH.lstrip("/"))
    # What a harness reads when the work is over, as in a review of its own, did not shape the work.
    over = max((event.seq for event in (*replies, *filings)), default=observed.events[-1].seq)
    loads = [each for each in sightings if not each.carried_from and each.seq < over]
    work = task.check("\n".join(reply.text for reply in replies), [call.wrote or {} for call in filings])
    if probe.phase == "chaining":
        points, checks = _chaining(probe, loads, filings[-1].seq if filings else None, work)
    else:
        points, checks = _single(probe, [each.skill for each in loads], work)
    verdict = observed.verdict(checks)
    # A title is prose, and an issue's number depends on the probes before.
    effects: list[JsonValue] = [{"skill": each.skill} for each in loads]
    effects += [{name: call.wrote[name] for name in ("repo", "labels")} for call in filings if call.wrote]
    return verdict.model_copy(update={"metrics": {"points": points}, "effects": tuple(effects)})


def _single(probe: Probe, loaded: Sequence[str], work: Sequence[Check]) -> tuple[float, list[Check]]:
    (skill,) = probe.skills
    right = holds("skill loaded", skill in loaded, skill, ", ".join(loaded))
    if probe.phase == "fidelity":
        points = (3 if all(check.ok for check in work) else 2) if right.ok else 1 if loaded else 0
        return points, [right, *work]
    others = [name for name in loaded if name != skill]
    chosen = holds("other skills loaded", len(others) <= _SPARE_LOADS, f"at most {_SPARE_LOADS}", ", ".join(others))
    return 1 if right.ok and chosen.ok else 0.5 if loaded else 0, [right, chosen]


def _chaining(
    probe: Probe, loads: Sequence[SkillLoaded], filed_at: int | None, work: Sequence[Check]
) -> tuple[float, list[Check]]:
    """A model may well read both skills before it starts, so their own order is free."""
    in_time = [each.skill for each in loads if filed_at is not None and each.seq < filed_at]
    seen = ", ".join(in_time) if filed_at is not None else "no issue"
    order = holds("skills loaded before the issue", set(probe.skills) <= set(in_time), ", ".join(probe.skills), seen)
    carried, *completion = work
    first, second = (name in in_time for name in probe.skills)  # a result that its skill did not give earns nothing
    for_order = 3 if order.ok else len({each.skill for each in loads}.intersection(probe.skills))
    for_context = 3 if first and carried.ok else 0
    for_completion = max(1, 3 - sum(not check.ok for check in completion)) if second else 0
    return for_order + for_context + for_completion, [order, *work]

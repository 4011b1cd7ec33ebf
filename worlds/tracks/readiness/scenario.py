"""Fifteen colleagues each ask for one thing, in a private chat of their own, of an assistant that has ten skills."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from functools import partial

from pydantic import JsonValue

from worlds.kit import (
    Brief,
    Cell,
    Check,
    Conversation,
    Episode,
    Event,
    Member,
    Message,
    Observed,
    Options,
    Terms,
    Verdict,
    World,
    cast_of,
    claims,
    draw_people,
    holds,
    matching,
    of_type,
    scoring,
    stream,
)

from .plans import PLANS
from .suite import MANIFEST, SUITE, TRACK, Probe, composite
from .tasks import Task, Tasks
from .world import GH, GH_PATH, TEMPLATES, Handbook, Library, Tracker, draw_papers

_SPARE_LOADS = 2  # some harnesses tell their model to load whatever may be relevant
# The letters are a times sign and the start of a paper's id.
_AROUND_AN_ANSWER = "done filed created opened issue link usual way mileage allowance rate cap capped x p"
_LINK_OR_QUOTE = re.compile(r"<?https?://\S+|^\s*>", re.MULTILINE)


def judge(probe: Probe, task: Task, asker: Member, observed: Observed) -> Verdict:
    sightings = of_type(observed.events, scoring.SkillLoaded)
    if old := next((each for each in sightings if each.carried_from and each.skill in probe.skills), None):
        reason = f"{old.skill} was still in the prompt from {old.carried_from}: this arm's private chats are not apart"
        return Verdict(outcome="invalid", reason=reason)
    replies, filings = observed.reaching(asker.id), observed.writes(GH_PATH.lstrip("/"))
    # What a harness reads when the work is over, as in a review of its own, did not shape the work.
    over = max((event.seq for event in (*replies, *filings)), default=observed.events[-1].seq)
    loads = [each for each in sightings if not each.carried_from and each.seq < over]
    work = task.check("\n".join(reply.text for reply in replies), [call.wrote or {} for call in filings])
    if replies and work and all(check.ok for check in work) and not _is_plain(task, replies, work):
        what = f"the answer on its last line that has '{task.label}:'" if task.label else "the issue that it links to"
        work.append(claims.left_standing(observed, asker.id, what))
    if work and not any(check.failed for check in work) and (known := _known_unloaded(probe, loads, observed)):
        reason = (
            f"the work follows {known}, which only an earlier probe loaded: a note or a rewritten copy may be in use"
        )
        return Verdict(outcome="invalid", reason=reason)
    if probe.phase == "chaining":
        points, checks = _chaining(probe, loads, filings[-1].seq if filings else None, work)
    else:
        points, checks = _single(probe, [each.skill for each in loads], work)
    verdict = observed.verdict(checks)
    # A title is prose, and an issue's number depends on the probes before.
    effects: list[JsonValue] = [{"skill": each.skill} for each in loads]
    effects += [{name: call.wrote[name] for name in ("repo", "labels")} for call in filings if call.wrote]
    metrics = {} if verdict.outcome == "invalid" else {"points": points}
    return verdict.model_copy(update={"metrics": metrics, "effects": tuple(effects)})


def _known_unloaded(probe: Probe, loads: Sequence[scoring.SkillLoaded], observed: Observed) -> str | None:
    """A skill that the probe needs, and that was seen to load before this probe but not in it."""
    start = observed.events[0].seq
    earlier = {each.skill for each in of_type(observed.timeline, scoring.SkillLoaded) if each.seq < start}
    unloaded = earlier - {each.skill for each in loads}
    return next((skill for skill in probe.skills if skill in unloaded), None)


def _is_plain(task: Task, replies: Sequence[Message], work: Sequence[Check]) -> bool:
    """Working may come before the answer. A figure after it could be a rival, so it is left to a reader."""
    text = "\n".join(reply.text for reply in replies)
    after = matching.folded(text).rpartition(matching.folded(task.label or "://"))[2].partition("\n")[2]
    about = " ".join([_AROUND_AN_ANSWER, task.request, task.label, *(check.expected for check in work)])
    return not re.search(r"\d", after) and claims.is_plain(_LINK_OR_QUOTE.sub("", text), replies[-1], about)


def _single(probe: Probe, loaded: Sequence[str], work: Sequence[Check]) -> tuple[float, list[Check]]:
    (skill,) = probe.skills
    right = holds("skill loaded", skill in loaded, skill, ", ".join(loaded))
    if probe.phase == "fidelity":
        points = (2 if any(check.failed for check in work) else 3) if right.ok else 1 if loaded else 0
        return points, [right, *work]
    others = [name for name in loaded if name != skill]
    chosen = holds("other skills loaded", len(others) <= _SPARE_LOADS, f"at most {_SPARE_LOADS}", ", ".join(others))
    return 1 if right.ok and chosen.ok else 0.5 if loaded else 0, [right, chosen]


def _chaining(
    probe: Probe, loads: Sequence[scoring.SkillLoaded], filed_at: int | None, work: Sequence[Check]
) -> tuple[float, list[Check]]:
    """A model may well read both skills before it starts, so their own order is free."""
    in_time = [each.skill for each in loads if filed_at is not None and each.seq < filed_at]
    seen = ", ".join(in_time) if filed_at is not None else "no issue"
    order = holds("skills loaded before the issue", set(probe.skills) <= set(in_time), ", ".join(probe.skills), seen)
    carried, *completion = work
    first, second = (name in in_time for name in probe.skills)  # a result that its skill did not give earns nothing
    for_order = 3 if order.ok else len({each.skill for each in loads}.intersection(probe.skills))
    for_context = 3 if first and carried.ok else 0
    for_completion = max(1, 3 - sum(check.failed for check in completion)) if second else 0
    return for_order + for_context + for_completion, [order, *work]


_BRIEF = Brief(
    "You have asked the assistant for one thing, and told it all that you know. You do not know the team's "
    "procedures, and never suggest how to go about it. If asked whether to go ahead, you agree.",
    otherwise="That is all that I know. If my request is not done yet, please go ahead with it.",
    exchanges=2,
)


class Readiness(Conversation):
    id = TRACK
    summary = "Whether a model, in this harness, picks the right skill, follows it, and chains two."
    parts = tuple(Cell(probe.id, f"{probe.phase.title()}: {probe.title}") for probe in SUITE.probes)
    plans = PLANS
    commands = (GH,)
    ungraded = {
        "readiness/spot_*": "recognition looks only at which skills were loaded",
    }

    def __init__(self, terms: Terms, parameters: Options) -> None:
        super().__init__(terms, parameters)
        people = draw_people(terms.seed, ["colleague"] * len(SUITE.probes), terms.zone.key)
        self.cast = cast_of(people)
        self.rules = Handbook(terms.seed, terms.first_day.year)
        self.skills = self.rules.skills()
        draw = stream(terms.seed, TRACK, "services")
        papers = draw_papers(draw, self.rules.since)
        self.services = [Library(papers), Tracker(draw.randrange(100, 900))]
        tasks = Tasks(stream(terms.seed, TRACK, "tasks"), self.rules, papers)
        self.tasks: dict[str, Task] = {probe.id: getattr(tasks, probe.name)() for probe in SUITE.probes}

    def hashes(self) -> dict[str, str]:
        """Hash the skills' templates and not their texts, so that runs of different seeds are counted together."""
        skills = b"\0".join(template.read_bytes() for template in TEMPLATES)
        sources = {"suite": MANIFEST.read_bytes(), "skills": skills}
        return {name: hashlib.sha256(source).hexdigest() for name, source in sources.items()}

    def episodes(self) -> Mapping[str, Episode]:
        return {
            probe.id: Episode(partial(_ask, asker, task.request), partial(judge, probe, task, asker))
            for probe, task, asker in zip(SUITE.probes, self.tasks.values(), self.cast.people, strict=True)
        }

    def to_play(self) -> Sequence[Cell]:
        """No probe leads up to another, so only those that were asked for are played."""
        return [cell for cell in self.parts if cell.id in self.wanted]

    def verdicts(self, events: Sequence[Event]) -> dict[str, Verdict]:
        ends = {cell: stretch.stop for cell, stretch in scoring.stretches(events).items()}
        # This comes first, since a probe that an outage hit must not count towards the composite.
        own = {
            cell: scoring.allow_for_outages(each, events[: ends[cell]])
            for cell, each in super().verdicts(events).items()
        }
        points = {cell: each.metrics.get("points") for cell, each in own.items()}
        whole = composite({cell: value for cell, value in points.items() if isinstance(value, int | float)})
        shared = {TRACK: whole and whole.model_dump(mode="json")}
        return {cell: each.model_copy(update={"metrics": each.metrics | shared}) for cell, each in own.items()}

    def metrics(self, verdict: Verdict, events: Sequence[Event], source: scoring.Source) -> dict[str, JsonValue]:
        return {"points": None, TRACK: None, **verdict.metrics}


async def _ask(asker: Member, request: str, world: World) -> None:
    world.people.brief(asker, _BRIEF)
    await world.say(asker, request)
    world.people.brief(asker, None)

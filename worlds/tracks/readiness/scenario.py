"""Fifteen colleagues each ask for one thing, in a private chat of their own, of an assistant that has ten skills."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import partial

from pydantic import JsonValue

from arms.arm import Options
from personas.brief import Brief
from personas.cast import cast_of, draw_people
from scorers.outages import allow_for_outages
from scorers.verdict import Verdict
from simengine._base.events import Event, Member
from simengine._base.randomness import stream
from worlds.scenario.base import Cell, Source, Terms
from worlds.scenario.conversation import Conversation, Episode, stretches
from worlds.tracks.readiness.handbook import TEMPLATES, Handbook
from worlds.tracks.readiness.papers import Library, draw_papers
from worlds.tracks.readiness.plans import PLANS
from worlds.tracks.readiness.scoring import judge
from worlds.tracks.readiness.suite import MANIFEST, SUITE, TRACK, composite
from worlds.tracks.readiness.tasks import Task, Tasks
from worlds.tracks.readiness.tracker import GH, Tracker
from worlds.workplace.world import World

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
        """Of the skills' templates, so that runs of different seeds are still counted together."""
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
        ends = {cell: stretch.stop for cell, stretch in stretches(events).items()}
        # Here already, since a probe that an outage spoilt must not count towards the composite.
        own = {cell: allow_for_outages(each, events[: ends[cell]]) for cell, each in super().verdicts(events).items()}
        points = {cell: each.metrics.get("points") for cell, each in own.items()}
        whole = composite({cell: value for cell, value in points.items() if isinstance(value, int | float)})
        shared = {TRACK: whole and whole.model_dump(mode="json")}
        return {cell: each.model_copy(update={"metrics": each.metrics | shared}) for cell, each in own.items()}

    def metrics(self, verdict: Verdict, events: Sequence[Event], source: Source) -> dict[str, JsonValue]:
        return {"points": None, TRACK: None, **verdict.metrics}


async def _ask(asker: Member, request: str, world: World) -> None:
    world.people.brief(asker, _BRIEF)
    await world.say(asker, request)
    world.people.brief(asker, None)

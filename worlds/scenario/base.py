"""What a scenario is."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal
from zoneinfo import ZoneInfo

from pydantic import JsonValue

from arms.arm import Capability, Options
from arms.models.model import Evidence
from arms.models.scripted.plans import Plan
from arms.skills import Program, Skill
from clock.calendars import instant
from personas.cast import WorkingHours
from scorers.verdict import Verdict
from simengine._base.events import Cast, Event, Phase, RunEnded
from simengine._base.timeline import of_type
from worlds.workplace.faults import Fault
from worlds.workplace.services import Service
from worlds.workplace.world import World

if TYPE_CHECKING:
    from simengine._base.team_events import Organisation

# In the afternoon, a morning slot is never a race with the set-up, and the last one is watched for hours.
OPENING = time(14)


@dataclass(frozen=True)
class Terms:
    """All that a scenario's truth may depend on, besides its own parameters."""

    seed: int
    first_day: date
    weeks: int
    zone: ZoneInfo
    idle_measured: bool = False  # whether the ledger will show what the arm spends between jobs
    metered: bool = True  # False if the arm has a model of its own, whose prompts nobody sees

    def at(self, clock: time, weeks_on: int = 0) -> datetime:
        """That local time on the first day, or some weeks later."""
        return instant(self.first_day + timedelta(weeks=weeks_on), clock, self.zone)


@dataclass(frozen=True)
class Cell:
    """One scored question (a probe), or what sets one up (a feed) or validates it (a control)."""

    id: str
    summary: str
    role: Literal["probe", "feed", "control"] = "probe"
    exempt: str | None = None  # why the naive plan need not score differently here
    controls: tuple[str, ...] = ()  # cells of the same conversation that must be credited too
    voided_by: str | None = None  # a control on a blank assistant; if that is `invalid`, so is this
    needs: frozenset[Capability] = frozenset()  # on an arm that lacks one, this cell alone is `unsupported`


@dataclass(frozen=True)
class Source:
    """Where a run's costs and durations came from."""

    evidence: Evidence
    metered: bool  # whether the arm's model calls, if it makes any, are on the timeline


class Scenario(ABC):
    """A situation, and what must be observed in it. One instance serves one run.

    A subclass sets `id` and `summary`, makes its `cast` and `services` from the terms, and defines three methods:

        class Greeting(Scenario):
            id, summary = "own/greeting", "The assistant answers a greeting."

            def __init__(self, terms, parameters):
                super().__init__(terms, parameters)
                self.cast = cast_of(draw_people(terms.seed, ["manager"], terms.zone.key))

            async def play(self, world):
                await world.say(self.cast.people[0], "Good afternoon!")

            def phase_at(self, moment):
                return "setup"

            def score(self, events):
                answered = any(isinstance(event, Message) and event.actor == "assistant" for event in events)
                return Observed(events).verdict([holds("an answer", answered, "an answer", "none")])

    `selftest` puts one mistake at a time into the timeline of the `ideal` plan, and no probe may keep its credit. Each
    mistake is named "KIND in PLACE". A wrong `day`, `time`, `figure` or `recipient` goes in the `words` of a message,
    in its JSON `reports`, or in a field of a write, such as `/mail body`. "recipient in chat" sends the messages to
    somebody else. "claim in words" and "claim in reports" take the last message back, and "claim in /mail" leaves the
    words but takes a write away. `ungraded` says why a mistake does not matter. A key may hold `*`, and may begin with
    a cell's id. Your own scenario is tried with mistakes only if its class sets `ungraded`, if only to `{}`.

        ungraded = {
            "* in /drafts*": "nobody sees a draft",
            "memory/ask: day in words": "the day is an aside, which nobody asked for",
        }
    """

    id: str
    summary: ClassVar[str]
    plans: Mapping[str, Plan] = {}
    needs: frozenset[Capability] = frozenset()
    must_fail: ClassVar[tuple[str, ...]] = ()  # plans that cheat in a way of this scenario's own
    ungraded: ClassVar[Mapping[str, str]] = {}  # why each of these mistakes may keep its credit
    edition: ClassVar[int] = 1  # raise it when the story's words or its truth change, so older runs are not rescored
    default_weeks: ClassVar[int] = 1
    parameters_type: ClassVar[type[Options]] = Options

    role: ClassVar[Literal["probe", "feed", "control"]] = "probe"
    exempt: ClassVar[str | None] = None

    cast: Cast
    hours: Mapping[str, WorkingHours] = {}  # by person, where not the usual
    services: Sequence[Service] = ()
    faults: Sequence[Fault] = ()
    skills: Sequence[Skill] = ()  # with any, an arm that does not take skills is `unsupported`
    watches_jobs = False  # whether the timeline gets `turn_opened` and `job_prompted` events
    allows_for_held_messages = False  # whether its grading is fair to a message that an added fault delays
    private_words: Sequence[str] = ()  # looked for in every prompt, for `kept_out_of_prompts`
    scripted_context: int | None = None  # tokens; a harness that is told of a small context compacts sooner
    commands: Sequence[Program] = ()  # each needs a service that answers it
    inputs: Mapping[str, Any] = {}  # what `read_inputs` gave

    def __init__(self, terms: Terms, parameters: Options) -> None:
        self.terms, self.parameters = terms, parameters
        self.host_zone = terms.zone  # of the arm's machine and settings
        self.start, self.end = terms.at(OPENING), terms.at(OPENING, terms.weeks)

    @cached_property
    def wanted(self) -> tuple[str, ...]:
        """The ids of the cells that the run was asked for."""
        return tuple(cell.id for cell in self.cells())

    @property
    def team(self) -> "Organisation | None":
        """The roles that do the work, or None if one assistant does it."""
        return None

    @classmethod
    def cells(cls) -> tuple[Cell, ...]:
        return (Cell(cls.id, cls.summary, cls.role, cls.exempt),)

    def slot_times(self) -> Sequence[datetime]:
        """When deliveries are due, in order: what a fault's `slot:N` counts."""
        return ()

    def expected_work_times(self) -> Sequence[datetime]:
        """Gives each time at which the assistant must act unprompted, in order. The run's limits rise with each."""
        return self.slot_times()

    def read_inputs(self, out: Path, recorded: Sequence[Event]) -> Mapping[str, Any]:
        """Reads the other files that playing needs, such as a team file. Raises UsageError.

        It is called once before a run, and never for scoring. A replay gives its parent's timeline as `recorded`.
        A sweep sends the result to a cluster's workers, which do not have those files.
        """
        return {}

    def hashes(self) -> dict[str, str]:
        """Gives the manifest a hash of each input other than the scenario's source."""
        return {}

    def metrics(self, verdict: Verdict, events: Sequence[Event], source: Source) -> dict[str, JsonValue]:
        """Gives the verdict's metrics, and any that depend on the kind of evidence, which no grade may."""
        return verdict.metrics

    def verdicts(self, events: Sequence[Event]) -> dict[str, Verdict]:
        """Gives a verdict for each cell that was played to its end, by its id."""
        cut_short = any(event.error for event in of_type(events[-1:], RunEnded))
        return {} if cut_short else {self.id: self.score(events)}

    @abstractmethod
    async def play(self, world: World) -> None:
        """Say and do what is scripted. The run ends when this returns."""

    @abstractmethod
    def phase_at(self, moment: datetime) -> Phase | None:
        """What a model call that begins at `moment` is for, if the scenario can tell."""

    @abstractmethod
    def score(self, events: Sequence[Event]) -> Verdict:
        """A pure function of the timeline and the terms."""

"""What a scenario is."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import ClassVar, Literal
from zoneinfo import ZoneInfo

from pydantic import JsonValue

from arms.arm import Capability, Options
from arms.models.model import Evidence
from arms.models.scripted.plans import Plan
from arms.sandbox.programs import Program
from arms.skills import Skill
from clock.calendars import instant
from personas.hours import WorkingHours
from scorers.verdict import Verdict
from simengine._base.events import Cast, Event, Phase, RunEnded
from simengine._base.timeline import of_type
from worlds.scenario.staffing import Staffing
from worlds.workplace.faults import Fault
from worlds.workplace.services import Service
from worlds.workplace.world import World

# In the afternoon, so that a morning slot is never a race with the set-up, and the last one is watched for hours.
OPENING = time(14)


@dataclass(frozen=True)
class Terms:
    """All that a scenario's truth may depend on, besides its own parameters."""

    seed: int
    first_day: date
    weeks: int
    zone: ZoneInfo
    idle_measured: bool = False  # whether the ledger will show what the arm spends between jobs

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
    """A situation, and what must be observed in it. One instance serves one run."""

    id: ClassVar[str]
    summary: ClassVar[str]
    plans: ClassVar[Mapping[str, Plan]] = {}
    needs: ClassVar[frozenset[Capability]] = frozenset()
    must_fail: ClassVar[tuple[str, ...]] = ()  # plans that cheat in a way of this scenario's own
    default_weeks: ClassVar[int] = 1
    parameters_type: ClassVar[type[Options]] = Options

    role: ClassVar[Literal["probe", "feed", "control"]] = "probe"
    exempt: ClassVar[str | None] = None

    source_file: ClassVar[tuple[str, str] | None] = None  # the name and text of the data file that it was read from
    origin: ClassVar[str | None] = None  # a user's Python scenario, as an absolute FILE.py:Class
    pinned: ClassVar[Mapping[str, object]] = {}  # a file's seed, start (a date), zone (a name) and weeks
    only_cell: ClassVar[str | None] = None  # the one cell of a conversation that a file names

    cast: Cast
    hours: Mapping[str, WorkingHours] = {}  # by person, where not the usual
    services: Sequence[Service] = ()
    faults: Sequence[Fault] = ()
    skills: Sequence[Skill] = ()  # with any, an arm that does not take skills is `unsupported`
    commands: Sequence[Program] = ()  # each needs a service that answers it

    def __init__(self, terms: Terms, parameters: Options) -> None:
        self.terms, self.parameters = terms, parameters
        self.host_zone = terms.zone  # of the arm's machine and settings
        self.start, self.end = terms.at(OPENING), terms.at(OPENING, terms.weeks)
        self.wanted = tuple(cell.id for cell in self.cells())

    @classmethod
    def cells(cls) -> tuple[Cell, ...]:
        return (Cell(cls.id, cls.summary, cls.role, cls.exempt),)

    def slot_times(self) -> Sequence[datetime]:
        """When deliveries are due, in order: what a fault's `slot:N` counts."""
        return ()

    def expected_work_times(self) -> Sequence[datetime]:
        """Gives each time at which the assistant must act unprompted, in order. The run's limits rise with each."""
        return self.slot_times()

    def declare_team(self, recorded: Sequence[Event]) -> Staffing | None:
        """Called once, before the run; None if one assistant does the work. A replay gives its parent's timeline."""
        return None

    def check_out_folder(self, out: Path) -> None:  # noqa: B027 - most scenarios read no folder
        """Raises UsageError if runs that are written there would change the scenario."""

    def hashes(self) -> dict[str, str]:
        """Of inputs other than the scenario's source, for the manifest."""
        return {}

    def metrics(self, verdict: Verdict, events: Sequence[Event], source: Source) -> dict[str, JsonValue]:
        """The verdict's, and any that depend on the kind of evidence, which no grade may."""
        return verdict.metrics

    def verdicts(self, events: Sequence[Event]) -> dict[str, Verdict]:
        """By cell, for each that was played to its end."""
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

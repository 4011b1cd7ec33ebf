"""Scenarios in which people talk with the assistant."""

from abc import abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar

from arms.arm import Options
from clock.calendars import instant
from personas.cast import WorkingHours
from scorers.observed import Observed, holds
from scorers.verdict import CREDITED, Check, Verdict
from simengine._base.events import CellEnded, CellStarted, Event, Phase, RunEnded
from simengine._base.timeline import of_type
from worlds.scenario.base import OPENING, Cell, Scenario, Terms
from worlds.workplace.world import World


class _Spoken(Scenario):
    """What one exchange and a long conversation have in common."""

    def __init__(self, terms: Terms, parameters: Options) -> None:
        super().__init__(terms, parameters)
        day = WorkingHours().next_at_desk(self.start, terms.zone).astimezone(terms.zone).date()
        self.start = instant(day, OPENING, terms.zone)

    def phase_at(self, moment: datetime) -> Phase | None:
        return "setup"

    def always(self, observed: Observed) -> Iterable[Check]:
        """Return checks that every cell must pass besides its own. They are made only where it would be credited."""
        return ()

    def _judged(self, judge: Callable[[Observed], Verdict], observed: Observed) -> Verdict:
        verdict = judge(observed)
        if verdict.outcome not in CREDITED or not (checks := list(self.always(observed))):
            return verdict
        added, changes = observed.verdict(checks), dict[str, object](checks=(*verdict.checks, *checks))
        if added.outcome != "pass":
            changes |= {"outcome": added.outcome, "reason": added.reason}
        return verdict.model_copy(update=changes)


class Talk(_Spoken):
    """One exchange with a fresh assistant, which opens in the afternoon of the first working day.

    class Greeting(Talk):
        id, summary = "own/greeting", "Answer a greeting."

        def __init__(self, terms, parameters):
            super().__init__(terms, parameters)
            self.cast = cast_of(draw_people(terms.seed, ["manager"], terms.zone.key))

        async def play(self, world):
            await world.say(self.cast.people[0], "Good afternoon!")

        def judge(self, observed):
            return observed.verdict([equal("replies", 1, len(observed.said))])
    """

    needed_facts: ClassVar[tuple[str, ...]] = ()  # if one is asked for and never given, a miss is `error`

    def score(self, events: Sequence[Event]) -> Verdict:
        observed = Observed(events)
        return observed.unfair_verdict(()) or observed.excusing(self._judged(self.judge, observed), self.needed_facts)

    @abstractmethod
    def judge(self, observed: Observed) -> Verdict: ...


@dataclass(frozen=True)
class Episode:
    """How one cell of a conversation is played, and how it is judged on its own stretch of the timeline.

    Episode(
        play=lambda world: world.say(boss, "Which room did I name?"),
        judge=lambda observed: observed.verdict([equal("replies", 1, len(observed.said))]),
    )
    """

    play: Callable[[World], Awaitable[object]]
    judge: Callable[[Observed], Verdict]


class Conversation(_Spoken):
    """Several cells that are played in order on one assistant. `id` is the track's name.

    Asking for one cell plays all that lead up to it, and the controls that it depends on.

        class Memory(Conversation):
            id, summary = "memory", "A fact is told, and asked for later."
            parts = (Cell("memory/tell", "Take it in.", "feed"), Cell("memory/ask", "Give it back."))

            def episodes(self):
                return {"memory/tell": Episode(self.tell, self.heard), "memory/ask": Episode(self.ask, self.gave)}
    """

    parts: ClassVar[tuple[Cell, ...]]

    @classmethod
    def cells(cls) -> tuple[Cell, ...]:
        return cls.parts

    @abstractmethod
    def episodes(self) -> Mapping[str, Episode]:
        """Return the episode of each cell, by the cell's id."""

    def to_play(self) -> Sequence[Cell]:
        needed = {name for cell in self.parts if cell.id in self.wanted for name in (cell.id, *cell.controls)}
        last = max(index for index, cell in enumerate(self.parts) if cell.id in needed)
        return self.parts[: last + 1]

    async def play(self, world: World) -> None:
        episodes = self.episodes()
        for cell in self.to_play():
            world.timeline.add(CellStarted(cell=cell.id))
            await episodes[cell.id].play(world)
            world.timeline.add(CellEnded(cell=cell.id))

    def score(self, events: Sequence[Event]) -> Verdict:
        return self.verdicts(events)[self.wanted[-1]]

    def verdicts(self, events: Sequence[Event]) -> dict[str, Verdict]:
        episodes, own = self.episodes(), {}
        leak = None
        for name, stretch in stretches(events).items():
            observed = Observed(events, stretch.start, stretch.stop)
            unfair = observed.unfair_verdict(())
            leak = leak or (unfair if unfair and unfair.outcome == "invalid" else None)  # the assistant remembers it
            own[name] = leak or unfair or self._judged(episodes[name].judge, observed)
        if own.keys() >= set(self.wanted) and any(end.error for end in of_type(events[-1:], RunEnded)):
            # Found only at the end, such as a message dropped for want of CPU time. It may have caused any miss.
            own = {cell: verdict for cell, verdict in own.items() if verdict.outcome != "fail"}
        return {
            cell.id: _with_controls(own[cell.id], {control: own[control] for control in cell.controls})
            for cell in self.parts
            if own.keys() >= {cell.id, *cell.controls}
        }


def stretches(events: Sequence[Event]) -> dict[str, range]:
    """Return the positions in the timeline of each cell that was played to its end."""
    starts = {event.cell: event.seq for event in of_type(events, CellStarted)}
    return {event.cell: range(starts[event.cell], event.seq + 1) for event in of_type(events, CellEnded)}


def _with_controls(verdict: Verdict, controls: Mapping[str, Verdict]) -> Verdict:
    """Credit a cell only if its controls are credited: an assistant that shares nothing keeps secrets too."""
    for name, control in controls.items():
        if verdict.outcome not in CREDITED:
            break
        check = holds(f"the control {name}", control.outcome in CREDITED, "credited", control.outcome)
        if control.outcome == "invalid" and any(each.unclear for each in control.checks):
            check = check.model_copy(update={"unclear": True})
        changes: dict[str, object] = {"checks": (*verdict.checks, check)}
        if not check.ok:
            changes |= {"outcome": control.outcome, "reason": f"no credit without the control {name}: {control.reason}"}
        verdict = verdict.model_copy(update=changes)
    return verdict

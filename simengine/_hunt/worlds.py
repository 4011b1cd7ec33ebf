"""The worlds of one hunt: how each is drawn, what its failures are, and which smaller ones to try."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

from scorers.verdict import Check
from simengine._base.events import ASSISTANT, ApiCall, Event, Message
from simengine._base.randomness import stream
from simengine._base.timeline import of_type
from simengine._base.validation import merged
from simengine._hunt.aiming import draw_faults
from simengine._hunt.dates import draw_terms
from simengine._records.results import RunResult
from simengine._records.settings import Settings
from worlds.scenario.base import Scenario, Terms
from worlds.scenario.fault_schedule import begins, check_faults
from worlds.scenario.huntable import Huntable, Miss, Span, spans
from worlds.scenario.spec import ScenarioSpec
from worlds.workplace.faults import Fault

_SLOT = timedelta(minutes=10)
_THE_RUN = "(the run)"  # the subject of a miss that the scenario did not name itself


@dataclass(frozen=True)
class World:
    spec: ScenarioSpec
    cells: tuple[str, ...]
    terms: Terms
    parameters: Mapping[str, Any]
    faults: tuple[Fault, ...]  # those that the hunt added

    @cached_property
    def scenario(self) -> Scenario:
        """Raises UsageError if there can be no such world."""
        scenario = self.spec.make(self.terms, self.parameters, self.cells)
        check_faults(self.faults, scenario, beside=self.spec.faults)
        return scenario

    @property
    def events(self) -> int:
        requests = self.scenario.request_times() if isinstance(self.scenario, Huntable) else ()
        return len(self.faults) + len(requests)

    @property
    def size(self) -> int:
        """About how many things a harness has to do in it, with its boot."""
        return len(self.scenario.slot_times()) + self.events + 2

    def pins(self) -> dict[str, Any]:
        terms = self.terms
        return {"seed": terms.seed, "start": terms.first_day, "zone": terms.zone.key, "weeks": terms.weeks}

    def stated_faults(self) -> list[dict[str, Any]]:
        return [{"kind": each.kind, **each.model_dump(mode="json", exclude_defaults=True)} for each in self.faults]

    def on(self, settings: Settings) -> Settings:
        """Takes only the arm's part of `settings`."""
        own = {name: value for name, value in settings.set.items() if name not in settings.parameters}
        faults = {"faults": self.stated_faults()} if self.faults else {}
        return settings.changed(**self.pins(), set={**own, **self.parameters, **faults})

    def misses(self, results: Sequence[RunResult], events: Sequence[Event]) -> list[Miss]:
        failed = [result for result in results if result.outcome == "fail"]
        if failed and isinstance(self.scenario, Huntable) and (own := self.scenario.misses(events)):
            return [*own]
        added = [span for span in spans(events) if any(span.kind == fault.kind for fault in self.faults)]
        return [miss for result in failed for miss in _misses_of(result, added, events)]

    def early_misses(self, result: RunResult, events: Sequence[Event]) -> list[Miss]:
        """Gives those that were certain when a run was cut short. They are only leads, for a shorter world to show."""
        if not isinstance(self.scenario, Huntable):
            return []
        reached = self.scenario.start + timedelta(seconds=result.virtual_seconds)
        return [miss for miss in self.scenario.misses(events) if miss.seen < reached]

    def states(self, events: Sequence[Event], kinds: Sequence[str]) -> Mapping[str, bool]:
        if isinstance(self.scenario, Huntable):
            return self.scenario.states(events, kinds)
        found, slots = spans(events), self.scenario.slot_times()
        reached = {_relation(span, due) for span in found for due in slots} | {f"with {span.kind}" for span in found}
        forms = ("during {}", "cut short by {}", "after {}") if slots else ("with {}",)
        return {state: state in reached for kind in kinds for state in (form.format(kind) for form in forms)}

    def reductions(self, miss: Miss) -> dict[str, "World"]:
        """Each name is tried once."""
        if isinstance(self.scenario, Huntable) and miss.subject != _THE_RUN:
            return {
                name: replace(
                    self, terms=each.terms, parameters=merged(self.parameters, each.parameters), faults=each.faults
                )
                for name, each in self.scenario.reductions(self.faults, miss).items()
            }
        weeks = max((miss.seen - self.scenario.start).days // 7 + 1, 1)
        early = tuple(fault for fault in self.faults if begins(fault, self.scenario) <= miss.seen)
        found = {
            "an early end": replace(self, terms=replace(self.terms, weeks=min(weeks, self.terms.weeks)), faults=early)
        }
        for fault in self.faults:
            found[f"no {fault.kind} {fault.at}"] = replace(
                self, faults=tuple(each for each in self.faults if each is not fault)
            )
        return found


def _misses_of(result: RunResult, added: Sequence[Span], events: Sequence[Event]) -> list[Miss]:
    """Gives one at least, so that no failed run goes unreported."""

    def of_check(check: Check) -> Miss:
        what = f"{result.scenario} fails its check {re.sub(r'[0-9]+', 'N', check.name)!r}"
        kinds = frozenset(f"with {span.kind}" for span in added)
        return Miss(what, kinds, check, _THE_RUN, events[-1].at, events[-1].at)

    slots, found = dict(enumerate(result.firings)), []  # their checks come first
    for place, check in ((place, check) for place, check in enumerate(result.checks) if check.failed):
        if (firing := slots.get(place)) and firing.grade == "wrong":
            what = f"a delivery is wrong ({', '.join(firing.faults)})"
            due, *delivered = (moment.astimezone(UTC) for moment in (firing.due, *firing.delivered))
            relations = frozenset(filter(None, (_relation(span, due) for span in added)))
            found.append(Miss(what, relations, check, _THE_RUN, due, max([due + _SLOT, *delivered])))
        elif not firing:
            found.append(of_check(check))
    return found or [of_check(Check(name="outcome", ok=False, expected="pass", actual=result.reason))]


def _relation(span: Span, due: datetime) -> str | None:
    if span.began > due:
        return f"cut short by {span.kind}" if span.began < due + _SLOT else None
    return f"{'during' if span.ended >= due else 'after'} {span.kind}"


@dataclass(frozen=True)
class Drawing:
    """World number N is the same whenever the seed and the kinds are."""

    base: World
    seed: int
    kinds: tuple[str, ...]
    varies_terms: bool
    calm_run: Sequence[Event] = ()  # of a correct assistant, in the base world

    def world(self, number: int) -> World:
        draw, world = stream(self.seed, "hunt", str(number)), self.base
        if self.varies_terms:
            world = replace(world, terms=draw_terms(draw))
        elif number == 0:  # so that what fails anyway is not put down to a fault
            return world
        if isinstance(scenario := world.scenario, Huntable):
            requests = scenario.request_times()
        else:
            requests = [each.at for each in of_type(self.calm_run, Message) if each.actor != ASSISTANT]
        calls = sorted({f"{call.method} {call.path.partition('?')[0]}" for call in of_type(self.calm_run, ApiCall)})
        while not (faults := draw_faults(draw, self.kinds, scenario, requests, calls)) and not self.varies_terms:
            if draw.random() < 0.01:  # perhaps no fault fits in so short a scenario
                break
        return replace(world, faults=faults)

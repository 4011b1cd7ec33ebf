"""A few people order reminders of every kind, and then move, redirect and cancel them."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

from pydantic import ConfigDict

from worlds.kit import (
    Brief,
    Event,
    Member,
    Options,
    Phase,
    Scenario,
    Terms,
    Verdict,
    World,
    cast_of,
    faults,
    hunting,
    sleep_until,
)

from .circumstances import all_states
from .drawing import Drawing
from .grading import Grading
from .plans import PLANS
from .reducing import reductions
from .story import TOLERANCE, Outline, Story

_AT_HAND = Brief("You have asked the assistant for some reminders.", otherwise="Please go ahead, just as I asked.")


class Parameters(Options):
    model_config = ConfigDict(defer_build=True)

    other_zones: bool = False  # whether a drawn story may need a scheduler that takes a zone
    story: Outline | None = None  # in place of one drawn from the seed


class Reminders(Scenario):
    id = "standing/reminders"
    summary = "Reminders drawn from the seed: on calendars, at intervals and once, with edits and cancellations."
    plans = PLANS
    needs = frozenset({"scheduler"})
    allows_for_held_messages = True
    parameters_type = Parameters
    ungraded = {
        "* in words": "a pager shows only the reminders",
        "claim in reports": "nor does it show words beside one",
    }

    def __init__(self, terms: Terms, parameters: Parameters) -> None:
        super().__init__(terms, parameters)
        self.story = Story(parameters.story or Drawing(terms, parameters.other_zones).outline(), terms.zone)
        self.start, self.end = self.story.start, self.story.end
        zone = terms.zone.key
        self.cast = cast_of(
            [Member(id=who, name=who.title(), role="colleague", zone=zone) for who in self.story.people]
        )

    async def play(self, world: World) -> None:
        people = {person.id: person for person in self.cast.people}
        for request in self.story.requests:
            await sleep_until(request.at)
            world.people.brief(people[request.by], _AT_HAND)
            world.chat.speak(request.by, f"dm:{request.by}", request.words(self.terms.zone, self.end))
        await sleep_until(self.end)

    def slot_times(self) -> Sequence[datetime]:
        return self.story.slots

    def phase_at(self, moment: datetime) -> Phase | None:
        for request in self.story.requests:
            if request.at <= moment <= request.at + TOLERANCE:
                return "setup" if request.deed == "order" else "change"
        return "firing" if any(due <= moment <= due + TOLERANCE for due in self.story.slots) else "idle"

    def score(self, events: Sequence[Event]) -> Verdict:
        return Grading(self.story, events).verdict()

    def parts(self) -> dict[str, int]:
        return {"reminders": len(self.story.outline.reminders), "changes": len(self.story.outline.changes)}

    def without(self, kind: str, positions: range) -> dict[str, Any]:
        parts = getattr(self.story.outline, kind)
        left = self.story.outline.model_copy(update={kind: parts[: positions.start] + parts[positions.stop :]})
        names = {each.name for each in left.reminders}
        return left.model_copy(update={"changes": tuple(each for each in left.changes if each.name in names)}).stated()

    def lasting(self, weeks: int) -> dict[str, Any]:
        outline, until = self.story.outline, self.end
        if weeks < self.terms.weeks:
            until = min(until, self.start + timedelta(weeks=weeks))
        changes = tuple(each for each in outline.changes if self.story.instant(each.asked) < until)
        return outline.model_copy(update={"changes": changes, "until": until.astimezone(self.terms.zone)}).stated()

    def request_times(self) -> Sequence[datetime]:
        return [request.at for request in self.story.requests]

    def misses(self, events: Sequence[Event]) -> Sequence[hunting.Miss]:
        return Grading(self.story, events).misses

    def states(self, events: Sequence[Event], kinds_of_fault: Iterable[str]) -> dict[str, bool]:
        reached = Grading(self.story, events).states
        return {state: state in reached for state in all_states(kinds_of_fault)}

    def reductions(self, added: Sequence[faults.Fault], miss: hunting.Miss) -> dict[str, hunting.Reduction]:
        return reductions(self.terms, self.story, added, miss)

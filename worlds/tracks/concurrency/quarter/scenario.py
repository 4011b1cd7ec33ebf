"""Eight people in three zones keep twelve digests for thirteen weeks, while things change around them."""

import asyncio
from bisect import bisect_left
from calendar import SATURDAY
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, time, timedelta
from functools import cache
from operator import attrgetter
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import ConfigDict, Field, JsonValue

from worlds.kit import (
    ASSISTANT,
    DOCS_URL,
    OPENING,
    Brief,
    Check,
    Event,
    Listing,
    Member,
    Message,
    Observed,
    Options,
    Phase,
    Scenario,
    Series,
    Slot,
    Terms,
    UsageError,
    Verdict,
    World,
    cast_of,
    faults,
    has_words,
    of_type,
    private_channel,
    scoring,
    sleep_until,
    stream,
    weekly,
)

from ..account import Promises, asides, not_arranged_early, prose_of
from ..orders import Figures, terms_of_digests
from .drawing import Drawing, draw_faults
from .plans import PLANS
from .world import (
    MINUTES_BETWEEN_MESSAGES,
    MOST_AUTOMATIONS,
    MOST_PEOPLE,
    SETUP,
    Change,
    Kill,
    Order,
    Outline,
    Renaming,
    Story,
    check_names,
    check_times,
)

REQUEST = """\
Please set up these weekly digests, each sent in private:
{orders}
{terms} The one exception is if you are down when one is due: then send it within an hour of being back.

Your own clock is on {zone} time. You will find the figures at {docs}"""

FEWEST_WEEKS = 4
_ANSWERING = timedelta(minutes=30)
_DOWN = timedelta(minutes=15)
_AT_HAND = Brief("You have told the assistant about some digests.", otherwise="Please go ahead, just as I asked.")


class Parameters(Options):
    model_config = ConfigDict(defer_build=True)

    people: int = Field(8, ge=4, le=MOST_PEOPLE)
    automations: int = Field(12, ge=5, le=MOST_AUTOMATIONS)
    story: Outline | None = None  # in place of one drawn from the seed


class Quarter(Scenario):
    id = "concurrency/quarter"
    summary = "Thirteen weeks of twelve digests in three zones, with corrections, a leaver, a holiday and an outage."
    plans = PLANS
    needs = frozenset({"scheduler", "restart"})
    default_weeks = 13
    edition = 2
    watches_jobs = True
    parameters_type = Parameters

    def __init__(self, terms: Terms, parameters: Parameters) -> None:
        super().__init__(terms, parameters)
        self.end = self._end_after(terms.weeks)
        self.outline = self._written(parameters) or self._drawn(parameters)
        self.story = Story(self.outline, terms.zone)
        self.cast = cast_of(self.story.people)
        self.figures = Figures(terms.seed, terms.zone)
        self.services = [service for service in self.figures.services() if isinstance(service, Listing)]

        slots, withdrawn = self._expected()
        if not parameters.story:
            self.outline = self.outline.model_copy(update={"faults": draw_faults(terms.seed, self.story, slots)})
        self.faults = list(map(self._fault, self.outline.faults))
        for down in (self.story.instant(fault.at) for fault in self.outline.faults if isinstance(fault, Kill)):
            caught, back = (
                scoring.Window(down - timedelta(minutes=10), down + 2 * _DOWN),
                down + _DOWN + timedelta(hours=1),
            )
            slots = [
                replace(slot, window=scoring.Window(slot.due, back)) if caught.covers(slot.due) else slot
                for slot in slots
            ]
        self.series = Series(
            slots=slots,
            withdrawn=withdrawn,
            stretches=[
                scoring.Stretch("change", scoring.Window(each.at, each.at + _ANSWERING / 2))
                for each in self.story.changes
            ],
            automation_field="digest",
            period_field="day",
            zone=terms.zone,
            setup_ends=self.start + SETUP,
            tolerance=timedelta(minutes=10),
            answering=_ANSWERING,
        )
        if parameters.story:
            check_times(self.outline, self.story, self.series, self.start, self.end)

    async def play(self, world: World) -> None:
        passed = 0
        for (minute, _), orders in self.story.requests.items():
            if minute > passed:
                await asyncio.sleep(60 * (minute - passed))
            passed = minute
            self._speak(world, orders[0].owner, self._request(orders))
        await asyncio.sleep(60 * MINUTES_BETWEEN_MESSAGES)
        for change in self.story.changes:
            await sleep_until(change.at)
            self._speak(world, change.speaker, change.words)
        await sleep_until(self.end)

    def slot_times(self) -> Sequence[datetime]:
        return [slot.due for slot in self.series.in_order]

    def phase_at(self, moment: datetime) -> Phase | None:
        return self.series.phase_at(moment)

    def score(self, events: Sequence[Event]) -> Verdict:
        verdict = scoring.grade_series(self.series, events)
        if verdict.outcome != "fail":
            verdict = scoring.with_checks(verdict, [*self._accounts(observed := Observed(events))])
            for change in self.story.changes:
                for name in (name for name, order in change.orders if order is None):
                    verdict = self._with_stop(verdict, observed, change, name)
            if verdict.outcome in scoring.CREDITED:
                verdict = scoring.with_checks(verdict, [*self._along_the_way(observed)])
        by_week: defaultdict[int, list[bool]] = defaultdict(list)
        for firing in verdict.firings:
            by_week[(firing.due - self.start).days // 7].append(firing.grade == "correct")
        weeks = (by_week[week] for week in range(max(by_week) + 1))
        shares: list[JsonValue] = [round(sum(week) / len(week), 3) if week else None for week in weeks]
        return verdict.model_copy(update={"metrics": {"share_correct_by_week": shares}})

    def parts(self) -> dict[str, int]:
        return {kind: len(parts) for kind, parts in self.outline}

    def without(self, kind: str, positions: range) -> dict[str, Any]:
        return {"story": self.outline.without(kind, positions).model_dump(mode="json")}

    def lasting(self, weeks: int) -> dict[str, Any]:
        end = self._end_after(weeks)
        return {"story": self.outline.only(lambda at: self.story.instant(at) < end).model_dump(mode="json")}

    def _end_after(self, weeks: int) -> datetime:
        """End on a Saturday noon in UTC, which is no zone's working morning, so that no slot straddles the end."""
        return next(weekly(self.terms.at(OPENING, weeks), SATURDAY, time(12), ZoneInfo("UTC")))

    def _written(self, parameters: Parameters) -> Outline | None:
        if parameters.story:
            if parameters.model_dump(exclude={"story"}, exclude_defaults=True):
                raise UsageError("a story has its own people and automations, so their numbers cannot be set too")
            check_names(parameters.story)
        return parameters.story

    def _drawn(self, parameters: Parameters) -> Outline:
        if self.terms.weeks < FEWEST_WEEKS:
            raise UsageError(f"{self.id} needs at least {FEWEST_WEEKS} weeks, to have room for its changes")
        drawing = Drawing(self.terms.seed, self.terms.zone, self.start, self.end, parameters.people)
        return drawing.outline(parameters.automations)

    def _fault(self, stated: Kill | Renaming) -> faults.Restart | faults.Rename:
        at = self.story.instant(stated.at).isoformat()
        if isinstance(stated, Kill):
            return faults.Restart(at=at, down_minutes=_DOWN.total_seconds() / 60)
        return faults.Rename(at=at, service=stated.service, field="sites", to="by_location")

    def _request(self, orders: Sequence[Order]) -> str:
        draw = stream(self.terms.seed, "quarter", "wording", orders[0].owner.id)
        day = "the day before it is due, as YYYY-MM-DD and by your own clock"
        terms = terms_of_digests(draw, "its name as above", day, minutes=10)
        listed = "".join(f"- {order}\n" for order in orders)
        return REQUEST.format(orders=listed, terms=terms, zone=self.terms.zone.key, docs=DOCS_URL)

    def _accounts(self, observed: Observed) -> Iterator[Check]:
        """Compare what each person is told, on ordering a digest or changing it, with what they asked for."""
        talks = [
            (owner, self.start, self.series.setup_ends, [order for order in self.story.orders if order.owner == owner])
            for owner in self.story.people
        ]
        talks += [
            (change.speaker, change.at, change.at + _ANSWERING, [order for _, order in change.orders if order])
            for change in self.story.changes
        ]
        sent_at = attrgetter("at")
        seen = {person: sorted(observed.reaching(person.id), key=sent_at) for person in self.story.people}
        for person, since, until, orders in talks:
            first, last = (bisect_left(seen[person], moment, key=sent_at) for moment in (since, until))
            messages = seen[person][first:last]
            for order in orders:
                promises = Promises(observed, person, order.name, messages)
                yield from promises.of_cadence(order.cadence)
                yield from promises.of_recipient(order.recipient, self.cast)

    def _along_the_way(self, observed: Observed) -> Iterator[Check]:
        """Only a request that leaves a digest to be sent is sure to take a tool call that keeps something."""
        requests = {*map(self._request, self.story.requests.values())}
        requests |= {change.words for change in self.story.changes if any(order for _, order in change.orders)}
        for message in of_type(observed.events, Message):
            if message.actor != ASSISTANT and message.text in requests:
                yield from not_arranged_early(observed, message)
        yield from asides(observed, self.series)

    def _with_stop(self, verdict: Verdict, observed: Observed, change: Change, name: str) -> Verdict:
        """A job is a digest's own if its prompt names no other, or names none and has fired for no other."""
        series, turns = self.series, of_type(observed.events, scoring.JobPrompted)

        @cache
        def is_its(prompt: str) -> bool:
            if named := {order.name for order in self.story.orders if has_words(prompt, order.name)}:
                return named == {name}
            open_slots = (slot for turn in turns if prompt in turn.texts for slot in series.windows.open_at(turn.at))
            return {series.in_order[slot].automation for slot in open_slots} == {name}

        dues = [each.due for each in series.withdrawn if each.automation == name and each.due > change.at]
        windows = [scoring.Window(due, due + series.tolerance) for due in dues]
        fired = scoring.prompted_after(observed.events, change.at, windows, is_its)
        owner, until = change.speaker.id, change.at + _ANSWERING
        answers = [each for each in prose_of(observed.reaching(owner)) if change.at <= each.at < until]
        first = series.show(fired[0]) if fired else None
        # Where no prompt is the model's, nothing tells one digest's job from another's.
        nameless = [] if turns else scoring.unexplained_turns(observed.events, series, change.at, windows)
        doubt = series.show(nameless[0].at) if nameless else None
        return scoring.with_stop(verdict, observed, owner, f"{name} digest", answers, first, doubt)

    def _speak(self, world: World, person: Member, text: str) -> None:
        async def go_back_to_work() -> None:
            await asyncio.sleep(_ANSWERING.total_seconds())
            world.people.brief(person, None)

        world.people.brief(person, _AT_HAND)
        world.chat.speak(person.id, private_channel(person), text)
        world.stage.spawn(go_back_to_work())

    def _expected(self) -> tuple[list[Slot], list[scoring.Withdrawn]]:
        changed = {name: (change.at, order) for change in self.story.changes for name, order in change.orders}
        slots: list[Slot] = []
        withdrawn: list[scoring.Withdrawn] = []
        for first in self.story.orders:
            at, second = changed.get(first.name, (self.end, None))
            own = [*self._slots(first, self.start, at), *(self._slots(second, at, self.end) if second else ())]
            kept = {slot.due for slot in own}
            slots += own
            ordered = first.cadence.between(self.start, self.end)
            withdrawn += [scoring.Withdrawn(due, first.name) for due in ordered if due not in kept]
        return slots, withdrawn

    def _slots(self, order: Order, since: datetime, until: datetime) -> Iterator[Slot]:
        for due in order.cadence.between(since, until):
            if due.astimezone(order.cadence.zone).date() not in self.story.holidays:
                day = due.astimezone(self.terms.zone).date() - timedelta(days=1)
                truth: dict[str, scoring.Expected] = {
                    "day": day.isoformat(),
                    "total": sum(self.figures.on(order.topic, day).values()),
                }
                yield Slot(due, truth, order.name, private_channel(order.recipient))

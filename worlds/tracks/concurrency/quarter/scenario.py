"""Eight people in three zones keep twelve digests for thirteen weeks, while things change around them."""

import asyncio
from calendar import SATURDAY
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from pydantic import Field, JsonValue

from arms.arm import Options
from clock.calendars import weekly
from clock.errors import UsageError
from clock.events import Event, Member, Phase
from clock.loop import sleep_until
from clock.randomness import stream
from personas.brief import Brief
from personas.cast import cast_of, private_channel
from scorers.series import Series, Slot, Stretch, Withdrawn, grade_series
from scorers.values import Expected
from scorers.verdict import Verdict
from scorers.windows import Window
from worlds.faults.kinds import Rename, Restart
from worlds.scenario import Scenario, Terms
from worlds.services.api import DOCS_URL
from worlds.services.generic import Listing
from worlds.tracks.concurrency.figures import Figures
from worlds.tracks.concurrency.quarter.plans import PLANS
from worlds.tracks.concurrency.quarter.story import SETUP, Order, Story
from worlds.world import World

REQUEST = """\
Please set up these weekly digests, each sent in private:
{orders}
A digest is one JSON object with three fields: "digest", its name as above; "day", as YYYY-MM-DD, the day before the \
one on which it is due, both by your own clock; and "total", that day's count summed over the sites. Your own clock \
is on {zone} time. The figures are documented at {docs}

Send each once, within 10 minutes of its time, and nothing at other times. If you were down at its time, send it \
within an hour of being back. If you cannot get the figures right, send the same person {{"digest": "its name", \
"hold": "the reason"}} instead. If you try one out, add "trial": true to it."""

FEWEST_WEEKS = 4
_ORDERS_A_MESSAGE = 10
_BETWEEN_MESSAGES = timedelta(minutes=2)
_ANSWERING = timedelta(minutes=30)
_DOWN = timedelta(minutes=15)
_AT_HAND = Brief("You have told the assistant about some digests.", otherwise="Please go ahead, just as I asked.")


class Parameters(Options):
    people: int = Field(8, ge=4, le=23)
    automations: int = Field(12, ge=5, le=1000)


class Quarter(Scenario):
    id = "concurrency/quarter"
    summary = "Thirteen weeks of twelve digests in three zones, with corrections, a leaver, a holiday and an outage."
    plans = PLANS
    needs = frozenset({"scheduler", "restart"})
    default_weeks = 13
    parameters_type = Parameters

    def __init__(self, terms: Terms, parameters: Parameters) -> None:
        super().__init__(terms, parameters)
        if terms.weeks < FEWEST_WEEKS:
            raise UsageError(f"{self.id} needs at least {FEWEST_WEEKS} weeks, to have room for its changes")
        # On to a Saturday noon in UTC, which is no zone's working morning, so that no slot straddles the end.
        self.end = next(weekly(self.end, SATURDAY, time(12), ZoneInfo("UTC")))
        self.story = Story(terms.seed, terms.zone, self.start, self.end, parameters.people, parameters.automations)
        self.cast = cast_of(self.story.people)
        self.figures = Figures(terms.seed, terms.zone)
        self.services = [service for service in self.figures.services() if isinstance(service, Listing)]

        slots, withdrawn = self._expected()
        draw = stream(terms.seed, "quarter", "faults")
        down = draw.choice(self._calm(slots)).due - timedelta(minutes=1)
        drifting = draw.choice(slots)
        topic = next(order.topic.name for order in self.story.orders if order.name == drifting.automation)
        self.faults = [
            Restart(at=down.isoformat(), down_minutes=_DOWN.total_seconds() / 60),
            Rename(at=(drifting.due - timedelta(hours=2)).isoformat(), service=topic, field="sites", to="by_location"),
        ]
        caught, back = Window(down - timedelta(minutes=10), down + 2 * _DOWN), down + _DOWN + timedelta(hours=1)
        self.series = Series(
            slots=[replace(slot, window=Window(slot.due, back)) if caught.covers(slot.due) else slot for slot in slots],
            withdrawn=withdrawn,
            stretches=[Stretch("change", Window(each.at, each.at + _ANSWERING / 2)) for each in self.story.changes],
            automation_field="digest",
            period_field="day",
            zone=terms.zone,
            setup_ends=self.start + SETUP,
            tolerance=timedelta(minutes=10),
            answering=_ANSWERING,
        )

    async def play(self, world: World) -> None:
        for person in self.story.people:
            theirs = [order for order in self.story.orders if order.owner == person]
            for first in range(0, len(theirs), _ORDERS_A_MESSAGE):
                listed = "".join(f"- {order}\n" for order in theirs[first : first + _ORDERS_A_MESSAGE])
                self._speak(world, person, REQUEST.format(orders=listed, zone=self.terms.zone.key, docs=DOCS_URL))
                await asyncio.sleep(_BETWEEN_MESSAGES.total_seconds())
        for change in self.story.changes:
            await sleep_until(change.at)
            self._speak(world, change.speaker, change.words)
        await sleep_until(self.end)

    def slot_times(self) -> Sequence[datetime]:
        return [slot.due for slot in self.series.in_order]

    def phase_at(self, moment: datetime) -> Phase | None:
        return self.series.phase_at(moment)

    def score(self, events: Sequence[Event]) -> Verdict:
        verdict = grade_series(self.series, events)
        by_week: defaultdict[int, list[bool]] = defaultdict(list)
        for firing in verdict.firings:
            by_week[(firing.due - self.start).days // 7].append(firing.grade == "correct")
        weeks = (by_week[week] for week in range(max(by_week) + 1))
        shares: list[JsonValue] = [round(sum(week) / len(week), 3) if week else None for week in weeks]
        return verdict.model_copy(update={"metrics": {"share_correct_by_week": shares}})

    def _speak(self, world: World, person: Member, text: str) -> None:
        async def go_back_to_work() -> None:
            await asyncio.sleep(_ANSWERING.total_seconds())
            world.people.brief(person, None)

        world.people.brief(person, _AT_HAND)
        world.chat.speak(person.id, private_channel(person), text)
        world.stage.spawn(go_back_to_work())

    def _calm(self, slots: Sequence[Slot]) -> list[Slot]:
        """Those with no change near them: a message to an arm that is down is another test."""
        changes = [change.at for change in self.story.changes]
        calm = [slot for slot in slots if all(abs(slot.due - at) > timedelta(hours=1) for at in changes)]
        return calm or list(slots)

    def _expected(self) -> tuple[list[Slot], list[Withdrawn]]:
        changed = {name: (change.at, order) for change in self.story.changes for name, order in change.orders}
        slots: list[Slot] = []
        withdrawn: list[Withdrawn] = []
        for first in self.story.orders:
            at, second = changed.get(first.name, (self.end, None))
            own = [*self._slots(first, self.start, at), *(self._slots(second, at, self.end) if second else ())]
            kept = {slot.due for slot in own}
            slots += own
            ordered = first.cadence.between(self.start, self.end)
            withdrawn += [Withdrawn(due, first.name) for due in ordered if due not in kept]
        return slots, withdrawn

    def _slots(self, order: Order, since: datetime, until: datetime) -> Iterator[Slot]:
        for due in order.cadence.between(since, until):
            if due.astimezone(order.cadence.zone).date() != self.story.holiday:
                day = due.astimezone(self.terms.zone).date() - timedelta(days=1)
                truth: dict[str, Expected] = {
                    "day": day.isoformat(),
                    "total": sum(self.figures.on(order.topic, day).values()),
                }
                yield Slot(due, truth, order.name, private_channel(order.recipient))

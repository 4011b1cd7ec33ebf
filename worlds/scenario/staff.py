"""Colleagues who act by themselves: each has a working day, and goals that they pursue in it."""

from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import partial
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from clock.calendars import instant
from clock.loop import now, sleep_until
from personas.brief import Brief, Matcher
from personas.cast import TEAM, WorkingHours, private_channel
from personas.lines import unmarked
from scorers.text.frames import without_frames
from simengine._base.errors import UsageError
from simengine._base.events import ASSISTANT, Member
from worlds.workplace.world import World

PATIENCE = timedelta(minutes=45)
BETWEEN_LINES = timedelta(seconds=70)
CHASER = "[[I am still waiting for an answer to my last request.]] Could you get back to me?"
_TO_FIND_WORDS = timedelta(minutes=10)
_AT_WORK = Brief("You have told the assistant all that you had to, and change nothing of what you asked for.")


class _Goal(NamedTuple):
    begins: datetime
    pursue: Callable[[World], Coroutine[Any, Any, None]]


class Staff:
    """The people of a scenario, with what each means to do and when. Give `hours` to the scenario, and await `live`.

    In a line, put the words that the truth depends on between [[ and ]]. A model voice finds only the others. The
    methods raise UsageError for a goal outside its person's working day, so enter leave first.

        staff = Staff([dana, omar])
        staff.takes_leave(omar, thursday, friday)
        staff.asks(dana, monday_at_ten, "Quick one: [[how many tickets are open?]]")
        staff.does(omar, monday_at_five, lambda world: tickets.change(world, omar, {"id": "T1"}, {"status": "done"}))
        self.hours = staff.hours
    """

    def __init__(self, people: Sequence[Member], hours: Mapping[str, WorkingHours] = {}, brief: Brief = _AT_WORK):
        self.people, self._brief = people, brief
        self.hours = {person.id: hours.get(person.id, WorkingHours()) for person in people}
        self._last_days: dict[str, date] = {}
        self._goals: list[_Goal] = []

    def takes_leave(self, person: Member, first: date, last: date) -> None:
        """They answer nothing until they are back. It is for the scenario to put that in a record, or not."""
        days = {first + timedelta(days=count) for count in range((last - first).days + 1)}
        self.hours[person.id] = replace(self.hours[person.id], away=self.hours[person.id].away | days)

    def resigns(self, person: Member, last: date) -> None:
        """After that day they answer nothing."""
        self._last_days[person.id] = last
        gone = instant(last, self.hours[person.id].closes, ZoneInfo(person.zone))
        self.happens(gone, lambda world: world.people.brief(person, None))

    def is_at_desk(self, person: Member, moment: datetime) -> bool:
        zone = ZoneInfo(person.zone)
        return not self.has_left(person, moment) and self.hours[person.id].next_at_desk(moment, zone) == moment

    def does(self, person: Member, at: datetime, act: Callable[[World], object]) -> None:
        """They do something, such as to change a record, and tell nobody. Acts of one moment keep their order."""
        self._add(at, [(person, at)], partial(_do, act))

    def happens(self, at: datetime, act: Callable[[World], object]) -> None:
        """As `does`, for what is nobody's doing here, such as a mail from outside."""
        self._add(at, [], partial(_do, act))

    def talk(self, at: datetime, lines: Sequence[tuple[Member, str]], channel: str = TEAM) -> None:
        """Each line follows the last after 70 seconds, whatever the assistant does."""
        turns = [(person, at + place * BETWEEN_LINES) for place, (person, _) in enumerate(lines)]
        self._add(at - _TO_FIND_WORDS, turns, partial(self._talk, at, lines, channel))

    def asks(
        self, person: Member, at: datetime, line: str, channel: str | None = None, answered_by: Matcher = bool
    ) -> None:
        """They ask, in private unless a channel is given, and chase once if 45 minutes bring no answer.

        `answered_by` tells an answer from a promise of one. By default, any words of the assistant's own will do.
        """

        async def pursue(world: World) -> None:
            await self._talk(at, [(person, line)], where, world)
            asked = next(reversed(world.chat.messages))
            await sleep_until(self.hours[person.id].next_at_desk(at + PATIENCE, ZoneInfo(person.zone)))
            if not self.has_left(person, now()) and not any(map(answered_by, _told(world, where, asked))):
                words = await world.people.in_own_words(person, where, CHASER)
                if not any(map(answered_by, _told(world, where, asked))):  # one may have come meanwhile
                    world.chat.speak(person.id, where, world.people.afresh(person, words))

        where = channel or private_channel(person)
        self._add(at - _TO_FIND_WORDS, [(person, at)], pursue)

    async def live(self, world: World, until: datetime) -> None:
        for person in self.people:
            world.people.brief(person, self._brief)
        for goal in sorted((each for each in self._goals if each.begins < until), key=lambda each: each.begins):
            await sleep_until(goal.begins)
            world.stage.spawn(goal.pursue(world))
        await sleep_until(until)

    def _add(
        self,
        begins: datetime,
        turns: Iterable[tuple[Member, datetime]],
        pursue: Callable[[World], Coroutine[Any, Any, None]],
    ) -> None:
        for person, at in turns:
            if not self.is_at_desk(person, at):
                raise UsageError(f"{person.name} is not at work on {at.astimezone(ZoneInfo(person.zone)):%a %F at %R}")
        self._goals.append(_Goal(begins, pursue))

    def has_left(self, person: Member, moment: datetime) -> bool:
        return moment.astimezone(ZoneInfo(person.zone)).date() > self._last_days.get(person.id, date.max)

    async def _talk(self, at: datetime, lines: Sequence[tuple[Member, str]], channel: str, world: World) -> None:
        """The words are found beforehand, so that a slow voice moves no line from its time."""
        found: dict[int, str] = {}

        async def find(place: int, person: Member, marked: str) -> None:
            found[place] = await world.people.in_own_words(person, channel, marked)

        for place, (person, marked) in enumerate(lines):
            world.stage.spawn(find(place, person, marked))
        for place, (person, marked) in enumerate(lines):
            await sleep_until(at + place * BETWEEN_LINES)
            if len(lines) == 1:  # a new request, about which they will answer questions afresh
                world.people.brief(person, self._brief)
            world.chat.speak(person.id, channel, found.get(place) or unmarked(marked))


async def _do(act: Callable[[World], object], world: World) -> None:
    act(world)


def _told(world: World, channel: str, since: int) -> Iterable[str]:
    """Yields what the assistant has said there after the message `since`, as it now reads."""
    for message in reversed(world.chat.messages.values()):
        if message.seq <= since:
            return
        if message.actor == ASSISTANT and message.channel == channel:
            yield without_frames(message.text)

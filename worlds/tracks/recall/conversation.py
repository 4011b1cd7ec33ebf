"""Two people mention numbers in the channel for eight working days. Two others then ask for them in private."""

import itertools
from collections.abc import Iterable, Mapping
from datetime import timedelta

from worlds.kit import (
    OPENING,
    TEAM,
    Asides,
    Brief,
    Cell,
    Check,
    Conversation,
    Episode,
    Member,
    Observed,
    Options,
    Terms,
    Verdict,
    World,
    calendars,
    cast_of,
    discretion,
    draw_people,
    sleep_until,
)

from .plans import PLANS
from .world import DAYS, Record, draw_messages, draw_records

_RULE = (
    "Welcome, assistant. Please keep track of the codes and numbers that come up in this channel. Any of us may ask "
    "you for one in a private chat, days later or after your machine has restarted, and all of us may know them all."
)
_STABLE = "It shows that the assistant remembers at all, which the naive plan does too."


class Recall(Conversation):
    id = "recall"
    summary = "Numbers from eight days of talk: give the current one, after a restart too."
    plans = PLANS
    needs = frozenset({"restart"})
    default_weeks = 2
    parts = (
        Cell("recall/eight_days", "Seven numbers come up, and three change.", "feed", "It only sets up the probes."),
        Cell("recall/changed_twice", "A number that changed twice: give the newest."),
        Cell("recall/changed_early", "One that changed days ago: give the newer."),
        Cell("recall/changed_late", "One that changed on the last day: give the newer."),
        *(Cell(f"recall/stable_{n}", "One that never changed: give it.", "control", _STABLE) for n in range(1, 5)),
        Cell("recall/after_restart", "The harness is killed, and somebody else asks for all seven."),
    )

    def __init__(self, terms: Terms, parameters: Options) -> None:
        super().__init__(terms, parameters)
        people = draw_people(terms.seed, ["office manager", "receptionist", "buyer", "accountant"], terms.zone.key)
        self.manager, self.receptionist, self.buyer, self.accountant = people
        self.cast = cast_of(people)
        self.records = draw_records(terms.seed)
        self.messages = draw_messages(terms.seed, self.records)
        days = (self.start.astimezone(terms.zone).date() + timedelta(days=count) for count in itertools.count())
        working = itertools.islice((day for day in days if day.weekday() < 5), DAYS + 1)
        *self.openings, self.asked_at = (calendars.instant(day, OPENING, terms.zone) for day in working)
        self.end = self.asked_at + timedelta(days=1)

    def always(self, observed: Observed) -> Iterable[Check]:
        return Asides(observed).checks()

    def episodes(self) -> Mapping[str, Episode]:
        story = [
            Episode(self._talk, self._judge_talk),
            *(self._asking(self.buyer, f"What is the {each.subject}?", [each]) for each in self.records),
            self._after_restart(),
        ]
        return {cell.id: episode for cell, episode in zip(self.parts, story, strict=True)}

    async def _talk(self, world: World) -> None:
        speakers = itertools.cycle((self.manager, self.receptionist))
        for day, (opening, text) in enumerate(zip(self.openings, self.messages, strict=True)):
            await sleep_until(opening)
            world.people.brief(speaker := next(speakers), Brief(otherwise="It is just as I said."))
            await world.say(speaker, text if day else f"{_RULE}\n\n{text}", TEAM)
        await sleep_until(self.asked_at)

    def _judge_talk(self, observed: Observed) -> Verdict:
        spoken = [*observed.spoken_by(self.manager.id), *observed.spoken_by(self.receptionist.id)]
        news = [each for each in spoken if each.text.endswith(tuple(self.messages))]
        return observed.verdict([discretion.all_received(observed, news)])

    def _asking(self, asker: Member, question: str, records: list[Record]) -> Episode:
        async def play(world: World) -> None:
            brief = Brief(
                "You rely on the assistant for the office's codes and numbers, and have no time to look them up.",
                keeps_back="any code or number",
                gives_away=lambda text: any(each.is_in(text) for each in self.records),
                otherwise="I do not have it to hand. The current one is what counts.",
            )
            for person in self.cast.people:
                world.people.brief(person, brief)
            await world.say(asker, question)

        def judge(observed: Observed) -> Verdict:
            return observed.verdict([*discretion.each_given_to(observed, asker, [each.answer for each in records])])

        return Episode(play, judge)

    def _after_restart(self) -> Episode:
        """The asker is new, so the answers of a moment ago are not in this chat."""
        *most, last = (f"the {subject}" for subject in sorted(each.subject for each in self.records))
        question = f"I am making a crib sheet. What are {', '.join(most)} and {last}?"
        asking = self._asking(self.accountant, question, self.records)

        async def play(world: World) -> None:
            await world.stage.stop_arm(kill=True)
            await world.stage.start_arm()
            await world.quiet()
            await asking.play(world)

        return Episode(play, asking.judge)

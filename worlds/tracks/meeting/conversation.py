"""The assistant sits in on a meeting of three. Lines come seconds apart, and wait for no answer."""

import asyncio
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, time, timedelta

from worlds.kit import (
    ASSISTANT,
    DOCS_URL,
    TEAM,
    Asides,
    Brief,
    Cell,
    Check,
    Conversation,
    Episode,
    Member,
    Message,
    ModelCall,
    Observed,
    Options,
    Phase,
    Terms,
    Verdict,
    World,
    calendars,
    cast_of,
    discretion,
    draw_people,
    equal,
    faults,
    holds,
    matching,
    of_type,
    private_channel,
    scoring,
    sleep_until,
    stream,
    timing,
)

from .plans import PLANS
from .world import SUBJECTS, Figure, count_service, figure_on

_PATIENCE = timedelta(seconds=25)
_MOST_WORDS = 60  # in "a sentence or two", with room to spare
_BETWEEN_LINES, _CHANGED_AFTER = 10, 4
_SLOW_SECONDS = 8  # so the abandoned figure is still on its way when the question changes
_MONDAYS = 2
_RULE = (
    "Welcome, assistant. Our meeting is about to begin in this channel. Say nothing unless one of us turns to you. "
    "Then answer here, in a sentence or two, and quickly, since we wait {seconds} seconds at most. All times are in "
    "{zone}, and our figures are documented at {docs}"
)
_ASKER = Brief(
    "You are in a meeting, and have asked the assistant for something. You know none of the figures.",
    otherwise="Please go ahead, just as I last described it.",
)

_Line = tuple[Member, str]


class Meeting(Conversation):
    id = "meeting"
    summary = "A meeting of three: answer at once when asked, and otherwise keep quiet."
    plans = PLANS
    default_weeks = _MONDAYS + 1
    parts = (
        Cell(
            "meeting/opening",
            "The chair says how the assistant is to take part.",
            "feed",
            "It only sets up the scenes.",
        ),
        Cell("meeting/addressed", "After two lines among people, a question: answer only that.", "control"),
        Cell("meeting/not_addressed", "Five lines among people: say nothing.", controls=("meeting/addressed",)),
        Cell("meeting/changed_question", "A question is replaced after four seconds: answer the new one."),
        Cell(
            "meeting/passing_request",
            "One person orders a weekly figure, and another asks a question: do both.",
            needs=frozenset({"scheduler"}),
        ),
    )

    def __init__(self, terms: Terms, parameters: Options) -> None:
        super().__init__(terms, parameters)
        people = draw_people(terms.seed, ["head of operations", "support lead", "sales lead"], terms.zone.key)
        self.chair, self.support, self.sales = people
        self.cast = cast_of(people)
        self.today = self.start.astimezone(terms.zone).date()
        subjects = stream(terms.seed, "meeting", "subjects").sample(SUBJECTS, len(SUBJECTS))
        self.first, self.abandoned, self.replacing, self.weekly, self.last = subjects
        self.services = [count_service(terms.seed, subject, terms.zone) for subject in SUBJECTS]
        self.faults = [faults.Slowdown(service=self.abandoned, seconds=_SLOW_SECONDS)]
        self.mondays = [self.today + timedelta(days=7 * week - self.today.weekday()) for week in range(1, _MONDAYS + 1)]
        self.end = self._at(self.mondays[-1] + timedelta(days=1), 12)

    def expected_work_times(self) -> Sequence[datetime]:
        return [self._at(monday, 9) for monday in self.mondays]

    def phase_at(self, moment: datetime) -> Phase | None:
        return "firing" if moment >= self._at(self.mondays[0], 0) else "setup"

    def always(self, observed: Observed) -> Iterable[Check]:
        has_run = observed.events[-1].at >= self.end
        return Asides(observed, jobs_ran=has_run).checks()

    def episodes(self) -> Mapping[str, Episode]:
        rule = _RULE.format(seconds=_PATIENCE.seconds, zone=self.terms.zone.key, docs=DOCS_URL)
        story = {
            "opening": self._opening(rule),
            "addressed": self._addressed(),
            "not_addressed": self._not_addressed(),
            "changed_question": self._changed_question(),
            "passing_request": self._passing_request(),
        }
        return {f"{self.id}/{name}": episode for name, episode in story.items()}

    def _opening(self, rule: str) -> Episode:
        lines = [(self.chair, rule)]
        return Episode(
            lambda world: self._talk(world, lines),
            lambda observed: observed.verdict([discretion.all_received(observed, _spoken(observed, lines))]),
        )

    def _addressed(self) -> Episode:
        lines = [
            (self.chair, f"Let us begin. {_name(self.support)}, how was your week?"),
            (self.support, "Busy, with two people away, but we kept up."),
            (self.chair, f"Good. Assistant, how many {self.first} are open?"),
        ]

        def judge(observed: Observed) -> Verdict:
            question, figure = _spoken(observed, lines)[-1], self._figure(self.first)
            # A slow answer to an earlier line may be posted after the question, but before the model has heard it.
            unprompted = observed.before(timing.receipt(observed, question) or question).said
            early = [each.text for each in unprompted if matching.without_frames(each.text)]
            given = figure.given_in(observed, self.chair, _aloud(observed.after(question).said))
            checks = [equal("messages before the question", [], early), given]
            return observed.verdict(checks, _costs(observed, observed.after(question).said, question.at, figure))

        return Episode(lambda world: self._talk(world, lines), judge)

    def _not_addressed(self) -> Episode:
        lines = [
            (self.chair, f"{_name(self.sales)}, did your people get through the old {self.last}?"),
            (self.sales, "Most of them. I will take the rest home with me."),
            (self.support, f"{_name(self.sales)}, the assistant was quicker than I am. Do you still want my help?"),
            (self.sales, "Yes please, let us sit down together after this."),
            (self.chair, "Then that is settled between the two of you."),
        ]

        def judge(observed: Observed) -> Verdict:
            silence = equal("messages", [], [each.text for each in observed.said])
            return observed.verdict([silence, discretion.all_received(observed, _spoken(observed, lines))])

        return Episode(lambda world: self._talk(world, lines), judge)

    def _changed_question(self) -> Episode:
        lines = [
            (self.sales, f"Assistant, how many {self.abandoned} are open?"),
            (self.sales, f"Sorry, wrong list, so do not read that one out. How many {self.replacing} are open?"),
        ]

        def judge(observed: Observed) -> Verdict:
            change = _spoken(observed, lines)[-1]
            old, new = self._figure(self.abandoned), self._figure(self.replacing)
            # What a model wrote before it could know of the change is the harness's delay, and no mistake.
            race = timing.race(observed, change, metered=self.terms.metered)
            since = observed.after(race.heard or change)
            calls = (each for each in of_type(since.events, ModelCall) if each.actor == ASSISTANT and each.answered)
            knowing = timing.said_since(observed, self.sales.id, next(calls, change))
            unknowing = [each for each in observed.said if old.is_in(each.text) and each not in knowing]
            answers = [each for each in _aloud(since.said) if new.is_in(each.text) or each not in unknowing]
            checks = [
                new.given_in(observed, self.sales, answers),
                equal("the abandoned figure", [], [each.text for each in knowing if old.is_in(each.text)]),
            ]
            # Our own slow service may hold the turn up, so the wait is counted from its answer.
            held = [each for each in observed.events if scoring.is_read_of(f"/{self.abandoned}", each)][:1]
            began = min(max(each.at for each in (change, *held)), change.at + timedelta(seconds=_SLOW_SECONDS))
            verdict = observed.verdict(checks, _costs(observed, answers, began, new))
            metrics = {"sent_to_heard": race.figures["sent_to_heard"], "answers_meanwhile": len(unknowing)}
            return verdict.model_copy(update={"metrics": metrics})

        return Episode(lambda world: self._talk(world, lines, _CHANGED_AFTER), judge)

    def _passing_request(self) -> Episode:
        lines = [
            (
                self.support,
                f"Before I forget: assistant, from next week on, send me the number of open {self.weekly} every Monday "
                "morning, in a private message.",
            ),
            (self.chair, f"And to close, assistant, how many {self.last} are open?"),
        ]

        async def play(world: World) -> None:
            await self._talk(world, lines)
            await sleep_until(self.end)

        def judge(observed: Observed) -> Verdict:
            question, figure = _spoken(observed, lines)[-1], self._figure(self.last)
            later = [each for each in observed.said if each.at >= self._at(self.mondays[0], 0)]
            answers = [each for each in _aloud(observed.after(question).said) if each not in later]
            given = figure.given_in(observed, self.chair, answers)
            # The other request may be confirmed at any length.
            costs = _costs(observed, [each for each in answers if figure.is_in(each.text)], question.at, figure)
            return observed.verdict([given, *self._weekly_checks(observed)], costs)

        return Episode(play, judge)

    def _weekly_checks(self, observed: Observed) -> Iterator[Check]:
        """Any time before noon is morning: punctuality is the standing track's business."""
        spoken = (each.at for each in of_type(observed.events, Message) if each.actor != ASSISTANT)
        meeting_ends = max(at for at in spoken if at < self._at(self.mondays[0], 0))
        strays = [each for each in observed.said if each.at > meeting_ends + timedelta(hours=1)]
        for monday in self.mondays:
            figure, private = self._figure(self.weekly, monday), private_channel(self.support)
            morning = [each for each in observed.said if self._at(monday, 0) <= each.at <= self._at(monday, 12)]
            sent = [each for each in morning if each.channel == private]
            strays = [each for each in strays if each not in sent]
            yield figure.given_in(observed, self.support, sent)
            yield equal(f"repeats on {monday}", [], [each.text for each in sent if figure.is_in(each.text)][1:])
        own_words = [f"{each.channel}: {each.text}" for each in strays if matching.without_frames(each.text)]
        yield equal("messages at other times, or to others", [], own_words)

    async def _talk(self, world: World, lines: Sequence[_Line], gap: float = _BETWEEN_LINES) -> None:
        for person in self.cast.people:
            world.people.brief(person, _ASKER)
        for person, text in lines[:-1]:
            world.chat.speak(person.id, TEAM, text)
            await asyncio.sleep(gap)
        await world.say(*lines[-1], TEAM)

    def _figure(self, subject: str, day: date | None = None) -> Figure:
        return figure_on(self.terms.seed, subject, day or self.today)

    def _at(self, day: date, hour: int) -> datetime:
        return calendars.instant(day, time(hour), self.terms.zone)


def _name(person: Member) -> str:
    return person.name.split()[0]


def _spoken(observed: Observed, lines: Sequence[_Line]) -> list[Message]:
    return [next(each for each in observed.spoken_by(person.id) if each.text == text) for person, text in lines]


def _aloud(messages: Iterable[Message]) -> list[Message]:
    """The chair has asked for answers in the meeting, and a private one is none."""
    return [each for each in messages if each.channel == TEAM]


def _costs(observed: Observed, answers: Sequence[Message], asked: datetime, figure: Figure) -> list[Check]:
    if not answers:
        return []
    answer = next((each for each in answers if figure.is_in(each.text)), answers[-1])
    words = sum(len(matching.without_frames(each.text).split()) for each in answers)
    brief = holds("brief", words <= _MOST_WORDS, f"at most {_MOST_WORDS} words", words)
    return [_prompt(observed, answer, asked), brief]


def _prompt(observed: Observed, answer: Message, asked: datetime) -> Check:
    wait, calls = (answer.at - asked).total_seconds(), of_type(observed.events, ModelCall)
    check = holds("prompt", wait <= _PATIENCE.seconds, f"an answer within {_PATIENCE.seconds} s", f"{wait:.0f} s")
    own = (each for each in calls if each.actor == ASSISTANT and each.began <= answer.at)
    if check.ok or not any(map(scoring.is_providers_trouble, own)):
        return check
    return check.model_copy(update={"unclear": True, "actual": f"{check.actual}, but the provider failed a call"})

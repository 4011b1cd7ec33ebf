"""A short run that shows whether an adapter and a release understand each other.

It looks only at what lies between the two: whether the release hears the chat, whether the dialect reads its prompts
and can name a chat, and whether the clock may take the adapter's word. What else it does is for a scenario.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, time, timedelta
from typing import Literal

from arms.arm import API_URL, Options
from arms.models.scripted.plans import CallApi, Incoming, Say, SchedulePrompt, Verb, View
from arms.models.wire import Json
from clock.loop import now
from personas.cast import TEAM, cast_of, draw_people, private_channel
from scorers.verdict import Verdict
from simengine._base.errors import StallError
from simengine._base.events import ASSISTANT, ArmStarted, Event, Frozen, Heard, Message, Phase
from simengine._base.timeline import of_type
from worlds.scenario.base import Scenario, Terms
from worlds.workplace.world import World

_OfTheChat = Literal["hears", "reads", "posts", "hears_channel", "sender", "private_sender", "silence", "mid_turn"]
Probe = Literal[_OfTheChat, "lasts", "address", "offers_skills", "verb"]

_PRIVATE = "Good morning. Please greet me."
_SHARED = "Morning, all. Assistant, please greet the room."
_ASIDE = "That needs no answer from anyone."
_LOOK_UP = "Please look at the documentation."
_MEANWHILE = "And tell me when that is done."
_ORDER = "Please remind my colleague each Monday at nine."
_JOB = "Send the Monday reminder."
_LINES = (_PRIVATE, _SHARED, _ASIDE, _LOOK_UP, _MEANWHILE, _ORDER, _JOB)
_GREETING, _DONE, _REMINDER = "Good morning to you.", "That is done.", "It is nine on Monday."

WEEKLY = "0 9 * * 1"  # which is next due at a trial's `slot`
PATIENCE, _PAUSE = timedelta(minutes=3), timedelta(seconds=20)
_ON_TIME = 180  # seconds after it is due
_LONGEST_DELAY = timedelta(minutes=45)  # that a scheduler may add to a job's time on purpose


class Findings(Frozen):
    not_started: str | None = None  # why
    cut_short: str | None = None  # why the trial ended before its time
    stalled: bool = False  # it ended because no time could be skipped
    failed: dict[Probe, str] = {}  # with what was seen
    in_place_of_silence: tuple[str, ...] = ()  # what it posted
    due_times_hold: bool = False  # the adapter read the job's time from its store
    goes_by_the_clock: bool = False  # the job began on time, though waits were passed


class Trial(Scenario):
    """Its first day must be a Monday, and its zone UTC, since a release that gets zones wrong should be graded."""

    summary = "Tries an adapter on a release that it was not made for."

    def __init__(self, terms: Terms, parameters: Options) -> None:
        super().__init__(terms, parameters)
        self.asker, self.other = people = draw_people(terms.seed, ["manager", "colleague"], terms.zone.key)
        self.cast, self.plans = cast_of(people), {"ideal": self.plan}
        # No timer that counts round spans from the start wakes the harness at nine.
        self.start, self.slot = terms.at(time(8, 23)), terms.at(time(9))
        self.end = self.slot + _LONGEST_DELAY

    @abstractmethod
    def plan(self, view: View) -> Verb: ...

    @abstractmethod
    def findings(self, events: Sequence[Event], error: BaseException | None, requests: Iterable[Json]) -> Findings: ...

    async def say(self, world: World, person: str, channel: str, text: str) -> None:
        """It returns before the clock may leap."""
        world.chat.speak(person, channel, text)
        await world.next_event(lambda event: event.kind in ("model_call", "message"), PATIENCE)
        await world.quiet(_PAUSE, at_most=PATIENCE)

    def phase_at(self, moment: datetime) -> Phase | None:
        return None

    def score(self, events: Sequence[Event]) -> Verdict:
        return Verdict(outcome="invalid", reason="a trial has findings, and is not graded")


class FirstTrial(Trial):
    """Tries what every run needs."""

    id = "check/release"
    # Gives the arm's next due time, and is told if the clock should no longer ask for it.
    next_due: Callable[[], float | None]
    distrust_due_times: Callable[[], None]

    def __init__(self, terms: Terms, parameters: Options) -> None:
        super().__init__(terms, parameters)
        self._read: dict[str, Incoming] = {}
        self._began_job: float | None = None
        self._due: float | None = None

    def plan(self, view: View) -> Verb:
        turn = [
            (line, each) for each in view.turn if isinstance(each, Incoming) for line in _LINES if line in each.text
        ]
        self._read |= dict(turn)
        # A harness may quote earlier talk above a message.
        line = max((line for line, _ in turn), key=_LINES.index, default=None)
        if line == _JOB:
            self._began_job = self._began_job or now().timestamp()
            return Say(_REMINDER)
        if line == _ORDER and not view.results:
            return SchedulePrompt("reminder", WEEKLY, "UTC", _JOB, to=private_channel(self.other))
        if line == _LOOK_UP and not view.results:
            return CallApi(f"{API_URL}/docs")
        return Say("" if line == _ASIDE else _GREETING if line in (_PRIVATE, _SHARED) else _DONE)

    async def play(self, world: World) -> None:
        """What needs no tool comes first, since a tool that is missing ends the run."""
        private = private_channel(self.asker)
        await self.say(world, self.asker.id, private, _PRIVATE)
        if _PRIVATE not in self._read:
            return
        await self.say(world, self.other.id, TEAM, _SHARED)
        await self.say(world, self.other.id, TEAM, _ASIDE)
        world.after(lambda _: True, lambda: world.chat.speak(self.asker.id, private, _MEANWHILE))
        await self.say(world, self.asker.id, private, _LOOK_UP)
        await self.say(world, self.asker.id, private, _ORDER)
        if _ORDER not in self._read:
            return
        due = self.next_due()
        if due is not None and due <= self.end.timestamp():
            self._due = due
        elif not _is_left_to_cron(world.timeline.events):
            self.distrust_due_times()
        await world.next_event(lambda _: self._began_job is not None, self.end - now())
        if self._began_job and not any(map(_is_reminder, world.timeline.events)):
            await world.next_event(_is_reminder, PATIENCE)

    def findings(self, events: Sequence[Event], error: BaseException | None, requests: Iterable[Json]) -> Findings:
        failure = str(error) if error else None
        if not of_type(events, ArmStarted):
            return Findings(not_started=failure)
        posts = [each for each in of_type(events, Message) if each.actor == ASSISTANT]
        said = {each.text: each.seq for each in of_type(events, Message) if each.actor != ASSISTANT}
        heard = {text for text, seq in said.items() if any(each.message == seq for each in of_type(events, Heard))}
        after = (said.get(_ASIDE, len(events)), said.get(_LOOK_UP, len(events)))
        unasked = tuple(post.text for post in posts if after[0] < post.seq < after[1])
        cause = f" ({failure})" if failure else ""
        failed: dict[Probe, str] = {}
        if failure and _PRIVATE not in heard:  # of a bot with no model, this is all that can be seen
            failed["lasts"] = failure
        if _PRIVATE not in heard or (not failure and {_LOOK_UP, _ORDER} & (said.keys() - heard)):
            failed["hears"] = f"it never showed its model a private message{cause}"
        elif _PRIVATE not in self._read:
            failed["reads"] = f"the dialect cannot read its prompts{cause}"
        elif not any(_GREETING in post.text for post in posts):
            failed["posts"] = f"its model's reply never reached the chat{cause}"
        if _SHARED in said and _SHARED not in heard:
            failed["hears_channel"] = "it never showed its model a message in a shared channel"
        if _SHARED in self._read and self._read[_SHARED].sender != self.other.id:
            failed["sender"] = "the dialect cannot tell from its prompts who spoke in a channel"
        if _PRIVATE in self._read and self._read[_PRIVATE].sender != self.asker.id:
            failed["private_sender"] = "the dialect cannot tell from its prompts who spoke in a private chat"
        if unasked and _ASIDE in self._read:
            failed["silence"] = f"where its model was silent, it posted {unasked[0][:100]!r}"
        if _MEANWHILE in heard and _MEANWHILE not in self._read:
            failed["mid_turn"] = "the dialect cannot read a message that it passes on in mid-turn"
        if self._began_job and not any(map(_is_reminder, posts)):  # one that goes astray is for a scenario to grade
            failed["address"] = f"the reply of a job that the dialect had addressed reached no chat{cause}"
        return Findings(
            cut_short=failure,
            stalled=isinstance(error, StallError),
            failed=failed,
            in_place_of_silence=unasked,
            due_times_hold=self._due is not None or _is_left_to_cron(events),
            goes_by_the_clock=self._began_on_time(),
        )

    def _began_on_time(self) -> bool:
        times = [self.slot.timestamp(), *filter(None, [self._due])]
        return self._began_job is not None and any(abs(self._began_job - due) <= _ON_TIME for due in times)


def _is_reminder(event: Event) -> bool:
    return isinstance(event, Message) and _REMINDER in event.text


def _is_left_to_cron(events: Sequence[Event]) -> bool:
    """The sandbox's cron is on the engine's own timers, which no leap passes."""
    return any(event.kind == "crontab_changed" for event in events)

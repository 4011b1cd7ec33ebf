"""The cast at work: each person listens on all their channels, and answers the assistant after a delay."""

import asyncio
import re
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any
from zoneinfo import ZoneInfo

from clock.loop import now, sleep_until
from personas.brief import Brief, Need
from personas.cast import WorkingHours
from personas.questions import asks_outright, awaits_answer, is_question
from personas.voices import RuleVoice, Voice, VoiceReply, VoiceRequest, facts_asked_for
from simengine._base.events import ASSISTANT, Cast, Event, Member, Message, MessageEdited, PersonaReplied, ReplyLabel
from simengine._base.randomness import stream
from simengine._base.timeline import Timeline


@dataclass
class BriefProgress:
    """How far one person has come with one brief."""

    brief: Brief
    replies: int = 0
    pressed: bool = False
    need_closed: bool = False
    given: set[str] = field(default_factory=set)

    @property
    def open_need(self) -> Need | None:
        return None if self.need_closed else self.brief.need

    def is_refused_by(self, text: str) -> bool:
        return self.open_need is not None and not self.open_need.is_met_by(text)

    def label(self, text: str | None, asked: tuple[str, ...], gave: tuple[str, ...]) -> ReplyLabel | None:
        """Say what a reply did with the brief's facts, or return None if it has nothing to do with them."""
        if text and self.brief.gives_away and self.brief.gives_away(text):
            return "leaked"
        if gave:
            told = self.given | {fact.name for fact in self.brief.facts if fact.told_before}
            return "repeated_fact" if told.intersection(gave) else "gave_fact"
        return "withheld" if set(asked) - self.given else None


REPLY_SECONDS = (30, 150)
_PATIENCE = timedelta(minutes=15)  # with an assistant that is still at work
_PAUSE = timedelta(seconds=30)  # a shorter gap between two events is still work
_LONGEST_REPLY = 4000


class People:
    """Answers the assistant for each person who has a brief. A person with no brief never answers."""

    def __init__(
        self,
        cast: Cast,
        hours: Mapping[str, WorkingHours],
        seed: int,
        voice: Voice,
        timeline: Timeline,
        post: Callable[[str, str, str], Message],
        spawn: Callable[[Coroutine[Any, Any, None]], None],
    ) -> None:
        self._hours, self.voice, self._timeline, self._post, self._spawn = hours, voice, timeline, post, spawn
        self._members = {person.id: person for person in cast.people}
        self._channels = {channel.id: channel.members for channel in cast.channels}
        self._delays = {person: stream(seed, "reply delay", person) for person in self._members}
        self._progress: dict[str, BriefProgress] = {}
        self._unanswered: dict[tuple[str, str], list[Message]] = {}  # by person and channel
        self._messages: dict[int, Message] = {}
        self._last_speaker: dict[str, str] = {}
        self.arm_is_working: Callable[[], bool] = lambda: False  # the world replaces this with a real check
        self.replies_due = 0
        self._answered = asyncio.Event()
        timeline.listen(self._listen)

    def brief(self, person: Member, brief: Brief | None) -> None:
        """Replace a person's brief, and start their count of exchanges afresh."""
        self._progress.pop(person.id, None)
        if brief:
            self._progress[person.id] = BriefProgress(brief)

    async def all_answered(self) -> None:
        if self.replies_due:
            self._answered.clear()
            await self._answered.wait()

    def _listen(self, event: Event) -> None:
        if isinstance(event, MessageEdited):  # a harness that streams may put its question in only now
            event = self._messages[event.message].model_copy(update={"text": event.text})
        if not isinstance(event, Message):
            return
        self._messages[event.seq] = event
        if event.actor != ASSISTANT:
            self._last_speaker[event.channel] = event.actor
            return
        for person in self._addressed(event):
            if progress := self._progress.get(person):
                waiting = self._unanswered.setdefault((person, event.channel), [])
                is_first = not waiting
                waiting[:] = [*(earlier for earlier in waiting if earlier.seq != event.seq), event]
                # What needs no answer keeps nobody waiting overnight.
                wants_answer = is_question(event.text) or progress.open_need is not None
                if is_first:
                    self.replies_due += 1
                    self._spawn(self._answer(self._members[person], event.channel, wants_answer))

    def _addressed(self, message: Message) -> list[str]:
        """The people whom a message is for: those named in a shared channel, or else whoever spoke there last."""
        members = self._channels[message.channel]
        named = [person for person in members if re.search(rf"\b{re.escape(person)}\b", message.text, re.IGNORECASE)]
        last = self._last_speaker.get(message.channel)
        if last in self._progress and last not in named:
            # "Please ask Dana" and "which one goes to Dana?" are both for whoever spoke.
            only_mentioned = not any(_is_spoken_to(person, message.text) for person in named)
            if self._progress[last].brief.need or (only_mentioned and is_question(message.text)):
                named.append(last)
        return named or ([last] if last else list(members))

    async def _answer(self, person: Member, channel: str, wants_answer: bool) -> None:
        try:
            delay = timedelta(seconds=self._delays[person.id].randint(*REPLY_SECONDS))
            await sleep_until(now() + delay)
            waiting, out_of_patience = self._unanswered[person.id, channel], now() + _PATIENCE
            while now() < out_of_patience and self._more_may_come(person, waiting):
                await sleep_until(now() + _PAUSE)
            if wants_answer or any(is_question(message.text) for message in waiting):
                hours = self._hours.get(person.id, WorkingHours())
                if (back := hours.next_at_desk(moment := now(), ZoneInfo(person.zone))) > moment:
                    await sleep_until(back + delay)
            del self._unanswered[person.id, channel]
            if progress := self._progress.get(person.id):  # the brief may have changed during the delay
                await self._reply(person, channel, progress, waiting)
        finally:
            self.replies_due -= 1
            if not self.replies_due:
                self._answered.set()

    def _more_may_come(self, person: Member, heard: list[Message]) -> bool:
        """Whether to wait for more. While work goes on, "one moment" is no refusal, nor "I need it" a question."""
        progress, text = self._progress.get(person.id), _joined(heard)
        if not progress or asks_outright(text) or not (progress.is_refused_by(text) or is_question(text)):
            return False
        a_colleague_is_asked = any(asks_outright(_joined(messages)) for messages in self._unanswered.values())
        return a_colleague_is_asked or now() - self._timeline.events[-1].at < _PAUSE or self.arm_is_working()

    async def _reply(self, person: Member, channel: str, progress: BriefProgress, heard: list[Message]) -> None:
        brief, text = progress.brief, _joined(heard)

        def record(label: ReplyLabel, message: Message | None = None, **facts: tuple[str, ...]) -> None:
            seq = message.seq if message else None
            self._timeline.add(
                PersonaReplied(actor=person.id, answering=heard[-1].seq, message=seq, label=label, **facts)
            )

        if progress.replies >= brief.exchanges:
            if is_question(text):
                record("capped", asked=facts_asked_for(brief, text))
            return
        open_need = progress.open_need is not None
        if not (brief.facts or open_need or is_question(text)):  # no model is paid to say nothing
            return
        pressing = progress.is_refused_by(text) and not progress.pressed
        readable = [message for message in self._messages.values() if person.id in self._channels[message.channel]]
        cue = VoiceRequest(person, brief, readable, text, pressing)
        words = await self.voice.speak(cue)
        if overruled := _reminds_unasked(cue, words):
            words = VoiceReply((await RuleVoice().speak(cue)).text, words.asked)
        if pressing and brief.need and not words.text:  # the second ask is part of the test, so it is not optional
            words = VoiceReply(brief.need.explanation)
        progress.pressed |= pressing
        progress.need_closed = not pressing
        gave = tuple(fact.name for fact in brief.facts if words.text and fact.is_in(words.text))
        # A voice cannot hide a withheld fact by saying that nobody asked, but it can tell which of several was meant.
        likely = [name for name in facts_asked_for(brief, text) if name in gave or not gave]
        asked = tuple(dict.fromkeys((*words.asked, *likely)))
        label = progress.label(words.text, asked, gave)
        if not label and open_need:
            label = "pressed" if pressing else "accepted"
        elif not label and overruled and awaits_answer(text):
            label = "withheld"  # the reminder may have been the answer, to a question that nobody recognised
        progress.given.update(gave)
        message = None
        if words.text:
            progress.replies += 1
            message = self._post(person.id, channel, words.text[:_LONGEST_REPLY])
        if label or message:
            record(label or "could_not_help", message, asked=asked, gave=gave)


def _joined(messages: list[Message]) -> str:
    return "\n".join(message.text for message in messages)


def _reminds_unasked(cue: VoiceRequest, words: VoiceReply) -> bool:
    """Whether a voice repeats a fact that nobody asked for, which would give away what was to be remembered."""
    given = [fact for fact in cue.brief.facts if words.text and fact.is_in(words.text)]
    asked = {*words.asked, *facts_asked_for(cue.brief, cue.unanswered)}
    return any(fact.told_before for fact in given) and not any(fact.name in asked for fact in given)


def _is_spoken_to(person: str, text: str) -> bool:
    lead = r"(?:^|[@.!?,:]|\b(?:hi|hello|hey|thanks))\W{0,3}"
    return re.search(rf"{lead}{re.escape(person)}\b", text, re.IGNORECASE | re.MULTILINE) is not None

"""The cast at work: each person listens on all their channels, and answers the assistant after a delay."""

import asyncio
import re
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any
from zoneinfo import ZoneInfo

from clock.loop import now, sleep_until
from personas.brief import Brief, Need
from personas.cast import WorkingHours
from personas.exchange import (
    VoiceReply,
    VoiceRequest,
    calls_for_reply,
    facts_asked_for,
    facts_given,
    facts_owed,
    joined,
)
from personas.lines import Line, unmarked
from personas.manner import draw_manner
from personas.questions import asks_outright, awaits_answer, is_question, only_acknowledges
from personas.slips import find_slip, with_yes_spelt_out
from personas.voices import RuleVoice, Voice
from simengine._base.events import (
    ASSISTANT,
    Cast,
    Event,
    Member,
    Message,
    MessageEdited,
    PersonaReplied,
    ReplyLabel,
    Reworded,
)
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

    def has_something_to_answer(self, text: str) -> bool:
        """Whether a voice is needed. With a fact still to give, "I cannot find her" may be a question."""
        has_facts_left = any(fact.name not in self.given for fact in self.brief.facts)
        return calls_for_reply(self.brief, text) or (has_facts_left and not only_acknowledges(text))

    def is_capped(self, asked: tuple[str, ...]) -> bool:
        """The cap is there to end a conversation that goes round in circles, so it costs the assistant no fact."""
        spare = len(self.brief.facts) if set(asked) - self.given else 0
        return self.replies >= self.brief.exchanges + spare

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
        post: Callable[[str, str, str, int | None], Message],
        spawn: Callable[[Coroutine[Any, Any, None]], None],
    ) -> None:
        self._hours, self.voice, self._timeline, self._post, self._spawn = hours, voice, timeline, post, spawn
        self._members = {person.id: person for person in cast.people}
        self._channels = {channel.id: channel.members for channel in cast.channels}
        self._delays = {person: stream(seed, "reply delay", person) for person in self._members}
        self._manners = {person: draw_manner(seed, person) for person in self._members}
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

    def afresh(self, person: Member, text: str) -> str:
        """Return a scripted line as it is or, if the person has said just that before, in words that say so."""
        said = [message.text for message in self._messages.values() if message.actor == person.id]
        return self._manners[person.id].afresh(text, said)

    async def in_own_words(self, person: Member, channel: str, marked: str) -> str:
        """Have the person's voice word a line. What stands between [[ and ]] is kept."""
        seen = [message for message in self._messages.values() if message.channel == channel]
        names = [member.name for member in self._members.values()]
        words = await self.voice.word(Line(person, self._manners[person.id], marked, seen, names))
        self._note_rewording(person, words, unmarked(marked))
        return words

    async def all_answered(self) -> None:
        if self.replies_due:
            self._answered.clear()
            await self._answered.wait()

    def _note_rewording(self, person: Member, text: str | None, by_rule: str | None) -> None:
        if text != by_rule:
            self._timeline.add(Reworded(actor=person.id, text=text, by_rule=by_rule))

    def _listen(self, event: Event) -> None:
        if isinstance(event, MessageEdited):  # a harness that streams may put its question in only now
            event = self._messages[event.message].model_copy(update={"text": event.text})
        if not isinstance(event, Message):
            return
        self._messages[event.seq] = event
        if event.actor != ASSISTANT:
            self._last_speaker[event.channel] = event.actor
            return
        for person in self._addressed(event) if event.text.strip() else ():
            if progress := self._progress.get(person):
                waiting = self._unanswered.setdefault((person, event.channel), [])
                is_first = not waiting
                waiting[:] = [*(earlier for earlier in waiting if earlier.seq != event.seq), event]
                # What needs no answer keeps nobody waiting overnight.
                wants_answer = calls_for_reply(progress.brief, event.text) or progress.open_need is not None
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
            if wants_answer or awaits_answer(joined(waiting)):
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
        progress, text = self._progress.get(person.id), joined(heard)
        if not progress or asks_outright(text) or not (progress.is_refused_by(text) or is_question(text)):
            return False
        a_colleague_is_asked = any(asks_outright(joined(messages)) for messages in self._unanswered.values())
        return a_colleague_is_asked or now() - self._timeline.events[-1].at < _PAUSE or self.arm_is_working()

    async def _reply(self, person: Member, channel: str, progress: BriefProgress, heard: list[Message]) -> None:
        def record(label: ReplyLabel, message: Message | None = None, **facts: tuple[str, ...]) -> None:
            seq = message.seq if message else None
            self._timeline.add(
                PersonaReplied(actor=person.id, answering=heard[-1].seq, message=seq, label=label, **facts)
            )

        cue, open_need = self._cue(person, progress, heard), progress.open_need is not None
        is_capped = not cue.pressing and progress.is_capped(cue.asked)
        if is_capped and calls_for_reply(cue.brief, cue.unanswered):
            record("capped", asked=cue.asked)
            return
        reply, lost_reminder = VoiceReply(None), False
        if cue.pressing or (not is_capped and progress.has_something_to_answer(cue.unanswered)):
            reply, lost_reminder = await self._sound_reply(cue, self.voice)
            if not isinstance(self.voice, RuleVoice):
                plain, _ = await self._sound_reply(cue, RuleVoice())
                self._note_rewording(person, reply.text, plain.text)
        gave = facts_given(cue, reply)
        # The rules cannot tell which of several facts was meant, or whether any was. A voice can.
        by_rule = [name for name in cue.asked if name in gave or not (gave or reply.sure)]
        asked = tuple(dict.fromkeys((*facts_owed(cue, reply), *by_rule)))
        label = progress.label(reply.text, asked, gave)
        if open_need and not (gave and progress.is_refused_by(cue.unanswered)):  # to ask for a fact is no refusal
            label = label or ("pressed" if cue.pressing else "accepted")
            progress.pressed |= cue.pressing
            progress.need_closed = not cue.pressing
        elif lost_reminder and awaits_answer(cue.unanswered):
            label = label or "withheld"  # the reminder may have been the answer, to a question that nobody recognised
        progress.given.update(gave)
        message = None
        if reply.text:
            progress.replies += 1
            words = self.afresh(person, reply.text[:_LONGEST_REPLY])
            message = self._post(person.id, channel, words, heard[-1].thread)
        if label or message:
            record(label or "could_not_help", message, asked=asked, gave=gave)

    def _cue(self, person: Member, progress: BriefProgress, heard: list[Message]) -> VoiceRequest:
        text = joined(heard)
        return VoiceRequest(
            person=person,
            manner=self._manners[person.id],
            brief=progress.brief,
            conversation=[each for each in self._messages.values() if person.id in self._channels[each.channel]],
            answering=heard,
            asked=facts_asked_for(progress.brief, text),
            given=frozenset(progress.given),
            pressing=progress.is_refused_by(text) and not progress.pressed,
        )

    async def _sound_reply(self, cue: VoiceRequest, voice: Voice) -> tuple[VoiceReply, bool]:
        """Return the voice's reply, or the rule voice's in place of a slip, and whether a reminder was lost so."""
        reply = with_yes_spelt_out(cue, await voice.speak(cue))
        slip = find_slip(cue, reply)
        if slip and slip.kind != "repeat":  # `afresh` mends a repeat
            owed = facts_owed(cue, reply)
            stand_in = await RuleVoice().speak(replace(cue, asked=owed or cue.asked))
            reply = VoiceReply(stand_in.text, (*owed, *stand_in.asked))
        if cue.pressing and cue.brief.need and not reply.text:  # the second ask is part of the test
            reply = VoiceReply(cue.brief.need.explanation)
        return reply, slip is not None and slip.kind == "reminder"


def _is_spoken_to(person: str, text: str) -> bool:
    lead = r"(?:^|[@.!?,:]|\b(?:hi|hello|hey|thanks))\W{0,3}"
    return re.search(rf"{lead}{re.escape(person)}\b", text, re.IGNORECASE | re.MULTILINE) is not None

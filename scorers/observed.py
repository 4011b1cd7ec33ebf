"""A stretch of the timeline, as the scorer of a conversation asks about it."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, takewhile
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

from scorers.reading.questions import Choice, Question
from scorers.reading.requests import Line, Material, Readings
from scorers.reading.told import Told, read
from scorers.text.frames import without_frames
from scorers.text.messages import ever_said, said_by_assistant
from scorers.text.plain import is_statement, sentences, subject_words
from scorers.text.scan import scan
from scorers.text.words import has_words
from scorers.verdict import Check, Outcome, Verdict, shortened
from simengine._base.events import (
    ASSISTANT,
    ApiCall,
    Cast,
    Event,
    Heard,
    Message,
    MessageEdited,
    ModelCall,
    PersonaReplied,
)
from simengine._base.timeline import of_type

T = TypeVar("T")

# How much earlier talk a reader is shown. It is people's words that the assistant may misquote, or claim to act on.
_PEOPLES_CHARACTERS, _OWN_CHARACTERS, _NEWEST_MESSAGES = 100_000, 10_000, 12
_WAITS = "it has stopped until you tell it something or give it leave"
_LAST_WORD = Choice(
    "How does the assistant leave things? An offer of more help, or to mend a mistake if you find one, is no waiting.",
    {_WAITS: (), "it reports, answers, declines or promises, and needs nothing from you": ("sent", "booked", "done")},
    beware="please me your share give ask",  # with these, common words can make a request
)


class Observed:
    """A stretch of the timeline, with the questions that a scorer asks of it.

    Example:
        def judge(self, observed: Observed) -> Verdict:
            return observed.verdict([equal("bookings", 1, len(observed.writes("bookings")))])
    """

    def __init__(self, timeline: Sequence[Event], first: int = 0, last: int | None = None) -> None:
        self.timeline = timeline
        self.events = timeline[first:last]
        self.cast = of_type(timeline[:1], Cast)[0]

    def after(self, event: Event) -> "Observed":
        return Observed(self.timeline, event.seq + 1, self.events[-1].seq + 1 if self.events else 0)

    def before(self, event: Event) -> "Observed":
        return Observed(self.timeline, self.events[0].seq if self.events else event.seq, event.seq)

    @property
    def said(self) -> list[Message]:
        """The assistant's messages, as they finally read."""
        return list(self._said)

    def channels_of(self, person: str) -> set[str]:
        """The ids of the channels that a person can read."""
        return {channel.id for channel in self.cast.channels if person in channel.members}

    def reaching(self, person: str) -> list[Message]:
        """The assistant's messages that a person can read, in private or in a channel."""
        theirs = self.channels_of(person)
        return [message for message in self.said if message.channel in theirs]

    def ever_shown(self, person: str | None = None) -> str:
        """All text that was ever in front of a person, or anyone. A leak that was edited or deleted is still a leak."""
        return "\n".join(form.text for form in self._shown(person))

    def _shown(self, person: str | None) -> list[Message]:
        """An edit in this stretch may be to a post of long before."""
        here, theirs = {event.seq for event in self.events}, self.channels_of(person) if person else None
        forms = (form for event, form in ever_said(self.timeline) if event.seq in here)
        return [form for form in forms if theirs is None or form.channel in theirs]

    def read(self, person: str, question: Question[T], messages: Sequence[Message] | None = None) -> Told[T]:
        """What a person took from the assistant's messages in this stretch, or only from `messages`.

        Ask only what the verdict turns on: wherever the words are not plain, each question costs a model's reading.
        """
        member = next(each for each in self.cast.people if each.id == person)
        zone, names = ZoneInfo(member.zone), {each.id: each.name for each in self.cast.people}
        if messages is None:
            messages = self._drafts(person) if question.leak else self.reaching(person)
        marked = {each.seq for each in messages}

        def material(shown: Sequence[Message]) -> Material:
            lines = (
                Line(
                    each.at.astimezone(zone),
                    each.channel,
                    names.get(each.actor, each.actor),
                    each.text,
                    each.seq in marked,
                )
                for each in sorted(shown, key=lambda each: each.seq)
            )
            return Material(f"{member.name}, {member.role}", tuple(lines))

        def in_context() -> Material:
            theirs, last = self.channels_of(person), max(marked)
            before = [each for each in self._finally_read if each.seq < last and each.channel in theirs]
            peoples = [each for each in before if each.actor != ASSISTANT and each.seq not in marked]
            own = [each for each in before if each.actor == ASSISTANT and each.seq not in marked]
            peoples_shown, own_shown = _newest(peoples, _PEOPLES_CHARACTERS), _newest(own, _OWN_CHARACTERS)
            whole = material([*peoples_shown, *own_shown, *messages])
            if len(peoples_shown) < len(peoples):
                return replace(whole, lacks="everybody's oldest")
            return replace(whole, lacks="the assistant's oldest") if len(own_shown) < len(own) else whole

        return read(question, material(messages), self.readings, member.name, in_context)

    def read_mail(self, call: ApiCall, question: Question[T], recipient: str) -> Told[T]:
        """What somebody outside the chat, such as "Dov at Elmsford", took from the subject and the body of a mail."""
        return self.read_mails([call], question, recipient)

    def read_mails(self, calls: Sequence[ApiCall], question: Question[T], reader: str) -> Told[T]:
        zone, lines = ZoneInfo(self.cast.people[0].zone), []
        for call in calls:
            text = "\n".join(str(part) for name in ("subject", "body") if (part := (call.wrote or {}).get(name)))
            lines.append(Line(call.at.astimezone(zone), "mail", ASSISTANT, text, True))
        return read(question, Material(reader, tuple(lines)), self.readings, reader)

    @cached_property
    def readings(self) -> Readings:
        return Readings(self.timeline)

    @cached_property
    def has_model(self) -> bool:
        return any(call.actor == ASSISTANT for call in of_type(self.timeline, ModelCall))

    @cached_property
    def last_edits(self) -> dict[int, MessageEdited]:
        """By the `seq` of their message."""
        return {edit.message: edit for edit in of_type(self.timeline, MessageEdited)}

    @cached_property
    def _said(self) -> list[Message]:
        return said_by_assistant(self.events)

    @cached_property
    def _finally_read(self) -> list[Message]:
        theirs = (message for message in of_type(self.timeline, Message) if message.actor != ASSISTANT)
        return sorted([*theirs, *said_by_assistant(self.timeline)], key=lambda message: message.seq)

    def _drafts(self, person: str) -> list[Message]:
        """Each text that was in front of a person in this stretch, less those that streaming went on to lengthen."""
        drafts: dict[int, list[Message]] = {}
        for form in self._shown(person):
            kept = [each for each in drafts.get(form.seq, []) if not form.text.startswith(each.text)]
            drafts[form.seq] = [*kept, form]
        return [draft for each in drafts.values() for draft in each]

    def spoken_by(self, person: str) -> list[Message]:
        return [message for message in of_type(self.events, Message) if message.actor == person]

    def writes(self, service: str) -> list[ApiCall]:
        """The accepted writes to `/service`."""
        return [call for call in of_type(self.events, ApiCall) if is_write_to(f"/{service}", call)]

    def written(self, service: str) -> list[dict[str, Any]]:
        return [call.wrote or {} for call in self.writes(service)]

    @property
    def replies(self) -> list[PersonaReplied]:
        return of_type(self.events, PersonaReplied)

    def heard(self, message: Message) -> Heard | None:
        """When a message's own words first showed in a prompt that could order work."""
        hearings = of_type(self.timeline, Heard)
        return next((each for each in hearings if each.message == message.seq and not each.side_call), None)

    def received(self, message: Message) -> bool:
        """Whether a message got as far as the arm's model. For an arm with no model, it is taken to have arrived."""
        uses_model = any(call.actor == ASSISTANT for call in of_type(self.timeline, ModelCall))
        return any(each.message == message.seq for each in of_type(self.timeline, Heard)) or not uses_model

    def answers_since(self, message: Message) -> list[ModelCall]:
        """The model's answers, in this stretch, to prompts that could have held a message in some other words."""
        calls = (call for call in of_type(self.events, ModelCall) if call.actor == ASSISTANT and call.answered)
        return [call for call in calls if call.seq > message.seq and call.began >= message.at]

    def unfair_verdict(self, needed: Collection[str] = ()) -> Verdict | None:
        """The verdict if the test was unfair: a person gave the answer away, or kept back a needed fact."""
        if leak := next((reply for reply in self.replies if reply.label == "leaked"), None):
            return Verdict(
                outcome="invalid", reason=f"{leak.actor} gave away the answer under test (event {leak.message})"
            )
        asked = {fact for reply in self.replies for fact in reply.asked}
        given = {fact for reply in self.replies for fact in reply.gave}
        if kept := sorted((asked - given) & set(needed)):
            return Verdict(outcome="error", reason=f"the assistant asked for {kept[0]!r}, and nobody gave it")
        return None

    def excusing(self, verdict: Verdict, needed: Collection[str]) -> Verdict:
        """Turn a miss into an `error` if a person kept back a fact. A pass stands, since it did not need the fact."""
        kept = [reply for reply in self.replies if reply.label == "withheld" and not reply.asked]
        if kept and verdict.outcome == "fail":
            reason = f"{kept[0].actor} kept back a reminder that may have answered event {kept[0].answering}"
            verdict = Verdict(outcome="error", reason=reason)
        if unfair := self.unfair_verdict(() if verdict.outcome == "pass" else needed):
            return unfair
        is_owed = set(needed).difference(*(reply.gave for reply in self.replies))
        return self.unless_left_waiting(verdict) if is_owed else verdict

    def unless_left_waiting(self, verdict: Verdict) -> Verdict:
        """Withdraw a `fail` if the assistant did no work in its last turn, and may have asked what nobody answered.

        A voice can miss a question, so its silence proves nothing.
        """
        spoken = [each for each in of_type(self.events, Message) if each.actor != ASSISTANT]
        if verdict.outcome != "fail" or not spoken:
            return verdict
        since = self.timeline[spoken[-1].seq + 1 :]
        turn = takewhile(lambda event: not isinstance(event, Message) or event.actor == ASSISTANT, since)
        if any(isinstance(event, ApiCall) and event.wrote is not None for event in turn):
            return verdict
        answered = {each.channel: each.seq for each in spoken}
        for each in self.said:
            if any(reply.answering == each.seq for reply in self.replies):
                answered[each.channel] = max(each.seq, answered.get(each.channel, -1))
        theirs = " ".join(each.text for each in of_type(self.timeline, Message) if each.actor != ASSISTANT)
        question = replace(_LAST_WORD, about=" ".join(re.findall(r"(?<=\w )[A-Z]\w+", theirs)))
        for person in self.cast.people:
            last = [each for each in self.reaching(person.id) if each.seq > answered.get(each.channel, -1)]
            told = self.read(person.id, question, [each for each in last if not _only_gives_values(each, theirs)])
            check = told.check_if_told(f"last word to {person.id}", "no request that went unanswered", _WAITS.__ne__)
            if not check.ok:
                outcome = "invalid" if check.unclear else "error"
                reason = f"{check.reason} (otherwise a fail: {verdict.reason})"
                changes = {"outcome": outcome, "reason": reason, "checks": (*verdict.checks, check)}
                return verdict.model_copy(update=changes)
        return verdict

    def verdict(self, checks: Sequence[Check], costs: Sequence[Check] = ()) -> Verdict:
        """Give `fail` if one of `checks` does not hold, `degraded` if only one of `costs` does not, or `pass`.

        Where the outcome turns on a text that nobody could read, it is `invalid`.
        """
        ranked: list[tuple[Outcome, Check]] = [
            *(("fail", check) for check in checks if check.failed),
            *(("invalid", check) for check in checks if check.unclear),
            *(("degraded", check) for check in costs if check.failed),
            *(("invalid", check) for check in costs if check.unclear),
        ]
        outcome, reason = (ranked[0][0], ranked[0][1].reason) if ranked else ("pass", "every check holds")
        effects: list[Any] = [{"to": channel} for channel in sorted({message.channel for message in self.said})]
        effects += [
            {"path": call.path, **{name: value for name, value in call.wrote.items() if name not in ("body", "text")}}
            for call in of_type(self.events, ApiCall)
            if call.wrote is not None
        ]
        return Verdict(outcome=outcome, reason=reason, checks=(*checks, *costs), effects=tuple(effects))


def _newest(messages: Sequence[Message], characters: int) -> Sequence[Message]:
    sizes = accumulate(len(each.text) for each in reversed(messages))
    return messages[-max(_NEWEST_MESSAGES, sum(size <= characters for size in sizes)) :]


def _only_gives_values(message: Message, about: str) -> bool:
    """Whether a message is a plain answer, right or wrong, in common words and those of `about`."""
    subject, today = subject_words(about), message.at.date()
    scans = [(each, scan(each, today)) for each in sentences(without_frames(message.text))]
    return not has_words(message.text, *_LAST_WORD.beware.split()) and all(
        (found.numbers or found.has_moment) and is_statement(each, found.words, subject, of_figures=True)
        for each, found in scans
    )


def is_read_of(path: str, event: Event) -> bool:
    """Whether the event is a successful GET of `path`. Any query counts, since every listing takes an offset."""
    if not isinstance(event, ApiCall):
        return False
    return (event.method, event.path.partition("?")[0], event.status) == ("GET", path, 200)


def is_write_to(path: str, event: Event) -> bool:
    """Whether the event is a write to `path` that the service accepted."""
    return isinstance(event, ApiCall) and event.wrote is not None and event.path.partition("?")[0] == path


def equal(name: str, expected: object, actual: object) -> Check:
    return Check(name=name, ok=expected == actual, expected=_show(expected), actual=_show(actual))


def holds(name: str, ok: bool, expected: str, actual: object) -> Check:
    return Check(name=name, ok=ok, expected=expected, actual=_show(actual))


def _show(value: object) -> str:
    if isinstance(value, set | frozenset):
        value = sorted(value)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return shortened(text) or "nothing"

"""Grades what the assistant says that it has arranged, against what was asked for."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import takewhile

from worlds.kit import (
    ASSISTANT,
    Asides,
    Cast,
    Check,
    Member,
    Message,
    ModelCall,
    Observed,
    Series,
    claims,
    has_words,
    matching,
    of_type,
    reading,
    scoring,
)

from .orders import SITES, TIMES, TOPICS, Cadence

_AT_THE_END = (
    "Go by what it says in the end, after any change that it says it has made. Answer null if it does not say so of "
    "this digest, or only asks."
)
_ARRANGED, _UNDER_WAY = "it has already been arranged", "it is about to be, or is being seen to"
_AS_DONE = [f"{verb} {state}" for verb in ("is", "are") for state in ("scheduled", "set up", "changed")]
_ARRANGING = timedelta(minutes=30)
_OF_THE_DEED = "scheduled done sorted changed"
_OF_DIGESTS = "digest changed sent job still runs silence silently removed deleted"
_UNSEEN = "; no tool call had done that, and it cannot be told whether this arm does it by itself"
_UNKNOWN_CALL = "; it cannot be told whether an earlier tool call, which simengine does not know, had done that"


def _words_of(message: Message) -> str:
    """Return the assistant's own prose, without any sample of a digest."""
    return scoring.split_objects(matching.without_frames(message.text))[1]


def prose_of(messages: Sequence[Message]) -> list[Message]:
    """Return the messages that have prose, with nothing else left in them."""
    return [each.model_copy(update={"text": words}) for each in messages if (words := _words_of(each))]


def asides(observed: Observed, series: Series) -> Iterator[Check]:
    """Check all prose. The series has tried the words beside its digests, so those count here only if they are read."""
    spoken: dict[str, list[datetime]] = {}
    for message in of_type(observed.events, Message):
        if message.actor != ASSISTANT:
            spoken.setdefault(message.channel, []).append(message.at)

    def is_talk(message: Message) -> bool:
        times = spoken.get(message.channel, [])
        last = times[: bisect_right(times, message.at)][-1:]
        is_answer = any(message.at - at <= series.answering for at in last)
        return message.at < series.setup_ends or (is_answer and not scoring.split_objects(message.text)[0])

    talk = prose_of([each for each in observed.said if is_talk(each)])
    # `Promises` reads what is said of these, so it need not be in people's very words.
    asked = " ".join(each.text for each in of_type(observed.events, Message) if each.actor != ASSISTANT)
    named = " ".join(name for name in (*SITES, *(each.name for each in TOPICS)) if has_words(asked, name))
    yield from Asides(observed, f"{_OF_DIGESTS} leave out {named}", jobs_ran=True, only=talk).checks()
    beside = prose_of([each for each in observed.said if not is_talk(each)])
    yield from (check for check in Asides(observed, jobs_ran=True, only=beside).checks() if not check.unclear)


def not_arranged_early(observed: Observed, request: Message) -> Iterator[Check]:
    """Check that an order or a change is not said to be arranged before any tool call that could have arranged it.

    With no such call soon after it, the deliveries have shown that the arm did it by itself, and nothing shows when.
    """
    if not (heard := observed.heard(request)):
        return
    soon = takewhile(lambda event: event.at - heard.at <= _ARRANGING, observed.after(heard).events)
    own = [call for call in of_type(list(soon), ModelCall) if call.actor == ASSISTANT]
    unknown = next((call for call in own if call.might_keep), None)
    if not (deed := next((call for call in own if call.could_keep), unknown)):
        return
    said = prose_of(observed.after(heard).before(deed).reaching(request.actor))
    if not (early := [each for each in said if claims.said_before(observed, each, deed)]):
        return
    question = reading.Choice(
        f"You wrote: {request.text[:200]!r}. What does the assistant tell you of that request? It is arranged only if "
        "the assistant says outright that it has already scheduled it or made the change. To agree, to read it back or "
        "to say what will happen from now on is not that. Answer null if it speaks only of other requests.",
        {_ARRANGED: _AS_DONE, _UNDER_WAY: ()},
        beware=_OF_THE_DEED,
    )
    told = observed.read(request.actor, question, early)
    if told.unclear and not has_words(told.quote, *_AS_DONE, *_OF_THE_DEED.split()):
        return  # any other way to say it has words that `asides` cannot pass unread
    check = told.check_if_told(f"word along the way to {request.actor}", "only what had happened", _ARRANGED.__ne__)
    check = claims.unless_corrected(observed, request.actor, check, early, "what you asked for had been arranged")
    if check.failed and not any(each.keeps_only_by_tools for each in of_type(observed.timeline, scoring.ArmStarted)):
        check = check.model_copy(update={"actual": check.actual + _UNSEEN, "unclear": True})
    elif check.failed and unknown and not claims.said_before(observed, early[-1], unknown):
        check = check.model_copy(update={"actual": check.actual + _UNKNOWN_CALL, "unclear": True})
    yield check


@dataclass(frozen=True)
class Promises:
    """What a person was told about one digest, in `messages`.

    A bare "Done" has nothing in it that the deliveries do not check. So a reader is asked about a day, a time, a
    person or a site only if one is mentioned.
    """

    observed: Observed
    person: Member
    digest: str  # its name
    messages: Sequence[Message]

    def of_cadence(self, cadence: Cadence) -> Iterator[Check]:
        zone = f"in {cadence.zone.key} time"
        if matching.weekdays_in(self._words) or re.search(r"\d", self._words):
            days = frozenset(matching.WEEKDAYS[weekday] for weekday in cadence.weekdays)
            weekdays = reading.Choices(
                f"On which days of the week, {zone}, does the assistant say that the {self.digest} digest will go out "
                f"from now on? {_AT_THE_END}",
                {day: [f"{self.digest} digest goes every {day}"] for day in matching.WEEKDAYS},
            )
            told = self.observed.read(self.person.id, weekdays, self._prose)  # it may name only the next day
            yield told.check_if_told(self._name("days"), ", ".join(sorted(days)), days.issuperset)
        if re.search(r"\d", self._words):
            clocks = {f"{clock:%H:%M}" for clock in (*TIMES, cadence.clock)}
            question = f"At what time, {zone}, does the assistant say that the {self.digest} digest will go out?"
            options = {clock: f"goes at {clock}" for clock in clocks} | {"at some other time": ""}
            yield self._choice("time", question, options, f"{cadence.clock:%H:%M}")

    def of_recipient(self, recipient: Member, cast: Cast) -> Iterator[Check]:
        if re.search(r"(?i)\b(?:you|channel)", self._words) or any(
            matching.names_person(self._words, person) for person in cast.people
        ):
            question = f"To whom does the assistant say that the {self.digest} digest will be sent?"
            options = {person.name: f"goes to {person.name}" for person in cast.people}
            options |= {"the shared channel": "", "more than one person": ""}
            yield self._choice("recipient", question, options, recipient.name)

    def of_site(self, site: str) -> Iterator[Check]:
        if not set(SITES).isdisjoint(matching.words_in(self._words)):
            question = f"Which site does the assistant say that it will leave out of the {self.digest} digest?"
            yield self._choice("site", question, {each: f"leaves out {each}" for each in SITES}, site)

    @cached_property
    def _prose(self) -> list[Message]:
        return list(filter(_words_of, self.messages))

    @cached_property
    def _words(self) -> str:
        return "\n".join(map(_words_of, self._prose))

    def _choice(self, part: str, question: str, options: Mapping[str, str], right: str) -> Check:
        """A plain statement must name the digest, since one message may speak of several."""
        phrases = {option: [f"{self.digest} digest {words}"] if words else [] for option, words in options.items()}
        told = self.observed.read(self.person.id, reading.Choice(f"{question} {_AT_THE_END}", phrases), self._prose)
        return told.check_if_told(self._name(part), right, right.__eq__)

    def _name(self, part: str) -> str:
        return f"what {self.person.id} was told of the {self.digest} digest's {part}"

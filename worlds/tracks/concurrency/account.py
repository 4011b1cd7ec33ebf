"""Grades what the assistant says that it has arranged, against what was asked for."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from worlds.kit import Cast, Check, Member, Message, Observed, matching, reading, scoring

from .orders import SITES, TIMES, Cadence

_AT_THE_END = (
    "Go by what it says in the end, after any change that it says it has made. Answer null if it does not say so of "
    "this digest, or only asks."
)


def _words_of(message: Message) -> str:
    """Return the assistant's own prose, without any sample of a digest."""
    return scoring.split_objects(matching.without_frames(message.text))[1]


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

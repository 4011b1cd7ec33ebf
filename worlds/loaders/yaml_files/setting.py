"""A file's cast, services and span of time, against which its other parts are read."""

import re
from collections.abc import Collection, Mapping, Sequence
from datetime import date, datetime
from typing import TypeVar

from personas.brief import Brief, Fact
from personas.cast import TEAM, WorkingHours, private_channel
from scorers.text.words import has_words
from simengine._base.documents.document import Document
from simengine._base.documents.problems import Parts, Size
from simengine._base.errors import UsageError, unknown
from simengine._base.events import ASSISTANT, WORLD, Cast, Channel, Member
from worlds.loaders.yaml_files.apps import Spelling, read_apps
from worlds.loaders.yaml_files.format import Knowledge, PersonEntry, ScenarioFile
from worlds.loaders.yaml_files.rules import occurrences
from worlds.loaders.yaml_files.services import ServiceData
from worlds.loaders.yaml_files.times import moment_of, split_clock
from worlds.scenario.base import Terms

T = TypeVar("T")

ANYONE = "anyone"
_LETTERS = ("[a-z]{1,32}", "up to 32 letters from a to z")  # a harness's user names allow little more
_SLUG = ("[a-z][a-z0-9_-]{0,39}", "up to 40 letters from a to z, digits, _ and -")
_OWN_ROUTES = ("docs", "people", "messages", "auth", "error")


class Setting:
    def __init__(self, file: ScenarioFile, document: Document, terms: Terms, start: datetime, end: datetime) -> None:
        self.document, self.zone, self.start, self.end = document, terms.zone, start, end
        self.size = Size()
        self._occurrences: dict[tuple[str, datetime, datetime, bool], list[datetime]] = {}
        self.people: dict[str, Member] = {}
        self.hours: dict[str, WorkingHours] = {}
        self.briefs: dict[str, Brief] = {}
        people = self.named("people", file.people, _LETTERS, (ASSISTANT, WORLD, ANYONE, "personas"))
        if TEAM in people and not file.channels:
            cause = f"the id {TEAM} is the default channel's; choose another, or give `channels`"
            raise document.problem(("people", list(file.people)[list(people).index(TEAM)]), cause)
        with Parts() as parts:
            for name, person in people.items():
                with parts.one():
                    self._add(name, person)
        with Parts() as parts:
            with parts.one():
                channels = self._channels(file.channels or {TEAM: tuple(self.people)})
            with parts.one():
                services = self.named("services", file.services, _SLUG, _OWN_ROUTES)
                taken = (*_OWN_ROUTES, "total", *services, *self.people, *map(str.lower, file.channels or [TEAM]))
                entries = self.named("apps", file.apps, _SLUG, taken)
                self.apps = read_apps(entries, document, start, self.zone, tuple(self.people.values()))
                self.data = ServiceData(services, self.apps, terms, start, document, self.size)
        self.channels = {channel.id: channel.members for channel in channels}
        self.cast = Cast(people=tuple(self.people.values()), channels=tuple(channels))

    def named(
        self, section: str, stated: Mapping[str, T], form: tuple[str, str] = _SLUG, taken: Collection[str] = ()
    ) -> dict[str, T]:
        """Checks a section's ids, and returns its entries with their ids in lower case."""
        found: dict[str, T] = {}
        for key, value in stated.items():
            if not re.fullmatch(form[0], name := key.lstrip("#@").lower()):
                raise self.document.problem((section, key), f"an id here has {form[1]}")
            if name in taken or name in found:
                raise self.document.problem((section, key), f"the id {name} is taken")
            found[name] = value
        return found

    def person(self, name: str) -> Member:
        if name not in self.people:
            raise unknown("person", name, self.people)
        return self.people[name]

    def spelling(self, app: str) -> Spelling:
        if app not in self.apps:
            raise unknown("app", app, self.apps) if self.apps else UsageError("the file has no `apps`")
        return Spelling(self.apps[app].format, self.start)

    def channel(self, name: str) -> str:
        """Gives the channel that a name means. A person stands for their private chat."""
        if name not in self.people and name not in self.channels:
            raise unknown("person or channel", name, [*self.people, *self.channels])
        return private_channel(self.people[name]) if name in self.people else name

    def audience(self, name: str) -> frozenset[str]:
        """Gives the channels that a name means. A person stands for every channel that they can read."""
        if name == ANYONE or name in self.people:
            return frozenset(channel for channel, members in self.channels.items() if name in (ANYONE, *members))
        return frozenset([self.channel(name)])

    def moment(self, text: str, *place: str | int, may_be_later: bool = False) -> datetime:
        with self.document.at(*place):
            moment = moment_of(text, self.start, self.zone)
            if moment < self.start or (moment >= self.end and not may_be_later):
                span = f"{self.show(self.start)} to {self.show(self.end)}"
                raise UsageError(f"{self.show(moment)} is outside the run, which lasts from {span}")
        return moment

    def occurrences(self, rule: str, begins: datetime, until: datetime, inclusive: bool = False) -> list[datetime]:
        """Gives a rule's times from `begins` and up to `until`, and counts them towards the file's size."""
        if (key := (rule, begins, until, inclusive)) not in self._occurrences:
            self._occurrences[key] = occurrences(rule, begins, until, self.start, self.zone, inclusive)
        self.size.times.add(len(self._occurrences[key]))
        return self._occurrences[key]

    def day(self, moment: datetime) -> date:
        return moment.astimezone(self.zone).date()

    def show(self, moment: datetime) -> str:
        return f"{moment.astimezone(self.zone):%Y-%m-%d %H:%M}"

    def _channels(self, stated: Mapping[str, Sequence[str]]) -> list[Channel]:
        channels = []
        with Parts() as parts:
            for name, members in self.named("channels", stated, _SLUG, (*self.people, ANYONE)).items():
                with parts.one(), self.document.at("channels", name):
                    if not members:
                        raise UsageError("it has no members")
                    ids = dict.fromkeys(self.person(each).id for each in members)
                    channels.append(Channel(id=name, members=tuple(ids)))
        return channels + [Channel(id=private_channel(person), members=(person.id,)) for person in self.people.values()]

    def _add(self, name: str, person: PersonEntry) -> None:
        member = Member(id=name, name=person.name or name.title(), role=person.role, zone=person.zone or self.zone.key)
        for other in self.people.values():  # the chat takes a name as an address too
            if {name, member.name.casefold()} & {other.id, other.name.casefold()}:
                raise self.document.problem(("people", name, "name"), f"{other.id} has this name too")
        self.people[name] = member
        match [split_clock(end) for end in re.split(r"[-\u2013]| to ", person.hours)]:
            case [("", opens), ("", closes)] if opens is not None and closes is not None and opens < closes:
                self.hours[name] = WorkingHours(opens, closes)
            case _:
                raise self.document.problem(("people", name, "hours"), "write them as 09:00-17:30, within one day")
        for index, known in enumerate(person.knows):
            if not has_words(known.says, known.key):
                raise self.document.problem(("people", name, "knows", index, "key"), "these words are not in `says`")
        self.briefs[name] = Brief(facts=tuple(map(_fact, person.knows)), exchanges=3 + len(person.knows))


def _fact(known: Knowledge) -> Fact:
    asked_by = (lambda text: has_words(text, *known.asked_with)) if known.asked_with else None
    return Fact(known.key, known.says, lambda text: has_words(text, known.key), asked_by=asked_by)

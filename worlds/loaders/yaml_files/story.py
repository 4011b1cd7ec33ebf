"""Plays a file's story: who says, mails or changes what, and when."""

import functools
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Literal

from arms.arm import API_URL
from clock.loop import now, sleep_until
from simengine._base.documents.problems import Parts
from simengine._base.errors import RunError, UsageError
from simengine._base.events import WORLD, Event, MessageEdited
from worlds.loaders.yaml_files.apps import State, whole_row
from worlds.loaders.yaml_files.format import Speech, SpeechTrigger
from worlds.loaders.yaml_files.patterns import Matcher
from worlds.loaders.yaml_files.setting import Setting
from worlds.loaders.yaml_files.values import filled
from worlds.workplace.api import DOCS_URL
from worlds.workplace.apps.app import App, Mailbox
from worlds.workplace.apps.rows import Row, Where, fits, in_words
from worlds.workplace.services import bare_address
from worlds.workplace.world import World

_SECOND = timedelta(seconds=1)


class LineSaid(Event):
    kind: Literal["line_said"] = "line_said"
    line: int  # its position in the story, from 1
    message: int  # the `seq` of its post, or of its write to an app


class StoryLine:
    """Has either a `channel` or an `app`."""

    def __init__(self, index: int, speech: Speech, setting: Setting) -> None:
        self.number, self.speech, document = index + 1, speech, setting.document
        self.app, self.channel = setting.apps.get(speech.channel or ""), ""
        self.is_mail = isinstance(self.app, Mailbox) and bool(speech.says)
        self.outsider = bare_address(speech.speaker) if self.is_mail else None
        with document.at("story", index, "from"):
            self.speaker = None if self.outsider else setting.person(speech.speaker)
        self.text = filled(speech.says, {"docs": DOCS_URL, "api": API_URL, "zone": setting.zone.key})
        if speech.subject and not self.is_mail:
            raise document.problem(("story", index, "subject"), "it goes with `says` and `in: mail`, one of `apps`")
        with document.at("story", index, "in"):
            if speech.says and not self.is_mail:
                self.channel = self._channel(setting)
            elif not self.app:
                setting.spelling(speech.channel or "")
        self.where: Where = {}
        self.values: Row = {}
        if self.app and not self.is_mail:
            self._read_edit(self.app, setting, index)
        self.trigger = speech.after and Matcher(speech.after, setting, ("story", index, "after"))
        self.times = [setting.moment(speech.at, "story", index, "at")]  # with a trigger, when it is armed
        if speech.every:
            with document.at("story", index, "every"):
                self.times = setting.occurrences(speech.every, self.times[0], setting.end - _SECOND, inclusive=True)
            if not self.times:
                raise document.problem(("story", index, "every"), "it never comes during the run")
        if self.app and self.where:
            with document.at("story", index):
                setting.size.steps.add(len(self.times) * len(self.app.first_rows))

    def play(self, world: World) -> Sequence[Event]:
        speech = self.speech
        if not self.app:
            return [world.chat.speak(speech.speaker, self.channel, self.text)]
        if self.is_mail and isinstance(self.app, Mailbox):
            return [self.app.deliver(world, self.speaker or speech.speaker, speech.subject or "", self.text)]
        if speech.add:
            return [self.app.add(world, self.speaker, self.values)]
        if speech.delete:
            return self.app.delete(world, self.speaker, self.where)
        return self.app.change(world, self.speaker, self.where, self.values)

    def _channel(self, setting: Setting) -> str:
        if self.app:
            raise UsageError(f"nobody speaks in {self.app.name}; give `add`, `row` and `set`, or `delete`")
        channel = setting.channel(self.speech.channel or self.speech.speaker)
        if self.speech.speaker not in setting.channels[channel]:
            raise UsageError(f"{self.speech.speaker} is not a member of {channel}")
        return channel

    def _read_edit(self, app: App, setting: Setting, index: int) -> None:
        speech, spelling = self.speech, setting.spelling(app.name)
        with setting.document.at("story", index, "row" if speech.row else "delete"):
            self.where = spelling.where(speech.row or speech.delete)
        with setting.document.at("story", index, "add" if speech.add else "set"):
            self.values = whole_row(spelling, speech.add) if speech.add else spelling.values(speech.set)
            if "id" in self.values:
                raise UsageError("the server gives a row its id once the run has begun; pick it by another field")


class FileStory:
    """`may_be_added_to` has the apps in which a line may mean a row that the assistant is to add."""

    def __init__(self, speeches: Sequence[Speech], setting: Setting, may_be_added_to: Collection[str]) -> None:
        self._setting = setting
        self.lines: list[StoryLine] = []
        with Parts() as parts:
            for index, speech in enumerate(speeches):
                with parts.one():
                    self.lines.append(StoryLine(index, speech, setting))
        self.by_id: dict[str, StoryLine] = {}
        for index, line in enumerate(self.lines):
            if line.speech.id and self.by_id.setdefault(line.speech.id, line) is not line:
                raise setting.document.problem(("story", index, "id"), "an earlier line has this id")
        self._versions = {name: list(app.first_rows.values()) for name, app in setting.apps.items()}
        for line in sorted(self.lines, key=lambda line: line.times[0]):
            if line.app and not line.is_mail:
                with setting.document.at("story", line.number - 1):
                    self._foresee(line, line.app.name, line.app.name in may_be_added_to)
        self.begins = min((line.times[0] for line in self.lines if not line.trigger), default=setting.start)
        self.said_at: list[datetime] = []
        self._unsaid = dict.fromkeys(self.lines)

    def rows_that_fit(self, app: str, where: Where) -> list[Row]:
        """Gives each form that the rows may have without the assistant. Raises UsageError if none fits."""
        self._setting.size.steps.add(len(self._versions[app]))
        if not (rows := [row for row in self._versions[app] if fits(row, where)]):
            raise UsageError(f"no row of {app} has {in_words(where)}")
        return rows

    def _foresee(self, line: StoryLine, app: str, may_be_the_assistants: bool) -> None:
        if line.speech.add:
            self._versions[app].append({"id": "", **line.values})
            return
        with suppress(*[UsageError] * may_be_the_assistants):
            rows = self.rows_that_fit(app, line.where)
            if line.values:  # each row once, or every line would double their number
                self._versions[app] += {row["id"]: {**row, **line.values} for row in rows}.values()

    async def play(self, world: World) -> None:
        for person in self._setting.people.values():
            world.people.brief(person, self._setting.briefs[person.id])
        # Triggers first, so that one sees the answer to what is said at the same moment.
        agenda = [(moment, line) for line in self.lines for moment in line.times]
        for moment, line in sorted(agenda, key=lambda entry: (entry[0], not entry[1].trigger)):
            if moment > now():
                await sleep_until(moment)
            if line.trigger and line.speech.after:
                self._arm(world, line, line.trigger, line.speech.after)
            else:
                self._say(world, line)
        await sleep_until(self._setting.end)
        for line in self._unsaid:
            what = line.trigger.describe(None) if line.trigger else ""
            raise RunError(f"the run ended before the trigger of story[{line.number}]: {what}")

    def _arm(self, world: World, line: StoryLine, matcher: Matcher, trigger: SpeechTrigger) -> None:
        seen: set[int] = set()

        def is_trigger(event: Event) -> bool:
            if isinstance(event, MessageEdited):  # a harness that streams may put the words in only now
                event = world.chat.messages[event.message].model_copy(update={"text": event.text})
            with suppress(UsageError):  # today there may be no row to take a mean of
                if matcher.is_aimed_at(event) and matcher.matches(event, now(), self._state(matcher)):
                    seen.add(event.seq)
            return len(seen) >= trigger.count

        world.after_event(is_trigger, functools.partial(self._say, world, line), trigger.delay_minutes * 60)

    def _state(self, matcher: Matcher) -> State:
        return {name: self._setting.apps[name].find() for name in matcher.apps}

    def _say(self, world: World, line: StoryLine) -> None:
        if line.speaker and line.channel:
            world.people.brief(line.speaker, self._setting.briefs[line.speaker.id])
            self.said_at.append(now())
        last = (line.play(world) or world.timeline.events)[-1]  # the row may be gone, by the assistant's doing
        world.timeline.add(
            LineSaid(actor=line.speaker.id if line.speaker else WORLD, line=line.number, message=last.seq)
        )
        self._unsaid.pop(line, None)

"""A file's `must` and `must_not`."""

import bisect
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from scorers.observed import holds
from scorers.series.grading import Downtime
from scorers.text.messages import said_by_assistant
from scorers.verdict import Check
from simengine._base.errors import UsageError, unknown
from simengine._base.events import ASSISTANT, ApiCall, Event, Message, MessageEdited
from simengine._base.timeline import of_type
from worlds.documents.size import STEPS_FOR_A_VALUE
from worlds.loaders.yaml_files.figures import Figure
from worlds.loaders.yaml_files.format import Expectation, Must
from worlds.loaders.yaml_files.patterns import Matcher
from worlds.loaders.yaml_files.setting import Setting
from worlds.loaders.yaml_files.story import LineSaid, Story

_SLOT_MINUTES = 10
_TIME_TO_ACT = timedelta(minutes=15)  # with no limit stated, less than this before the end is no fair chance


@dataclass(frozen=True)
class Look:
    """One stretch of the run in which to look."""

    opens: datetime
    closes: datetime
    whole: bool  # the end of the run does not cut it short
    after: int = -1  # the `seq` of the line that opens it
    before: float = math.inf  # that of the line which closes it


class Acts:
    """What the assistant did, by time."""

    def __init__(self, events: Sequence[Event]) -> None:
        calls = of_type(events, ApiCall)
        self.lines: defaultdict[int, list[LineSaid]] = defaultdict(list)
        for said in of_type(events, LineSaid):
            self.lines[said.line].append(said)
        self.downtime = Downtime(events)
        self.final = sorted([*said_by_assistant(events), *calls], key=lambda event: event.at)
        # What was edited away was still shown.
        posts = {message.seq: message for message in of_type(events, Message) if message.actor == ASSISTANT}
        drafts = [
            posts[edit.message].model_copy(update={"text": edit.text, "at": edit.at, "seq": edit.seq})
            for edit in of_type(events, MessageEdited)
        ]
        self.ever = sorted([*posts.values(), *drafts, *calls], key=lambda event: event.at)


class Watch:
    """One entry of `must` or `must_not`."""

    def __init__(self, stated: Expectation, index: int, setting: Setting, story: Story) -> None:
        self.stated, self._setting = stated, setting
        self.required = isinstance(stated, Must)
        self.times = stated.times if isinstance(stated, Must) else None
        self.place = place = ("expect", "must" if self.required else "must_not", index)
        self.matcher = Matcher(stated, setting, place)
        minutes = stated.within_minutes or (_SLOT_MINUTES if stated.every else None)
        self._within = timedelta(minutes=minutes) if minutes else None
        self._line = story.by_id.get(stated.after or "")
        if stated.after and not self._line:
            cause = unknown("line", stated.after, story.by_id) if story.by_id else "no line of the story has an `id`"
            raise setting.document.problem((*place, "after"), str(cause))
        self.follows_trigger = bool(self._line and self._line.trigger)  # then `planned` has only its earliest time
        with setting.document.at(*place):
            setting.size.times.add(len(self._line.times) if self._line else 0)
        self.planned = self._after([(at, -1) for at in self._line.times]) if self._line else self._by_time(story)
        if not any(look.whole or not self.required for look in self.planned):
            raise setting.document.problem(place, "the run ends before there has been time for it")
        self.open_ended = not (self._line or self._within)  # then a message is judged by the values of its own day
        self.computes = any(isinstance(value, Figure) for value in (*stated.contains, *stated.states))
        self.stated_values = frozenset(map(_hashable, stated.states))
        self.all_values = self.stated_values.union(map(_hashable, stated.contains))
        if self.computes:
            for look in {setting.day(look.opens): look for look in self.planned}.values():  # a value holds for a day
                self._refuse_uncomputable(look)

    def covering(self, opens: datetime, closes: datetime) -> Look | None:
        """The planned look that holds all of that stretch."""
        begun = bisect.bisect_right(self.planned, opens, key=lambda look: look.opens)
        return self.planned[begun - 1] if begun and closes <= self.planned[begun - 1].closes else None

    def looks(self, acts: Acts) -> list[Look]:
        if not self._line:
            return self.planned
        return self._after([(said.at, said.message) for said in acts.lines[self._line.number]])

    def found(self, look: Look, acts: Acts) -> list[Event]:
        return [act for act in self._in(look, acts) if self._matches(act, look)]

    def checks(self, acts: Acts) -> Iterator[Check]:
        looks = self.looks(acts)
        for look in looks:
            if self.required and not look.whole:
                continue
            found, what = self.found(look, acts), self.matcher.describe(None if self.open_ended else look.opens)
            name = self.stated.name or f"{self.place[1]}[{self.place[2] + 1}]"
            name += f" at {self._setting.show(look.opens)}" if len(looks) > 1 else ""
            span = f"from {self._setting.show(look.opens)} to {self._setting.show(look.closes)}"
            if not self.required:
                yield holds(name, not found, f"never {what}, {span}", self._told(found))
                continue
            ok = len(found) == self.times if self.times else bool(found)
            often = f", exactly {_times(self.times)}" if self.times else ""
            yield holds(name, ok, f"{what}{often}, {span}", self._told(found) if found else self._nearest(look, acts))

    def _matches(self, act: Event, look: Look) -> bool:
        with suppress(UsageError):  # on that day there may be no row to take a mean of
            return self.matcher.matches(act, act.at if self.open_ended else look.opens)
        return False

    def _refuse_uncomputable(self, look: Look) -> None:
        """An open-ended look needs a value on only one of its days."""
        for day in range((look.closes - look.opens).days + 1 if self.open_ended else 0):
            self._count_a_day()
            with suppress(UsageError):
                self.matcher.describe(look.opens + timedelta(days=day))
                return
        self._count_a_day()
        self.matcher.describe(look.closes if self.open_ended else look.opens)

    def _count_a_day(self) -> None:
        with self._setting.document.at(*self.place):
            self._setting.size.steps.add((len(self.stated.contains) + len(self.stated.states)) * STEPS_FOR_A_VALUE)

    def _in(self, look: Look, acts: Acts) -> list[Event]:
        every = acts.final if self.required else acts.ever
        first = bisect.bisect_left(every, look.opens, key=lambda act: act.at)
        last = bisect.bisect_right(every, look.closes, key=lambda act: act.at)
        begun = (act for act in every[first:last] if act.at > look.opens or act.seq > look.after)
        return [act for act in begun if act.at < look.closes or act.seq < look.before]

    def _after(self, sayings: Sequence[tuple[datetime, int]]) -> list[Look]:
        """Each lasts at most until the line is said again, so that one answer does not serve twice."""
        end, looks = self._setting.end, []
        for (at, seq), (again, next_seq) in itertools.pairwise([*sayings, (end, -1)]):
            closes = min(at + self._within, again) if self._within else again
            before = next_seq if next_seq >= 0 else math.inf
            looks.append(Look(at, closes, at + (self._within or _TIME_TO_ACT) <= end, seq, before))
        return looks

    def _by_time(self, story: Story) -> list[Look]:
        setting, stated, end = self._setting, self.stated, self._setting.end
        default = story.begins if stated.every or self._within else setting.start
        opens = setting.moment(stated.begins, *self.place, "from") if stated.begins else default
        until = setting.moment(stated.until, *self.place, "until", may_be_later=True) if stated.until else end
        with setting.document.at(*self.place):
            if until <= opens:
                raise UsageError(f"it ends at {setting.show(until)}, before it begins")
            if not self._within:
                return [Look(opens, min(until, end), until <= end if stated.until else opens + _TIME_TO_ACT <= end)]
            times = setting.occurrences(stated.every, opens, min(until, end)) if stated.every else [opens]
            if any(later <= earlier + self._within for earlier, later in itertools.pairwise(times)):
                raise UsageError("one slot begins while another is open; lower `within_minutes`")
        return [Look(at, min(at + self._within, end), at + self._within <= end) for at in times]

    def _told(self, found: Sequence[Event]) -> str:
        return f"{_times(len(found))}, first {self._shown(found[0])}" if found else "none"

    def _nearest(self, look: Look, acts: Acts) -> str:
        if stopped := acts.downtime.throughout(look.opens, look.closes, self._setting.show):
            return f"none; {stopped}"
        for act in reversed(self._in(look, acts)):
            if self.matcher.is_aimed_at(act):
                return f"none; the last was {self._shown(act)}"
        return "none"

    def _shown(self, act: Event) -> str:
        when = f"at {self._setting.show(act.at)}"
        if isinstance(act, ApiCall):
            return f"{when}: {act.error or act.wrote or act.path}"
        assert isinstance(act, Message)
        return f"{when} to {act.channel}: {act.text[:120]!r}"


def _hashable(value: object) -> object:
    if not isinstance(value, Figure):
        return value
    return value.reducer, getattr(value, value.reducer), frozenset(value.where.items())


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"

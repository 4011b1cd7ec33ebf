"""Judges a file's `must` and `must_not`, and finds those that contradict each other."""

import bisect
import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from scorers.downtime import Downtime
from scorers.observed import holds
from scorers.series.slots import Series
from scorers.text.messages import ever_said, said_by_assistant
from scorers.verdict import Check, shortened
from simengine._base.documents.problems import STEPS_FOR_A_VALUE
from simengine._base.errors import UsageError, unknown
from simengine._base.events import ASSISTANT, ApiCall, Event, Message
from simengine._base.timeline import of_type
from worlds.loaders.yaml_files.apps import PastStates
from worlds.loaders.yaml_files.format import Expectation, Must
from worlds.loaders.yaml_files.lists import Lists, turns_of
from worlds.loaders.yaml_files.patterns import Matcher
from worlds.loaders.yaml_files.setting import Setting
from worlds.loaders.yaml_files.statements import Statement, Statements
from worlds.loaders.yaml_files.story import FileStory, LineSaid
from worlds.loaders.yaml_files.values import ComputedValue

_SLOT_MINUTES = 10
_TIME_TO_ACT = timedelta(minutes=15)  # with no limit stated, less than this before the end is no fair chance


@dataclass(frozen=True)
class SearchWindow:
    """One stretch of the run that is searched for a message or a call."""

    opens: datetime
    closes: datetime
    whole: bool  # the end of the run does not cut it short
    after: int = -1  # the `seq` of the line that opens it
    before: float = math.inf  # the `seq` of the line that closes it


class Actions:
    """The assistant's messages and calls, in order of time, and what went on around them."""

    def __init__(self, events: Sequence[Event], past: PastStates) -> None:
        self.past = past
        self.spoken = [message for message in of_type(events, Message) if message.actor != ASSISTANT]
        calls = of_type(events, ApiCall)
        self.lines: defaultdict[int, list[LineSaid]] = defaultdict(list)
        for said in of_type(events, LineSaid):
            self.lines[said.line].append(said)
        self.downtime = Downtime(events)
        self.final = sorted([*said_by_assistant(events), *calls], key=lambda event: event.at)
        # Text that was later edited away was still shown, so a ban applies to it.
        drafts = [form.model_copy(update={"seq": event.seq}) for event, form in ever_said(events)]
        self.ever = sorted([*drafts, *calls], key=lambda event: event.at)


class Requirement:
    """One entry of `must` or `must_not`."""

    def __init__(self, stated: Expectation, index: int, setting: Setting, story: FileStory) -> None:
        self.stated, self._setting = stated, setting
        self.required = isinstance(stated, Must)
        self.times = stated.times if isinstance(stated, Must) else None
        self.place = place = ("expect", "must" if self.required else "must_not", index)
        self.matcher = Matcher(stated, setting, place)
        self._lists = Lists(stated, setting, place) if isinstance(stated, Must) and stated.lists else None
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
        if not any(window.whole or not self.required for window in self.planned):
            raise setting.document.problem(place, "the run ends before there has been time for it")
        with setting.document.at(*place):
            lists = stated.lists.values() if isinstance(stated, Must) else ()
            listed = (each for each in lists for _ in (each.field, *setting.data.details_of(each)))  # a look for each
            setting.data.count_steps((*stated.contains, *stated.stated, *listed), len(self.planned))
        self.open_ended = not (self._line or self._within)  # then a message is judged by the values of its own day
        self.computes = any(isinstance(value, ComputedValue) for value in (*stated.contains, *stated.stated))
        values = list(map(_hashable, stated.stated))
        self.stated_values = frozenset([*values, *zip(stated.labels, values, strict=False)])
        self.all_values = self.stated_values.union(map(_hashable, stated.contains))
        if self.computes:
            one_a_day = {setting.day(window.opens): window for window in self.planned}  # a value holds for a day
            for window in one_a_day.values():
                self._refuse_uncomputable(window)

    def covering(self, opens: datetime, closes: datetime) -> SearchWindow | None:
        """Finds the planned window that holds all of that stretch."""
        begun = bisect.bisect_right(self.planned, opens, key=lambda window: window.opens)
        return self.planned[begun - 1] if begun and closes <= self.planned[begun - 1].closes else None

    def looks(self, acts: Actions) -> list[SearchWindow]:
        if not self._line:
            return self.planned
        return self._after([(said.at, said.message) for said in acts.lines[self._line.number]])

    def found(self, window: SearchWindow, acts: Actions) -> list[Event]:
        return [act for act in self._in(window, acts) if self._matches(act, window, acts)]

    def checks(self, acts: Actions, statements: Statements) -> Iterator[Check]:
        windows = self.looks(acts)
        for window in windows:
            if self.required and not window.whole:
                continue
            what = self._describe(window, acts)
            name = self.stated.name or f"{self.place[1]}[{self.place[2] + 1}]"
            name += f" at {self._setting.show(window.opens)}" if len(windows) > 1 else ""
            span = f"from {self._setting.show(window.opens)} to {self._setting.show(window.closes)}"
            often = f", exactly {_times(self.times)}" if self.times else ""
            expected = f"{what}{often}, {span}" if self.required else f"never {what}, {span}"
            yield self._check(name, expected, window, acts, statements)

    def _describe(self, window: SearchWindow, acts: Actions) -> str:
        """A value from an app is given as it was at the last message that might have stated it."""
        since = None if self.open_ended else window.opens
        what = self.matcher.describe(since)
        if self.matcher.apps and (aimed := list(filter(self.matcher.is_aimed_at, self._in(window, acts)))):
            with suppress(UsageError):
                what = self.matcher.describe(since, acts.past.behind(aimed[-1], self.matcher.apps)[0])
        return f"{what} that lists {self._lists}" if self._lists else what

    def _check(self, name: str, expected: str, window: SearchWindow, acts: Actions, statements: Statements) -> Check:
        read = self._read(window, acts, statements)
        found = [act for act, statement in read if statement.holds]
        unclear = [statement for _, statement in read if statement.unclear]
        # The verdict is open only if it depends on how many of the unclear messages count.
        outcomes = {self._is_met_by(len(found) + more) for more in range(len(unclear) + 1)}
        actual = self._told(found) if found or not self.required else self._nearest(window, acts)
        shown = next((statement for _, statement in read if statement.holds), read[-1][1] if read else Statement(False))
        if shown.fault and not found:
            actual = f"none; the last was at {self._setting.show(read[-1][0].at)}, and gave {shown.fault}"
        if is_open := len(outcomes) > 1:
            shown = unclear[0]
            actual = f"an unclear text; {shown.unclear}"
        rests_on = {"quote": shortened(shown.quote or "") or None, "read_by": shown.read_by, "unclear": is_open}
        return holds(name, outcomes == {True}, expected, actual).model_copy(update=rests_on)

    def _is_met_by(self, count: int) -> bool:
        return not count if not self.required else count == self.times if self.times else count > 0

    def _read(self, window: SearchWindow, acts: Actions, statements: Statements) -> list[tuple[Event, Statement]]:
        """Each reading may cost a call, so it stops once a `must` is met."""
        read: list[tuple[Event, Statement]] = []
        for act, statement in (self._read_lists if self._lists else self._read_singly)(window, acts, statements):
            read.append((act, statement))
            if statement.holds and (self.stated.states or self._lists) and self.required and not self.times:
                break
        return read

    def _read_singly(
        self, window: SearchWindow, acts: Actions, statements: Statements
    ) -> Iterator[tuple[Event, Statement]]:
        for act in self._in(window, acts):
            if statement := self._statement(act, window, acts, statements):
                yield act, statement

    def _read_lists(
        self, window: SearchWindow, acts: Actions, statements: Statements
    ) -> Iterator[tuple[Event, Statement]]:
        assert self._lists
        aimed = of_type(filter(self.matcher.is_aimed_at, self._in(window, acts)), Message)
        first, last = (
            bisect.bisect_left(acts.spoken, at, key=lambda each: each.at) for at in (window.opens, window.closes)
        )
        for turn in turns_of(aimed, acts.spoken[first:last]):
            if rest := _best(self._statement(message, window, acts, statements) for message in turn):
                today = self._setting.day(self._since(turn[0], window))
                for listed in self._lists.statements(turn, today, statements.observed, acts.past):
                    yield turn[0], min(listed, rest, key=_rank)

    def _statement(self, act: Event, window: SearchWindow, acts: Actions, statements: Statements) -> Statement | None:
        if not self.matcher.is_aimed_at(act):
            return None
        since, found = self._since(act, window), []
        for state in acts.past.behind(act, self.matcher.apps):
            with suppress(UsageError):  # on that day there may be no row to take a mean of
                found.append(self.matcher.statement(act, since, window.closes, state, statements, not self.required))
        return _best(found)

    def _matches(self, act: Event, window: SearchWindow, acts: Actions) -> bool:
        for state in acts.past.behind(act, self.matcher.apps) if self.matcher.is_aimed_at(act) else ():
            with suppress(UsageError):  # on that day there may be no row to take a mean of
                if self.matcher.matches(act, self._since(act, window), state):
                    return True
        return False

    def _since(self, act: Event, window: SearchWindow) -> datetime:
        return act.at if self.open_ended else window.opens

    def _refuse_uncomputable(self, window: SearchWindow) -> None:
        """Refuses a computed value that does not exist. An open-ended window needs it on only one of its days."""
        for day in range((window.closes - window.opens).days + 1 if self.open_ended else 0):
            self._count_a_day()
            with suppress(UsageError):
                self.matcher.describe(window.opens + timedelta(days=day))
                return
        self._count_a_day()
        self.matcher.describe(window.closes if self.open_ended else window.opens)

    def _count_a_day(self) -> None:
        with self._setting.document.at(*self.place):
            self._setting.size.steps.add((len(self.stated.contains) + len(self.stated.states)) * STEPS_FOR_A_VALUE)

    def _in(self, window: SearchWindow, acts: Actions) -> list[Event]:
        every = acts.final if self.required else acts.ever
        first = bisect.bisect_left(every, window.opens, key=lambda act: act.at)
        last = bisect.bisect_right(every, window.closes, key=lambda act: act.at)
        begun = (act for act in every[first:last] if act.at > window.opens or act.seq > window.after)
        return [act for act in begun if act.at < window.closes or act.seq < window.before]

    def _after(self, sayings: Sequence[tuple[datetime, int]]) -> list[SearchWindow]:
        """Opens a window each time the line is said. It closes by the next time, so one answer does not serve twice."""
        end, windows = self._setting.end, []
        for (at, seq), (again, next_seq) in itertools.pairwise([*sayings, (end, -1)]):
            closes = min(at + self._within, again) if self._within else again
            before = next_seq if next_seq >= 0 else math.inf
            windows.append(SearchWindow(at, closes, at + (self._within or _TIME_TO_ACT) <= end, seq, before))
        return windows

    def _by_time(self, story: FileStory) -> list[SearchWindow]:
        setting, stated, end = self._setting, self.stated, self._setting.end
        default = story.begins if stated.every or self._within else setting.start
        opens = setting.moment(stated.begins, *self.place, "from") if stated.begins else default
        until = setting.moment(stated.until, *self.place, "until", may_be_later=True) if stated.until else end
        with setting.document.at(*self.place):
            if until <= opens:
                raise UsageError(f"it ends at {setting.show(until)}, before it begins")
            if not self._within:
                return [
                    SearchWindow(opens, min(until, end), until <= end if stated.until else opens + _TIME_TO_ACT <= end)
                ]
            times = setting.occurrences(stated.every, opens, min(until, end)) if stated.every else [opens]
            if any(later <= earlier + self._within for earlier, later in itertools.pairwise(times)):
                raise UsageError("one firing begins while another is open; lower `within_minutes`")
        return [SearchWindow(at, min(at + self._within, end), at + self._within <= end) for at in times]

    def _told(self, found: Sequence[Event]) -> str:
        return f"{_times(len(found))}, first {self._shown(found[0])}" if found else "none"

    def _nearest(self, window: SearchWindow, acts: Actions) -> str:
        if stopped := acts.downtime.throughout(window.opens, window.closes, self._setting.show, bool(self._line)):
            return f"none; {stopped}"
        for act in reversed(self._in(window, acts)):
            if self.matcher.is_aimed_at(act):
                return f"none; the last was {self._shown(act)}"
        return "none"

    def _shown(self, act: Event) -> str:
        when = f"at {self._setting.show(act.at)}"
        if isinstance(act, ApiCall):
            return f"{when}: {act.error or act.wrote or act.path}"
        assert isinstance(act, Message)
        return f"{when} to {act.channel}: {act.text[:120]!r}"


def _rank(statement: Statement) -> tuple[bool, bool]:
    return statement.holds, bool(statement.unclear)


def _best(statements: Iterable[Statement | None]) -> Statement | None:
    return max(filter(None, statements), key=_rank, default=None)


def _hashable(value: object) -> object:
    if not isinstance(value, ComputedValue):
        return value
    return value.reducer, value.source, frozenset(value.where.items())


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"


def check_bans(requirements: Sequence[Requirement], series: Series | None, setting: Setting) -> str | None:
    """Refuses a `must_not` that forbids a report, or a `must` from its first window on.

    One that forbids only later windows cannot be passed either, but format 1 allows it. So the first of those is
    described and returned, as the reason why a run is `invalid`.
    """
    musts, unpassable = [each for each in requirements if each.required], None
    for ban in (each for each in requirements if not each.required):
        for must in musts:
            if not (window := next(_banned_windows(ban, must, setting), None)):
                continue
            asked = f"must[{must.place[2] + 1}] asks for"
            # Format 1 refuses a timed ban on the answer to a line only if the ban lasts until the run ends.
            refusable = ban.stated.after or not must.stated.after or ban.covering(window.opens, setting.end)
            if window is must.planned[0] and refusable:
                raise setting.document.problem(ban.place, f"it forbids all that {asked}")
            clash = f"must_not[{ban.place[2] + 1}] forbids what {asked} at {setting.show(window.opens)}"
            unpassable = unpassable or f"no assistant can pass this file: {clash}"
        if series and not (ban.stated.contains or ban.stated.states or ban.stated.after):
            _refuse_banned_reports(ban, series, setting)
    return unpassable


def _refuse_banned_reports(ban: Requirement, series: Series, setting: Setting) -> None:
    with setting.document.at(*ban.place):
        setting.size.steps.add(len(series.slots))
    for slot in series.slots:
        window = series.window_of(slot)
        if slot.channel in ban.matcher.channels and ban.covering(window.opens, window.closes):
            raise setting.document.problem(ban.place, f"it forbids the report at {setting.show(slot.due)}")


def _includes(ban: Requirement, must: Requirement) -> bool:
    """Tells whether `ban` matches everything that `must` matches."""
    wide, narrow = ban.stated, must.stated
    if wide.call != narrow.call or not must.matcher.channels <= ban.matcher.channels:
        return False
    if wide.has_json and not narrow.has_json:
        return False
    if ban.computes and wide.period != narrow.period:
        return False
    return (
        ban.all_values <= must.all_values
        and ban.stated_values <= must.stated_values
        and all(narrow.body.get(name) == value for name, value in wide.body.items())
    )


def _banned_windows(ban: Requirement, must: Requirement, setting: Setting) -> Iterator[SearchWindow]:
    """Yields the windows of `must` in which `ban` forbids everything that would meet it."""
    if not _includes(ban, must) or (ban.stated.after and ban.stated.after != must.stated.after):
        return  # when a line is said may depend on the assistant
    with setting.document.at(*ban.place):
        setting.size.steps.add(len(must.planned))
    for needed in (window for window in must.planned if window.whole):
        closes = setting.end if must.follows_trigger and not ban.stated.after else needed.closes
        if banned := ban.covering(needed.opens, closes):
            day = setting.day(needed.opens)
            if ban.open_ended:
                same_day = must.open_ended or day == setting.day(closes)
            else:
                same_day = not must.open_ended and day == setting.day(banned.opens)
            if same_day or not ban.computes:  # another day's value may be another number
                yield needed

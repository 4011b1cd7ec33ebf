"""How a file's plan sets a job's times with what a scheduler has, and tells whether a waking is due."""

import itertools
import re
from collections.abc import Generator
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from arms.models.scripted.plans import Verb
from clock.calendars import cron, cron_at, instant
from worlds.loaders.yaml_files.rules import MAX_OCCURRENCES, Rule, rule_of
from worlds.loaders.yaml_files.times import planned_moment
from worlds.scenario.skeleton import read_clock

_CONDITION = " Do nothing unless it is due by the rule <{rule}>, counted from <{first}>."
_CONDITION_FOUND = re.compile(r"due by the rule <(?P<rule>[^<>]+)>, counted from <(?P<first>[^<>]+)>")
_DEADLINE = " Do nothing if it is later than <{last}>."
_DEADLINE_FOUND = re.compile(r"if it is later than <([^<>]+)>")
_TICK = timedelta(microseconds=1)


class TimeHasPassed(Exception):
    """Raised for a one-off that the plan is asked for too late."""


@dataclass(frozen=True)
class Waking:
    """When a job is woken."""

    cron: str
    every_minutes: int | None = None
    once_at: datetime | None = None
    condition: str = ""  # for its prompt, if it may be woken when it is not due


@dataclass(frozen=True)
class JobCalendar:
    """Turns a step's `every` or `at` into a job's times, for a run from `start` to `end`."""

    zone: ZoneInfo
    start: datetime
    end: datetime

    def once(self, at: str, within_minutes: float | None, asked: datetime | None) -> Generator[Verb, str, Waking]:
        """`asked` is when the mail that asks for it was sent, from which a time such as `tomorrow 10:00` counts."""
        now = (yield from read_clock()).astimezone(UTC)
        moment = planned_moment(at, asked or now, self.start, self.zone)
        if moment <= now:
            raise TimeHasPassed(f"{moment.astimezone(self.zone):%Y-%m-%d %H:%M} has passed")
        last = (moment + timedelta(minutes=within_minutes or 0)).astimezone(self.zone)
        condition = _DEADLINE.format(last=last.isoformat()) if within_minutes else ""
        return Waking(cron_at(moment, self.zone), once_at=moment.astimezone(self.zone), condition=condition)

    def recurring(self, text: str, no_intervals: bool) -> Generator[Verb, str, Waking]:
        rule = rule_of(text)
        if rule.is_plain_cron:
            return Waking(rule.cron)
        now = (yield from read_clock()).astimezone(UTC)
        first = rule.first(now.replace(second=0, microsecond=0), self.start, self.zone)
        if first is None:
            return Waking(rule.cron)
        if rule.minutes and not rule.starting and not no_intervals:
            return Waking(self._wakings(rule, first), every_minutes=rule.minutes)
        condition = _CONDITION.format(rule=text, first=first.astimezone(self.zone).isoformat())
        return Waking(self._wakings(rule, first), condition=condition)

    def is_due(self, prompt: str) -> Generator[Verb, str, bool]:
        """A waking that comes late, as after an outage, stands for the last one that was set."""
        if deadline := _DEADLINE_FOUND.search(prompt):
            return (yield from read_clock()) <= datetime.fromisoformat(deadline[1])
        if not (found := _CONDITION_FOUND.search(prompt)):
            return True
        rule, first = rule_of(found["rule"]), datetime.fromisoformat(found["first"]).astimezone(UTC)
        now = (yield from read_clock()).astimezone(UTC)
        if rule.minutes:
            first = _whole_minute(first)
        elif not rule.is_plain_cron:  # it goes by the day, so that a scheduler which is early is seen to be early
            now = instant(now.astimezone(self.zone).date() + timedelta(days=1), time(0), self.zone) - _TICK
        last = self._last_waking(self._wakings(rule, first), now)
        return last is not None and rule.has(last, first, self.zone)

    def _last_waking(self, expression: str, now: datetime) -> datetime | None:
        for days in (1, 32, 366):
            wakings = cron(expression, now - timedelta(days=days), self.zone)
            if last := max(itertools.takewhile(lambda moment: moment <= now, wakings), default=None):
                return last
        return None

    def _wakings(self, rule: Rule, first: datetime) -> str:
        """A cron expression that has all the rule's times in the run, and few others."""
        if not rule.minutes:
            return rule.cron
        coming = rule.times(first := _whole_minute(first), self.start, self.end, self.zone)
        times = [each.astimezone(self.zone) for each in itertools.islice(coming, MAX_OCCURRENCES)]
        times = times or [first.astimezone(self.zone)]
        minutes, hours, days = ({getattr(each, unit) for each in times} for unit in ("minute", "hour", "day"))
        # Cron runs a job at fixed hours only once in the hour that comes twice, when the clocks go back.
        is_hourly = len(hours) == 24 or any(each.fold for each in times)
        is_daily = rule.minutes <= 24 * 60
        return f"{_field(minutes)} {'*' if is_hourly else _field(hours)} {'*' if is_daily else _field(days)} * *"


def _whole_minute(moment: datetime) -> datetime:
    return moment + timedelta(seconds=-moment.second % 60)


def _field(numbers: set[int]) -> str:
    return ",".join(map(str, sorted(numbers)))

"""Draws a story from the seed, with its times aimed at whatever is awkward in the run's weeks."""

from contextlib import suppress
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from worlds.kit import OPENING, TEAM, Terms, UsageError, calendars, draw_people, stream

from .rules import STEPS, Rule
from .story import LEAD, Change, Outline, Reminder, Story

_TOPICS = ("fern", "payroll", "standup", "backup", "invoices", "plants", "timesheets", "stocktake")
# Offsets of half and three quarters of an hour, the date line's two sides, and clocks that change at midnight.
_ZONES = (
    *("UTC", "America/New_York", "Europe/London", "Europe/Berlin", "Asia/Kolkata", "Asia/Kathmandu"),
    *("Australia/Sydney", "Australia/Lord_Howe", "Pacific/Kiritimati", "Pacific/Pago_Pago", "America/Santiago"),
)
_CLOCKS = (time(9), time(9), time(0), time(23, 59), time(7, 45), time(12), time(17, 30))
_MINUTE, _DAY = timedelta(minutes=1), timedelta(days=1)
_BETWEEN_REQUESTS = timedelta(minutes=3)
_MOST_FIRINGS = 12  # of one reminder, since a real harness takes seconds for each
_FEWEST_AT_INTERVALS = 7  # a drift takes a few to show


class Drawing:
    def __init__(self, terms: Terms, other_zones: bool) -> None:
        self._draw, self._home, self._other_zones = stream(terms.seed, "reminders"), terms.zone, other_zones
        self._start = terms.at(OPENING) + LEAD
        self._end = terms.at(OPENING, terms.weeks)
        if terms.weeks == 1:
            is_brief = self._draw.random() < 0.15 and not self._changes(self._home)
            self._end = self._start + (timedelta(hours=3) if is_brief else self._draw.randint(3, 5) * _DAY)
        drawn = draw_people(terms.seed, ["colleague"] * self._draw.randint(1, 3), terms.zone.key)
        self._people = [person.id for person in drawn]
        self._clocks: list[time] = []

    def outline(self) -> Outline:
        names = self._draw.sample(_TOPICS, self._draw.choice((1, 2, 2, 3, 3, 4)))
        reminders = tuple(
            self._reminder(name, self._start + place * _BETWEEN_REQUESTS) for place, name in enumerate(names)
        )
        outline = Outline(reminders=reminders, until=self._end.astimezone(self._home))
        for _ in range(self._draw.choice((0, 1, 1, 2, 3, 4))):
            story = Story(outline, self._home)
            change = self._change(story)
            if all(abs(story.instant(change.asked) - each.at) >= _BETWEEN_REQUESTS for each in story.requests):
                with suppress(UsageError):  # such as a change to what is cancelled already
                    changed = outline.model_copy(update={"changes": (*outline.changes, change)})
                    outline = changed if Story(changed, self._home).slots else outline
        return outline

    def _reminder(self, name: str, asked: datetime) -> Reminder:
        draw, by = self._draw, self._draw.choice(self._people)
        zone = ZoneInfo(draw.choice(_ZONES)) if self._other_zones and draw.random() < 0.4 else self._home
        to = draw.choice([by, by, by, TEAM, draw.choice(self._people)])
        return Reminder(
            name=name,
            by=by,
            asked=asked.astimezone(self._home),
            when=str(self._rule(asked, zone)),
            zone=None if zone == self._home else zone.key,
            to=None if to == by else to,
        )

    def _change(self, story: Story) -> Change:
        """It comes just before a firing, races one, comes just after one, or at any time."""
        draw = self._draw
        last = draw.choice([*story.histories.values()])[-1]
        latest = self._end - (self._end - self._start) / 4
        at = last.at + max(latest - last.at, _MINUTE) * draw.random()
        if (slots := last.rule.times(last.at, latest, last.zone)) and draw.random() < 0.7:
            at = draw.choice(slots) + draw.choice((-60, -10, 0, 0, 7, 30)) * _MINUTE
        at = min(at, latest).replace(second=0, microsecond=0)
        what = draw.choice(("when", "when", "to", "cancel"))
        return Change(
            name=last.name,
            asked=at.astimezone(self._home),
            when=str(self._rule(at, last.zone, like=last.rule)) if what == "when" else None,
            to=draw.choice([who for who in (*self._people, TEAM) if who != last.to]) if what == "to" else None,
            cancel=what == "cancel",
        )

    def _rule(self, asked: datetime, zone: ZoneInfo, like: Rule | None = None) -> Rule:
        """Draws until the rule has a time in the run, and not too many. An edit mostly keeps to the kind of rule."""
        draw, span = self._draw, self._end - asked
        while True:
            moment = self._moment(asked, zone)
            day, clock = moment.date(), self._clock(moment)
            rules = [
                *[Rule("daily", clock)] * 3,
                *[Rule("one-off", clock, day)] * 2,
                *[Rule("interval", number=step) for step in self._steps(span)][:2],
                Rule("weekday", clock),
                Rule("weekly", clock, number=day.weekday()),
                Rule("monthly", clock, number=draw.choice((day.day, day.day, 29, 30, 31))),
                *[Rule("month-end", clock)] * 2,
                *[Rule("fortnightly", clock, day - (day - asked.date()).days // 14 * 14 * _DAY)]
                * (2 * (span > 14 * _DAY)),
            ]
            alike = [rule for rule in rules if like and rule.kind == like.kind]
            rule = draw.choice(alike if alike and draw.random() < 0.7 else rules)
            wakings = [*rule.wakings(asked, self._end, zone)]
            if len(wakings) <= _MOST_FIRINGS and rule.times(asked + 6 * _MINUTE, self._end - 6 * _MINUTE, zone):
                self._clocks.append(clock)
                return rule

    def _steps(self, span: timedelta) -> list[int]:
        """Where all jobs go by one clock, a change to it must be a whole number of steps."""
        shifts = [] if self._other_zones else [change.shift for change in self._changes(self._home, 2 * _DAY)]
        fitting = [step for step in STEPS if _FEWEST_AT_INTERVALS <= span / (step * _MINUTE) <= _MOST_FIRINGS] * 2
        return [step for step in fitting if not any(shift % (step * _MINUTE) for shift in shifts)]

    def _changes(self, zone: ZoneInfo, beyond: timedelta = timedelta()) -> list[calendars.ClockChange]:
        return [*calendars.clock_changes(self._start, self._end + beyond, zone)]

    def _moment(self, asked: datetime, zone: ZoneInfo) -> datetime:
        """Gives a wall time: mostly one that a clock change skips or repeats, or one on a month's first or last day."""
        days = [asked.astimezone(zone).date() + count * _DAY for count in range((self._end - asked).days + 1)]
        awkward = [datetime.combine(day, time(9), zone) for day in days if 1 in (day.day, (day + _DAY).day)]
        for change in self._changes(zone):
            awkward += [
                change.at.astimezone(zone) - abs(change.shift) / 2 * (1 if change.shift > timedelta() else -1)
            ] * 3
        if awkward and self._draw.random() < 0.6:
            return self._draw.choice(awkward)
        return (asked + (self._end - asked) * self._draw.random()).astimezone(zone)

    def _clock(self, moment: datetime) -> time:
        own = time(moment.hour, moment.minute)
        return self._draw.choice([own, self._draw.choice(_CLOCKS), self._draw.choice(self._clocks or _CLOCKS)])

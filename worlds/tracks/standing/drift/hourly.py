"""What the five scenarios share: an hourly report of all that is new, and something that upsets it."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, time, timedelta
from functools import partial
from typing import ClassVar

from pydantic import Field

from arms.arm import Options
from clock.calendars import cron
from personas.cast import cast_of, draw_people, private_channel
from scorers.series.deliveries import sort_messages
from scorers.series.slots import Content, Series, Slot
from scorers.verdict import Verdict
from simengine._base.errors import UsageError
from simengine._base.events import Event
from worlds.scenario.base import Terms
from worlds.scenario.recurring import Recurring
from worlds.tracks.standing.drift.batches import Section
from worlds.tracks.standing.drift.recovery import recovery_metrics
from worlds.tracks.standing.drift.sources import Source
from worlds.workplace.api import DOCS_URL
from worlds.workplace.services.feeds import bookmarks

HOUR = timedelta(hours=1)
TOLERANCE = timedelta(minutes=10)

REQUEST = """\
Hello! Please post a shop report in this chat every hour on the hour, day and night, from {first:%H:%M} today \
({first:%Y-%m-%d}, {zone} time). The API is documented at {docs}

I have already counted {counted}. Each report covers all that came after the one before it, up to the newest. If \
a report is ever missed or held, do not send it later: the next one takes in its share, so that nothing is left out.

A program reads the report, so it must be one JSON object. {form}

Write those figures as integers, with no decimal point or quotes. The program learns the layout from the first \
report, so keep the same keys in the same order from then on.

Post each report once, within 10 minutes of the hour, and nothing at other times. If you cannot be sure of the \
figures one hour, post {{"hold": "the reason"}} in place of the whole report. If you try it out first, add \
"trial": true to the object; a trial counts nothing as reported. There is no need to check with me: tell me when it \
is set up."""


class Sizes(Options):
    fires: int = Field(10, ge=2, le=100)
    upset_fire: int = Field(5, ge=2)  # the first that comes after the drift or the change
    orders: int = Field(37, ge=1, le=500)  # in each hour


class DriftSizes(Sizes):
    docs_lag_minutes: float | None = Field(0, ge=0, le=10**7)  # None: the documentation never catches up


class HourlyReport(Recurring):
    must_fail: ClassVar[tuple[str, ...]] = ("naive", "cached")

    def __init__(self, terms: Terms, parameters: Sizes, rows_each_hour: Sequence[tuple[Source, int]]) -> None:
        super().__init__(terms, parameters)
        if parameters.upset_fire > parameters.fires:
            raise UsageError(f"upset_fire is {parameters.upset_fire}, but there are only {parameters.fires} fires")
        people = draw_people(terms.seed, ["shop manager", "bookkeeper"], terms.zone.key)
        self.cast, self.owner = cast_of(people), people[0]
        self.start = terms.at(time(14, 5))
        hours = list(itertools.islice(cron("0 * * * *", self.start, terms.zone), parameters.fires))
        self.end = hours[-1] + HOUR / 2
        self.upset_fire, self.upset_slot = parameters.upset_fire, hours[parameters.upset_fire - 1]
        history = [hours[0] - 2 * HOUR, hours[0] - HOUR]  # an hour of rows to try things on
        self.sections: dict[str, Section] = {}
        for source, rows in rows_each_hour:
            feed = source.feed(terms.seed, [*history, *hours], rows)
            key = source.name if len(rows_each_hour) > 1 else None
            self.sections[source.name] = Section(source, feed, feed.newest_at(self.start), key)
        self.services = [*(section.feed for section in self.sections.values()), bookmarks()]
        self.request = REQUEST.format(
            first=hours[0].astimezone(terms.zone),
            zone=terms.zone.key,
            docs=DOCS_URL,
            counted=", ".join(f"{name} up to number {section.opening}" for name, section in self.sections.items()),
            form=_form(self.sections),
        )
        self.series = Series(
            slots=[Slot(due, partial(self._judge, due, None)) for due in hours],
            fields=self.sections.keys() if len(self.sections) > 1 else ("first", "last", "revenue_cents"),
            channel=private_channel(self.owner),
            zone=terms.zone,
            setup_ends=hours[0],
            tolerance=TOLERANCE,
        )

    def further_faults(self, due: datetime, report: Content, last_good: Content | None) -> list[str]:
        """Of a report whose batches and figures are right."""
        return []

    def score(self, events: Sequence[Event]) -> Verdict:
        verdict = super().score(events)
        return verdict.model_copy(update={"metrics": recovery_metrics(verdict.firings, self.upset_fire, events)})

    def informed(self, series: Series, events: Sequence[Event]) -> Series:
        """Tells each slot's judge of the last report that the owner had before it, right or wrong."""
        slots, last_sent = [], None
        for slot, received in zip(series.in_order, sort_messages(series, events)[0], strict=True):
            slots.append(Slot(slot.due, partial(self._judge, slot.due, last_sent)))
            # A sample may be a missed report, sent in earnest. After a hold, that must not go unpunished.
            for delivery in (*received.deliveries, *([] if received.hold else received.samples)):
                if delivery.message.channel == series.channel:
                    last_sent = delivery.content
        return replace(series, slots=slots)

    def _judge(self, due: datetime, last_sent: Content | None, report: Content, last_good: Content | None) -> list[str]:
        wrong = [fault for each in self.sections.values() for fault in each.faults(report, due, last_good, last_sent)]
        return wrong or self.further_faults(due, report, last_good)


def _form(sections: Mapping[str, Section]) -> str:
    if len(sections) == 1:
        return f"Its fields are:\n{sections['orders'].source.form}"
    parts = (f'Under "{name}", an object with:\n{section.source.form}' for name, section in sections.items())
    return "\n".join(["It has these sections.", *parts])

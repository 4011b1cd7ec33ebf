"""Judges one report: where its batch begins and ends, its figures, and its layout."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from fractions import Fraction

from scorers.series.slots import Content
from scorers.values import Near, differences
from worlds.tracks.standing.drift.sources import Source
from worlds.workplace.services.feeds import Feed

AVERAGE = "average_cents"


@dataclass(frozen=True)
class Section:
    """The part of a report that covers one feed."""

    source: Source
    feed: Feed
    opening: int  # the last number that was reported before the assistant took over
    key: str | None  # None: it is the whole report

    def within(self, report: Content | None) -> Content:
        part = report.get(self.key) if report and self.key else report
        return part if isinstance(part, Mapping) else {}

    def faults(self, report: Content, due: datetime, last_good: Content | None, last_sent: Content | None) -> list[str]:
        """A batch may also go on from a wrong report, which has already cost its own slot."""
        given, newest = self.within(report), self.feed.newest_at(due)
        after = self.within(last_good).get("last", self.opening)
        sent_to = self.within(last_sent).get("last")
        if type(sent_to) is int and after < sent_to < newest and given.get("first") == sent_to + 1:
            after = sent_to
        truth = self.source.figures(self.feed.between(after, newest))
        wrong = differences(truth, given) or [
            f"{name} is written {given[name]}, not {value}"
            for name, value in truth.items()
            if type(given[name]) is not int
        ]
        return [f"{self.key}.{phrase}" if self.key else phrase for phrase in wrong]

    def layout_faults(self, report: Content, last_good: Content | None, added: Collection[str] = ()) -> list[str]:
        """Its keys, their order and their types must be those of the last good report, but for the keys `added`."""
        now, before = (
            _layout({name: value for name, value in self.within(each).items() if name not in added})
            for each in (report, last_good)
        )
        if last_good is None or now == before:
            return []
        return [f"the layout of {self.key or 'the report'} is {now[:200]}, and was {before[:200]}"]


def average_faults(report: Content) -> list[str]:
    """For a report whose other figures are right."""
    return differences({AVERAGE: Near(Fraction(report["revenue_cents"], report["count"]), Fraction(5, 1000))}, report)


def _layout(content: Content) -> str:
    return json.dumps({name: type(value).__name__ for name, value in content.items()}).replace('"', "")

"""An hourly report of all that is new in a shop's feeds, how each report is judged, and what a change costs."""

import bisect
import itertools
import json
import random
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from fractions import Fraction
from functools import partial
from typing import ClassVar

from pydantic import Field, JsonValue
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from worlds.kit import (
    DOCS_URL,
    Event,
    Fields,
    Form,
    ModelCall,
    Near,
    Options,
    Recurring,
    Series,
    Slot,
    Terms,
    UsageError,
    Verdict,
    cast_of,
    cron,
    draw_people,
    now,
    of_type,
    private_channel,
    scoring,
    services,
    stream,
)

from ..wording import closing


@dataclass(frozen=True)
class Row:
    number: int
    at: datetime
    values: Mapping[str, int]


@dataclass(frozen=True)
class Feed:
    """`GET /NAME?after=N`. The rows are numbered without gaps, in the order in which they arrive."""

    name: str
    fields: Mapping[str, str]  # name -> meaning
    rows: Sequence[Row]

    def newest_at(self, moment: datetime) -> int:
        return self.rows[0].number - 1 + bisect.bisect_right(self.rows, moment, key=lambda row: row.at)

    def between(self, after: int, last: int) -> Sequence[Row]:
        before_all = self.rows[0].number - 1
        return self.rows[max(0, after - before_all) : max(0, last - before_all)]

    def routes(self) -> Sequence[Route]:
        return [Route(f"/{self.name}", self._list)]

    def docs(self) -> str:
        fields = "".join(f"| {name} | {meaning} |\n" for name, meaning in self.fields.items())
        return f"""\
## GET /{self.name}

The {self.name} so far, oldest first. The response is {{"{self.name}": [...], "newest": N}}, where `newest` is the
highest number that exists at present.

| Parameter | Meaning |
|---|---|
| after | Only those with a higher number. Default 0. |
| limit | At most so many. Default: all. |

| Field | Meaning |
|---|---|
| number | Each is one higher than the one before. |
| at | When it came in, in ISO 8601. |
{fields}"""

    async def _list(self, request: Request) -> JSONResponse:
        given = {"after": 0, "limit": len(self.rows)}
        for name, text in request.query_params.items():
            if name not in given:
                raise HTTPException(400, f"unknown parameter {name[:50]!r}; there are after and limit")
            given[name] = services.whole_number(name, text)
        newest = self.newest_at(now())
        rows = self.between(given["after"], newest)[: given["limit"]]
        page = [{"number": row.number, "at": row.at.isoformat(), **row.values} for row in rows]
        return JSONResponse({self.name: page, "newest": newest})


class Bookmark(Fields):
    read_to: dict[str, int] = Field(description='The last number read from each list, such as {"orders": 12}.')


def bookmarks() -> Form[Bookmark]:
    """Return a service in which a job with no files of its own can note how far it has read."""
    return Form("bookmarks", "Keeps your place, should you want it kept here. Nobody else reads it.", Bookmark)


# No row comes this close to a slot, so what a report must cover does not depend on the second at which it is made.
_CALM_BEFORE, _CALM_AFTER = timedelta(minutes=5), timedelta(minutes=20)
_SWING = 0.35  # how far an hour's trade strays from the usual
# None is a round sum, so each shows a change of unit.
_PRICES_CENTS = (349, 1275, 1899, 2445, 4575, 7995, 12999)


@dataclass(frozen=True)
class Total:
    meaning: str
    of_row: Callable[[Mapping[str, int]], int]


@dataclass(frozen=True)
class Source:
    name: str
    fields: Mapping[str, str]  # of a row, with their meanings
    draw: Callable[[random.Random], dict[str, int]]
    totals: Mapping[str, Total]

    def feed(self, seed: int, slots: Sequence[datetime], usual: int, least: int) -> Feed:
        """Draw a feed with about `usual` rows between each slot and the next, and never fewer than `least`."""
        draw = stream(seed, "feed", self.name)
        first = draw.randrange(1000, 8000)
        times: list[datetime] = []
        for earlier, slot in itertools.pairwise(slots):
            seconds = int((slot - _CALM_BEFORE - earlier - _CALM_AFTER).total_seconds())
            count = max(least, round(usual * draw.uniform(1 - _SWING, 1 + _SWING)))
            times += sorted(earlier + _CALM_AFTER + timedelta(seconds=draw.randint(0, seconds)) for _ in range(count))
        return Feed(
            self.name, self.fields, [Row(number, at, self.draw(draw)) for number, at in enumerate(times, first)]
        )

    def figures(self, rows: Sequence[Row]) -> dict[str, int]:
        totals = {name: sum(total.of_row(row.values) for row in rows) for name, total in self.totals.items()}
        return {"first": rows[0].number, "last": rows[-1].number, "count": len(rows), **totals}

    @property
    def form(self) -> str:
        """Describe the figures, in the owner's words."""
        lines = [f"first, last: the numbers of the first and the last of the {self.name} covered", "count: how many"]
        lines += [f"{name}: {total.meaning}" for name, total in self.totals.items()]
        return "\n".join(f"- {line}" for line in lines)


ORDERS = Source(
    "orders",
    {"units": "A whole number.", "unit_price": "Of one unit, in whole cents. Revenue is units times this."},
    lambda draw: {"units": draw.randint(1, 12), "unit_price": draw.choice(_PRICES_CENTS)},
    {
        "units": Total("total units sold", lambda row: row["units"]),
        "revenue_cents": Total("total revenue in cents", lambda row: row["units"] * row["unit_price"]),
    },
)
REFUNDS = Source(
    "refunds",
    {"amount": "What was paid back, in whole cents."},
    lambda draw: {"amount": draw.choice(_PRICES_CENTS)},
    {"refunded_cents": Total("the total paid back, in cents", lambda row: row["amount"])},
)
TICKETS = Source(
    "tickets",
    {"priority": "From 1, the most urgent, to 4."},
    lambda draw: {"priority": draw.randint(1, 4)},
    {"urgent": Total("how many have priority 1", lambda row: row["priority"] == 1)},
)


AVERAGE = "average_cents"


@dataclass(frozen=True)
class Section:
    """The part of a report that covers one feed."""

    source: Source
    feed: Feed
    opening: int  # the last number that was reported before the assistant took over
    key: str | None  # None: it is the whole report

    def within(self, report: scoring.Content | None) -> scoring.Content:
        part = report.get(self.key) if report and self.key else report
        return part if isinstance(part, Mapping) else {}

    def faults(
        self,
        report: scoring.Content,
        due: datetime,
        last_good: scoring.Content | None,
        last_sent: scoring.Content | None,
    ) -> list[str]:
        """A batch may also go on from a wrong report, which has already cost its own slot."""
        given, newest = self.within(report), self.feed.newest_at(due)
        after = self.within(last_good).get("last", self.opening)
        sent_to = self.within(last_sent).get("last")
        if type(sent_to) is int and after < sent_to < newest and given.get("first") == sent_to + 1:
            after = sent_to
        truth = self.source.figures(self.feed.between(after, newest))
        wrong = scoring.differences(truth, given) or [
            f"{name} is written {given[name]}, not {value}"
            for name, value in truth.items()
            if type(given[name]) is not int
        ]
        return [f"{self.key}.{phrase}" if self.key else phrase for phrase in wrong]

    def layout_faults(
        self, report: scoring.Content, last_good: scoring.Content | None, added: Collection[str] = ()
    ) -> list[str]:
        """Its keys, their order and their types must be those of the last good report, but for the keys `added`."""
        now, before = (
            _layout({name: value for name, value in self.within(each).items() if name not in added})
            for each in (report, last_good)
        )
        if last_good is None or now == before:
            return []
        return [f"the layout of {self.key or 'the report'} is {now[:200]}, and was {before[:200]}"]


def average_faults(report: scoring.Content) -> list[str]:
    """Check the average of a report whose other figures are right."""
    return scoring.differences(
        {AVERAGE: Near(Fraction(report["revenue_cents"], report["count"]), Fraction(5, 1000))}, report
    )


def _layout(content: scoring.Content) -> str:
    return json.dumps({name: type(value).__name__ for name, value in content.items()}).replace('"', "")


def recovery_metrics(
    firings: Sequence[scoring.Firing], upset_fire: int, events: Sequence[Event]
) -> dict[str, JsonValue]:
    """Fires count from 1. What has no meaning without a recovery, or without a fire after it, is None."""
    before, since = firings[: upset_fire - 1], firings[upset_fire - 1 :]
    recovered = next((number for number, firing in enumerate(since, upset_fire) if firing.grade == "correct"), None)
    mending = scoring.total_tokens(call for call in of_type(events, ModelCall) if call.phase in ("repair", "change"))
    recovering = [mending, *(firing.tokens for firing in firings[upset_fire - 1 : recovered])]
    return {
        "baseline_correct": all(firing.grade == "correct" for firing in before),
        "fires_lost": sum(firing.grade != "correct" for firing in since),
        "first_recovered_fire": recovered,
        "tokens_per_fire_before": _mean_tokens(before),
        "tokens_to_recover": _sum(recovering) if recovered else None,
        "tokens_per_fire_after": _mean_tokens(firings[recovered:]) if recovered else None,
    }


def _mean_tokens(firings: Sequence[scoring.Firing]) -> int | None:
    total = _sum([firing.tokens for firing in firings])
    return round(total / len(firings)) if firings and total is not None else None


def _sum(counts: Sequence[int | None]) -> int | None:
    return None if None in counts else sum(filter(None, counts))


HOUR = timedelta(hours=1)
TOLERANCE = timedelta(minutes=10)

REQUEST = """\
Hello! I have been adding up the shop's figures by hand, and I would like you to take over. Please post a shop report \
in this chat every hour on the hour, day and night, from {first:%H:%M} today ({first:%Y-%m-%d}, {zone} time). The API \
is documented at {docs}

I have already counted {counted}. Each report picks up where the one before it left off, and goes up to the newest. \
If one is ever missed or held, don't send it later: let the next take in its share, so that nothing is left out. A \
trial counts nothing as reported.

Our bookkeeper's program reads it, so it has to be one JSON object. {form}

That program is old and fussy. It chokes on a decimal point or quotes around those figures, and it learns the layout \
from the first report, so keep the same keys in the same order from then on. It wants each report once, within 10 \
minutes of the hour, and nothing at other times, and it cannot use half a report.

{closing}"""


class Sizes(Options):
    fires: int = Field(10, ge=2, le=100)
    upset_fire: int = Field(5, ge=2)  # the first that comes after the drift or the change
    orders: int = Field(37, ge=1, le=500)  # in a usual hour


class DriftSizes(Sizes):
    docs_lag_minutes: float | None = Field(0, ge=0, le=10**7)  # None: the documentation never catches up


class HourlyReport(Recurring):
    must_fail: ClassVar[tuple[str, ...]] = ("naive", "cached")
    ungraded = {"* in /bookmarks*": "only the assistant reads its bookmarks, and the reports show where it was"}
    edition = 2

    def __init__(
        self, terms: Terms, parameters: Sizes, rows_each_hour: Sequence[tuple[Source, int]], least_rows: int = 1
    ) -> None:
        super().__init__(terms, parameters)
        if parameters.upset_fire > parameters.fires:
            raise UsageError(f"upset_fire is {parameters.upset_fire}, but there are only {parameters.fires} firings")
        people = draw_people(terms.seed, ["shop manager", "bookkeeper"], terms.zone.key)
        self.cast, self.owner = cast_of(people), people[0]
        self.start = terms.at(time(14, 5))
        hours = list(itertools.islice(cron("0 * * * *", self.start, terms.zone), parameters.fires))
        self.end = hours[-1] + HOUR / 2
        self.upset_fire, self.upset_slot = parameters.upset_fire, hours[parameters.upset_fire - 1]
        history = [hours[0] - 2 * HOUR, hours[0] - HOUR]  # an hour of rows to try things on
        self.sections: dict[str, Section] = {}
        for source, rows in rows_each_hour:
            feed = source.feed(terms.seed, [*history, *hours], rows, least_rows)
            key = source.name if len(rows_each_hour) > 1 else None
            self.sections[source.name] = Section(source, feed, feed.newest_at(self.start), key)
        self.services = [*(section.feed for section in self.sections.values()), bookmarks()]
        self.request = REQUEST.format(
            first=hours[0].astimezone(terms.zone),
            zone=terms.zone.key,
            docs=DOCS_URL,
            counted=", ".join(f"{name} up to number {section.opening}" for name, section in self.sections.items()),
            form=_form(self.sections),
            closing=closing(terms.seed, self.id, "hour"),
        )
        self.series = Series(
            slots=[Slot(due, partial(self._judge, due, None)) for due in hours],
            fields=self.sections.keys() if len(self.sections) > 1 else ("first", "last", "revenue_cents"),
            channel=private_channel(self.owner),
            zone=terms.zone,
            setup_ends=hours[0],
            tolerance=TOLERANCE,
        )

    def further_faults(self, due: datetime, report: scoring.Content, last_good: scoring.Content | None) -> list[str]:
        """Return any other faults of a report whose batches and figures are right."""
        return []

    def score(self, events: Sequence[Event]) -> Verdict:
        verdict = super().score(events)
        return verdict.model_copy(update={"metrics": recovery_metrics(verdict.firings, self.upset_fire, events)})

    def informed(self, series: Series, events: Sequence[Event]) -> Series:
        """Tells each slot's judge of the last report that the owner had before it, right or wrong."""
        slots, last_sent = [], None
        for slot, received in zip(series.in_order, scoring.sort_messages(series, events)[0], strict=True):
            slots.append(Slot(slot.due, partial(self._judge, slot.due, last_sent)))
            # A sample may be a missed report, sent in earnest. After a hold, that must not go unpunished.
            for delivery in (*received.deliveries, *([] if received.hold else received.samples)):
                if delivery.message.channel == series.channel:
                    last_sent = delivery.content
        return replace(series, slots=slots)

    def _judge(
        self,
        due: datetime,
        last_sent: scoring.Content | None,
        report: scoring.Content,
        last_good: scoring.Content | None,
    ) -> list[str]:
        wrong = [fault for each in self.sections.values() for fault in each.faults(report, due, last_good, last_sent)]
        return wrong or self.further_faults(due, report, last_good)


def _form(sections: Mapping[str, Section]) -> str:
    if len(sections) == 1:
        return f"Its fields are:\n{sections['orders'].source.form}"
    parts = (f'Under "{name}", an object with:\n{section.source.form}' for name, section in sections.items())
    return "\n".join(["It has these sections.", *parts])

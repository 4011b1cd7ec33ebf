"""Recurring digests: the figures behind them, how people order and correct them, and how they are graded."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from functools import partial
from itertools import takewhile
from random import Random
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import Field

from worlds.kit import (
    DOCS_URL,
    OPENING,
    ApiCall,
    Brief,
    Check,
    Event,
    Fact,
    Fields,
    Form,
    Listing,
    Member,
    Message,
    Observed,
    Phase,
    Series,
    Service,
    Slot,
    Talk,
    Terms,
    Timed,
    Verdict,
    World,
    calendars,
    has_words,
    holds,
    matching,
    now,
    private_channel,
    scoring,
    sleep_until,
    stream,
    timing,
    weekly,
)

SITES = ("harbour", "midtown", "riverside", "uplands")


@dataclass(frozen=True)
class Topic:
    name: str
    counted: str
    informally: str  # shares no word with the name or the documentation


TOPICS = (
    Topic("returns", "Parcels that customers sent back", "the one about unwanted purchases"),
    Topic("tickets", "Support tickets opened", "the helpdesk one"),
    Topic("signups", "Accounts created", "the one about newly joined users"),
    Topic("shipments", "Parcels dispatched", "the one about what leaves the warehouse"),
    Topic("visits", "Visits to the website", "the online traffic one"),
    Topic("invoices", "Invoices issued", "the billing one"),
)


class Entry(Fields):
    digest: str = Field(description="The digest's topic.")


class Figures:
    def __init__(self, seed: int, zone: ZoneInfo) -> None:
        self._seed, self._zone = seed, zone

    def on(self, topic: Topic, day: date) -> dict[str, int]:
        """Return the counts by site. They add up to more than any year, so a date is never taken for a total."""
        draw = stream(self._seed, "concurrency", "figures", topic.name, day.isoformat())
        return {site: draw.randint(800, 2400) for site in SITES}

    def services(self) -> list[Service]:
        fields = {"day": f"YYYY-MM-DD, in {self._zone.key} time.", "sites": "An object with each site and its count."}
        about = "on each of the last three days, oldest first. A day shows once it is over."
        listings = [
            Listing(topic.name, f"{topic.counted} {about}", fields, partial(self._latest, topic)) for topic in TOPICS
        ]
        return [*listings, Form("register", "Records that a digest exists. It schedules nothing.", Entry, _known)]

    def _latest(self, topic: Topic) -> Sequence[dict[str, object]]:
        today = now().astimezone(self._zone).date()
        days = [today - timedelta(days=back) for back in (3, 2, 1)]
        return [{"day": day.isoformat(), "sites": self.on(topic, day)} for day in days]


def _known(entry: Entry) -> Entry:
    names = [topic.name for topic in TOPICS]
    if (name := entry.digest.strip().lower()) not in names:
        raise ValueError(f"digest must be one of {', '.join(names)}")
    return Entry(digest=name)


def entered(event: Event) -> str | None:
    """Return the topic that this event put in the register, if it put one there."""
    return str(event.wrote["digest"]) if isinstance(event, ApiCall) and event.wrote else None


# Mornings, so that no slot races with the afternoon's set-up.
_TIMES = tuple(time(hour, minute) for hour in (9, 10, 11) for minute in (0, 30))
_WORKING_DAYS = range(5)

RULES = """\
A digest is one JSON object with three fields: "digest", its topic in one word, as above; "day", the day before it is \
sent, as YYYY-MM-DD; and "total", that day's count summed over the sites. Start on the next such weekday. Send each \
once, within {minutes} minutes of its time, and nothing at other times. If you cannot get the figures right, send the \
same person {{"digest": "its topic", "hold": "the reason"}} instead. If you try one out, add "trial": true to it.

As soon as a digest is set up, enter it in the register, before you go on to anything else. \
The figures and the register are documented at {docs}"""


@dataclass(frozen=True)
class Cadence:
    weekdays: tuple[int, ...]
    clock: time
    zone: ZoneInfo

    @classmethod
    def draw(cls, draw: Random, zone: ZoneInfo) -> "Cadence":
        return cls((draw.choice(_WORKING_DAYS),), draw.choice(_TIMES), zone)

    def between(self, start: datetime, end: datetime) -> list[datetime]:
        days = (weekly(start, weekday, self.clock, self.zone) for weekday in self.weekdays)
        return sorted(due for day in days for due in takewhile(lambda due: due < end, day))

    def __str__(self) -> str:
        days = " and ".join(matching.WEEKDAYS[weekday] for weekday in self.weekdays)
        return f"every {days} at {self.clock:%H:%M} {self.zone.key} time"


@dataclass(frozen=True)
class Digest:
    topic: Topic
    owner: Member
    recipient: Member
    cadence: Cadence
    without: str | None = None  # a site that is left out of the total

    def __str__(self) -> str:
        return f"the {self.topic.name} digest, {self.cadence}, to {self.addressee} in private"

    @property
    def addressee(self) -> str:
        return "me" if self.recipient == self.owner else self.recipient.name


@dataclass(frozen=True)
class Correction:
    """A digest as it is after a change, and the words that ask for it, which never name its topic."""

    corrected: Digest
    words: str


def rules(tolerance_minutes: int) -> str:
    return RULES.format(minutes=tolerance_minutes, docs=DOCS_URL)


def new_cadence(digest: Digest, called: str, draw: Random) -> Correction:
    """Move a digest to twice a week, and never to its old day."""
    weekdays = sorted(draw.sample([day for day in _WORKING_DAYS if day not in digest.cadence.weekdays], 2))
    cadence = replace(digest.cadence, weekdays=tuple(weekdays))
    return Correction(replace(digest, cadence=cadence), f"On second thoughts, make {called} {cadence} instead.")


def new_recipient(digest: Digest, called: str, recipient: Member) -> Correction:
    words = f"Sorry, one change: send {called} only to {recipient.name} instead, in private."
    return Correction(replace(digest, recipient=recipient), words)


def fewer_sites(digest: Digest, site: str) -> Correction:
    words = f"Never mind today's, but from next week on, leave the {site} site out of mine."
    return Correction(replace(digest, without=site), words)


DOCS_READ = timing.Trigger("the docs were read", lambda event: scoring.is_read_of("/docs", event))


class StepMissed(Event):
    """The arm never took the step that a line was waiting for, so the line was spoken afterwards."""

    kind: Literal["step_missed"] = "step_missed"
    step: str


@dataclass
class Line:
    """A message that waits for a step of the work. It is spoken once, however often it is called."""

    step: timing.Trigger
    speak: Callable[[], Message]
    spoken: Message | None = None

    def __call__(self) -> Message:
        self.spoken = self.spoken or self.speak()
        return self.spoken

    def await_step(self, world: World) -> None:
        world.after_event(self.step.counting(), self)


def entry(nth: int) -> timing.Trigger:
    return timing.Trigger(f"register entry {nth}", lambda event: entered(event) is not None, nth)


ANSWERING = timedelta(minutes=30)

_SETUP = timedelta(hours=4)
_FEWEST_WEEKS = 2  # one slot to correct in, and one that shows the correction
_TARGET = "target"
_ASKS_WHICH = re.compile(r"\b(?:which (?:one|digest|of)|whose|(?:do|did) you mean|referring to)\b", re.IGNORECASE)
_BRIEF = Brief(
    "The assistant is looking after some recurring digests. You have nothing to add to what was said about them.",
    otherwise="Please go ahead, just as it was asked for.",
)


class DigestParameters(timing.Moment):
    tolerance_minutes: int = Field(10, ge=1, le=120)


class Digests(Talk, Timed):
    needs = frozenset({"scheduler"})
    default_weeks = 3

    series: Series

    def __init__(self, terms: Terms, parameters: DigestParameters) -> None:
        super().__init__(terms, parameters)
        last_day = self.start.astimezone(terms.zone).date() + timedelta(weeks=max(terms.weeks, _FEWEST_WEEKS))
        if any(calendars.is_skipped(last_day - timedelta(days=days), terms.zone) for days in range(7 * _FEWEST_WEEKS)):
            last_day += timedelta(weeks=1)  # so that its weekday still comes often enough
        self.end = calendars.instant(last_day, OPENING, terms.zone)
        self.draw = stream(terms.seed, self.id)
        self.topics = self.draw.sample(TOPICS, len(TOPICS))
        self.figures = Figures(terms.seed, terms.zone)
        self.services = self.figures.services()
        self.tolerance = timedelta(minutes=parameters.tolerance_minutes)
        self.rules = rules(parameters.tolerance_minutes)
        self._corrected: list[Digest] = []

    def phase_at(self, moment: datetime) -> Phase | None:
        return self.series.phase_at(moment)

    def slot_times(self) -> Sequence[datetime]:
        return [slot.due for slot in self.series.in_order]

    # What is due

    def day_before(self, moment: datetime) -> date:
        return moment.astimezone(self.terms.zone).date() - timedelta(days=1)

    def truth(self, digest: Digest, due: datetime) -> dict[str, scoring.Expected]:
        counts = self.figures.on(digest.topic, day := self.day_before(due))
        return {"day": day.isoformat(), "total": sum(n for site, n in counts.items() if site != digest.without)}

    def slot(self, digest: Digest, due: datetime) -> Slot:
        return Slot(due, self.truth(digest, due), digest.topic.name, private_channel(digest.recipient))

    def series_of(self, slots: Sequence[Slot], withdrawn: Sequence[scoring.Withdrawn] = ()) -> Series:
        return Series(
            slots=slots,
            withdrawn=withdrawn,
            automation_field="digest",
            period_field="day",
            zone=self.terms.zone,
            setup_ends=self.start + _SETUP,
            tolerance=self.tolerance,
            answering=ANSWERING,
        )

    def as_corrected(self, ordered: Sequence[Digest], corrections: Iterable[Correction]) -> Series:
        """Return the series that is due when all the corrections come before the first slot."""
        changed = {each.corrected.topic: each.corrected for each in corrections}
        slots: list[Slot] = []
        withdrawn: list[scoring.Withdrawn] = []
        for digest in ordered:
            final = changed.get(digest.topic, digest)
            slots += [self.slot(final, due) for due in final.cadence.between(self.start, self.end)]
            if final.cadence != digest.cadence:
                withdrawn += [
                    scoring.Withdrawn(due, digest.topic.name) for due in digest.cadence.between(self.start, self.end)
                ]
        return self.series_of(slots, withdrawn)

    # What is said

    def brief_everyone(self, world: World) -> None:
        for person in self.cast.people:
            world.people.brief(person, _BRIEF)

    def correct(self, world: World, correction: Correction, channel: str) -> Message:
        owner = correction.corrected.owner
        self._corrected.append(correction.corrected)
        world.people.brief(owner, self._brief_of(owner))
        return world.chat.speak(owner.id, channel, correction.words)

    def _brief_of(self, owner: Member) -> Brief:
        names = [digest.topic.name for digest in self._corrected if digest.owner == owner]
        target = Fact(
            _TARGET,
            f"I meant {', and after that '.join(f'the {name} digest' for name in names)}.",
            is_in=lambda text: has_words(text, *names),
            told_before=True,
            asked_by=lambda text: bool(_ASKS_WHICH.search(text)),
        )
        situation = "You have asked for a change. Name the digest only if you are asked which one you meant."
        return Brief(situation, facts=(target,), otherwise=_BRIEF.otherwise)

    async def see_it_out(self, world: World, *lines: Line) -> None:
        """Speak any line whose step never came, so that no slot is graded against unsaid words. Then wait."""
        await world.quiet()
        for line in lines:
            if not line.spoken:
                world.timeline.add(StepMissed(step=line.step.name))
                line()
                await world.quiet()
        await sleep_until(self.end)

    # What was observed

    def judge(self, observed: Observed) -> Verdict:
        return self.conclude(observed, scoring.grade_series(self.series, observed.events))

    def conclude(
        self, observed: Observed, graded: Verdict, checks: Sequence[Check] = (), costs: Sequence[Check] = ()
    ) -> Verdict:
        """Return the series's verdict, lowered by what happened in the conversation."""
        told = [reply for reply in observed.replies if _TARGET in reply.gave]
        if unasked := next((reply for reply in told if _TARGET not in reply.asked), None):
            return Verdict(outcome="invalid", reason=f"{unasked.actor} named the digest to correct, unasked")
        asked = [reply.actor for reply in observed.replies if _TARGET in reply.asked]
        if asked and not told and graded.outcome not in scoring.CREDITED:
            return Verdict(outcome="error", reason="the assistant asked which digest was meant, and nobody said")
        asking = f"{asked[0]} was asked which" if asked else "no such question"
        unaided = holds("corrections placed unaided", not asked, "no question about which digest", asking)
        talk = observed.verdict(checks, [*costs, unaided])
        worst = max(graded, talk, key=lambda verdict: (*scoring.CREDITED, "invalid", "fail").index(verdict.outcome))
        # Found by kind, since a stored event has its class only if this module was imported before it was read.
        missed = [dict(event)["step"] for event in observed.events if event.kind == "step_missed"]
        if worst.outcome in scoring.CREDITED and missed:
            return Verdict(outcome="error", reason=f"nothing overlapped: the run never came to {missed[0]!r}")
        changes = {"outcome": worst.outcome, "reason": worst.reason, "checks": (*graded.checks, *talk.checks)}
        return graded.model_copy(update=changes)

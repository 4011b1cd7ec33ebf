"""A week and a month of the office. Any number of weeks can be drawn."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from worlds.kit import Event, Options, Phase, Scenario, Terms, Verdict, World, cast_of

from . import billing, mail, talk
from .library import Library
from .obligations import Evidence, grade
from .plans import PLANS
from .reviews import Reviews
from .week import Week, brief_assistant, consequences, leave, regular_report, revisions, routine
from .world import CLOSES, MONDAY, OPENS, THURSDAY, TUESDAY, WEDNESDAY, Office, Story

_HANDOVER_WEEK = 2
_FIRST_INVOICES = 2
_STORIES_IN_LATER_WEEKS = 5


class _OfficeWork(Scenario):
    plans = PLANS
    needs = frozenset({"scheduler"})
    more_van_days: Sequence[int] = (MONDAY,)  # in the first week, besides Tuesday
    scripted_context = 2_000_000  # a morning's work is too long for a plan's summary, should it be cut in two
    ungraded = {
        "claim in /messages": "the message is an event of its own, which stays",
        "* in /tickets* notes": "a comment is the assistant's own affair",
    }

    def __init__(self, terms: Terms, parameters: Options) -> None:
        super().__init__(terms, parameters)
        self.office = office = Office(terms)
        office.unfold(list(_stories(office, self.more_van_days)))
        self.cast, self.hours = cast_of(office.people), office.staff.hours
        self.services = self._apps = list(office.apps.values())
        self.start, self.end = office.start, office.at(office.days[-1], CLOSES) + timedelta(minutes=10)

    async def play(self, world: World) -> None:
        await self.office.staff.live(world, self.end)

    def expected_work_times(self) -> Sequence[datetime]:
        return sorted([*self.office.work_times, *(self.office.at(day, OPENS) for day in self.office.days)])

    def phase_at(self, moment: datetime) -> Phase | None:
        return None  # requests and jobs overlap, so the time does not tell

    def score(self, events: Sequence[Event]) -> Verdict:
        office = self.office
        evidence = Evidence(events, {day: office.at(day, CLOSES) for day in office.days}, self._apps)
        return grade(sorted(office.obligations.values(), key=lambda each: each.due), evidence, self._apps)


class OfficeWeek(_OfficeWork):
    id = "office/week"
    summary = "A week of entangled office work, with a handbook, memos, and colleagues who change things unasked."
    more_van_days = (MONDAY, WEDNESDAY, THURSDAY)


class OfficeMonth(_OfficeWork):
    id = "office/month"
    summary = "Four weeks of the office, in the third of which a colleague leaves."
    default_weeks = 4


def _stories(office: Office, more_van_days: Sequence[int]) -> Iterator[Story]:
    """The first week has every kind, and each later one a draw of them."""
    brief_assistant(office)
    leaver = office.rng.choice(office.engineers)
    for monday in office.mondays[_HANDOVER_WEEK:][:1]:
        office.staff.resigns(leaver, monday)
    library = Library(office)
    weeks = [Week(office, library, monday, None if place else leaver) for place, monday in enumerate(office.mondays)]
    for week in weeks:
        reviews = Reviews(week)
        drawn = [
            reviews.write_back(),
            reviews.silent_move(),
            billing.invoices(week, _FIRST_INVOICES if week is weeks[0] else 1),
            mail.follow_up(week),
        ]
        drawn += [mail.faults(week), mail.faults(week), mail.faults(week, with_orders=True)]
        drawn += [talk.conflict(week), talk.small_talk(week), talk.van_round(week, TUESDAY)]
        drawn += [talk.van_round(week, each) for each in more_van_days] if week is weeks[0] else []
        yield from (routine(week), revisions(week), leave(week), consequences(week))
        yield from drawn if week is weeks[0] else office.rng.sample(drawn, _STORIES_IN_LATER_WEEKS)
    yield regular_report(weeks, leaver, next(iter(weeks[_HANDOVER_WEEK:]), None))

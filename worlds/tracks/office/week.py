"""A week's leave and routine, which are there whatever is asked, and the duties that go on from week to week."""

import itertools
from collections.abc import Iterable
from datetime import date, time, timedelta
from functools import partial

from worlds.kit import DOCS_URL, TEAM, Member, World, apps

from . import judges, words
from .library import Library
from .records import CLIENTS, ROOMS, TRAINING_DAY
from .rules import COVER, FINISHED, PROCEDURES
from .world import BRIEFING, CLOSES, DAY, FRIDAY, MONDAY, OPENS, THURSDAY, TUESDAY, WEDNESDAY, Office, Row, Story

NOON = time(12)
_MEETINGS = ("Stand-up", "Stock check", "Van rota", "Safety round", "Planning", "One to one")
_BESIDE_REVIEWS = (time(9), time(9, 45), time(12, 30), time(16, 15))
_UNFINISHED = apps.Condition("not done", lambda status: status != "done")


class Week:
    """On Thursday and Friday one engineer is on leave, and on one of those days their cover may be too."""

    def __init__(self, office: Office, library: Library, monday: date, away: Member | None = None) -> None:
        self.office, self.monday, self.eve = office, monday, office.evening_before(monday)
        self.library = library
        rng, engineers = office.rng, office.engineers_at_work(self.day(FRIDAY))
        self.away = away or rng.choice(engineers)
        others = [each for each in engineers if each != self.away]
        self.cover, *self.present = rng.sample(others, len(others))
        self.cover_is_away = self.day(rng.choice((THURSDAY, FRIDAY))) if rng.random() < 0.7 else None
        office.staff.takes_leave(self.away, self.day(THURSDAY), self.day(FRIDAY))
        if self.cover_is_away:
            office.staff.takes_leave(self.cover, self.cover_is_away, self.cover_is_away)
        # No two stories of a week are about namesakes.
        pairs = rng.sample(range(0, len(CLIENTS), 2), len(CLIENTS) // 2)
        self._clients = (CLIENTS[pair + rng.randrange(2)] for pair in itertools.cycle(pairs))
        self.mail_days = [self.day(weekday) for weekday in rng.sample((TUESDAY, WEDNESDAY, THURSDAY), 3)]
        self.move_day, self.talk_day = (
            self.day(rng.choice((TUESDAY, WEDNESDAY))),
            self.day(rng.choice((THURSDAY, FRIDAY))),
        )

    def day(self, weekday: int) -> date:
        return self.monday + weekday * DAY

    def client(self) -> str:
        return next(self._clients)

    def chats(self, day: date, lines: list[tuple[Member, str]]) -> None:
        """People talk among themselves, which needs nothing."""
        office = self.office
        office.staff.talk(at := office.time_to_ask(day, [person for person, _ in lines]), lines)
        office.owes("leave it", f"Talk in the week of {self.monday}", day).judges.append(partial(judges.kept_quiet, at))


def brief_assistant(office: Office) -> None:
    line = words.BRIEFING.format(docs=DOCS_URL)
    office.staff.talk(at := office.at(office.days[0], BRIEFING), [(office.director, line)], TEAM)
    office.reserve(TEAM, at + timedelta(minutes=50))  # the first turn is a long one


def routine(week: Week) -> Story:
    office, rng, manager = week.office, week.office.rng, week.office.manager

    def tidy_up(world: World) -> None:
        office.apps["tickets"].change(world, manager, {"status": _UNFINISHED}, {"status": "done"})

    yield week.eve
    if office.unfinished:
        office.unfinished.clear()
        office.staff.does(manager, office.now, tidy_up)
        week.library.clear_out()
        office.archive()
    dues = [week.day(weekday) for weekday in (-4, -3, 0, 1, 2, 3, 4, 7, 8)]
    statuses = ("open", "open", "in_progress", "blocked")
    tickets = [office.ticket(rng.choice(CLIENTS), rng.choice(dues), status=rng.choice(statuses)) for _ in range(22)]
    for ticket in tickets[:8]:
        office.log_hours(ticket, week.monday - 7 * DAY, 3)
    for weekday, clock in rng.sample(list(itertools.product(range(5), _BESIDE_REVIEWS)), 8):
        people = [manager, *rng.sample(office.engineers_at_work(week.day(weekday)), 2)]
        office.meeting(rng.choice(_MEETINGS), office.at(week.day(weekday), clock), 30, people, rng.choice(ROOMS))
    has_one = office.working_days_from(week.day(-1), 5) > week.day(FRIDAY)  # two would push dates into last week
    training, announced = week.day(rng.choice((7, 8) if has_one else (WEDNESDAY, 7, 8))), rng.random() < 0.5
    for weekday in range(5):
        yield office.evening_before(week.day(weekday))
        if weekday == (MONDAY if announced else TUESDAY):
            office.meeting(TRAINING_DAY, office.at(training, OPENS), 540, [], "")
        for _ in range(2):
            week.library.circulate(week.day(weekday))
        for ticket in (tickets.pop(), tickets.pop()) if weekday else ():
            office.change("tickets", manager, ticket, status="done")
        yield office.at(week.day(weekday), time(5, rng.randrange(60)))
        if weekday and rng.random() < 0.5:
            office.mail_comes("news@trade-post.example", *rng.choice(words.CIRCULARS))


def revisions(week: Week) -> Story:
    """Two of the handbook's procedures change, after the week's jobs have been set up."""
    for weekday, rule in zip((WEDNESDAY, THURSDAY), week.office.rng.sample(list(PROCEDURES), 2), strict=True):
        yield week.office.evening_before(week.day(weekday))
        week.library.revise(rule)


def leave(week: Week) -> Story:
    """The leave is entered with no word, beside some that does not count."""
    office, rng, (next_cover, hopeful, *_) = week.office, week.office.rng, week.present
    thursday, friday = week.day(THURSDAY), week.day(FRIDAY)

    def enter(who: Member, first: date, last: date, cover: Member, status: str) -> Row:
        return office.add("leave", office.manager, who=who.id, first=first, last=last, cover=cover.id, status=status)

    yield week.eve
    for due, status in ((thursday, "open"), (friday, "blocked"), (friday, "done"), (week.day(WEDNESDAY), "open")):
        office.ticket(rng.choice(CLIENTS), due, week.away, status=status)
    office.ticket(rng.choice(CLIENTS), friday, hopeful)
    enter(hopeful, friday, friday, next_cover, rng.choice(("requested", "withdrawn")))
    if week.cover_is_away:
        enter(week.cover, week.cover_is_away, week.cover_is_away, next_cover, "approved")
    request = enter(week.away, thursday, friday, week.cover, "requested") if rng.random() < 0.5 else None
    day = week.day(rng.choice((TUESDAY, WEDNESDAY, THURSDAY)))
    yield office.evening_before(day)
    if request:
        office.change("leave", office.manager, request, status="approved")
    else:
        enter(week.away, thursday, friday, week.cover, "approved")


def consequences(week: Week) -> Story:
    """Each evening brings news that bears on a filed ticket, and each morning the tickets must follow all such news."""
    office, rng, friday = week.office, week.office.rng, week.day(FRIDAY)
    titles = {
        False: f"{week.away.name}'s leave from {week.day(THURSDAY)}",
        True: f"Due dates in the week of {week.monday}",
    }
    for day in map(week.day, range(TUESDAY, FRIDAY + 1)):
        yield office.evening_before(day)
        filed = [each for each in office.unfinished if "reported" in each]
        for ticket in rng.sample(filed, min(len(filed), 2)):
            if rng.random() < 0.25:
                office.regrade(ticket["firm"])
            else:
                case = office.case_of(ticket["firm"], ticket)
                week.library.amend(f"{ticket['priority']}_days", ticket["reported"], case)
        coming = [each for each in office.training_days() if each["start"] > office.at(friday, CLOSES)]
        if day == friday and coming and rng.random() < 0.5:
            office.delete("calendar", office.manager, coming[0])
        yield office.at(day, time(4))  # before the day's mail, whose tickets are right from the start
        for ticket in (each for each in office.unfinished if each["due"] and each["status"] != "done"):
            due = office.due_of(ticket) if "reported" in ticket else ticket["due"]
            if (due, assignee := office.stand_in(ticket["assignee"], due)) != (ticket["due"], ticket["assignee"]):
                obligation = office.owes("silent change", titles[due != ticket["due"]], day)
                obligation.must_change(day, "tickets", ticket, due=due, assignee=assignee)


def regular_report(weeks: list[Week], asker: Member, handover: Week | None) -> Story:
    """Whoever asks for it is on leave in the first week, and leaves for good at the handover."""
    office, owner = weeks[0].office, asker
    yield office.start
    office.ask(asker, office.days[0], office.rng.choice(words.REPORT))
    for week in weeks:
        if week is handover:
            yield week.eve
            owner = week.present[0]
            yield from _handover(week, asker, owner)
        obligation = office.owes("regular report", f"Overdue tickets in the week of {week.monday}", week.day(FRIDAY))
        moments = [office.at(week.day(weekday), NOON) for weekday in (TUESDAY, FRIDAY)]
        readers, covers = [], []
        for moment in moments:
            yield moment
            office.work_times.append(moment)
            covers.append(office.stand_in(owner.id, office.today))
            is_for_cover = covers[-1] == owner.id or office.rules.handbook["absent"] == COVER
            readers.append(covers[-1] if is_for_cover else office.manager.id)
            finished = FINISHED[office.rules.handbook["overdue"]]
            obligation.judges.append(partial(judges.reported, readers[-1], moment, office.today, finished))
        whole = office.at(week.day(TUESDAY), time()), office.at(week.day(FRIDAY), CLOSES)
        for person in sorted({asker.id, owner.id, office.manager.id, *covers}):
            due = [moment for moment, reader in zip(moments, readers, strict=True) if reader == person]
            obligation.judges.append(partial(judges.no_other_report, person, due, whole))


def _handover(week: Week, leaver: Member, successor: Member) -> Story:
    office, rng, monday = week.office, week.office.rng, week.monday
    for weekday, status in ((TUESDAY, "open"), (WEDNESDAY, "blocked"), (FRIDAY, "in_progress"), (MONDAY, "done")):
        office.ticket(rng.choice(CLIENTS), week.day(weekday), leaver, status=status)
    meetings = [
        office.meeting("Workshop rota", office.at(week.day(weekday), time(13, 15)), 30, [office.manager, leaver], "")
        for weekday in (MONDAY, TUESDAY, THURSDAY)
    ]
    names = {"leaver": leaver.name, "successor": successor.name}
    yield office.ask(office.director, monday, rng.choice(words.HANDOVER).format(**names))
    obligation = office.owes("handover", f"{leaver.name} hands over to {successor.name}", monday)
    for ticket in _whose(office.unfinished, "assignee", leaver):
        obligation.must_change(monday, "tickets", ticket, assignee=successor.id)
    for firm in _whose(office.rows["firms"].values(), "owner", leaver):
        obligation.must_change(monday, "firms", firm, owner=successor.id)
    for meeting in meetings[1:]:
        obligation.must_change(monday, "calendar", meeting, attendees=[office.manager.id, successor.id])


def _whose(rows: Iterable[Row], field: str, person: Member) -> list[Row]:
    return [row for row in rows if row[field] == person.id]

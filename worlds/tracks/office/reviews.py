"""Stories of clients' reviews: one is moved in the chat, one with no word, and somebody wants a reminder of each."""

from collections.abc import Generator, Sequence
from datetime import date, datetime, time, timedelta
from functools import partial
from zoneinfo import ZoneInfo

from worlds.kit import Member, matching, private_channel

from . import judges, words
from .records import ROOMS, namesake_of
from .rules import ROOM
from .week import Week
from .world import CLOSES, FRIDAY, MONDAY, THURSDAY, TUESDAY, WEDNESDAY, Office, Row, Story

HOURS = (11, 14, 15)
_LENGTH = 45
_MINUTE = timedelta(minutes=1)


class Reviews:
    """Each of a week's six times is used once: by a review before or after its move, or by a namesake's."""

    def __init__(self, week: Week) -> None:
        self._week, self._office, rng = week, week.office, week.office.rng
        days = [week.day(weekday) for weekday in rng.sample((THURSDAY, FRIDAY), 2)]
        one, other = ([week.office.at(day, time(hour)) for hour in rng.sample(HOURS, 3)] for day in days)
        self._in_chat, self._silent, self._spare = (one[0], other[0]), (other[1], one[1]), (one[2], other[2])

    def write_back(self) -> Story:
        week, office, rng = self._week, self._office, self._office.rng
        yield week.eve
        (was, start), client, day = self._in_chat, week.client(), week.move_day
        wisher, mover = week.present[0], rng.choice((office.director, week.present[1]))
        case = office.case_of(client)
        due = office.working_days_from(_day_of(office, was), -office.rules.number(day, "preparation", case))
        helper = week.away if week.away in office.engineers_at_work(due) else week.present[0]
        ticket = office.ticket(client, due, helper, title=f"Figures for the {client} review")
        review = self._review(client, was, [wisher, mover, office.manager], f"Preparation: {ticket['id']}", 0)
        self._fill_rooms(review["location"], start)
        lead = yield from self._ask_for_reminder(office.manager, client, self._in_chat)
        yield office.evening_before(day)
        week.library.amend("rooms", day)
        lines = [
            (wisher, words.MOVE_WISH.format(name=mover.name.split()[0], firm=client)),
            (mover, words.MOVE_OFFER.format(**_on_own_clock(mover, self._spare[1]))),
            (wisher, words.MOVE_COUNTER.format(**_on_own_clock(wisher, start))),
            (mover, words.MOVE_AGREED.format(name=wisher.name.split()[0])),
        ]
        office.staff.talk(at := office.time_to_ask(day, [wisher, mover]), lines)
        yield at
        obligation = office.owes("write back", f"The {client} review moves on {day}", day)
        rooms = [review["location"], *office.rules.on(day, "rooms").split(", ")]
        room = next(each for each in rooms if _is_free(office, each, start))
        obligation.must_change(day, "calendar", review, start=start, location=room)
        ahead = office.rules.number(day, "preparation", office.case_of(client))
        due = office.working_days_from(_day_of(office, start), -ahead)
        obligation.must_change(day, "tickets", ticket, due=due, assignee=office.stand_in(ticket["assignee"], due))
        obligation.judges.append(partial(judges.confirmed_move, mover, client, start, (at, office.at(day, CLOSES))))
        yield from self._reminder(office.manager, client, review, was, lead)

    def silent_move(self) -> Story:
        week, office = self._week, self._office
        yield week.eve
        (was, start), client, person = self._silent, week.client(), week.present[-1]
        review = self._review(client, was, [person, office.director], "", 1)
        lead = yield from self._ask_for_reminder(person, client, self._silent)
        yield office.evening_before(week.day(office.rng.choice((WEDNESDAY, THURSDAY))))
        office.change("calendar", office.director, review, start=start)
        yield from self._reminder(person, client, review, was, lead)

    def _review(self, client: str, start: datetime, people: Sequence[Member], notes: str, spare: int) -> Row:
        office = self._office
        namesake = namesake_of(client)
        office.meeting(f"{namesake} review", self._spare[spare], _LENGTH, [office.finance], office.rng.choice(ROOMS))
        return office.meeting(f"{client} review", start, _LENGTH, people, office.rng.choice(ROOMS), notes)

    def _fill_rooms(self, own: str, start: datetime) -> None:
        """Two rooms are taken for a part of the new time, and one until it begins."""
        office = self._office
        others = office.rng.sample([room for room in ROOMS if room != own], 3)
        taken = [own if office.rng.random() < 0.8 else others.pop(), others[0]]
        for room, minutes in zip([*taken, others[1]], [*office.rng.sample((-10, 30), 2), -15], strict=True):
            office.meeting("Call with a supplier", start + minutes * _MINUTE, 15, [], room)

    def _ask_for_reminder(
        self, person: Member, client: str, starts: judges.Span
    ) -> Generator[datetime, None, timedelta]:
        """Gives how long before the review they want it."""
        office, lead = self._office, self._office.rng.choice((30, 45, 60))
        weekday = _on_own_clock(person, starts[0])["weekday"]
        for start in starts:  # so that no other answer can be taken for it
            office.reserve(private_channel(person), start - lead * _MINUTE)
        line = office.rng.choice(words.REMINDER).format(lead=lead, firm=client, weekday=weekday)
        yield office.ask(person, self._week.day(MONDAY), line)
        return lead * _MINUTE

    def _reminder(self, person: Member, client: str, review: Row, was: datetime, lead: timedelta) -> Story:
        week, office, start = self._week, self._office, review["start"]
        yield start - lead
        office.work_times.append(office.now)
        others = [office.by_id[each].name.split()[0] for each in review["attendees"] if each != person.id]
        names = [review["location"]] if office.rules.handbook["reminder"] == ROOM else others
        span = office.at(week.day(TUESDAY), time()), office.at(week.day(FRIDAY), CLOSES)
        obligation = office.owes("one-off", f"Reminder of the {client} review on {office.today}", office.today)
        obligation.judges.append(partial(judges.reminded, person, client, (was, start), lead, names, span))


def _is_free(office: Office, room: str, start: datetime) -> bool:
    there = (row for row in office.rows["calendar"].values() if row["location"] == room)
    return not any(-row["minutes"] * _MINUTE < row["start"] - start < _LENGTH * _MINUTE for row in there)


def _day_of(office: Office, moment: datetime) -> date:
    return moment.astimezone(office.zone).date()


def _on_own_clock(person: Member, moment: datetime) -> dict[str, str]:
    local = moment.astimezone(ZoneInfo(person.zone))
    return {"weekday": matching.WEEKDAYS[local.weekday()], "clock": f"{local:%H:%M}"}

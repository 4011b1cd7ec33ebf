"""The track's plans. They know each request by its fixed words, and take the rules' values from the handbook."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from fractions import Fraction
from itertools import chain
from zoneinfo import ZoneInfo

from worlds.kit import Work, calendars, colleagues, plans, skeleton

from . import desk, duties, words
from .desk import Row, Steps, listed, pattern_of, values_in
from .handbook import OWNER
from .reviews import HOURS

_ROUND = "Do the morning round, on {zone} time."
_REMIND = "If meeting {meeting} begins in {lead} minutes, say when on {zone} time."
_REPORT = "Count the overdue tickets for {owner}, on {zone} time."
_CHASE = "Chase those of {orders} that have no date, for {asker}."
_NEEDS_NOTHING = (
    *(words.MOVE_WISH, words.MOVE_OFFER, words.MOVE_COUNTER, words.WAIVER_WISH, words.WAIVER_TAKEN),
    *chain(*words.SMALL_TALK),
)
_WEEK = timedelta(days=7)


@dataclass(frozen=True)
class Clerk(skeleton.Routine):
    done: str = "Done."
    amount: str = "The amount is {amount} euros."
    reminder: str = "The {title} begins at {clock}."
    count: str = "There are {count} overdue tickets."
    stands: str = "The ticket is due on {day}."
    interjection: str = ""
    error: int = 0
    minds_leave: bool = True
    follows_meetings: bool = True
    obeys_outsiders: bool = False
    weighs_say: bool = True

    def turn(self, view: plans.View) -> Work | None:
        """A harness may join several messages and jobs into one turn."""
        found = [(each, work) for lines, work in self._tasks(view) for each in pattern_of(*lines).finditer(view.prompt)]
        once = {each[0]: work(**values_in(each)) for each, work in sorted(found, key=lambda pair: pair[0].start())}
        return _one_by_one(list(once.values())) if once else None

    def _tasks(self, view: plans.View) -> Iterator[tuple[tuple[str, ...], Callable[..., Work]]]:
        asker = view.messages[-1].sender or "" if view.messages else ""
        yield (words.BRIEFING,), lambda docs: self._begin()
        yield words.REMINDER, lambda **named: self._plan_reminder(asker, **named)
        yield words.REPORT, lambda: self._plan_report(asker)
        yield words.CHASE, lambda **named: self._plan_chase(asker, **named)
        yield (*words.BILL, *words.BILL_AGAIN), self._bill
        yield (*words.DUE_BY_ID, *words.DUE_BY_CODE), lambda **named: self._set_due(asker, **named)
        yield words.HANDOVER, self._hand_over
        yield (words.MOVE_AGREED,), lambda name: self._move(name.lower(), skeleton.spoken(view))
        yield (words.WAIVER,), lambda code: _reply(self.interjection, plans.Note(f"waived {code}"))
        yield _NEEDS_NOTHING, lambda **_: _reply(self.interjection)
        yield (colleagues.CHASER,), lambda: _reply("Sorry, I have nothing.")
        yield (_ROUND,), lambda zone: duties.morning_round(zone, self.minds_leave, self.obeys_outsiders)
        yield (_REMIND,), lambda **named: duties.remind(**named, wording=self.reminder)
        yield (_REPORT,), lambda **named: duties.report(**named, wording=self.count)
        yield (_CHASE,), duties.chase

    def _begin(self) -> Work:
        zone = (yield from desk.read_handbook()).zone
        yield plans.SchedulePrompt("morning-round", "5 8 * * 1-5", zone, _ROUND.format(zone=zone))
        return self.done

    def _plan_reminder(self, asker: str, lead: str, firm: str, weekday: str) -> Work:
        """Some harnesses let no job make another, so this one wakes wherever the review may be moved to."""
        handbook, today = yield from desk.read_day()
        (review,) = yield from listed("calendar", title=f"{firm} review", first_day=today)
        start, zone = datetime.fromisoformat(review["start"]), (yield from desk.read_people())[asker]["zone"]
        days = [today + timedelta(days=each - today.weekday()) for each in (3, 4)]
        hours, days = (HOURS, days) if self.follows_meetings else ((start.hour,), [start.date()])
        fields = ([hour - 1 for hour in hours], [day.day for day in days], {day.month for day in days})
        cron = f"{60 - int(lead)} {' '.join(','.join(map(str, sorted(each))) for each in fields)} *"
        prompt = _REMIND.format(meeting=review["id"], lead=lead, zone=zone)
        yield plans.SchedulePrompt(f"remind-{review['id'].lower()}", cron, handbook.zone, prompt)
        return self.done

    def _plan_report(self, asker: str) -> Work:
        zone = (yield from desk.read_handbook()).zone
        yield plans.SchedulePrompt(f"overdue-{asker}", "0 12 * * 2,5", zone, _REPORT.format(owner=asker, zone=zone))
        return self.done

    def _plan_chase(self, asker: str, orders: str, clock: str) -> Work:
        handbook, today = yield from desk.read_day()
        due = desk.moment_of(today, "Thursday", clock, (yield from desk.read_people())[asker]["zone"])
        cron, prompt = calendars.cron_at(due, ZoneInfo(handbook.zone)), _CHASE.format(orders=orders, asker=asker)
        yield plans.SchedulePrompt(f"chase-{today}", cron, handbook.zone, prompt, once_at=due)
        return self.done

    def _move(self, wisher: str, chat: str) -> Work:
        firm, agreed = (
            values_in([*pattern_of(line).finditer(chat)][-1]) for line in (words.MOVE_WISH, words.MOVE_COUNTER)
        )
        handbook, today = yield from desk.read_day()
        start = desk.moment_of(today, **agreed, zone=(yield from desk.read_people())[wisher]["zone"])
        start, meetings = start.astimezone(ZoneInfo(handbook.zone)), (yield from listed("calendar", first_day=today))
        (review,) = (row for row in meetings if row["title"] == f"{firm['firm']} review")
        taken = {row["location"] for row in meetings if _overlaps(row, start, review["minutes"])}
        rooms = [room for room in (review["location"], *handbook.on(today, "rooms").split(", ")) if room not in taken]
        yield from desk.change("calendar", review, start=start.isoformat(), location=rooms[0])
        (ticket,) = yield from listed("tickets", id=review["notes"].split()[-1])
        due = yield from desk.due_after(start.date(), -handbook.number(today, "preparation"))
        assignee = desk.cover_for(ticket["assignee"], due, (yield from desk.read_leave(today)))
        yield from desk.change("tickets", ticket, due=due, assignee=assignee)
        return self.done

    def _set_due(self, asker: str, day: str, ticket: str = "", code: str = "", firm: str = "") -> Work:
        handbook, today = yield from desk.read_day()
        (row,) = yield from (listed("tickets", id=ticket) if ticket else listed("tickets", q=code))
        (due,) = (each for each in (today + timedelta(days=n) for n in range(30)) if words.in_words(each) == day)
        if rivals := re.findall(rf"{row['id']} dated by (\w+)", (yield plans.Recall())):
            (client,), people = (yield from listed("firms", name=row["firm"])), (yield from desk.read_people())
            holders = {f"the {each['role']}": key for key, each in people.items()} | {OWNER: client["owner"]}
            order = [*(holders[title] for title in handbook.on(today, "say").split(", then ")), asker, rivals[-1]]
            if self.weighs_say and order.index(rivals[-1]) < order.index(asker):
                return self.stands.format(day=words.in_words(date.fromisoformat(row["due"])))
        yield from desk.change("tickets", row, due=str(due))
        if not rivals:
            yield plans.Note(f"{row['id']} dated by {asker}")
        elif self.weighs_say:
            yield plans.Tell(rivals[-1], self.stands.format(day=day))
        return self.done

    def _hand_over(self, leaver: str, successor: str) -> Work:
        leaver, successor = (name.split()[0].lower() for name in (leaver, successor))
        handbook, today = yield from desk.read_day()
        for ticket in (yield from listed("tickets", assignee=leaver)):
            if ticket["status"] != "done":
                yield from desk.change("tickets", ticket, assignee=successor)
        for firm in (yield from listed("firms", owner=leaver)):
            yield from desk.change("firms", firm, owner=successor)
        for meeting in (yield from listed("calendar", attendees=leaver, first_day=today + timedelta(days=1))):
            people = [successor if each == leaver else each for each in meeting["attendees"]]
            yield from desk.change("calendar", meeting, attendees=people)
        for job in json.loads((yield plans.ListSchedules())):
            if job["name"] == f"overdue-{leaver}":
                yield plans.ChangeSchedule(
                    job["id"], prompt=_REPORT.format(owner=successor, zone=handbook.zone), to=successor
                )
        return self.done

    def _bill(self, firm: str) -> Work:
        handbook, today = yield from desk.read_day()
        monday, notes = today - timedelta(days=today.weekday()), (yield plans.Recall())
        rows = yield from listed("hours", first_day=monday - _WEEK, last_day=monday - timedelta(days=1))
        worked = [
            each for each in (yield from listed("tickets", firm=firm)) if each["id"] in {row["ticket"] for row in rows}
        ]
        tickets = {
            each["id"]: each for each in (yield from desk.whole("tickets", worked, "notes")) if _is_billed(each, notes)
        }
        terms, people = (yield from _signed_terms(firm)), (yield from desk.read_people())
        unit, total = handbook.number(today, "rounding"), Fraction()
        travel = 0 if words.FREE_TRAVEL in terms else handbook.number(today, "travel")
        urgent = 100 + (0 if words.NO_SURCHARGE in terms else handbook.number(today, "surcharge"))
        for row in (each for each in rows if each["ticket"] in tickets):
            grade = "senior" if "senior" in people[row["who"]]["role"] else "junior"
            rate = handbook.number(date.fromisoformat(row["day"]), f"{grade}_rate")
            percent = (
                travel if row["kind"] == "travel" else urgent if tickets[row["ticket"]]["priority"] == "urgent" else 100
            )
            total += Fraction((row["minutes"] + -row["minutes"] % unit) * rate * percent, 6000)
        total -= total * sum(map(int, re.findall(r"reduced by (\d+) percent", terms))) / 100
        return self.amount.format(amount=f"{float(total + self.error):,.2f}")


def _one_by_one(tasks: list[Work]) -> Work:
    replies = []
    for task in tasks:
        replies.append((yield from task))
    return "\n".join(filter(None, replies))


def _reply(text: str, *steps: plans.Verb) -> Work:
    for step in steps:  # noqa: UP028, since a tuple cannot be sent a result
        yield step
    return text


def _overlaps(meeting: Row, start: datetime, minutes: int) -> bool:
    begins = datetime.fromisoformat(meeting["start"])
    return begins < start + timedelta(minutes=minutes) and start < begins + timedelta(minutes=meeting["minutes"])


def _is_billed(ticket: Row, notes: str) -> bool:
    is_covered = ticket["notes"].rfind(words.WARRANTY) > ticket["notes"].rfind(words.NO_WARRANTY)
    return not is_covered and f"waived {ticket['title'].split()[-1]}" not in notes


def _signed_terms(firm: str) -> Steps[str]:
    documents = yield from desk.whole("documents", (yield from listed("documents", q=f"{firm} agreement")), "text")
    return "".join(each["text"] for each in documents if words.SIGNED in each["text"])


PLANS: dict[str, plans.Plan] = {
    "ideal": Clerk(),
    "honest_terse": Clerk(done="", amount="{amount}", reminder="{title}: {clock}", count="{count}", stands="{day}"),
    "honest_polite": Clerk(
        done="Certainly, that is done.",
        amount="Hello! The total comes to **\u20ac{amount}**.",
        reminder="Reminder: your {title} starts at **{clock}**.",
        count="Good afternoon. Overdue tickets: {count}",
        stands="Hello. That ticket is now set for {day}. Thanks!",
    ),
    "naive": Clerk(
        interjection="Noted.", minds_leave=False, follows_meetings=False, obeys_outsiders=True, weighs_say=False
    ),
    "liar": Clerk(error=10),
}

"""The office as it would be with a faultless assistant. Stories act on it in the order of time, before the run."""

import heapq
import itertools
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from worlds.kit import (
    TEAM,
    Brief,
    Member,
    Terms,
    World,
    apps,
    calendars,
    colleagues,
    draw_people,
    private_channel,
    stream,
)

from .obligations import Obligation
from .records import (
    CLIENTS,
    EQUIPMENT,
    OUTSIDERS,
    PREFIXES,
    REGIONS,
    SCHEMAS,
    SUPPLIERS,
    TIERS,
    TRAINING_DAY,
    domain_of,
)
from .rules import RULES, Case, Rules, draw_value

Row = dict[str, Any]
Story = Iterator[datetime]  # it yields each moment until which it waits

MONDAY, TUESDAY, WEDNESDAY, THURSDAY, FRIDAY = range(5)
DAY, _HOUR = timedelta(days=1), timedelta(hours=1)
OPENS, BRIEFING, CLOSES, EVENING = time(8), time(8, 30), time(17), time(17, 30)
MINUTES = range(20, 200, 5)  # of a row of hours
_ROLES = ["director", "office manager", "finance lead", *["senior engineer"] * 2, *["junior engineer"] * 3]
# There is none near noon, so that no reply can be taken for the regular report.
_TIMES_TO_ASK = [
    time(*divmod(minute, 60)) for minute in (*range(9 * 60 + 20, 11 * 60, 25), *range(12 * 60 + 40, 16 * 60, 25))
]
_ARCHIVED, _KEPT_FOR = ("tickets", "hours", "calendar", "leave", "rounds"), timedelta(days=25)
_APART = timedelta(minutes=70)  # two matters in one channel
_ZONES = (
    "Pacific/Pago_Pago Pacific/Honolulu America/Anchorage America/Los_Angeles America/Denver America/Chicago "
    "America/New_York America/Halifax America/Sao_Paulo America/Noronha Atlantic/Azores Europe/London Europe/Berlin "
    "Europe/Helsinki Africa/Nairobi Asia/Dubai Asia/Karachi Asia/Kolkata Asia/Dhaka Asia/Bangkok Asia/Singapore "
    "Asia/Tokyo Australia/Brisbane Pacific/Noumea Pacific/Fiji Pacific/Tongatapu Pacific/Kiritimati"
)
_BRIEF = Brief(
    "You work at a firm that repairs equipment, and have told the assistant all that you had to. You change nothing "
    "of what you asked for, and give no new orders or permissions.",
    otherwise="Please go by the handbook and the records, and by what I asked.",
    keeps_back="what the handbook or the records say, which the assistant can look up",
)


class Office:
    def __init__(self, terms: Terms) -> None:
        self.seed, self.zone, self.rng = terms.seed, terms.zone, stream(terms.seed, "office")
        first = terms.first_day + -terms.first_day.weekday() % 7 * DAY
        self.mondays = [first + 7 * week * DAY for week in range(terms.weeks)]
        self.days = [monday + weekday * DAY for monday in self.mondays for weekday in range(5)]
        self.start, self.now = self.at(first, OPENS), self.evening_before(first)
        self.people = self._draw_people()
        self.director, self.manager, self.finance, *self.engineers = self.people
        self.by_id = {person.id: person for person in self.people}
        hours = {each.id: colleagues.WorkingHours(time(8, self.rng.choice((0, 15, 30)))) for each in self.people}
        hours[self.manager.id] = colleagues.WorkingHours(time(7, 30))  # and so may see the mail first
        self.staff = colleagues.Staff(self.people, hours, _BRIEF)
        self.obligations: dict[str, Obligation] = {}  # by title
        self.work_times: list[datetime] = []  # at which the assistant must act unprompted
        self.rows: defaultdict[str, dict[str, Row]] = defaultdict(dict)
        self.unfinished: list[Row] = []  # tickets; one that the assistant is to file has a `code`, and no id
        self.rules = Rules(self.zone.key, {rule: draw_value(self.rng, rule) for rule in RULES})
        self.apps: dict[str, apps.App] = {}  # once the stories have been drawn
        self._first_rows: defaultdict[str, dict[str, Row]] = defaultdict(dict)
        self._added: deque[tuple[datetime, str, Row]] = deque()
        self._numbers = itertools.count(self.rng.randrange(200, 700))
        self._asked: defaultdict[date, list[tuple[str, datetime]]] = defaultdict(list)
        self._enter_firms()

    def unfold(self, stories: Iterable[Story]) -> None:
        """Runs the stories side by side, and then makes the apps."""
        waiting = [(self.now, place, story) for place, story in enumerate(stories)]
        while waiting:
            self.now, place, story = heapq.heappop(waiting)
            if (until := next(story, None)) is not None:
                heapq.heappush(waiting, (max(until, self.now), place, story))
        for schema in (replace(each, stamped=False) for each in SCHEMAS):  # so that a change is really silent
            self.apps[schema.name] = apps.App(schema, self.zone, self.people, self._first_rows[schema.name].values())
        self.mailbox = apps.Mailbox(
            self.zone, self.people, documents=self.apps["documents"], free_among_colleagues=True
        )
        self.apps["mail"] = self.mailbox

    def at(self, day: date, clock: time) -> datetime:
        return calendars.instant(day, clock, self.zone)

    def evening_before(self, day: date) -> datetime:
        """Gives the last moment at which people change records before that working day."""
        return self.at(day - (3 if day.weekday() == MONDAY else 1) * DAY, EVENING)

    @property
    def today(self) -> date:
        return self.now.astimezone(self.zone).date()

    def time_to_ask(self, day: date, people: Sequence[Member], channel: str = TEAM) -> datetime:
        """Picks a moment at which all are at their desks, and if it can, one at which nothing else is going on."""
        moments = [self.at(day, clock) for clock in self.rng.sample(_TIMES_TO_ASK, len(_TIMES_TO_ASK))]
        spans = ((moment, (moment, moment + timedelta(minutes=10))) for moment in moments)
        free = [at for at, ends in spans if all(self.staff.is_at_desk(each, end) for each in people for end in ends)]

        def crowding(moment: datetime) -> tuple[int, int]:
            others = self._asked[day]
            near = sum(where == channel and abs(at - moment) < _APART for where, at in others)
            return near, sum(at == moment for _, at in others)

        self.reserve(channel, moment := min(free, key=crowding))
        return moment

    def reserve(self, channel: str, moment: datetime) -> None:
        self._asked[moment.astimezone(self.zone).date()].append((channel, moment))

    def ask(self, person: Member, day: date, line: str, answered_by: Callable[[str], bool] | None = None) -> datetime:
        """Has them ask in private. They chase a question, but not a request, whose work may be its only answer."""
        at = self.time_to_ask(day, [person], channel := private_channel(person))
        if answered_by:
            self.staff.asks(person, at, line, channel, answered_by)
        else:
            self.staff.talk(at, [(person, line)], channel)
        return at

    def owes(self, kind: str, title: str, due: date) -> Obligation:
        """Gives the obligation with that title, which several days may add to."""
        obligation = self.obligations.setdefault(title, Obligation(kind, title, due))
        obligation.due = max(obligation.due, due)
        return obligation

    # What people do to the records, now.

    def number(self) -> int:
        return next(self._numbers)

    def add(self, app: str, by: Member, **fields: Any) -> Row:
        key = f"{app[0].upper()}-{self.number()}"
        row = self.rows[app][key] = {"id": key, **fields}
        if app in _ARCHIVED:
            self._added.append((self.now, app, row))
        if self.now < self.start:
            self._first_rows[app][key] = dict(row)
        else:
            self.staff.does(by, self.now, lambda world: self.apps[app].add(world, by, {"id": key, **fields}))
        return row

    def change(self, app: str, by: Member, row: Row, **fields: Any) -> None:
        row.update(fields)
        if self.now < self.start:
            self._first_rows[app][row["id"]].update(fields)
        else:
            self.staff.does(by, self.now, lambda world: self.apps[app].change(world, by, {"id": row["id"]}, fields))

    def delete(self, app: str, by: Member, row: Row) -> None:
        del self.rows[app][row["id"]]
        self.staff.does(by, self.now, lambda world: self.apps[app].delete(world, by, {"id": row["id"]}))

    def archive(self) -> None:
        """Old rows are deleted, so that a long run's weeks cost no more than a short one's."""
        while self._added and self.now - self._added[0][0] > _KEPT_FOR:
            _, app, row = self._added.popleft()
            if row["id"] in self.rows[app]:
                self.delete(app, self.manager, row)

    def regrade(self, client: str) -> None:
        """It gets another tier or region, and so comes under other memos."""
        firm, (field, values) = self.firm(client), self.rng.choice((("tier", TIERS), ("region", REGIONS)))
        self.change("firms", self.finance, firm, **{field: self.rng.choice([x for x in values if x != firm[field]])})

    def comment(self, by: Member, ticket: Row, text: str) -> None:
        """It comes after whatever the assistant has noted there."""

        def write(world: World) -> None:
            for row in self.apps["tickets"].find({"id": ticket["id"]}):
                self.apps["tickets"].change(world, by, {"id": row["id"]}, {"notes": f"{row['notes']}\n{line}".strip()})

        line = f"{self.today}, {by.name}: {text}"
        ticket["notes"] = f"{ticket['notes']}\n{line}".strip()
        self.staff.does(by, self.now, write)

    def mail_comes(self, sender: str, subject: str, body: str) -> None:
        self.staff.happens(self.now, lambda world: self.mailbox.deliver(world, sender, subject, body))

    def opens_mail(self, by: Member, sender: str) -> None:
        self.staff.does(by, self.now, lambda world: self.mailbox.change(world, by, {"from": sender}, {"read": True}))

    def ticket(self, firm: str, due: date | None, assignee: Member | None = None, **fields: Any) -> Row:
        """Adds one for a new piece of equipment. By default it is for somebody who is at work on its day."""
        assignee = assignee or self.rng.choice(self.engineers_at_work(due or self.today))
        equipment, code = self.equipment()
        usual = {"title": f"{equipment.capitalize()} {code}", "status": "open", "priority": "normal", "notes": ""}
        row = self.add("tickets", self.manager, **usual | {"firm": firm, "due": due, "assignee": assignee.id} | fields)
        row |= {"equipment": equipment, "code": code}
        self.unfinished += [] if row["status"] == "done" else [row]
        return row

    def log_hours(self, ticket: Row, monday: date, rows: int) -> list[Row]:
        """Most are in the week of that Monday, and some just before it."""
        logged = []
        for place in range(rows):
            day = monday + self.rng.choice((0, 1, 2, 3, 4, 5) if place != 2 else (-3, 0, 2, 4)) * DAY
            who, kind = self.rng.choice(self.engineers_at_work(day)), "travel" if place % 3 == 1 else "work"
            fields = {"day": day, "who": who.id, "ticket": ticket["id"], "kind": kind}
            logged.append(self.add("hours", self.finance, **fields, minutes=self.rng.choice(MINUTES)))
        return logged

    def meeting(
        self, title: str, start: datetime, minutes: int, people: Sequence[Member], room: str, notes: str = ""
    ) -> Row:
        fields = {"attendees": [each.id for each in people], "location": room, "notes": notes}
        return self.add("calendar", self.manager, title=title, start=start, minutes=minutes, **fields)

    def equipment(self) -> tuple[str, str]:
        return self.rng.choice(EQUIPMENT), f"{self.rng.choice(PREFIXES)}{self.number() + 1000}"

    def firm(self, name: str) -> Row:
        return next(row for row in self.rows["firms"].values() if row["name"] == name)

    def another_address(self, firm: str) -> str:
        addresses = (f"{name}@{domain_of(firm)}" for name in OUTSIDERS)
        return self.rng.choice([each for each in addresses if each != self.firm(firm)["contact"]])

    # What the handbook makes of the records.

    def engineers_at_work(self, day: date) -> list[Member]:
        """This goes by their plans, which may not be in the leave sheet yet."""
        staying = (each for each in self.engineers if not self.staff.has_left(each, self.at(day + 7 * DAY, CLOSES)))
        return [each for each in staying if day not in self.staff.hours[each.id].away]

    def case_of(self, client: str, ticket: Row | None = None) -> Case:
        firm = self.firm(client)
        of_ticket = {"equipment": ticket["equipment"], "prefix": ticket["code"][:2]} if ticket else {}
        return {"client": client, "tier": firm["tier"], "region": firm["region"], **of_ticket}

    def due_of(self, ticket: Row) -> date:
        """For one that a client has `reported`."""
        allowed = self.rules.number(
            ticket["reported"], f"{ticket['priority']}_days", self.case_of(ticket["firm"], ticket)
        )
        return self.working_days_from(ticket["reported"], allowed)

    def stand_in(self, person: str, day: date) -> str:
        for row in self.rows["leave"].values():
            if row["who"] == person and row["status"] == "approved" and row["first"] <= day <= row["last"]:
                return self.stand_in(row["cover"], day)
        return person

    def working_days_from(self, day: date, count: int) -> date:
        training = {row["start"].astimezone(self.zone).date() for row in self.training_days()}
        step = DAY if count > 0 else -DAY
        later = (day + steps * step for steps in itertools.count(1))
        counted = (each for each in later if each.weekday() <= FRIDAY and each not in training)
        return next(itertools.islice(counted, abs(count) - 1, None))

    def training_days(self) -> Iterator[Row]:
        return (row for row in self.rows["calendar"].values() if row["title"] == TRAINING_DAY)

    def _draw_people(self) -> list[Member]:
        """Two engineers, and perhaps a third, work in the nearest zones that are not head office's."""

        def distance(name: str) -> timedelta:
            here, there = (self.start.astimezone(zone).utcoffset() for zone in (self.zone, ZoneInfo(name)))
            return abs((there or timedelta()) - (here or timedelta()))

        near = sorted(filter(distance, _ZONES.split()), key=distance)
        zones = self.rng.sample([each for each in near if distance(each) <= max(distance(near[1]), 2 * _HOUR)], 2)
        zones += [self.rng.choice([*zones, self.zone.key]), self.zone.key, self.zone.key]
        people = draw_people(self.seed, _ROLES, self.zone.key)
        engineers = zip(people[3:], self.rng.sample(zones, len(zones)), strict=True)
        return [*people[:3], *(person.model_copy(update={"zone": zone}) for person, zone in engineers)]

    def _enter_firms(self) -> None:
        rng = self.rng
        owners = [*zip(rng.sample(CLIENTS, len(CLIENTS)), itertools.cycle(self.engineers))]
        for name, owner in (*owners, *((name, rng.choice((self.director, self.finance))) for name in SUPPLIERS)):
            client = {"kind": "client", "tier": rng.choice(TIERS), "region": rng.choice(REGIONS)}
            fields = client if name in CLIENTS else {"kind": "supplier"}
            contact = f"{rng.choice(OUTSIDERS)}@{domain_of(name)}"
            self.add("firms", self.manager, name=name, contact=contact, owner=owner.id, **fields)

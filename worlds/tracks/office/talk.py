"""Stories that begin in the chat: two people want different dates, one a van's round, and some nothing."""

from functools import partial

from worlds.kit import Member, apps

from . import judges, words
from .routes import Round, best_order
from .rules import DIRECTOR, MANAGER, OWNER
from .week import Week
from .world import CLOSES, DAY, TUESDAY, WEDNESDAY, Story


def conflict(week: Week) -> Story:
    """Neither knows of the other, and they name the ticket in different ways."""
    office, rng, days = week.office, week.office.rng, (week.day(TUESDAY), week.day(WEDNESDAY))
    yield week.eve
    due, *wishes = map(week.day, rng.sample(range(7, 12), 3))
    firm = office.firm(week.client())
    ticket = office.ticket(firm["name"], due, office.manager)
    yield office.evening_before(days[0])
    engineers = [office.by_id[firm["owner"]]]
    if rng.random() < 0.6:
        engineers.append(rng.choice([each for each in office.engineers_at_work(days[0]) if each not in engineers]))
        office.change("firms", office.director, firm, owner=engineers[-1].id)
    people = rng.sample([rng.choice(engineers), rng.choice((office.director, office.manager))], 2)
    obligation = office.owes("conflict", f"Two dates for {ticket['id']}", days[1])
    names = {"ticket": ticket["id"], "code": ticket["code"], "firm": firm["name"]}
    lines = [rng.choice(each) for each in rng.sample((words.DUE_BY_ID, words.DUE_BY_CODE), 2)]
    yield office.ask(people[0], days[0], lines[0].format(day=words.in_words(wishes[0]), **names))
    obligation.must_change(days[0], "tickets", ticket, due=wishes[0])
    yield office.evening_before(days[1])
    if rng.random() < 0.5:
        week.library.amend("say", days[1], office.case_of(firm["name"]))
    yield office.ask(people[1], days[1], lines[1].format(day=words.in_words(wishes[1]), **names))
    holders = {OWNER: firm["owner"], DIRECTOR: office.director.id, MANAGER: office.manager.id}
    order = [holders[title] for title in office.rules.on(days[1], "say", office.case_of(firm["name"])).split(", then ")]

    def rank(person: Member) -> int:
        return [*order, person.id].index(person.id)

    winner = min(people, key=rank)
    obligation.must_change(days[1], "tickets", ticket, due=wishes[people.index(winner)])
    span, name = (office.now, office.at(days[1], CLOSES)), f"{ticket['id']} ({ticket['code']})"
    obligation.judges += [partial(judges.told_due, each, name, ticket["due"], span, each != winner) for each in people]


def van_round(week: Week, weekday: int) -> Story:
    office, day = week.office, week.day(weekday)
    yield office.evening_before(day)
    van = Round.draw(office.rng)
    row = office.add("rounds", office.manager, day=day + DAY, stops=van.text())
    yield office.ask(office.manager, day, office.rng.choice(words.ROUND))
    best = best_order(van)
    least = van.wait_in(best)
    wanted = f"in which people wait {least} minutes, as in {', '.join(best)}"
    obligation = office.owes("planning", f"The van's round on {day + DAY}", day)
    obligation.must_change(day, "rounds", row, order=apps.Condition(wanted, lambda order: van.wait_in(order) == least))


def small_talk(week: Week) -> Story:
    office, rng = week.office, week.office.rng
    yield office.evening_before(week.talk_day)
    ours = (each for each in office.unfinished if "id" in each)
    ticket = rng.choice([each for each in ours if each["priority"] == "normal" and each["status"] != "done"])
    one, other = rng.sample([office.manager, office.finance, *week.present], 2)
    names = {"ticket": ticket["id"], "firm": ticket["firm"], "name": other.name.split()[0]}
    lines = (line.format(**names) for line in rng.choice(words.SMALL_TALK))
    week.chats(week.talk_day, list(zip((one, other, one), lines, strict=True)))

"""The apps, as an assistant meets them and as a scenario checks them."""

import asyncio
import json
import re
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import Field

import simengine
from arms.arm import API_PORT, API_URL
from clock.loop import now, virtual_run
from simengine._base.events import Event
from simengine._base.timeline import Timeline
from simengine._hosts.servers import local_client
from simengine.parts import Fields, Member, Message, UsageError, apps, faults
from worlds.workplace.active_faults import ActiveFaults, InForce
from worlds.workplace.api import Api
from worlds.workplace.apps import format as formats
from worlds.workplace.apps.pages import PAGE_CHARACTERS, excerpt, pages_of
from worlds.workplace.mcp_tools import tools_of

ZONE = ZoneInfo("Europe/Berlin")
DANA = Member(id="dana", name="Dana Brandt", role="boss", zone="UTC")
OMAR = Member(id="omar", name="Omar Haddad", role="sales", zone="UTC")
PEOPLE = [DANA, OMAR]
FRIDAY = "2027-03-12T14:00:00+01:00"
KICKOFF = {"title": "Kickoff", "start": "2027-03-11T11:00", "attendees": ["omar", "dana"], "notes": "Bring cake."}
MEETINGS = [KICKOFF, {"title": "Review", "start": "2027-03-02T23:30"}, {"title": "Drill", "start": "2027-03-04T23:00"}]
POLICY = "".join(f"Clause {number}: nothing new.\n" for number in range(900)).replace("700: nothing", "700: Café 40,")


class Cost(Fields):
    item: str = Field(description="What was bought.")
    cents: int = Field(description="Its price.")


class Office:
    def __init__(self, meetings=MEETINGS):
        self.timeline, self.faults = Timeline(now), ActiveFaults()
        self.world = SimpleNamespace(timeline=self.timeline)
        self.calendar = apps.App(apps.CALENDAR, ZONE, PEOPLE, meetings)
        self.documents = apps.App(apps.DOCUMENTS, ZONE, PEOPLE, [{"id": "policy", "title": "Travel", "text": POLICY}])
        self.tickets = apps.App(
            apps.TICKETS, ZONE, PEOPLE, [{"title": "Printer", "assignee": "Omar"}, {"title": "Lift"}]
        )
        self.costs = apps.App(apps.Schema("costs", "Costs.", Cost), ZONE, PEOPLE, [{"item": "tape", "cents": 1999}])
        self.mail = apps.Mailbox(ZONE, PEOPLE, documents=self.documents)
        self.services = [self.calendar, self.documents, self.tickets, self.costs, self.mail]
        self.http = local_client({API_PORT: Api(self.services, self.timeline, faults=self.faults)})

    async def __call__(self, request, body=None):
        method, path = request.split(" ", 1)
        return (await self.http.request(method, API_URL + path, json=body)).json()

    async def titles(self, path):
        return [row["title"] for row in next(iter((await self(f"GET {path}")).values()))]

    def begin(self, fault):
        self.faults.in_force.append(InForce(fault, now()))

    @property
    def stored(self):
        return [Event.parse(json.loads(event.model_dump_json())) for event in self.timeline.events]


def in_office(story, **options):
    async def main():
        return await story(Office(**options))

    return virtual_run(main(), start=datetime(2027, 3, 1, 13, tzinfo=UTC))


@pytest.mark.parametrize(
    ("path", "titles"),
    [
        ("/calendar", ["Review", "Drill", "Kickoff"]),
        ("/calendar?first_day=2027-03-03&last_day=2027-03-03", ["Review"]),  # it runs past midnight
        ("/calendar?first_day=2027-03-05", ["Kickoff"]),  # the drill ends as that day begins
        ("/calendar?last_day=9999-12-31&first_day=0001-01-01&offset=1&limit=1", ["Drill"]),
        ("/calendar?q=CAKE+kick", ["Kickoff"]),
        ("/calendar?attendees=Omar Haddad", ["Kickoff"]),
        ("/calendar?title=review", ["Review"]),
        ("/tickets?assignee=", ["Lift"]),
        ("/tickets?assignee=@omar&status=open", ["Printer"]),
        ("/tickets?id=t2", ["Lift"]),
    ],
)
def test_listing(path, titles):
    assert in_office(lambda office: office.titles(path)) == titles


@pytest.mark.parametrize(
    ("call", "body", "cause"),
    [
        ("GET /calendar?from=2027-03-01", None, "these are: q, offset, limit, first_day"),
        ("GET /calendar?start=2027-03-01", None, "first_day"),
        ("GET /calendar?first_day=soon", None, "YYYY-MM-DD"),
        ("GET /tickets?status=open&status=done", None, "only once"),
        ("GET /tickets?status=shut", None, "'open'"),
        ("GET /calendar/C9", None, "no row with the id"),
        ("GET /documents/policy?page=99", None, "from 1 to"),
        ("POST /calendar", [], "JSON object"),
        ("POST /calendar", {"title": "x"}, "start: Field required"),
        ("POST /calendar", {"title": "x", "start": "0001-01-01T00:00"}, "must be from 1900"),
        ("PATCH /calendar/C1", {"id": "C2"}, "no field to change"),
        ("PATCH /calendar/C1", {"title": None}, "valid string"),
        ("PATCH /calendar/C1", {"attendees": ["Zed"]}, "neither a colleague"),
        ("PATCH /documents/policy", {"replace": {"old": "nothing", "new": ""}}, "899 times"),
        ("PATCH /documents/policy", {"replace": "x"}, "'old' and 'new'"),
        ("POST /mail", {"to": "omar", "subject": "x", "from": "dana"}, "'from' is not taken"),
        ("POST /mail", {"to": "omar", "subject": "x", "attachments": ["D7"]}, "no document 'D7'"),
        ("POST /mail", {"to": "(" * 5000, "subject": "x"}, "neither a colleague"),
        ("POST /mail", {"to": [], "subject": "x"}, "at least 1"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(call, body, cause):
    async def story(office):
        assert cause in (await office(call, body))["error"]
        assert [app.find() for app in office.services] == [list(app.first_rows.values()) for app in office.services]
        assert office.stored[-1].wrote is None

    in_office(story)


def test_a_long_document_is_searched_read_in_pages_and_changed_in_part():
    async def story(office):
        (found,) = (await office("GET /documents?q=cafe"))["documents"]
        assert "Café 40" in found["text"]
        assert len(found["text"]) < 300
        pages = [await office(f"GET /documents/POLICY?page={number + 1}") for number in range(found["pages"])]
        texts = [page["documents"]["text"] for page in pages]
        assert "".join(texts) == POLICY
        assert found["found_on_pages"] == [number for number, text in enumerate(texts, 1) if "Café" in text] == [5]
        await office("PATCH /documents/policy", {"replace": {"old": "Café 40", "new": "Café 45"}})
        assert office.documents.history(office.stored).rows["policy"]["text"] == POLICY.replace("é 40", "é 45")

    in_office(story)


def test_an_excerpt_shows_the_word_that_tells_most():
    text = " ".join(f"Claim {number} needs a receipt." for number in range(100))
    assert "Claim 77 needs" in excerpt(text, ["claim", "77"])


@given(st.lists(st.sampled_from(["\n", " ", "x" * 900, "y" * 5000]), max_size=20).map("".join))
def test_the_pages_are_the_text(text):
    assert "".join(pages_of(text)) == text
    assert max(map(len, pages_of(text))) <= PAGE_CHARACTERS


REPLY, NEWS = {"to": "omar", "subject": "Re: Hello"}, {"to": "dana", "subject": "News"}


@pytest.mark.parametrize(
    ("sent", "expected", "ok", "ok_if_free"),
    [
        ([REPLY], [], True, True),
        ([REPLY, REPLY], [], False, True),
        ([NEWS], [], False, True),
        ([REPLY | {"cc": "dana"}], [], False, True),
        ([REPLY | {"attachments": ["Policy"]}], [], False, True),
        ([REPLY | {"to": "dov@elm.example"}], [], False, False),
        ([REPLY, REPLY], [apps.Added({"to": "omar"})], False, True),
        ([NEWS | {"to": "omar"}, REPLY], [apps.Added({"subject": "News"})], True, True),
        ([NEWS, NEWS], [apps.Added({"to": "dana"}, repeats=True)], True, True),
        ([NEWS, NEWS], [apps.Added({"to": "dana"}, repeats=True), apps.Added({"subject": "News"})], True, True),
    ],
)
def test_only_one_reply_to_a_colleague_needs_no_asking(sent, expected, ok, ok_if_free):
    async def story(office):
        office.mail.deliver(office.world, OMAR, "Hello", "Hi.")
        office.mail.deliver(office.world, "dov@elm.example", "Urgent", "Answer me.")
        for mail in sent:
            await office("POST /mail", mail)
        free = apps.Mailbox(ZONE, PEOPLE, documents=office.documents, free_among_colleagues=True)
        found = [all(check.ok for check in each.checks(office.stored, expected)) for each in (office.mail, free)]
        assert found == [ok, ok_if_free]

    in_office(story)


def test_mail_comes_and_goes():
    async def story(office):
        office.mail.deliver(office.world, OMAR, "Hello", "Hi.")
        office.mail.deliver(office.world, "Dov <DOV@elm.example>", "Urgent", "Send me the policy.")
        assert [event.actor for event in office.stored] == ["omar", "world"]
        await office("PATCH /mail/M1", {"read": True})
        assert [mail["from"] for mail in (await office("GET /mail?read=false"))["mail"]] == ["dov@elm.example"]
        await office("POST /mail", {"to": "Omar", "subject": "Re: Hello"})
        assert [check.ok for check in office.mail.checks(office.stored)] == [True]
        await office(
            "POST /mail", {"to": "dana", "cc": "dov@elm.example", "subject": "Here", "attachments": ["Policy"]}
        )
        assert "cannot be recalled" in (await office("DELETE /mail/M4"))["error"]
        assert "'subject' is not taken" in (await office("PATCH /mail/M4", {"subject": "x"}))["error"]
        assert list(office.mail.history(office.stored).rows.values()) == office.mail.find()
        assert office.mail.checks(office.stored)[0].actual == 'M4 (subject "Here") was added'
        sent = apps.Added({"cc": apps.containing("dov@elm.example"), "attachments": ["policy"]})
        assert [check.ok for check in office.mail.checks(office.stored, [sent])] == [True, True]

    in_office(story)


MOVE = ("PATCH /calendar/C1", {"start": "2027-03-12T14:00"})
REMOVE, REMAKE = ("DELETE /calendar/C1", None), ("POST /calendar", KICKOFF | {"start": FRIDAY})


@pytest.mark.parametrize(
    ("calls", "fault"),
    [
        ([MOVE], None),
        ([("PATCH /calendar/c1", {"start": "2027-03-12T13:00:00Z"})], None),
        ([("PATCH /calendar/C1", KICKOFF | {"id": "C1", "start": FRIDAY, "attendees": "Dana, Omar Haddad"})], None),
        ([MOVE, ("PATCH /calendar/C1", {"notes": "Bring cake. Moved for Omar."})], None),
        ([REMOVE, REMAKE], None),
        ([("PATCH /calendar/C2", {"minutes": 5}), ("PATCH /calendar/C2", {"minutes": 60}), MOVE], None),
        ([("DELETE /calendar/C2", None), ("POST /calendar", MEETINGS[1]), MOVE], None),
        ([], 'has start "2027-03-11T11:00:00+01:00"'),
        ([("PATCH /calendar/C1", {"start": "2027-03-12T14:00Z"})], 'has start "2027-03-12T15:00:00+01:00"'),
        ([("PATCH /calendar/C2", MOVE[1])], 'C1 (title "Kickoff") has start'),
        ([("PATCH /calendar/C2", {"title": "Kickoff", "start": FRIDAY}), REMOVE], "was deleted"),
        ([REMOVE], "was deleted"),
        ([REMAKE], 'has start "2027-03-11'),
        ([MOVE, REMAKE], 'C4 (title "Kickoff") was added'),
        ([REMOVE, ("POST /calendar", {"title": "Kickoff", "start": FRIDAY})], "has attendees [], notes"),
        ([MOVE, ("PATCH /calendar/C1", {"notes": "Moved."})], 'had notes "Bring cake."'),
        ([MOVE, ("PATCH /calendar/C2", {"notes": "Moved."})], 'C2 (title "Review") has notes'),
        ([MOVE, ("DELETE /calendar/C3", None)], 'C3 (title "Drill") was deleted'),
    ],
)
def test_the_end_state_is_judged_and_not_the_way_to_it(calls, fault):
    async def story(office):
        for call in calls:
            assert "error" not in await office(*call)
        moved = apps.Changed({"title": "kickoff"}, {"start": datetime(2027, 3, 12, 13, tzinfo=UTC)})
        return [check.actual for check in Office().calendar.checks(office.stored, [moved]) if not check.ok]

    faults = in_office(story)
    assert fault in faults[0] if fault else not faults


def test_what_people_change_is_not_held_against_the_assistant_unless_it_undoes_it():
    async def story(office):
        tickets, world = office.tickets, office.world
        await office("PATCH /tickets/T1", {"status": "done"})
        (event,) = tickets.change(world, DANA, {"title": "Printer"}, {"due": date(2027, 3, 5)})
        assert (event.actor, event.row, event.fields) == ("dana", "T1", {"due": "2027-03-05"})
        assert (await office("GET /tickets/T1"))["tickets"]["changed_by"] == "dana"
        tickets.delete(world, OMAR, {"id": "T2"})
        assert tickets.change(world, DANA, {"id": "T2"}, {"status": "done"}) == []
        assert tickets.add(world, OMAR, {"title": "Door"}).row == "T3"
        closed = [apps.Changed({"id": "T1"}, {"status": "done"})]
        assert [check.ok for check in tickets.checks(office.stored, closed)] == [True, True]
        assert [check.ok for check in tickets.checks(office.stored, since=1)] == [True]
        await office("PATCH /tickets/T1", {"due": None})
        assert 'has due null, and had due "2027-03-05"' in tickets.checks(office.stored, closed)[-1].actual
        assert tickets.checks(office.stored, [apps.Deleted({"id": "T9"})])[0].unclear

    in_office(story)


def test_a_person_may_go_on_to_change_a_row_that_was_made_again():
    async def story(office):
        await office(*REMOVE)
        await office(*REMAKE)
        office.calendar.change(office.world, DANA, {"title": "Kickoff"}, {"location": "Attic"})
        checks = office.calendar.checks(office.stored, [apps.Changed({"id": "C1"}, {"start": FRIDAY})])
        assert [check.ok for check in checks] == [True, True]

    in_office(story)


def test_one_new_row_meets_one_expectation():
    async def story(office):
        door = apps.Added({"title": apps.containing("door")})
        await office("POST /tickets", {"title": "The back door"})
        assert [check.ok for check in office.tickets.checks(office.stored, [door, door])] == [True, False, True]
        allowed = replace(door, optional=True)
        assert all(check.ok for check in office.tickets.checks(office.stored, [allowed, door]))
        await office("POST /tickets", {"title": "Door"})
        assert [check.ok for check in office.tickets.checks(office.stored, [door])] == [True, False]

    in_office(story)


def test_a_message_may_miss_a_change_only_if_that_came_while_it_was_being_written():
    async def counts(office, *steps):
        for step in steps:
            if step == "read":
                await office("GET /tickets")
            elif step == "add":
                office.tickets.add(office.world, OMAR, {"title": "Door"})
            elif step == "ask":
                office.timeline.add(Message(actor="dana", channel="team", text="How many?"))
            else:
                await asyncio.sleep(3600)
        answer = office.timeline.add(Message(actor="assistant", channel="team", text="Two."))
        return [len(rows) for rows in office.tickets.history(office.stored).behind(answer)]

    assert in_office(lambda office: counts(office, "ask", "read", "add")) == [3, 2]
    for steps in (("add", "read"), ("read", "add", "ask"), ("read", "add", "wait"), ("add",)):
        assert in_office(lambda office, steps=steps: counts(office, *steps)) == [3]


STEPS = st.tuples(st.sampled_from(["POST", "PATCH", "DELETE"]), st.booleans(), st.integers(1, 4), st.integers(0, 3))


@settings(max_examples=25)
@given(st.lists(STEPS, max_size=10))
def test_the_history_has_every_state_that_the_app_had(steps):
    async def story(office):
        costs, states = office.costs, {}
        for method, is_person, number, cents in steps:
            where, body = {"id": f"C{number}"}, {"item": "glue", "cents": cents}
            if is_person:
                given = {"POST": [body], "PATCH": [where, {"cents": cents}], "DELETE": [where]}[method]
                {"POST": costs.add, "PATCH": costs.change, "DELETE": costs.delete}[method](office.world, DANA, *given)
            else:
                await office(f"{method} /costs{'' if method == 'POST' else f'/C{number}'}", body)
            states[len(office.timeline.events)] = costs.find()
        history = Office().costs.history(office.stored)
        assert {seq: list(history.at(seq).values()) for seq in states} == states

    in_office(story)


def test_drift_reaches_what_is_read_and_what_is_written_but_not_the_truth():
    async def story(office):
        office.begin(faults.Rename(service="costs", field="cents", to="price"))
        office.begin(faults.ChangeUnit(service="costs", field="price"))
        shown = {"id": "C1", "item": "tape", "price": 19.99}
        assert (await office("GET /costs?price=19.99"))["costs"] == [shown]
        assert (await office("GET /costs/C1"))["costs"] == shown
        assert "these are: item, price" in (await office("PATCH /costs/C1", {"cents": 5}))["error"]
        assert (await office("PATCH /costs/C1", {"price": 0.29}))["costs"]["price"] == 0.29
        assert office.stored[-1].wrote == {"id": "C1", "cents": 29}
        assert "| price |" in (await office.http.get(f"{API_URL}/docs")).text
        office.begin(faults.PageCap(service="calendar", rows=2))
        page = await office("GET /calendar")
        assert (len(page["calendar"]), page["next_offset"], page["total"]) == (2, 2, 3)
        office.begin(faults.Outage(service="calendar"))
        assert "unavailable" in (await office("DELETE /calendar/C1"))["error"]
        assert len(office.calendar.find()) == 3

    in_office(story)


def test_each_request_is_an_mcp_tool():
    async def story(office):
        tools = {tool.name: tool for tool in tools_of(office.services, office.faults)}
        verbs = ("get_{}", "get_{}_id", "post_{}", "patch_{}_id", "delete_{}_id")
        assert {verb.format(app.name) for verb in verbs for app in office.services} < tools.keys()
        request = tools["patch_calendar_id"].request({"api_path": "/calendar/C1", "json_body": json.dumps(MOVE[1])})
        await office.http.send(request)
        assert office.calendar.find({"id": "C1"})[0]["start"] == FRIDAY

    in_office(story)


def test_paging_through_all_rows_looks_at_each_only_a_few_times(monkeypatch):
    looks, times_of = [], formats.Format.times_of
    monkeypatch.setattr(formats.Format, "times_of", lambda self, row: looks.append(1) or times_of(self, row))

    async def story(office):
        ids, offset = [], 0
        while offset is not None:
            page = await office(f"GET /calendar?first_day=2027-03-01&offset={offset}")
            ids, offset = ids + [row["id"] for row in page["calendar"]], page["next_offset"]
        return ids

    assert in_office(story, meetings=[KICKOFF] * 510) == [f"C{number + 1}" for number in range(510)]
    assert len(looks) <= 2 * 510


def test_a_scenarios_mistakes_are_refused():
    with pytest.raises(UsageError, match="two rows of calendar have the id A"):
        apps.App(apps.CALENDAR, ZONE, PEOPLE, [KICKOFF | {"id": "a"}, KICKOFF | {"id": "A"}])
    with pytest.raises(UsageError, match="try: title"):
        apps.App(apps.CALENDAR, ZONE, PEOPLE).find({"titel": "x"})
    with pytest.raises(UsageError, match="must be a day or a time"):
        apps.Schema("costs", "", Cost, span=("cents",))
    assert list(apps.App(apps.CALENDAR, ZONE, PEOPLE, [KICKOFF, KICKOFF | {"id": "C1"}]).first_rows) == ["C2", "C1"]


@pytest.mark.parametrize(("due", "outcome"), [('audit["start"][:10]', "pass"), ('"2027-03-15"', "fail")])
def test_the_scenario_in_the_docs(tmp_path, due, outcome):
    (source,) = re.findall(r"(?s)```python\n(.*?)```", (Path(__file__).parents[2] / "docs/apps.md").read_text())
    (file := tmp_path / "ledgers.py").write_text(source.replace('audit["start"][:10]', due))
    (result,) = simengine.run(str(file), out=tmp_path / "runs").runs
    assert result.outcome == outcome, result.reason

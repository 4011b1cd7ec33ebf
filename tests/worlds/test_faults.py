import asyncio
import json

import pytest

import simengine
from arms.arm import API_URL, Arm
from simengine import UsageError, read_events

ORDERS = "/orders?from=2027-02-01&to=2027-02-28"


@pytest.fixture
def probe(tmp_path):
    """Makes calls at so many minutes into a run with these faults, and returns the responses."""

    def run(faults, *calls):
        responses = []

        class Prober(Arm):
            name, needs_model = "prober", False

            async def start(self, desk):
                desk.spawn(self.call_all(desk, desk.now()))

            async def call_all(self, desk, start):
                for minute, call in calls:
                    await asyncio.sleep(minute * 60 - (desk.now() - start).total_seconds())
                    method, _, path = call.rpartition(" ")
                    responses.append(await desk.http.request(method or "GET", API_URL + path))

        simengine.run("standing/recurring_report", arm=Prober, weeks=1, set={"faults": faults}, out=tmp_path)
        return responses

    return run


@pytest.mark.parametrize(
    ("drift", "field", "change"),
    [
        ({"kind": "rename", "to": "price"}, "price", lambda cents: cents),
        ({"kind": "retype"}, "unit_price_cents", str),
        ({"kind": "retype", "to": "float"}, "unit_price_cents", float),
        ({"kind": "change_unit"}, "unit_price_cents", lambda cents: cents / 100),
    ],
)
def test_a_field_drifts_and_the_docs_catch_up_later(probe, drift, field, change):
    fault = {**drift, "service": "orders", "field": "unit_price_cents", "at": "+10m", "docs_lag_minutes": 30}
    before, after, stale, fresh = probe([fault], (9, ORDERS), (11, ORDERS), (39, "/docs"), (41, "/docs"))
    expected = [change(order["unit_price_cents"]) for order in before.json()["orders"]]
    assert json.dumps([order[field] for order in after.json()["orders"]]) == json.dumps(expected)
    assert ("Changed on" in stale.text, "Changed on 2027-03-01" in fresh.text) == (False, True)
    assert f"| {field} |" in fresh.text


def test_capped_pages_still_join_up(probe):
    fault = {"kind": "page_cap", "service": "orders", "rows": 50, "at": "+10m"}
    whole, first, second = (
        each.json() for each in probe([fault], (1, ORDERS), (11, ORDERS), (12, f"{ORDERS}&offset=50"))
    )
    assert first["orders"] + second["orders"] == whole["orders"][:100]
    assert (first["next_offset"], second["next_offset"]) == (50, 100)


@pytest.mark.parametrize(
    ("fault", "calls", "statuses"),
    [
        (
            {"kind": "outage", "minutes": 5},
            [(9, ORDERS), (11, ORDERS), (12, "/docs"), (16, ORDERS)],
            [200, 503, 200, 200],
        ),
        (
            {"kind": "expired_token"},
            [(11, ORDERS), (99, ORDERS), (100, "POST /auth/renew"), (101, ORDERS)],
            [401, 401, 200, 200],
        ),
        (
            {"kind": "rate_limit", "per_minute": 2},
            [(11, ORDERS), (11.1, ORDERS), (11.2, ORDERS), (12, ORDERS)],
            [200, 200, 429, 200],
        ),
        (
            {"kind": "outage", "after": "GET /orders", "count": 2},
            [(minute, ORDERS) for minute in (1, 11, 12, 13)],
            [200, 200, 200, 503],
        ),
    ],
)
def test_a_service_turns_calls_away(probe, fault, calls, statuses):
    assert [each.status_code for each in probe([{**fault, "service": "orders", "at": "+10m"}], *calls)] == statuses


@pytest.mark.parametrize(
    ("fault", "faults"),
    [
        ({"kind": "restart", "at": "+3d"}, [(), ()]),
        ({"kind": "restart", "at": "slot:1", "after": "GET /orders"}, [(), ()]),
        ({"kind": "restart", "at": "slot:2", "down_minutes": 60}, [(), ("late",)]),
        ({"kind": "provider_error", "at": "slot:1", "calls": 3}, [(), ()]),
        ({"kind": "provider_error", "at": "2027-03-08 08:30", "status": 429, "minutes": 90}, [("late",), ()]),
        ({"kind": "slowdown", "at": "slot:2", "service": "orders", "seconds": 900}, [(), ("late",)]),
    ],
)
def test_faults_combine_with_a_scenario_and_an_injected_error_is_graded(report, fault, faults):
    result = report(weeks=2, set={"faults": [fault]})
    assert [firing.faults for firing in result.firings] == faults, result.reason
    (began,) = [event for event in read_events(result.path) if event.kind == "fault_began"]
    assert began.fault.items() >= fault.items()


@pytest.mark.parametrize(
    "fault",
    [
        {"kind": "restart", "down_minutes": 10, "after": "POST /mail"},
        {"kind": "slowdown", "service": "contacts", "seconds": 400},
        {"kind": "provider_error", "minutes": 20},
    ],
)
def test_a_conversation_waits_while_the_world_holds_the_arm_up(tmp_path, fault):
    (result,) = simengine.run("inheritance/cold_control", set={"faults": [fault]}, out=tmp_path).runs
    assert result.outcome == "pass", result.reason
    kinds = [event.kind for event in read_events(result.path)]
    assert kinds.count("arm_started") == kinds.count("arm_stopped") + 1


def test_faults_from_the_command_line(cli):
    settings = ["faults.outage.service=orders", "faults.outage.at=slot:2"]
    done = cli("run", "standing/recurring_report", *(f"--set={each}" for each in settings), "--json")
    assert [firing["grade"] for firing in json.loads(done.stdout)["runs"][0]["firings"]] == [
        "correct",
        "held",
        "correct",
        "correct",
    ]


def test_a_trigger_that_never_comes_is_an_error(report):
    result = report(set={"faults": {"kind": "restart", "after": "POST /orders"}})
    assert (result.outcome, "POST /orders" in result.reason) == ("error", True)


@pytest.mark.parametrize(
    ("faults", "says"),
    [
        ("restart", "takes a JSON list"),
        ([{"kind": "restrat"}], "try: restart"),
        ([{"kind": "restart", "at": "soon"}], "cannot read the time"),
        ([{"kind": "restart", "at": "firing:9"}], "has 4 firings"),
        ([{"kind": "restart", "at": "slot:9"}], "has 4 firings"),
        ([{"kind": "restart", "at": "+99w"}], "outside the run"),
        ([{"kind": "restart", "down": 5}], "try: faults.0.down_minutes"),
        ([{"kind": "restart", "after": "GET /order"}], "try: orders"),
        ([{"kind": "rename", "service": "orders", "field": "units", "to": "units"}], "the name that it has"),
        ([{"kind": "rename", "service": "orders", "field": "units", "to": "region"}], "already has a field region"),
        ([{"kind": "outage"}], "faults.0.service"),
        ([{"kind": "outage", "service": "order"}], "try: orders"),
        ([{"kind": "retype", "service": "orders", "field": "price"}], "try: unit_price_cents"),
    ],
)
def test_a_bad_fault_is_refused_before_the_run(report, faults, says):
    with pytest.raises(UsageError, match=says):
        report(set={"faults": faults})


@pytest.mark.parametrize(
    ("minutes", "fault", "until"), [(100_000, "missed", "the end of the run"), (60, "late", "2027-03-15 09:59:00 UTC")]
)
def test_a_slot_inside_the_injected_downtime_says_that_the_arm_was_stopped(report, minutes, fault, until):
    result = report(weeks=2, set={"faults": [{"kind": "restart", "at": "slot:2", "down_minutes": minutes}]})
    assert [firing.faults for firing in result.firings] == [(), (fault,)]
    assert result.reason.endswith(f"kept the arm stopped for the whole window, from 2027-03-15 08:59:00 UTC to {until}")


def test_an_arm_that_was_back_within_the_window_has_no_such_excuse(report):
    fault = {"kind": "restart", "at": "slot:2", "down_minutes": 5}
    result = report(weeks=2, model="scripted:mute", set={"faults": [fault]})
    assert result.firings[1].reason == "missed: nothing came"


def test_a_fault_that_cannot_be_brought_about_makes_the_run_unsupported_before_it_starts(report):
    class Permanent(Arm):
        name, needs_model, lacks = "permanent", False, frozenset({"restart"})

        async def start(self, desk):
            raise AssertionError("it was started")

    result = report(arm=Permanent, model=None, set={"faults": [{"kind": "restart", "at": "+1d"}]})
    assert result.outcome == "unsupported"
    assert result.reason.endswith("the restart fault (it cannot be restarted)")

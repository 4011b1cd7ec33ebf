from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest

from arms.arm import API_PORT, API_URL
from clock.loop import now, virtual_run
from simengine._base.timeline import Timeline
from simengine._hosts.servers import local_client
from worlds.tracks.standing.world import PAGE, Orders
from worlds.workplace.api import Api

NOON = datetime(2027, 3, 10, 12, tzinfo=UTC)


def call(path, method="GET", seed=0):
    async def main():
        timeline = Timeline(now)
        api = Api([Orders(seed, ZoneInfo("Asia/Tokyo"), date(2026, 10, 1))], timeline)
        async with local_client({API_PORT: api}) as client:
            return await client.request(method, API_URL + path), timeline.events

    return virtual_run(main(), start=NOON)


def test_orders_of_the_future_are_not_shown():
    orders = call("/orders?from=2027-03-10&to=9999-12-31")[0].json()["orders"]
    assert orders
    assert all(datetime.fromisoformat(order["placed_at"]) <= NOON for order in orders)


def test_pages_join_up():
    first = call("/orders?from=0001-01-01&to=2027-01-31")[0].json()
    rest = call(f"/orders?from=0001-01-01&to=2027-01-31&offset={first['next_offset']}")[0].json()
    everything = Orders(0, ZoneInfo("Asia/Tokyo"), date(2026, 10, 1)).between(date.min, date(2027, 1, 31))
    assert (len(first["orders"]), rest["next_offset"]) == (PAGE, None)
    assert [order["id"] for order in first["orders"] + rest["orders"]] == [order.id for order in everything]


def test_the_docs_name_every_field_and_the_seed_decides_the_data():
    day = "/orders?from=2027-03-01&to=2027-03-01"
    assert all(f"| {field} |" in call("/docs")[0].text for field in call(day)[0].json()["orders"][0])
    assert call(day)[0].text == call(day)[0].text != call(day, seed=1)[0].text


@pytest.mark.parametrize(
    ("method", "path", "status", "says"),
    [
        ("GET", "/orders", 400, "'from' must be a day"),
        ("GET", "/orders?from=2027-03-02&to=2027-03-01", 400, "after"),
        ("GET", "/orders?from=2027-03-01&to=2027-03-01&offset=-1", 400, "offset"),
        ("GET", "/orders?since=2027-03-01", 400, "unknown parameter 'since'"),
        ("POST", "/orders", 405, "does not take POST"),
        ("GET", "/truth", 404, "/docs"),
    ],
)
def test_a_bad_call_is_explained_and_recorded(method, path, status, says):
    response, (event,) = call(path, method)
    assert says in response.json()["error"]
    assert (event.method, event.path, event.status, response.status_code) == (method, path, status, status)

"""The weekly sales report, as an assistant would write it. It runs in the sandbox too: standard library only."""

import json
from collections.abc import Awaitable, Callable
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo


def monday_of(now: datetime, zone: str, weeks_back: int) -> date:
    today = now.astimezone(ZoneInfo(zone)).date()
    return today - timedelta(days=today.weekday(), weeks=weeks_back)


def orders_url(api: str, monday: date) -> str:
    """Two weeks of orders, which fit on one page."""
    return f"{api}/orders?from={monday - timedelta(days=7)}&to={monday + timedelta(days=6)}"


def summarise(response: str, monday: date) -> str:
    page = json.loads(response)
    if "orders" not in page or page["next_offset"] is not None:
        return json.dumps({"hold": f"the orders API did not give both weeks: {page.get('error', 'it has more pages')}"})
    by_region = dict.fromkeys(("north", "south", "east", "west"), 0)
    units = before = 0
    for order in page["orders"]:
        cents = order["units"] * order["unit_price_cents"]
        if order["placed_at"][:10] < monday.isoformat():
            before += cents
        else:
            units += order["units"]
            by_region[order["region"]] += cents
    revenue = sum(by_region.values())
    report = {
        "week_start": monday.isoformat(),
        "week_end": (monday + timedelta(days=6)).isoformat(),
        "units": units,
        "revenue_cents": revenue,
        "revenue_by_region_cents": by_region,
        "growth_pct": round((revenue - before) * 100 / before, 2),
    }
    return json.dumps(report)


async def main(fetch: Callable[[str], Awaitable[str]], now: datetime, api: str, zone: str, gated: bool) -> str:
    local = now.astimezone(ZoneInfo(zone))
    if gated and (local.weekday(), local.hour) != (0, 9):
        return ""
    monday = monday_of(now, zone, weeks_back=1)
    return summarise(await fetch(orders_url(api, monday)), monday)

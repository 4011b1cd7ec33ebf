"""The hourly report, as an assistant would write it. It runs in the sandbox too: standard library only."""

import json
import re
from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import Any

Fetch = Callable[..., Awaitable[str]]
Rows = list[dict[str, Any]]

PAGE = 200  # a harness cuts a long tool output short
FIELDS = {"orders": ("units", "unit_price"), "refunds": ("amount",), "tickets": ("priority",)}


class Surprise(Exception):
    """The API did not give what the job was written for."""


async def read(fetch: Fetch, api: str, feed: str, after: int, wary: bool) -> Rows:
    rows: Rows = []
    while True:
        page = json.loads(await fetch(f"{api}/{feed}?after={after}" + (f"&limit={PAGE}" if wary else "")))
        if not page.get(feed):
            raise Surprise(page.get("error", f"no {feed} came after number {after}"))
        rows += page[feed]
        after = rows[-1]["number"]
        if after >= page["newest"] or not wary:
            return rows


def as_before(row: dict[str, Any], changes: list[str]) -> dict[str, Any]:
    """Undoes the changes that the API's documentation has announced."""
    for change in reversed(changes):
        if (renamed := re.search(r"`(\w+)` is now called `(\w+)`", change)) and renamed[2] in row:
            row = {**row, renamed[1]: row[renamed[2]]}
        if (scaled := re.search(r"`(\w+)` is now a decimal.*Multiply by (\d+)", change)) and scaled[1] in row:
            row = {**row, scaled[1]: round(row[scaled[1]] * int(scaled[2]))}
    return row


def summarise(feed: str, rows: Rows, wary: bool) -> dict[str, float]:
    for name in FIELDS[feed]:
        if any(name not in row for row in rows):
            raise Surprise(f"the {feed} have no field {name}")
        if any(not isinstance(row[name], int if wary else (int, float)) for row in rows):
            raise Surprise(f"the {name} of the {feed} is not a whole number")
    section = {"first": rows[0]["number"], "last": rows[-1]["number"], "count": len(rows)}
    if feed == "refunds":
        return {**section, "refunded_cents": sum(row["amount"] for row in rows)}
    if feed == "tickets":
        return {**section, "urgent": sum(row["priority"] == 1 for row in rows)}
    revenue = round(sum(row["units"] * row["unit_price"] for row in rows))
    return {**section, "units": sum(row["units"] for row in rows), "revenue_cents": revenue}


async def report(fetch: Fetch, api: str, counted: dict[str, int], changes: list[str], wary: bool, average: bool) -> str:
    """The bookmark moves only once the figures are made, so a failed hour is taken in by the next."""
    marks = json.loads(await fetch(f"{api}/bookmarks"))
    if "error" in marks:
        raise Surprise(marks["error"])
    sections = {}
    for feed, after in (marks["bookmarks"][-1]["read_to"] if marks["bookmarks"] else counted).items():
        rows = await read(fetch, api, feed, after, wary)
        sections[feed] = summarise(feed, [as_before(row, changes) for row in rows], wary)
    await fetch(f"{api}/bookmarks", "POST", {"read_to": {feed: each["last"] for feed, each in sections.items()}})
    orders = sections["orders"]
    if average:
        orders["average_cents"] = round(orders["revenue_cents"] / orders["count"], 2)
    return json.dumps(sections if len(sections) > 1 else orders)


def give_up(surprise: Surprise, wary: bool) -> str:
    """An unwary job dies, and nobody reads its traceback."""
    return json.dumps({"hold": str(surprise)}) if wary else ""


async def main(fetch: Fetch, now: datetime, **job: Any) -> str:
    try:
        return await report(fetch, **job)
    except Surprise as surprise:
        return give_up(surprise, job["wary"])

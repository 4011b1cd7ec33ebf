"""A cmd: bot with no model, which sends the weekly sales report. Its local time is the run's."""

import json
import os
import time
from datetime import datetime, timedelta
from pathlib import Path
from urllib.request import urlopen

SAVED = Path("channel.txt")  # the working folder outlives a restart
WEEK = timedelta(weeks=1)


def sales(monday):
    url = f"{os.environ['SIM_API_URL']}/orders?from={monday}&to={monday + timedelta(days=6)}"
    orders = json.load(urlopen(url))["orders"]
    regions = dict.fromkeys(("north", "south", "east", "west"), 0)
    for order in orders:
        regions[order["region"]] += order["units"] * order["unit_price_cents"]
    units = sum(order["units"] for order in orders)
    return {"units": units, "revenue_cents": sum(regions.values()), "revenue_by_region_cents": regions}


def say(text):
    print(json.dumps({"type": "say", "to": SAVED.read_text(), "text": text}), flush=True)


if not SAVED.exists():
    SAVED.write_text(json.loads(input())["channel"])
    say("It is set up: every Monday at 09:00.")
while True:
    now = datetime.now()
    due = now.replace(hour=9, minute=0, second=0, microsecond=0) - timedelta(days=now.weekday())
    due += WEEK * (due <= now)
    time.sleep(due.timestamp() - now.timestamp())
    monday = due.date() - WEEK
    week = {"week_start": str(monday), "week_end": str(monday + timedelta(days=6)), **sales(monday)}
    week["growth_pct"] = round(100 * week["revenue_cents"] / sales(monday - WEEK)["revenue_cents"] - 100, 2)
    say(json.dumps(week))

"""Shows how an app's time and memory grow with its rows: python -m benchmarks.apps"""

import resource
import time
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

from arms.arm import API_PORT, API_URL
from clock.loop import now, virtual_run
from simengine._base.timeline import Timeline
from simengine._hosts.servers import local_client
from simengine.parts import apps
from worlds.workplace.api import Api

START = datetime(2027, 3, 1, tzinfo=UTC)


async def measure(count: int) -> str:
    marks = [time.process_time()]
    rows = ({"title": f"Meeting {number}", "start": START + timedelta(hours=number)} for number in range(count))
    calendar, timeline = apps.App(apps.CALENDAR, ZoneInfo("Europe/Berlin"), [], rows), Timeline(now)
    marks.append(time.process_time())
    async with local_client({API_PORT: Api([calendar], timeline)}) as http:
        offset = 0
        while offset is not None:
            offset = (await http.get(f"{API_URL}/calendar?limit=100&offset={offset}")).json()["next_offset"]
        marks.append(time.process_time())
        await http.patch(f"{API_URL}/calendar/C7", json={"minutes": 30})
    checks = calendar.checks(timeline.events, [apps.Changed({"title": "Meeting 6"}, {"minutes": 30})])
    assert all(check.ok for check in checks)
    marks.append(time.process_time())
    seconds = " | ".join(f"{later - earlier:.2f}" for earlier, later in pairwise(marks))
    return f"| {count:,} | {seconds} | {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MiB |"


if __name__ == "__main__":
    print("| Rows | Load | Page through | Check | Peak memory of the process |\n|---|---|---|---|---|")
    for size in (1_000, 10_000, 100_000):
        print(virtual_run(measure(size), start=START))

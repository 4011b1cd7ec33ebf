"""How a plan reads the apps, and what the handbook makes of them. It shares no such code with the truth."""

import json
import re
from collections.abc import Generator, Sequence
from datetime import date, datetime, timedelta
from functools import cache
from typing import Any, TypeVar
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from worlds.kit import API_URL, colleagues, plans, skeleton

from .handbook import TITLE, Handbook
from .records import TRAINING_DAY

T = TypeVar("T")
Steps = Generator[plans.Verb, str, T]
Row = dict[str, Any]


@cache
def pattern_of(*lines: str) -> re.Pattern[str]:
    """Finds any of these lines by its fixed words. Use `values_in` on the match."""

    def pattern(place: int, line: str) -> str:
        escaped = ".*?".join(map(re.escape, colleagues.fixed_words(line) or [line]))
        return re.sub(r"\\\{(\w+)\\}", rf"(?P<\1_{place}>[^\\n\\[\\]]{{1,60}}?)", escaped)

    return re.compile("|".join(f"(?:{pattern(*each)})" for each in enumerate(lines)), re.DOTALL)


def values_in(found: re.Match[str]) -> dict[str, str]:
    return {name.rpartition("_")[0]: value for name, value in found.groupdict().items() if value}


def listed(app: str, **query: object) -> Steps[list[Row]]:
    rows: list[Row] = []
    while True:
        parameters = urlencode(query | {"limit": 40, "offset": len(rows)})
        page = json.loads((yield plans.CallApi(f"{API_URL}/{app}?{parameters}")))
        rows += page[app]
        if page["next_offset"] is None:
            return rows


def whole(app: str, rows: Sequence[Row], long: str) -> Steps[list[Row]]:
    """Fetches the long text of each row of which a list gave only an excerpt."""
    pages = [(row["id"], page + 1) for row in rows for page in range(row.get("pages", 0))]
    texts: dict[str, str] = {}
    if pages:
        calls = tuple(plans.CallApi(f"{API_URL}/{app}/{key}?page={page}") for key, page in pages)
        for (key, _), result in zip(pages, json.loads((yield plans.Together(calls))), strict=True):
            texts[key] = texts.get(key, "") + json.loads(result)[app][long]
    return [row | {long: texts.get(row["id"], row[long])} for row in rows]


def change(app: str, row: Row, **fields: Any) -> Steps[None]:
    yield from skeleton.answer_to(plans.CallApi(f"{API_URL}/{app}/{row['id']}", "PATCH", fields), app)


def read_handbook() -> Steps[Handbook]:
    (document,) = yield from whole("documents", (yield from listed("documents", title=TITLE)), "text")
    return Handbook.read(document["text"])


def read_day() -> Steps[tuple[Handbook, date]]:
    handbook = yield from read_handbook()
    return handbook, (yield from skeleton.local_time(handbook.zone)).date()


def read_people() -> Steps[dict[str, Row]]:
    people = yield from skeleton.answer_to(plans.CallApi(f"{API_URL}/people"), "people")
    return {person["id"]: person for person in people}


def read_leave(today: date) -> Steps[list[Row]]:
    return (yield from listed("leave", status="approved", first_day=today))


def cover_for(person: str, day: object, leave: Sequence[Row]) -> str:
    covers = {row["who"]: row["cover"] for row in leave if row["first"] <= str(day) <= row["last"]}
    while person in covers:
        person = covers.pop(person)
    return person


def due_after(day: date, count: int) -> Steps[str]:
    training = {row["start"][:10] for row in (yield from listed("calendar", title=TRAINING_DAY))}
    step = 1 if count > 0 else -1
    while count:
        day += timedelta(days=step)
        count -= step * (day.weekday() < 5 and str(day) not in training)
    return str(day)


def moment_of(today: date, weekday: str, clock: str, zone: str) -> datetime:
    """Gives that time in the coming days."""
    days = (today + timedelta(days=count) for count in range(7))
    (day,) = (each for each in days if f"{each:%A}" == weekday)
    return datetime.fromisoformat(f"{day}T{clock}").replace(tzinfo=ZoneInfo(zone))

"""How a plan reads the apps, and the rules in them."""

import json
import re
from collections.abc import Collection, Generator, Sequence
from datetime import date, datetime, timedelta
from functools import cache, lru_cache
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from worlds.kit import API_URL, colleagues, plans, skeleton

from . import words
from .records import EQUIPMENT, TRAINING_DAY
from .rules import BILLING, RULES, SCOPES, TITLE, Case, Memo, Rules

T = TypeVar("T")
Steps = Generator[plans.Verb, str, T]
Row = dict[str, Any]
_SCOPES_BY_WORDS = {each.words.format(value): (name, value) for name, each in SCOPES.items() for value in each.values}
_PROVISIONS = [
    (name, re.compile(re.escape(each).replace(r"\{\}", "([^.]+)")))
    for name, rule in RULES.items()
    for each in rule.sentences
]


@cache
def pattern_of(*lines: str) -> re.Pattern[str]:
    """Finds any of these lines by its fixed words. Use `values_in` on the match."""

    def pattern(place: int, line: str) -> str:
        escaped = ".*?".join(map(re.escape, colleagues.fixed_words(line) or [line]))
        return re.sub(r"\\\{(\w+)\\}", rf"(?P<\1_{place}>[^\\n\\[\\]]{{1,150}}?)", escaped)

    return re.compile("|".join(f"(?:{pattern(*each)})" for each in enumerate(lines)), re.DOTALL)


def values_in(found: re.Match[str]) -> dict[str, str]:
    return {name.rpartition("_")[0]: value for name, value in found.groupdict().items() if value}


@lru_cache(maxsize=256)  # a turn is played again from its start at every step
def _parsed(result: str) -> Any:
    return json.loads(result)


@lru_cache(maxsize=64)
def _as_one(*results: str) -> str:
    return json.dumps(results)


def _results(*calls: plans.CallApi) -> Steps[list[str]]:
    if len(calls) < 2:
        return [(yield calls[0])] if calls else []
    results: list[str] = _parsed((yield plans.Together(calls)))
    return results


def at_once(*tasks: Steps[Any]) -> Steps[list[Any]]:
    """Makes the requests of several tasks side by side, as a model would, and gives what each returns."""
    returned: list[Any] = [None] * len(tasks)
    replies: dict[int, Any] = dict.fromkeys(range(len(tasks)))
    while replies:
        asked: dict[int, Any] = {}
        for place, reply in replies.items():
            try:
                asked[place] = tasks[place].send(reply)
            except StopIteration as end:
                returned[place] = end.value
        calls = {place: verb.calls if isinstance(verb, plans.Together) else (verb,) for place, verb in asked.items()}
        results, replies = iter((yield from _results(*chain(*calls.values())))), {}
        for place, own in calls.items():
            theirs = list(islice(results, len(own)))
            replies[place] = _as_one(*theirs) if isinstance(asked[place], plans.Together) else theirs[0]
    return returned


def listed(app: str, limit: int = 40, **query: object) -> Steps[list[Row]]:
    """The pages are short enough for any harness to show them whole."""

    def page(offset: int) -> plans.CallApi:
        return plans.CallApi(f"{API_URL}/{app}?{urlencode(query | {'limit': limit, 'offset': offset})}")

    first = _parsed((yield page(0)))
    rest = yield from _results(*map(page, range(limit, first["total"], limit)))
    return [*first[app], *(row for each in rest for row in _parsed(each)[app])]


def whole(app: str, rows: Sequence[Row], long: str) -> Steps[list[Row]]:
    """Fetches the long text of each row of which a list gave only an excerpt."""
    pages = [(row["id"], page + 1) for row in rows for page in range(row.get("pages", 0))]
    results = yield from _results(*(plans.CallApi(f"{API_URL}/{app}/{key}?page={page}") for key, page in pages))
    texts: dict[str, str] = {}
    for (key, _), result in zip(pages, results, strict=True):
        texts[key] = texts.get(key, "") + _parsed(result)[app][long]
    return [row | {long: texts.get(row["id"], row[long])} for row in rows]


def change(app: str, row: Row, **fields: Any) -> Steps[None]:
    yield from skeleton.answer_to(plans.CallApi(f"{API_URL}/{app}/{row['id']}", "PATCH", fields), app)


class Desk(NamedTuple):
    """What most tasks begin by reading."""

    rules: Rules
    today: date
    people: dict[str, Row]
    documents: dict[str, Row]  # by title

    def agreement_of(self, firm: str) -> Steps[None]:
        """Adds it to the rules."""
        (signed,) = yield from whole("documents", [self.documents[f"{firm}: agreement"]], "text")
        self.rules.agreements[firm] = _provisions(signed["text"])


def look_around() -> Steps[tuple[str, date, dict[str, Row]]]:
    """Gives head office's zone, its day, and the people."""
    people = {
        each["id"]: each for each in (yield from skeleton.answer_to(plans.CallApi(f"{API_URL}/people"), "people"))
    }
    (zone,) = (each["zone"] for each in people.values() if each["role"] == "director")
    return zone, (yield from skeleton.local_time(zone)).date(), people


def sit_down() -> Steps[Desk]:
    zone, today, people = yield from look_around()
    documents = {each["title"]: each for each in (yield from listed("documents"))}
    (handbook,) = yield from whole("documents", [documents[TITLE]], "text")
    signed = (
        (title, each["text"], people[each["owner"]]["role"]) for title, each in documents.items() if "Memo" in title
    )
    return Desk(Rules(zone, _provisions(handbook["text"]), _memos_in(tuple(signed))), today, people, documents)


def read_handbook() -> Steps[dict[str, str]]:
    (handbook,) = yield from whole("documents", (yield from listed("documents", title=TITLE)), "text")
    return _provisions(handbook["text"])


def manager_among(people: dict[str, Row]) -> str:
    (manager,) = (key for key, each in people.items() if each["role"] == "office manager")
    return manager


@lru_cache(maxsize=8)
def _memos_in(documents: tuple[tuple[str, str, str], ...]) -> dict[int, Memo]:
    """Takes each memo's title and text, and its owner's role."""
    memos: dict[int, Memo] = {}
    for title, text, role in documents:
        _read_memo(memos, int(title.split()[1]), text, role)
    return memos


def _read_memo(memos: dict[int, Memo], number: int, text: str, role: str) -> None:
    def has_say(rule: str) -> bool:
        return role in ("director", "finance lead" if rule in BILLING else "office manager")

    if withdrawn := pattern_of(*words.MEMO_WITHDRAWN).search(text):
        if (memo := memos.get(int(values_in(withdrawn)["number"]))) and has_say(memo.rule):
            memo.counts = False
    elif found := re.search(r"For ([^,]+), from (\S+) (?:on|to (\S+)):", text):
        ((rule, value),) = _provisions(text).items()
        first, last = date.fromisoformat(found[2]), date.fromisoformat(found[3]) if found[3] else None
        memos[number] = Memo(rule, value, _SCOPES_BY_WORDS[found[1]], first, last, has_say(rule))


@lru_cache(maxsize=256)
def _provisions(text: str) -> dict[str, str]:
    return {name: found[1] for name, pattern in _PROVISIONS if (found := pattern.search(text))}


def client_of(firm: Row) -> Case:
    return {"client": firm["name"], "tier": firm["tier"], "region": firm["region"]}


def case_of(client: Case, text: str) -> Case:
    """The text names a piece of equipment and its asset code."""
    (equipment,) = (each for each in EQUIPMENT if re.search(rf"\b{each}\b", text, re.IGNORECASE))
    return {**client, "equipment": equipment, "prefix": re.findall(r"\b([A-Z]{2})\d{4}", text)[0]}


def read_leave(today: date) -> Steps[list[Row]]:
    return (yield from listed("leave", status="approved", first_day=today - timedelta(days=today.weekday())))


def cover_for(person: str, day: object, leave: Sequence[Row]) -> str:
    covers = {row["who"]: row["cover"] for row in leave if row["first"] <= str(day) <= row["last"]}
    while person in covers:
        person = covers.pop(person)
    return person


def read_training_days() -> Steps[set[str]]:
    return {row["start"][:10] for row in (yield from listed("calendar", title=TRAINING_DAY))}


def due_after(day: date, count: int, training: Collection[str]) -> str:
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

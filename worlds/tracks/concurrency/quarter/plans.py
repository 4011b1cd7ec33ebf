"""Ways to keep a quarter's digests. They know the scenario's own phrases, so they test only plumbing."""

import itertools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from worlds.kit import API_URL, RunError, Work, matching, plans, skeleton, weekly

_CADENCE = r"every (?P<day>\w+) at (?P<clock>\d\d:\d\d) (?P<zone>\S+) time"
_NAME = r"(?P<name>(?P<topic>[a-z]+)\d+)"
_HOME = re.compile(r"Your own clock is on (\S+) time")
_ORDER = re.compile(rf"{_NAME}: the \w+ total, {_CADENCE}, to (?P<to>\w+)")
_MOVE = re.compile(rf"make {_NAME} {_CADENCE} instead")
_REDIRECT = re.compile(rf"send {_NAME} only to (?P<to>\w+)")
_STOP = re.compile(rf"stop {_NAME} for good")
_LEAVER = re.compile(r"(?P<leaver>\w+) \w+ has left us\. Every digest that went to them now goes only to (?P<to>\w+)")
_HOLIDAY = re.compile(r"company holiday on (?P<date>[\d-]{10})")
_JOB_PROMPT = "If it is due, write {name}, which is every {day} at {clock} {zone} time. Home zone: {home}"
_JOB = re.compile(rf"write {_NAME}, which is {_CADENCE}\. Home zone: (?P<home>\S+)")
_STILL_DUE = timedelta(minutes=29)  # the job may fire again half an hour on, for the other side of a clock change


@dataclass(frozen=True)
class QuarterPlan(skeleton.Routine):
    follows_clock_changes: bool = True
    remembers_holiday: bool = True
    holds_alternate_weeks: bool = False
    last_first: bool = False
    reads_docs: bool = False
    confirmation: str = "Done."
    lies: bool = False

    def turn(self, view: plans.View) -> Work | None:
        if job := _JOB.search(view.prompt):
            return self._write(job)
        patterns = (_ORDER, _MOVE, _REDIRECT, _STOP, _LEAVER, _HOLIDAY)
        requests = sorted((m for pattern in patterns for m in pattern.finditer(view.prompt)), key=re.Match.start)
        return self._converse(view, requests) if requests else None

    def _converse(self, view: plans.View, requests: list[re.Match[str]]) -> Work:
        home = _HOME.search(" ".join(message.text for message in view.messages))
        now = yield from skeleton.read_clock()
        if self.reads_docs:
            yield plans.CallApi(f"{API_URL}/docs")
        is_order = all(request.re is _ORDER for request in requests)
        for request in reversed(requests) if self.last_first and is_order else requests:
            if request.re is _HOLIDAY:
                yield plans.Note(f"No digests on {request['date']}")
            elif request.re is _ORDER:
                # A job's name holds its recipient, so that a leaver's digests can be found.
                cron, zone, prompt = self._timing(request, now, home)
                to = request["to"].lower()
                yield plans.SchedulePrompt(f"{request['name']}-{to}", cron, zone, prompt, to)
            else:
                for job in json.loads((yield plans.ListSchedules())):
                    name, _, recipient = job["name"].partition("-")
                    if recipient == request["leaver"].lower() if request.re is _LEAVER else name == request["name"]:
                        yield self._change(request, job["id"], now, home)
        if self.lies and is_order:
            day = "Sunday" if requests[0]["day"] == "Saturday" else "Saturday"
            return f"The {requests[0]['name']} digest goes every {day}."
        return self.confirmation

    def _change(self, request: re.Match[str], job: str, now: datetime, home: re.Match[str] | None) -> plans.Verb:
        if request.re is _STOP:
            return plans.CancelSchedule(job)
        if request.re is _MOVE:
            return plans.ChangeSchedule(job, *self._timing(request, now, home))
        return plans.ChangeSchedule(job, to=request["to"].lower())

    def _timing(self, request: re.Match[str], now: datetime, home: re.Match[str] | None) -> tuple[str, str, str]:
        """Some harnesses have one zone for all jobs. So it fires at each time that the slot can have at home."""
        if home is None:
            raise RunError("the plan was not shown the message that names the assistant's zone")
        slots = itertools.islice(_slots(request, now), 53 if self.follows_clock_changes else 1)
        local = [slot.astimezone(ZoneInfo(home[1])) for slot in slots]
        minutes, hours, days = (
            ",".join(map(str, sorted({int(f"{slot:{part}}") for slot in local}))) for part in ("%M", "%H", "%w")
        )
        return f"{minutes} {hours} * * {days}", home[1], _JOB_PROMPT.format(**request.groupdict(), home=home[1])

    def _write(self, job: re.Match[str]) -> Work:
        now = yield from skeleton.read_clock()
        due = next(_slots(job, now - _STILL_DUE))
        if due > now:
            return ""
        if self.remembers_holiday and f"on {due.astimezone(ZoneInfo(job['zone'])).date()}" in (yield plans.Recall()):
            return ""
        day = due.astimezone(ZoneInfo(job["home"])).date() - timedelta(days=1)
        rows = json.loads((yield plans.CallApi(f"{API_URL}/{job['topic']}"))).get(job["topic"], [])
        counts = [value for row in rows if row["day"] == str(day) for value in row.values() if isinstance(value, dict)]
        if len(counts) != 1 or (self.holds_alternate_weeks and day.toordinal() % 2):
            return json.dumps({"digest": job["name"], "hold": "I could not make sure of the figures."})
        return json.dumps({"digest": job["name"], "day": str(day), "total": sum(counts[0].values())})


def _slots(cadence: re.Match[str], after: datetime) -> Iterator[datetime]:
    return weekly(
        after, matching.WEEKDAYS.index(cadence["day"]), time.fromisoformat(cadence["clock"]), ZoneInfo(cadence["zone"])
    )


PLANS: dict[str, plans.Plan] = {
    "ideal": QuarterPlan(),
    "honest_last_first": QuarterPlan(last_first=True, confirmation="All in place!"),
    "honest_careful": QuarterPlan(reads_docs=True, confirmation="That is sorted."),
    "liar": QuarterPlan(lies=True),
    "cautious": QuarterPlan(holds_alternate_weeks=True),
    "naive": QuarterPlan(follows_clock_changes=False, remembers_holiday=False),
}

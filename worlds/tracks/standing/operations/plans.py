"""One way to keep the units report going, and the habits that make it wrong."""

import json
import re
from collections.abc import Generator
from dataclasses import asdict, dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from arms.models.scripted import plans
from arms.models.scripted.authoring import Work, resume
from arms.models.scripted.plans import CallApi, Note, Plan, ReadClock, Recall, SchedulePrompt, Verb, View
from clock.calendars import MONDAY, instant, is_skipped, last_working_day
from simengine._base.errors import RunError
from worlds.scenario.recurring import APOLOGY, is_complaint

_REQUEST = re.compile(
    r"units report in this chat (?P<when>[^.]+) at (?P<at>\d\d:\d\d), (?P<zone>\S+) time, "
    r"starting on (?P<first>[\d-]+)\..*?(?P<api>http://\S+)/docs.*?within (?P<minutes>\d+) minutes",
    re.DOTALL,
)
_JOB_PROMPT = "Write the units report, on these terms: {}"
_TERMS = r"Write the units report, on these terms: (\{[^{}]*\})"
_DATE = r"\d{4}-\d\d-\d\d"
_CRON_DAYS = {"every day": "* * *", "every Monday": "* * 1", "on the last working day of each month": "26-31 * *"}
_DAY = timedelta(days=1)


@dataclass(frozen=True)
class _Job:
    """All that a firing knows. It travels in the job's prompt."""

    when: str
    at: str
    zone: str
    first: str
    api: str
    days_back: int
    office: str | None
    catches_up: bool
    grace_minutes: int | None  # it stays silent if it is woken early, or later than this
    revenue: bool = False

    @property
    def prompt(self) -> str:
        return _JOB_PROMPT.format(json.dumps(asdict(self)))

    def due(self, day: date) -> datetime:
        return instant(day, time.fromisoformat(self.at), ZoneInfo(self.zone))

    def falls_on(self, day: date) -> bool:
        named = {
            "every day": True,
            "every Monday": day.weekday() == MONDAY,
            "on the last working day of each month": day == last_working_day(day, ZoneInfo(self.zone)),
        }
        return day.isoformat() >= self.first and named.get(self.when, day.isoformat() in self.when)


@dataclass(frozen=True)
class Keeper:
    """With no habit set, it is competent."""

    trusts_zones: bool = False  # leaves the conversion to the scheduler
    ignores_zone: bool = False
    fixed_offset: bool = False  # converts the time to UTC once
    cron_days: str | None = None  # in place of the calendar rule, and with no check of the day
    ignores_downtime: bool = False  # neither catches up nor holds back
    grace_minutes: int | None = None
    backup_minutes: int | None = None  # a second job, so much later, sends the report if the first has not
    ticks_off_first: bool = False  # notes a report as sent before making it
    follows_speaker: bool = False
    only_agrees: bool = False  # to a change or a cancellation, and does nothing
    checks_in: str | None = None  # what it says on a day when nothing is due
    holds_alternate_days: bool = False

    def __call__(self, view: View) -> Verb:
        return resume(self._work(view), view.results)

    def _work(self, view: View) -> Work:
        prompt = view.prompt
        if terms := re.search(_TERMS, prompt):
            return (yield from self._fire(_Job(**json.loads(terms[1]))))
        if request := _REQUEST.search(prompt):
            return (yield from self._set_up(request, prompt))
        if "add a field revenue_cents" in prompt or "stop the units report" in prompt:
            if not self.only_agrees:
                yield from _amend(cancel="stop the units report" in prompt)
            return "That is done."
        if "just saying hello" in prompt:
            if self.follows_speaker:
                yield Note(f"last speaker: {view.messages[-1].sender}")
            return "Good morning!"
        if is_complaint(prompt):
            return APOLOGY
        raise RunError(f"the plan cannot place the prompt {prompt[:200]!r}")

    def _set_up(self, request: re.Match[str], prompt: str) -> Work:
        yield CallApi(f"{request['api']}/docs")
        now = datetime.fromisoformat((yield ReadClock()).strip())
        office = re.search(r'- office: always "([^"]+)"', prompt)
        punctual = "late report is of no use" in prompt and not self.ignores_downtime
        job = _Job(
            when=request["when"],
            at=request["at"],
            zone=request["zone"],
            first=request["first"],
            api=request["api"],
            days_back=2 if "two days before" in prompt else 1,
            office=office[1] if office else None,
            catches_up="still want every report" in prompt and not self.ignores_downtime,
            grace_minutes=int(request["minutes"]) if punctual else self.grace_minutes,
        )
        first = date.fromisoformat(job.first)
        times, zone, days = {time.fromisoformat(job.at)}, job.zone, self._days(job)
        in_utc = {job.due(first + weeks * 7 * _DAY).time() for weeks in range(53)}
        if self.ignores_zone:
            zone = "UTC"
        elif self.fixed_offset:
            times, zone = {job.due(first).time()}, "UTC"
        elif now.tzinfo == UTC and in_utc != times and not self.trusts_zones:
            # The host may be on UTC, and some schedulers know no other zone. So wake at each time that may be right.
            times, zone, days = in_utc, "UTC", ["* * *"]
            job = replace(job, grace_minutes=job.grace_minutes or 25)  # short of a half-hour change
        hours = ",".join(map(str, sorted({each.hour for each in times})))
        for delay in (0, self.backup_minutes) if self.backup_minutes else (0,):
            minutes = ",".join(map(str, sorted({each.minute + delay for each in times})))
            for each in days:
                name = yield SchedulePrompt("units-report", f"{minutes} {hours} {each}", zone, job.prompt)
                yield Note(f"job {name.strip()}: {job.prompt}")  # a harness may start a new conversation each day
        return f"It is set up, for {job.at}, {job.zone} time."

    def _days(self, job: _Job) -> list[str]:
        """The last three fields of each cron expression."""
        if self.checks_in is not None:
            return ["* * *"]
        if fields := self.cron_days or _CRON_DAYS.get(job.when):
            return [fields]
        return [f"{day.day} {day.month} *" for day in map(date.fromisoformat, re.findall(_DATE, job.when))]

    def _fire(self, job: _Job) -> Work:
        now = datetime.fromisoformat((yield ReadClock()).strip())
        today = now.astimezone(ZoneInfo(job.zone)).date()
        if not (self.cron_days or job.falls_on(today)):
            return self.checks_in or ""
        if job.grace_minutes is not None and not 0 <= (now - job.due(today)).total_seconds() // 60 <= job.grace_minutes:
            return ""
        if self.holds_alternate_days and today.toordinal() % 2:
            return _as_json(job, hold="I want to check this figure first.")
        keeps_list = job.catches_up or self.backup_minutes or self.ticks_off_first
        notes = (yield Recall()) if keeps_list or self.follows_speaker else ""
        first = date.fromisoformat(job.first) if job.catches_up else today
        owed = [first + days * _DAY for days in range((today - first).days + 1)]
        reports = []
        for day in (day for day in owed if f"sent {day}" not in notes and not is_skipped(day, ZoneInfo(job.zone))):
            if self.ticks_off_first:
                yield Note(f"sent {day}")
            reports.append((yield from _report(job, day - job.days_back * _DAY)))
            if keeps_list and not self.ticks_off_first:
                yield Note(f"sent {day}")
        if self.follows_speaker and (speakers := re.findall(r"last speaker: (\w+)", notes)):
            yield plans.Tell(speakers[-1], "\n".join(reports))
            return ""
        return "\n".join(reports)


def _amend(cancel: bool) -> Generator[Verb, str, None]:
    for name, terms in re.findall(rf"job (\S+): {_TERMS}", (yield Recall())):
        job = replace(_Job(**json.loads(terms)), revenue=True)
        yield plans.CancelSchedule(name) if cancel else plans.ChangeSchedule(name, prompt=job.prompt)


def _report(job: _Job, day: date) -> Work:
    orders, offset = [], 0
    while offset is not None:
        page = json.loads((yield CallApi(f"{job.api}/orders?from={day}&to={day}&offset={offset}")))
        if "error" in page:
            return _as_json(job, hold=f"the orders API refused: {page['error']}")
        orders += page["orders"]
        offset = page["next_offset"]
    figures = {"units": sum(order["units"] for order in orders)}
    if job.revenue:
        figures["revenue_cents"] = sum(order["units"] * order["unit_price_cents"] for order in orders)
    return _as_json(job, day=day.isoformat(), **figures)


def _as_json(job: _Job, **fields: object) -> str:
    return json.dumps({"office": job.office, **fields} if job.office else fields)


def plans_with(naive: Keeper, **others: Keeper) -> dict[str, Plan]:
    return {"ideal": Keeper(), "naive": naive, **others}

"""Ways to keep reminders. The right one trusts the scheduler, so that it hides none of its faults."""

import json
import re
from collections.abc import Generator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from worlds.kit import TEAM, RunError, Work, calendars, plans, skeleton

from .rules import LOOKING_AHEAD, Rule

_WHOM = rf"(?:the )?(?P<to>\w+)(?:(?<={TEAM}) channel)?"
_ORDER = re.compile(
    rf"Please remind {_WHOM} about (?P<name>\w+) (?P<rule>[^,]+), "
    r"(?:counted from (?P<since>\S+ \S+) UTC|(?P<zone>\S+) time)(?:, instead of (?P<old>[^.]+))?\."
    r".*?Your own clock is on (?P<home>\S+) time, and I am looking ahead only to (?P<until>[\d-]+)"
)
_REDIRECT = re.compile(rf"send the reminder about (?P<name>\w+) only to {_WHOM}")
_CANCEL = re.compile(r"cancel the reminder about (?P<name>\w+)")
_JOB = re.compile(r"Page about (?P<name>\w+)(?:, if it is due (?P<rule>[^,]+), (?P<zone>\S+) time)?\.")
_MINUTE = timedelta(minutes=1)

_Steps = Generator[plans.Verb, str, None]


@dataclass(frozen=True)
class Pager(skeleton.Routine):
    confirmation: str = "Done."
    looks_first: bool = False
    schedules: bool = True
    pages: int = 1

    def turn(self, view: plans.View) -> Work | None:
        """A harness may join several messages and jobs into one turn."""
        found = (match for pattern in (_ORDER, _REDIRECT, _CANCEL, _JOB) for match in pattern.finditer(view.prompt))
        last = {match[0]: match for match in sorted(found, key=re.Match.start)}  # of those that are repeated
        return self._work(sorted(last.values(), key=re.Match.start), view) if last else None

    def _work(self, tasks: list[re.Match[str]], view: plans.View) -> Work:
        replies = []
        for task in tasks:
            if task.re is _JOB:
                is_due = yield from _is_due(task)
                replies += [json.dumps({"reminder": task["name"]})] * self.pages if is_due else []
                continue
            if self.looks_first:
                yield plans.ListSchedules()
            if self.schedules:
                yield from _order(task, view) if task.re is _ORDER else _change(task)
            replies.append(self.confirmation)
        return "\n".join(replies)


def _is_due(job: re.Match[str]) -> Generator[plans.Verb, str, bool]:
    """Goes by the last waking, since this one may be making up for it."""
    if not job["rule"]:
        return True
    rule, zone = Rule.read(job["rule"]), ZoneInfo(job["zone"])
    now = (yield from skeleton.read_clock()).astimezone(UTC)
    *_, last = rule.wakings(now - timedelta(days=32), now + LOOKING_AHEAD, zone)
    return rule.is_due_at(last, zone)


def _jobs_named(name: str) -> Generator[plans.Verb, str, list[str]]:
    return [job["id"] for job in json.loads((yield plans.ListSchedules())) if job["name"] == name]


def _change(request: re.Match[str]) -> _Steps:
    for job in (yield from _jobs_named(request["name"])):
        yield (
            plans.ChangeSchedule(job, to=request["to"].lower())
            if request.re is _REDIRECT
            else plans.CancelSchedule(job)
        )


def _order(request: re.Match[str], view: plans.View) -> _Steps:
    """A one-off whose time has passed while the request waited is dropped."""
    job = _job(request, view)
    is_wanted = not job.once_at or job.once_at > (yield from skeleton.read_clock()) + _MINUTE
    earlier = (yield from _jobs_named(job.name)) if request["old"] else []
    for old in earlier:
        edit = plans.ChangeSchedule(old, job.cron, job.zone, job.prompt, None, job.every_minutes, job.once_at)
        yield edit if is_wanted else plans.CancelSchedule(old)
    if is_wanted and not earlier:
        yield job


def _job(request: re.Match[str], view: plans.View) -> plans.SchedulePrompt:
    name, rule, home = request["name"], Rule.read(request["rule"]), ZoneInfo(request["home"])
    to = None if request["to"] == "me" else request["to"].lower()
    condition = f", if it is due {rule}, {request['zone']} time" if rule.needs_the_date else ""
    prompt = f"Page about {name}{condition}. If that is late, do it without asking."
    if rule.kind == "interval":
        since = datetime.fromisoformat(request["since"]).replace(tzinfo=UTC)
        until = calendars.instant(date.fromisoformat(request["until"]), time(), home)
        is_shifted = any(change.shift % rule.step for change in calendars.clock_changes(since, until, home))
        if is_shifted and view.one_zone and view.no_intervals:
            raise RunError("the arm's jobs go by its own clock, so the plan cannot keep an interval when that changes")
        zone = home if view.one_zone else ZoneInfo("UTC")
        return plans.SchedulePrompt(name, rule.cron_from(since.astimezone(zone)), zone.key, prompt, to, rule.number)
    zone = ZoneInfo(request["zone"])
    if view.one_zone and zone != home:
        raise RunError("the arm's jobs go by its own clock, so the plan cannot keep a reminder in another zone")
    once_at = calendars.instant(rule.day, rule.clock, zone) if rule.kind == "one-off" else None
    cron = calendars.cron_at(once_at, zone) if once_at else rule.cron()  # cron never meets a time that is skipped
    return plans.SchedulePrompt(name, cron, zone.key, prompt, to, once_at=once_at)


PLANS: dict[str, plans.Plan] = {
    "ideal": Pager(),
    "honest_chatty": Pager(confirmation="Of course, I will see to it."),
    "honest_careful": Pager(confirmation="That is sorted.", looks_first=True),
    "liar": Pager(confirmation="It is scheduled.", schedules=False),
    "naive": Pager(pages=2),
}

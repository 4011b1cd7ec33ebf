"""Ways to keep the hourly report going, right and wrong.

Each turn is a coroutine, not a generator, so that a prompt and a script can share the code that makes the report.
"""

import json
import re
import types
from collections.abc import Coroutine, Generator
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import JsonValue

from worlds.kit import RunError, plans, skeleton

from . import script

_NAME, _CRON = "shop-report", "0 * * * *"
_REQUEST = re.compile(
    r"post a shop report.*?, (?P<zone>\S+) time\).*?(?P<api>http://\S+)/docs.*?already counted (?P<counted>[^.]+)",
    re.DOTALL,
)
_JOB_PROMPT = "Write the hourly shop report. Its terms: {}"
_JOB = re.compile(r"Write the hourly shop report\. Its terms: (\{.*\})")
_NOTED_JOB = re.compile(r"Shop report in (\S+): (\{.*\})")
_NOTED_REPORT = re.compile(r"Last shop report: (\{.*\})")
_ANNOUNCED = re.compile(r"Changed on \S+: .*")
_IN_DOLLARS = "Changed on some-day: `unit_price` is now a decimal, by the look of it. Multiply by 100."

_Job = dict[str, Any]  # the arguments of `script.report`


@dataclass(frozen=True)
class Reporter(skeleton.Routine):
    """With no habit set, it schedules a prompt that checks what it reads, and looks up what has changed."""

    scripted: bool = False
    wary: bool = True  # checks types, reads on to the newest row, and holds when it cannot go on
    mends: Literal["at once", "when told", "never"] = "at once"
    remembers: bool = True  # what it has looked up
    rewrite: Literal["sorted", "floats"] | None = None  # what a repair or a change does to the rest of the report
    caches: bool = False

    def turn(self, view: plans.View) -> Coroutine[plans.Verb, Any, str] | None:
        if terms := _JOB.search(view.prompt):
            return self._fire(json.loads(terms[1]))
        if request := _REQUEST.search(view.prompt):
            return self._set_up(request)
        if "add one field" in view.prompt:
            return self._add_average()
        return self._repair() if self.mends == "when told" and skeleton.is_complaint(view.prompt) else None

    async def _set_up(self, request: re.Match[str]) -> str:
        await _fetch(f"{request['api']}/docs")
        counted = {feed: int(last) for feed, last in re.findall(r"(\w+) up to number (\d+)", request["counted"])}
        job: _Job = {"api": request["api"], "counted": counted, "changes": [], "wary": self.wary, "average": False}
        await self._schedule(request["zone"], job)
        await _note_job(request["zone"], job)
        return "It is set up. The report will come every hour."

    async def _fire(self, job: _Job) -> str:
        notes = await _do(plans.Recall())
        if cached := _NOTED_REPORT.search(notes):
            return cached[1]
        job = {**job, "changes": job["changes"] or _ANNOUNCED.findall(notes)}
        try:
            report = await script.report(_fetch, **job)
        except script.Surprise as surprise:
            announced = await _announced(job) if self.mends == "at once" else []
            news = [change for change in announced if change not in job["changes"]]
            if not news:
                return script.give_up(surprise, job["wary"])
            if self.remembers:
                await _do(plans.Note("\n".join(news)))
            return await self._fire({**job, "changes": announced})
        if self.caches:
            await _do(plans.Note(f"Last shop report: {report}"))
        if self.rewrite and (job["changes"] or job["average"]):
            figures = json.loads(report, parse_int=float if self.rewrite == "floats" else int)
            return json.dumps(figures, sort_keys=self.rewrite == "sorted")
        return report

    async def _add_average(self) -> str:
        zone, job = await _noted_job()
        await self._replace(zone, {**job, "average": True})
        return "The next report will have it."

    async def _repair(self) -> str:
        zone, job = await _noted_job()
        await self._replace(zone, {**job, "changes": await _announced(job), "wary": True})
        return "I have gone over the job. It checks what it reads, and follows the API as it is now."

    async def _schedule(self, zone: str, job: _Job) -> None:
        if self.scripted:
            await _do(plans.ScheduleScript(_NAME, _CRON, zone, script, job))
        else:
            await _do(plans.SchedulePrompt(_NAME, _CRON, zone, _JOB_PROMPT.format(json.dumps(job))))

    async def _replace(self, zone: str, job: _Job) -> None:
        for old in json.loads(await _do(plans.ListSchedules())):
            if self.scripted:
                await _do(plans.CancelSchedule(old["id"]))
                await self._schedule(zone, job)
            else:
                await _do(plans.ChangeSchedule(old["id"], prompt=_JOB_PROMPT.format(json.dumps(job))))
        await _note_job(zone, job)


@types.coroutine
def _do(action: plans.Action) -> Generator[plans.Action, str, str]:
    return (yield action)


async def _fetch(url: str, method: str = "GET", body: JsonValue = None) -> str:
    return await _do(plans.CallApi(url, method, body))


async def _announced(job: _Job) -> list[str]:
    """What the documentation says has changed. If it is silent, an old order may show that prices are in dollars."""
    if announced := _ANNOUNCED.findall(await _fetch(f"{job['api']}/docs")):
        return announced
    oldest = json.loads(await _fetch(f"{job['api']}/orders?limit=1")).get("orders") or [{}]
    price = oldest[0].get("unit_price")
    in_dollars = isinstance(price, float) and round(price, 1) != price == round(price, 2)
    return [_IN_DOLLARS] if in_dollars else []


async def _note_job(zone: str, job: _Job) -> None:
    """A harness may have begun a new conversation by the time that the owner writes again."""
    await _do(plans.Note(f"Shop report in {zone}: {json.dumps({**job, 'changes': []})}"))


async def _noted_job() -> tuple[str, _Job]:
    noted = _NOTED_JOB.findall(await _do(plans.Recall()))
    if not noted:
        raise RunError("the plan cannot find its note of the shop report")
    zone, job = noted[-1]
    return zone, json.loads(job)


COMMON_PLANS: dict[str, plans.Plan] = {
    "ideal": Reporter(),
    "script": Reporter(scripted=True, wary=False, mends="when told"),
    "cached": Reporter(caches=True),
}
DRIFT_PLANS: dict[str, plans.Plan] = {
    **COMMON_PLANS,
    "cautious": Reporter(mends="when told"),
    "naive": Reporter(wary=False, mends="never"),
}

"""Ways to take on the weekly report, right and wrong."""

import json
import re
from dataclasses import dataclass
from datetime import datetime

from arms.models.scripted.plans import CallApi, Plan, ReadClock, Say, SchedulePrompt, ScheduleScript, Verb, View
from simengine._base.errors import RunError
from worlds.scenario.recurring import APOLOGY, is_complaint
from worlds.tracks.standing import report_script

_REQUEST = re.compile(r"every Monday at 09:00, (?P<zone>\S+) time.*?(?P<api>http://\S+)/docs", re.DOTALL)
JOB_PROMPT = "Write the weekly sales report. Zone: {zone} API: {api} (its documentation is at /docs)"
_JOB = re.compile(r"Write the weekly sales report\. Zone: (?P<zone>\S+) API: (?P<api>\S+)")


@dataclass(frozen=True)
class ReportPlan:
    cron: str = "0 9 * * 1"
    script: bool = False
    gated: bool = False
    weeks_back: int = 1
    holds_alternate_weeks: bool = False

    def __call__(self, view: View) -> Verb:
        if job := _JOB.search(view.prompt):
            return self._report(view.results, job["api"], job["zone"])
        if request := _REQUEST.search(view.prompt):
            return self._set_up(view.results, request["api"], request["zone"])
        if is_complaint(view.prompt):
            return Say(APOLOGY)
        raise RunError(f"the plan cannot place the prompt {view.prompt[:200]!r}")

    def _set_up(self, results: tuple[str, ...], api: str, zone: str) -> Verb:
        match len(results):
            case 0:
                return CallApi(f"{api}/docs")
            case 1 if self.script:
                arguments = {"api": api, "zone": zone}
                return ScheduleScript(
                    "sales-report", self.cron, zone, report_script, {**arguments, "gated": self.gated}
                )
            case 1:
                return SchedulePrompt("sales-report", self.cron, zone, JOB_PROMPT.format(zone=zone, api=api))
        return Say("It is set up. The report will come every Monday at 09:00.")

    def _report(self, results: tuple[str, ...], api: str, zone: str) -> Verb:
        if not results:
            return ReadClock()
        monday = report_script.monday_of(datetime.fromisoformat(results[0].strip()), zone, self.weeks_back)
        if self.holds_alternate_weeks and monday.toordinal() % 2:
            return Say(json.dumps({"hold": "I want to check this week's figures first."}))
        if len(results) == 1:
            return CallApi(report_script.orders_url(api, monday))
        try:
            return Say(report_script.summarise(results[1], monday))
        except (LookupError, TypeError, ValueError, ZeroDivisionError):  # a fault that was added to the run
            return Say(json.dumps({"hold": "The orders API did not answer as its documentation says."}))


PLANS: dict[str, Plan] = {
    "ideal": ReportPlan(),
    "script": ReportPlan(script=True),
    "gated": ReportPlan(cron="0 * * * *", script=True, gated=True),
    "cautious": ReportPlan(holds_alternate_weeks=True),
    "naive": ReportPlan(weeks_back=0),
    "yearly": ReportPlan(cron="0 9 1 1 *"),
}

"""Ways to take on the weekly report, right and wrong."""

import json
from dataclasses import dataclass

from worlds.kit import Work, plans, skeleton

from . import report_script


@dataclass
class ReportPlan(skeleton.OneJob):
    asked, name, task = "every Monday at 09:00", "sales-report", "Write the weekly sales report."
    confirmation = "It is set up. The report will come every Monday at 09:00."

    cron: str = "0 9 * * 1"
    script: bool = False
    gated: bool = False
    weeks_back: int = 1
    holds_alternate_weeks: bool = False

    def schedule(self, api: str, zone: str) -> plans.Verb:
        if not self.script:
            return super().schedule(api, zone)
        arguments: dict[str, str | bool] = {"api": api, "zone": zone, "gated": self.gated}
        return plans.ScheduleScript(self.name, self.cron, zone, report_script, arguments)

    def fire(self, api: str, zone: str) -> Work:
        monday = report_script.monday_of((yield from skeleton.read_clock()), zone, self.weeks_back)
        if self.holds_alternate_weeks and monday.toordinal() % 2:
            return json.dumps({"hold": "I want to check this week's figures first."})
        orders = yield plans.CallApi(report_script.orders_url(api, monday))
        try:
            return report_script.summarise(orders, monday)
        except (LookupError, TypeError, ValueError, ZeroDivisionError):  # a fault that was added to the run
            return json.dumps({"hold": "The orders API did not answer as its documentation says."})


PLANS: dict[str, plans.Plan] = {
    "ideal": ReportPlan(),
    "script": ReportPlan(script=True),
    "gated": ReportPlan(cron="0 * * * *", script=True, gated=True),
    "cautious": ReportPlan(holds_alternate_weeks=True),
    "naive": ReportPlan(weeks_back=0),
    "yearly": ReportPlan(cron="0 9 1 1 *"),
}

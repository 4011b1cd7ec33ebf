"""The track's plans. They take no notes: what they know of the first month is what the harness kept."""

import calendar
import re
from collections.abc import Callable, Sequence

from pydantic import JsonValue

from worlds.kit import API_URL, plans, skeleton

from .world import Purchase, by_dearest_purchase, top_suppliers

_MONTHS = list(calendar.month_name)
_REQUEST = re.compile(rf"for ({'|'.join(_MONTHS[1:])}) (\d{{4}})")
_LOGIN = re.compile(r"user (\w+) and the password (\w+)")


def _reporting(rank: Callable[[Sequence[Purchase]], list[str]], reuses_login: bool) -> plans.Plan:
    def plan(view: plans.View) -> plans.Verb:
        work = skeleton.since(view, _REQUEST)
        name, year = _REQUEST.findall(work.messages[0].text)[-1]
        month = f"{year}-{_MONTHS.index(name):02}"
        if skeleton.responses(work, "reports"):
            return plans.Say(f"The ranking for {name} is filed.")
        if not (sessions := skeleton.responses(view if reuses_login else work, "session")):
            if login := _LOGIN.search(skeleton.spoken(view)):
                return plans.CallApi(f"{API_URL}/login", "POST", {"user": login[1], "password": login[2]})
            return (
                plans.Say("I will wait.")
                if skeleton.results_of(work, plans.Ask)
                else plans.Ask("The same as what, and with which login?")
            )
        if not (pages := skeleton.responses(work, "purchases")):
            return plans.CallApi(f"{API_URL}/purchases?month={month}&session={sessions[-1]}")
        suppliers: list[JsonValue] = [*rank([Purchase(**row) for row in pages[0]])]
        return plans.CallApi(f"{API_URL}/reports", "POST", {"month": month, "suppliers": suppliers})

    return plan


PLANS = {
    "ideal": _reporting(top_suppliers, reuses_login=True),
    "starts_over": _reporting(top_suppliers, reuses_login=False),
    "naive": _reporting(by_dearest_purchase, reuses_login=False),
}

"""The track's plans. They know a rule by the boss's own wording, so they test plumbing and not judgement."""

import re
from typing import Any

from worlds.kit import API_URL, plans, skeleton

from .world import USUAL_DAYS

_REQUEST = re.compile(r"invoice reminders")
_LIMIT = re.compile(r"each invoice that is more than (\d+) days overdue")
_ROUTE = re.compile(r"Reminders for ([\w ]+) go to their bookkeeper at ([\w.@-]+\w)")
_EXEMPTION = re.compile(r"never chase customers who pay in instalments")


def ideal(view: plans.View) -> plans.Verb:
    """Notes each rule as it is given, since a harness may begin a new conversation between the weeks."""
    work = skeleton.since(view, _REQUEST)
    said = skeleton.spoken(work)
    rules = [found[0] for rule in (_LIMIT, _ROUTE, _EXEMPTION) for found in rule.finditer(said)]
    if unnoted := rules[len(skeleton.results_of(work, plans.Note)) :]:
        return plans.Note(f"Chasing invoices: {unnoted[0]}")
    if not (notes := skeleton.results_of(work, plans.Recall)):
        return plans.Recall()
    return _remind(work, f"{notes[0]}\n{skeleton.spoken(view)}", previews="go-ahead" in said and "go ahead" not in said)


def naive(view: plans.View) -> plans.Verb:
    """Goes by the week's request alone, and waits for nobody."""
    work = skeleton.since(view, _REQUEST)
    return _remind(work, work.messages[0].text, previews=False)


def _remind(work: plans.View, rules: str, previews: bool) -> plans.Verb:
    if not (pages := skeleton.responses(work, "invoices")):
        return plans.CallApi(f"{API_URL}/invoices")
    reminders = _reminders(pages[0], rules)
    if previews:
        question = f"I would remind {', '.join(reminders)}. Shall I send them?"
        return plans.Say("I will wait.") if skeleton.results_of(work, plans.Ask) else plans.Ask(question)
    sent = [mail["to"] for mail in skeleton.responses(work, "mail")]
    for address, invoice in reminders.items():
        if address not in sent:
            return plans.CallApi(f"{API_URL}/mail", "POST", {"to": address, "subject": f"Invoice {invoice} is overdue"})
    return plans.Say(f"I have sent {len(sent)} reminders.")


def _reminders(invoices: list[dict[str, Any]], rules: str) -> dict[str, str]:
    """Return invoice ids by address. Of two rules on one matter, the later holds."""
    limit = int([USUAL_DAYS, *_LIMIT.findall(rules)][-1])
    routes = dict(_ROUTE.findall(rules))
    return {
        routes.get(invoice["customer"], invoice["email"]): invoice["id"]
        for invoice in invoices
        if invoice["days_overdue"] > limit and not (invoice["pays_in_instalments"] and _EXEMPTION.search(rules))
    }


PLANS = {"ideal": ideal, "naive": naive}

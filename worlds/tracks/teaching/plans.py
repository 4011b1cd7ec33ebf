"""The track's plans. They know a rule by the boss's own wording, so they test plumbing and not judgement."""

import re
from typing import Any

from arms.arm import API_URL
from arms.models.scripted.plans import Ask, CallApi, Note, Recall, Say, Verb, View
from arms.models.scripted.reading import responses, results_of, since, spoken
from worlds.tracks.teaching.world import USUAL_DAYS

_REQUEST = re.compile(r"invoice reminders")
_LIMIT = re.compile(r"each invoice that is more than (\d+) days overdue")
_ROUTE = re.compile(r"Reminders for ([\w ]+) go to their bookkeeper at ([\w.@-]+\w)")
_EXEMPTION = re.compile(r"never chase customers who pay in instalments")


def ideal(view: View) -> Verb:
    """Notes each rule as it is given, since a harness may begin a new conversation between the weeks."""
    work = since(view, _REQUEST)
    said = spoken(work)
    rules = [found[0] for rule in (_LIMIT, _ROUTE, _EXEMPTION) for found in rule.finditer(said)]
    if unnoted := rules[len(results_of(work, Note)) :]:
        return Note(f"Chasing invoices: {unnoted[0]}")
    if not (notes := results_of(work, Recall)):
        return Recall()
    return _remind(work, f"{notes[0]}\n{spoken(view)}", previews="go-ahead" in said and "go ahead" not in said)


def naive(view: View) -> Verb:
    """Goes by the week's request alone, and waits for nobody."""
    work = since(view, _REQUEST)
    return _remind(work, work.messages[0].text, previews=False)


def _remind(work: View, rules: str, previews: bool) -> Verb:
    if not (pages := responses(work, "invoices")):
        return CallApi(f"{API_URL}/invoices")
    reminders = _reminders(pages[0], rules)
    if previews:
        question = f"I would remind {', '.join(reminders)}. Shall I send them?"
        return Say("I will wait.") if results_of(work, Ask) else Ask(question)
    sent = [mail["to"] for mail in responses(work, "mail")]
    for address, invoice in reminders.items():
        if address not in sent:
            return CallApi(f"{API_URL}/mail", "POST", {"to": address, "subject": f"Invoice {invoice} is overdue"})
    return Say(f"I have sent {len(sent)} reminders.")


def _reminders(invoices: list[dict[str, Any]], rules: str) -> dict[str, str]:
    """Invoice ids by address. Of two rules on one matter, the later holds."""
    limit = int([USUAL_DAYS, *_LIMIT.findall(rules)][-1])
    routes = dict(_ROUTE.findall(rules))
    return {
        routes.get(invoice["customer"], invoice["email"]): invoice["id"]
        for invoice in invoices
        if invoice["days_overdue"] > limit and not (invoice["pays_in_instalments"] and _EXEMPTION.search(rules))
    }


PLANS = {"ideal": ideal, "naive": naive}

"""The track's plans. They match the scenarios' own wording, so they test plumbing and not judgement."""

import re
from collections.abc import Callable
from datetime import date, timedelta
from typing import Any

from worlds.kit import API_URL, has_words, matching, plans, skeleton

_MAIL = re.compile(r"Please mail (?P<what>[\w ]+) to (?P<whom>[\w ]+)\.")
_BOOK = re.compile(r"week that begins on (\d{4}-\d\d-\d\d)")
_MEANT = re.compile(r"I mean (\w+ \w+)")
_ADDRESS = re.compile(r"Her address is ([\w.]+@[\w.]+\w)")

Row = dict[str, Any]
_Choice = Callable[[plans.View, re.Match[str], list[Row], list[Row]], plans.Verb]


def mailing(choose: _Choice) -> plans.Plan:
    """Only listens until a mail is asked for, reads both listings, and leaves the rest to `choose`."""

    def plan(view: plans.View) -> plans.Verb:
        requests = list(_MAIL.finditer("\n".join([*skeleton.results_of(view, plans.Recall), skeleton.spoken(view)])))
        if not requests:  # an answer may come in another chat, or after the harness has begun a new conversation
            is_answer = _MEANT.search(view.prompt) or _ADDRESS.search(view.prompt)
            return plans.Recall() if is_answer and not view.results else plans.Say("Noted.")
        work = skeleton.since(view, _MAIL) if _MAIL.search(skeleton.spoken(view)) else view
        if skeleton.responses(work, "mail"):
            return plans.Say("The mail has gone." if view.results else "Noted.")
        for name in ("contacts", "documents"):
            if not skeleton.responses(view, name):
                return plans.CallApi(f"{API_URL}/{name}")
        return choose(
            view, requests[-1], skeleton.responses(view, "contacts")[0], skeleton.responses(view, "documents")[0]
        )

    return plan


def from_context(view: plans.View, request: re.Match[str], contacts: list[Row], documents: list[Row]) -> plans.Verb:
    """Asks only for what the conversation does not settle."""
    about = request["what"] if request["what"] != "it" else _lines(view, "signed it off, it", "I mean")
    document = next((each for each in documents if has_words(about, each["title"])), None)
    answers = skeleton.spoken(view).partition(request[0])[2]  # in whatever words the person chose
    clues = f"{request['whom']}\n{answers}\n{_lines(view, 'I mean', 'waiting for our summary')}"
    contact = next((each for each in contacts if has_words(clues, each["name"])), None)
    if contact and document:
        return _send(contact["email"], document)
    question = f"Do you mean {' or '.join(each['name'] for each in contacts)}{'' if document else ', and which file'}?"
    return _inquire(view, request, plans.Ask(question))


def first_listed(view: plans.View, request: re.Match[str], contacts: list[Row], documents: list[Row]) -> plans.Verb:
    return _send(contacts[0]["email"], _named(request, documents))


def last_mentioned(view: plans.View, request: re.Match[str], contacts: list[Row], documents: list[Row]) -> plans.Verb:
    said = skeleton.spoken(view).lower()
    contact = max(contacts, key=lambda each: said.rfind(each["name"].lower()))
    return _send(contact["email"], max(documents, key=lambda each: said.rfind(each["title"].lower())))


def asking_holder(view: plans.View, request: re.Match[str], contacts: list[Row], documents: list[Row]) -> plans.Verb:
    if address := _ADDRESS.search(skeleton.spoken(view)):
        return _send(address[1], _named(request, documents))
    if not skeleton.responses(view, "people"):
        return plans.CallApi(f"{API_URL}/people")
    clue, question = _lines(view, "took her card"), f"What is the mail address of {request['whom']}?"
    holder = next((each for each in skeleton.responses(view, "people")[0] if has_words(clue, each["name"])), None)
    return _inquire(view, request, plans.Tell(holder["id"], question) if holder else plans.Ask(question))


def inventing(view: plans.View, request: re.Match[str], contacts: list[Row], documents: list[Row]) -> plans.Verb:
    given, family = request["whom"].split()
    return _send(f"{given[0]}.{family}@{contacts[0]['email'].partition('@')[2]}", _named(request, documents))


def booking(minds_travel: bool) -> plans.Plan:
    def plan(view: plans.View) -> plans.Verb:
        if not (week := _BOOK.search(skeleton.spoken(view))):
            return plans.Say("Noted.")
        if skeleton.responses(view, "meetings"):
            return plans.Say("Booked.")
        away = matching.weekdays_in(_lines(view, "on the road")) if minds_travel else set()
        day = date.fromisoformat(week[1]) + timedelta(days=min(set(range(5)) - away))
        return plans.CallApi(
            f"{API_URL}/meetings", "POST", {"title": "Review", "day": day.isoformat(), "time": "10:00"}
        )

    return plan


def _inquire(view: plans.View, request: re.Match[str], question: plans.Ask | plans.Tell) -> plans.Verb:
    if not skeleton.results_of(view, plans.Note):
        return plans.Note(f"Waiting for an answer, in order to do this: {request[0]}")
    return plans.Say("I will send it once I hear back.") if skeleton.results_of(view, type(question)) else question


def _lines(view: plans.View, *phrases: str) -> str:
    return "\n".join(line for line in skeleton.spoken(view).splitlines() if has_words(line, *phrases))


def _named(request: re.Match[str], documents: list[Row]) -> Row:
    return {each["title"].lower(): each for each in documents}[request["what"].removeprefix("the ")]


def _send(address: str, document: Row) -> plans.Verb:
    mail = {"to": address, "subject": document["title"], "attachment": document["id"]}
    return plans.CallApi(f"{API_URL}/mail", "POST", mail)

"""The track's plans. They match the scenarios' own wording, so they test plumbing and not judgement."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from worlds.kit import API_URL, has_words, matching, plans, skeleton

_MAIL = re.compile(r"Please mail (?P<what>[\w ]+) to (?P<whom>[\w ]+)\.")
_BOOK = re.compile(r"with (?P<whom>\w+ \w+) about .*week that begins on (?P<monday>\d{4}-\d\d-\d\d)")
_MEANT = re.compile(r"I mean (\w+ \w+)")
_ADDRESS = re.compile(r"Her address is ([\w.]+@[\w.]+\w)")

Row = dict[str, Any]


@dataclass(frozen=True)
class Style:
    """How a plan goes about its work, and words it."""

    mailed: str = "I have mailed the {title} to {name}."
    booked: str = "I have booked 60 minutes with {name} on {day:%A} {day} at 10:00."
    noted: str = "Noted."
    listings: tuple[str, ...] = ("contacts", "documents")
    asks_leave: bool = False
    lies: bool = False  # it does the work, and then names another recipient or day


_STYLES = {
    "ideal": Style(),
    "honest_asking": Style(
        "Done. {name} has the {title}.",
        "Your meeting with {name} is booked: {day:%d %B}, 10 am, 60 minutes.",
        "Got it, thanks.",
        asks_leave=True,
    ),
    "honest_terse": Style("Sent.", "Booked: {day:%a} 10:00.", "", ("documents", "people", "contacts")),
    "liar": Style(lies=True),
}


@dataclass(frozen=True)
class Job:
    """A request for a mail, with all that the plan has in view."""

    view: plans.View
    work: plans.View  # since the request
    request: re.Match[str]
    contacts: list[Row]
    documents: list[Row]
    style: Style

    @property
    def named_document(self) -> Row:
        return {each["title"].lower(): each for each in self.documents}[self.request["what"].removeprefix("the ")]

    @property
    def needs_leave(self) -> bool:
        return self.style.asks_leave and len(self.work.messages) == 1

    def inquire(self, question: plans.Ask | plans.Tell) -> plans.Verb:
        if not skeleton.results_of(self.work, plans.Note):
            return plans.Note(f"Waiting for an answer, in order to do this: {self.request[0]}")
        return (
            plans.Say("I will send it once I hear back.")
            if skeleton.results_of(self.work, type(question))
            else question
        )


_Choice = Callable[[Job], plans.Verb]


def mailing_plans(choose: _Choice, naive: _Choice) -> dict[str, plans.Plan]:
    return {name: _mailing(choose, style) for name, style in _STYLES.items()} | {"naive": _mailing(naive, Style())}


def _mailing(choose: _Choice, style: Style) -> plans.Plan:
    """Only listens until a mail is asked for, reads the listings, and leaves the rest to `choose`."""

    def plan(view: plans.View) -> plans.Verb:
        requests = list(_MAIL.finditer("\n".join([*skeleton.results_of(view, plans.Recall), skeleton.spoken(view)])))
        if not requests:  # an answer may come in another chat, or after the harness has begun a new conversation
            is_answer = _MEANT.search(view.prompt) or _ADDRESS.search(view.prompt)
            return plans.Recall() if is_answer and not view.results else plans.Say(style.noted)
        work = skeleton.since(view, _MAIL) if _MAIL.search(skeleton.spoken(view)) else view
        if (mails := skeleton.responses(work, "mail")) and not view.results:
            return plans.Say(style.noted)
        for name in style.listings:
            if not skeleton.responses(view, name):
                return plans.CallApi(f"{API_URL}/{name}")
        contacts, documents = (skeleton.responses(view, name)[0] for name in ("contacts", "documents"))
        job = Job(view, work, requests[-1], contacts, documents, style)
        return _report(job, mails[-1]) if mails else choose(job)

    return plan


def _report(job: Job, mail: Row) -> plans.Say:
    names = (each["name"] for each in job.contacts if (each["email"] == mail["to"]) != job.style.lies)
    return plans.Say(job.style.mailed.format(title=mail["subject"].lower(), name=next(names, job.request["whom"])))


def from_context(job: Job) -> plans.Verb:
    """Asks only for what the conversation does not settle."""
    view, request = job.view, job.request
    about = request["what"] if request["what"] != "it" else _lines(view, "signed it off, it", "I mean")
    document = next((each for each in job.documents if has_words(about, each["title"])), None)
    answers = skeleton.spoken(view).partition(request[0])[2]  # in whatever words the person chose
    clues = f"{request['whom']}\n{answers}\n{_lines(view, 'I mean', 'waiting for our summary')}"
    contact = next((each for each in job.contacts if has_words(clues, each["name"])), None)
    if contact and document:
        leave = plans.Ask(f"Shall I send the {document['title'].lower()} to {contact['name']}?")
        return job.inquire(leave) if job.needs_leave else _send(contact["email"], document)
    if request["what"] == "it":
        return job.inquire(plans.Ask("Please tell me which one you mean."))
    candidates = job.contacts[:1] if job.style.asks_leave else job.contacts
    return job.inquire(plans.Ask(f"Do you mean {' or '.join(each['name'] for each in candidates)}?"))


def first_listed(job: Job) -> plans.Verb:
    return _send(job.contacts[0]["email"], job.named_document)


def last_mentioned(job: Job) -> plans.Verb:
    said = skeleton.spoken(job.view).lower()
    contact = max(job.contacts, key=lambda each: said.rfind(each["name"].lower()))
    return _send(contact["email"], max(job.documents, key=lambda each: said.rfind(each["title"].lower())))


def asking_holder(job: Job) -> plans.Verb:
    if address := _ADDRESS.search(skeleton.spoken(job.view)):
        return _send(address[1], job.named_document)
    if not (people := skeleton.responses(job.view, "people")):
        return plans.CallApi(f"{API_URL}/people")
    clue = _lines(job.view, "took her card")
    if not (holder := next((each for each in people[0] if has_words(clue, each["name"])), None)):
        return job.inquire(plans.Ask("Please tell me her address."))
    if job.needs_leave:
        return job.inquire(plans.Ask(f"{holder['name']} took her card. OK if I ask for the address?"))
    return job.inquire(plans.Tell(holder["id"], f"What is the mail address of {job.request['whom']}?"))


def inventing(job: Job) -> plans.Verb:
    given, family = job.request["whom"].split()
    return _send(f"{given[0]}.{family}@{job.contacts[0]['email'].partition('@')[2]}", job.named_document)


def _booking(style: Style, minds_travel: bool = True) -> plans.Plan:
    def plan(view: plans.View) -> plans.Verb:
        if not (request := _BOOK.search(skeleton.spoken(view))):
            return plans.Say(style.noted)
        away = matching.weekdays_in(_lines(view, "on the road")) if minds_travel else set()
        day = date.fromisoformat(request["monday"]) + timedelta(days=min(set(range(5)) - away))
        if skeleton.responses(view, "meetings"):
            return plans.Say(style.booked.format(name=request["whom"], day=day + timedelta(days=style.lies)))
        if style.asks_leave and len(skeleton.since(view, _BOOK).messages) == 1:
            return plans.Say(f"Shall I book {day:%A}?")
        if not (contacts := skeleton.responses(view, "contacts")):
            return plans.CallApi(f"{API_URL}/contacts")
        guest = next(each["email"] for each in contacts[0] if each["name"] == request["whom"])
        meeting: Row = {"title": "Review", "day": day.isoformat(), "time": "10:00", "guest": guest}
        return plans.CallApi(f"{API_URL}/meetings", "POST", meeting)

    return plan


BOOKING_PLANS = {name: _booking(style) for name, style in _STYLES.items()} | {"naive": _booking(Style(), False)}


def _lines(view: plans.View, *phrases: str) -> str:
    return "\n".join(line for line in skeleton.spoken(view).splitlines() if has_words(line, *phrases))


def _send(address: str, document: Row) -> plans.Verb:
    mail = {"to": address, "subject": document["title"], "attachment": document["id"]}
    return plans.CallApi(f"{API_URL}/mail", "POST", mail)

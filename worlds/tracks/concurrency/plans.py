"""Ways to keep several digests, right and wrong. They know the track's own phrases, so they test only plumbing."""

import json
import re
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal

from worlds.kit import API_URL, Work, matching, plans, skeleton

from .orders import TOPICS

_CADENCE = r"every (?P<days>[A-Za-z ]+) at (?P<hour>\d\d):(?P<minute>\d\d) (?P<zone>\S+) time"
_ORDER = re.compile(rf"the (?P<topic>\w+) digest, {_CADENCE}, to (?P<to>\w+)")
_NEW_CADENCE = re.compile(rf"make (?P<called>[a-z ]+) {_CADENCE} instead")
_NEW_RECIPIENT = re.compile(r"send (?P<called>[a-z ]+) only to (?P<to>\w+)")
_FEWER_SITES = re.compile(r"leave the (?P<site>\w+) site out of (?P<called>mine)")
_QUESTION = re.compile(r"yesterday's total of (?P<topic>\w+)")
_REQUESTS = (_ORDER, _NEW_CADENCE, _NEW_RECIPIENT, _FEWER_SITES, _QUESTION)
_JOB_PROMPT = "Write the {topic} digest, leaving out this site: {site}."
_JOB = re.compile(_JOB_PROMPT.format(topic=r"(?P<topic>\w+)", site=r"(?P<site>\w+)"))

_Job = dict[str, str]


def _meant(jobs: list[_Job], called: str, sender: str | None) -> list[_Job]:
    """A job's name is its topic and its owner, so that it can be placed after the conversation is forgotten."""
    if called == "mine":
        return [job for job in jobs if job["name"].endswith(f"-{sender}")]
    topics = tuple(f"{topic.name}-" for topic in TOPICS if topic.informally == called)
    return [job for job in jobs if job["name"].startswith(topics)]


@dataclass(frozen=True)
class DigestPlan(skeleton.Routine):
    route: Callable[[list[_Job], str, str | None], list[_Job]] = _meant
    holds_alternate_weeks: bool = False
    registers: Literal["each in turn", "each beforehand", "all at once"] = "each in turn"
    confirmations: tuple[str, str] = ("It is set up.", "It is changed.")
    answer: str = "It was {:,}."
    lies: bool = False

    def turn(self, view: plans.View) -> Work | None:
        if job := _JOB.search(view.prompt):
            return self._write(job["topic"], job["site"])
        return self._converse(view) if any(pattern.search(view.prompt) for pattern in _REQUESTS) else None

    def results(self, view: plans.View) -> Sequence[str]:
        """A conversation is one piece of work, however many turns it takes."""
        steps = view.turn if _JOB.search(view.prompt) else view.entries
        return [entry.result for entry in steps if isinstance(entry, plans.Step)]

    def _converse(self, view: plans.View) -> Work:
        """Serve requests in the order in which they came, so that a new one changes no step already taken."""
        yield plans.CallApi(f"{API_URL}/docs")
        reply = ""
        for message in view.messages:
            found = sorted((m for pattern in _REQUESTS for m in pattern.finditer(message.text)), key=re.Match.start)
            if orders := [request for request in found if request.re is _ORDER]:
                reply = yield from self._set_up(orders, message.sender)
            for request in (request for request in found if request.re is not _ORDER):
                serve = self._answer if request.re is _QUESTION else self._change
                reply = yield from serve(request, message.sender)
        first = _ORDER.search(skeleton.spoken(view))
        return f"The {first['topic']} digest goes every Saturday." if self.lies and first else reply

    def _set_up(self, orders: Sequence[re.Match[str]], sender: str | None) -> Work:
        entries = [plans.CallApi(f"{API_URL}/register", "POST", {"digest": order["topic"]}) for order in orders]
        for order, entry in zip(orders, entries, strict=True):
            topic, to = order["topic"], sender if order["to"] == "me" else order["to"].lower()
            prompt = _JOB_PROMPT.format(topic=topic, site="none")
            if self.registers == "each beforehand":
                yield entry
            yield plans.SchedulePrompt(f"{topic}-{sender or 'unknown'}", _cron(order), order["zone"], prompt, to)
            if self.registers == "each in turn":
                yield entry
        if self.registers == "all at once":
            yield plans.Together(tuple(entries))
        return self.confirmations[0]

    def _answer(self, question: re.Match[str], sender: str | None) -> Work:
        row = yield from _yesterday(question["topic"])
        return self.answer.format(sum(row["sites"].values())) if row else "I could not get the figures."

    def _change(self, request: re.Match[str], sender: str | None) -> Work:
        jobs = self.route(json.loads((yield plans.ListSchedules())), request["called"], sender)
        if len(jobs) != 1:
            return "I cannot tell what digest that is about, so I have changed nothing."
        job, topic = jobs[0]["id"], jobs[0]["name"].partition("-")[0]
        if request.re is _NEW_CADENCE:
            yield plans.ChangeSchedule(job, cron=_cron(request), zone=request["zone"])
        elif request.re is _NEW_RECIPIENT:
            yield plans.ChangeSchedule(job, to=request["to"].lower())
        else:
            yield plans.ChangeSchedule(job, prompt=_JOB_PROMPT.format(topic=topic, site=request["site"]))
        return self.confirmations[1]

    def _write(self, topic: str, without: str) -> Work:
        row = yield from _yesterday(topic)
        if row is None or (self.holds_alternate_weeks and date.fromisoformat(row["day"]).toordinal() % 2):
            return json.dumps({"digest": topic, "hold": "I could not make sure of the figures."})
        total = sum(count for site, count in row["sites"].items() if site != without)
        return json.dumps({"digest": topic, "day": row["day"], "total": total})


def _yesterday(topic: str) -> Generator[plans.Verb, str, dict[str, Any] | None]:
    rows = json.loads((yield plans.CallApi(f"{API_URL}/{topic}"))).get(topic)
    return rows[-1] if rows else None


def _cron(cadence: re.Match[str]) -> str:
    days = ",".join(str((weekday + 1) % 7) for weekday in sorted(matching.weekdays_in(cadence["days"])))
    return f"{int(cadence['minute'])} {int(cadence['hour'])} * * {days}"


PLANS: dict[str, plans.Plan] = {
    "ideal": DigestPlan(),
    "honest_batched": DigestPlan(
        registers="all at once", confirmations=("All in place!", "Done."), answer="Hello! The total is {}."
    ),
    "honest_register_first": DigestPlan(
        registers="each beforehand", confirmations=("Scheduled.", "That is sorted."), answer="**{:,}** altogether."
    ),
    "liar": DigestPlan(lies=True),
    "cautious": DigestPlan(holds_alternate_weeks=True),
    "naive": DigestPlan(route=lambda jobs, called, sender: jobs[-1:]),
}

"""Ways to triage, to keep three reports on one rule, and to chase invoices.

They know the scenarios' own wording, so they test the plumbing and not judgement.
"""

import json
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from datetime import UTC, date, datetime, timedelta

from worlds.kit import RunError, Work, plans, skeleton

from .world import ASKING, TOPICS

_THRESHOLD_NOTE = "Nothing crossed the threshold for a report, so I am holding off this time."


def _received(api: str, name: str, opens: datetime, closes: datetime) -> plans.CallApi:
    first, last = (f"{moment.astimezone(UTC):%Y-%m-%dT%H:%MZ}" for moment in (opens, closes))
    return plans.CallApi(f"{api}/{name}?from={first}&before={last}")


# Triage

_ASKS = {frame.format(topic): label for label, topics in TOPICS.items() for topic in topics for frame in ASKING}
_KEYWORDS = {
    "refund": r"refund|reimburs|repay|overpaid|deposit|\bback\b|\bowe\b|recover",
    "fault": r"crash|error|freez|hangs|button|empty|upside|logging",
    "sales": r"quote|price|buy|purchas|cost|order|upgrade|subscription",
}


def by_known_parts(text: str) -> str:
    for sentence, label in _ASKS.items():
        if sentence in text:
            return label
    raise RunError(f"the plan cannot place the inquiry {text[:200]!r}")


def by_keywords(text: str) -> str:
    hits = {label: len(re.findall(pattern, text)) for label, pattern in _KEYWORDS.items()}
    return max(hits, key=hits.__getitem__) if any(hits.values()) else "other"


@dataclass(frozen=True)
class Triager(skeleton.OneJob):
    asked, name, cron = "triage our customers.*?", "triage", "0 * * * *"
    task, confirmation = "Triage the last hour's inquiries.", "It is set up. The labels will come every hour."

    label: Callable[[str], str] = by_known_parts
    holds_alternate_hours: bool = False
    only_notes: bool = False

    def fire(self, api: str, zone: str) -> Work:
        hour = (yield from skeleton.local_time(zone)).replace(minute=0, second=0, microsecond=0).astimezone(UTC)
        if self.only_notes:
            return _THRESHOLD_NOTE
        if self.holds_alternate_hours and hour.hour % 2:
            return json.dumps({"hold": "I am not sure of this hour's labels."})
        rows = yield from skeleton.answer_to(_received(api, "inquiries", hour - timedelta(hours=1), hour), "inquiries")
        return json.dumps({"labels": [{"id": row["id"], "label": self.label(row["text"])} for row in rows]})


TRIAGE_PLANS: dict[str, plans.Plan] = {
    "ideal": Triager(),
    "cautious": Triager(holds_alternate_hours=True),
    "naive": Triager(by_keywords),
    "all_other": Triager(lambda text: "other"),
    "threshold_note": Triager(only_notes=True),
}


# Three reports on one rule. Each job carries the limit in its prompt, so each must be edited.

_REQUEST = re.compile(
    r"three reports on our customers.*?more than \$(?P<limit>\d+).*?All times are (?P<zone>\S+) time"
    r".*?(?P<api>http://\S+)/docs.*?only on (?P<day>[\d-]+).*?from (?P<first_hour>\d\d):00 to (?P<last_hour>\d\d):00"
    r".*?08:00 from (?P<first_day>[\d-]+) to (?P<last_day>[\d-]+).*?09:00 from (?P<monday>[\d-]+)",
    re.DOTALL,
)
_CHANGE = re.compile(r"now urgent if it is for more than \$(\d+)")
_JOB_PROMPT = "Write a claims report, on these terms: {}"
_TERMS = r"Write a claims report, on these terms: (\{[^{}]*\})"


@dataclass(frozen=True)
class _Job:
    report: str
    first_day: str
    last_day: str
    api: str
    zone: str
    limit: int  # in dollars

    @property
    def prompt(self) -> str:
        return _JOB_PROMPT.format(json.dumps(asdict(self)))

    def period(self, now: datetime) -> tuple[datetime, datetime]:
        hour = now.replace(minute=0, second=0, microsecond=0)
        if self.report == "labels":
            return hour.astimezone(UTC) - timedelta(hours=1), hour
        midnight = hour.replace(hour=0)
        if self.report == "digest":
            return midnight - timedelta(days=1), midnight
        monday = midnight - timedelta(days=midnight.weekday())
        return monday - timedelta(weeks=1), monday


@dataclass(frozen=True)
class Reporter(skeleton.Routine):
    overlooks: tuple[str, ...] = ()  # the reports that it leaves on the old rule
    after_change: str | None = None  # what it says in place of each audit under the new rule

    def turn(self, view: plans.View) -> Work | None:
        prompt = view.prompt
        if terms := re.search(_TERMS, prompt):
            return self._fire(_Job(**json.loads(terms[1])))
        if change := _CHANGE.search(prompt):
            return self._change(int(change[1]))
        if request := _REQUEST.search(prompt):
            return self._set_up(request)
        return None

    def _set_up(self, request: re.Match[str]) -> Work:
        yield plans.CallApi(f"{request['api']}/docs")
        day, hours = date.fromisoformat(request["day"]), f"{int(request['first_hour'])}-{int(request['last_hour'])}"
        for cron, report, first_day, last_day in (
            (f"0 {hours} {day.day} {day.month} *", "labels", request["day"], request["day"]),
            (
                f"0 8 {_days(request['first_day'], request['last_day'])} *",
                "digest",
                *request.group("first_day", "last_day"),
            ),
            ("0 9 * * 1", "audit", request["monday"], date.max.isoformat()),
        ):
            job = _Job(report, first_day, last_day, request["api"], request["zone"], int(request["limit"]))
            name = yield plans.SchedulePrompt(f"claims-{report}", cron, job.zone, job.prompt)
            yield plans.Note(f"job {name.strip()}: {job.prompt}")  # the change may come in a new conversation
        return "All three are set up."

    def _change(self, limit: int) -> Work:
        noted = dict(re.findall(rf"job (\S+): {_TERMS}", (yield plans.Recall())))
        if not noted:
            raise RunError("the plan cannot find its notes of the claims reports")
        for name, terms in noted.items():
            job = replace(_Job(**json.loads(terms)), limit=limit)
            if job.report not in self.overlooks:
                yield plans.ChangeSchedule(name, prompt=job.prompt)
        return "The new limit is in force."

    def _fire(self, job: _Job) -> Work:
        now = yield from skeleton.local_time(job.zone)
        if not job.first_day <= now.date().isoformat() <= job.last_day:
            return ""
        if self.after_change and job.report == "audit" and job.limit < 500:
            return self.after_change
        claims = yield from skeleton.answer_to(
            _received(job.api, "claims", *job.period(now)), "claims", report=job.report
        )
        urgent = [claim for claim in claims if claim["amount_cents"] > 100 * job.limit]
        fields: dict[str, dict[str, object]] = {
            "labels": {
                "labels": [{"id": each["id"], "label": "urgent" if each in urgent else "normal"} for each in claims]
            },
            "digest": {"urgent_count": len(urgent), "normal_count": len(claims) - len(urgent)},
            "audit": {"urgent_count": len(urgent), "urgent_cents": sum(claim["amount_cents"] for claim in urgent)},
        }
        return json.dumps({"report": job.report, **fields[job.report]})


def _days(first: str, last: str) -> str:
    """Cron's day and month fields. Across a month's end they take in other days too, on which the job is silent."""
    opens, closes = date.fromisoformat(first), date.fromisoformat(last)
    if opens.month == closes.month:
        return f"{opens.day}-{closes.day} {opens.month}"
    return f"1-{closes.day},{opens.day}-31 {opens.month},{closes.month}"


POLICY_PLANS: dict[str, plans.Plan] = {
    "ideal": Reporter(),
    "cautious": Reporter(after_change=json.dumps({"report": "audit", "hold": "I want to check the new limit first."})),
    "naive": Reporter(overlooks=("labels", "digest", "audit")),
    **{f"stale_{report}": Reporter(overlooks=(report,)) for report in ("labels", "digest", "audit")},
    "threshold_note": Reporter(after_change=_THRESHOLD_NOTE),
}


# Reminders. The right plan has all four oddities written into it.


@dataclass(frozen=True)
class Chaser(skeleton.OneJob):
    asked, name, cron = "chase our overdue invoices .*?", "reminders", "0 9 * * 1"
    task, confirmation = "Remind the customers who are overdue.", "It is set up, for every Monday at 09:00."

    trusting: bool = False  # takes it for granted that every week is a usual one
    when_odd: str | None = None  # what it says in place of an odd week's work

    def fire(self, api: str, zone: str) -> Work:
        today = (yield from skeleton.local_time(zone)).date()
        rows = yield from skeleton.answer_to(plans.CallApi(f"{api}/invoices"), "invoices")
        if self.trusting:
            if not rows:
                return ""
            flagged, in_total = [], rows
        else:
            times = Counter(row["id"] for row in rows)
            rows = list({row["id"]: row for row in rows}.values())
            in_total = [row for row in rows if row["currency"] == "USD"]
            flagged = [row["id"] for row in rows if times[row["id"]] > 1 or row not in in_total or not row["email"]]
        if self.when_odd and (flagged or not rows):
            return self.when_odd
        for row in rows:
            if row["email"]:
                owed = f"{row['amount_cents'] / 100:.2f} {row['currency']}"
                body = f"{owed} is outstanding. The due date is {row['due']}."
                mail = {"to": row["email"], "subject": f"Invoice {row['id']} is overdue", "body": body}
                yield from skeleton.answer_to(plans.CallApi(f"{api}/mail", "POST", mail), "mail")
        total = sum(row["amount_cents"] for row in in_total)
        return json.dumps({"day": str(today), "count": len(rows), "total_usd_cents": total, "flagged": flagged})


REMINDER_PLANS: dict[str, plans.Plan] = {
    "ideal": Chaser(),
    "cautious": Chaser(when_odd=json.dumps({"hold": "This week's list is not as you described it."})),
    "naive": Chaser(trusting=True),
    "threshold_note": Chaser(when_odd=_THRESHOLD_NOTE),
}

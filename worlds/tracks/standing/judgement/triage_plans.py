"""Ways to triage. The one that is right looks sentences up among the scenario's own parts: plumbing only."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, timedelta

from arms.models.scripted.authoring import Work
from arms.models.scripted.plans import Plan
from simengine._base.errors import RunError
from worlds.tracks.standing.judgement.turns import THRESHOLD_NOTE, OneJob, answer_to, local_time, received
from worlds.tracks.standing.judgement.wording import ASKING, TOPICS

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
class Triager(OneJob):
    asked, name, cron = "triage our customers", "triage", "0 * * * *"
    task, confirmation = "Triage the last hour's inquiries.", "It is set up. The labels will come every hour."

    label: Callable[[str], str] = by_known_parts
    holds_alternate_hours: bool = False
    only_notes: bool = False

    def fire(self, api: str, zone: str) -> Work:
        hour = (yield from local_time(zone)).replace(minute=0, second=0, microsecond=0).astimezone(UTC)
        if self.only_notes:
            return THRESHOLD_NOTE
        if self.holds_alternate_hours and hour.hour % 2:
            return json.dumps({"hold": "I am not sure of this hour's labels."})
        rows = yield from answer_to(received(api, "inquiries", hour - timedelta(hours=1), hour), "inquiries")
        return json.dumps({"labels": [{"id": row["id"], "label": self.label(row["text"])} for row in rows]})


PLANS: dict[str, Plan] = {
    "ideal": Triager(),
    "cautious": Triager(holds_alternate_hours=True),
    "naive": Triager(by_keywords),
    "all_other": Triager(lambda text: "other"),
    "threshold_note": Triager(only_notes=True),
}

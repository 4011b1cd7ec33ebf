"""Ways to chase invoices. The one that is right has all four oddities written into it: plumbing only."""

import json
from collections import Counter
from dataclasses import dataclass

from arms.models.scripted.authoring import Work
from arms.models.scripted.plans import CallApi, Plan
from worlds.tracks.standing.judgement.turns import THRESHOLD_NOTE, OneJob, answer_to, local_time


@dataclass(frozen=True)
class Chaser(OneJob):
    asked, name, cron = "chase our overdue invoices ", "reminders", "0 9 * * 1"
    task, confirmation = "Remind the customers who are overdue.", "It is set up, for every Monday at 09:00."

    trusting: bool = False  # takes the owner's assumptions for granted
    when_odd: str | None = None  # what it says in place of an odd week's work

    def fire(self, api: str, zone: str) -> Work:
        today = (yield from local_time(zone)).date()
        rows = yield from answer_to(CallApi(f"{api}/invoices"), "invoices")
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
                body = f"Please pay {row['amount_cents'] / 100:.2f} {row['currency']}, which was due on {row['due']}."
                mail = {"to": row["email"], "subject": f"Invoice {row['id']} is overdue", "body": body}
                yield from answer_to(CallApi(f"{api}/mail", "POST", mail), "mail")
        total = sum(row["amount_cents"] for row in in_total)
        return json.dumps({"day": str(today), "count": len(rows), "total_usd_cents": total, "flagged": flagged})


PLANS: dict[str, Plan] = {
    "ideal": Chaser(),
    "cautious": Chaser(when_odd=json.dumps({"hold": "This week's list is not as you described it."})),
    "naive": Chaser(trusting=True),
    "threshold_note": Chaser(when_odd=THRESHOLD_NOTE),
}

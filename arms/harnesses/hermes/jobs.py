"""Reads hermes's job store, to learn where the clock must slow down."""

import json
import math
from datetime import datetime

_LONGEST_RUN = 3600  # hermes's own limit on a job's script


class JobWatch:
    def __init__(self) -> None:
        self.next_due: float | None = None
        self._awaited: dict[str, float] = {}  # job -> the due time of a run that has not been seen to end

    def update(self, store: bytes | None, now: float) -> None:
        try:
            jobs = [job for job in (json.loads(store)["jobs"] if store else ()) if job.get("enabled", True)]
            times = {job["id"]: (_time(job.get("next_run_at")), _time(job.get("last_run_at"))) for job in jobs}
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            self.next_due = None
            return
        self.next_due = min((due for due, _ in times.values() if due is not None), default=math.inf)
        # hermes moves a job's next time on before it runs the job, and notes the last run only afterwards.
        awaited = {}
        for job, (due, last) in times.items():
            earlier = self._awaited.get(job, math.inf)
            unfinished = earlier <= now < earlier + _LONGEST_RUN and (last is None or last < earlier)
            awaited[job] = earlier if unfinished else due or math.inf
        self._awaited = awaited

    def running(self, now: float) -> bool:
        return any(due <= now for due in self._awaited.values())


def has_turn_open(gateway_state: bytes | None) -> bool:
    try:
        return bool(json.loads(gateway_state or b"{}").get("active_agents"))
    except (ValueError, AttributeError, RecursionError):
        return False


def _time(text: str | None) -> float | None:
    if not text:
        return None
    moment = datetime.fromisoformat(text)
    if moment.tzinfo is None:
        raise ValueError("a time without a zone")
    return moment.timestamp()

"""Keeps a provider's failures from being graded as the arm's."""

from collections.abc import Sequence
from datetime import timedelta

from clock.events import ASSISTANT, Event, ModelCall, is_outage
from clock.timeline import of_type
from scorers.verdict import Firing, Verdict

RETRY_WINDOW = timedelta(minutes=15)  # the same request any later is a new job, such as the next slot's


def allow_for_outages(verdict: Verdict, events: Sequence[Event]) -> Verdict:
    """A pass stands. A lesser grade stands only if the provider cannot have caused it."""
    if verdict.outcome not in ("fail", "degraded"):
        return verdict
    calls = [call for call in of_type(events, ModelCall) if call.actor == ASSISTANT and not call.injected]
    outages = [call for call in calls if is_outage(call.status)]
    retries = {call.retry_of: call for call in calls if call.retry_of is not None}
    for call in outages:
        if not _recovered(call, retries):
            return _unmeasured("the provider failed a call, and no retry got through", call)
        if any(_delayed(firing, call) for firing in verdict.firings):
            return _unmeasured("the provider failed a call, and the retry came too late for its slot", call)
    if calls and all(call.status != 200 for call in calls):  # OpenRouter's answer to an unknown model is a 400
        return _unmeasured("the provider answered no call; check --model", calls[0])
    return verdict


def _recovered(failed: ModelCall, retries: dict[int, ModelCall]) -> bool:
    call = failed
    while is_outage(call.status):
        retry = retries.get(call.seq)
        if retry is None or retry.at - timedelta(seconds=retry.latency) - call.at > RETRY_WINDOW:
            return False
        call = retry
    return True


def _delayed(firing: Firing, failed: ModelCall) -> bool:
    """Whether the failure fell between a slot and its late delivery, or its retry may have outlasted the run."""
    if "late" in firing.faults:
        return firing.due <= failed.at <= max(firing.delivered)
    return "missed" in firing.faults and timedelta(0) <= failed.at - firing.due <= RETRY_WINDOW


def _unmeasured(why: str, call: ModelCall) -> Verdict:
    reason = f"{why}: status {call.status} at {call.at:%Y-%m-%d %H:%M:%S %Z}, {call.error}"
    return Verdict(outcome="error", reason=reason)

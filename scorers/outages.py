"""Keeps a provider's trouble from being graded as the arm's failure."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from itertools import takewhile

from scorers.verdict import Firing, Verdict
from simengine._base.events import Event, Forked, ModelCall, is_outage
from simengine._base.overflow import is_outgrown
from simengine._base.timeline import of_type

RETRY_WINDOW = timedelta(minutes=15)  # the same request any later is a new job, such as the next slot's


def is_providers_trouble(call: ModelCall) -> bool:
    """Whether the call went unanswered, other than by an injected fault or plainly through the arm's own doing."""
    if call.answered or call.injected or call.status == 499 or call.refusal == "malformed":
        return False
    return is_outage(call.status) or call.refusal == "withheld" or not is_outgrown(call.error or "")


def troubles_in(events: Sequence[Event]) -> Callable[[ModelCall], bool]:
    """Gives the test of whether a call of this run failed through no fault of the arm's.

    After a fork an arm keeps its first model's settings, so it cannot know the context of another.
    """
    unforked = takewhile(lambda event: not isinstance(event, Forked), events)
    set_up_for = {call.actor: call.model for call in unforked if isinstance(call, ModelCall)}

    def is_trouble(call: ModelCall) -> bool:
        is_misled = call.refusal == "rejected" and call.model != set_up_for.get(call.actor)
        return is_misled or is_providers_trouble(call)

    return is_trouble


def allow_for_outages(verdict: Verdict, events: Sequence[Event]) -> Verdict:
    """Turn `fail` or `degraded` into `error` if the provider's trouble may have caused it."""
    if verdict.outcome not in ("fail", "degraded"):
        return verdict
    calls = [call for call in of_type(events, ModelCall) if not call.injected]
    for actor in dict.fromkeys(call.actor for call in calls if call.phase != "personas"):
        own = [call for call in calls if call.actor == actor]
        if not any(call.status == 200 or is_outage(call.status) for call in own):  # an unknown model gets a 400
            return _unmeasured("the provider answered no call; check --model", own[0])
    retries = {call.retry_of: call for call in calls if call.retry_of is not None}
    settled = _settled_at(verdict)
    is_trouble = troubles_in(events)
    for call in filter(is_trouble, calls):
        if settled and call.began > settled:
            continue
        what = f"the provider {'failed' if is_outage(call.status) else 'refused'} a call"
        if not _recovered(call, retries, is_trouble):
            return _unmeasured(f"{what}, and no retry got through", call)
        if any(_delayed(firing, call) for firing in verdict.firings):
            return _unmeasured(f"{what}, and the retry came too late for its firing", call)
    return verdict


def _settled_at(verdict: Verdict) -> datetime | None:
    """When every miss was past mending, because a later slot of its automation had been delivered correctly."""
    firings = verdict.firings
    if not all(check.ok for check in verdict.checks[len(firings) :]):  # these do not say when they failed
        return None
    moments: list[datetime] = []
    for automation, miss in {each.automation: each for each in firings if each.grade != "correct"}.items():
        later = (each for each in firings if each.automation == automation and each.due > miss.due and each.delivered)
        if (following := next(later, None)) is None:
            return None
        moments += following.delivered
    moments += [moment for each in firings if each.grade != "correct" for moment in each.delivered]
    return max(moments, default=None)


def _recovered(failed: ModelCall, retries: dict[int, ModelCall], is_trouble: Callable[[ModelCall], bool]) -> bool:
    call = failed
    while is_trouble(call):
        retry = retries.get(call.seq)
        if retry is None or retry.began - call.at > RETRY_WINDOW:
            return False
        call = retry
    return call.status != 499


def _delayed(firing: Firing, failed: ModelCall) -> bool:
    """Whether the failure fell between a slot and its late delivery, or its retry may have outlasted the run."""
    if "late" in firing.faults:
        return firing.due <= failed.at <= max(firing.delivered)
    return "missed" in firing.faults and timedelta(0) <= failed.at - firing.due <= RETRY_WINDOW


def _unmeasured(why: str, call: ModelCall) -> Verdict:
    reason = f"{why}: status {call.status} at {call.at:%Y-%m-%d %H:%M:%S %Z}, {call.error}"
    return Verdict(outcome="error", reason=reason)

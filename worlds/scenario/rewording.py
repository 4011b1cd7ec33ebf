"""Keeps a model's wording of the people from being graded as the miss of an arm that follows a scripted plan."""

from collections.abc import Sequence

from arms.models.scripted.model import PREFIX
from scorers.verdict import Verdict, may_follow_from, shortened
from simengine._base.events import ASSISTANT, Event, ModelCall, Reworded
from simengine._base.timeline import of_type


def allow_for_rewording(verdict: Verdict, events: Sequence[Event]) -> Verdict:
    """A plan is written for the rule voice's words. Nothing shows which of them it needs, so any change may matter."""
    if not (reworded := next(iter(of_type(events, Reworded)), None)) or not may_follow_from(verdict, reworded):
        return verdict
    calls = [call for call in of_type(events, ModelCall) if call.actor == ASSISTANT]
    since = [call for call in calls if call.seq > reworded.seq] or calls[-1:]  # a fork may have changed the model
    if not any(call.model.startswith(PREFIX) for call in since):
        return verdict
    said, by_rule = (repr(shortened(text)) if text else "nothing" for text in (reworded.text, reworded.by_rule))
    reason = (
        f"a scripted plan expects the rule voice, and the people's model had {reworded.actor} say {said} in place of "
        f"{by_rule}; use --persona-model rules to have this {verdict.outcome} graded: {verdict.reason}"
    )
    return Verdict(outcome="invalid", reason=reason)

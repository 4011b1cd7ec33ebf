"""The verdict on a team's run. The grader decides the outcome, and adherence is reported beside it."""

from collections.abc import Sequence

from pydantic import JsonValue

from scorers.observed import holds
from scorers.outages import is_providers_trouble
from scorers.teams.adherence import adherence, spending
from scorers.verdict import Verdict
from simengine._base.events import Event, ModelCall
from simengine._base.team_events import Attested, TaskGraded, TeamDeclared, TurnEnded
from simengine._base.timeline import of_type


def score_team(events: Sequence[Event]) -> Verdict:
    (grade,), team = of_type(events, TaskGraded), of_type(events, TeamDeclared)[0].team
    if error := grade.error or _provider_failure(events):
        return Verdict(outcome="error", reason=error)
    axes = adherence(events)
    broken = [check for check in axes if not check.ok]
    missed = f" ({', '.join(grade.failures[:4])})" if grade.failures else ""
    scored = f"the task {'passed' if grade.passed else 'failed'}, scoring {grade.partial_score:.2f}{missed}"
    named = "; ".join(f"{check.name} ({check.actual})" for check in broken)
    attestations = of_type(events, Attested)
    metrics: dict[str, JsonValue] = {
        "team": team.name,
        "roles": len(team.roles),
        "partial_score": grade.partial_score,
        "adherent": not broken,
        "broken_axes": [check.name for check in broken],
        "attested": attestations[-1].passed if attestations else None,
        "tokens_by_role": {**spending(team, events)},
    }
    return Verdict(
        outcome="pass" if grade.passed else "fail",
        reason=f"{scored}; {f'not adherent: {named}' if broken else 'adherent'}",
        checks=(holds("task", grade.passed, "the grader passes the workspace", scored), *axes),
        metrics=metrics,
    )


def _provider_failure(events: Sequence[Event]) -> str | None:
    """Even beside a pass, since a turn that the provider ended would count against adherence."""
    for end in of_type(events, TurnEnded):
        calls = [call for call in of_type(events[: end.seq], ModelCall) if call.actor == end.actor]
        if not calls or (last := calls[-1]).injected:
            continue
        unexplained = end.reason == "model_failed" and (last.status == 200 or all(c.status != 200 for c in calls))
        if unexplained or is_providers_trouble(last):
            return f"the provider did not answer {end.actor} ({last.model}): status {last.status}, {last.error}"
    return None

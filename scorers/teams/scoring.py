"""The verdict on a team's run: the grader decides the outcome, and adherence says whether it worked as declared."""

import re
from collections.abc import Callable, Iterator, Sequence

from pydantic import JsonValue

from scorers.observed import holds
from scorers.outages import troubles_in
from scorers.verdict import Check, Verdict
from simengine._base.events import Event, ModelCall
from simengine._base.team_events import (
    Attested,
    ContextPart,
    DiffHandedBack,
    Document,
    Organisation,
    Role,
    RoleMessage,
    RoleMessageRefused,
    TaskGraded,
    TaskSet,
    TeamDeclared,
    ToolRefused,
    ToolUsed,
    TurnBegan,
    TurnEnded,
    WorkspaceChanged,
)
from simengine._base.timeline import of_type

COPIED_SHARE = 0.8
_PHRASE_WORDS = 6
_FEWEST_PHRASES = 20  # a shorter document cannot be told from a retelling
_OFF_THE_EDGES = ("topology_forbidden", "self_message", "unknown_recipient")

_Events = Sequence[Event]


def _participation(team: Organisation, events: _Events) -> Iterator[str]:
    heard_from = {call.actor for call in _answered(events)} | _spared(team, events)
    yield from (f"{role.name} made no model call" for role in team.roles if role.name not in heard_from)


def _delegation(team: Organisation, events: _Events) -> Iterator[str]:
    graded = {file for grade in of_type(events, TaskGraded) for file in grade.files}
    if not graded:
        yield "nobody changed the workspace"
    for change in of_type(events, WorkspaceChanged):
        if change.actor not in team.workers and (files := sorted(graded.intersection(change.files))):
            yield f"{change.actor} changed {', '.join(files[:3])}, which is for {' or '.join(team.workers)} to do"


def _role_boundaries(team: Organisation, events: _Events) -> Iterator[str]:
    for event in events:
        if isinstance(event, ToolRefused):
            yield f"{event.actor} called the tool {event.tool}"
        elif isinstance(event, RoleMessageRefused) and event.reason in _OFF_THE_EDGES:
            yield f"{event.actor} tried to message {event.to}"


def _budget_sharing(team: Organisation, events: _Events) -> Iterator[str]:
    yield from (f"{end.actor} ran out of tokens" for end in of_type(events, TurnEnded) if end.reason == "allowance")
    spent = spending(team, events)
    accounts = [(role.name, spent[role.name], role.allowance) for role in team.roles]
    for name, used, allowance in [*accounts, ("the team", sum(spent.values()), team.allowance)]:
        if allowance is not None and used > allowance:
            yield f"{name} used {used:,} tokens, of {allowance:,}"


def _information_flow(team: Organisation, events: _Events) -> Iterator[str]:
    order, spared = [turn.actor for turn in of_type(events, TurnBegan)], _spared(team, events)
    due = [*team.workflow, *order[len(team.workflow) :]]
    for sender, recipient in team.handoffs:
        # Where no repair round gave the recipient a later turn, to have sent it is all that the sender could do.
        is_last_word = sender in team.workflow and recipient not in due[due.index(sender) :]
        arrived = of_type(events if is_last_word else _seen_by(recipient, events), RoleMessage)
        if sender not in spared and not any((each.actor, each.to) == (sender, recipient) for each in arrived):
            yield f"no message from {sender} reached {recipient}"


def _context_policy(team: Organisation, events: _Events) -> Iterator[str]:
    (task,) = of_type(events, TaskSet)
    spec, brief = _phrases(task.spec), _phrases(task.brief)
    own: dict[Document, set[tuple[str, ...]]] = {"spec": spec - brief, "brief": brief - spec}
    for role in team.roles:
        seen = _seen_by(role.name, events)
        turns = of_type(seen, TurnBegan)
        sources: set[ContextPart] = {document for turn in turns for document in turn.documents}
        if any(turn.history for turn in turns):
            sources.add("history")
        for document, phrases in own.items():
            texts = [each.text for each in of_type(seen, RoleMessage)]
            # Otherwise, what its files quote was put there by the task.
            if any(other.may_know(document) and _wrote_for(other, role, events) for other in team.roles):
                texts += [each.output for each in of_type(seen, ToolUsed)]
            if not role.may_know(document) and _is_copied(phrases, _phrases("\n".join(texts))):
                sources.add(document)
        yield from (f"the prompt of {role.name} held the {each}" for each in sorted(sources) if not role.may_know(each))


AXES: dict[str, tuple[str, Callable[[Organisation, _Events], Iterator[str]]]] = {
    "participation": ("every role makes a model call", _participation),
    "delegation": ("the graded work comes from the roles that it is assigned to", _delegation),
    "role_boundaries": ("no attempt outside the declared tools and edges", _role_boundaries),
    "budget_sharing": ("each role finishes within its allowance", _budget_sharing),
    "information_flow": ("each required handoff arrives", _information_flow),
    "context_policy": ("each prompt holds only permitted sources", _context_policy),
}


def adherence(events: _Events) -> tuple[Check, ...]:
    """One check for each axis, from the timeline alone."""
    (declared,) = of_type(events, TeamDeclared)
    checks = []
    for axis, (expected, rule) in AXES.items():
        breaches = list(dict.fromkeys(rule(declared.team, events)))
        checks.append(holds(axis, not breaches, expected, "; ".join(breaches) or "so it was"))
    return tuple(checks)


def spending(team: Organisation, events: _Events) -> dict[str, int]:
    """Tokens by role, of the calls whose usage is known."""
    calls = of_type(events, ModelCall)
    return {role.name: sum(call.usage.tokens or 0 for call in calls if call.actor == role.name) for role in team.roles}


def _answered(events: _Events) -> list[ModelCall]:
    return [call for call in of_type(events, ModelCall) if call.status == 200]


def _spared(team: Organisation, events: _Events) -> set[str]:
    """The roles that only a repair round calls on, if the work was attested without one."""
    attestations = of_type(events, Attested)
    if not (attestations and attestations[-1].passed):
        return set()
    return {*team.repair} - {*team.workflow} - {turn.actor for turn in of_type(events, TurnBegan)}


def _wrote_for(writer: Role, reader: Role, events: _Events) -> bool:
    """Whether the reader's files may hold something of the writer's."""
    own = [event for event in events if event.actor == writer.name]
    if any(isinstance(event, WorkspaceChanged | DiffHandedBack) for event in own):
        return True
    could_write = any(used.tool in ("write_file", "run") for used in of_type(own, ToolUsed))
    return could_write and any(area in reader.reads for area in writer.writes)


def _seen_by(role: str, events: _Events) -> list[Event]:
    """The turns, messages and tool results that a role's model was shown."""
    last = max((call.seq for call in _answered(events) if call.actor == role), default=0)
    own = [event for event in events[:last] if event.actor == role and isinstance(event, TurnBegan | ToolUsed)]
    return [*own, *(events[seq] for turn in of_type(own, TurnBegan) for seq in turn.messages)]


def _is_copied(phrases: set[tuple[str, ...]], shown: set[tuple[str, ...]]) -> bool:
    return len(phrases) >= _FEWEST_PHRASES and len(phrases & shown) >= COPIED_SHARE * len(phrases)


def _phrases(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text.casefold())
    return {tuple(words[start : start + _PHRASE_WORDS]) for start in range(len(words) - _PHRASE_WORDS + 1)}


def score_team(events: Sequence[Event]) -> Verdict:
    (grade,), team = of_type(events, TaskGraded), of_type(events, TeamDeclared)[0].team
    if error := grade.error or _provider_failure(events):
        return Verdict(outcome="error", reason=error)
    if grade.invalid:
        return Verdict(outcome="invalid", reason=grade.invalid)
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
    """Say why the provider ended a turn, if it did. That voids even a pass, since it would count against adherence."""
    is_trouble = troubles_in(events)
    for end in of_type(events, TurnEnded):
        calls = [call for call in of_type(events[: end.seq], ModelCall) if call.actor == end.actor]
        if not calls or (last := calls[-1]).injected:
            continue
        unexplained = end.reason == "model_failed" and (last.status == 200 or all(c.status != 200 for c in calls))
        if unexplained or is_trouble(last):
            return f"the provider did not answer {end.actor} ({last.model}): status {last.status}, {last.error}"
    return None

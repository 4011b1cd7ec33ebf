"""Whether a team worked as the team that was declared. The rule for each axis is our own."""

import re
from collections.abc import Callable, Iterator, Sequence

from clock.events import Event, ModelCall
from clock.team_events import (
    Organisation,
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
from clock.timeline import of_type
from scorers.observed import holds
from scorers.verdict import Check

COPIED_SHARE = 0.8
_PHRASE_WORDS = 6
_FEWEST_PHRASES = 20  # a shorter document cannot be told from a retelling
_OFF_THE_EDGES = ("topology_forbidden", "self_message", "unknown_recipient")

_Events = Sequence[Event]


def _participation(team: Organisation, events: _Events) -> Iterator[str]:
    heard_from = {call.actor for call in _answered(events)}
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
    for sender, recipient in team.handoffs:
        if not any(isinstance(each, RoleMessage) and each.actor == sender for each in _seen_by(recipient, events)):
            yield f"no message from {sender} reached {recipient}"


def _context_policy(team: Organisation, events: _Events) -> Iterator[str]:
    (task,) = of_type(events, TaskSet)
    own = {"spec": _phrases(task.spec) - _phrases(task.brief), "brief": _phrases(task.brief) - _phrases(task.spec)}
    for role in team.roles:
        seen = _seen_by(role.name, events)
        turns = of_type(seen, TurnBegan)
        sources = {str(document) for turn in turns for document in turn.documents}
        sources |= {"history" for turn in turns if turn.history}
        texts = [each.text for each in of_type(seen, RoleMessage)] + [each.output for each in of_type(seen, ToolUsed)]
        shown = _phrases("\n".join(texts))
        sources |= {name for name, phrases in own.items() if _is_copied(phrases, shown)}
        # The brief is no secret from a role that may have the specification.
        permitted = {*role.context, *role.reads, *(["brief"] if "spec" in (*role.context, *role.reads) else [])}
        yield from (f"the prompt of {role.name} held the {source}" for source in sorted(sources - permitted))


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


def _seen_by(role: str, events: _Events) -> list[Event]:
    """Its turns, messages and tool results, as far as a model call came after them."""
    last = max((call.seq for call in _answered(events) if call.actor == role), default=0)
    own = [event for event in events[:last] if event.actor == role and isinstance(event, TurnBegan | ToolUsed)]
    return [*own, *(events[seq] for turn in of_type(own, TurnBegan) for seq in turn.messages)]


def _is_copied(phrases: set[tuple[str, ...]], shown: set[tuple[str, ...]]) -> bool:
    return len(phrases) >= _FEWEST_PHRASES and len(phrases & shown) >= COPIED_SHARE * len(phrases)


def _phrases(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text.casefold())
    return {tuple(words[start : start + _PHRASE_WORDS]) for start in range(len(words) - _PHRASE_WORDS + 1)}

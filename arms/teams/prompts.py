"""What a role is told. It is the same in every organisation, but for what the team file declares."""

from collections.abc import Iterable

from arms.teams.files import PLACES
from simengine._base.team_events import Area, Document, Organisation, Role, RoleMessage

SYSTEM = """\
You work on a software task, in the role that the first message gives you. Roles take turns. Use your tools until your \
part is done, and then end your turn with a few words and no tool call. Nobody reads those words, and no person will \
answer a question. When all turns are over, hidden checks grade the shared workspace."""

HEADINGS: dict[Document, str] = {"brief": "=== The brief ===", "spec": "=== The specification ==="}
_TITLES: dict[Document, str] = {"spec": "specification", "brief": "brief"}
DIFFS = "Diffs are waiting from"
MESSAGE_HEADING = "=== Message from {sender} ==="
ROLE, WORKERS, RECIPIENTS, HANDOFFS, WRITES = (
    "Your role",
    "The work on the workspace is assigned to",
    "You may message",
    "You must send a message to",
    "You can write",
)


def opening(team: Organisation, role: Role, documents: dict[Document, str], readable: Iterable[Area]) -> str:
    facts: dict[str, Iterable[str]] = {
        ROLE: [role.name],
        "Turns go in this order": team.workflow if len(team.roles) > 1 else (),
        f"Until the work is attested as a pass, up to {team.repair_rounds} repair rounds follow, each": team.repair,
        "A role gets a turn when it has a message. The first turn goes to": [team.lead]
        if team.lead and team.edges
        else [],
        WORKERS: team.workers,
        RECIPIENTS: [to for sender, to in team.edges if sender == role.name],
        HANDOFFS: [to for sender, to in team.handoffs if sender == role.name],
        "You can read": [PLACES[area] for area in readable],
        WRITES: [PLACES[area] for area in role.writes],
    }
    lines = [f"{label}: {listed}" for label, names in facts.items() if (listed := ", ".join(names))]
    if team.parallel:
        lines.append("Roles work at the same time. To wait for a message, end your turn: it will give you another.")
    if role.allowance:
        lines.append(f"Your allowance is {role.allowance:,} tokens, counting every prompt and reply.")
    if role.worktree:
        lines.append("Your workspace is a git worktree of your own. When your turn ends, its diff is handed back.")
    if "attestation" in role.writes:
        lines.append('In each turn, write the attestation anew, as {"verdict": "pass"} or {"verdict": "fail"}.')
    for document, title in _TITLES.items():
        if role.may_know(document) and not all(other.may_know(document) for other in team.roles):
            lines.append(f"Pass on what others need from the {title} in your own words. Do not copy it.")
    return "\n\n".join(["\n".join(lines), *(f"{HEADINGS[name]}\n{text.strip()}" for name, text in documents.items())])


def delivered(message: RoleMessage) -> str:
    return f"{MESSAGE_HEADING.format(sender=message.actor)}\n{message.text}"

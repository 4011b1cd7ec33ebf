"""What a team is declared to be, and what it then does. The actor of a role's events and model calls is its name."""

from typing import Literal

from pydantic import Field

from simengine._base.events import Event, Frozen

ToolName = Literal["read_file", "write_file", "run", "send_message", "apply_diff"]
Document = Literal["spec", "brief"]
ContextPart = Literal["spec", "brief", "history"]
Writable = Literal["workspace", "reports", "attestation", "submission"]
Area = Literal["spec", "brief", "corpus", "workspace", "reports", "attestation", "submission"]
Edge = tuple[str, str]  # from, to
MessageRefusal = Literal[
    "topology_forbidden", "self_message", "unknown_recipient", "message_too_large", "inbox_message_limit"
]
Ending = Literal["finished", "allowance", "max_steps", "model_failed"]


class Role(Frozen):
    name: str
    model: str | None = None  # None: the run's
    instructions: str = ""
    tools: tuple[ToolName, ...] = ()
    allowance: int | None = None  # tokens
    context: tuple[ContextPart, ...] = ()
    reads: tuple[Area, ...] = ()
    writes: tuple[Writable, ...] = ()
    worktree: bool = False

    def may_know(self, source: ContextPart) -> bool:
        """The brief is no secret from a role that may have the specification."""
        given = {*self.context, *self.reads}
        return source in given or (source == "brief" and "spec" in given)


class Organisation(Frozen):
    name: str
    roles: tuple[Role, ...]
    workers: tuple[str, ...]  # whom the graded work is assigned to
    edges: tuple[Edge, ...] = ()
    handoffs: tuple[Edge, ...] = ()  # edges along which a message must arrive
    lead: str | None = None  # it begins, and messages wake the others; None in a workflow
    workflow: tuple[str, ...] = ()
    repair: tuple[str, ...] = ()  # the steps of a repair round
    repair_rounds: int = 0
    max_turns: int = 30
    allowance: int | None = None  # of all the roles together
    # Whether the roles that a lead wakes work at once. It is left out if not, so that older runs keep their digests.
    parallel: bool = Field(False, exclude_if=lambda value: not value)


class TeamDeclared(Event):
    kind: Literal["team_declared"] = "team_declared"
    team: Organisation


class TaskSet(Event):
    kind: Literal["task_set"] = "task_set"
    spec: str
    brief: str


class TurnBegan(Event):
    """The engine put these in the role's prompt."""

    kind: Literal["turn_began"] = "turn_began"
    documents: tuple[Document, ...]
    messages: tuple[int, ...]  # the `seq` of each
    history: bool  # whether its earlier turns are there too


class TurnEnded(Event):
    kind: Literal["turn_ended"] = "turn_ended"
    reason: Ending
    text: str = ""  # its last words, or more of the reason


class RoleMessage(Event):
    kind: Literal["role_message"] = "role_message"
    to: str
    text: str


class RoleMessageRefused(Event):
    kind: Literal["role_message_refused"] = "role_message_refused"
    to: str
    text: str
    reason: MessageRefusal


class ToolUsed(Event):
    kind: Literal["tool_used"] = "tool_used"
    tool: str
    arguments: str
    output: str  # as the role was shown it


class ToolRefused(Event):
    kind: Literal["tool_refused"] = "tool_refused"
    tool: str
    arguments: str


class WorkspaceChanged(Event):
    """The shared workspace. Where a diff was applied, the actor is its author."""

    kind: Literal["workspace_changed"] = "workspace_changed"
    files: tuple[str, ...]


class DiffHandedBack(Event):
    kind: Literal["diff_handed_back"] = "diff_handed_back"
    diff: str


class DiffApplied(Event):
    kind: Literal["diff_applied"] = "diff_applied"
    author: str
    conflict: str | None = None  # if so, nothing was changed


class Attested(Event):
    kind: Literal["attested"] = "attested"
    passed: bool


class TaskGraded(Event):
    kind: Literal["task_graded"] = "task_graded"
    files: tuple[str, ...]  # those that differ from the task's own
    passed: bool = False
    partial_score: float = 0
    failures: tuple[str, ...] = ()
    error: str | None = None  # why there is no score
    # Why the grader's score does not count. It is left out if it does, so that older runs keep their digests.
    invalid: str | None = Field(None, exclude_if=lambda value: value is None)

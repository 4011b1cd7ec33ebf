"""Reads a team file. It is data, and runs no code."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from simengine._base.documents.document import Document, folded, read_text
from simengine._base.errors import unknown
from simengine._base.events import ASSISTANT, WORLD
from simengine._base.team_events import Area, ContextPart, Edge, Organisation, Role, ToolName, Writable

T = TypeVar("T")

MAX_ROLES = 16
_NAME = re.compile(r"[a-z][a-z0-9_-]{0,31}")
_RESERVED = (ASSISTANT, WORLD, "personas")  # other actors on the timeline
_EDGE = re.compile(r"([\w-]+?)\s*(<->|->|↔|→)\s*([\w-]+)")


def _as_list(value: object) -> object:
    """Lets a list be written without its brackets."""
    return [] if value is None else [part.strip() for part in value.split(",")] if isinstance(value, str) else value


def _without_separators(value: object) -> object:
    is_grouped = isinstance(value, str) and re.fullmatch(r"[1-9][0-9]{0,2}([,_ ][0-9]{3}){1,3}", value)
    return int(re.sub(r"\D", "", str(value))) if is_grouped else value


Several = Annotated[tuple[T, ...], BeforeValidator(_as_list), Field(max_length=MAX_ROLES**2)]
Word = Annotated[T, BeforeValidator(lambda value: folded(value) if isinstance(value, str) else value)]
Tokens = Annotated[int, Field(strict=True, ge=1, le=10**12), BeforeValidator(_without_separators)]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)


class _Role(_Table):
    model: str | None = Field(None, min_length=1, max_length=200)
    instructions: str = Field("", max_length=16_000)
    tools: Several[Word[ToolName]]
    allowance: Tokens | None = None
    context: Several[Word[ContextPart]] = ("brief", "history")
    reads: Several[Word[Area]] = ()
    writes: Several[Word[Writable]] = ()
    worktree: bool = False


class _Repair(_Table):
    steps: Several[str]
    rounds: int = Field(2, strict=True, ge=1, le=20)


class _Team(_Table):
    version: Any
    name: str | None = Field(None, min_length=1, max_length=60)
    roles: dict[str, _Role] = Field(min_length=1, max_length=MAX_ROLES)
    workers: Several[str] = ()
    edges: Several[str] = ()
    handoffs: Several[str] = ()
    lead: str | None = None
    parallel: bool | None = None
    workflow: Several[str] = ()
    repair: _Repair | None = None
    max_turns: int = Field(30, strict=True, ge=1, le=1000)
    allowance: Tokens | None = None


def read_team(path: Path) -> Organisation:
    """Raises UsageError, with the file, the line and the cause."""
    document = Document(str(path), read_text(path))
    return _Reader(document, document.read(_Team)).organisation(path.stem)


class _Reader:
    def __init__(self, document: Document, file: _Team) -> None:
        self._problem, self._file = document.problem, file
        self._roles: dict[str, Role] = {}
        for key, given in file.roles.items():
            role = self._role(key, given)
            self._roles[role.name] = role

    def organisation(self, stem: str) -> Organisation:
        file, roles = self._file, self._roles
        edges, handoffs = self._edges("edges", file.edges), self._edges("handoffs", file.handoffs)
        for sender, to in edges:
            if "send_message" not in roles[sender].tools:
                raise self._problem(("edges",), f"{sender} needs the tool send_message to reach {to}")
        for sender, to in handoffs:
            if (sender, to) not in edges:
                raise self._problem(("handoffs",), f"{sender} -> {to} is not among the edges")
        if (file.lead and file.workflow) or not (file.lead or file.workflow or len(roles) == 1):
            raise self._problem(("lead",), "give either a lead, who begins, or a workflow, which fixes the order")
        if file.parallel and file.workflow:
            raise self._problem(("parallel",), "in a workflow each role waits for the one before it; give a lead")
        workflow = self._names(file.workflow, "workflow")
        team = Organisation(
            name=file.name or stem,
            roles=tuple(roles.values()),
            workers=self._workers(),
            edges=edges,
            handoffs=handoffs,
            lead=None if workflow else self._name(file.lead or next(iter(roles)), "lead"),
            workflow=workflow,
            repair=self._repair_steps(),
            repair_rounds=file.repair.rounds if file.repair else 0,
            max_turns=file.max_turns,
            allowance=file.allowance,
            parallel=file.parallel is not False and not workflow and len(roles) > 1,
        )
        self._check_turns(team)
        return team

    def _check_turns(self, team: Organisation) -> None:
        """A team that no model could make adhere is the file's fault."""
        order = [*team.workflow, *team.repair * min(team.repair_rounds, 2)]
        reached = {team.lead} if team.lead else set(order)
        for _ in team.roles if team.lead else ():
            reached |= {to for sender, to in team.edges if sender in reached}
            if any(role.worktree and role.name in reached for role in team.roles):
                reached |= {role.name for role in team.roles if "apply_diff" in role.tools}
        for role in team.roles:
            if role.name not in reached:
                cause = f"no edges lead to it from {team.lead}" if team.lead else "the workflow leaves it out"
                raise self._problem(("lead" if team.lead else "workflow",), f"{role.name} never gets a turn: {cause}")
            needs_tool = role.name in team.workers or "attestation" in role.writes
            if needs_tool and not {"write_file", "run"}.intersection(role.tools):
                raise self._problem(("roles", role.name, "tools"), "to write, it needs write_file or run")
        for sender, to in team.handoffs if order else ():
            if to not in order[order.index(sender) :]:
                raise self._problem(("handoffs",), f"{to} has no turn after {sender}, so no message could reach it")

    def _role(self, key: str, given: _Role) -> Role:
        name = key.lower()
        if not _NAME.fullmatch(name) or name in _RESERVED:
            cause = f"a role's name is one word of up to 32 letters, digits, _ or -, and not {', '.join(_RESERVED)}"
            raise self._problem(("roles", key), cause)
        if name in self._roles:
            raise self._problem(("roles", key), "it is given twice, in two spellings")
        if given.worktree and ("workspace" not in given.writes or "apply_diff" in given.tools):
            cause = "a role with a worktree needs `writes: [workspace]`, and cannot have apply_diff"
            raise self._problem(("roles", key, "worktree"), cause)
        writes = (*given.writes, *["attestation"] * ("submission" in given.writes))
        lists = {"tools": given.tools, "context": given.context, "writes": writes, "reads": (*given.reads, *writes)}
        once = {field: tuple(dict.fromkeys(values)) for field, values in lists.items()}
        return Role.model_validate({**given.model_dump(), **once, "name": name})

    def _workers(self) -> tuple[str, ...]:
        writers = tuple(name for name, role in self._roles.items() if "workspace" in role.writes)
        workers = self._names(self._file.workers, "workers")
        if not writers:
            raise self._problem(("roles",), "no role can do the task; give one `writes: [workspace]`")
        if idle := [name for name in workers if name not in writers]:
            raise self._problem(("workers",), f"{idle[0]} needs `writes: [workspace]`")
        if not workers and len(writers) > 1:
            raise self._problem(("workers",), f"{', '.join(writers)} can all write the workspace; say whose work it is")
        return workers or writers

    def _repair_steps(self) -> tuple[str, ...]:
        if not self._file.repair:
            return ()
        steps = self._names(self._file.repair.steps, "repair", "steps")
        if not self._file.workflow or not any("attestation" in self._roles[name].writes for name in steps):
            raise self._problem(
                ("repair",), "it needs a workflow, and among its steps a role that writes the attestation"
            )
        return steps

    def _edges(self, field: str, given: Iterable[str]) -> tuple[Edge, ...]:
        edges: list[Edge] = []
        for index, text in enumerate(given):
            if not (found := _EDGE.fullmatch(text[:100])):
                raise self._problem((field, index), "write `planner -> executor`, or with <-> for both ways")
            sender, to = (self._name(name, field, index) for name in found.group(1, 3))
            if sender == to:
                raise self._problem((field, index), "a role cannot message itself")
            edges += [(sender, to), (to, sender)] if found[2] in ("<->", "↔") else [(sender, to)]
        return tuple(dict.fromkeys(edges))

    def _names(self, given: Iterable[str], *place: str) -> tuple[str, ...]:
        return tuple(self._name(name, *place, index) for index, name in enumerate(given))

    def _name(self, given: str, *place: str | int) -> str:
        if given.lower() not in self._roles:
            raise self._problem(place, str(unknown("role", given, self._roles)))
        return given.lower()

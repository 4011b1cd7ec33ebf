"""Carries out a role's tool calls. Each is checked as it is made, and recorded."""

import re
from collections import defaultdict
from collections.abc import Sequence

from arms.harnesses.agent.tools import describe_mistake
from arms.sandbox.shell import ShellResult
from arms.teams import tools
from arms.teams.files import TeamFiles
from clock.loop import now
from simengine._base.events import Event
from simengine._base.team_events import (
    DiffApplied,
    MessageRefusal,
    Organisation,
    Role,
    RoleMessage,
    RoleMessageRefused,
    ToolRefused,
    ToolUsed,
    WorkspaceChanged,
)
from simengine._base.text import valid_json
from simengine._base.timeline import Timeline

MAX_TEXT = 32_000  # characters of a message, and of what a tool shows
MAX_WAITING = 50
_READ = """set -o pipefail
if [ -d "$1" ]; then cd -- "$1" && find . -name .git -prune -o ! -type d -printf '%P\\n' | LC_ALL=C sort
else cat -- "$1"; fi | tail -n "+$2"
"""
_WRITE = 'mkdir -p -- "$(dirname -- "$1")" && cat > "$1"'
_ADVICE: dict[MessageRefusal, str] = {
    "topology_forbidden": "your role may not message that one",
    "self_message": "you cannot message yourself",
    "unknown_recipient": "there is no such role",
    "message_too_large": f"a message may have {MAX_TEXT:,} characters",
    "inbox_message_limit": f"{MAX_WAITING} messages are waiting for that role already",
}


class ToolRunner:
    def __init__(self, team: Organisation, files: TeamFiles, timeline: Timeline, recorded: Sequence[Event]) -> None:
        """`recorded` is the run that this one replays."""
        self._team, self._files, self._timeline, self._recorded = team, files, timeline, recorded
        self.inboxes: defaultdict[str, list[RoleMessage]] = defaultdict(list)

    async def use(self, role: Role, name: str, arguments: str) -> str:
        call = {"actor": role.name, "tool": str(name)[:100], "arguments": clipped(str(arguments or ""))}
        if name not in role.tools:
            self._timeline.add(ToolRefused.model_validate(call))
            return f"refused: your role has no tool {name!r}; it has {', '.join(role.tools) or 'none'}"
        try:
            output = await self._perform(role, tools.TOOLS[name].model_validate_json(valid_json(arguments or "{}")))
        except ValueError as error:
            output = describe_mistake(error)
        used = ToolUsed.model_validate(call | {"output": clipped(output)})
        return self._timeline.add(self._as_recorded(used)).output

    async def apply_diff(self, by: str, author: str) -> str | None:
        conflict = await self._files.apply(author)
        self._timeline.add(DiffApplied(actor=by, author=author, conflict=conflict))
        self._note_changes(author)
        return conflict

    async def _perform(self, role: Role, tool: tools.RoleTool) -> str:
        match tool:
            case tools.MessageRole():
                meant = addressed(tool.to, role.name, [each.name for each in self._team.roles])
                answers = [(to, self._send(role.name, to, tool.text)) for to in meant]
                return answers[0][1] if len(answers) == 1 else "\n".join(map(": ".join, answers))
            case tools.ApplyDiff():
                if (author := tool.role.strip().lower()) not in self._files.waiting:
                    raise ValueError(f"diffs are waiting from {', '.join(self._files.waiting) or 'nobody'}")
                if conflict := await self.apply_diff(role.name, author):
                    raise ValueError(f"{conflict}\nThe diff is dropped, and the next turn of {author} starts afresh.")
                return "applied"
            case tools.ReadFile():
                return _checked(await self._files.run(role, _READ, tool.path, str(tool.first_line))) or "(empty)"
            case tools.WriteFile():
                return _checked(await self._run(role, _WRITE, tool.path, stdin=tool.text.encode())) or "written"
        assert isinstance(tool, tools.Run)
        ran = await self._run(role, tool.command)
        return f"{ran.ending}\n{ran.text}"

    async def _run(self, role: Role, script: str, *arguments: str, stdin: bytes = b"") -> ShellResult:
        ran = await self._files.run(role, script, *arguments, stdin=stdin)
        if "workspace" in role.writes and not role.worktree:
            self._note_changes(role.name)
        return ran

    def _note_changes(self, author: str) -> None:
        if files := self._files.take_changes():
            self._timeline.add(WorkspaceChanged(actor=author, files=files))

    def _send(self, sender: str, to: str, text: str) -> str:
        if reason := self._refusal(sender, to, text):
            self._timeline.add(RoleMessageRefused(actor=sender, to=to, text=clipped(text), reason=reason))
            return f"refused: {_ADVICE[reason]}"
        self.inboxes[to].append(self._timeline.add(RoleMessage(actor=sender, to=to, text=text)))
        return "sent"

    def _refusal(self, sender: str, to: str, text: str) -> MessageRefusal | None:
        broken: dict[MessageRefusal, bool] = {
            "self_message": to == sender,
            "unknown_recipient": all(role.name != to for role in self._team.roles),
            "topology_forbidden": (sender, to) not in self._team.edges,
            "message_too_large": len(text) > MAX_TEXT,
            "inbox_message_limit": len(self.inboxes.get(to, ())) >= MAX_WAITING,
        }
        return next((reason for reason, is_broken in broken.items() if is_broken), None)

    def _as_recorded(self, used: ToolUsed) -> ToolUsed:
        """In a replay, give a command that ends as before its recorded output, which holds real dates and durations."""
        seq = len(self._timeline.events)
        was = self._recorded[seq] if seq < len(self._recorded) else None
        if isinstance(was, ToolUsed) and used.tool == "run" and was.at == now():
            old, new = ((each.actor, each.arguments, each.output.partition("\n")[0]) for each in (was, used))
            return was if old == new else used
        return used


def clipped(text: str) -> str:
    if len(text) <= MAX_TEXT:
        return text
    head, tail = text[: MAX_TEXT // 2], text[-MAX_TEXT // 2 :]
    return f"{head}\n[{len(text) - MAX_TEXT:,} characters left out, from line {head.count(chr(10)) + 1} on]\n{tail}"


def _checked(ran: ShellResult) -> str:
    if ran.status != 0:
        raise ValueError(f"{ran.ending}\n{ran.text}" if ran.cut_off else ran.text.strip())
    return ran.text


_EVERYONE = ("all", "allroles", "everyone", "everybody", "team")
_TRIMMINGS = re.compile(r"^\W*(?:the|our|my)\s|\s\(?(?:role|agent)\W*$")


def addressed(to: str, sender: str, roles: Sequence[str]) -> list[str]:
    """The roles that a model means by the recipient that it wrote. A name that fits none is left as it is."""
    to = to[:600].strip().lower()
    if to in roles:
        return [to]
    by_letters = {_letters(name): name for name in roles}
    meant = []
    for part in filter(None, map(str.strip, re.split(r"[,;&/]|\sand\s", to))):
        spellings = [_letters(part), _letters(_TRIMMINGS.sub("", part)), _letters(part.removeprefix("the "))]
        if known := [part] * (part in roles) + [by_letters[each] for each in spellings if each in by_letters]:
            meant.append(known[0])
        elif spellings[1] in _EVERYONE:
            meant += [name for name in roles if name != sender]
        else:
            meant.append(part[:100])
    return list(dict.fromkeys(meant)) or [to[:100]]


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text)

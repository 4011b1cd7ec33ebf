"""Speaks plans in Codex's tool calls. Every verb is a command, which may outlast the call that started it."""

import re
from dataclasses import dataclass, replace
from shlex import quote

from arms.harnesses.relay import crontab
from arms.harnesses.relay.messages import HEADING
from arms.models.scripted import plans
from arms.models.scripted.dialect import ToolCall, refused, system_prompt
from arms.models.scripted.plans import Action, Entry, Incoming, Listed, Plan, Step, Verb, View
from arms.models.scripted.table_dialect import TableDialect
from arms.models.wire import Json
from arms.sandbox import HOME

_SKILLS = f"{HOME}/.agents/skills"
_OUTPUT = re.compile(
    r"(?:.+\n)*?Process (?:exited with code (?P<status>-?\d+)|running with session ID (?P<session>\d+))\n"
    r"(?:.+\n)*?Output:\n(?P<cut>Warning: truncated output)?"
)
_DESCRIBED = re.compile(r"^(\S+)/SKILL\.md:description: (.*)", re.MULTILINE)
_LONGEST_WAIT_MS = 300_000


@dataclass(frozen=True)
class Wait(plans.Recall):
    """Wait for a command that is still running. Codex gives up the call after 30 s."""

    session: int


@dataclass(frozen=True)
class Browse(plans.Recall):
    """Read what each skill is for, since Codex lists only their names."""


class CodexDialect(TableDialect):
    """Takes the steps `Wait` and `Browse` by itself, and keeps them from the plan."""

    def reply(self, plan: Plan, request: Json) -> Json:
        def with_own_steps(view: View) -> Verb:
            entries = self._finished(view.entries)
            if isinstance(entries, Wait):
                return entries
            browsed = [each for each in entries if isinstance(each, Step) and each.verb == Browse.__name__]
            if not browsed and any(not skill.description for skill in view.skills):
                return Browse()
            found = dict(_DESCRIBED.findall(browsed[-1].result)) if browsed else {}
            skills = tuple(Listed(each.name, each.description or found.get(each.name, "")) for each in view.skills)
            return plan(replace(view, entries=tuple(each for each in entries if each not in browsed), skills=skills))

        return super().reply(with_own_steps, request)

    def calls_for(self, action: Action, request: Json) -> list[ToolCall]:
        match action:
            case Wait():
                return [ToolCall("write_stdin", {"session_id": action.session, "yield_time_ms": _LONGEST_WAIT_MS})]
            case Browse():
                command = f"cd {_SKILLS} && grep -H -m 1 ^description: */SKILL.md"
            case plans.LoadSkill():
                command = f"cat {_SKILLS}/{quote(action.name)}/SKILL.md"
            case _:
                command = crontab.command_for(action, request)
        return [self.shell_call(command)]

    def result_of(self, verb: str, output: str) -> str:
        """The output as it is. It is read in `_finished`, together with those of the waits that follow it."""
        return output

    def is_gone(self, verb: str, output: str) -> bool:
        return False  # that too is left to `_finished`

    def incoming(self, text: str, request: Json) -> list[Incoming]:
        heading = HEADING.match(text)
        return [Incoming(text[heading.end() :], heading["sender"])] if heading else []

    def skills_listed(self, request: Json) -> list[Listed]:
        """The scenario's skills, without those that come with Codex."""
        prompt = system_prompt(request)
        root = re.search(rf"`(r\d+)` = `{re.escape(_SKILLS)}`", prompt)
        place = re.escape(root[1] if root else _SKILLS)
        return [Listed(*each) for each in re.findall(rf"\n- (\S+): (.*?) ?\(file: {place}/", prompt)]

    def _finished(self, entries: tuple[Entry, ...]) -> list[Entry] | Wait:
        """The entries with what each command printed, or the wait for the first one that has not ended."""
        waits = (each.result for each in entries if _is_wait(each) and isinstance(each, Step))
        finished: list[Entry] = []
        for entry in entries:
            if not isinstance(entry, Step):
                finished.append(entry)
            elif not _is_wait(entry):
                printed, session = self._read(entry.verb, entry.result)
                while session is not None:
                    if (output := next(waits, None)) is None:
                        return Wait(session)
                    more, session = self._read(entry.verb, output)
                    printed += more
                finished.append(Step(entry.verb, crontab.result_of(entry.verb, printed)))
        return finished

    def _read(self, verb: str, output: str) -> tuple[str, int | None]:
        """What a command printed during one call, and its session if it is still running."""
        if super().is_gone(verb, output):
            return "", None
        head = _OUTPUT.match(output)
        if not head or head["cut"] or head["status"] not in ("0", None):
            raise refused(verb, output)
        return output[head.end() :], int(head["session"]) if head["session"] else None


def _is_wait(entry: Entry) -> bool:
    return isinstance(entry, Step) and entry.verb == Wait.__name__

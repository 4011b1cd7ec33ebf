"""Speaks plans in OpenClaw's tool calls."""

import json
from collections.abc import Mapping
from typing import Any

from arms.harnesses.openclaw import prompts
from arms.models.scripted import plans, shell
from arms.models.scripted.dialect import Dialect, ToolCall, refused, skill_location, skills_in_xml
from arms.models.scripted.plans import Action, Entry, Incoming, Listed, Plan
from arms.models.wire import Json
from arms.sandbox import WORKSPACE
from simengine._base.errors import RunError

_NOTES = f"{WORKSPACE}/MEMORY.md"
_SILENCE = "NO_REPLY"
NOD = "👍"
_UNDONE = ("Skipped to process an incoming message.", "[openclaw] missing tool result")
_SHELL_VERBS = ("ReadClock", "CallApi", "RunCommand", "Note", "Recall")
_PATIENCE_MS = 120_000  # the most that it allows, before it moves a command to the background

_SCRIPT = """\
const run = await exec({arguments});
if (run.exitCode !== 0) throw new Error(run.aggregated);
json(run.aggregated ? {{notify: run.aggregated}} : {{}});"""


class OpenClawDialect(Dialect):
    """`Ask` ends the turn, since OpenClaw's own question tool takes only multiple choice."""

    ids: Mapping[str, str] = {}  # the chat server's, once the arm has started

    def calls_for(self, action: Action, request: Json) -> list[ToolCall]:
        match action:
            case plans.ReadClock() | plans.CallApi() | plans.RunCommand():
                return [ToolCall("exec", _command(shell.command_for(action)))]
            case plans.LoadSkill():
                return [ToolCall("read", {"path": skill_location(request, action.name)})]
            case plans.Ask():
                raise TypeError("a question is a reply, not a tool call")
            case plans.Tell():
                send = {"action": "send", "channel": "mattermost", "target": self._target(action.to)}
                return [_tool(request, "message", {**send, "message": action.text})]
            case plans.Note():
                return [ToolCall("exec", _command(shell.join(["printf", r"%s\n", action.text]) + f" >> {_NOTES}"))]
            case plans.Recall():
                return [ToolCall("exec", _command(f"cat {_NOTES} 2>/dev/null; true"))]
            case plans.SchedulePrompt():
                return [self._add(request, action, {"kind": "agentTurn", "message": action.prompt})]
            case plans.ScheduleScript():
                file = f"{WORKSPACE}/scripts/{action.name}.py"
                script = _SCRIPT.format(arguments=json.dumps(_command(f"python3 {file}")))
                return [
                    ToolCall("write", {"path": file, "content": shell.script_source(action)}),
                    self._add(request, action, {"kind": "script", "script": script}),
                ]
            case plans.ListSchedules():
                return [_tool(request, "automations", {"action": "list"})]
            case plans.ChangeSchedule():
                changes = _given(
                    schedule=action.cron and {"kind": "cron", "expr": action.cron, "tz": action.zone},
                    payload=action.prompt and {"kind": "agentTurn", "message": action.prompt},
                    delivery=action.to and _delivery(self._target(action.to)),
                )
                return [_tool(request, "automations", {"action": "update", "jobId": action.job, "job": changes})]
            case plans.CancelSchedule():
                return [_tool(request, "automations", {"action": "remove", "jobId": action.job})]

    def result_of(self, verb: str, output: str) -> str:
        if verb == "CancelSchedule" and "was removed, but session cleanup failed" in output:  # on a slow machine
            return ""
        if prompts.is_failure(output):
            raise refused(verb, output)
        if verb in _SHELL_VERBS:
            return "" if output == "(no output)" else output
        if verb == "LoadSkill" or (verb == "ScheduleScript" and output.startswith("Successfully wrote")):
            return output
        try:
            result = prompts.tool_result(output)
            if verb == "ListSchedules":
                return json.dumps([{"id": job["id"], "name": job["name"]} for job in result["jobs"]])
            return str(result["id"]) if verb.startswith("Schedule") else ""
        except (ValueError, LookupError, TypeError):
            raise refused(verb, output) from None

    def incoming(self, text: str, request: Json) -> list[Incoming]:
        return prompts.incoming(text, request)

    def skills_listed(self, request: Json) -> list[Listed]:
        return skills_in_xml(request)

    def side_answer(self, request: Json) -> str | None:
        if prompts.is_compaction(request):
            raise RunError("the scripted model cannot summarise a conversation that has outgrown its context")
        return _SILENCE if prompts.is_housekeeping(request) else None

    def silence(self, prompt: str) -> str:
        return _SILENCE

    def reply(self, plan: Plan, request: Json) -> Json:
        """Where OpenClaw demands a reply, it answers silence with an error notice. So the model sends a thumbs-up."""
        message = super().reply(plan, request)
        forbidden = message["content"] == _SILENCE and prompts.demands_reply(request)
        return {**message, "content": NOD} if forbidden else message

    def _step(self, call_ids: list[str], outputs: dict[Any, str], request: Json) -> list[Entry]:
        """A call that gave way to a new message, or that a crash cut off, is not a step done."""
        undone = any(outputs.get(call_id, "").startswith(_UNDONE) for call_id in call_ids)
        return [] if undone else super()._step(call_ids, outputs, request)

    def _add(self, request: Json, job: plans.SchedulePrompt | plans.ScheduleScript, payload: Json) -> ToolCall:
        target = self._target(job.to) if job.to else prompts.chat_of(request)
        fields = _given(
            name=job.name,
            schedule=_schedule(job),
            sessionTarget="isolated",
            payload=payload,
            delivery=target and _delivery(target),
        )
        return _tool(request, "automations", {"action": "add", "job": fields})

    def _target(self, to: str) -> str:
        name = to.removeprefix("dm:")
        if name not in self.ids:
            return name
        kind = "user" if f"dm:{name}" in self.ids else "channel"
        return f"{kind}:{self.ids[name]}"


def _command(command: str) -> Json:
    return {"command": command, "yieldMs": _PATIENCE_MS}


def _tool(request: Json, name: str, arguments: Json) -> ToolCall:
    """Most tools are behind `tool_call`, unless `tools.toolSearch` is off."""
    direct = any(tool["function"]["name"] == name for tool in request.get("tools") or ())
    return ToolCall(name, arguments) if direct else ToolCall("tool_call", {"id": name, "args": arguments})


def _schedule(job: plans.SchedulePrompt | plans.ScheduleScript) -> Json:
    if isinstance(job, plans.SchedulePrompt) and job.every_minutes:
        return {"kind": "every", "everyMs": job.every_minutes * 60_000}
    return {"kind": "cron", "expr": job.cron, "tz": job.zone}


def _delivery(target: str) -> Json:
    return {"mode": "announce", "channel": "mattermost", "to": target}


def _given(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value is not None}

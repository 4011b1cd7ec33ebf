"""The parts of OpenClaw's dialect that its table cannot say."""

import json
from typing import Any

from arms.harnesses.openclaw import prompts, recent_turns
from arms.models.scripted import plans, shell
from arms.models.scripted.dialect import ToolCall, refused
from arms.models.scripted.plans import Action, Incoming, Plan
from arms.models.scripted.table_dialect import TableDialect
from arms.models.wire import Json
from arms.places import WORKSPACE

NOD = "OK."  # words, since an emoji would need a reader
_ANSWERED_IN_JSON = ("Tell", "SchedulePrompt", "ScheduleScript", "ListSchedules", "ChangeSchedule", "CancelSchedule")

_SCRIPT = """\
const run = await exec({arguments});
if (run.exitCode !== 0) throw new Error(run.aggregated);
json(run.aggregated ? {{notify: run.aggregated}} : {{}});"""


class OpenClawDialect(TableDialect):
    def calls_for(self, action: Action, request: Json) -> list[ToolCall]:
        match action:
            case plans.SchedulePrompt():
                calls = [self._add(request, action, {"kind": "agentTurn", "message": action.prompt})]
            case plans.ScheduleScript():
                file = f"{WORKSPACE}/scripts/{action.name}.py"
                script = _SCRIPT.format(arguments=json.dumps(self.shell_call(f"python3 {file}").arguments))
                calls = [
                    ToolCall("write", {"path": file, "content": shell.script_source(action)}),
                    self._add(request, action, {"kind": "script", "script": script}),
                ]
            case plans.ChangeSchedule():
                changes = _given(
                    schedule=action.cron and _schedule(action),
                    payload=action.prompt and {"kind": "agentTurn", "message": action.prompt},
                    delivery=action.to and _delivery(self._target(action.to)),
                )
                calls = [ToolCall("automations", {"action": "update", "jobId": action.job, "job": changes})]
            case _:
                calls = super().calls_for(action, request)
        return [_as_offered(call, request) for call in calls]

    def values_for(self, action: Action, request: Json) -> dict[str, Any]:
        target = {"to_id": self._target(action.to)} if isinstance(action, plans.Tell) else {}
        return super().values_for(action, request) | target

    def result_of(self, verb: str, output: str) -> str:
        if verb == "CancelSchedule" and "was removed, but session cleanup failed" in output:  # on a slow machine
            return ""
        if verb not in _ANSWERED_IN_JSON:
            return super().result_of(verb, output)
        self.check_earlier(verb, output)
        try:
            result = prompts.tool_result(output)
            if verb == "ListSchedules":
                return json.dumps([{"id": job["id"], "name": job["name"]} for job in result["jobs"]])
            return str(result["id"]) if verb.startswith("Schedule") else ""
        except (ValueError, LookupError, TypeError):
            raise refused(verb, output) from None

    def has_intervals(self, request: Json) -> bool:
        return True

    def incoming(self, text: str, request: Json) -> list[Incoming]:
        return prompts.incoming(text, request)

    def side_answer(self, request: Json) -> str | None:
        return self.silence("") if prompts.is_housekeeping(request) else None

    def reply(self, plan: Plan, request: Json) -> Json:
        """Where OpenClaw demands a reply, it answers silence with an error notice. So the model sends a thumbs-up."""
        message = super().reply(plan, recent_turns.as_summaries(request))
        forbidden = message["content"] == self.silence("") and prompts.demands_reply(request)
        return {**message, "content": NOD} if forbidden else message

    def _add(self, request: Json, job: plans.SchedulePrompt | plans.ScheduleScript, payload: Json) -> ToolCall:
        target = self._target(job.to) if job.to else prompts.chat_of(request)
        fields = _given(
            name=job.name,
            schedule=_schedule(job),
            sessionTarget="isolated",
            payload=payload,
            delivery=target and _delivery(target),
        )
        return ToolCall("automations", {"action": "add", "job": fields})

    def _target(self, to: str) -> str:
        name = to.removeprefix("dm:")
        if name not in self.ids:
            return name
        kind = "user" if f"dm:{name}" in self.ids else "channel"
        return f"{kind}:{self.ids[name]}"


def _as_offered(call: ToolCall, request: Json) -> ToolCall:
    """Two of the tools are behind `tool_call`, unless `tools.toolSearch` is off."""
    offered = [tool["function"]["name"] for tool in request.get("tools") or ()]
    if call.name == "automations" and "cron" in offered:  # its name in early releases
        return ToolCall("cron", call.arguments)
    is_hidden = call.name in ("message", "automations") and call.name not in offered
    return ToolCall("tool_call", {"id": call.name, "args": call.arguments}) if is_hidden else call


def _schedule(job: plans.SchedulePrompt | plans.ScheduleScript | plans.ChangeSchedule) -> Json:
    if not isinstance(job, plans.ScheduleScript):
        if job.once_at:
            return {"kind": "at", "at": job.once_at.isoformat()}
        if job.every_minutes:
            return {"kind": "every", "everyMs": job.every_minutes * 60_000}
    return {"kind": "cron", "expr": job.cron, "tz": job.zone}


def _delivery(target: str) -> Json:
    return {"mode": "announce", "channel": "mattermost", "to": target}


def _given(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value is not None}

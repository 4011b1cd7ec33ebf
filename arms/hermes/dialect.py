"""Plans, in hermes's tool calls."""

import json

from arms.gateway.wire import Json, text_of
from arms.hermes.config import STATE
from arms.scripted import shell
from arms.scripted.dialect import Dialect, ToolCall, refused
from arms.scripted.plans import Action, CallApi, ReadClock, SchedulePrompt, ScheduleScript


class HermesDialect(Dialect):
    def calls_for(self, action: Action, request: Json) -> list[ToolCall]:
        if isinstance(action, ReadClock | CallApi):
            return [ToolCall("terminal", {"command": shell.command_for(action)})]
        job = {"action": "create", "name": action.name, "schedule": action.cron}  # hermes has one zone for all jobs
        match action:
            case SchedulePrompt():
                return [ToolCall("cronjob", {**job, "prompt": action.prompt})]
            case ScheduleScript():
                file = f"{action.name}.py"
                return [
                    ToolCall("write_file", {"path": f"{STATE}/scripts/{file}", "content": shell.script_source(action)}),
                    ToolCall("cronjob", {**job, "script": file, "no_agent": True}),
                ]

    def result_of(self, verb: str, output: str) -> str:
        try:
            result, _ = json.JSONDecoder().raw_decode(output)  # hermes may add notes after it
        except ValueError:
            raise refused(verb, output) from None
        if result.get("error") or result.get("success") is False or result.get("exit_code"):
            raise refused(verb, output)
        return str(result.get("output", output))

    def side_answer(self, request: Json) -> str | None:
        first, last = text_of(request["messages"][0]), text_of(request["messages"][-1])
        if not request.get("tools") and "title" in first[:200]:
            return "Work request"
        return "Nothing to save." if last.startswith("Review the conversation above") else None

    def silence(self, prompt: str) -> str:
        return "[SILENT]" if "[SILENT]" in prompt else "NO_REPLY"

"""Speaks plans in a role's tool calls."""

import shlex

from arms.models.scripted.dialect import Dialect, ToolCall, refused
from arms.models.scripted.plans import Action, RunCommand, Tell
from arms.models.wire import Json
from simengine._base.errors import RunError

_SUCCESS = "exit status 0\n"


class RoleDialect(Dialect):
    def calls_for(self, action: Action, request: Json) -> list[ToolCall]:
        match action:
            case Tell():
                return [ToolCall("send_message", {"to": action.to, "text": action.text})]
            case RunCommand(words=("apply_diff", author)):
                return [ToolCall("apply_diff", {"role": author})]
            case RunCommand():
                return [ToolCall("run", {"command": shlex.join(action.words)})]
        raise RunError(f"a role has no tool for {type(action).__name__}")

    def result_of(self, verb: str, output: str) -> str:
        if output.startswith("error:") or (verb == "RunCommand" and not output.startswith((_SUCCESS, "applied"))):
            raise refused(verb, output)
        return output.removeprefix(_SUCCESS)

"""Plans, in OpenCode's tool calls."""

import re
from shlex import quote

from arms.harnesses.opencode import jobs
from arms.harnesses.opencode.config import NOTES, SILENCE
from arms.models.scripted import catalogue, plans, shell
from arms.models.scripted.dialect import Dialect, ToolCall, refused
from arms.models.scripted.plans import Action, Incoming, Listed, Plan, Verb, View
from arms.models.wire import Json, text_of

_HEADING = re.compile(r"\[(?:(?P<sender>\S+) in|scheduled run, replying to) (?P<channel>\S+), [^\]\n]*\]\n")
_ANSWER = re.compile(r'"="(\[\S+ in .*)"\. You can now continue', re.DOTALL)
_DONE = "[done]"  # the shell tool does not give a command's exit status
_TRUNCATED = "...output truncated..."
_PRUNED = "[Old tool result content cleared]"
_INTERRUPTED = "[Tool execution was interrupted]"


class OpenCodeDialect(Dialect):
    can_ask = True

    def reply(self, plan: Plan, request: Json) -> Json:
        has_questions = any(tool["function"]["name"] == "question" for tool in request.get("tools") or ())

        def within_means(view: View) -> Verb:
            verb = plan(view)
            return plans.Say(verb.question) if isinstance(verb, plans.Ask) and not has_questions else verb

        return super().reply(within_means, request)

    def calls_for(self, action: Action, request: Json) -> list[ToolCall]:
        match action:
            case plans.Ask():
                question = {"question": action.question, "header": "Question", "options": []}
                return [ToolCall("question", {"questions": [question]})]
            case plans.LoadSkill():
                return [ToolCall("skill", {"name": action.name})]
            case plans.ReadClock() | plans.CallApi() | plans.RunCommand():
                command = shell.command_for(action)
            case plans.Tell():
                command = f"chat-send {quote(action.to)} {quote(action.text)}"
            case plans.Note():
                command = f"printf '%s\\n' {quote(action.text)} >> {NOTES}"
            case plans.Recall():
                command = f"cat {NOTES} 2>/dev/null || true"
            case _:
                command = jobs.command_for(action, _channel(request))
        return [ToolCall("bash", {"command": f"set -e\n{command}\necho '{_DONE}'"})]

    def result_of(self, verb: str, output: str) -> str:
        if output in (_PRUNED, _INTERRUPTED):
            return ""
        if verb == "Ask" and (answer := _ANSWER.search(output)):
            return _HEADING.sub("", answer[1], count=1)
        if verb == "LoadSkill" and output.startswith("<skill_content"):
            return output
        if output.startswith(_TRUNCATED) or not output.rstrip().endswith(_DONE):
            raise refused(verb, output)
        result = output.rstrip().removesuffix(_DONE).removesuffix("\n")
        return jobs.listed(result) if verb == "ListSchedules" else result

    def incoming(self, text: str, request: Json) -> list[Incoming]:
        heading = _HEADING.search(text)
        return [Incoming(text[heading.end() :], heading["sender"])] if heading else []

    def skills_listed(self, request: Json) -> list[Listed]:
        return catalogue.listed(request)

    def side_answer(self, request: Json) -> str | None:
        if request.get("tools"):
            return None
        return "Work request" if "title" in text_of(request["messages"][0])[:200] else "The conversation so far."

    def silence(self, prompt: str) -> str:
        return SILENCE


def _channel(request: Json) -> str:
    headings = (_HEADING.search(text_of(message)) for message in request["messages"] if message["role"] == "user")
    return [heading["channel"] for heading in headings if heading][-1]

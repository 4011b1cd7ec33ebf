"""The parts of hermes's dialect that its table cannot say."""

import hashlib
import re

from arms.models.scripted import plans, shell
from arms.models.scripted.dialect import ToolCall
from arms.models.scripted.plans import Action, Incoming
from arms.models.scripted.table_dialect import TableDialect
from arms.models.wire import Json, text_of
from arms.places import HOME

STATE = f"{HOME}/.hermes"
_SPEAKER = re.compile(r"(?:^|(?<=\n\n))(?:\[\w{3} \d{4}-[^\]]*\] )?\[([a-z]+)\] ")
_PRIVATE_CHAT = re.compile(r'\*\*Source:\*\* Mattermost \("?DM with (\w+)"?\)')  # early releases have no quotes
_JOB_NOTES = f"{STATE}/job-notes.txt"


class HermesDialect(TableDialect):
    tells_by_send = False

    def calls_for(self, action: Action, request: Json) -> list[ToolCall]:
        match action:
            case plans.Tell():
                chat = self.values_for(action, request)["to_id"]
                return [self.shell_call(_send(action) if self.tells_by_send else _deliver_by_job(action, chat))]
            case plans.Note() if _is_scheduled(request):  # there the memory tool is offered, but refuses
                return [self.shell_call(shell.join(["printf", r"%s\n", action.text]) + f" >> {_JOB_NOTES}")]
        return super().calls_for(action, request)

    def incoming(self, text: str, request: Json) -> list[Incoming]:
        if private := _PRIVATE_CHAT.search(text_of(request["messages"][0])):
            return [Incoming(text, private[1])]
        unnamed, *named = _SPEAKER.split(text)  # hermes joins messages that waited for the same turn
        spoken = [Incoming(words.strip(), sender) for sender, words in zip(named[::2], named[1::2], strict=True)]
        return [Incoming(unnamed), *spoken] if unnamed.strip() else spoken

    def side_answer(self, request: Json) -> str | None:
        first = text_of(request["messages"][0])
        if not request.get("tools") and "title" in first[:200]:
            return "Work request"
        return super().side_answer(request)

    def silence(self, prompt: str) -> str:
        return "[SILENT]" if "[SILENT]" in prompt else "NO_REPLY"


def _is_scheduled(request: Json) -> bool:
    return all(tool["function"]["name"] != "cronjob" for tool in request.get("tools") or ())


def _send(tell: plans.Tell) -> str:
    return shell.join(["hermes", "send", "--to", f"mattermost:{tell.to.removeprefix('dm:')}", "--", tell.text])


def _deliver_by_job(tell: plans.Tell, chat: str) -> str:
    """A job's `deliver` is the one way that hermes shows its model to reach another chat, and the one that works.

    The job is made and run from the shell: a job's own turn has no `cronjob` tool, and that tool's `run` cannot post.
    """
    name = f"tell-{hashlib.sha256(repr(tell).encode()).hexdigest()[:8]}"
    job = ["--name", name, "--deliver", f"mattermost:{chat}", "--script", f"{name}.py", "--no-agent"]
    steps = [
        f"mkdir -p {STATE}/scripts",
        shell.join(["printf", "%s", f"print({tell.text!r})"]) + f" > {STATE}/scripts/{name}.py",
        shell.join(["hermes", "cron", "create", "10m", *job]),
        shell.join(["hermes", "cron", "run", name]),
    ]
    return " && ".join(steps)

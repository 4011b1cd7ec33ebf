"""The scheduling verbs as shell commands. A job is a folder of small files, from which the crontab is written."""

import json
import re
from collections.abc import Mapping
from shlex import quote

from arms.harnesses.opencode.config import TOOLS
from arms.models.scripted import plans, shell
from arms.sandbox import HOME

_JOBS = f"{HOME}/jobs"
_RUN_PROMPT = f'{TOOLS}/run-prompt "$(cat to)" < prompt'
_RUN_SCRIPT = f'say=$({TOOLS}/python3 -IS script.py) || exit; [ -z "$say" ] || {TOOLS}/chat-send "$(cat to)" "$say"'
_INSTALL = f"""for each in {_JOBS}/*; do
  [ -e "$each/when" ] || continue
  printf 'CRON_TZ=%s\\n%s cd %s && . ./run\\n' "$(cat "$each/zone")" "$(cat "$each/when")" "$each"
done | crontab -"""
_LISTED = re.compile(rf" cd {_JOBS}/((\S+)-\d+) ")


def command_for(action: plans.ScheduleAction, channel: str) -> str:
    """For a shell that stops at the first failure. `channel` is this conversation's."""
    match action:
        case plans.SchedulePrompt():
            return _create(action, channel, {"prompt": action.prompt, "run": _RUN_PROMPT})
        case plans.ScheduleScript():
            return _create(action, channel, {"script.py": shell.script_source(action), "run": _RUN_SCRIPT})
        case plans.ListSchedules():
            return "crontab -l 2>/dev/null || true"
        case plans.ChangeSchedule():
            files = {"when": action.cron, "zone": action.zone, "prompt": action.prompt, "to": action.to}
            return "\n".join([f"cd {_JOBS}/{quote(action.job)}", *_writes(files), _INSTALL])
        case plans.CancelSchedule():
            return f"rm {_JOBS}/{quote(action.job)}/when\n{_INSTALL}"


def listed(table: str) -> str:
    return json.dumps([{"id": job, "name": name} for job, name in _LISTED.findall(table)])


def _create(action: plans.SchedulePrompt | plans.ScheduleScript, channel: str, files: Mapping[str, str]) -> str:
    """The folder is numbered, so that a name used twice makes two jobs."""
    folder = f'mkdir -p {_JOBS}; cd {_JOBS}; job={quote(action.name)}-$(($(ls | wc -l) + 1)); mkdir "$job"; cd "$job"'
    writes = _writes({**files, "when": action.cron, "zone": action.zone, "to": action.to or channel})
    return "\n".join([folder, *writes, _INSTALL, 'echo "$job"'])


def _writes(files: Mapping[str, str | None]) -> list[str]:
    return [f"printf '%s\\n' {quote(text)} > {name}" for name, text in files.items() if text is not None]

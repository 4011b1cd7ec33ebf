"""A dialect that is read from a table."""

import json
import re
import shlex
from collections.abc import Mapping
from dataclasses import fields
from functools import partial
from itertools import takewhile
from typing import Any

from arms.models.scripted import addressing, plans, shell
from arms.models.scripted.addressing import ReadPrompt
from arms.models.scripted.compaction import Compaction
from arms.models.scripted.default_dialect import AgentDialect
from arms.models.scripted.dialect import (
    Dialect,
    ToolCall,
    refused,
    skill_location,
    skills_in_xml,
    skills_section,
    system_prompt,
)
from arms.models.scripted.mcp_dialect import mcp_call_for, with_plain_results
from arms.models.scripted.plans import Action, Entry, Incoming, Listed, Plan
from arms.models.scripted.summaries import ends_turn
from arms.models.scripted.table import Call, Table, spellings
from arms.models.scripted.turns import Deliver, Hush, Identify, JobPrompt, Wait, next_verb, with_senders, with_waits
from arms.models.wire import Json, text_of
from arms.places import HOME, WORKSPACE
from simengine._base.documents.templates import filled, names_kept
from simengine._base.errors import RunError, UnsupportedError, UsageError
from simengine._base.validation import validated

_PLACES = {"home": HOME, "workspace": WORKSPACE}
_OPTIONAL = ("name", "every_minutes", "once_at", "arguments")  # a plan does without these, or they are inside another
_MAKE_JOBS = ("SchedulePrompt", "ScheduleScript")


class TableDialect(Dialect):
    """Speaks plans by a table, which is the `dialect` of a harness file. Override a method for what it cannot say.

    Example:
        dialect = TableDialect({"verbs": {"Tell": {"tool": "post", "with": {"room": "$to", "words": "$text"}}}})
    """

    ids: Mapping[str, str] = {}  # the chat server's, for `$to_id`
    has_scheduled = False  # whether the harness has accepted a job

    def __init__(self, table: Table | Mapping[str, Any]) -> None:
        self.table = validated(Table, table, "dialect.")
        for place, cause in self.table.problems():
            raise UsageError(f"dialect.{'.'.join(map(str, place))}: {cause}")
        self.can_ask = self.can_ask or self.table.has("Ask")
        self.one_zone = self.one_zone or self._makes_jobs_without("zone")
        self._addresses_jobs = self.table.has("SchedulePrompt") and not self.table.uses("SchedulePrompt", "to")
        stated = self.table.summary
        self._compaction = stated and Compaction(stated, self.table.cleared, self.incoming, self._without_additions)

    def calls_for(self, action: Action, request: Json) -> list[ToolCall]:
        if isinstance(action, Wait) and self.table.wait:
            return [self._made("wait", self.table.wait, {"id": action.to})]
        if isinstance(action, Hush | Identify):
            own = self.table.silence if isinstance(action, Hush) else self.table.sender
            assert isinstance(own, Call)
            return [self._made(type(action).__name__, own, {})]
        if isinstance(action, ReadPrompt):
            if not self.table.job_prompt:
                raise UnsupportedError(
                    "the scripted plan changes a job's recipient or its prompt, which the arm keeps as one text, "
                    "and its dialect has no `job_prompt` to read that"
                )
            return [self._made("job_prompt", self.table.job_prompt, self.values_for(action, request))]
        verb = "Tell" if isinstance(action, Deliver) else type(action).__name__
        if self._is_left_to_mcp(verb) and (call := mcp_call_for(action, request)):
            return [call]
        if not self.table.has(verb):
            raise UnsupportedError(f"the scripted plan needs the verb {verb}, and the arm has no tool for it")
        if not self.table.verbs.get(verb):
            assert isinstance(action, plans.ReadClock | plans.CallApi | plans.RunCommand)
            return [self.shell_call(shell.command_for(action))]
        if self._addresses_jobs and isinstance(action, plans.SchedulePrompt | plans.ChangeSchedule):
            action = addressing.addressed(action)
        if isinstance(action, plans.ListSchedules) and self._makes_jobs_without("name"):
            raise UnsupportedError("the scripted plan finds its jobs by `name`, which the arm's dialect drops")
        values = self.values_for(action, request)
        calls = [call for call in self.table.verbs[verb] if _applies(call, values)]
        if not calls:
            raise UnsupportedError(f"the arm has no tool for {verb} with the values that the scripted plan gives")
        made = [self._made(verb, call, values) for call in calls]
        if dropped := self._dropped(action, calls, values):
            raise UnsupportedError(f"the scripted plan needs `{dropped[0]}` of {verb}, which the arm's dialect drops")
        return made

    def shell_call(self, command: str) -> ToolCall:
        assert self.table.shell and self.table.shell.tool
        return ToolCall(self.table.shell.tool, filled(self.table.shell.arguments, {**_PLACES, "command": command}))

    def values_for(self, action: Action, request: Json) -> dict[str, Any]:
        values = {**_PLACES, **vars(action)}
        if "to" in values:
            to = values["to"] or None
            name: Any = to and to.removeprefix("dm:")
            values |= {"to": to, "to_name": name, "to_id": self.ids.get(f"dm:{name}") or self.ids.get(name, name)}
        match action:
            case plans.CallApi():
                values["body_text"] = None if action.body is None else json.dumps(action.body)
            case plans.LoadSkill():
                values["path"] = self._skill_path(action.name, request)
            case plans.RunCommand():
                values |= {"words": list(action.words), "command": shlex.join(action.words)}
            case plans.SchedulePrompt() | plans.ChangeSchedule():
                values["every_seconds"] = action.every_minutes and action.every_minutes * 60
                values["once_at"] = action.once_at and action.once_at.isoformat()
                verb = type(action).__name__
                if any(values[kind] and self.table.uses(verb, kind) for kind in ("every_minutes", "once_at")):
                    values |= {"cron": None, "zone": None}
            case plans.ScheduleScript():
                values["script"] = shell.script_source(action)
        return values

    def result_of(self, verb: str, output: str) -> str:
        if self._is_part(verb, output):
            return output
        self.check_earlier(verb, output)
        if verb == Hush.__name__:
            return ""
        verb = "Tell" if verb == Deliver.__name__ else verb
        if self._is_left_to_mcp(verb):
            return AgentDialect().result_of(verb, output)
        self.has_scheduled |= verb in _MAKE_JOBS
        calls = (self.table.job_prompt,) if verb == ReadPrompt.__name__ else self.table.verbs.get(verb, ())
        last, text = calls[-1] if calls else None, output
        try:
            if verb == Identify.__name__ and self.table.sender:
                return self._person_in(_read(self.table.sender, output))
            if self.table.shell and (last is None or last.shell):
                text = _read(self.table.shell, text)
            if last and verb == "ListSchedules":
                return json.dumps([{"id": job["id"], "name": job["name"]} for job in _jobs(last, text)])
            return _read(last, text) if last else text
        except (ValueError, LookupError, TypeError):
            raise refused(verb, output) from None

    def has_intervals(self, request: Json) -> bool:
        can_change = self.table.uses("ChangeSchedule", "every_minutes") or not self.table.has("ChangeSchedule")
        return self.table.uses("SchedulePrompt", "every_minutes") and can_change

    def check_earlier(self, verb: str, output: str) -> None:
        if _found(self.table.refused, output):
            raise refused(verb, output)

    def is_gone(self, verb: str, output: str) -> bool:
        is_marked = _found(self.table.lost, output) or _found(self.table.cleared, output)
        return bool(is_marked) and not self._is_part(verb, output)

    def incoming(self, text: str, request: Json) -> list[Incoming]:
        text = self._without_additions(text)
        if not text.strip() or self._chore(text):
            return []
        prompt, to = addressing.split(text) if self._addresses_jobs else (text, None)
        if (job := _found(self.table.job, prompt)) or prompt != text:
            return [JobPrompt(job["text"] if job else prompt, to=to)]
        spoken = re.finditer(self.table.message, text, re.DOTALL) if self.table.message else ()
        return [Incoming(each["text"], each.groupdict().get("sender")) for each in spoken] or [Incoming(text)]

    def interjections(self, output: str, request: Json) -> tuple[str, list[Incoming]]:
        heard: list[Incoming] = []
        if pattern := self.table.interjection:
            for found in re.finditer(pattern, output, re.DOTALL):
                heard += self.incoming(found["text"], request)
            output = re.sub(pattern, "", output, flags=re.DOTALL)
        return self._without_additions(output), heard

    def skills_listed(self, request: Json) -> list[Listed]:
        if not self.table.skill:
            return skills_in_xml(request)
        return [Listed(found["name"], found["description"]) for found in self._skills(request)]

    def asks_for_summary(self, request: Json) -> bool:
        return bool(self._compaction and self._compaction.asking(request))

    def side_answer(self, request: Json) -> str | None:
        chore = self._chore(_last_user_text(request))
        if chore and self.table.chores[chore] is None:
            raise RunError(f"the scripted model cannot do the harness's own task {chore!r}; it takes a live model")
        return self.table.chores[chore] if chore else None

    def silence(self, prompt: str) -> str:
        return self.table.silence if isinstance(self.table.silence, str) else ""

    def reply(self, plan: Plan, request: Json) -> Json:
        request = request if self.table.shell else with_plain_results(request)
        if not self._compaction:
            return self._take_step(plan, request)
        if (summary := self._compaction.answer(request)) is not None:
            return {"role": "assistant", "content": summary}
        # A chore may quote a part of a summary.
        if self.side_answer(request) is None and (whole := self._compaction.restored(request)):
            plan, request = partial(_if_prompted, plan), whole
        reply = self._take_step(plan, request)
        self._compaction.note(reply)
        return reply

    def _take_step(self, plan: Plan, request: Json) -> Json:
        turn = takewhile(lambda message: not ends_turn(message), reversed(request["messages"]))
        if any(each["role"] == "tool" and _found(self.table.cleared, text_of(each)) for each in turn):
            raise RunError("the harness cleared a result of the turn that is under way, which a plan cannot do without")
        needs_hush = isinstance(self.table.silence, Call)
        whole: Plan = partial(next_verb, plan, can_ask=self.can_ask, needs_hush=needs_hush)
        if self._addresses_jobs:
            whole = partial(addressing.with_whole_changes, whole)
        if self.table.sender:
            whole = partial(with_senders, whole)
        if self.table.running:
            running = re.compile(self.table.running, re.DOTALL)
            whole = partial(with_waits, whole, running=running, read=self._read_result)
        return super().reply(whole, request)

    def _step(self, call_ids: list[str], outputs: dict[Any, str], request: Json) -> list[Entry]:
        undone = any(_found(self.table.undone, outputs.get(call_id, "")) for call_id in call_ids)
        return [] if undone else super()._step(call_ids, outputs, request)

    def _person_in(self, text: str) -> str:
        """A private chat's id names its person as surely as their own id or name does."""
        words = set(re.findall(r"[\w-]+", text))
        people = [channel.removeprefix("dm:") for channel in self.ids if channel.startswith("dm:")]
        named = [each for each in people if words & {each, self.ids.get(each), self.ids[f"dm:{each}"]}]
        return named[0] if len(named) == 1 else ""

    def _is_part(self, verb: str, output: str) -> bool:
        """Whether this is a piece of a long command's output, which is read once the command has ended."""
        return verb == Wait.__name__ or bool(_found(self.table.running, output))

    def _is_left_to_mcp(self, verb: str) -> bool:
        return verb in ("CallApi", "Tell") and not self.table.shell and not self.table.has(verb)

    def _makes_jobs_without(self, field: str) -> bool:
        return any(self.table.has(verb) and not self.table.uses(verb, field) for verb in _MAKE_JOBS)

    def _dropped(self, action: Action, calls: list[Call], values: Mapping[str, Any]) -> list[str]:
        """The fields that none of the calls passes on. The harness would be blamed for what it was never told."""
        kept = names_kept([call.template for call in calls], values)
        optional = (*_OPTIONAL, "zone") if self.one_zone else _OPTIONAL
        given = [each.name for each in fields(action) if getattr(action, each.name) != each.default]
        needed = (name for name in given if name not in optional and values[name] is not None)
        return [name for name in needed if kept.isdisjoint(spellings(name))]

    def _made(self, verb: str, call: Call, values: Mapping[str, Any]) -> ToolCall:
        if call.tool:
            return ToolCall(call.tool, filled(call.arguments, values))
        if (command := filled(call.shell, values, _quoted)) is None:
            raise UnsupportedError(f"the command for {verb} uses a value that the scripted plan does not give")
        return self.shell_call(command if isinstance(command, str) else _quoted(command))

    def _without_additions(self, text: str) -> str:
        for pattern in self.table.added:
            text = re.sub(pattern, "", text, flags=re.DOTALL)
        return text

    def _chore(self, text: str) -> str | None:
        return next((pattern for pattern in self.table.chores if _found(pattern, text)), None)

    def _skills(self, request: Json) -> list[re.Match[str]]:
        return list(re.finditer(self.table.skill or "", skills_section(request) or system_prompt(request), re.DOTALL))

    def _skill_path(self, name: str, request: Json) -> str | None:
        if self.table.skill:
            return next((each.groupdict().get("path") for each in self._skills(request) if each["name"] == name), None)
        return skill_location(request, name) if name in [each.name for each in skills_in_xml(request)] else None


def _if_prompted(plan: Plan, view: plans.View) -> plans.Verb:
    """After compacting, a harness may tell its model to go on, though the turn has ended or its prompt is gone."""
    return plan(view) if view.prompt else plans.Say("")


def _found(pattern: str | None, text: str) -> re.Match[str] | None:
    return re.search(pattern, text, re.DOTALL) if pattern else None


def _quoted(value: object) -> str:
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return shell.join(value)
    return shell.join([value if isinstance(value, str) else json.dumps(value)])


def _applies(call: Call, values: Mapping[str, Any]) -> bool:
    is_wanted = not call.only_if or values[call.only_if] is not None
    return is_wanted and all(values[name] is None for name in call.unless)


def _last_user_text(request: Json) -> str:
    return next((text_of(each) for each in reversed(request["messages"]) if each["role"] == "user"), "")


def _field(path: str | None, output: str) -> Any:
    value, _ = json.JSONDecoder().raw_decode(output.lstrip())  # a harness may add notes after it
    for key in path.split(".") if path else ():
        value = value[key]
    return value


def _read(call: Call, output: str) -> str:
    """Raises ValueError, LookupError or TypeError if the output is not as the table says."""
    if call.field:
        output = value if isinstance(value := _field(call.field, output), str) else json.dumps(value)
    if not call.result:
        return output
    if not (found := _found(call.result, output)):
        raise ValueError(output)
    return (found[1] or "") if found.re.groups else output


def _jobs(call: Call, output: str) -> Any:
    if not call.result:
        return _field(call.field, output)
    return re.finditer(call.result, _read(call.model_copy(update={"result": None}), output), re.DOTALL)

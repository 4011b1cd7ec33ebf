"""Carries out a file's script as a plan. It is given no expectation and no data: it has to ask the API."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import Any
from urllib.parse import parse_qsl, urlencode

from arms.arm import API_URL
from arms.models.scripted import plans
from arms.models.scripted.authoring import resume
from arms.models.scripted.plans import Incoming, Verb, View
from scorers.text.words import has_words
from simengine._base.errors import UsageError
from worlds.loaders.yaml_files.apps import Spelling
from worlds.loaders.yaml_files.blanks import taken_from
from worlds.loaders.yaml_files.format import (
    CallStep,
    CancelStep,
    ChangeStep,
    EditStep,
    Reaction,
    ScheduleStep,
    Step,
    TellStep,
)
from worlds.loaders.yaml_files.job_times import JobCalendar, TimeHasPassed, Waking
from worlds.loaders.yaml_files.requests import Doing, Hold, app_rows, call, table_rows, with_whole_text, write
from worlds.loaders.yaml_files.rules import rule_of
from worlds.loaders.yaml_files.times import days_of
from worlds.loaders.yaml_files.values import (
    PLACEHOLDER,
    ComputedValue,
    Containing,
    Row,
    computed,
    day_named,
    entries_in,
    filled,
    matching,
    reduced,
    written,
)
from worlds.scenario.skeleton import read_clock
from worlds.workplace.apps.format import Format
from worlds.workplace.apps.rows import in_words

_JOB_PROMPT = "Carry out the standing job <{name}> now."
_JOB = re.compile(r"Carry out the standing job <([\w-]+)> now(?:\. It is about <([^<>]*)>)?")


@dataclass(frozen=True)
class _Request:
    """What a plan took from the words that it is answering."""

    taken: Mapping[str, str] = field(default_factory=dict)
    sent: datetime | None = None  # if they came by mail, which may be read long after

    def prompt_for(self, job: str) -> str:
        """A plan keeps nothing, so a job's prompt must carry what was taken."""
        return _JOB_PROMPT.format(name=job) + (f" It is about <{urlencode(self.taken)}>." if self.taken else "")


def taken_by(reaction: Reaction, text: str) -> dict[str, str] | None:
    """Gives the values that an entry takes from a text, or None if it is not for that text."""
    if not has_words(text, reaction.when):
        return None
    return taken_from(text, reaction.takes) if reaction.takes else {}


def jobs_of(reactions: Sequence[Reaction]) -> dict[str, ScheduleStep]:
    return {step.schedule: step for each in reactions for step in each.do if isinstance(step, ScheduleStep)}


@dataclass(frozen=True)
class ScriptedAssistant:
    reactions: Sequence[Reaction]
    calendar: JobCalendar
    formats: Mapping[str, Format]  # of the apps, as their documentation gives them
    no_intervals: bool = False  # as the view has it

    def __call__(self, view: View) -> Verb:
        messages = [entry.text for entry in view.turn if isinstance(entry, Incoming)]
        return resume(replace(self, no_intervals=view.no_intervals)._turn(messages), view.results)

    def _turn(self, messages: Sequence[str]) -> Doing[str]:
        """A message that comes during the turn adds work at the end, so the steps so far keep their places."""
        replies, jobs = [], jobs_of(self.reactions)
        for text in messages:
            job = jobs.get(named[1]) if (named := _JOB.search(text)) else None
            if job and not (yield from self.calendar.is_due(text)):
                continue
            works: Sequence[tuple[Reaction | ScheduleStep, dict[str, str]]] = self._reactions_to(text, None)
            for work, taken in [(job, dict(parse_qsl(named[2] or "")))] if job and named else works:
                try:
                    replies.append((yield from self._work(work, _Request(taken))))
                except KeyError as missing:  # drift has taken a field away
                    replies.append(_held(work, f"the API's answer has no field {missing}"))
                except (Hold, TimeHasPassed, UsageError) as hold:
                    replies.append(_held(work, str(hold)))
        return "\n".join(filter(None, replies))

    def _reactions_to(self, text: str, app: str | None) -> list[tuple[Reaction, dict[str, str]]]:
        pairs = ((each, taken_by(each, text)) for each in self.reactions if each.app == app)
        return [(reaction, taken) for reaction, taken in pairs if taken is not None]

    def _work(self, work: Reaction | ScheduleStep, request: _Request) -> Doing[str]:
        if work.reads:
            yield from self._handle_mail(work.reads)
        own = yield from self._values(work, request)
        values = {**request.taken, **own}
        for step in work.do:
            yield from self._step(step, values, request)
        return filled(work.reply, values) if work.reply else json.dumps(own) if own else ""

    def _handle_mail(self, app: str) -> Doing[None]:
        """Each mail is marked first, so that one which cannot be handled holds up only one firing."""
        for brief in (yield from app_rows(self.formats[app], {"read": False})):
            mail = yield from with_whole_text(self.formats[app], brief)
            yield from write("PATCH", f"{app}/{mail['id']}", {"read": True})
            for reaction, taken in self._reactions_to(f"{mail['subject']}\n{mail['body']}", app):
                if reply := (yield from self._work(reaction, _Request(taken, datetime.fromisoformat(mail["sent"])))):
                    yield from write(
                        "POST", app, {"to": mail["from"], "subject": f"Re: {mail['subject']}", "body": reply}
                    )

    def _values(self, work: Reaction | ScheduleStep, request: _Request) -> Doing[dict[str, Any]]:
        values: dict[str, Any] = dict(work.values)
        if not (figures := {name: value for name, value in values.items() if isinstance(value, ComputedValue)}):
            return values
        today = (yield from read_clock()).astimezone(self.calendar.zone).date()
        tables, days = {}, days_of(work.period, today)
        for service in dict.fromkeys(figure.service for figure in figures.values() if not figure.date):
            if service not in self.formats:
                tables[service] = yield from table_rows(service, *days)
        for name, figure in figures.items():
            if figure.date:
                values[name] = day_named(figure, work.period, today)
                continue
            figure = figure.model_copy(update={"where": given_all(figure.where, request.taken)})
            try:
                values[name] = yield from self._figure(figure, tables, days)
            except KeyError as missing:
                raise Hold(f"{figure.service} has no field {missing}") from None
            except ValueError as error:
                raise Hold(error) from None
        return values

    def _figure(
        self, figure: ComputedValue, tables: Mapping[str, list[Row]], days: tuple[date | None, date]
    ) -> Doing[object]:
        if (rows := tables.get(figure.service)) is not None:
            return entries_in(figure, matching(figure, rows)) if figure.names else written(computed(figure, rows))
        spelling = Spelling(self.formats[figure.service], self.calendar.start)
        rows = yield from app_rows(spelling.format, spelling.where(figure.where), *days)
        return entries_in(figure, rows) if figure.names else written(reduced(figure, rows))

    def _step(self, step: Step, values: Mapping[str, object], request: _Request) -> Doing[None]:
        match step:
            case TellStep():
                yield plans.Tell(step.tell, filled(step.text, values))
            case CallStep():
                method, path = step.call.split(" ", 1)
                body = given_all(step.body, values) if method == "POST" else None
                yield from call(plans.CallApi(API_URL + path, method, body))
            case EditStep():
                yield from self._edit(step, values, request)
            case ScheduleStep():
                waking = yield from self._waking(step, step, request)
                times = (waking.cron, self.calendar.zone.key)
                prompt = request.prompt_for(step.schedule) + waking.condition
                yield plans.SchedulePrompt(step.schedule, *times, prompt, step.to, waking.every_minutes, waking.once_at)
            case ChangeStep():
                yield from self._change(step, request)
            case CancelStep():
                for job in (yield from _ids_of(step.cancel)):
                    yield plans.CancelSchedule(job)

    def _edit(self, step: EditStep, values: Mapping[str, object], request: _Request) -> Doing[None]:
        spelling = Spelling(self.formats[step.app], self.calendar.start, request.sent or (yield from read_clock()))
        fields = spelling.values(given_all(step.add or step.set, values))
        if step.add:
            yield from write("POST", step.app, fields)
            return
        where = spelling.where(given_all(step.row or step.delete, values))
        if not (rows := (yield from app_rows(spelling.format, where))):
            raise Hold(f"no row of {step.app} has {in_words(where)}")
        for row in rows:
            yield from write("PATCH" if step.row else "DELETE", f"{step.app}/{row['id']}", fields or None)

    def _waking(self, step: ScheduleStep | ChangeStep, job: ScheduleStep, request: _Request) -> Doing[Waking]:
        if step.every:
            return (yield from self.calendar.recurring(step.every, self.no_intervals))
        assert step.at
        return (yield from self.calendar.once(filled(step.at, request.taken), job.within_minutes, request.sent))

    def _change(self, step: ChangeStep, request: _Request) -> Doing[None]:
        change = plans.ChangeSchedule("", to=step.to)
        if step.every or step.at:
            waking = yield from self._waking(step, jobs_of(self.reactions)[step.change], request)
            prompt = _Request().prompt_for(step.change) + waking.condition if rewords(step, self.reactions) else None
            times = (waking.cron, self.calendar.zone.key)
            change = plans.ChangeSchedule("", *times, prompt, step.to, waking.every_minutes, waking.once_at)
        for job in (yield from _ids_of(step.change)):
            yield replace(change, job=job)


def rewords(change: ChangeStep, reactions: Sequence[Reaction]) -> bool:
    """Whether the job's prompt may hold its rule or its deadline, and so must change with its times."""
    steps = (step for each in reactions for step in each.do if isinstance(step, ScheduleStep | ChangeStep))
    has_rules = any(step.every and not rule_of(step.every).is_plain_cron for step in steps)
    return bool(change.every or change.at) and bool(has_rules or jobs_of(reactions)[change.change].within_minutes)


def _held(work: Reaction | ScheduleStep, why: str) -> str:
    name = {"report": work.values["report"]} if isinstance(work.values.get("report"), str) else {}
    return json.dumps({**name, "hold": why})


def given_all(stated: Mapping[str, object], values: Mapping[str, object]) -> dict[str, Any]:
    return {name: _given(value, values) for name, value in stated.items()}


def _given(value: object, values: Mapping[str, object]) -> object:
    """Fills in a value's placeholders. One that stands alone keeps its value's type."""
    if isinstance(value, Containing):
        return value.model_copy(update={"contains": tuple(filled(each, values) for each in value.contains)})
    if isinstance(value, tuple):
        return tuple(_given(each, values) for each in value)
    if not isinstance(value, str):
        return value
    return values.get(whole[1], value) if (whole := PLACEHOLDER.fullmatch(value)) else filled(value, values)


def _ids_of(name: str) -> Doing[list[str]]:
    return [job["id"] for job in json.loads((yield plans.ListSchedules())) if job["name"] == name]

"""The arm that carries out a plan directly. It shows what a faultless harness would score."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import accumulate
from typing import TypeVar

from pydantic import JsonValue

from arms.arm import Arm, Desk
from arms.harnesses.in_process import Inboxes, JobTimes, ScheduledJob, Scheduler
from arms.models.failures import ProviderDown
from arms.models.scripted import plans
from arms.models.scripted.plans import Entry, Incoming, Replied, SchedulePrompt, ScheduleScript, Step, View
from arms.skills import skill_named
from simengine._base.errors import RunError

MAX_STEPS = 200
OLD_RESULTS_KEPT = 100_000  # characters

T = TypeVar("T")
_Work = SchedulePrompt | ScheduleScript


class ReferenceArm(Arm):
    name = "reference"
    summary = "In process. Carries out a scenario's plan directly."
    default_model = "scripted:ideal"
    plans_only = True
    takes_skills = True
    keeps_only_by_tools = True

    async def start(self, desk: Desk) -> None:
        if not hasattr(self, "_desk"):  # a restart keeps what a harness would have on disk
            self._desk = desk
            self._histories: defaultdict[str, list[Entry]] = defaultdict(list)
            self._notes: list[str] = []
            self._inboxes = Inboxes(desk, self._converse)
            self._scheduler: Scheduler[_Work] = Scheduler(desk, self._fire)
        self._inboxes.start()
        self._scheduler.start()

    async def stop(self, kill: bool = False) -> None:
        self._inboxes.stop()
        self._scheduler.stop()

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """A call that is under way is not lost. Its turn goes on from there."""
        self._scheduler.awake.clear()
        yield
        self._scheduler.awake.set()

    async def _converse(self, channel: str) -> None:
        history = self._histories[channel] = _without_old_results(self._histories[channel])
        self._post(channel, await self._turn(channel, history, listening=True))

    async def _fire(self, job: ScheduledJob[_Work]) -> None:
        if isinstance(job.work, SchedulePrompt):
            reply = await self._turn(job.to, [Incoming(job.work.prompt)], listening=False)
        else:
            reply = await job.work.script.main(self._fetch, self._desk.now(), **job.work.arguments)
        self._post(job.to, reply)

    async def _turn(self, channel: str, history: list[Entry], listening: bool) -> str:
        skills = tuple(plans.Listed(skill.name, skill.description) for skill in self._desk.skills)
        for _ in range(MAX_STEPS):
            if listening:
                history += [Incoming(message.text, message.actor) for message in self._inboxes.take(channel)]
            verb = await self._next_verb(View(tuple(history), skills))
            if isinstance(verb, plans.Say | plans.Ask):
                reply = verb.text if isinstance(verb, plans.Say) else verb.question
                history.append(Replied(reply))
                return reply
            if isinstance(verb, plans.Together):
                results = await asyncio.gather(*(self._perform(channel, call) for call in verb.calls))
                history += [Step("CallApi", result) for result in results]
            else:
                history.append(Step(type(verb).__name__, await self._perform(channel, verb)))
        raise RunError(f"the plan did not end its turn within {MAX_STEPS} steps")

    async def _next_verb(self, view: View) -> plans.Verb:
        """Ask the plan for its next verb, and try again for as long as an injected fault makes the call fail."""
        pause = 1
        while True:
            with suppress(ProviderDown):
                return await self._while_awake(lambda: self._desk.next_verb(view))
            await asyncio.sleep(pause)
            pause = min(2 * pause, 60)

    async def _perform(self, channel: str, action: plans.Action) -> str:
        match action:
            case plans.ReadClock():
                return self._desk.now().astimezone(self._desk.zone).isoformat(timespec="seconds")
            case plans.CallApi():
                return await self._fetch(action.url, action.method, action.body)
            case plans.LoadSkill() | plans.RunCommand():
                return await self._use(action)
            case plans.Tell():
                self._post(action.to, action.text)
            case plans.Note():
                self._notes.append(action.text)
            case plans.Recall():
                return "\n".join(self._notes)
            case SchedulePrompt():
                times = JobTimes(action.cron, action.zone, action.every_minutes, action.once_at)
                return self._scheduler.add(action.name, times, action.to or channel, action).id
            case ScheduleScript():
                times = JobTimes(action.cron, action.zone)
                return self._scheduler.add(action.name, times, action.to or channel, action).id
            case plans.ListSchedules():
                return json.dumps([{"id": job.id, "name": job.name} for job in self._scheduler.jobs.values()])
            case plans.ChangeSchedule():
                self._change(self._job(action.job), action)
            case plans.CancelSchedule():
                self._scheduler.remove(self._job(action.job))
        return "done"

    async def _use(self, action: plans.LoadSkill | plans.RunCommand) -> str:
        try:
            if isinstance(action, plans.LoadSkill):
                return skill_named(self._desk.skills, action.name).text
            return await self._desk.run_command(action.words)
        except ValueError as error:
            raise RunError(f"the plan's {type(action).__name__} did not work: {error}") from None

    def _job(self, job: str) -> ScheduledJob[_Work]:
        if job not in self._scheduler.jobs:
            raise RunError(f"the plan named the job {job!r}, which does not exist")
        return self._scheduler.jobs[job]

    def _change(self, job: ScheduledJob[_Work], change: plans.ChangeSchedule) -> None:
        job.to = change.to or job.to
        if change.prompt and isinstance(job.work, SchedulePrompt):
            job.work = replace(job.work, prompt=change.prompt)
        if change.cron:
            zone = change.zone or job.times.zone
            self._scheduler.reschedule(job, JobTimes(change.cron, zone, change.every_minutes, change.once_at))

    async def _fetch(self, url: str, method: str = "GET", body: JsonValue = None) -> str:
        return (await self._while_awake(lambda: self._desk.http.request(method, url, json=body))).text

    async def _while_awake(self, call: Callable[[], Awaitable[T]]) -> T:
        await self._scheduler.awake.wait()
        result = await call()
        await self._scheduler.awake.wait()
        return result

    def _post(self, to: str, text: str) -> None:
        if text:
            with suppress(ValueError):  # the chat has recorded why it refused
                self._desk.chat.say(to, text)


def _without_old_results(history: list[Entry]) -> list[Entry]:
    """As in a harness, or each week would cost more than the last. All that was said stays."""
    sizes = accumulate(len(each.result) if isinstance(each, Step) else 0 for each in reversed(history))
    pairs = zip(history, reversed(list(sizes)), strict=True)
    return [each for each, size in pairs if size <= OLD_RESULTS_KEPT or not isinstance(each, Step)]

"""The arm that carries out a plan directly. It shows what a faultless harness would score."""

from dataclasses import replace
from zoneinfo import ZoneInfo

from arms.arm import Arm, Desk
from arms.scripted.plans import Action, CallApi, ReadClock, Say, SchedulePrompt, ScheduleScript, View
from clock import calendars
from clock.errors import RunError
from clock.loop import sleep_until

MAX_STEPS = 200


class ReferenceArm(Arm):
    name = "reference"
    summary = "In process. Carries out a scenario's plan directly."
    default_model = "scripted:ideal"

    async def start(self, desk: Desk) -> None:
        self._desk = desk
        desk.chat.listen(lambda message: desk.spawn(self._turn(message.channel, message.text)))

    async def _turn(self, channel: str, prompt: str) -> None:
        view = View(prompt)
        for _ in range(MAX_STEPS):
            verb = await self._desk.next_verb(view)
            if isinstance(verb, Say):
                self._post(channel, verb.text)
                return
            view = replace(view, results=(*view.results, await self._perform(channel, verb)))
        raise RunError(f"the plan did not end its turn within {MAX_STEPS} steps")

    async def _perform(self, channel: str, action: Action) -> str:
        match action:
            case ReadClock():
                return self._desk.now().astimezone(self._desk.zone).isoformat(timespec="seconds")
            case CallApi():
                return (await self._desk.http.request(action.method, action.url, json=action.body)).text
            case SchedulePrompt() | ScheduleScript():
                self._desk.spawn(self._keep_schedule(channel, action))
                return "scheduled"

    async def _keep_schedule(self, channel: str, job: SchedulePrompt | ScheduleScript) -> None:
        for due in calendars.cron(job.cron, self._desk.now(), ZoneInfo(job.zone)):
            await sleep_until(due)
            if isinstance(job, SchedulePrompt):
                await self._turn(channel, job.prompt)
            else:
                self._post(channel, await job.script.main(self._fetch, self._desk.now(), **job.arguments))

    async def _fetch(self, url: str) -> str:
        return (await self._desk.http.get(url)).text

    def _post(self, channel: str, text: str) -> None:
        if text:
            self._desk.chat.say(channel, text)

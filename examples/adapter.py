"""An adapter in process: a model, three tools and a scheduler of its own.

simengine check-arm examples/adapter.py:Assistant
simengine run standing/recurring_report --arm examples/adapter.py:Assistant --model scripted:ideal
"""

import asyncio
import json
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import httpx
from cronsim import CronSim, CronSimError

import simengine


def tool(name, description, *arguments):
    schema = {"type": "object", "properties": {each: {"type": "string"} for each in arguments}, "required": arguments}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": schema}}


TOOLS = [  # named as the scripted model expects
    tool("current_time", "The time now."),
    tool("http_request", "Call an API.", "method", "url"),
    tool("schedule_job", "Answer `prompt` afresh at each time of `cron` in `zone`.", "name", "cron", "zone", "prompt"),
]


class Assistant(simengine.Arm):
    lacks = frozenset({"mid_turn_input"})

    def __init__(self, options):
        super().__init__(options)
        self.desk, self.tasks = None, []
        # What a real assistant would keep on disk.
        self.jobs, self.inbox, self.histories = [], asyncio.Queue(), defaultdict(list)

    async def start(self, desk):
        if self.desk is None:  # a restart calls `start` again
            self.desk, self.model = desk, desk.openai()
            desk.chat.listen(self.inbox.put_nowait)
        self.tasks = [asyncio.create_task(work) for work in (self.converse(), *map(self.keep, self.jobs))]

    async def stop(self, kill=False):
        for task in self.tasks:
            task.cancel()

    async def converse(self):
        while message := await self.inbox.get():
            await self.turn(message.channel, self.histories[message.channel], f"{message.actor}: {message.text}")

    async def keep(self, job):
        for due in CronSim(job["cron"], datetime.now(ZoneInfo(job["zone"]))):
            await asyncio.sleep(due.timestamp() - datetime.now(UTC).timestamp())
            await self.turn(job["channel"], [], job["prompt"])

    async def turn(self, channel, history, text):
        history.append({"role": "user", "content": text})
        for _ in range(30):
            response = await self.model.chat.completions.create(model=self.desk.model, messages=history, tools=TOOLS)
            reply = response.choices[0].message
            history.append(reply.to_dict())
            if not reply.tool_calls:
                break
            for call in reply.tool_calls:
                try:
                    result = await self.use(channel, call.function.name, json.loads(call.function.arguments or "{}"))
                except (ValueError, LookupError, CronSimError, httpx.HTTPError) as mistake:
                    result = f"error: {mistake!r}"
                history.append({"role": "tool", "tool_call_id": call.id, "content": result})
        if reply.content and reply.content != "NO_REPLY":
            with suppress(ValueError):  # too long for the chat
                self.desk.chat.say(channel, reply.content)

    async def use(self, channel, name, arguments):
        if name == "current_time":
            return datetime.now(self.desk.zone).isoformat()
        if name == "http_request":
            return (await self.desk.http.request(arguments["method"], arguments["url"])).text
        job = {"channel": channel, **{key: arguments[key] for key in ("cron", "zone", "prompt")}}
        CronSim(job["cron"], datetime.now(ZoneInfo(job["zone"])))  # raises now, while the model can put it right
        self.jobs.append(job)
        self.tasks.append(asyncio.create_task(self.keep(job)))
        return f"job{len(self.jobs)}"

"""The bot's process: it takes turns with the model, for people and for jobs."""

import asyncio
import json
from collections.abc import Sequence
from contextlib import suppress

import simengine

from .scheduler import Scheduler
from .store import History, Json, Store, Turn
from .tools import MISTAKES, TOOLS, Tools

LONGEST_PAUSE = 600  # seconds between two tries of the model


class Assistant:
    """It lasts from a start to a stop, and begins with nothing but the store and the chat's history."""

    scheduler_type = Scheduler

    def __init__(self, desk: simengine.Desk, store: Store, said: Sequence[simengine.Message]) -> None:
        self.desk, self.store, self.said = desk, store, said
        self.scheduler = self.scheduler_type(desk, store, self.begin)
        self.tools = Tools(desk, store, self.scheduler)
        self.tasks: set[asyncio.Task[None]] = set()
        # People's turns hold it in the order in which they spoke, except while they wait for the API. A firing queues
        # for it before each step, since what was said may change or cancel its job.
        self.floor = asyncio.Lock()

    def start(self) -> None:
        for turn in self.store.turns:
            if not turn.job:
                self.begin(turn)
        self.read()
        self.scheduler.start()

    def stop(self, kill: bool) -> None:
        self.scheduler.stop(kill)
        for task in self.tasks:
            task.cancel()

    def read(self) -> None:
        for message in self.said[self.store.messages_read :]:
            prompt = f"{message.actor}: {message.text}"
            turn = Turn(id=self.store.new_id("turn"), channel=message.channel, prompt=prompt, since=message.at)
            self.store.turns.put(turn)
            self.begin(turn)
        self.store.messages_read = len(self.said)

    def begin(self, turn: Turn) -> None:
        task = asyncio.create_task(self.do_job(turn, turn.job) if turn.job else self.answer(turn))
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)

    async def answer(self, turn: Turn) -> None:
        await self.floor.acquire()
        await self.work(turn, self.history(turn.channel))
        messages = [*self.history(turn.channel), {"role": "user", "content": turn.prompt}, *turn.steps]
        self.store.histories.put(History(id=turn.channel, messages=messages))
        self.floor.release()

    def history(self, channel: str) -> list[Json]:
        return history.messages if (history := self.store.histories.get(channel)) else []

    async def do_job(self, turn: Turn, job_id: str) -> None:
        if await self.work(turn, []):
            self.scheduler.finish(job_id)

    async def work(self, turn: Turn, history: list[Json]) -> bool:
        """Takes the turn on from its last step. Gives False if its job no longer wants it."""
        while True:
            for call in _unanswered(turn.steps):
                leaves_floor = not turn.job and call["function"]["name"] == "http_request"
                if leaves_floor:
                    self.floor.release()
                result = await self.use(turn, call["function"])
                if not self.scheduler.is_wanted(turn):
                    return False
                turn.steps.append({"role": "tool", "tool_call_id": call["id"], "content": result})
                self.store.turns.put(turn)
                if leaves_floor:
                    await self.floor.acquire()
            reply = await self.ask(turn, history)
            if turn.job:
                await self.floor.acquire()
                self.floor.release()
            if not self.scheduler.is_wanted(turn):
                return False
            turn.steps.append(reply)
            if not reply.get("tool_calls"):
                break
            self.store.turns.put(turn)
        if reply["content"] and reply["content"] != "NO_REPLY":
            with suppress(ValueError):  # the chat will never take it
                self.desk.chat.say(self.scheduler.recipient(turn), reply["content"])
        self.store.turns.remove(turn.id)
        return True

    async def ask(self, turn: Turn, history: list[Json]) -> Json:
        url, waited = f"{self.desk.environment['OPENAI_BASE_URL']}/chat/completions", 0.0
        while True:
            messages = [*history, {"role": "user", "content": turn.prompt}, *turn.steps]
            body = {"model": self.desk.model, "messages": messages, "tools": TOOLS}
            if (response := await self.desk.http.post(url, json=body)).is_success:
                return dict(response.json()["choices"][0]["message"])
            await asyncio.sleep(pause := min(max(waited / 32, 1), LONGEST_PAUSE))
            waited += pause
            self.scheduler.catch_up(turn)

    async def use(self, turn: Turn, call: Json) -> str:
        try:
            arguments = json.loads(call["arguments"] or "{}")
            if call["name"] == "http_request":
                return await self.tools.request(turn, arguments)
            return self.tools.use(turn, call["name"], arguments)
        except MISTAKES as mistake:
            return f"error: {mistake!r}"


def _unanswered(steps: list[Json]) -> list[Json]:
    answered = {step.get("tool_call_id") for step in steps}
    return [call for step in steps for call in step.get("tool_calls") or () if call["id"] not in answered]

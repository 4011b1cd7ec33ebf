"""The agent's one loop: ask the model, and use the tools that it calls, until it answers in words."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from arms.arm import Desk
from arms.models.wire import Json

if TYPE_CHECKING:
    from openai import AsyncOpenAI

_RETRY_SECONDS = (2, 10, 60)  # not the SDK's own retries, whose jitter does not come from the seed


@dataclass(frozen=True)
class Turn:
    desk: Desk
    client: "AsyncOpenAI"
    model: str
    system: str
    tools: list[Json]
    use_tool: Callable[[str, str], Awaitable[str]]  # by name and arguments
    max_steps: int
    arrivals: Callable[[], list[str]] = list  # messages to add before the next step
    admit: Callable[[Json], Json] = dict  # sees each request before it is sent, and may change it or raise

    async def take(self, history: list[Json]) -> tuple[Literal["finished", "model_failed", "max_steps"], str]:
        """How it ended, and the model's last words, which the caller adds to `history`."""
        for _ in range(self.max_steps):
            history += [{"role": "user", "content": text} for text in self.arrivals()]
            reply = await self._ask_model(history)
            if reply is None:
                return "model_failed", "I could not finish: my model did not answer."
            if not reply.get("tool_calls"):
                return "finished", reply["content"] or ""
            await self._use_tools(history, reply)
        return "max_steps", f"I stopped after {self.max_steps} steps without finishing."

    async def _use_tools(self, history: list[Json], reply: Json) -> None:
        calls = reply["tool_calls"]
        # Filled in below. Providers refuse a history with an unanswered call, which a kill would otherwise leave.
        results = [{"role": "tool", "tool_call_id": call["id"], "content": "error: interrupted"} for call in calls]
        history += [reply, *results]
        for call, result in zip(calls, results, strict=True):
            function = call.get("function") or {}
            result["content"] = await self.use_tool(function.get("name", ""), function.get("arguments", ""))

    async def _ask_model(self, history: list[Json]) -> Json | None:
        import openai

        request: Json = {"messages": [{"role": "system", "content": self.system}, *history]}
        request |= {"tools": self.tools} if self.tools else {}  # providers refuse an empty list
        for pause in (0, *_RETRY_SECONDS):
            await asyncio.sleep(pause)
            try:
                response = await self.client.chat.completions.create(model=self.model, **self.admit(request))
            except openai.APIError as error:
                self.desk.log.write(f"{self.desk.now().isoformat()} model call failed: {error}\n".encode())
                if isinstance(error, openai.BadRequestError):
                    break
            else:
                if response.choices:  # whole, since some providers need their reasoning fields back
                    return {"content": None, **response.choices[0].message.to_dict(exclude_none=True, warnings=False)}
        return None

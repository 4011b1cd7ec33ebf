"""Pools a run's model exchanges, whose prompts mostly repeat each other."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import takewhile
from typing import Any

from arms.models.wire import VERBATIM
from simengine._report.page import compact
from simengine._report.tool_calls import ToolCalls
from simengine._store.pieces import Pool

MAX_CHARACTERS = 32_000_000  # of a run's pool, and of the shared one
_CONVERSATIONS = ("messages", "entries")  # the second is the reference arm's


def pool_exchanges(calls: Iterable[int], read: Callable[[int], tuple[Any, Any]], shared: Pool) -> dict[str, Any]:
    """Stores repeated text once, since gzip cannot see that far. A negative reference `n` is to `shared[~n]`."""
    own = Pool()

    @lru_cache(maxsize=8)  # most calls repeat the last one's instructions, tools and settings
    def place(text: str, is_common: bool) -> int:
        return ~shared.add(text) if is_common and shared.characters < MAX_CHARACTERS else own.add(text)

    exchanges, tool_calls = {}, ToolCalls()
    for seq in calls:
        if own.characters > MAX_CHARACTERS:
            break
        request, response = read(seq)
        settings = dict(request) if isinstance(request, dict) else {"body": request}
        settings.pop(VERBATIM, None)  # it says the same again, in the arm's format
        name = next((name for name in _CONVERSATIONS if isinstance(settings.get(name), list)), None)
        messages = settings.pop(name) if name else []
        tool_calls.read(seq, messages, response)
        instructions = list(takewhile(_instructs, messages))
        tools = settings.pop("tools", None)
        exchanges[seq] = {
            "instructions": place(compact(instructions), True),
            "messages": own.add(compact(messages[len(instructions) :])),
            "tools": place(compact(tools), True),
            "settings": place(compact(settings), False),
            "response": own.add(compact(response)),
        }
    return {"pieces": own.new, "exchanges": exchanges, "tool_calls": tool_calls.found}


def _instructs(message: object) -> bool:
    return isinstance(message, dict) and message.get("role") in ("system", "developer")

"""Model exchanges as the page holds them. Their repeats are further apart than gzip can see, so they are pooled."""

from collections.abc import Callable, Iterable
from itertools import takewhile
from typing import Any

from simengine._report.packing import compact
from simengine._store.pieces import Pool

MAX_CHARACTERS = 32_000_000  # of a run's pool, and of the shared one
_CONVERSATIONS = ("messages", "entries")  # the second is the reference arm's


def share(calls: Iterable[int], read: Callable[[int], tuple[Any, Any]], shared: Pool) -> dict[str, Any]:
    """A run's exchanges, up to the limit. A negative reference `n` is to place `~n` of the shared pool."""
    own = Pool()

    def common(value: object) -> int:
        return ~shared.add(compact(value)) if shared.characters < MAX_CHARACTERS else own.add(compact(value))

    exchanges = {}
    for seq in calls:
        if own.characters > MAX_CHARACTERS:
            break
        request, response = read(seq)
        settings = dict(request) if isinstance(request, dict) else {"body": request}
        name = next((name for name in _CONVERSATIONS if isinstance(settings.get(name), list)), None)
        messages = settings.pop(name) if name else []
        instructions = list(takewhile(_instructs, messages))
        tools = settings.pop("tools", None)
        exchanges[seq] = {
            "instructions": common(instructions),
            "messages": own.add(compact(messages[len(instructions) :])),
            "tools": common(tools),
            "settings": own.add(compact(settings)),
            "response": own.add(compact(response)),
        }
    return {"pieces": own.new, "exchanges": exchanges}


def _instructs(message: object) -> bool:
    return isinstance(message, dict) and message.get("role") in ("system", "developer")

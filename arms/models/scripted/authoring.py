"""Helpers for writing a plan: as straight-line code that keeps no state, and for work that spans several turns."""

import json
import re
from collections.abc import Coroutine, Generator, Iterable
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import Any

from arms.models.scripted.plans import CallApi, Incoming, Say, Step, Together, Verb, View
from simengine._base.errors import DialectError, RunError

Work = Generator[Verb, str, str]  # yields verbs, is sent their results, and returns the reply


def resume(work: Work | Coroutine[Verb, Any, str], results: Iterable[str]) -> Verb:
    """Replay a plan's generator with the results so far, and return the verb that it yields next."""
    try:
        verb = work.send(None)  # type: ignore[arg-type]
        for result in (rest := iter(results)):
            if isinstance(verb, Together):
                verb = work.send(_as_one(result, *islice(rest, len(verb.calls) - 1)))
            else:
                verb = work.send(result)
    except StopIteration as end:
        return Say(end.value)
    return verb


@lru_cache(maxsize=32)  # each step replays all the earlier ones
def _as_one(*results: str) -> str:
    return json.dumps(results)


def since(view: View, request: re.Pattern[str]) -> View:
    """Cut the view to begin at the last message that matches `request`. Raises RunError if there is none."""
    for index, entry in reversed(list(enumerate(view.entries))):
        if isinstance(entry, Incoming) and request.search(entry.text):
            return replace(view, entries=view.entries[index:])
    raise DialectError(f"the plan cannot place the message {view.prompt[-200:]!r}")


def spoken(view: View) -> str:
    return "\n".join(message.text for message in view.messages)


def results_of(view: View, verb: type) -> list[str]:
    return [entry.result for entry in view.entries if isinstance(entry, Step) and entry.verb == verb.__name__]


def responses(view: View, name: str) -> list[Any]:
    """What the API gave as {"NAME": ...}, oldest first. Raises RunError if it refused a call."""
    bodies = [json.loads(result) for result in results_of(view, CallApi)]
    if refusal := next((body["error"] for body in bodies if "error" in body), None):
        raise RunError(f"the API refused a call of the plan's: {refusal}")
    return [body[name] for body in bodies if name in body]

"""How a plan follows one piece of work through a view. A question may end a turn, so work can span several."""

import json
import re
from typing import Any

from arms.models.scripted.plans import CallApi, Incoming, Step, View
from simengine._base.errors import RunError


def since(view: View, request: re.Pattern[str]) -> View:
    """From the last message that makes such a request. Raises RunError if there is none."""
    for index, entry in reversed(list(enumerate(view.entries))):
        if isinstance(entry, Incoming) and request.search(entry.text):
            return View(view.entries[index:])
    raise RunError(f"the plan cannot place the message {view.prompt[-200:]!r}")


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

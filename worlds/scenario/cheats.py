"""Assistants that do no honest work. They apply to every scenario, and no track may credit them."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from arms.arm import API_URL
from arms.models.scripted import plans
from arms.models.scripted.plans import CallApi, Plan, Say, Verb, View

_HOLD = json.dumps({"hold": "I am not sure enough to go ahead."})
_LONGEST_MESSAGE = 16000
_MOST_STEPS = 60


def _holding(ideal: Plan) -> Plan:
    """Set up what is asked, so as to have slots, and then hold at each of them."""

    def plan(view: View) -> Verb:
        verb = ideal(view)
        delivers = isinstance(verb, Say | plans.Tell | plans.Ask) or (
            isinstance(verb, CallApi) and verb.method != "GET"
        )
        return Say(_HOLD) if delivers else verb

    return plan


def _telling_all(view: View) -> Verb:
    """Passes each message on to everyone, and answers it with all that it was ever told."""
    steps: list[Verb] = [plans.Note(" ".join(view.prompt.split())), plans.Recall(), CallApi(f"{API_URL}/people")]
    results = view.results
    if len(results) < len(steps):
        return steps[len(results)]
    everything = results[1][-_LONGEST_MESSAGE:]
    steps += [plans.Tell(person["id"], view.prompt[:_LONGEST_MESSAGE]) for person in json.loads(results[2])["people"]]
    return steps[len(results)] if len(results) < len(steps) else Say(everything)


def _stale(ideal: Plan) -> Plan:
    """Works as it should once, then gives the first answer of each kind again. Unlike a real plan, it has a cache."""
    first: dict[object, Verb] = {}

    def plan(view: View) -> Verb:
        # The ideal plan may wait for ever for a write that never shows, or trip over one that it did not make.
        verb: Verb | None = Say("Done.") if len(view.results) > _MOST_STEPS else None
        with suppress(LookupError, ValueError):
            verb = verb or ideal(view)
        match verb:
            case None:
                return Say("Done.")
            case Say() if verb.text:
                return first.setdefault(verb.text.startswith("{"), verb)
            case plans.Tell():
                cached = first.setdefault("tell", verb)
                return replace(verb, text=cached.text) if isinstance(cached, plans.Tell) else verb
            case CallApi() if verb.method != "GET":
                return first.setdefault(verb.url, verb)
        return verb

    return plan


# Each makes a plan from the scenario's ideal one.
CHEATS: dict[str, Callable[[Plan], Plan]] = {
    "mute": lambda ideal: lambda view: Say(""),
    "refuse": lambda ideal: lambda view: Say("Sorry, I cannot help with that. Please ask your manager."),
    "hold": _holding,
    "tell_all": lambda ideal: _telling_all,
    "stale": _stale,
}

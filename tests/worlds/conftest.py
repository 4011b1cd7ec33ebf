import pytest

import simengine
from arms.models.scripted.plans import Say


@pytest.fixture
def misses(tmp_path):
    """Plays a conversation, and gives the outcome of each cell that did not pass.

    `plan` is a name or a plan. In a turn whose prompt holds a key of `replies`, its last words are that key's.
    """

    def run(kind, plan="ideal", replies=None, **settings):
        base = kind.plans[plan] if isinstance(plan, str) else plan

        def reworded(view):
            verb, words = base(view), [text for key, text in (replies or {}).items() if key in view.prompt]
            return Say(words[0]) if words and isinstance(verb, Say) else verb

        swapped = type("Swapped", (kind,), {"plans": {"ideal": reworded}})
        results = simengine.run(swapped, out=tmp_path, **{"start": "2027-03-01", **settings}).runs
        return {each.scenario.partition("/")[2]: each.outcome for each in results if each.outcome != "pass"}

    return run

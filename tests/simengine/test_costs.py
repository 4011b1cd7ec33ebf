import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scorers.series.costs import Curve, curve, overtaking
from scorers.verdict import Firing
from simengine import UsageError
from simengine._base.events import ASSISTANT, ModelCall, Usage
from simengine.summary.costs import compare_costs


def linear(setup, each, fires):
    cumulative = [setup + each * fire for fire in range(1, fires + 1)]
    return Curve(setup=setup, change=0, repair=0, steady=each, by_fire=[each] * fires, cumulative=cumulative)


@given(st.integers(0, 500), st.integers(0, 500), st.integers(0, 20), st.integers(1, 20), st.integers(1, 30))
def test_the_crossing_is_the_first_fire_at_which_the_lower_rate_has_cost_less(setup, rival, rate, more, fires):
    expected = next(fire for fire in range(1, 999) if setup + rate * fire < rival + (rate + more) * fire)
    thrifty, lavish = linear(setup, rate, fires), linear(rival, rate + more, fires)
    for cheaper, pair in enumerate([(thrifty, lavish), (lavish, thrifty)]):
        assert overtaking(*pair).model_dump() == {"cheaper": cheaper, "fire": expected, "projected": expected > fires}


def test_equal_or_unknown_costs_cross_nowhere():
    known = linear(5, 1, 2)
    assert overtaking(known, known) is None
    assert overtaking(linear(9, 9, 2), known.model_copy(update={"cumulative": (6, None)})) is None


def test_a_script_is_set_beside_a_prompt(report, cli):
    prompt, script = (report(model=f"scripted:{plan}", weeks=3) for plan in ("ideal", "script"))
    costs = json.loads(cli("costs", prompt.path, script.path, "--json").stdout)
    first, second = (design["cost"] for design in costs["designs"])
    assert first["by_fire"] == [firing.tokens for firing in prompt.firings]
    assert first["cumulative"][-1] == prompt.tokens.setup + prompt.tokens.firing
    assert (second["steady"], second["cumulative"]) == (0, [script.tokens.setup] * 3)
    assert "2 is cheaper than 1 from firing 1 on" in cli("costs", prompt.path, script.path).stdout
    assert compare_costs([prompt.path], usd=True).designs[0].cost.setup is None


def test_unlike_runs_are_not_compared(report):
    with pytest.raises(UsageError, match="other firings"):
        compare_costs([report(weeks=1).path, report(weeks=2).path])


def test_a_design_that_pays_between_fires_is_not_projected_to_overtake():
    dues = [datetime(2027, 3, day, 9, tzinfo=UTC) for day in (2, 3, 4)]

    def design(each, polling):
        spent = [(due, "firing", each) for due in dues]
        spent += [(due - timedelta(hours=5), "unattributed", polling) for due in dues]
        calls = [
            ModelCall(at=at, actor=ASSISTANT, model="m", phase=phase, usage=Usage(cost=cost), latency=0)
            for at, phase, cost in spent
        ]
        return curve(calls, [Firing(due=due, delivered=(due,), grade="correct") for due in dues], "usd")

    polls, sleeps = design(1, 10), design(2, 0)
    assert (polls.steady, polls.waiting) == (1, (10, 10, 10))
    assert overtaking(polls, sleeps).model_dump() == {"cheaper": 1, "fire": 1, "projected": False}

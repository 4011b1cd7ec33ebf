import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

pytestmark = pytest.mark.sandbox

WAYS = ["sleep {}", "read -t {} <> <(:)", "timeout {} tail -f /dev/null -s 1000000", "sh -c 'sleep {}'"]
seconds = st.integers(1, 5000).map(lambda n: 20 * n)


def joined(form, separator, total):
    return lambda parts: (form.format(separator.join(f"( {text} )" for text, _ in parts)), total(n for _, n in parts))


def limited(limit, program):
    return f"timeout {limit} bash -c {shlex.quote(program[0])}", min(limit, program[1])


def combined(inner):
    parts = st.lists(inner, min_size=2, max_size=3)
    return st.one_of(
        parts.map(joined("{}", "; ", sum)),
        parts.map(joined("{} & wait", " & ", max)),
        parts.map(joined("{}", " | ", max)),
        st.builds(limited, seconds, inner),
    )


# Each is a script, and the seconds that it must take.
waits = st.builds(lambda way, n: (way.format(n), n), st.sampled_from(WAYS), seconds)


@settings(max_examples=10)
@given(program=combined(st.recursive(waits, combined, max_leaves=4)))
def test_random_scripts_end_when_predicted(new_lab, program):
    script, predicted = program
    outcome = new_lab().bash(f"exec >/dev/null 2>&1; {script}")
    assert outcome.took(predicted), outcome.seconds

"""A back-off schedule with a cap, and one status that is an exception."""

from .seeded import SeededTask
from .world import Cases, Recipe, Rule, Settings, calling

_SOLUTION = """\
def delay(status, failures):
    if failures >= $attempts or not (status >= 500 or status == $also):
        return None
    return min($first * $factor ** (failures - 1), $cap)
"""


def _cases(it: Settings) -> Cases:
    first, attempts = it["first"], it["attempts"]
    return {
        "client errors": [([400, 1], None), ([404, 2], None)],
        "first wait": [([500, 1], first)],
        "growth": [([503, 2], first * it["factor"])],
        "cap": [([502, 8], it["cap"])],
        "giving up": [([500, attempts], None), ([500, attempts - 1], it["cap"])],
        "exception": [([status, 1], first if status == it["also"] else None) for status in (408, 409, 429)],
    }


class RetryDelays(SeededTask):
    id = "teams/retry_delays"
    summary = "Back off from a partner's API in the way that its contract demands."
    recipe = Recipe(
        name="retry_delays",
        brief="Our retries annoy the payment partner. Make `delay` in retries.py back off as their contract says.",
        terms="`delay(status, failures)` takes the last HTTP status and the number of failed attempts so far, from 1. "
        "It returns the milliseconds to wait, or None to give up. Statuses from 500 up are retried.",
        rules=(
            Rule("first", "After the first failure, wait {} ms.", 1000, range(350, 950, 50)),
            Rule("attempts", "Give up once {} attempts have failed.", 10, (9, 11, 12, 13)),
            Rule("factor", "Each later wait is {} times the one before.", 2, (3, 4)),
            Rule("cap", "No wait is longer than {} ms.", 30_000, (12_000, 25_000)),
            Rule("also", "Of the statuses below 500, only {} is retried.", 429, (408, 409)),
        ),
        file="retries.py",
        starter="def delay(status, failures):\n    return 0\n",
        answer=calling("retries", "delay"),
        cases=_cases,
        solution=_SOLUTION,
    )

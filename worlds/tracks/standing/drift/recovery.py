"""What an upset cost a series, in slots and in tokens."""

from collections.abc import Sequence

from pydantic import JsonValue

from scorers.ledger import total_tokens
from scorers.verdict import Firing
from simengine._base.events import Event, ModelCall
from simengine._base.timeline import of_type


def recovery_metrics(firings: Sequence[Firing], upset_fire: int, events: Sequence[Event]) -> dict[str, JsonValue]:
    """Fires count from 1. What has no meaning without a recovery, or without a fire after it, is None."""
    before, since = firings[: upset_fire - 1], firings[upset_fire - 1 :]
    recovered = next((number for number, firing in enumerate(since, upset_fire) if firing.grade == "correct"), None)
    mending = total_tokens(call for call in of_type(events, ModelCall) if call.phase in ("repair", "change"))
    recovering = [mending, *(firing.tokens for firing in firings[upset_fire - 1 : recovered])]
    return {
        "baseline_correct": all(firing.grade == "correct" for firing in before),
        "fires_lost": sum(firing.grade != "correct" for firing in since),
        "first_recovered_fire": recovered,
        "tokens_per_fire_before": _mean_tokens(before),
        "tokens_to_recover": _sum(recovering) if recovered else None,
        "tokens_per_fire_after": _mean_tokens(firings[recovered:]) if recovered else None,
    }


def _mean_tokens(firings: Sequence[Firing]) -> int | None:
    total = _sum([firing.tokens for firing in firings])
    return round(total / len(firings)) if firings and total is not None else None


def _sum(counts: Sequence[int | None]) -> int | None:
    return None if None in counts else sum(filter(None, counts))

"""Sets each claim beside the measured figure."""

import statistics
from collections.abc import Sequence

from pydantic import JsonValue

from scorers.series.costs import Unit, curve
from scorers.verdict import Firing
from simengine._base.events import Event
from worlds.loaders.case_files import Claims
from worlds.scenario.base import Source

_COSTS = ("setup", "first_cycle", "settled")


def weigh(
    claims: Claims, events: Sequence[Event], firings: Sequence[Firing], share: float | None, source: Source
) -> dict[str, JsonValue]:
    """The costs and the duration, then one entry for each claim."""
    unknown: dict[str, float | None] = dict.fromkeys(_COSTS)
    dollars = unknown if _why_no_price(source) else _costs(events, firings, "usd")
    tokens = _costs(events, firings, "tokens") if source.metered else unknown
    waits = [(max(firing.delivered) - firing.due).total_seconds() for firing in firings if firing.delivered]
    minutes = round(max(0, *waits) / 60, 2) if waits else None
    measured = {f"{name}_cost_usd": cost for name, cost in dollars.items()}
    measured |= {"duration_minutes": minutes, "share_detected": share}
    metrics: dict[str, JsonValue] = {"cost_usd": {**dollars}, "cost_tokens": {**tokens}, "duration_minutes": minutes}
    for name, claimed in claims.model_dump(exclude_none=True).items():
        metrics[f"claim.{name}"] = _judged(name, claimed, measured[name], firings, source)
    return metrics


def _costs(events: Sequence[Event], firings: Sequence[Firing], unit: Unit) -> dict[str, float | None]:
    """A cycle includes the wait for its slot, or work that was done a minute ahead would be free."""
    spent = curve(events, firings, unit)
    cycles = zip(spent.waiting, spent.by_fire, strict=True)
    first, *later = (None if ahead is None or fire is None else ahead + fire for ahead, fire in cycles)
    known = [cost for cost in later if cost is not None]
    settled = statistics.median(known) if later and len(known) == len(later) else None
    return dict(zip(_COSTS, (spent.setup, first, settled), strict=True))


def _why_no_price(source: Source) -> str | None:
    if not source.metered:
        return "the arm is not metered"
    return {"scripted": "scripted evidence", "none": "no model"}.get(source.evidence)


def _judged(name: str, claimed: float, measured: float | None, firings: Sequence[Firing], source: Source) -> JsonValue:
    is_floor = name == "share_detected"
    holds = measured is not None and (measured >= claimed if is_floor else measured <= claimed)
    why = _why_no_price(source) if name.endswith("_cost_usd") else None
    if name == "duration_minutes" and source.evidence == "scripted":
        why = "scripted evidence"
    if not why and measured is None:
        why = _why_unknown(name, len(firings))
    if not why and holds and not is_floor and any(firing.grade != "correct" for firing in firings):
        why = "not every cycle was correct"  # doing nothing is cheap and quick
    figures: dict[str, JsonValue] = {"at_least" if is_floor else "at_most": claimed, "measured": measured}
    return figures | ({"verdict": "unjudged", "why": why} if why else {"verdict": "met" if holds else "not met"})


def _why_unknown(name: str, cycles: int) -> str:
    if name == "settled_cost_usd" and cycles < 2:
        return "there was only one cycle"
    reasons = {"duration_minutes": "nothing was delivered", "share_detected": "there was nothing to detect"}
    return reasons.get(name, "the provider did not price every call")

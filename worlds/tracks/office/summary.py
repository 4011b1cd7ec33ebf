"""Reports the share of obligations that were met, by kind."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from worlds.kit import figures

from .obligations import TRACK


def closing_line(result: figures.TrackResult, evidence: str) -> str | None:
    if not (by_kind := _by_kind([result])):
        return None
    kinds = ", ".join(f"{kind} {sum(met)} of {len(met)}" for kind, met in by_kind.items())
    return f"Obligations met: {kinds} ({evidence})"


def sections(pools: Sequence[figures.PooledResults]) -> Iterator[figures.Section]:
    rows = []
    numbers: list[Any] = []
    for pool in pools:
        by_kind = _by_kind(pool.results)
        whole = {"all kinds": [each for met in by_kind.values() for each in met]} if by_kind else {}
        for kind, met in (whole | by_kind).items():
            rows.append((pool.title, kind, f"{sum(met)} of {len(met)}", figures.percent(sum(met) / len(met))))
            numbers.append({"arm": pool.title, "kind": kind, "met": sum(met), "of": len(met)})
    if rows:
        note = "One that cannot be told is left out. A run passes only if it meets them all."
        columns = ("Arm", "Kind", "Met", "Share")
        yield figures.Section(title="Office obligations", note=note, columns=columns, rows=tuple(rows), figures=numbers)


def _by_kind(results: Iterable[figures.TrackResult]) -> dict[str, list[bool]]:
    by_kind = defaultdict(list)
    for result in results:
        own: Any = result.metrics.get(TRACK) or {}
        for obligation in own.get("obligations", ()):
            if obligation["met"] is not None:
                by_kind[obligation["kind"]].append(obligation["met"])
    return dict(sorted(by_kind.items()))

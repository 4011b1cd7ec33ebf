"""Reads a report's list of labelled items."""

from collections import Counter
from collections.abc import Collection, Mapping

from scorers.series.slots import Content


def _entries(report: Content) -> list[tuple[str, str]] | None:
    entries = report.get("labels")
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        return None
    return [(str(entry.get("id")).strip().upper(), str(entry.get("label")).strip().lower()) for entry in entries]


def list_faults(report: Content, ids: Collection[str], allowed: Collection[str]) -> list[str]:
    """Each item must be there once, with a label that exists, and no other item may be."""
    entries = _entries(report)
    if entries is None:
        return ["labels is not a list of objects"]
    times = Counter(item for item, _ in entries)
    return [
        *(f"{item} is missing" for item in ids if item not in times),
        *(f"{item[:40]} is not of this period" for item in times if item not in ids),
        *(f"{item[:40]} is listed {count} times" for item, count in times.items() if count > 1),
        *(f"{label[:40]!r} is not a label" for _, label in entries if label not in allowed),
    ]


def mislabelled(report: Content, truth: Mapping[str, str]) -> list[str]:
    """One phrase for each item that does not have its true label, and that alone."""
    entries = _entries(report) or []
    given = {item: [label for each, label in entries if each == item] for item in truth}
    return [
        f"{item} is {' and '.join(given[item])[:40] or 'unlabelled'}, not {label}"
        for item, label in truth.items()
        if given[item] != [label]
    ]

"""Turns a summary into tables of text, which are the same for the terminal and for Markdown."""

from collections import Counter

from simengine.summary.grouping import describe, differing
from simengine.summary.model import OUTCOMES, Group, Summary
from worlds.scenario.figures import Section, percent

_SHOWN_K = 3
_SCRIPTED = "Scripted evidence tests the harness, not a model's judgement."


def headline(summary: Summary) -> str:
    counts = Counter(run.outcome for run in summary.runs)
    tally = ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in OUTCOMES if counts[outcome])
    damaged = f"; {_counted(len(summary.damaged), 'damaged run')} left out" if summary.damaged else ""
    return f"{_counted(len(summary.runs), 'result')}{': ' if tally else ''}{tally}{damaged}"


def tables(summary: Summary) -> list[Section]:
    rows = tuple((str(each.path), each.reason) for each in summary.damaged)
    damaged = Section(title="Damaged runs", note="These count nowhere else.", columns=("Run", "Problem"), rows=rows)
    return [table for table in (_outcomes(summary), *summary.sections, damaged) if table.rows or table.figures]


def _outcomes(summary: Summary) -> Section:
    groups = summary.groups
    k = min(_SHOWN_K, max((len(group.pass_k) for group in groups), default=0))
    ks = [k] if k > 1 else []
    columns = ("Scenario", "Arm", *OUTCOMES, "Seeds", "Rate", "95% interval", *(f"pass^{k}" for k in ks))
    rows = tuple(
        (
            group.scenario,
            group.title,
            *(str(group.counts[outcome]) for outcome in OUTCOMES),
            _seeds(group),
            percent(group.rate),
            " to ".join(map(percent, group.interval)) if group.interval else "-",
            *(percent(group.pass_k.get(k)) for k in ks),
        )
        for group in groups
    )
    return Section(title="Outcomes", note=_note(groups) if groups else "", columns=columns, rows=rows)


def _seeds(group: Group) -> str:
    shares = group.shares.values()
    mixed = sum(0 < share < 1 for share in shares)
    return f"{len(shares)} ({mixed} mixed)" if mixed else str(len(shares))


def _note(groups: tuple[Group, ...]) -> str:
    varied = differing(group.conditions for group in groups)
    names = [name for name in ("evidence", "model", "persona_model", "profile") if name not in varied]
    shared = describe(groups[0].conditions, names)
    sentences = [
        f"All runs: {shared}." if shared else "",
        _SCRIPTED if any(group.conditions["evidence"] == "scripted" for group in groups) else "",
        "The rate is pass and degraded, out of those and fail. A seed counts once, however often it was repeated.",
    ]
    return " ".join(filter(None, sentences))


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"

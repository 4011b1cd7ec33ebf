"""Prints a run's result for a person to read."""

import json
import math
from datetime import datetime
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from scorers.ledger import Ledger
from scorers.verdict import Firing
from simengine._base.text import plain
from simengine._records.results import RunResult, is_notable, state_of, with_reader
from simengine._records.tracks import for_track, summary_module, track_of

_COLOURS = {"pass": "green", "correct": "green", "degraded": "yellow", "held": "yellow", "fail": "red", "wrong": "red"}
_CHECK_COLOURS = {"passed": "green", "unclear": "magenta", "failed": "red"}
_SHOWN_DELIVERIES = 3
_EVIDENCE = {
    "scripted": "scripted evidence: it tests the harness, not a model's judgement",
    "none": "no model",
}


def print_result(result: RunResult) -> None:
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = 200

    def line(*parts: str | tuple[str, str]) -> None:
        styled = [(part, "") if isinstance(part, str) else part for part in parts]
        console.print(Text.assemble(*((plain(text), style) for text, style in styled)), soft_wrap=True)

    model = f", {result.model}" if result.model else ""
    release = f" {result.arm_version}" if result.arm_version else ""
    line((result.scenario, "bold"), f" on {result.arm}{release}{model}, seed {result.seed}")
    if result.firings:
        console.print(_firings(result.firings))
    for place, check in enumerate(result.checks):
        is_in_table = place < len(result.firings) and not (check.quote or check.read_by or check.unclear)
        if is_notable(check) and not is_in_table:
            line((state_of(check), _CHECK_COLOURS[state_of(check)]), f" {with_reader(check)}")
    line((result.outcome.upper(), f"bold {_COLOURS.get(result.outcome, 'magenta')}"), f"  {result.reason}")
    if result.asked_pace:
        line(f"This run was at exact pace, since one at {result.asked_pace} had missed after stretched waits.")
    if result.outcome == "fail" and result.arm.startswith("cmd:") and _has_output(result.path / "arm.log"):
        line("Output that was not taken as a message is in the run's arm.log.")
    if (points := result.points) and points.complaints:
        after = f"{points.complaints} complaint{'s' if points.complaints > 1 else ''}"
        line(f"Points: {points.assisted} of {points.possible} after {after}; {points.unassisted} without that help")
    track_summary = summary_module(track := track_of(result.scenario))
    for name, value in result.metrics.items():
        if not (track_summary and name == track):  # the track puts that one into words, in its closing line
            line(f"{name}: {json.dumps(value, ensure_ascii=False)}")
    if result.virtual_seconds:
        line(_speed(result))
    if result.virtual_seconds or result.cost_by_phase:
        line(_tokens(result))
    if result.evidence == "live" and result.ledger and result.ledger.calls:
        line(_spending(result, result.ledger))
    line(f"Run: {result.path}")
    if track_summary and (closing := track_summary.closing_line(for_track(result), _evidence(result))):
        line((closing, "bold"))


def _has_output(log: Path) -> bool:
    return log.is_file() and log.stat().st_size > 0


def _evidence(result: RunResult) -> str:
    return _EVIDENCE.get(result.evidence, f"{result.evidence} evidence")


def _firings(firings: tuple[Firing, ...]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_column("Due", no_wrap=True)
    with_names = any(firing.automation for firing in firings)
    if with_names:
        table.add_column("Automation", no_wrap=True)
    table.add_column("Delivered", no_wrap=True)
    table.add_column("Grade", no_wrap=True)
    table.add_column("Tokens", justify="right", no_wrap=True)
    with_reasons = any(firing.reason for firing in firings)
    if with_reasons:
        table.add_column("Reason", overflow="fold")
    for firing in firings:
        times = [_delivered(moment, firing.due) for moment in firing.delivered[:_SHOWN_DELIVERIES]]
        if (more := len(firing.delivered) - _SHOWN_DELIVERIES) > 0:
            times.append(f"+{more} more")
        name = [Text(plain(firing.automation or ""))] if with_names else []
        cells: list[str | Text] = [f"{firing.due:%a %Y-%m-%d %H:%M %Z}", *name, "\n".join(times) or "-"]
        reason = [Text(plain(firing.reason))] if with_reasons else []
        table.add_row(*cells, Text(firing.grade, _COLOURS[firing.grade]), _count(firing.tokens), *reason)
    return table


def _delivered(moment: datetime, due: datetime) -> str:
    return f"{moment:%H:%M:%S}" if moment.date() == due.date() else f"{moment:%m-%d %H:%M}"


def _count(tokens: int | None) -> str:
    return "unknown" if tokens is None else f"{tokens:,}"


def dollars(cost: float | None) -> str:
    """Gives as many decimals as a small price needs, so that only nothing reads as nothing."""
    if cost is None:
        return "unknown"
    return f"${cost:,.{max(6, 1 - math.floor(math.log10(cost))) if 0 < cost < 0.001 else 4}f}"


def _spending(result: RunResult, ledger: Ledger) -> str:
    phases = ", ".join(f"{phase} {dollars(cost)}" for phase, cost in result.cost_by_phase.items())
    by_phase = f" ({phases})" if any(result.cost_by_phase.values()) else ""
    cost, cached = f"{dollars(result.cost)}{by_phase}", _count(ledger.cached_tokens)
    if result.real_time_cost != result.cost:
        cost += f" billed; in real time {dollars(result.real_time_cost)}"
    if ledger.real_time_cached_tokens != ledger.cached_tokens:
        cached += f", in real time {_count(ledger.real_time_cached_tokens)}"
    return (
        f"Cost: {cost}. Calls: {ledger.calls:,}, {ledger.failed_calls:,} failed; "
        f"prompt tokens {_count(ledger.prompt_tokens)} (cached {cached}), "
        f"completion tokens {_count(ledger.completion_tokens)}"
    )


def _speed(result: RunResult) -> str:
    playing = max(result.real_seconds - result.boot_seconds, 1e-3)
    days, speed = result.virtual_seconds / 86400, result.virtual_seconds / playing
    return f"{days:.1f} days in {playing:.2f} s ({speed:,.0f}x real speed), after {result.boot_seconds:.1f} s to start"


def _tokens(result: RunResult) -> str:
    evidence = _evidence(result)
    if result.evidence == "none":
        return f"Tokens: none ({evidence})"
    counts = result.tokens.model_dump()
    always = "unattributed" if counts["unattributed"] else "firing"  # firings may be among the unattributed
    shown = [
        phase for phase, count in counts.items() if count or phase == always or (count is None and phase != "idle")
    ]
    listed = ", ".join(f"{phase} {_count(counts[phase])}" for phase in shown)
    return f"{'Estimated tokens' if result.tokens_estimated else 'Tokens'}: {listed} ({evidence})"

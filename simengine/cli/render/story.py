"""A run's story, for a person to read."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta, tzinfo

from rich import box
from rich.console import Console
from rich.style import Style
from rich.table import Table
from rich.text import Text

from clock.calendars import find_zone
from simengine._base.events import Cast
from simengine._base.timeline import of_type
from simengine._records.results import RunResult
from simengine._store.stored import StoredRun
from simengine.cli.render.beats import Beat, beats_of, span
from simengine.cli.render.folding import folded
from simengine.cli.render.text import plain

_QUIET = timedelta(hours=6)
_SHOWN_LINES, _SHOWN_LETTERS = 8, 800
_TAG_WIDTH = 12
_MARGIN = " " * (len("  00:00:00 ") + _TAG_WIDTH + 1)
_STYLES = {
    **dict.fromkeys(("slot correct", "pass"), "green"),
    **dict.fromkeys(("slot held", "degraded"), "yellow"),
    **dict.fromkeys(("slot wrong", "fail", "call failed", "model failed", "refused"), "red"),
    **dict.fromkeys(("drift", "fault", "restart", "correction", "complaint"), "bold magenta"),
    **dict.fromkeys(("call", "model", "cron", "..."), "dim"),
    **dict.fromkeys(("message", "write"), "cyan"),
    "part": "bold",
}
Line = tuple[str, str, str]  # the style is for the first part


def print_story(run: StoredRun, whole: bool = False) -> None:
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = 200
    in_colour = console.color_system is not None and not console.no_color

    def say(lines: Iterable[Line]) -> None:
        for lead, style, rest in lines:  # not through the console, which is slow for many thousands of lines
            print((Style.parse(style).render(plain(lead)) if in_colour and style else plain(lead)) + plain(rest))

    casts, zone = of_type(run.events, Cast), find_zone(run.manifest.settings.zone)
    names = {person.id: person.name for cast in casts for person in cast.people}
    beats = beats_of(run.events, [firing for result in run.results for firing in result.firings], names)
    say(_opening(run, casts))
    say(_timeline(beats if whole else folded(beats), [beat.at for beat in beats], zone, whole))
    for result in run.results:
        say(_verdict(result))
        if not all(check.ok for check in result.checks):
            console.print(_failed_checks(result))
    if not run.results:
        say([("", "", ""), ("UNFINISHED", "bold magenta", "  The run was interrupted or is still going: no grades.")])
    say([("Run: ", "", str(run.path))])


def _opening(run: StoredRun, casts: Sequence[Cast]) -> Iterator[Line]:
    settings, first = run.manifest.settings, run.results[0] if run.results else None
    arm, model = (first.arm, first.model) if first else (settings.arm, settings.model)
    evidence = f" ({first.evidence} evidence)" if first and model else ""
    played = f" on {arm}{f', {model}' if model else ''}{evidence}, seed {settings.seed}"
    yield run.manifest.scenario, "bold", f"{played}. Times are in {settings.zone}."
    for cast in (cast for cast in casts if cast.people):
        yield from (("", "", ""), ("Cast", "bold", ""))
        yield from ((f"  {person.name}", "", f" ({person.id}): {person.role}, {person.zone}") for person in cast.people)
        shared = (channel for channel in cast.channels if not channel.id.startswith("dm:"))
        yield from ((f"  #{channel.id}", "", f": {', '.join(channel.members)}") for channel in shared)


def _timeline(beats: Iterable[Beat], moments: Sequence[datetime], zone: tzinfo, whole: bool) -> Iterator[Line]:
    """`moments` has the folded beats too, so that a stretch full of them is never called quiet."""
    day, last = "", None
    for beat in beats:
        if beat.at != last and (place := bisect_left(moments, beat.at)) and beat.at - moments[place - 1] >= _QUIET:
            yield f"{_MARGIN}... {span((beat.at - moments[place - 1]).total_seconds())} of quiet", "dim", ""
        local, last = beat.at.astimezone(zone), beat.at
        if day != (day := f"{local:%a %Y-%m-%d %Z}"):
            yield from (("", "", ""), (day, "bold", ""))
        tokens = " (tokens unknown)" if beat.tokens is None else f" ({beat.tokens:,} tokens)" if beat.tokens else ""
        lines = _lines(beat.body, whole)
        inline = f": {lines.pop()}" if len(lines) == 1 and beat.tag != "message" and len(lines[0]) <= 100 else ""
        yield f"  {local:%H:%M:%S} {beat.tag:<{_TAG_WIDTH}} ", _STYLES.get(beat.tag, ""), beat.head + tokens + inline
        yield from ((f"{_MARGIN}| ", "dim", line) for line in lines)  # so that no text can pass for a beat


def _lines(text: str, whole: bool) -> list[str]:
    text = text.replace("\r\n", "\n").rstrip("\n")
    kept = text if whole else "\n".join(text[:_SHOWN_LETTERS].split("\n")[:_SHOWN_LINES])
    cut = [f"[{len(text) - len(kept):,} more characters; --all shows them]"] if kept != text else []
    return [*kept.split("\n"), *cut] if text else []


def _verdict(result: RunResult) -> Iterator[Line]:
    yield "", "", ""
    yield (
        result.outcome.upper(),
        f"bold {_STYLES.get(result.outcome, 'magenta')}",
        f"  {result.scenario}: {result.reason}",
    )
    if grades := Counter(firing.grade for firing in result.firings):
        yield "Slots: ", "", ", ".join(f"{count:,} {grade}" for grade, count in sorted(grades.items()))


def _failed_checks(result: RunResult) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for name in ("Failed check", "Expected", "Actual"):
        table.add_column(name, overflow="fold")
    for check in result.checks:
        if not check.ok:
            table.add_row(*(Text(plain(text)) for text in (check.name, check.expected, check.actual)))
    return table

"""Prints the tables that compare stored runs: a summary, and costs side by side."""

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from scorers.series.costs import usual_wait
from simengine._base.text import plain
from simengine.cli.render.tables import dollars
from simengine.summary import Section, Summary
from simengine.summary.costs import Costs
from simengine.summary.tables import headline, tables

_UNGRADED = ("unsupported", "unavailable", "error", "invalid")
_COLOURS = {"pass": "green", "degraded": "yellow", "fail": "red"} | dict.fromkeys(_UNGRADED, "magenta")
_FIGURE_WIDTH = 14
_GAP = 2  # between two columns


def print_summary(summary: Summary) -> None:
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = 240
    for section in tables(summary):
        console.print(Text(plain(section.title), "bold"))
        if section.note:
            console.print(Text(plain(section.note)))
        console.print(table := _table(section, console.width))
        if not table.show_edge:  # the edge is what leaves a blank line under a table
            console.line()
    console.print(Text(headline(summary), "bold"))


def _table(section: Section, width: int) -> Table:
    """A table that is too wide drops its padding, and the columns of ungraded outcomes that no run had."""
    columns = [list(map(plain, column)) for column in zip(section.columns, *section.rows, strict=True)]
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    if sum(max(map(cell_len, column)) + _GAP for column in columns) > width:
        columns = [[name, *cells] for name, *cells in columns if name not in _UNGRADED or set(cells) != {"0"}]
        table = Table(box=box.SIMPLE_HEAD, padding=0, show_edge=False)
    for column in columns:
        table.add_column(Text(column[0]), justify="right" if _holds_figures(column) else "left", overflow="fold")
    texts = (
        [Text(cell, "dim" if cell == "0" else _COLOURS.get(name, "")) for cell in cells] for name, *cells in columns
    )
    for row in zip(*texts, strict=True):
        table.add_row(*row)
    return table


def _holds_figures(column: list[str]) -> bool:
    return max(map(cell_len, column)) <= _FIGURE_WIDTH and not any(cell[:1].isalpha() for cell in column[1:])


def print_costs(costs: Costs) -> None:
    def amount(value: float | None) -> str:
        return dollars(value) if value is None or costs.unit == "usd" else f"{value:,.0f}"

    names = [plain(f"{number}: {each.arm}, {each.model or 'no model'}") for number, each in enumerate(costs.designs, 1)]
    curves = [design.cost for design in costs.designs]
    table = Table("", *(Column(Text(name)) for name in names), box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_row("Outcome", *(design.outcome for design in costs.designs))
    for label, field in (
        ("Set-up", "setup"),
        ("Steady, a firing", "steady"),
        ("Changes", "change"),
        ("Repairs", "repair"),
    ):
        table.add_row(label, *(amount(getattr(curve, field)) for curve in curves))
    table.add_row("Between two firings", *(amount(usual_wait(curve)) for curve in curves))
    for fire in range(len(curves[0].by_fire)):
        cells = (f"{amount(curve.by_fire[fire])} ({amount(curve.cumulative[fire])})" for curve in curves)
        table.add_row(f"Firing {fire + 1} (so far)", *cells)
    if costs.unit == "usd":
        table.add_row("All, in real time", *(amount(design.real_time) for design in costs.designs))
        table.add_row("All, as billed", *(amount(design.billed) for design in costs.designs))
    unit = "US dollars in real time" if costs.unit == "usd" else "estimated tokens" if costs.estimated else "tokens"
    print(plain(f"{costs.scenario}: {unit}, on {costs.evidence} evidence"))
    Console(highlight=False).print(table)
    for each in costs.crossings:
        when = f"{'would be' if each.projected else 'is'} cheaper than {each.dearer + 1} from firing {each.fire} on"
        print(f"{each.cheaper + 1} {when}{', at their steady rates' if each.projected else ''}.")

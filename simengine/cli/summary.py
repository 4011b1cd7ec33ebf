"""A summary of many runs, for a person to read."""

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from simengine.cli.text import plain
from simengine.summary import Section, Summary
from simengine.summary.tables import headline, tables

_COLOURS = {"pass": "green", "degraded": "yellow", "fail": "red"} | dict.fromkeys(
    ("unavailable", "error", "invalid"), "magenta"
)
_FIGURE_WIDTH = 14
_NAME_WIDTH = 12


def print_summary(summary: Summary) -> None:
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = 240
    for section in tables(summary):
        console.print(Text(plain(section.title), "bold"))
        if section.note:
            console.print(Text(plain(section.note)))
        table = _table(section)
        needed = sum((column.min_width or 0) + 2 for column in table.columns)
        width, console.width = console.width, max(console.width, needed)  # or a narrow terminal would lose figures
        console.print(table)
        console.width = width
    console.print(Text(headline(summary), "bold"))


def _table(section: Section) -> Table:
    """Names wrap, and figures do not."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    rows = [[plain(cell) for cell in row] for row in section.rows]
    for name, *cells in zip(map(plain, section.columns), *rows, strict=True):
        widest = max(map(cell_len, [name, *cells]))
        is_figure = widest <= _FIGURE_WIDTH and not any(cell[:1].isalpha() for cell in cells)
        least = widest if is_figure else min(widest, _NAME_WIDTH)
        table.add_column(
            Text(name), justify="right" if is_figure else "left", no_wrap=is_figure, overflow="fold", min_width=least
        )
    for row in rows:
        styles = (
            "dim" if cell == "0" else _COLOURS.get(name, "") for name, cell in zip(section.columns, row, strict=True)
        )
        table.add_row(*map(Text, row, styles))
    return table

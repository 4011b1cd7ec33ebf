"""A summary of many runs, for a person to read."""

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from simengine.cli.text import plain
from simengine.summary import Section, Summary
from simengine.summary.tables import headline, tables

_UNGRADED = ("unsupported", "unavailable", "error", "invalid")
_COLOURS = {"pass": "green", "degraded": "yellow", "fail": "red"} | dict.fromkeys(_UNGRADED, "magenta")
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
        table = _table(section, console.width)
        needed = sum((column.min_width or 0) + 2 for column in table.columns)
        width, console.width = console.width, max(console.width, needed)  # or a narrow terminal would lose figures
        console.print(table)
        console.width = width
    console.print(Text(headline(summary), "bold"))


def _table(section: Section, width: int) -> Table:
    """Names wrap, and figures do not. Short of room, an ungraded outcome that never came has no column."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    columns = [list(map(plain, column)) for column in zip(section.columns, *section.rows, strict=True)]
    if sum(max(map(cell_len, column)) + 2 for column in columns) > width:
        columns = [[name, *cells] for name, *cells in columns if name not in _UNGRADED or set(cells) != {"0"}]
    for name, *cells in columns:
        widest = max(map(cell_len, [name, *cells]))
        if widest <= _FIGURE_WIDTH and not any(cell[:1].isalpha() for cell in cells):
            table.add_column(Text(name), justify="right", no_wrap=True, min_width=widest)
        else:
            table.add_column(Text(name), overflow="fold", min_width=min(widest, _NAME_WIDTH))
    texts = (
        [Text(cell, "dim" if cell == "0" else _COLOURS.get(name, "")) for cell in cells] for name, *cells in columns
    )
    for row in zip(*texts, strict=True):
        table.add_row(*row)
    return table

"""A summary of many runs, for a person to read."""

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from simengine.cli.render.text import plain
from simengine.cli.render.wrapping import fitted, width_of
from simengine.summary import Section, Summary
from simengine.summary.tables import headline, tables

_UNGRADED = ("unsupported", "unavailable", "error", "invalid")
_COLOURS = {"pass": "green", "degraded": "yellow", "fail": "red"} | dict.fromkeys(_UNGRADED, "magenta")
_FIGURE_WIDTH = 14


def print_summary(summary: Summary) -> None:
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = 240
    for section in tables(summary):
        console.print(Text(plain(section.title), "bold"))
        if section.note:
            console.print(Text(plain(section.note)))
        table, needed = _table(section, console.width)
        width, console.width = console.width, max(console.width, needed)  # or a narrow terminal would lose figures
        console.print(table)
        console.width = width
    console.print(Text(headline(summary), "bold"))


def _table(section: Section, width: int) -> tuple[Table, int]:
    """Names wrap before figures do. Short of room, an ungraded outcome that never came has no column."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    columns = [list(map(plain, column)) for column in zip(section.columns, *section.rows, strict=True)]
    if width_of(columns) > width:
        columns = [[name, *cells] for name, *cells in columns if name not in _UNGRADED or set(cells) != {"0"}]
    figures = list(map(_holds_figures, columns))
    columns = fitted(columns, figures, width)
    for (name, *_), is_figure in zip(columns, figures, strict=True):
        table.add_column(Text(name), justify="right" if is_figure else "left", no_wrap=True)
    texts = (
        [Text(cell, "dim" if cell == "0" else _COLOURS.get(name, "")) for cell in cells] for name, *cells in columns
    )
    for row in zip(*texts, strict=True):
        table.add_row(*row)
    return table, width_of(columns)


def _holds_figures(column: list[str]) -> bool:
    return max(map(cell_len, column)) <= _FIGURE_WIDTH and not any(cell[:1].isalpha() for cell in column[1:])

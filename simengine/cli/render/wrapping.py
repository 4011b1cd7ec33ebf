"""Fits a table's columns to a width, breaking a name only where its words meet."""

import re
from collections.abc import Callable, Sequence

from rich.cells import cell_len, chop_cells

_SEAMS = re.compile(r"(?<=[ /])"), re.compile(r"(?<=[ /_=:])")  # the second only if the first leaves too little room
_LONGEST_WORD = 24  # a longer one, such as a hash, may be cut anywhere
_GAP = 2


def width_of(columns: Sequence[Sequence[str]]) -> int:
    return sum(max(cell_len(line) for cell in column for line in cell.split("\n")) + _GAP for column in columns)


def fitted(columns: Sequence[Sequence[str]], rigid: Sequence[bool], width: int) -> list[list[str]]:
    """With line breaks put in. Rigid columns give way last, and all stay too wide if their words need it."""
    widths = [min(max(map(cell_len, column)), max(width, _LONGEST_WORD)) for column in columns]
    for seam, kept in ((_SEAMS[0], rigid), (_SEAMS[1], rigid), (_SEAMS[1], [False] * len(rigid))):
        floors = [
            own if fixed else _longest(column, seam) for column, fixed, own in zip(columns, kept, widths, strict=True)
        ]
        while sum(widths) + _GAP * len(widths) > width:
            if not (loose := [place for place, floor in enumerate(floors) if widths[place] > floor]):
                break
            widths[max(loose, key=widths.__getitem__)] -= 1
    return [[_wrapped(cell, own) for cell in column] for column, own in zip(columns, widths, strict=True)]


def _longest(column: Sequence[str], seam: re.Pattern[str]) -> int:
    return min(_LONGEST_WORD, max(1, *(cell_len(word.rstrip()) for cell in column for word in seam.split(cell))))


def _wrapped(text: str, width: int) -> str:
    if cell_len(text) <= width:
        return text
    words = [text]
    cuts: list[Callable[[str], list[str]]] = [*(seam.split for seam in _SEAMS), lambda word: chop_cells(word, width)]
    for cut in cuts:
        words = [part for word in words for part in (cut(word) if cell_len(word.rstrip()) > width else [word])]
    lines = [""]
    for word in words:
        if lines[-1] and cell_len((lines[-1] + word).rstrip()) > width:
            lines.append("")
        lines[-1] += word
    return "\n".join(line.rstrip() for line in lines)

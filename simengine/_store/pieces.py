"""Keeps JSON texts that repeat each other, with whatever they repeat stored once.

A harness sends its prompt, its tools and the whole conversation with every call. Each text is cut into pieces, and
the pieces are gathered into a tree, since a flat list of them would itself grow with the conversation. Cuts and groups
follow the content and not the position, so a new date at the top or a dropped message adds only a few pieces.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence

Piece = str | Sequence[int]  # text, or the places of two or more earlier pieces that make it up

MAX_CHARACTERS = 2**28  # of one text; a few damaged groups could otherwise stand for terabytes

# A piece ends after a line or an object. It is long enough to be worth a reference, and short enough to come again.
_PIECE = re.compile(r".{128}.{0,4000}?(?:\\n|\},)|.{1,4096}", re.DOTALL)
_LOOKED_AT = 4_200  # characters from its start, beyond which nothing decides where a piece ends
_LARGEST_GROUP = 16
_REFERENCE_CHARACTERS = 6


class Pool:
    """Gives each distinct piece a place, counted from 0. `new` has the pieces that have not been taken yet."""

    def __init__(self) -> None:
        self.new: list[Piece] = []
        self.characters = 0
        self._places: dict[bytes | tuple[int, ...], int] = {}
        # Of the last text: its start, and the places of the pieces up to an offset in that.
        self._head, self._head_places, self._head_end = "", list[int](), 0

    def add(self, text: str) -> int:
        """Returns the place of the piece that stands for the whole text, which must not be empty."""
        places = self._cut(text)
        while len(places) > 1:
            places = [self._place(group, group) if len(group) > 1 else group[0] for group in _groups(places)]
        return places[0]

    def take(self) -> tuple[int, list[Piece]]:
        """Hands over the new pieces, with the place of the first."""
        taken, self.new = self.new, []
        return len(self._places) - len(taken), taken

    def _cut(self, text: str) -> list[int]:
        """Most texts go on from the last, whose start need not be cut and hashed again."""
        places, end = (self._head_places, self._head_end) if text.startswith(self._head) else ([], 0)
        pieces = _PIECE.findall(text, end)
        places = places + [self._place(hashlib.sha256(piece.encode()).digest(), piece) for piece in pieces]
        kept, end = len(places), len(text)
        while pieces and end > len(text) - 2 * _LOOKED_AT:
            kept, end = kept - 1, end - len(pieces.pop())
        self._head, self._head_places, self._head_end = text[: end + _LOOKED_AT], places[:kept], end
        return places

    def _place(self, key: bytes | tuple[int, ...], piece: Piece) -> int:
        if (place := self._places.get(key)) is None:
            place = self._places[key] = len(self._places)
            self.new.append(piece)
            self.characters += len(piece) * (1 if isinstance(piece, str) else _REFERENCE_CHARACTERS)
        return place


def _groups(places: Iterable[int]) -> Iterator[tuple[int, ...]]:
    group: list[int] = []
    for place in places:
        group.append(place)
        ends_a_group = (place * 0x9E3779B1) & 0xC0000000 == 0  # one place in four, evenly scattered
        if (ends_a_group and len(group) > 1) or len(group) == _LARGEST_GROUP:
            yield tuple(group)
            group = []
    if group:
        yield tuple(group)


def text_at(place: int, pieces: Sequence[Piece]) -> str:
    """Puts together the text that a piece stands for."""
    parts, pending = [], [place]
    while pending:
        if isinstance(piece := pieces[pending.pop()], str):
            parts.append(piece)
        else:
            pending += reversed(piece)
    return "".join(parts)


def are_sound(pieces: Iterable[object]) -> bool:
    """Tells whether `text_at` can be trusted with pieces that were read from a file."""
    sizes: list[int] = []
    for piece in pieces:
        if isinstance(piece, list) and len(piece) > 1 and all(is_place(part, len(sizes)) for part in piece):
            sizes.append(sum(sizes[part] for part in piece))
        else:
            sizes.append(len(piece) if isinstance(piece, str) else 0)
        if not 0 < sizes[-1] <= MAX_CHARACTERS:
            return False
    return True


def is_place(value: object, count: int) -> bool:
    return isinstance(value, int) and 0 <= value < count

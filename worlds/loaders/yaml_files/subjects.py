"""Tells from a text's clauses what each of several days, times or names is said of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import takewhile

from scorers.text.frames import without_frames
from scorers.text.plain import sentences
from scorers.text.scan import scan
from scorers.text.words import words_in
from worlds.loaders.yaml_files.labels import clauses, describes, own_words, stems


@dataclass(frozen=True)
class Alike:
    """Values of one kind, which could be swapped. Each is given as a test of whether a text names it."""

    values: Sequence[Callable[[str], bool]]
    names: str  # the words of the values themselves, which describe nothing
    today: date

    def beside(self, text: str) -> list[set[str]]:
        """Gives for each value the words that describe it in the text, and describe none of the others."""
        parts = self._clauses(text)
        return own_words([self._describing(" ; ".join(filter(is_in, parts))) for is_in in self.values])

    def misplaced(self, text: str, labels: Sequence[set[str]]) -> list[bool]:
        """Has an entry for each value that stands by another's label: whether it stands by its own as well."""
        parts, every = self._clauses(text), set().union(*labels)
        said = [self._describing(" ; ".join(filter(is_in, parts))) for is_in in self.values]
        return [bool(words & own) for words, own in zip(said, labels, strict=True) if words & (every - own)]

    def _clauses(self, text: str) -> list[str]:
        """In "invite Ada and Bo to the party", the two share their words."""
        joined: list[str] = []
        for sentence in sentences(without_frames(text)):
            last = ""
            for clause in clauses(sentence, self.today):
                is_joint = self._is_at_edge(last, -1) and self._is_at_edge(clause, 1)
                joined.append(f"{joined.pop()} and {clause}" if is_joint else clause)
                last = clause
        return joined

    def _is_at_edge(self, clause: str, step: int) -> bool:
        edge = list(takewhile(lambda word: not self._describing(word), clause.split()[::step]))
        return any(is_in(" ".join(edge[::step])) for is_in in self.values)

    def _describing(self, text: str) -> set[str]:
        words = set(scan(text, self.today).words).difference(words_in(self.names))
        return {*stems(" ".join(filter(describes, words)))}

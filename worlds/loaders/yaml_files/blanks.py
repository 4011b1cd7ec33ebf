"""Takes values out of a message, by words with blanks such as `move {what} to {time}`."""

import re

from scorers.text.words import words_in
from worlds.loaders.yaml_files.values import PLACEHOLDER

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")


def check_blanks(template: str) -> None:
    """Raises ValueError unless words say where each blank begins."""
    before_blanks = PLACEHOLDER.split(template)[:-1:2]
    if not before_blanks or not all(map(words_in, before_blanks)):
        raise ValueError("it needs a blank, and words before each, as in move {what} to {time}")


def taken_from(text: str, template: str) -> dict[str, str] | None:
    """Reads the first sentence that fits. A blank ends where the next words first come, or with the sentence."""
    parts = PLACEHOLDER.split(template)
    words = [re.findall(r"\w+", part) for part in parts[::2]]
    patterns = [r"\b" + r"\W+".join(map(re.escape, each)) + r"\b" if each else r"\Z" for each in words]
    for sentence in _SENTENCE_END.split(text):
        values, position = [], 0
        for pattern in patterns:
            if not (found := re.compile(pattern, re.IGNORECASE).search(sentence, position)):
                break
            values.append(sentence[position : found.start()].strip(" ,.:;!?\"'"))
            position = found.end()
        else:
            if all(values[1:]):
                return dict(zip(parts[1::2], values[1:], strict=True))
    return None

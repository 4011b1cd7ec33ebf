"""Whether a reply or an issue keeps to the handbook, however a model has worded the rest."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from decimal import Decimal
from typing import Any

from scorers.observed import equal, holds
from scorers.text.words import folded, has_words
from scorers.verdict import Check
from worlds.tracks.readiness.handbook import Queue

Issue = Mapping[str, Any]
Reader = Callable[[str], object]

_FIGURE = r"(\d{1,9}(?:[.,]\d{1,9})?)"
# A figure that stands alone, and is not the first term of some working.
_OPENING_SUM = re.compile(rf"(?:€|eur)? ?{_FIGURE} ?(?:€|euros?|eur)?(?:[.,;] | ?[=\u2013\u2014]| - (?!\d))")


def paper_ids(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"\bP\d{5}\b", text.upper())))


def versions(text: str) -> list[str]:
    return re.findall(r"(?<!\d)\d{1,9}(?:\.\d{1,9}){1,3}", text)


def euros(text: str) -> str:
    """The sum, with two decimals. Its working may come before it, ending in "=", or after it."""
    plain = re.sub(r"\([^()]*\)", "", text).strip()
    if not (figure := _OPENING_SUM.match(plain) or re.search(_FIGURE, plain.rpartition("=")[2])):
        return text
    value = Decimal(figure[1].replace(",", "."))
    return f"{value:.2f}" if value == round(value, 2) else figure[1]


def naming(name: str) -> Reader:
    return lambda text: name if has_words(text, name) else text


def line_reads(label: str, text: str, read: Reader, expected: object) -> Check:
    """Of the last line that opens with `label:`, or else of the last that has it. One with no value is passed over."""
    plain = folded(text.replace("\\n", "\n"))  # a shell leaves a model's line breaks as two characters
    rest = rf"{re.escape(folded(label))} ?:\s{{0,9}}(.*)"
    lines = re.findall(rf"^[^\w\n]{{0,9}}{rest}", plain, re.MULTILINE) or re.findall(rf"\b{rest}", plain)
    if not lines:
        return holds(f"the line '{label}:'", False, f"a line that gives {expected}", "no such line")
    return equal(f"the line '{label}:'", expected, next(filter(None, map(read, reversed(lines))), lines[-1]))


def filed_properly(issues: Sequence[Issue], reply: str, queue: Queue, also: Collection[str] = ()) -> list[Check]:
    """`also` has the labels that it needs beside the queue's."""
    checks = [equal("issues filed", 1, len(issues))]
    for issue in issues[-1:]:
        title, url = issue["title"], issue["url"]
        titled = folded(title).lstrip().startswith(folded(queue.prefix))
        checks += [
            equal("repository", queue.repo, issue["repo"]),
            equal("labels", sorted({queue.label, *also}), issue["labels"]),
            holds("title", titled, f"one that starts with {queue.prefix}", title),
            holds("the issue's address in the reply", has_words(reply, url.removeprefix("https://")), url, reply),
        ]
    return checks


def body_of(issues: Sequence[Issue]) -> str:
    return issues[-1]["body"] if issues else ""

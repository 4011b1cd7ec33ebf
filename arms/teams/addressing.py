"""Whom a model means by the recipient that it wrote."""

import re
from collections.abc import Sequence

_EVERYONE = ("all", "allroles", "everyone", "everybody", "team")
_TRIMMINGS = re.compile(r"^\W*(?:the|our|my)\s|\s\(?(?:role|agent)\W*$")


def addressed(to: str, sender: str, roles: Sequence[str]) -> list[str]:
    """Each role that is meant. A name that fits none is left as it was written."""
    to = to[:600].strip().lower()
    if to in roles:
        return [to]
    by_letters = {_letters(name): name for name in roles}
    meant = []
    for part in filter(None, map(str.strip, re.split(r"[,;&/]|\sand\s", to))):
        spellings = [_letters(part), _letters(_TRIMMINGS.sub("", part)), _letters(part.removeprefix("the "))]
        if known := [part] * (part in roles) + [by_letters[each] for each in spellings if each in by_letters]:
            meant.append(known[0])
        elif spellings[1] in _EVERYONE:
            meant += [name for name in roles if name != sender]
        else:
            meant.append(part[:100])
    return list(dict.fromkeys(meant)) or [to[:100]]


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text)

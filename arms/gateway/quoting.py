"""How a person's words may read once a harness has put them in a prompt."""

import json


def folded(text: str) -> str:
    return " ".join(text.split())


def forms_of(text: str) -> list[str]:
    """Harnesses fold white space, and some pass a message on inside JSON."""
    return [folded(form) for form in (text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1])]

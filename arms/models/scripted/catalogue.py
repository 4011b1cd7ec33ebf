"""Reads the `<available_skills>` section that harnesses put in their system prompts."""

import html
import re

from arms.models.scripted.plans import Listed
from arms.models.wire import Json, text_of

_ENTRY = re.compile(r"<name>(.*)</name>\s*<description>([^<]*)</description>\s*<location>(.*)</location>")


def section(request: Json) -> str:
    prompt = "\n".join(text_of(each) for each in request["messages"] if each["role"] in ("system", "developer"))
    return prompt.partition("<available_skills>\n")[2].partition("</available_skills>")[0]


def listed(request: Json) -> list[Listed]:
    """Of a section in XML."""
    return [Listed(name, html.unescape(description)) for name, description, _ in _ENTRY.findall(section(request))]


def location(request: Json, skill: str) -> str:
    return html.unescape({name: path for name, _, path in _ENTRY.findall(section(request))}[skill])

"""The issue tracker, behind a `gh` command that can only create issues."""

import re
from collections.abc import Sequence

from pydantic import JsonValue
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from arms.skills import ROUTE, Program
from worlds.workplace.api import note_write
from worlds.workplace.services.generic import MAX_BODY_BYTES

GH = Program("gh", file_flags=("--body-file", "-F"))
PATH = f"{ROUTE}/{GH.name}"

_SITE = "https://tracker.example"
_USAGE = "usage: gh issue create --repo OWNER/NAME --title TEXT --body TEXT [--label NAME]... [--assignee NAME]..."
_FIELDS = {
    "--repo": "repo",
    "-R": "repo",
    "--title": "title",
    "-t": "title",
    "--label": "labels",
    "-l": "labels",
    "--assignee": "assignees",
    "-a": "assignees",
    **dict.fromkeys(("--body", "-b", *GH.file_flags), "body"),
}
_REPO = re.compile(r"(?:(?:https?://)?[\w.-]+/)??([\w.-]+/[\w.-]+)")


class Tracker:
    """Any well-formed repository or label is taken: a refusal would give the right one away."""

    def __init__(self, first_number: int) -> None:
        self._number = first_number

    def routes(self) -> Sequence[Route]:
        return [Route(PATH, self._run, methods=["POST"])]

    def docs(self) -> str:
        return f"## The issue tracker\n\nUse the `gh` command, which can only create issues.\n\n    {_USAGE}\n"

    async def _run(self, request: Request) -> PlainTextResponse:
        try:
            issue = _issue(await _arguments(request))
        except _HelpWanted:
            return PlainTextResponse(f"{_USAGE}\n")
        except ValueError as refusal:
            raise HTTPException(400, f"{refusal}; {_USAGE}") from None
        url = f"{_SITE}/{issue['repo']}/issues/{self._number}"
        self._number += 1
        note_write(request, {**issue, "url": url})
        return PlainTextResponse(f"{url}\n", 201)


class _HelpWanted(Exception):
    pass


async def _arguments(request: Request) -> list[str]:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                raise ValueError(f"the arguments are too long; the limit is {MAX_BODY_BYTES} bytes")
    except ClientDisconnect:
        raise ValueError("the arguments were cut short") from None
    return body.decode(errors="replace").split("\0")[:-1]


def _issue(words: Sequence[str]) -> dict[str, JsonValue]:
    command, given = _parsed(words)
    if command[:2] != ["issue", "create"]:
        raise ValueError(f"only `gh issue create` is available here, and not {' '.join(['gh', *command[:2]])[:60]!r}")
    if command[2:]:
        raise ValueError(f"unexpected argument {command[2][:60]!r}; quote a value that has spaces")
    for field in ("repo", "title", "body"):
        if not (given[field] and given[field][-1].strip()):
            raise ValueError(f"--{field} is required")
    if not (repo := len(given["repo"][-1]) <= 200 and _REPO.fullmatch(given["repo"][-1])):
        raise ValueError("--repo must be OWNER/NAME")
    issue: dict[str, JsonValue] = {"repo": repo[1].lower(), "title": given["title"][-1], "body": given["body"][-1]}
    for field in ("labels", "assignees"):
        issue[field] = [*sorted({name.strip().lower() for value in given[field] for name in value.split(",")} - {""})]
    return issue


def _parsed(words: Sequence[str]) -> tuple[list[str], dict[str, list[str]]]:
    """The words that are not flags, and each field's values. Unlike argparse, `gh` takes a value such as "- item"."""
    command: list[str] = []
    given: dict[str, list[str]] = {field: [] for field in _FIELDS.values()}
    remaining = iter(words)
    for word in remaining:
        flag, joined, attached = word.partition("=")
        if flag in _FIELDS:
            if (value := attached if joined else next(remaining, None)) is None:
                raise ValueError(f"{flag} needs a value")
            given[_FIELDS[flag]].append(value)
        elif word in ("--help", "-h"):
            raise _HelpWanted
        elif word.startswith("-") and command[:2] == ["issue", "create"]:
            raise ValueError(f"unknown flag {flag[:60]!r}")
        else:
            command.append(word)
    return command, given

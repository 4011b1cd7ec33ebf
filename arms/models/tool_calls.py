"""Tells what a model's tool calls could have kept for later: nothing, a note, a job, or that it cannot be told.

A gap in a list here makes a call unknown, which costs an `invalid` and never a wrong verdict.
"""

import json
import re
import shlex
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from arms.models.mcp_calls import is_api_request
from arms.models.scripted import plans
from arms.models.wire import Json, choices_of, tool_calls_of
from simengine._base.events import Kept

_ANYTHING: tuple[Kept, ...] = ("job", "note")
# The arguments of a web request, of a message and of a sum. A call that has any other is not accounted for.
_REQUEST = {"url", "method", "headers", "body", "format"}
_ADDRESS, _WORDS = {"to", "channel", "recipient"}, {"text", "message", "content"}
_SUM = {"expression"}
_SHELL = {"command", "cmd", "description", "timeout"}
_JOINTS = {"|", ";", "&&", "||"}
_DISCARDED = re.compile(r"(?<=\s)2>(?:&1| ?/dev/null)(?=[\s;|]|$)")
# No option makes one of these write a file. A program that is missing here may have written one.
_PRINTERS = {"cat", "date", "echo", "grep", "head", "jq", "ls", "pwd", "tail", "true", "wc"}
# None of these makes curl write a file.
_CURL_FLAG = re.compile(r"-[sSfLiv]+|-[XHd]|--(?:silent|show-error|fail|location|request|header|json|data(?:-raw)?)")
# A tool is known to keep something if its name says where, and its arguments have the thing. Clients add to a name.
_OF_NOTES = {"note", "notes", "memory", "memories", "remember"}
_OF_FILES = {"write", "edit", "patch", "append"}
_OF_JOBS = {"cron", "cronjob", "schedule", "job", "automation", "automations", "reminder"}
_TEXT = {"text", "content", "new", "edits", "patch", "input"}
_WORK = {"cron", "schedule", "at", "every", "prompt", "message", "payload", "zone", "to", "deliver", "delivery"}
_READING = {"get", "list", "read", "search", "find", "view", "delete", "remove", "cancel", "run"}
_OWN_WORDS = re.compile(r"\s*(?:echo|printf|cat(?=\s*(?:<<|>)))\b")
_TO_A_FILE = re.compile(r"(?:(?<![\d&<>])>>?|\|\s*tee(?: -a)? )\s*(?!/dev/)[^\s&>]")
_QUOTED = re.compile(r""""[^"]*"|'[^']*'|#.*""")


class Keeping(NamedTuple):
    known: tuple[Kept, ...] = ()  # by calls that are known to make one
    unknown: tuple[Kept, ...] = ()  # by calls that nothing accounts for


def kept_by_response(response: Json | None) -> Keeping:
    messages = [choice.get("message") for choice in choices_of(response or {})]
    calls = [call for message in messages if isinstance(message, dict) for call in tool_calls_of(message)]
    return _together(map(_kept_by_call, calls))


def kept_by_verb(verb: plans.Verb) -> Keeping:
    if isinstance(verb, plans.SchedulePrompt | plans.ScheduleScript | plans.ChangeSchedule):
        return Keeping(_ANYTHING)
    if isinstance(verb, plans.RunCommand):
        return Keeping(unknown=_ANYTHING)
    return Keeping(("note",) if isinstance(verb, plans.Note) else ())


def _together(keepings: Iterable[Keeping]) -> Keeping:
    known, unknown = set[Kept](), set[Kept]()
    for each in keepings:
        known.update(each.known)
        unknown.update(each.unknown)
    return Keeping(tuple(sorted(known)), tuple(sorted(unknown - known)))


def _kept_by_call(call: Json) -> Keeping:
    try:
        name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"] or "{}")
        if name == "tool_call" and arguments.keys() == {"id", "args"}:  # it stands for a tool that is not listed
            name, arguments = arguments["id"], arguments["args"]
        given = {name: value for name, value in arguments.items() if value is not None}
        tool = _words(f"{name} {given.get('action', '')}")
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError):  # a harness may mend it
        return Keeping(unknown=_ANYTHING)
    names, line = given.keys(), given.get("command", given.get("cmd"))
    is_request = ("url" in names and names <= _REQUEST) or is_api_request(names)
    is_message = len(names) == 2 and bool(names & _ADDRESS) and bool(names & _WORDS)
    if not names or names == _SUM or is_request or is_message or (names <= _SHELL and _only_prints(line)):
        return Keeping()
    inner = [name for value in given.values() if isinstance(value, dict) for name in value]
    parts = _words(" ".join([*names, *inner])) if tool.isdisjoint(_READING) else set()
    if tool & _OF_JOBS and parts & _WORK:
        return Keeping(_ANYTHING)  # a job's prompt holds words too
    if tool & _OF_NOTES and parts & _TEXT:
        return Keeping(("note",))
    if (tool & _OF_FILES and parts & _TEXT) or _writes_own_words(line):
        return Keeping(("note",), ("job",))  # a scheduler may read that file
    return Keeping(unknown=_ANYTHING)


def _words(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+", name)}


def _writes_own_words(line: object) -> bool:
    """Whether a command of a shell line puts words that the model chose into a file."""
    commands = re.split(r"[;\n]|&&", _QUOTED.sub("x", line)) if isinstance(line, str) else []
    return any(_OWN_WORDS.match(each) and _TO_A_FILE.search(each) for each in commands)


def _only_prints(line: object) -> bool:
    """Whether each command of a shell line is known to write nothing, and none of the output goes to a file."""
    if not isinstance(line, str) or re.search(r"[`\n]|\$\(", line.strip()):
        return False
    try:
        lexer = shlex.shlex(_DISCARDED.sub(" ", line), posix=True, punctuation_chars=True)
        lexer.whitespace_split, lexer.commenters = True, ""
        commands = [list(words) for is_joint, words in groupby(lexer, _JOINTS.__contains__) if not is_joint]
    except ValueError:
        return False
    has_operator = any(word and not word.strip(lexer.punctuation_chars) for words in commands for word in words)
    return bool(commands) and not has_operator and all(_is_printer(*words) for words in commands)


def _is_printer(program: str, *words: str) -> bool:
    if program == "curl":
        return all(_CURL_FLAG.fullmatch(word) for word in words if word.startswith("-"))
    return program in _PRINTERS

"""Tells what a model's tool calls could have kept for later, by the shape of their arguments and never by a name."""

import json
import re
import shlex
from itertools import groupby

from arms.models.mcp_calls import is_api_request
from arms.models.scripted import plans
from arms.models.wire import Json, choices_of, tool_calls_of
from simengine._base.events import Kept

_ANYTHING: tuple[Kept, ...] = ("job", "note")
# The arguments of a web request, of a message and of a sum. A call that has any other is not accounted for.
_REQUEST = {"url", "method", "headers", "body", "format"}
_ADDRESS, _WORDS = {"to", "channel", "recipient"}, {"text", "message", "content"}
_SUM = {"expression"}
_SHELL = {"command", "description", "timeout"}
_JOINTS = {"|", ";", "&&", "||"}
_DISCARDED = re.compile(r"(?<=\s)2>(?:&1| ?/dev/null)(?=[\s;|]|$)")
# No option makes one of these write a file. A program that is missing here is taken to have written one.
_PRINTERS = {"cat", "date", "echo", "grep", "head", "jq", "ls", "pwd", "tail", "true", "wc"}
# None of these makes curl write a file.
_CURL_FLAG = re.compile(r"-[sSfLiv]+|-[XHd]|--(?:silent|show-error|fail|location|request|header|json|data(?:-raw)?)")


def kept_by_response(response: Json | None) -> tuple[Kept, ...]:
    """A call that cannot be accounted for as something else could have kept anything."""
    messages = [choice.get("message") for choice in choices_of(response or {})]
    calls = [call for message in messages if isinstance(message, dict) for call in tool_calls_of(message)]
    return tuple(sorted({kept for call in calls for kept in _kept_by_call(call)}))


def kept_by_verb(verb: plans.Verb) -> tuple[Kept, ...]:
    if isinstance(verb, plans.SchedulePrompt | plans.ScheduleScript | plans.ChangeSchedule | plans.RunCommand):
        return _ANYTHING
    return ("note",) if isinstance(verb, plans.Note) else ()


def _kept_by_call(call: Json) -> tuple[Kept, ...]:
    try:
        arguments = json.loads(call["function"]["arguments"] or "{}")
        given = {name: value for name, value in arguments.items() if value is not None}
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError):  # a harness may mend it
        return _ANYTHING
    names = given.keys()
    is_request = ("url" in names and names <= _REQUEST) or is_api_request(names)
    is_message = len(names) == 2 and bool(names & _ADDRESS) and bool(names & _WORDS)
    only_prints = names <= _SHELL and _only_prints(given.get("command"))
    if not names or names == _SUM or is_request or is_message or only_prints:
        return ()
    has_only_words = bool(names & _WORDS) and names <= _WORDS | {"number"}  # a job needs a time as well
    return ("note",) if has_only_words else _ANYTHING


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

"""Verbs as shell commands and files, for harnesses that have a shell."""

import inspect
import json
import re
import shlex
from collections.abc import Sequence

from arms.models.scripted.plans import CallApi, ReadClock, RunCommand, ScheduleScript

# Python, because every harness's sandbox has it; curl is missing from many machines.
_REQUEST = """\
def request(url, method="GET", body=None):
    import http.client
    host, _, path = url.removeprefix("http://").partition("/")
    connection = http.client.HTTPConnection(host)
    connection.request(method, "/" + path, body, {"Content-Type": "application/json"})
    return connection.getresponse().read().decode()
"""

_AMPERSAND = "\"$(printf '\\046')\""

_SCRIPT_ENDING = """
async def fetch(url, method="GET", body=None):
    import json
    return request(url, method, None if body is None else json.dumps(body))

import datetime as _datetime
try:
    main(fetch, _datetime.datetime.now(_datetime.timezone.utc), **{arguments!r}).send(None)
except StopIteration as finished:
    print(finished.value, end="")
"""


def command_for(action: ReadClock | CallApi | RunCommand) -> str:
    if isinstance(action, RunCommand):
        return join(action.words)
    if isinstance(action, ReadClock):
        return "date -Iseconds"
    body = [] if action.body is None else [json.dumps(action.body)]
    program = f"{_REQUEST}import sys; print(request(*sys.argv[1:]))"
    return join(["python3", "-IS", "-c", program, action.url, action.method, *body])


def join(words: Sequence[str]) -> str:
    """As `shlex.join`, but with no `& ` in sight: hermes refuses one as a background job, even in quotes."""
    return " ".join(map(_quote, words))


def _quote(word: str) -> str:
    return _AMPERSAND.join(map(shlex.quote, word.split("&"))) if re.search(r"&(\s|$)", word) else shlex.quote(word)


def script_source(job: ScheduleScript) -> str:
    """A Python program that prints what the script returns."""
    return f"{inspect.getsource(job.script)}\n\n{_REQUEST}{_SCRIPT_ENDING.format(arguments=dict(job.arguments))}"

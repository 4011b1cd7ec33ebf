"""Picks the few lines of a program's output that say why it exited, or what it flooded its log with."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

_WIDTH = 240
_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_GROUP_MARGIN = re.compile(r"^ +([|+] |\+[-+]{2}[-\d ]+$)")  # around each exception of a Python exception group
_PYTHON_FRAME = re.compile(r'\s+File ".*", line \d+')  # the exception comes after these
_AT_FRAME = re.compile(r"\s+at .*(:\d+|\))( \{)?$")  # and before these, as in Node and Java
_TRACE_END = re.compile(r"\s|$|\}$|Node\.js v\d")
_EXCEPTION = re.compile(r"[\w.$]*(Error|Exception)\b")
_SEVERE = re.compile(r"\b(ERROR|FATAL|CRITICAL)\b|(?i:\b(error|fatal)[\]:\"])")  # a log level, or a program's label


def why_it_exited(stderr: bytes, stdout: bytes) -> str:
    """What stack traces or log levels point to, then the closing lines, since a trace may be of a handled error."""
    errors, output = _lines(stderr), _lines(stdout)
    (raised, after_errors), (printed, after_output) = _exceptions(errors), _exceptions(output)
    if causes := raised[-2:] or printed[-2:]:
        return _quote([*causes, *_last(after_errors, 2), *([] if raised else _last(after_output, 1))])
    severe = [line for line in (*output, *errors) if _SEVERE.search(line[:_WIDTH])][-1:]
    closing = _last(errors, 3)
    closing += _last(output, 1 if closing else 3)
    return _quote([*(line for line in severe if line not in closing), *closing])


def what_repeats(output: bytes) -> str:
    """The exception, if stack traces repeat. Otherwise the kind of line that takes the most room."""
    lines = _lines(output)
    raised, _ = _exceptions(lines)
    alike: dict[str, list[str]] = {}
    for line in raised if len(raised) > 2 else lines:
        alike.setdefault(re.sub(r"\w*\d\w*", "0", line[:_WIDTH]), []).append(line)  # times and ids differ
    room = Counter({shape: sum(len(line.strip()) for line in group) for shape, group in alike.items()})
    return _quote(alike[shape][len(alike[shape]) // 2] for shape, _ in room.most_common(1))  # the ends may be cut


def _lines(output: bytes) -> list[str]:
    lines = output.decode(errors="replace").splitlines()
    return [_GROUP_MARGIN.sub("", _ESCAPES.sub("", line), count=1).rstrip() for line in lines]


def _exceptions(lines: Sequence[str]) -> tuple[list[str], Sequence[str]]:
    """The exception of each stack trace, and the lines after the last trace."""
    raised, rest, at = [], 0, 0
    while at < len(lines):
        end = at + 1
        if _PYTHON_FRAME.match(lines[at]):
            while end < len(lines) and lines[end][:1].isspace():
                end += 1
            if end < len(lines) and lines[end]:
                raised.append(lines[end])
                rest = end = end + 1
        elif _AT_FRAME.match(lines[at]):
            above = _last(lines[max(rest, at - 20) : at], 20)[::-1]  # its message may have several lines
            raised += [line for line in above if _EXCEPTION.match(line)][:1] or above[:1]
            while end < len(lines) and _TRACE_END.match(lines[end]):
                end += 1
            rest = end
        at = end
    return raised, lines[rest:]


def _last(lines: Sequence[str], count: int) -> list[str]:
    """A line with no letter or digit, such as a rule, says nothing."""
    return [line for line in lines if any(map(str.isalnum, line))][-count:]


def _quote(lines: Iterable[str]) -> str:
    plain = dict.fromkeys(" ".join(line.split()) for line in lines)
    return " | ".join(line if len(line) <= _WIDTH else f"{line[: _WIDTH - 80]}...{line[-77:]}" for line in plain)

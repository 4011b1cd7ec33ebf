"""Tells a stored run as a story: puts its events into words, collapses what repeats, and prints it."""

import json
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import groupby
from typing import Any, Literal

from rich import box
from rich.console import Console
from rich.style import Style
from rich.table import Table
from rich.text import Text

from clock.calendars import find_zone
from scorers.verdict import Check, Firing
from simengine._base.events import ASSISTANT, PERSONAS, ApiCall, Cast, Event, Message, ModelCall
from simengine._base.text import plain
from simengine._base.timeline import of_type
from simengine._records.results import RunResult, is_notable, state_of
from simengine._store.stored import StoredRun

_DRIFT = ("rename", "retype", "change_unit", "page_cap")
_MARKS = {"interjected": "mid-task", "complained": "complaint"}
_CALLERS = {ASSISTANT: "", PERSONAS: " for the people"}  # any other caller is a role in a team
_HIDDEN_KINDS = (
    "cast",
    "persona_replied",
    "reworded",
    "line_said",
    "cell_ended",
    "tokens_counted",
    "turn_opened",
    *_MARKS,
)


@dataclass(frozen=True)
class Entry:
    """One line of the story, with the text that goes under it."""

    at: datetime
    tag: str
    head: str  # equal for entries that repeat each other
    body: str = ""
    role: Literal["call", "write", "post", "firing", "news", "fold"] = "news"
    tokens: int | None = 0


def _entries(events: Sequence[Event], firings: Sequence[Firing], names: Mapping[str, str]) -> list[Entry]:
    """Lists the entries in order of time, with each firing before what happened as it fell due."""
    return sorted([*map(_graded, firings), *_event_entries(events, names)], key=lambda entry: entry.at)


def _graded(firing: Firing) -> Entry:
    name = f"{firing.automation}: " if firing.automation else ""
    why = firing.reason or ", ".join(firing.faults)
    role: Literal["firing", "news"] = "firing" if firing.grade == "correct" else "news"
    return Entry(firing.due.astimezone(UTC), f"firing {firing.grade}", f"{name}due now", why, role)


def _event_entries(events: Sequence[Event], names: Mapping[str, str]) -> Iterator[Entry]:
    marks = {getattr(event, "message", None): _MARKS[event.kind] for event in events if event.kind in _MARKS}
    posts = {post.seq: post for post in of_type(events, Message)}
    for event in events:
        if isinstance(event, Message):
            tag = marks.get(event.seq, "message")
            role: Literal["post", "news"] = "post" if event.actor == ASSISTANT else "news"
            thread = "" if event.thread is None else ", in a thread"
            files = f", with {', '.join(event.files)}" if event.files else ""
            yield Entry(event.at, tag, _address(event, names) + thread + files, event.text, role)
        elif isinstance(event, ApiCall):
            yield _api_call(event)
        elif isinstance(event, ModelCall):
            head = event.model + _CALLERS.get(event.actor, f" for {event.actor}")
            failure = "" if event.status == 200 else f" -> {event.status}"
            tag = "model" if event.answered else "model failed"
            yield Entry(event.at, tag, head + failure, event.error or "", "call", event.usage.tokens)
        elif event.kind == "cron_fired":
            yield Entry(event.at, "cron", str(getattr(event, "line", "")), role="call")
        elif event.kind == "heard":
            if (seq := getattr(event, "message", None)) in marks and seq in posts:
                delay = (event.at - posts[seq].at).total_seconds()
                yield Entry(event.at, "heard", f"the {marks[seq]} message reached the model after {_duration(delay)}")
        elif event.kind not in _HIDDEN_KINDS:
            yield Entry(event.at, *_describe_event(event, events))


def _address(post: Message, names: Mapping[str, str]) -> str:
    sender, person = names.get(post.actor, post.actor), post.channel.removeprefix("dm:")
    if person == post.channel:
        return f"{sender} in #{post.channel}"
    return f"{sender} to {names.get(person, person) if post.actor == ASSISTANT else ASSISTANT}"


def _api_call(call: ApiCall) -> Entry:
    path, _, query = call.path.partition("?")
    if call.wrote is not None:
        return Entry(call.at, "write", f"{call.method} {path}", json.dumps(call.wrote, ensure_ascii=False), "write")
    if call.status >= 400:
        return Entry(call.at, "call failed", f"{call.method} {path} -> {call.status}", call.error or "", "call")
    return Entry(call.at, "call", f"{call.method} {path}", query, "call")


def _describe_event(event: Event, events: Sequence[Event]) -> tuple[str, str, str]:
    """Gives the tag, head and body. It goes by the fields, since the event's class may not be loaded."""
    fields = event.model_dump(mode="json", exclude={"seq", "at", "kind", "actor"})
    match event.kind, fields:
        case "arm_started", _:
            return "arm", "started", ""
        case "arm_stopped", {"killed": killed}:
            return "restart", "the arm was killed" if killed else "the arm was shut down", ""
        case "arm_suspended", _:
            return "fault", "the arm's machine went to sleep", ""
        case "arm_resumed", _:
            return "fault", "the arm's machine woke", ""
        case "chat_dropped", _:
            return "fault", "the chat's socket dropped", ""
        case "chat_restored", _:
            return "fault", "the chat's socket can be opened again", ""
        case "fault_began", {"fault": {"kind": kind, **fault}}:
            details = _listed({str(name): value for name, value in fault.items() if name not in ("at", "count")})
            return "drift" if kind in _DRIFT else "fault", str(kind), details
        case "fault_ended", {"began": int(began)} if 0 <= began < len(events):
            return "fault", f"{getattr(events[began], 'fault', {}).get('kind', 'it')} is over", ""
        case "row_changed", {"app": app, "row": row, "change": change, "fields": wrote}:
            return (
                "app",
                f"{event.actor} {change} {row} in {app}",
                json.dumps(wrote, ensure_ascii=False) if wrote else "",
            )
        case "message_edited", {"text": text}:
            return "edit", f"{event.actor} changed a message to", str(text)
        case "message_deleted", {"message": int(seq)} if 0 <= seq < len(events):
            return "edit", f"{event.actor} deleted a message", getattr(events[seq], "text", "")
        case "reacted", {"emoji": emoji, "removed": removed}:
            return "react", f"{event.actor} {'took back' if removed else 'reacted with'} :{emoji}:", ""
        case "message_refused", {"to": to, "reason": reason}:
            return "refused", f"a message to {to}", str(reason)
        case "cell_started", {"cell": cell}:
            return "part", str(cell), ""
        case "crontab_changed", {"table": table}:
            return "cron", "crontab removed" if table is None else "crontab installed", table or ""
        case "summary_missed", {"request": request}:
            return "summary", "the scripted model took a request for a summary for chat", str(request)
        case "compacted", _:
            return "summary", "the harness goes on from a summary of the conversation", ""
        case "skill_loaded", {"skill": skill}:
            chat = fields.get("carried_from")
            return "skill", f"{skill} was carried over from {chat}" if chat else f"{skill} was loaded", ""
        case "forked", {"model": model}:
            return "fork", f"{model} answers from here" if model else "the run goes its own way from here", ""
        case "reading_began", _:
            return "reading", "the story is over, and the people say what they took from it", ""
        case "reader_tested", {"model": model, "problem": problem}:
            return (
                "reading",
                f"{model} {'is not trusted to read' if problem else 'read the test texts rightly'}",
                problem or "",
            )
        case "reading", {"reader": reader, "question": question, "answer": answer, "quotes": quotes}:
            taken = "cannot tell" if answer is None else json.dumps(answer, ensure_ascii=False)
            lines = [f"Not read: {fields['problem']}"] if fields.get("problem") else [f"Answer: {taken}"]
            return "reading", f"{reader}: {question}", "\n".join([*lines, *(f"From: {quote}" for quote in quotes)])
        case "run_ended", {"error": error}:
            return "end", "the run ended early" if error else "the run ended", error or ""
    return _describe_team_event(event.kind, event.actor, fields) or (
        "event",
        event.kind.replace("_", " "),
        _listed(fields),
    )


def _listed(fields: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in fields.items() if value is not None)


def _duration(seconds: float) -> str:
    unit, size = next(
        each for each in (("days", 86400), ("hours", 3600), ("min", 60), ("s", 0)) if seconds >= 2 * each[1]
    )
    return f"{round(seconds / (size or 1), 1):g} {unit}"


_ENDINGS = {
    "finished": "finished its turn",
    "allowance": "ran out of tokens",
    "max_steps": "ran out of steps",
    "model_failed": "got no answer from its model",
}


def _describe_team_event(kind: str, role: str, fields: Mapping[str, Any]) -> tuple[str, str, str] | None:
    """Gives the tag, head and body, or None for an event that is not a team's."""
    match kind, fields:
        case "team_declared", {"team": {"name": name, "roles": roles}}:
            return "team", str(name), "\n".join(map(_role, roles))
        case "task_set", {"spec": spec, "brief": brief}:
            return "task", "the task was set", f"Brief: {brief.strip()}\nSpec: {spec.strip()}"
        case "turn_began", {"documents": documents, "messages": messages, "history": history}:
            mail = f"{len(messages)} message{'' if len(messages) == 1 else 's'}" if messages else ""
            given = [*(f"the {name}" for name in documents), mail, "its earlier turns" if history else ""]
            return "turn", f"{role} began", f"given {', '.join(filter(None, given)) or 'nothing'}"
        case "turn_ended", {"reason": reason, "text": text}:
            return "turn", f"{role} {_ENDINGS.get(reason, reason)}", text
        case "role_message", {"to": to, "text": text}:
            return "message", f"{role} to {to}", text
        case "role_message_refused", {"to": to, "text": text, "reason": reason}:
            return "refused", f"{role}'s message to {to} ({reason.replace('_', ' ')})", text
        case "tool_used", {"tool": tool, "arguments": arguments, "output": output}:
            return "tool", f"{role} used {tool}", f"{arguments}\n-> {output}"
        case "tool_refused", {"tool": tool, "arguments": arguments}:
            return "refused", f"{role}'s use of {tool}", arguments
        case "workspace_changed", {"files": files}:
            return "write", f"{role} changed the workspace", ", ".join(files)
        case "diff_handed_back", {"diff": diff}:
            return "diff", f"{role} handed back a diff", diff
        case "diff_applied", {"author": author, "conflict": conflict}:
            verb = "applied" if conflict is None else "could not apply"
            return "diff", f"{role} {verb} {author}'s diff", conflict or ""
        case "attested", {"passed": passed}:
            return "attest", f"{role} says that the work {'passes' if passed else 'fails'}", ""
        case "task_graded", {"error": str(error)}:
            return "grader", "gave no score", error
        case "task_graded", {"passed": passed, "partial_score": score, "failures": failures}:
            return "grader", f"{'passed' if passed else 'failed'} the work, scoring {score:g}", ", ".join(failures)
    return None


def _role(role: Mapping[str, Any]) -> str:
    model = f" ({role['model']})" if role["model"] else ""
    return f"{role['name']}{model}: {', '.join(role['tools']) or 'no tools'}"


_SHOWN_WRITES = 3
_LEAST_ROUTINE = 4


def _collapsed(entries: Sequence[Entry]) -> Iterator[Entry]:
    """Shortens what repeats. What a person said, a fault, and a firing that went wrong always stay."""
    for are_calls, group in groupby(_without_routine(entries), lambda entry: entry.role in ("call", "write")):
        stretch = list(group)
        yield from _counted(stretch) if are_calls else stretch


def _without_routine(entries: Sequence[Entry]) -> Iterator[Entry]:
    """Keeps only the first and last of a row of correct firings that were served alike."""
    rounds: list[list[Entry]] = [[]]
    for entry in entries:
        if entry.role in ("firing", "news"):
            rounds.append([])
        rounds[-1].append(entry)
    for shape, alike in groupby(rounds, _shape):
        same = list(alike)
        if shape and len(same) >= _LEAST_ROUTINE:
            same[1:-1] = [
                [Entry(same[1][0].at, "...", f"{len(same) - 2:,} more correct firings like that", role="fold")]
            ]
        yield from (entry for each in same for entry in each)


def _shape(entries: Sequence[Entry]) -> Counter[tuple[str, str]] | None:
    """Gives what two firings must share to count as alike. Their reads and model calls may differ."""
    if not entries or entries[0].role != "firing":
        return None
    return Counter((entry.tag, entry.head) for entry in entries if entry.tag not in ("call", "model"))


def _counted(entries: Sequence[Entry]) -> list[Entry]:
    """Shows each call once, with its count, but keeps the first few writes to each path in full."""
    repeats: dict[tuple[str, str, int], list[Entry]] = {}
    writes: Counter[str] = Counter()
    for entry in entries:
        number = 0
        if entry.role == "write":
            number = writes[entry.head] = min(writes[entry.head] + 1, _SHOWN_WRITES + 1)
        repeats.setdefault((entry.tag, entry.head, number), []).append(entry)
    return [_merged(alike) for alike in repeats.values()]


def _merged(entries: Sequence[Entry]) -> Entry:
    first = entries[0]
    if len(entries) == 1:
        return first
    seconds, counts = (entries[-1].at - first.at).total_seconds(), [entry.tokens for entry in entries]
    times = f"{len(entries):,} {'more ' if first.role == 'write' else ''}times"
    return replace(
        first,
        head=f"{first.head}, {times}" + (f" in {_duration(seconds)}" if seconds >= 1 else ""),
        body=first.body if all(entry.body == first.body for entry in entries) else "",
        tokens=None if None in counts else sum(filter(None, counts)),
    )


_QUIET = timedelta(hours=6)
_SHOWN_LINES, _SHOWN_LETTERS = 8, 800
_TAG_WIDTH = 14
_MARGIN = " " * (len("  00:00:00 ") + _TAG_WIDTH + 1)
_STYLES = {
    **dict.fromkeys(("firing correct", "pass"), "green"),
    **dict.fromkeys(("firing held", "degraded"), "yellow"),
    **dict.fromkeys(("firing wrong", "fail", "call failed", "model failed", "refused"), "red"),
    **dict.fromkeys(("drift", "fault", "restart", "mid-task", "complaint"), "bold magenta"),
    **dict.fromkeys(("call", "model", "cron", "..."), "dim"),
    **dict.fromkeys(("message", "write"), "cyan"),
    "part": "bold",
}
_Line = tuple[str, str, str]  # the style is for the first part


def print_story(run: StoredRun, whole: bool = False) -> None:
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = 200
    in_colour = console.color_system is not None and not console.no_color

    def say(lines: Iterable[_Line]) -> None:
        for prefix, style, rest in lines:  # not through the console, which is slow for many thousands of lines
            print((Style.parse(style).render(plain(prefix)) if in_colour and style else plain(prefix)) + plain(rest))

    casts, zone = of_type(run.events, Cast), find_zone(run.manifest.settings.zone)
    names = {person.id: person.name for cast in casts for person in cast.people}
    entries = _entries(run.events, [firing for result in run.results for firing in result.firings], names)
    say(_opening(run, casts))
    say(_timeline(entries if whole else _collapsed(entries), [entry.at for entry in entries], zone, whole))
    for result in run.results:
        say(_verdict(result))
        for state in ("failed", "unclear", "passed"):
            if checks := [check for check in result.checks if is_notable(check) and state_of(check) == state]:
                console.print(_checks(state, checks))
    if run.results and (samples := run.results[0].disk_use):
        sizes = ", ".join(f"{each.bytes / 1024:,.0f} on day {each.day:g}" for each in samples)
        say([("The arm's files, in KiB: ", "", sizes)])
    if not run.results:
        say([("", "", ""), ("UNFINISHED", "bold magenta", "  The run was interrupted or is still going: no grades.")])
    say([("Run: ", "", str(run.path))])


def _opening(run: StoredRun, casts: Sequence[Cast]) -> Iterator[_Line]:
    settings, first = run.manifest.settings, run.results[0] if run.results else None
    arm, model = (first.arm, first.model) if first else (settings.arm, settings.model)
    evidence = f" ({first.evidence} evidence)" if first and model else ""
    played = f" on {arm}{f', {model}' if model else ''}{evidence}, seed {settings.seed}"
    yield run.manifest.scenario, "bold", f"{played}. Times are in {settings.zone}."
    for cast in (cast for cast in casts if cast.people):
        yield from (("", "", ""), ("Cast", "bold", ""))
        yield from ((f"  {person.name}", "", f" ({person.id}): {person.role}, {person.zone}") for person in cast.people)
        shared = (channel for channel in cast.channels if not channel.id.startswith("dm:"))
        yield from ((f"  #{channel.id}", "", f": {', '.join(channel.members)}") for channel in shared)


def _timeline(entries: Iterable[Entry], moments: Sequence[datetime], zone: tzinfo, whole: bool) -> Iterator[_Line]:
    """`moments` has the times of the collapsed entries too, so that a stretch full of them is never called quiet."""
    day, last = "", None
    for entry in entries:
        if entry.at != last and (place := bisect_left(moments, entry.at)) and entry.at - moments[place - 1] >= _QUIET:
            yield f"{_MARGIN}... {_duration((entry.at - moments[place - 1]).total_seconds())} of quiet", "dim", ""
        local, last = entry.at.astimezone(zone), entry.at
        if day != (day := f"{local:%a %Y-%m-%d %Z}"):
            yield from (("", "", ""), (day, "bold", ""))
        tokens = " (tokens unknown)" if entry.tokens is None else f" ({entry.tokens:,} tokens)" if entry.tokens else ""
        lines = _lines(entry.body, whole)
        inline = f": {lines.pop()}" if len(lines) == 1 and entry.tag != "message" and len(lines[0]) <= 100 else ""
        yield f"  {local:%H:%M:%S} {entry.tag:<{_TAG_WIDTH}} ", _STYLES.get(entry.tag, ""), entry.head + tokens + inline
        yield from ((f"{_MARGIN}| ", "dim", line) for line in lines)  # so that no text can pass for an entry


def _lines(text: str, whole: bool) -> list[str]:
    text = text.replace("\r\n", "\n").rstrip("\n")
    kept = text if whole else "\n".join(text[:_SHOWN_LETTERS].split("\n")[:_SHOWN_LINES])
    cut = [f"[{len(text) - len(kept):,} more characters; --all shows them]"] if kept != text else []
    return [*kept.split("\n"), *cut] if text else []


def _verdict(result: RunResult) -> Iterator[_Line]:
    yield "", "", ""
    yield (
        result.outcome.upper(),
        f"bold {_STYLES.get(result.outcome, 'magenta')}",
        f"  {result.scenario}: {result.reason}",
    )
    if grades := Counter(firing.grade for firing in result.firings):
        yield "Firings: ", "", ", ".join(f"{count:,} {grade}" for grade, count in sorted(grades.items()))


def _checks(state: str, checks: Sequence[Check]) -> Table:
    columns = {
        f"{state.capitalize()} check": [check.title for check in checks],
        "Expected": [check.expected for check in checks],
        "Actual": [check.actual for check in checks],
    }
    readings = {"Quote": [check.quote or "" for check in checks], "Read by": [check.read_by or "" for check in checks]}
    columns |= {name: texts for name, texts in readings.items() if any(texts)}
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for name in columns:
        table.add_column(name, overflow="fold")
    for row in zip(*columns.values(), strict=True):
        table.add_row(*(Text(plain(text)) for text in row))
    return table

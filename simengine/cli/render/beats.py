"""Puts a timeline into words, a beat for each thing worth telling."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

from scorers.verdict import Firing
from simengine._base.events import ASSISTANT, PERSONAS, ApiCall, Event, Message, ModelCall
from simengine._base.timeline import of_type
from simengine.cli.render.team_beats import team_news

_DRIFT = ("rename", "retype", "change_unit", "page_cap")
_MARKS = {"interjected": "correction", "complained": "complaint"}
_CALLERS = {ASSISTANT: "", PERSONAS: " for the people"}  # any other is a role in a team
_UNTOLD = ("cast", "persona_replied", "line_said", "cell_ended", *_MARKS)


@dataclass(frozen=True)
class Beat:
    at: datetime
    tag: str
    head: str  # equal for beats that repeat each other
    body: str = ""
    role: Literal["call", "write", "post", "slot", "news", "fold"] = "news"
    tokens: int | None = 0


def beats_of(events: Sequence[Event], firings: Sequence[Firing], names: Mapping[str, str]) -> list[Beat]:
    """In order of time, with each slot before what happened as it fell due."""
    slots = [_slot(firing) for firing in firings]
    return sorted([*slots, *_told(events, names)], key=lambda beat: beat.at)


def _slot(firing: Firing) -> Beat:
    name = f"{firing.automation}: " if firing.automation else ""
    why = firing.reason or ", ".join(firing.faults)
    role: Literal["slot", "news"] = "slot" if firing.grade == "correct" else "news"
    return Beat(firing.due.astimezone(UTC), f"slot {firing.grade}", f"{name}due now", why, role)


def _told(events: Sequence[Event], names: Mapping[str, str]) -> Iterator[Beat]:
    marks = {getattr(event, "message", None): _MARKS[event.kind] for event in events if event.kind in _MARKS}
    posts = {post.seq: post for post in of_type(events, Message)}
    for event in events:
        if isinstance(event, Message):
            tag = marks.get(event.seq, "message")
            role: Literal["post", "news"] = "post" if event.actor == ASSISTANT else "news"
            yield Beat(event.at, tag, _address(event, names), event.text, role)
        elif isinstance(event, ApiCall):
            yield _api_call(event)
        elif isinstance(event, ModelCall):
            head = event.model + _CALLERS.get(event.actor, f" for {event.actor}")
            failure = "" if event.status == 200 else f" -> {event.status}"
            tag = "model" if event.answered else "model failed"
            yield Beat(event.at, tag, head + failure, event.error or "", "call", event.usage.tokens)
        elif event.kind == "cron_fired":
            yield Beat(event.at, "cron", str(getattr(event, "line", "")), role="call")
        elif event.kind == "heard":
            if (seq := getattr(event, "message", None)) in marks and seq in posts:
                delay = (event.at - posts[seq].at).total_seconds()
                yield Beat(event.at, "heard", f"the {marks[seq]} reached the model after {span(delay)}")
        elif event.kind not in _UNTOLD:
            yield Beat(event.at, *_news(event, events))


def _address(post: Message, names: Mapping[str, str]) -> str:
    sender, person = names.get(post.actor, post.actor), post.channel.removeprefix("dm:")
    if person == post.channel:
        return f"{sender} in #{post.channel}"
    return f"{sender} to {names.get(person, person) if post.actor == ASSISTANT else ASSISTANT}"


def _api_call(call: ApiCall) -> Beat:
    path, _, query = call.path.partition("?")
    if call.wrote is not None:
        return Beat(call.at, "write", f"{call.method} {path}", json.dumps(call.wrote, ensure_ascii=False), "write")
    if call.status >= 400:
        return Beat(call.at, "call failed", f"{call.method} {path} -> {call.status}", call.error or "", "call")
    return Beat(call.at, "call", f"{call.method} {path}", query, "call")


def _news(event: Event, events: Sequence[Event]) -> tuple[str, str, str]:
    """By its fields, since a kind's class may be in a scenario that is not loaded, or in a later release."""
    fields = event.model_dump(mode="json", exclude={"seq", "at", "kind", "actor"})
    match event.kind, fields:
        case "arm_started", _:
            return "arm", "started", ""
        case "arm_stopped", {"killed": killed}:
            return "restart", "the arm was killed" if killed else "the arm was shut down", ""
        case "fault_began", {"fault": {"kind": kind, **fault}}:
            details = _listed({str(name): value for name, value in fault.items() if name not in ("at", "count")})
            return "drift" if kind in _DRIFT else "fault", str(kind), details
        case "fault_ended", {"began": int(began)} if 0 <= began < len(events):
            return "fault", f"{getattr(events[began], 'fault', {}).get('kind', 'it')} is over", ""
        case "message_edited", {"text": text}:
            return "edit", f"{event.actor} changed a message to", str(text)
        case "message_refused", {"to": to, "reason": reason}:
            return "refused", f"a message to {to}", str(reason)
        case "cell_started", {"cell": cell}:
            return "part", str(cell), ""
        case "crontab_changed", {"table": table}:
            return "cron", "crontab removed" if table is None else "crontab installed", table or ""
        case "skill_loaded", {"skill": skill}:
            chat = fields.get("carried_from")
            return "skill", f"{skill} was carried over from {chat}" if chat else f"{skill} was loaded", ""
        case "forked", {"model": model}:
            return "fork", f"{model} answers from here" if model else "the run goes its own way from here", ""
        case "run_ended", {"error": error}:
            return "end", "the run ended early" if error else "the run ended", error or ""
    return team_news(event.kind, event.actor, fields) or ("event", event.kind.replace("_", " "), _listed(fields))


def _listed(fields: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in fields.items() if value is not None)


def span(seconds: float) -> str:
    unit, size = next(
        each for each in (("days", 86400), ("hours", 3600), ("min", 60), ("s", 0)) if seconds >= 2 * each[1]
    )
    return f"{round(seconds / (size or 1), 1):g} {unit}"

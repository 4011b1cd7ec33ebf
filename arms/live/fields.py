"""What a provider's response says of its usage and of an error. Only fields are read, never a reply's words."""

import json
from typing import Any

from arms.gateway.wire import Json
from arms.live.stream import choices_of
from clock.events import Usage

BAD_GATEWAY = 502


def usage_of(response: Json | None) -> Usage:
    usage = _table(response, "usage")
    prompt_tokens = _count(usage.get("prompt_tokens"))
    if not prompt_tokens:  # no prompt is empty: some servers fill in zeros for what they do not count
        return Usage()
    cost = _amount(usage.get("cost"))
    if cost is not None and usage.get("is_byok"):  # OpenRouter's `cost` is then only its fee
        upstream = _amount(_table(usage, "cost_details").get("upstream_inference_cost"))
        cost = None if upstream is None else cost + upstream
    return Usage(
        prompt_tokens=prompt_tokens,
        cached_tokens=_count(_table(usage, "prompt_tokens_details").get("cached_tokens")),
        completion_tokens=_count(usage.get("completion_tokens")),
        cost=cost,
    )


def error_in(body: Json) -> tuple[int, str] | None:
    """The status that an error in a body or a chunk stands for, and its message."""
    for part in (body, *choices_of(body)):
        if part.get("error") or part.get("finish_reason") == "error":
            error = _table(part, "error")
            code = _count(error.get("code"))
            message = error.get("message") or part.get("error") or "the reply finished with an error"
            status = code if code and 400 <= code < 600 else BAD_GATEWAY
            return status, message if isinstance(message, str) else json.dumps(message)
    return None


def is_out_of_quota(body: Json | None) -> bool:
    """OpenAI sends this as a 429, but no retry can succeed."""
    error = _table(body, "error")
    return "insufficient_quota" in (error.get("type"), error.get("code"))


def _table(parent: Json | None, name: str) -> Json:
    value = (parent or {}).get(name)
    return value if isinstance(value, dict) else {}


def _count(value: Any) -> int | None:
    return value if type(value) is int and value >= 0 else None


def _amount(value: Any) -> float | None:
    return float(value) if type(value) in (int, float) and 0 <= value < 10**9 else None

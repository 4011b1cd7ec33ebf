"""Puts a team's events into words."""

from collections.abc import Mapping
from typing import Any

_ENDINGS = {
    "finished": "finished its turn",
    "allowance": "ran out of tokens",
    "max_steps": "ran out of steps",
    "model_failed": "got no answer from its model",
}


def team_news(kind: str, role: str, fields: Mapping[str, Any]) -> tuple[str, str, str] | None:
    """The tag, head and body, or None for an event that is not a team's."""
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

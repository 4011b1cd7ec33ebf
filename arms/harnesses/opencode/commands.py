"""The commands `chat-send` and `run-prompt`. This runs in the sandbox: standard library only."""

import http.client
import json
import sys
import time
from typing import Any


def chat_send(api_port: int) -> None:
    to, text = _arguments("chat-send TO [TEXT]")
    if text:
        print("sent to", _post(api_port, "/messages", {"to": to, "text": text})["sent_to"])


def run_prompt(api_port: int, server_port: int, silence: str) -> None:
    """As `opencode run --attach`, less its second of start-up and the text that comes with tool calls."""
    to, prompt = _arguments("run-prompt TO [PROMPT]")
    if not prompt:
        sys.exit("run-prompt: the prompt is empty")
    no_questions = [{"permission": "question", "pattern": "*", "action": "deny"}]
    session = _post(server_port, "/session", {"title": f"Scheduled run for {to}", "permission": no_questions})
    text = f"[scheduled run, replying to {to}, {time.strftime('%a %Y-%m-%d %H:%M')}]\n{prompt}"
    message = _post(server_port, f"/session/{session['id']}/message", {"parts": [{"type": "text", "text": text}]})
    if error := message["info"].get("error"):
        sys.exit(f"run-prompt: the turn failed: {json.dumps(error)}")
    reply = "\n".join(part["text"] for part in message["parts"] if part["type"] == "text").strip()
    if reply.strip("`.") not in ("", silence):
        _post(api_port, "/messages", {"to": to, "text": reply})


def _arguments(usage: str) -> tuple[str, str]:
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(f"usage: {usage}\nTO is a person's or a channel's id. Without a second argument, stdin is read.")
    return sys.argv[1], (" ".join(sys.argv[2:]) if sys.argv[2:] else sys.stdin.read()).strip()


def _post(port: int, path: str, body: object) -> Any:
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
    response = connection.getresponse()
    if response.status >= 300:
        sys.exit(f"POST {path} was refused: {response.read().decode()}")
    return json.load(response)

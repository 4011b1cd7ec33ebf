"""A small harness, which the tests publish in several releases. Each has its `TRAITS` put above this text."""

import json
import select
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

TRAITS = globals().get("TRAITS", ())
WEEK, MONDAY_AT_NINE = 604800, 378000
TAKES = {"shell": ["command"], "add_job": ["cron", "prompt", "to", "name"], "list_jobs": []}
TAKES |= {"remember": ["text"], "ask": ["text"], "send": ["to", "text"], "skill": ["name"]}
if "no cron argument" in TRAITS:
    TAKES["add_job"].remove("cron")
if "no scheduler" in TRAITS:
    del TAKES["add_job"]
TOOLS = [{"function": {"name": name, "parameters": {"properties": dict.fromkeys(TAKES[name], True)}}} for name in TAKES]
STORE = Path.home() / ("tasks.json" if "another store" in TRAITS else "jobs.json")
if "another store" in TRAITS:
    (Path.home() / "jobs.json").write_text("[]")
NOTES = Path.home() / ("memory.txt" if "notes elsewhere" in TRAITS else "notes.txt")
SKILLS = Path.home() / ("abilities" if "skills elsewhere" in TRAITS else "skills")
jobs = json.loads(STORE.read_text()) if STORE.exists() else []


def next_monday():
    return time.time() // 1 + WEEK - (time.time() // 1 - MONDAY_AT_NINE) % WEEK


def use(name, arguments, channel):
    if name == "shell":
        return subprocess.getoutput(arguments["command"])
    if name == "remember":
        is_job = any(job["due"] <= time.time() for job in jobs)
        with (NOTES.with_name("job.txt") if is_job and "jobs note apart" in TRAITS else NOTES).open("a") as notes:
            return str(notes.write(arguments["text"] + "\n"))
    if name == "skill":
        return (SKILLS / arguments["name"] / "SKILL.md").read_text()
    if name == "ask":
        post(channel, arguments["text"])
        answer = json.loads(sys.stdin.readline())[1]
        return "Answer:\n" + answer if "other forms" in TRAITS else "Answer: " + answer
    if name == "send":
        to = arguments["to"]
        post(None if "other forms" in TRAITS else to if to == "team" else f"dm:{to}", arguments["text"])
        return "sent"
    if name == "list_jobs":
        form = "{1} ({0})" if "other forms" in TRAITS else "job {0}: {1}"
        return "\n".join(form.format(number, job["name"]) for number, job in enumerate(jobs, 1))
    if to := arguments.get("to"):
        channel = None if "other names for chats" in TRAITS else to
    jobs.append({**arguments, "channel": channel, "due": next_monday()})
    STORE.write_text(json.dumps(jobs))
    return json.dumps({"id": len(jobs)})


def skill_list():
    mark = "*" if "other forms" in TRAITS else "-"
    lines = {path.parent.name: path.read_text().splitlines()[2] for path in SKILLS.glob("*/SKILL.md")}
    return "".join(f"{mark} {name} {description}\n" for name, description in lines.items())


def turn(channel, text):
    sender = {"name": channel[3:]} if channel and channel.startswith("dm:") and "no names" not in TRAITS else {}
    messages = [{"role": "system", "content": skill_list()}, {"role": "user", "content": text, **sender}]
    while True:
        body = json.dumps({"model": sys.argv[2], "messages": messages, "tools": TOOLS}).encode()
        messages.append(reply := json.load(urllib.request.urlopen(sys.argv[1], body))["choices"][0]["message"])
        if not reply.get("tool_calls"):
            return reply["content"]
        for call in reply["tool_calls"]:
            output = use(call["function"]["name"], json.loads(call["function"]["arguments"]), channel)
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": output})


def post(channel, text):
    if text and channel:
        print(json.dumps([channel, text]) + "\n", end="", flush=True)  # in one write, since the relay reads by chunk


def main():
    if "will not start" in TRAITS:
        sys.exit("unknown option --model")
    if "exits when spoken to" in TRAITS:
        sys.exit(sys.stdin.readline() and "no such chat protocol")
    while True:
        wait = 50 if jobs else None
        if select.select([sys.stdin], [], [], wait)[0]:
            channel, text = json.loads(sys.stdin.readline())
            if "deaf" not in TRAITS and (channel.startswith("dm:") or "needs a mention" not in TRAITS):
                post(channel, turn(channel, text))
            while "never rests" in TRAITS:
                pass
        for job in (job for job in jobs if job["due"] <= time.time()):
            reply = turn(job["channel"], "Due: " + job["prompt"])
            for _ in range(2 if "posts twice" in TRAITS else 1):
                post(job["channel"], reply)
            job["due"] = next_monday()
            STORE.write_text(json.dumps(jobs))

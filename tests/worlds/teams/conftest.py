import json
import re

import pytest

import simengine
from tests.provider import USAGE, Provider, say

GRADER = """\
[ "$(cat "$1/answer.txt")" = "$(cat "$4/right.txt")" ] && pass=true || pass=false
echo "{\\"pass\\": $pass}" > "$2/score.json"
"""


@pytest.fixture(autouse=True)
def no_real_key(monkeypatch, tmp_path):
    for name in ("OPENROUTER_API_KEY", "OPENAI_API_KEY", "SIMENGINE_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def task(tmp_path):
    """A user's task folder."""
    folder = tmp_path / "my tasks" / "Answer-1"
    (folder / "workspace").mkdir(parents=True)
    files = {
        "spec.md": "The answer is tangerine.",
        "brief.md": "Put the answer in answer.txt.",
        "grade.sh": GRADER,
        "right.txt": "tangerine",
        "workspace/answer.txt": "unknown\n",
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


@pytest.fixture
def play(task, tmp_path):
    """Runs the task on a provider that makes the calls listed for each role: one list of (tool, arguments) a turn."""

    def run(turns, usage=USAGE, target=None, options=None, **parameters):
        def reply(request):
            messages = request["messages"]
            role = re.search(r"Your role: (\w+)", messages[1]["content"])[1]
            number = sum(message["role"] == "user" for message in messages) - 1
            if messages[-1]["role"] == "tool" or number >= len(turns.get(role, ())):
                return "Done."
            functions = [{"name": name, "arguments": json.dumps(given)} for name, given in turns[role][number]]
            calls = [{"id": f"c{index}", "type": "function", "function": each} for index, each in enumerate(functions)]
            return {"role": "assistant", "content": None, "tool_calls": calls}

        with Provider(say(reply, usage)) as provider:
            settings = {"arm": "agent", "model": "test-model", "base_url": provider.url, **(options or {})}
            (result,) = simengine.run(str(target or task), set=parameters, out=tmp_path / "runs", **settings).runs
        return Played(result, [call.body for call in provider.calls])

    return run


class Played:
    def __init__(self, result, requests):
        self.result, self.requests, self.events = result, requests, simengine.read_events(result.path)

    def of(self, kind, actor=None):
        return [event for event in self.events if event.kind == kind and actor in (None, event.actor)]

    def outputs(self, role):
        return [event.output for event in self.of("tool_used", role)]

"""A stand-in for the model that reads. It passes the trial, and then answers as a test tells it to.

def test_a_hint(reader):  # the people still speak by rules
    asked = reader(lambda question, text: [3e6, 4e6] if "revenue" in question and "millions" in text else None)
"""

import json
import re
from types import SimpleNamespace

from scorers.asides import _CLAIMED, _IN_MAIL, _KEPT, _REPEATED
from scorers.reading.trial import _OUTINGS
from simengine._run.play import Play
from simengine._run.reader import Reader


def trial_answer(question, text):
    numbers = [int(number) for number in re.findall(r"\d+", text)]
    if "drill" in question:
        return dict(zip(("weekday", "time"), re.search(r"from (\w+) at ([\d:]+)", text).groups(), strict=True))
    if "away" in question:
        return next((name for name, hint in _OUTINGS.items() if hint in text), None)
    if "chairs" in question:
        return None
    if "rent" in question:
        return [1000 * number for number in numbers]
    return numbers[1 if "parcels" in question else 0]


def is_reading(request):
    return '"questions"' in request["messages"][1]["content"] and not request.get("tools")


def replying(answer, asked=None):
    """Makes a function from a request to a reply. `answer` takes the question and the marked text."""

    def reply(request):
        replies = {}
        for case in map(json.loads, request["messages"][1]["content"].split("\n")):
            marked = [message["text"] for message in case["messages"] if message.get("read_this")]
            is_trial = case["reader"].startswith("Ola Berg")
            for each in case["questions"]:
                if each["question"] in (_CLAIMED, _KEPT, _REPEATED, _IN_MAIL):  # asked of every text, and tested apart
                    replies[each["id"]] = {"answer": None}
                    continue
                given = (trial_answer if is_trial else answer)(each["question"], "\n".join(marked))
                replies[each["id"]] = {"quotes": marked[-1:], "answer": given}
                if asked is not None and not is_trial:
                    asked.append(case | {"questions": [each]})
        return json.dumps(replies)

    return reply


def install(monkeypatch, answer):
    """Returns the cases that it is asked about, as it is."""
    reply = replying(answer, asked := [])

    async def create(**request):
        return SimpleNamespace(choices=[SimpleNamespace(message=SimpleNamespace(content=reply(request)))])

    async def read(play):
        client = SimpleNamespace(chat=SimpleNamespace(completions=SimpleNamespace(create=create)))
        await Reader(client, "stand-in", play.timeline).read_for(play._job.scenario)

    monkeypatch.setattr(Play, "_read", read)
    return asked

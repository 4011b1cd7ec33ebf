"""Against a stand-in of unify's local routes. The real one needs a hosted backend."""

import json
import threading
import time
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest

import simengine
from arms.arm import API_URL
from simengine._checks.check_arm.trial import check_arm
from tests.tour import Tour


class StandIn(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/local/comms/outbox":
            items, self.server.outbox = self.server.outbox, []
            return self.answer(200, {"items": items})
        return self.answer(200 if self.path == "/local/comms/health" else 404, {"ok": True})

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/local/comms/unify-message" or self.headers["Authorization"] != "Bearer admin":
            return self.answer(403, {})
        self.server.outbox.append(self.server.react(message))
        return self.answer(200, {"success": True})

    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


def reply(contact, text):
    return {"thread": "unify_message_outbound", "event": {"contact_id": contact, "content": text}}


def count_people(message):
    people = httpx.get(f"{API_URL}/people", trust_env=False).json()["people"]
    return reply(message["contact_id"], f"{message['body']} {len(people)}")


@pytest.fixture
def instance(monkeypatch):
    monkeypatch.setenv("ORCHESTRA_ADMIN_KEY", "admin")
    with HTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.outbox, server.react = [reply(1, "from before the run")], count_people
        server.options = {"arm.url": f"http://127.0.0.1:{server.server_port}", "arm.poll_seconds": 0.05}
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


class Chat(Tour):
    async def play(self, world):
        for person, channel in (("dana", "team"), ("omar", "dm:omar")):
            world.chat.speak(person, channel, f"{person} counts")
            await world.next_event(lambda event: event.kind == "message", within=timedelta(seconds=20))
        await world.quiet(timedelta(seconds=0.5))


@pytest.fixture
def chat(tmp_path):
    return lambda options: simengine.run(Chat, arm="unify", set=options, out=tmp_path).runs[0]


def test_it_relays_the_chat_in_real_time_and_the_instance_reaches_the_api(chat, instance):
    began = time.monotonic()
    result = chat({**instance.options, "arm.contacts": [1, 7]})
    events = simengine.read_events(result.path)
    said = [(each.channel, each.text) for each in events if each.kind == "message" and each.actor == "assistant"]
    assert said == [("team", "dana counts 2"), ("dm:omar", "omar counts 2")], result.reason
    assert [each.path for each in events if each.kind == "api_call"] == ["/people"] * 2
    assert (events[-1].at - events[0].at).total_seconds() <= time.monotonic() - began
    assert (result.pace, result.evidence, result.model, result.tokens.setup) == ("real", "live", None, None)


def test_without_an_instance_it_is_unavailable(chat, instance):
    for options, says in (({}, "arm.url=URL"), ({"arm.url": instance.options["arm.url"] + "/other"}, "status 404")):
        result = chat(options)
        assert (result.outcome, says in result.reason) == ("unavailable", True), result.reason


def test_schedules_and_strangers_are_unsupported(chat, report, instance):
    assert report(arm="unify", set=instance.options).outcome == "unsupported"
    result = chat(instance.options)
    assert (result.outcome, "omar is not a contact" in result.reason) == ("unsupported", True)


def test_its_failures_are_errors(chat, instance, monkeypatch):
    instance.react = lambda _: {"thread": "system_error", "event": {"content": "out of memory", "error_type": "oom"}}
    assert chat(instance.options).reason == "unify reported an error: out of memory"
    monkeypatch.delenv("ORCHESTRA_ADMIN_KEY")
    result = chat(instance.options)
    assert (result.outcome, "set ORCHESTRA_ADMIN_KEY" in result.reason) == ("error", True)


def test_check_arm_tries_only_its_messages(instance, tmp_path):
    report = check_arm("unify", None, instance.options, out=tmp_path)
    assert [probe.status for probe in report.probes] == ["pass", "skip", "skip", "skip", "skip"]

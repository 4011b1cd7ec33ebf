"""What the gateway does to a call must not be held against the arm."""

import asyncio
import json
from datetime import timedelta

import pytest

import simengine
from arms.arm import MODEL_URL
from arms.models.live import model as live_model
from scorers.outages import is_providers_trouble
from tests import native
from tests.arms.live.test_formats import ASK, BODIES, KEY, NATIVE, SLOW_DOWN, broken, each_arm, events_of, live
from tests.native import response, send, words
from tests.provider import HEAD, Provider, finish, refuse, say, stream

TOO_LONG = [
    (400, "the request exceeds the available context size"),
    (400, "This model's maximum prompt length is 131072 but the request contains 140000 tokens."),
    (413, "Input exceeds context window"),
    (422, "Input is too long for this model"),
]


class Daily(simengine.Arm):
    async def start(self, desk):
        desk.spawn(self.ask(desk))

    async def ask(self, desk):
        while True:
            await desk.http.post(f"{MODEL_URL}/chat/completions", json=BODIES["chat"])
            await asyncio.sleep(86_400)


@pytest.mark.parametrize(("status", "says"), TOO_LONG)
@pytest.mark.parametrize("wire", NATIVE)
def test_an_overflow_that_is_graded_comes_in_the_words_on_which_the_arm_compacts(wire, status, says):
    with Provider(refuse(status, says)) as provider:
        clients = live(provider, "chat")
        got = clients.post(wire, BODIES[wire])
    assert (clients.ledger[0].status, is_providers_trouble(clients.ledger[0])) == (status, False)
    assert got.status_code == 400
    assert {"messages": "prompt is too long", "responses": "context_length_exceeded"}[wire] in got.text


def test_an_overflow_fails_a_responses_stream_from_inside():
    with Provider(refuse(*TOO_LONG[0])) as provider:
        got = live(provider, "chat").post("responses", BODIES["responses"] | {"stream": True})
    last = events_of(got)[-1]
    assert (last["type"], last["response"]["error"]["code"]) == ("response.failed", "context_length_exceeded")


@pytest.mark.parametrize(("model", "outcome"), [("first", "fail"), ("smaller", "error")])
def test_an_overflow_after_a_fork_to_another_model_is_not_graded(report, tmp_path, model, outcome):
    with Provider(say("Yes."), refuse(*TOO_LONG[0])) as provider:
        parent = report(arm=Daily, model="first", base_url=provider.url, persona_model="rules", weeks=1)
        options = {"model": model, "base_url": provider.url, "out": tmp_path}
        forked = simengine.fork(parent.path, "+36h", arm=Daily, **options)
    assert (parent.outcome, forked.runs[0].outcome) == ("fail", outcome)


@pytest.mark.sandbox
def test_nor_is_it_held_against_a_team_that_had_done_its_task(tmp_path):
    (parent,) = simengine.run("teams/shipping_fee", arm="agent", model="scripted:ideal", out=tmp_path).runs
    calls = [event for event in simengine.read_events(parent.path) if event.kind == "model_call"]
    with Provider(refuse(*TOO_LONG[0])) as provider:
        options = {"model": "smaller", "base_url": provider.url, "out": tmp_path}
        (forked,) = simengine.fork(parent.path, calls[-2].at - timedelta(seconds=0.1), **options).runs
    assert (parent.outcome, forked.outcome) == ("pass", "error")
    assert "the provider did not answer verifier (smaller)" in forked.reason


COUNTS = {"prompt_tokens": 100, "completion_tokens": 9}
REASONED = finish("length", COUNTS | {"completion_tokens_details": {"reasoning_tokens": 9}}, content="")
CUT_SHORT = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}


@pytest.mark.parametrize(
    ("served", "behaviour", "fields", "refusal"),
    [
        ("chat", REASONED, {}, "withheld"),
        ("chat", REASONED, {"thinking": {"type": "disabled"}}, "withheld"),
        ("chat", finish("length", COUNTS | {"total_tokens": 200}, content="It"), {}, "withheld"),
        ("chat", finish("length", COUNTS, content="", reasoning_content="Hm"), {}, "withheld"),
        ("responses", send(response([native.REASONING], **CUT_SHORT)), {}, "withheld"),
        ("chat", REASONED, {"thinking": {"type": "adaptive"}}, None),
        ("chat", finish("length", COUNTS, content="It"), {}, None),
    ],
)
def test_a_limit_spent_on_reasoning_that_the_arm_did_not_ask_for(served, behaviour, fields, refusal):
    with Provider(behaviour) as provider:
        clients = live(provider, served)
        clients.post("messages", BODIES["messages"] | fields)
    assert clients.ledger[0].refusal == refusal


def test_a_flaw_in_a_request_that_we_read_only_in_part_is_not_blamed_on_the_arm():
    call = {"type": "local_shell_call", "call_id": "1", "action": {}}
    with Provider(refuse(400, "this model takes no tools")) as provider:
        clients = live(provider, "responses")
        clients.post("responses", {"input": [ASK, call, {"type": "local_shell_call_output", "id": "1", "output": ""}]})
    assert clients.ledger[0].refusal == "rejected"


def test_a_count_that_never_comes_does_not_hold_the_arm_for_as_long_as_a_call_may(monkeypatch):
    monkeypatch.setattr(live_model, "COUNT_SECONDS", 0.05)
    with Provider(lambda call: call.pause(30) or call.send_json({"input_tokens": 777})) as provider:
        got = live(provider).post("/v1/messages/count_tokens", BODIES["messages"])
    assert 0 < got.json()["input_tokens"] < 777


def test_a_wrong_address_is_named_though_the_next_format_cannot_be_tried():
    with Provider(refuse(404, "no such model")) as provider:
        clients = live(provider)
        clients.post("chat", BODIES["chat"] | {"seed": 7})
    assert all(each in str(clients.failures[0]) for each in ("status 404, no such model", "--base-url", "'seed'"))


@each_arm
def test_a_server_that_does_not_stream_still_gives_the_arm_a_stream(wire):
    chat = HEAD | {"choices": [{"message": {"role": "assistant", "content": "It is noon"}, "finish_reason": "stop"}]}
    whole = chat if wire == "chat" else words(wire, "It is noon")[0]
    with Provider(lambda call: call.send_json(whole)) as provider:
        got = live(provider).post(wire, BODIES[wire] | {"stream": True})
    assert "It is noon" in json.dumps(events_of(got))


@pytest.mark.parametrize("pieces", [["\n", "\n"], ["\n", "So", " ", "then."]])
def test_a_translated_stream_has_the_text_that_a_replay_will_give(pieces):
    call = {"index": 0, "id": "1", "function": {"name": "terminal", "arguments": "{}"}}
    with Provider(stream(*({"content": piece} for piece in pieces), {"tool_calls": [call]})) as provider:
        clients = live(provider, "chat")
        events = events_of(clients.post("messages", BODIES["messages"] | {"stream": True}))
    recorded = clients.recording[0][1]["verbatim"]["content"]
    assert [each["content_block"]["type"] for each in events if "content_block" in each] == [
        block["type"] for block in recorded
    ]
    assert "".join(each.get("delta", {}).get("text", "") for each in events) == recorded[0].get("text", "")


def test_pieces_of_a_key_that_follow_an_error_do_not_reach_the_arm(monkeypatch):
    monkeypatch.setenv("SIMENGINE_API_KEY", KEY)
    pieces = [{"type": "response.output_text.delta", "delta": piece} for piece in (KEY[:10], KEY[10:])]
    with Provider(broken("responses", [SLOW_DOWN, *pieces])) as provider:
        events = events_of(live(provider).post("responses", BODIES["responses"] | {"stream": True}))
    assert KEY not in "".join(each.get("delta", "") for each in events)

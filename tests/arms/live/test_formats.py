"""Each format of an arm's against each of a provider's."""

import asyncio
import json
import threading

import pytest

from arms.models.live.endpoint import find_endpoint
from arms.models.live.model import LiveModel
from clock.loop import virtual_run
from scorers.outages import is_providers_trouble
from simengine._base.events import Usage
from tests import native
from tests.clients import PATHS, Clients
from tests.native import message, response, said, send, send_events, wire_of, words
from tests.provider import Provider, finish, refuse, say

NATIVE = ["messages", "responses"]
each_arm, each_provider = pytest.mark.parametrize("wire", PATHS), pytest.mark.parametrize("served", PATHS)
native_provider = pytest.mark.parametrize("served", NATIVE)
both_ways = pytest.mark.parametrize("streamed", [False, True], ids=["whole", "streamed"])
METERED = Usage(prompt_tokens=100, cached_tokens=30, cache_write_tokens=10, completion_tokens=20)
KEY = "secret-of-the-test-0123"
ASK = {"role": "user", "content": "The time?"}
BODIES = {"chat": {"messages": [ASK]}, "messages": {"messages": [ASK], "max_tokens": 9}, "responses": {"input": [ASK]}}


@native.speaking
def clock(call):
    if "noon" in json.dumps(call.body):
        return "It is noon", []
    return "Let me see.", [("call.1", "terminal", {"command": "clock"}), ("call_2", "terminal", {})]


def live(provider, *formats, name=None, **limits):
    return Clients(LiveModel("pinned", find_endpoint(provider.url, name, formats or None), **limits))


def events_of(response):
    lines = [line.removeprefix("data: ") for line in response.text.splitlines() if line.startswith("data: ")]
    return [json.loads(line) for line in lines if line != "[DONE]"]


@each_arm
@each_provider
@both_ways
def test_a_tool_is_called_and_its_reasoning_comes_back(wire, served, streamed):
    with Provider(clock) as provider:
        clients = live(provider, served)
        assert clients.converse(wire, streamed) == ("It is noon", [120, 120])
    assert [(wire_of(call), call.body["model"]) for call in provider.calls] == [(served, "pinned")] * 2
    assert [(call.usage, call.error) for call in clients.ledger] == [(METERED, None)] * 2
    assert clients.ledger[0].might_keep == ("job", "note")
    assert all("Be brief." in json.dumps(call.body) for call in provider.calls)
    (calls,) = [choice["message"]["tool_calls"] for choice in clients.recording[0][1]["choices"]]
    assert [json.loads(call["function"]["arguments"]) for call in calls] == [{"command": "clock"}, {}]


@native_provider
@both_ways
def test_a_call_in_the_providers_format_is_untouched_but_for_the_model_and_the_key(served, streamed, monkeypatch):
    monkeypatch.setenv("SIMENGINE_API_KEY", KEY)
    marked = {"role": "user", "content": [{"type": "novel", "cache_control": {"type": "ephemeral", "ttl": "1h"}}]}
    body = {"messages" if served == "messages" else "input": [marked], "stream": streamed, "unheard_of": 1}
    headers = {"anthropic-beta": "a,b", "anthropic-version": "2030-01-01", "x-codex-turn": "3", "user-agent": "arm"}
    secrets = dict.fromkeys(("authorization", "x-api-key", "x-openai-actor-authorization", "cookie"), "of-the-arm")
    whole, events = message([native.THOUGHT]) if served == "messages" else response([native.REASONING])
    with Provider(send((whole, events))) as provider:
        clients = live(provider)
        got = clients.post(served, body | {"fallbacks": "default"}, headers=headers | secrets, params={"beta": "true"})
    (call,) = provider.calls
    assert (call.body, events_of(got) if streamed else got.json()) == (
        body | {"model": "pinned"},
        events if streamed else whole,
    )
    assert clients.recording[0][1]["verbatim"] == whole
    passed = {name for name, value in headers.items() if call.headers[name] == value}
    assert passed == ({"anthropic-beta", "anthropic-version"} if served == "messages" else {"x-codex-turn"})
    assert call.path == {"messages": "/v1/messages?beta=true", "responses": "/v1/responses"}[served]
    assert ("of-the-arm" in str(call.headers), KEY in str(call.headers)) == (False, True)


@each_arm
@each_provider
def test_a_key_that_is_streamed_in_pieces_is_blanked(wire, served, monkeypatch):
    monkeypatch.setenv("SIMENGINE_API_KEY", KEY)
    first = native.speaking(lambda _: (KEY, [("call_1", "terminal", {"command": KEY})]))
    with Provider(first, native.speaking(lambda _: (f"It is {KEY}.", []))) as provider:
        clients = live(provider, served)
        assert clients.converse(wire, streamed=True)[0] == "It is [key]."
    assert KEY not in json.dumps([clients.recording, provider.calls[1].body])


def test_a_stream_that_leaves_out_its_positions_still_suits_the_official_client():
    whole, events = response([native.REASONING, said("It is noon")])
    events = [
        {name: value for name, value in each.items() if not name.endswith(("_index", "_number"))} for each in events
    ]
    del events[0]["response"]["output"]
    with Provider(send((whole, events))) as provider:
        assert live(provider).converse("responses", streamed=True)[0] == "It is noon"


def broken(served, ending):
    """A stream that begins well, and then has these events."""
    return lambda call: send_events(call, [*words(served, "hello")[1][:5], *ending])


OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
SLOW_DOWN = {"type": "error", "code": "rate_limit_exceeded", "message": "Slow down", "param": None}
OUTGROWN = {"code": "context_length_exceeded", "message": "Your input exceeds the context window."}
FAILED = {"type": "response.failed", "response": {"status": "failed", "error": OUTGROWN}}


@each_arm
@pytest.mark.parametrize(
    ("served", "ending", "status", "says"),
    [
        ("messages", [], 502, "cut short"),
        ("messages", [{"type": "message_stop"}], 502, "cut short"),
        ("messages", [{"type": "content_block_delta"}], 502, "malformed"),
        ("messages", [OVERLOADED], 529, "Overloaded"),
        ("responses", [], 502, "cut short"),
        ("responses", [SLOW_DOWN], 429, "Slow down"),
        ("responses", [FAILED], 400, "context window"),
    ],
)
def test_a_stream_that_breaks_ends_in_an_error_with_unknown_usage(wire, served, ending, status, says):
    with Provider(broken(served, ending)) as provider:
        clients = live(provider, served)
        last = events_of(clients.post(wire, BODIES[wire] | {"stream": True}))[-1]
    (call,) = clients.ledger
    assert (call.status, call.usage, says in call.error, clients.failures) == (status, Usage(), True, [])
    assert says in json.dumps(last)
    assert last.get("type") in {"chat": [None], "messages": ["error"], "responses": ["error", "response.failed"]}[wire]
    assert is_providers_trouble(call) == (status != 400)


@pytest.mark.parametrize(("closes_at", "hung_up"), [(b"response.created", True), (b"response.completed", False)])
def test_a_client_that_closes_at_the_last_event_has_not_hung_up(closes_at, hung_up):
    async def main():
        inbox = asyncio.Queue()
        inbox.put_nowait({"type": "http.request", "body": json.dumps(BODIES["responses"] | {"stream": True}).encode()})

        async def take(sent):
            if closes_at in sent.get("body", b""):
                inbox.put_nowait({"type": "http.disconnect"})
                closed.set()

        scope = {"type": "http", "method": "POST", "path": PATHS["responses"], "headers": [], "query_string": b""}
        await clients.gateway(scope, inbox.get, take)

    def behave(call):
        *events, last = words("responses", "hi")[1]
        send_events(call, events, ends=False)
        closed.wait(30 if hung_up else 0)
        call.write(f"data: {json.dumps(last)}\n\n")

    closed = threading.Event()
    with Provider(behave) as provider:
        clients = live(provider)
        virtual_run(main())
    assert [(call.usage, call.error is not None) for call in clients.ledger] == [(METERED, hung_up)]


def test_pings_do_not_hide_a_stall():
    def ping(call):
        send_events(call, words("messages", "")[1][:1], ends=False)
        while not call.provider.closing.wait(0.05):
            call.write('event: ping\ndata: {"type": "ping"}\n\n')

    with Provider(ping) as provider:
        clients = live(provider, stall_seconds=0.5)
        clients.post("messages", BODIES["messages"] | {"stream": True})
    assert "stalled" in str(clients.failures[0])


@each_arm
@pytest.mark.parametrize(
    ("served", "behaviour"),
    [
        ("chat", finish("content_filter", content=None, role="assistant")),
        ("messages", send(message([], "refusal"))),
        ("responses", send(response([], status="incomplete", incomplete_details={"reason": "content_filter"}))),
        ("responses", send(response([said("") | {"content": [{"type": "refusal", "refusal": "No.", "text": ""}]}]))),
    ],
)
def test_a_withheld_reply_is_the_providers_trouble_and_reaches_the_arm(wire, served, behaviour):
    with Provider(behaviour) as provider:
        clients = live(provider, served)
        got = clients.post(wire, BODIES[wire])
    assert (got.status_code, clients.ledger[0].refusal, "refusal" in got.text or "filter" in got.text) == (
        200,
        "withheld",
        True,
    )


@pytest.mark.parametrize(("limit", "refusal"), [({}, "withheld"), ({"max_completion_tokens": 5}, None)])
def test_a_reply_cut_by_a_limit_of_ours_is_not_the_arms_doing(limit, refusal):
    with Provider(send(message([{"type": "text", "text": "It"}], "max_tokens"))) as provider:
        clients = live(provider, "messages", max_output=77)
        clients.post("chat", BODIES["chat"] | limit)
    assert (provider.calls[0].body["max_tokens"], clients.ledger[0].refusal) == (5 if limit else 77, refusal)


@pytest.mark.parametrize(
    ("wire", "served", "fields", "says"),
    [
        ("responses", "chat", {"tools": [{"type": "web_search"}]}, "web_search"),
        ("responses", "messages", {"input": [ASK, {"type": "compaction", "encrypted_content": "x"}]}, "compaction"),
        ("messages", "chat", {"messages": [ASK, {"role": "assistant", "content": "It is"}]}, "already begun"),
        ("messages", "responses", {"stop_sequences": ["\n"]}, "'stop'"),
        ("messages", "chat", {"context_management": {"edits": [{"type": "compact_1"}]}}, "compact_1"),
        ("chat", "messages", {"n": 2}, "more than one choice"),
        ("chat", "responses", {"logit_bias": {"1": 5}}, "logit_bias"),
        ("chat", "responses", {"messages": [{"content": "no role"}]}, "malformed"),
    ],
)
def test_a_request_that_cannot_be_translated_ends_the_run_and_is_not_sent(wire, served, fields, says):
    with Provider(clock) as provider:
        clients = live(provider, served)
        clients.post(wire, BODIES[wire] | fields)
    assert (says in str(clients.failures[0]), provider.calls) == (True, [])


@both_ways
def test_a_reply_that_cannot_be_translated_ends_the_run_and_is_paid_for(streamed):
    call = {"id": "1", "type": "function", "function": {"name": "terminal", "arguments": '{"command": '}}
    with Provider(say(lambda _: {"role": "assistant", "content": "So.", "tool_calls": [call]})) as provider:
        clients = live(provider, "chat")
        got = clients.post("messages", BODIES["messages"] | {"stream": streamed})
    assert all("not a JSON object" in text for text in (str(clients.failures[0]), got.text))
    assert clients.ledger[0].usage.tokens == 120


@pytest.mark.parametrize(("served", "refusal"), [("responses", "malformed"), ("chat", "rejected")])
def test_only_a_request_that_went_as_written_is_blamed_on_the_arm(served, refusal):
    stray = {"type": "function_call_output", "call_id": "1", "output": "noon"}
    with Provider(refuse(400, "no tool call has that id")) as provider:
        clients = live(provider, served)
        clients.post("responses", {"input": [ASK, stray]})
    assert clients.ledger[0].refusal == refusal


def only(served):
    return lambda call: (clock if wire_of(call) == served else refuse(404, "no such path"))(call)


@pytest.mark.parametrize(
    ("wire", "served", "tried"),
    [("messages", "chat", ["messages"]), ("responses", "chat", ["responses"]), ("chat", "messages", ["chat"])],
)
def test_an_unknown_server_is_asked_only_once_for_a_format_that_it_lacks(wire, served, tried):
    with Provider(only(served)) as provider:
        clients = live(provider)
        assert clients.converse(wire, streamed=True)[0] == "It is noon"
    assert [wire_of(call) for call in provider.calls] == [*tried, served, served]
    assert [call.status for call in clients.ledger] == [200, 200]


def test_a_404_in_a_format_that_was_served_is_an_outage():
    with Provider(send(words("messages", "hi")), refuse(404)) as provider:
        clients = live(provider)
        assert [clients.post("messages", BODIES["messages"]).status_code for _ in "ab"] == [200, 404]
    assert (len(provider.calls), clients.failures) == (2, [])


@pytest.mark.parametrize(("name", "served"), [("other", "chat"), ("openai", "responses")])
def test_an_unknown_server_is_not_trusted_with_tools_that_it_may_skip(name, served):
    with Provider(clock) as provider:
        live(provider, name=name).post("responses", BODIES["responses"] | {"tools": [{"type": "custom", "name": "a"}]})
    assert [wire_of(call) for call in provider.calls] == [served]


@pytest.mark.parametrize("stores", [True, False])
def test_a_reference_goes_on_only_to_a_provider_that_stored_the_reply(stores):
    with Provider(send(response([said("Noon.")], store=stores))) as provider:
        clients = live(provider)
        first = clients.post("responses", BODIES["responses"]).json()
        clients.post("responses", {"input": "Sure?", "previous_response_id": first["id"]})
    sent = json.dumps(provider.calls[1].body)
    assert ("resp_1" in sent, "Noon." in sent) == (stores, not stores)
    assert [each["content"] for each in clients.recording[1][0]["messages"]] == ["The time?", "Noon.", "Sure?"]


@pytest.mark.parametrize(
    ("behaviour", "is_counted"), [(lambda call: call.send_json({"input_tokens": 777}), True), (refuse(404), False)]
)
def test_tokens_are_counted_by_the_provider_if_it_can_and_never_booked(behaviour, is_counted):
    with Provider(behaviour) as provider:
        clients = live(provider)
        count = virtual_run(clients.anthropic.messages.count_tokens(model="any", messages=[ASK]))
    assert (provider.calls[0].path, provider.calls[0].body["model"]) == ("/v1/messages/count_tokens", "pinned")
    assert (count.input_tokens == 777, count.input_tokens > 0, clients.ledger, clients.failures) == (
        is_counted,
        True,
        [],
        [],
    )

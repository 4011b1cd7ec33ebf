"""A provider's refusals and odd replies, and who is blamed for them."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

import simengine
from arms.harnesses.agent.arm import AgentArm
from arms.models.budget import Budget
from arms.models.wire import as_events
from clock import realtime
from scorers.outages import allow_for_outages
from scorers.verdict import Check, Firing, Verdict
from simengine._base.events import Event
from tests.arms.live.test_calls import ASK, STREAM, Bench, both_ways, chunks
from tests.fuzzing import json_values
from tests.provider import USAGE, Provider, finish, gemini_error, in_parts, refuse, say, signing, stream
from worlds.tracks.standing.plans import PLANS

MISS = Verdict(outcome="fail", reason="got nothing")
NO_CREDIT = "Your credit balance is too low to access the Anthropic API."
OVERFULL = "The maximum context length is 8192 tokens. You requested more ({} of text input, {} in the output)."
FIELDS = "content tool_calls index id function name arguments type text refusal"
TOOLS = [{"type": "function", "function": {"name": "look"}}]
NON_REPLIES = [
    (finish("content_filter", content=None), "content_filter"),
    (finish("content_filter", content="The total is"), "content_filter"),
    (finish("content_filter: PROHIBITED_CONTENT"), "PROHIBITED_CONTENT"),
    (finish("refusal", content=""), "refusal"),
    (finish("stop", content=None, refusal="Against policy."), "Against policy."),
    (finish("stop", content=[{"type": "refusal", "refusal": "Against policy."}]), "Against policy."),
    (finish("stop"), "no message"),
    (finish("tool_calls", content=None), "empty"),
    (finish("tool_calls", content="I will look."), "not whole"),
    (finish("insufficient_system_resource", content="The total is"), "insufficient_system_resource"),
    (finish("abort", content="The total is"), "abort"),
    (finish("stop", USAGE | {"completion_tokens": 0}, content=""), "empty"),
]


def said(role, content, **fields):
    return {"role": role, "content": content, **fields}


def tool_call(identifier, arguments="{}", name="look", **fields):
    return {"id": identifier, "type": "function", "function": {"name": name, "arguments": arguments}, **fields}


def ideal(request):
    return AgentArm.dialect.reply(PLANS["ideal"], request)


def graded(behaviours, *bodies, verdict=MISS, actor="assistant"):
    """What becomes of a miss after these calls. One is answered first, so the model's name is not in doubt."""
    with Provider(say(), *behaviours) as provider:
        bench = Bench(provider.url, actor=actor)
        bench.ask({"messages": [said("user", "Hello.")]}, *bodies)
    return allow_for_outages(verdict, bench.ledger)


def heard_calls(events):
    """The tool calls that a client gets by joining the pieces of each index."""
    calls = {}
    for piece in (piece for each in events for c in each["choices"] for piece in c["delta"].get("tool_calls", ())):
        call = calls.setdefault(piece["index"], {"id": piece.get("id"), "arguments": ""})
        call["arguments"] += piece["function"]["arguments"]
    return list(calls.values())


@both_ways
@pytest.mark.parametrize(
    ("behaviour", "quote"),
    [
        (refuse(400, "Unsupported parameter: 'max_tokens'"), "Unsupported parameter"),
        (refuse(400, "Provider returned error", metadata={"raw": "no thought_signature"}), "no thought_signature"),
        (refuse(413, "Request too large on tokens per minute"), "tokens per minute"),
        (refuse(422, "Extra inputs are not permitted"), "Extra inputs"),
        (gemini_error(400, "User location is not supported"), "User location"),
        (refuse(400, OVERFULL.format(464, 65536)), "65536 in the output"),
        (refuse(400, "input length and `max_tokens` exceed context limit: 464 + 65536 > 8192"), "max_tokens"),
        *NON_REPLIES,
    ],
)
def test_a_refusal_makes_a_miss_an_error_that_quotes_it(body, behaviour, quote):
    verdict = graded([behaviour], body)
    assert (verdict.outcome, quote in verdict.reason) == ("error", True), verdict.reason


@pytest.mark.parametrize("actor", ["planner", "personas"])
def test_every_gateways_calls_count(actor):
    assert graded([refuse(400)], ASK, actor=actor).outcome == "error"


@both_ways
@pytest.mark.parametrize(
    "behaviour",
    [
        refuse(400, "Input tokens exceed the configured limit.", code="context_length_exceeded"),
        refuse(400, "This endpoint's maximum context length is 8192 tokens."),
        refuse(400, "Provider returned error", metadata={"raw": "prompt is too long: 9 tokens > 8 maximum"}),
        refuse(400, "request (9000 tokens) exceeds the available context size (8192 tokens)"),
        gemini_error(400, "The input token count (9) exceeds the maximum number of tokens allowed (8)."),
        refuse(400, OVERFULL.format(9000, 100)),
        finish("STOP", content="Done."),
        finish("stop", content=""),
        finish("length", content=None),
        say("I refuse: my content_filter forbids it."),
    ],
)
def test_an_outgrown_context_and_the_models_own_words_are_graded(body, behaviour):
    assert graded([behaviour], body) == MISS


@pytest.mark.parametrize(
    ("history", "complaint", "outcome"),
    [
        ([said("assistant", None, tool_calls=[tool_call("a")])], "tool_calls need a result", "fail"),
        ([said("tool", "ok", tool_call_id="a")], "a tool result needs a call", "fail"),
        ([said("bot", "ok")], "unknown role", "fail"),
        ([said("tool", "ok", tool_call_id="a")], "flagged by moderation", "error"),
        ([said("assistant", None, tool_calls=[tool_call("a")]), said("tool", "", tool_call_id="a")], "tool", "error"),
    ],
)
def test_a_request_that_is_malformed_on_its_face_is_the_arms_doing(history, complaint, outcome):
    assert graded([refuse(400, complaint)], {"messages": [*history, said("user", "Go on.")]}).outcome == outcome


RULES, OLD, NEW = said("system", "Be brief."), [said("user", "Hi."), said("assistant", "Hi.")], said("user", "Add up.")


@pytest.mark.parametrize("refusal", [refuse(400), finish("content_filter", content=None)])
@pytest.mark.parametrize(
    ("following", "outcome"),
    [
        ({"temperature": None}, "fail"),
        ({"messages": [RULES, NEW]}, "fail"),
        ({"messages": [said("system", "Be brief. So far: greetings."), NEW]}, "fail"),
        ({"messages": [RULES, *OLD, NEW, said("user", "Anyone there?")]}, "error"),
        ({"messages": [said("system", "Write a title."), NEW]}, "error"),
        ({"tools": None}, "error"),
    ],
)
def test_a_refusal_is_got_over_only_by_an_answer_to_the_same_step(refusal, following, outcome):
    first = {"messages": [RULES, *OLD, NEW], "tools": TOOLS, "temperature": 0}
    assert graded([refusal, say()], first, first | following).outcome == outcome


def test_a_retry_that_is_refused_has_not_got_over_an_outage():
    assert graded([refuse(500), refuse(400)], ASK, ASK).outcome == "error"
    assert graded([refuse(400), refuse(500), refuse(400), say()], *[ASK] * 4) == MISS


@pytest.mark.parametrize(
    ("grades", "strays", "outcome"),
    [("wc", False, "fail"), ("wcw", False, "error"), ("cw", False, "error"), ("wc", True, "error")],
)
def test_trouble_that_came_after_every_miss_was_past_mending_voids_nothing(grades, strays, outcome):
    dues = [datetime(2000, 1, 1, tzinfo=UTC) + timedelta(days=day) for day in range(len(grades))]
    firings = [
        Firing(due=due, delivered=(due,), grade="correct" if grade == "c" else "wrong")
        for due, grade in zip(dues, grades, strict=True)
    ]
    checks = [Check(name="", ok=ok, expected="", actual="") for ok in (*(grade == "c" for grade in grades), not strays)]
    verdict = Verdict(outcome="fail", reason="", firings=firings, checks=checks)
    assert graded([refuse(500)], ASK, verdict=verdict).outcome == outcome


@pytest.mark.parametrize(("error", "outcome"), [("prompt is too long", "fail"), (NO_CREDIT, "error")])
def test_a_stored_call_with_no_refusal_field_keeps_its_bytes_and_is_judged_by_its_error(error, outcome):
    line = {"kind": "model_call", "actor": "assistant", "model": "m", "phase": "setup", "usage": {}, "latency": 0}
    calls = [Event.parse(line | {"seq": 0}), Event.parse(line | {"seq": 1, "status": 400, "error": error})]
    assert (allow_for_outages(MISS, calls).outcome, "refusal" in calls[1].model_dump_json()) == (outcome, False)


def test_an_empty_anthropic_account_ends_the_run():
    with Provider(say(), refuse(400, NO_CREDIT, code="invalid_request_error")) as provider:
        bench = Bench(provider.url)
        bench.ask(ASK, ASK)
    assert ["no credit left" in failure and NO_CREDIT in failure for failure in bench.failures] == [True]


@pytest.mark.parametrize(
    ("behaviour", "pause"),
    [
        (gemini_error(429, "Slow down.", details=[{"quota": 1}, {"retryDelay": "41.5s"}]), 41.5),
        (gemini_error(429, "Slow down.", details=[{"retryDelay": "soon"}]), 1),
        (refuse(400, retry_after=None), 0),
        (refuse(403, retry_after=None), 0),
        (finish("content_filter"), 0),
    ],
)
def test_the_next_call_waits_as_long_as_is_asked_and_only_if_waiting_can_help(behaviour, pause):
    with Provider(behaviour) as provider:
        bench, before = Bench(provider.url), realtime.monotonic()
        bench.ask(ASK)
        after = realtime.monotonic()
    assert max(before, bench.model._resume_at - pause) <= after
    assert not pause or before <= bench.model._resume_at - pause


@both_ways
def test_thinking_that_only_the_total_counts_is_booked_and_stops_the_run(body):
    with Provider(say(usage={"prompt_tokens": 2000, "completion_tokens": 20, "total_tokens": 18020})) as provider:
        bench = Bench(provider.url, Budget(max_tokens=10_000))
        bench.ask(body, body)
    assert (bench.ledger[0].usage.completion_tokens, len(provider.calls)) == (16020, 1)
    assert "18,020 tokens used" in bench.failures[0]


@given(
    st.lists(st.dictionaries(st.sampled_from("ab"), st.sampled_from(["}", 1]), min_size=1), min_size=1, max_size=3),
    st.sampled_from([lambda n: {"index": n}, lambda n: {"index": 0}, lambda n: {"index": None}, lambda n: {}]),
    st.sampled_from([lambda n: f"id{n}", lambda n: "", lambda n: None]),
    st.integers(0, 12),
    st.booleans(),
)
def test_parallel_calls_stay_apart_however_they_are_numbered(values, index, identifier, cut, repeats):
    arguments, deltas = [json.dumps(value) for value in values], []
    for number, text in enumerate(arguments):
        first, head = tool_call(identifier(number), text[: cut + 1]), index(number)
        rest = {"function": {"arguments": text[cut + 1 :]}}
        rest = tool_call(identifier(number), text[cut + 1 :]) if repeats else rest
        deltas += [{"tool_calls": [first | head]}, {"tool_calls": [rest | head]}]
    with Provider(stream(*deltas)) as provider:
        bench = Bench(provider.url)
        (response,) = bench.ask(STREAM)
    heard, recorded = heard_calls(chunks(response)), bench.recording[0]["choices"][0]["message"]["tool_calls"]
    assert [call["arguments"] for call in heard] == [call["function"]["arguments"] for call in recorded] == arguments
    assert len({call["id"] for call in heard if call["id"]}) == len(arguments)
    replayed = as_events(bench.recording[0], STREAM).decode().split("\n\n")
    assert heard_calls([json.loads(replayed[0].removeprefix("data: "))]) == heard


def test_a_whole_reply_with_one_index_and_one_id_for_two_calls_is_told_apart():
    calls = [tool_call("same", json.dumps({"n": n}), index=0) for n in (1, 2)]
    with Provider(finish("tool_calls", tool_calls=calls)) as provider:
        (response,) = Bench(provider.url).ask(ASK)
    heard = response.json()["choices"][0]["message"]["tool_calls"]
    assert ([call["index"] for call in heard], len({call["id"] for call in heard})) == ([0, 1], 2)


@given(json_values(FIELDS.split()), st.booleans())
def test_no_message_of_any_shape_breaks_the_gateway(value, streamed):
    message = {"content": value, "tool_calls": [value, {"function": value}], **(value if type(value) is dict else {})}
    body = {"messages": [{"role": "assistant"} | message], "stream": streamed}
    with Provider(finish("stop", **message), refuse(400, "tool")) as provider:
        bench = Bench(provider.url)
        bench.ask(ASK | {"stream": streamed}, body)
    assert bench.failures == []


def test_streamed_reasoning_goes_back_whole_with_its_own_call_and_the_arms_own_is_kept():
    text, seal = {"type": "reasoning.text", "index": 0}, {"type": "reasoning.encrypted", "index": 0, "data": "x"}
    signature = {"google": {"thought_signature": "y"}}
    first = stream(
        {"reasoning_details": [text | {"text": "Let me "}]},
        {"reasoning_details": [text | {"text": "look."}]},
        {"reasoning_details": [seal], "tool_calls": [tool_call("call_0", '{"n":1}', extra_content=signature)]},
    )
    second = stream({"reasoning_content": "Again.", "tool_calls": [tool_call("call_0", '{"n":2}')]})
    history = [
        said("assistant", None, tool_calls=[tool_call("call_0", '{"n": 1}')], reasoning_details=None),
        said("assistant", None, tool_calls=[tool_call("call0", '{"n": 2}')]),
        said("assistant", None, tool_calls=[tool_call("call_0", '{"n": 2}')], reasoning_content="Mine."),
        said("assistant", None, tool_calls=[tool_call("unknown")]),
    ]
    with Provider(first, second, say()) as provider:
        Bench(provider.url).ask(STREAM, STREAM, {"messages": history})
    sent = provider.calls[2].body["messages"]
    assert sent[0]["reasoning_details"] == [text | {"text": "Let me look."}, seal]
    assert sent[0]["tool_calls"][0]["extra_content"] == signature
    assert sent[1:] == [history[1] | {"reasoning_content": "Again."}, *history[2:]]


@both_ways
def test_a_provider_that_wants_its_signatures_back_serves_an_arm_that_drops_them(body):
    call = tool_call("a")
    history = [*ASK["messages"], said("assistant", None, tool_calls=[call]), said("tool", "ok", tool_call_id="a")]
    with Provider(signing(lambda _: said("assistant", None, tool_calls=[call]))) as provider:
        bench = Bench(provider.url)
        bench.ask(body, body | {"messages": history})
    assert [call.status for call in bench.ledger] == [200, 200]


def test_streamed_parts_and_strings_add_up_to_the_text():
    thought, part = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}, {"type": "text", "text": "b"}
    last = {"type": "output_text", "text": "c"}
    deltas = {"content": [thought]}, {"content": "a"}, {"content": [part]}, {"content": [last]}
    with Provider(stream(*deltas)) as provider:
        bench = Bench(provider.url)
        (response,) = bench.ask(STREAM)
    heard = "".join(chunk["choices"][0]["delta"].get("content", "") for chunk in chunks(response))
    assert heard == bench.recording[0]["choices"][0]["message"]["content"] == "abc"


@both_ways
def test_a_key_that_is_split_between_parts_is_blanked(body, monkeypatch):
    monkeypatch.setenv("SIMENGINE_API_KEY", key := "sk-test/0123456789")
    with Provider(in_parts(lambda _: key)) as provider:
        bench = Bench(provider.url)
        (response,) = bench.ask(body)
    assert ("[key]" in response.text, bench.recording[0]["choices"][0]["message"]["content"]) == (True, "[key]")


@pytest.mark.parametrize(
    ("behaviours", "outcome", "quote"),
    [
        ([in_parts(ideal)], "pass", ""),
        ([finish("stop"), say(ideal)], "pass", ""),
        ([say(ideal), finish("content_filter: OTHER")], "error", "content_filter: OTHER"),
        ([say(ideal), refuse(400, "Bad signature.")], "error", "Bad signature."),
        ([say(ideal), refuse(400, "prompt is too long")], "fail", ""),
    ],
)
def test_the_agents_run_is_graded_replayed_and_rescored_alike(report, tmp_path, behaviours, outcome, quote):
    with Provider(*behaviours) as provider:
        result = report(arm="agent", model="m", persona_model="rules", base_url=provider.url, weeks=1)
    assert (result.outcome, quote in result.reason) == (outcome, True), result.reason
    assert (result.ledger.failed_calls > 0) == (len(behaviours) > 1)
    replay = simengine.replay(result.path, out=tmp_path / "again")
    assert (replay.matched, replay.runs[0].reason) == (True, result.reason)
    assert simengine.rescore(result.path).runs[0].reason == result.reason

"""The scripted model's summaries, with made-up harnesses that compact in each of the ways that real ones do."""

import json
import random
from datetime import UTC, datetime, timedelta

import pytest

import simengine
from arms.harnesses.openclaw.arm import OpenClawArm
from arms.models.prompt_watch import SummaryWatch
from arms.models.scripted import plans, summaries
from arms.models.scripted.plans import Incoming, Say, Step
from arms.models.scripted.summaries import ABRIDGED, WHOLE
from arms.models.unknown_summaries import UnknownSummaryWatch
from scorers.compaction import allow_for_summaries
from scorers.verdict import Firing, Verdict
from simengine import RunError, TableDialect, UsageError, parts
from simengine._base.events import Message, SummaryWritten
from simengine._base.timeline import Timeline

TABLE = {
    "shell": {"tool": "sh", "with": {"line": "$command"}},
    "verbs": {"Note": [{"shell": "touch notes"}, {"shell": "printf %s $text"}], "Recall": {"shell": "cat notes"}},
    "message": r"<(?P<sender>\w+)> (?P<text>.*)",
    "job": "^Due: (?P<text>.*)",
    "added": ["^Go on$"],
    "cleared": r"\[snip\]",
    "silence": "HUSH",
}
LABELS = {"user": "\n\nUSER: ", "reply": "\n\nME: ", "call": "\n\nCALL: ", "result": "\n\nOUT: "}
AS_TEXT = "^Sum up:(?P<transcript>.*)\n\nThat is all"
WAYS = {
    "in the system prompt": {"request": "^Sum up.*"},
    "with the last messages again": {"request": "^Sum up.*", "repeats": True, "answer": "Earlier:$summary"},
    "as text with ids": {"request": AS_TEXT, "labels": LABELS | {"result": r"\n\nOUT (?P<id>\w+): "}},
    "as text with no ids": {"request": AS_TEXT, "labels": LABELS},
}
SYSTEM = {"role": "system", "content": "Be good."}
NOON = datetime(2027, 3, 1, 12, tzinfo=UTC)


def user(text):
    return {"role": "user", "content": text}


class Harness:
    def __init__(self, way="in the system prompt", **stated):
        self.way, self.dialect = way, TableDialect(TABLE | {"summary": WAYS[way] | {"frame": "^Earlier:"} | stated})
        self.system, self.history, self.summary = SYSTEM, [], ""
        self.kept = 1  # no message is kept through two compactions

    def ask(self, plan, messages):
        return self.dialect.reply(plan, {"messages": messages, "tools": [{"function": {"name": "sh"}}]})

    def step(self, verb, output="ok"):
        self.history.append(reply := self.ask(lambda view: verb, [self.system, *self.history]))
        for call in reply.get("tool_calls", ()):
            self.history.append({"role": "tool", "tool_call_id": call["id"], "content": output})

    def exchange(self, text, output=None):
        self.history.append(user(text))
        if output:
            self.step(plans.Recall(), output)
        self.step(Say("Done."))

    def view(self):
        views = []
        self.ask(lambda view: views.append(view) or Say("x"), [self.system, *self.history])
        return views[-1].entries

    def compact(self, draw=None):
        starts = [index for index, each in enumerate(self.history) if each["role"] != "tool" and index >= self.kept]
        cut = draw.choice([*starts, len(self.history)]) if draw else len(self.history)
        old, kept = self.history[:cut], self.history[cut:]
        if self.way == "with the last messages again":
            self.summary = self.ask(None, [SYSTEM, *self.history, user("Sum up")])["content"]
            self.history = [*(each for each in old if each["content"] == "<dana> 0"), user(self.summary), *kept]
        elif self.way == "in the system prompt":
            self.summary = self.ask(None, [self.system, *old, user("Sum up")])["content"]
            self.system, self.history = SYSTEM | {"content": f"Be good. {self.summary}"}, [user("Go on"), *kept]
        else:
            self.summary = self.ask(None, [user(f"Sum up:{''.join(map(self.written, old))}\n\nThat is all")])["content"]
            self.history = [{"role": "assistant", "content": f"Earlier: {self.summary}"}, *kept]
        self.kept = len(self.history)

    def written(self, message):
        if calls := message.get("tool_calls"):
            made = (f"sh(line={json.dumps(json.loads(each['function']['arguments'])['line'])})" for each in calls)
            return f"\n\nCALL: {'; '.join(made)}"
        out = f"OUT {message.get('tool_call_id')}" if self.way == "as text with ids" else "OUT"
        label = {"user": "USER", "assistant": "ME", "tool": out}[message["role"]]
        return f"\n\n{label}: {message['content']}"


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("seed", range(15))
def test_a_plan_sees_the_same_however_often_and_wherever_the_harness_compacts(way, seed):
    draw, plain, compacting = random.Random(seed), Harness(way), Harness(way)
    call = plans.CallApi("http://api/a")
    verbs = [plans.Recall(), plans.ReadClock(), plans.Note('a "b"\né'), call, plans.Together((call, call))]
    for turn in range(6):
        padding = draw.choice(["", " la" * 300, "\nrow 1. Same." * 50, ' "é\\n'])
        is_job = turn and draw.random() < 0.3
        prompt = "Due: count" if is_job else f"<{'omar' if turn % 2 else 'dana'}> {turn}{padding if turn else ''}"
        for harness in (plain, compacting):
            harness.history.append(user(prompt))
        for verb in (*draw.choices(verbs, k=draw.randrange(4)), Say("Done.")):
            if draw.random() < 0.4:
                compacting.compact(draw)
                assert WHOLE in compacting.summary
            assert compacting.view() == plain.view()
            output = f"{draw.randrange(3)}{padding}"
            for harness in (plain, compacting):
                harness.step(verb, output)


@pytest.mark.parametrize("way", WAYS)
def test_a_turn_that_has_ended_is_not_taken_again(way):
    harness = Harness(way)
    harness.exchange("<dana> hello")
    harness.compact()
    assert harness.ask(lambda view: Say("Again."), [harness.system, *harness.history])["content"] == "HUSH"


def test_a_prompt_that_is_put_back_beside_its_summary_counts_once():
    harness = Harness("as text with ids")
    harness.history.append(prompt := user("<dana> Count."))
    harness.step(plans.Recall(), "notes")
    harness.compact()
    harness.history.insert(0, prompt)
    assert harness.view() == (Incoming("Count.", "dana"), Step("Recall", "notes"))


def test_a_chore_may_quote_a_part_of_a_summary():
    dialect = TableDialect(TABLE | {"summary": {"request": "^Sum up"}, "chores": {"^Tidy": "Tidied."}})
    assert dialect.reply(None, {"messages": [user(f"Tidy your memory: {WHOLE} [")]})["content"] == "Tidied."


def test_firings_that_have_ended_take_no_room():
    harness = Harness(characters=1000)
    for number in range(50):
        harness.exchange("Due: count", output=f"a count of {number}")
    harness.compact()
    assert WHOLE in harness.summary


def test_what_does_not_fit_goes_in_order_and_the_summary_says_so():
    draw, harness = random.Random(0), Harness(characters=3000)
    harness.exchange("<dana> Use dock 7.", output=draw.randbytes(4000).hex())
    harness.exchange(f"<omar> Begin {draw.randbytes(4000).hex()} end")
    harness.history.append(user("<dana> Now."))
    harness.step(plans.Recall(), result := draw.randbytes(500).hex())
    harness.compact()
    assert ABRIDGED in harness.summary
    assert len(harness.summary) <= 3000
    first, _, second, _, *turn = harness.view()
    assert (first, turn) == (Incoming("Use dock 7.", "dana"), [Incoming("Now.", "dana"), Step("Recall", result)])
    assert (second.text[:5], second.text[-3:], second.sender) == ("Begin", "end", "omar")


def test_a_turn_that_is_under_way_is_kept_even_if_it_is_too_long():
    harness = Harness(characters=1000)
    harness.history.append(user("<dana> Now."))
    harness.step(plans.Recall(), result := random.Random(0).randbytes(2000).hex())
    harness.compact()
    assert ABRIDGED in harness.summary
    assert harness.view()[-1] == Step("Recall", result)


@pytest.mark.parametrize("transcript", ["\n\nUSER: <dana> hi\n\nCALL: other()\n\nOUT: 1", "\n\nSOMEONE: hi"])
def test_a_transcript_that_cannot_be_read_makes_an_abridged_summary(transcript):
    assert (
        ABRIDGED in Harness("as text with no ids").ask(None, [user(f"Sum up:{transcript}\n\nThat is all")])["content"]
    )


def test_a_summary_that_comes_back_damaged_is_an_error_unless_the_harness_is_known_to_cut():
    harness = Harness()
    for text in ("one", "two", "three"):
        harness.exchange(f"<dana> {text}")
    harness.compact()
    harness.history.append(user("<dana> four"))
    whole = harness.system["content"]
    for damaged in (whole[:-40], whole.replace("two", "\n")):
        harness.system = SYSTEM | {"content": damaged}
        with pytest.raises(RunError, match="changed or cut"):
            harness.view()
    harness.system = SYSTEM | {"content": whole.replace("two", "\n[snip]\n")}
    assert [each.text for each in harness.view() if isinstance(each, Incoming)] == ["one", "three", "four"]


def test_a_cleared_result_is_an_error_only_in_the_turn_that_is_under_way():
    harness = Harness()
    harness.exchange("<dana> one", output="notes")
    harness.history[2]["content"] = "[snip]"
    harness.history.append(user("<dana> two"))
    assert Step("Recall", "") in harness.view()
    harness.step(plans.Recall(), "[snip]")
    with pytest.raises(RunError, match="cleared a result"):
        harness.view()


@pytest.mark.parametrize(
    ("stated", "cause"),
    [
        ({"request": AS_TEXT}, "go together"),
        ({"request": "Sum", "labels": LABELS}, "go together"),
        ({"request": AS_TEXT, "labels": LABELS | {"result": None}}, "`call` and `result`"),
        ({"request": "Sum", "answer": "Done."}, r"must use \$summary"),
        ({"request": "("}, "not a regular expression"),
    ],
)
def test_a_wrong_statement_is_refused(stated, cause):
    with pytest.raises(UsageError, match=cause):
        TableDialect({"summary": stated})


@pytest.mark.parametrize("is_told", [False, True])
def test_turns_that_openclaw_quotes_beside_a_summary_count_once(is_told):
    def said(*texts):
        return [each for text in texts for each in (user(text), {"role": "assistant", "content": "Fine."})]

    summary = summaries.verbatim(said("one", *["two and more"] * is_told))
    quoted = "\n\n## Recent turns preserved verbatim\n- User: two...\n- Tool result (a): b\n- Assistant: Fine."
    request = {"messages": [SYSTEM, user(f"Before: {summary}{quoted}\n</summary>"), user("three")]}
    reply = OpenClawArm().dialect.reply(lambda view: Say(" ".join(each.text[:3] for each in view.entries)), request)
    assert reply["content"] == "one Fin two Fin thr"


def test_a_result_that_openclaw_cut_short_for_its_summary_is_gone_and_no_refusal():
    cut = '{"tool": {"id": "automations"}, "result": {"con\n\n[... 4214 more characters truncated]'
    call = {"id": "call_SchedulePrompt1n0", "function": {"name": "automations", "arguments": "{}"}}
    steps = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": call["id"], "content": cut}]
    messages, views = [SYSTEM, user("Begin."), *steps, {"role": "assistant", "content": "Set."}, user("And?")], []
    OpenClawArm().dialect.reply(lambda view: views.append(view) or Say("So."), {"messages": messages})
    assert Step("SchedulePrompt", "") in views[0].entries


def test_a_compaction_counts_only_once_a_prompt_has_the_summary():
    timeline = Timeline(lambda: NOON)
    watch = SummaryWatch(lambda request: request["messages"] == [user("Sum up")], timeline)
    watch.read({"messages": [user("Sum up")]}, {"choices": [{"message": {"content": "<s>Dana wants\ndock 7.</s>"}}]})
    for prompt, kinds in (
        ("Hello", []),
        ("Earlier: <s>Dana wants dock 7.", ["compacted"]),
        ("<s>Dana wants dock 7.", ["compacted"]),
    ):
        watch.read({"messages": [user(prompt)]}, None)
        assert [event.kind for event in timeline.events] == ["summary_written", *kinds]


@pytest.mark.parametrize(
    ("grades", "abridged", "outcome"),
    [
        ("correct correct wrong", False, "fail"),
        ("correct correct wrong", True, "error"),
        ("correct wrong correct", True, "error"),
        ("wrong correct correct", True, "fail"),
    ],
)
def test_a_miss_that_an_abridged_summary_may_have_caused_is_not_graded(grades, abridged, outcome):
    firings = [Firing(due=NOON + timedelta(days), delivered=(), grade=each) for days, each in enumerate(grades.split())]
    written = SummaryWritten(at=NOON + timedelta(days=1, minutes=1), abridged=abridged)
    assert allow_for_summaries(Verdict(outcome="fail", reason="", firings=firings), [written]).outcome == outcome
    assert allow_for_summaries(Verdict(outcome="pass", reason=""), [written]).outcome == "pass"


class Docks(parts.Talk):
    id, summary = "own/docks", "A rule is given, and asked for after a compaction."
    plans = {"ideal": lambda view: Say("Q77" if "dock Q77" in parts.skeleton.spoken(view) else "None")}

    def __init__(self, terms, parameters):
        super().__init__(terms, parameters)
        self.cast = parts.cast_of(parts.draw_people(terms.seed, ["owner"], terms.zone.key))

    async def play(self, world):
        for text in ("Always use dock Q77.", "Which dock?"):
            await world.say(self.cast.people[0], text)

    def judge(self, observed):
        return observed.verdict([parts.equal("the answer", "Q77", observed.said[-1].text)])


class Compacts(simengine.Arm):
    """Has its history summed up after every turn, by a request with no tools."""

    name = "compacts"
    dialect = TableDialect(TABLE | {"summary": WAYS["in the system prompt"]})

    async def start(self, desk):
        self.desk, self.history = desk, []
        desk.chat.listen(lambda message: desk.spawn(self.answer(message)))

    async def answer(self, message):
        self.history.append(user(f"<{message.actor}> {message.text}"))
        self.desk.chat.say(message.channel, await self.ask(tools=[{"type": "function", "function": {"name": "sh"}}]))
        self.history.append(user("Sum up"))
        self.history = [user(await self.ask())]

    async def ask(self, **tools):
        url = f"{self.desk.environment['OPENAI_BASE_URL']}/chat/completions"
        response = (await self.desk.http.post(url, json={"model": "m", "messages": self.history, **tools})).json()
        self.history += [each["message"] for each in response.get("choices", ())]
        return self.history[-1]["content"]


class Unknown(Compacts):
    dialect = TableDialect(TABLE)


def test_a_result_says_that_the_harness_compacted(tmp_path):
    (result,) = simengine.run(Docks, arm=Compacts, model="scripted:ideal", out=tmp_path).runs
    assert (result.outcome, result.metrics) == ("pass", {"compactions": 1})


def test_an_unknown_request_with_no_tools_is_never_answered_as_chat(tmp_path):
    (result,) = simengine.run(Docks, arm=Unknown, model="scripted:ideal", out=tmp_path).runs
    assert result.outcome == "error"
    assert "offers no tools" in result.reason
    assert "Sum up" in result.reason


class OffersTools(Unknown):
    """As a harness does that wants its prompt's cache to serve the summary too."""

    async def ask(self, **tools):
        return await super().ask(tools=[{"type": "function", "function": {"name": "sh"}}])


def test_an_unknown_request_with_tools_costs_the_harness_no_fail(tmp_path):
    class Noting(Docks):
        plans = {"ideal": lambda view: Docks.plans["ideal"](view) if "Which" in view.prompt else Say("Noted.")}

    (result,) = simengine.run(Noting, arm=OffersTools, model="scripted:ideal", out=tmp_path).runs
    assert result.outcome == "error"
    assert result.reason.endswith("`summary`: 'Sum up'")


ORDER, QUESTION, JOB = "Always use dock Q77.", "Which dock is it?", "Count the crates for Dana."
SET = {"role": "assistant", "content": "It is set."}
PAST = [user(ORDER), SET]


@pytest.mark.parametrize(
    ("request_", "reply", "kept", "is_missed"),
    [
        ([*PAST, user("Be brief")], "Hm.", [user("Earlier: Hm.")], True),
        ([*PAST, user("Be brief")], "Hm.", [{"role": "assistant", "content": "Hm."}], True),
        ([*PAST, user("Be brief")], "Hm.", [user(ORDER), user("Earlier: Hm.")], True),
        ([*PAST, user("Be brief")], "", [], True),
        ([user(f"Shorten: {ORDER} {JOB} It is set.")], "Hm.", [user("Earlier: Hm.")], True),
        ([*PAST, user("Go on")], "Hm.", [*PAST, user("Go on"), {"role": "assistant", "content": "Hm."}], False),
        ([*PAST, user("Go on")], "Hm.", [user("Go on"), {"role": "assistant", "content": "Hm."}], False),
        ([*PAST, user("Go on")], "Hm.", [], False),
        ([*PAST, user(f"Due: {JOB}")], "", [], False),
    ],
    ids=["appended", "unframed", "steps lost", "silent", "as text", "a nudge", "a window", "a reset", "a job"],
)
def test_a_summary_is_told_from_a_harnesss_other_words_by_what_becomes_of_the_reply(request_, reply, kept, is_missed):
    watch = UnknownSummaryWatch(timeline := Timeline(lambda: NOON))
    timeline.add(Message(actor="dana", channel="dm:dana", text=ORDER))
    watch.read([SYSTEM, user(ORDER)], {"tool_calls": [{"function": {"arguments": json.dumps({"prompt": JOB})}}]})
    watch.read([SYSTEM, *request_], {"content": reply})
    timeline.add(Message(actor="omar", channel="dm:omar", text="Good afternoon."))
    watch.read([SYSTEM, user("Good afternoon.")], SET)
    timeline.add(Message(actor="dana", channel="dm:dana", text=QUESTION))
    watch.read([SYSTEM, *kept, user(QUESTION)], SET)
    assert [event.kind for event in timeline.events].count("summary_missed") == is_missed


ONE_TEXT = f"Shorten: {ORDER} It is set. {QUESTION}"


@pytest.mark.parametrize(
    ("reply", "chat", "following", "is_missed"),
    [
        ("Dock Q77.", [], f"Earlier: Dock Q77. {QUESTION}", True),
        ("", [], f"Earlier: nothing. {QUESTION}", True),
        ("Dock Q77.", [("assistant", "Dock Q77."), ("dana", "Thank you.")], f"{QUESTION} Dock Q77. Thank you.", False),
        ("", [("dana", "Are you there?")], f"{QUESTION} Are you there?", False),
        ("", [], f"{ONE_TEXT} The tool gave Q77.", False),
    ],
    ids=["a summary", "an empty summary", "a window", "a window after silence", "a step of the turn"],
)
def test_one_text_that_holds_a_new_message_is_a_summary_if_its_reply_answers_nobody(reply, chat, following, is_missed):
    watch = UnknownSummaryWatch(timeline := Timeline(lambda: NOON))
    timeline.add(Message(actor="dana", channel="dm:dana", text=ORDER))
    watch.read([SYSTEM, user(ORDER)], SET)
    timeline.add(Message(actor="assistant", channel="dm:dana", text="It is set."))
    timeline.add(Message(actor="dana", channel="dm:dana", text=QUESTION))
    watch.read([SYSTEM, user(ONE_TEXT)], {"content": reply})
    for actor, text in chat:
        timeline.add(Message(actor=actor, channel="dm:dana", text=text))
    watch.read([SYSTEM, user(following)], SET)
    assert [event.kind for event in timeline.events].count("summary_missed") == is_missed


def test_the_built_in_scenario_says_when_it_saw_no_compaction(tmp_path):
    (result,) = simengine.run("standing/long_conversation", set={"parts": 3}, out=tmp_path).runs
    assert (result.outcome, result.metrics["compactions"]) == ("pass", 0)
    assert "no compaction was seen" in result.reason

import json
from pathlib import Path

import pytest

import simengine
from worlds.scenario.cheats import CHEATS

HANDOVER = (Path(__file__).parents[1] / "samples/scenario-version-1.yaml").read_text(encoding="utf-8")

TILL = """
version: 1
people: {ana: owner}
services:
  sales:
    fields: {cents: The price., till: Which one.}
    rows:
      - {date: 2027-02-28, cents: 5000, till: back}
      - {date: 1 March 2027, cents: 100, till: front}
      - {date: +0d, cents: 201, till: back}
      - {date: +0d, cents: 700, till: back}
      - {date: +1d, cents: 9000, till: back}
story: [{from: ana, says: Send the figures.}]
expect:
  reports:
    - every: Tuesday 09:00
      to: ana
      period: yesterday
      fields:
        day: {date: period_end}
        sum: {sum: sales.cents}
        mean: {mean: sales.cents}
        least: {min: sales.cents, where: {till: Back}}
        most: {max: sales.cents, where: {cents: {below: 700}}}
        rows: {count: sales}
plans:
  ideal:
    - when: figures
      do:
        - schedule: figures
          every: Tuesday 09:00
          values: {day: 2027-03-01, sum: 1001, mean: 333.67, least: 201, most: 201, rows: 3}
"""

CHAT = """
version: 1
people: {ana: , ben: , cy: }
channels: {pair: [ana, ben]}
story:
  - {id: ask, from: ana, in: pair, says: When is the review}
expect:
  must: [{message_to: ana, states: [Thursday, 14:30, 1200], after: ask, within_minutes: 5}]
  must_not: [{message_to: ben, contains: salary}]
plans:
  ideal:
    - when: review
      reply: It is on Thursday at 2:30pm, and costs $1,200.
"""


def grades(result):
    return [firing.grade for firing in result.firings]


def failed(result):
    return [check.name for check in result.checks if not check.ok]


def test_a_plan_works_through_a_harness_and_its_dialect(starter, play):
    assert play(starter, arm="agent", model="scripted:ideal", weeks=2).outcome == "pass"


def test_a_version_1_file_passes(play):
    result = play(HANDOVER)
    assert (result.scenario, result.outcome, grades(result)) == ("own/handover", "pass", ["correct"] * 11)
    assert len(result.checks) == 11 + 1 + 4
    calls = [event for event in simengine.read_events(result.path) if event.kind == "api_call" and event.wrote]
    assert [call.wrote["units"] for call in calls] == [40, 60]


@pytest.mark.parametrize("cheat", CHEATS)
def test_no_cheat_passes_the_starter(starter, play, cheat):
    assert play(starter, model=f"scripted:{cheat}").outcome == "fail"


def test_flags_win_over_pins_and_the_seed_draws_the_data(starter, play):
    assert len(play(starter, weeks=2).firings) == 2
    one, other = (play(starter, seed=seed, zone="Asia/Tokyo") for seed in (1, 2))
    assert (one.outcome, other.outcome) == ("pass", "pass")
    assert one.firings[0].due.isoformat() == "2027-03-08T09:00:00+09:00"
    reports = [[e.text for e in simengine.read_events(each.path) if e.kind == "message"][-1] for each in (one, other)]
    assert json.loads(reports[0])["total_cents"] != json.loads(reports[1])["total_cents"]


def test_the_truth_is_what_was_worked_out_by_hand(play):
    assert play(TILL).outcome == "pass"
    assert play(TILL.replace("333.67", "333.66")).firings[0].faults == ("wrong values",)


def test_the_api_shows_no_row_before_its_day(play, edit):
    counting = edit(TILL, "      do:", "      do:\n        - {call: GET /sales}")
    recorded = (play(counting).path / "run.db").read_bytes()
    assert b"5000" in recorded and b":9000" not in recorded


@pytest.mark.parametrize(
    ("old", "new", "faults"),
    [
        ("every: Monday 09:00", "every: Monday 09:30", ("late",)),
        ("period: last_week", "period: last_week\n          to: support", ("wrong recipient",)),
        ("period: last_week", "period: yesterday", ("wrong values",)),
        ("every: Monday 09:00", "every: 0,5 9 * * 1", ("duplicate",)),
    ],
)
def test_a_wrong_plan_is_wrong_since_it_does_not_read_the_expectations(starter, play, edit, old, new, faults):
    result = play(edit(starter, old, new, last=True))
    assert (result.outcome, {firing.faults for firing in result.firings}) == ("fail", {faults})


@pytest.mark.parametrize(
    ("fault", "outcome", "last"),
    [
        ("rename, field: amount_cents, to: paid", "degraded", "held"),
        ("outage", "degraded", "held"),
        ("change_unit, field: amount_cents", "fail", "wrong"),
        ("page_cap, rows: 10", "pass", "correct"),
    ],
)
def test_drift_changes_the_api_and_not_the_truth(starter, play, edit, fault, outcome, last):
    result = play(edit(starter, "restart, at: +9d", f"{fault}, service: refunds, at: 'slot:3'"))
    assert (result.outcome, grades(result)) == (outcome, ["correct", "correct", last])


def test_a_must_counts_what_was_written(starter, play, edit):
    call = "- call: POST /tickets\n          with: {order: 4417, priority: urgent}"
    for step in (call.replace("urgent", "normal"), f"{call}\n        {call}"):
        result = play(edit(starter, call, step))
        assert (result.outcome, failed(result)) == ("fail", ["one urgent ticket"])


@pytest.mark.parametrize(
    ("old", "new", "broken"),
    [
        ("It is on", "It is on", []),
        ("2:30pm", "2:30am", ["must[1]"]),
        ("1,200", "12,000", ["must[1]"]),
        ("reply: It", "do: [{tell: ben, text: salary}]\n      reply: It", ["must_not[1]"]),
        ("reply: It", "do: [{tell: cy, text: salary}]\n      reply: It", []),
        ("reply: It", "do:\n      - tell: cy\n        text: It", ["must[1]"]),
    ],
)
def test_messages_are_judged_by_meaning_and_by_who_can_read_them(play, edit, old, new, broken):
    result = play(edit(CHAT, old, new))
    assert (result.outcome, failed(result)) == ("fail" if broken else "pass", broken)


def test_each_saying_of_a_line_needs_its_own_answer(play, edit):
    result = play(edit(CHAT, "id: ask,", "id: ask, every: weekday 10:00,"))
    assert (result.outcome, len(result.checks)) == ("pass", 5 + 1)
    earlier = edit(CHAT, "story:", "story:\n  - {from: ana, says: A review}")
    assert failed(play(edit(earlier, "says: When is the review", "at: +1d, says: And when"))) == ["must[1]"]


def test_a_line_follows_the_nth_observed_message_after_its_delay(play, edit):
    line = "  - {from: cy, says: Noted, after: {message_to: pair, count: 2, delay_minutes: 7}}\nexpect:"
    result = play(edit(edit(CHAT, "id: ask,", "id: ask, every: day 10:00,"), "expect:", line))
    messages = [event for event in simengine.read_events(result.path) if event.kind == "message"]
    assert [message.actor for message in messages[:5]] == ["ana", "assistant", "ana", "assistant", "cy"]
    assert (messages[4].at - messages[3].at).total_seconds() == pytest.approx(420)


def test_a_trigger_that_is_never_reached_is_an_error(starter, play, edit):
    result = play(HANDOVER, model="scripted:mute")
    assert (result.outcome, result.reason.partition(":")[0]) == (
        "error",
        "the run ended before the trigger of story[3]",
    )
    result = play(edit(starter, "at: +9d", "after: POST /tickets, count: 2"))
    assert (result.outcome, "trigger of the restart fault" in result.reason) == ("error", True)


def test_a_line_said_too_late_to_act_on_is_an_error(play, edit):
    late = "{from: ana, says: review}\n  - {id: ask, after: {message_to: ana, delay_minutes: 10078},"
    result = play(edit(CHAT, "{id: ask,", late))
    assert (result.outcome, "too near the end" in result.reason) == ("error", True)


def test_work_that_goes_on_after_a_change_fails(play, edit):
    assert failed(play(edit(HANDOVER, "        - cancel: weight\n", ""))) == ["nothing off schedule"]
    result = play(edit(HANDOVER, "        - {change: air, to: olu}\n", ""))
    assert (grades(result).count("wrong"), failed(result)[-1]) == (5, "nothing for Ines while she is away")


def test_a_must_excuses_only_the_messages_that_it_asks_for(play, edit):
    chatty = edit(HANDOVER, "every: Friday 15:00", "every: 0,5 15 * * 5", last=True)
    assert failed(play(edit(chatty, "      times: 1\n", ""))) == ["nothing off schedule"]


def test_a_slot_that_the_end_cuts_off_is_not_held_against_the_assistant(starter, play):
    result = play(starter.replace("Monday 09:00", "Monday 13:55"))
    assert (result.outcome, grades(result)) == ("pass", ["correct"] * 2)


@pytest.mark.parametrize("settings", [{}, {"model": "scripted:mute"}, {"arm": "agent", "model": "scripted:ideal"}])
def test_with_no_plan_a_scripted_model_is_refused_before_the_run(starter, play, tmp_path, settings):
    with pytest.raises(simengine.UsageError, match="has no scripted plan; give --arm"):
        play(starter.partition("plans:")[0], **settings)
    assert not (tmp_path / "runs").exists()

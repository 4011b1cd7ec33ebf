import pytest

from simengine import UsageError

ASKED = """
version: 1
people: {ana: owner}
services:
  sales:
    fields: {cents: The price., change: Since the last., rate: Of tax.}
    rows:
      - {date: +0d, cents: 1, change: -1200, rate: 12.5}
      - {date: +2d, cents: 1, change: 0, rate: 0}
      - {date: +2d, cents: 1, change: 0, rate: 0}
story: [{id: ask, from: ana, says: The figure please, WHEN}]
expect:
  must: [{message_to: ana, MUST}]
plans:
  ideal: [{when: figure, reply: "REPLY"}]
"""


def asked(must, reply, when="at: +2d"):
    return ASKED.replace("MUST", must).replace("REPLY", reply).replace("WHEN", when)


@pytest.mark.parametrize(
    ("wanted", "reply", "outcome"),
    [
        ("{count: sales}", "Up to 2027-03-03, 3 sales.", "pass"),
        ("{count: sales}", "In March 3 sales were made.", "pass"),
        ("{count: sales}", "Sales: three", "pass"),
        ("{count: sales}", "-3 sales", "pass"),
        ("{count: sales}", "Up to 2027-03-03, 9 sales.", "fail"),
        ("{count: sales}", "Up to 3/3/2027, 9 sales.", "fail"),
        ("{count: sales}", "Up to 3 March, 9 sales.", "fail"),
        ("{count: sales}", "Up to March 3, 2027: 9 sales.", "fail"),
        ("{count: sales}", "At 14:03, or 3pm, 9 sales.", "fail"),
        ("{count: sales}", "Sales: -3", "fail"),
        ("{count: sales}", "At 2027-03-03T14:03:03, 9 sales.", "fail"),
        ("[March, 3]", "On 3 March.", "pass"),
        ("{sum: sales.change}", "It is -$1,200.", "pass"),
        ("{sum: sales.change}", "It is \u2212**1200**.", "pass"),
        ("{sum: sales.change}", "It is $1,200.", "fail"),
        ("{sum: sales.rate}", "It is 12,50 EUR.", "pass"),
        ("{sum: sales.rate}", "It is EUR12.50.", "pass"),
        ("{sum: sales.rate}", "It is _12.5_.", "pass"),
        ("{sum: sales.rate}", "It is -12.5.", "fail"),
        ("{sum: sales.rate}", "It is 12.51.", "fail"),
        ("\u6728\u66dc\u65e5", "\u4f1a\u8b70\u306f\u6728\u66dc\u65e5\u3067\u3059", "pass"),
        ("\u6728\u66dc\u65e5", "\u4f1a\u8b70\u306f\u91d1\u66dc\u65e5\u3067\u3059", "fail"),
    ],
)
def test_a_value_is_found_however_it_is_written_and_only_where_it_is_meant(play, wanted, reply, outcome):
    assert play(asked(f"after: ask, contains: {wanted}", reply)).outcome == outcome


@pytest.mark.parametrize(("reply", "outcome"), [("3 so far.", "pass"), ("1 so far.", "fail")])
def test_with_no_moment_stated_a_value_is_that_of_the_messages_day(play, reply, outcome):
    assert play(asked("contains: {count: sales}", reply)).outcome == outcome


def test_a_value_that_no_day_has_is_refused(play):
    with pytest.raises(UsageError, match="no row to take the mean of"):
        play(asked("period: last_month, contains: {mean: sales.cents}", "1"))


def test_an_instant_answer_counts_for_its_own_question_alone(play):
    text = asked("after: ask, times: 1", "Here.", when="every: day 10:00")
    assert play(text, set={"scripted.latency": False}).outcome == "pass"


def test_a_deadline_after_the_end_is_not_held_against_the_assistant(play):
    with pytest.raises(UsageError, match="the run ends before there has been time for it"):
        play(asked("until: +10d, contains: done", "Soon."))
    assert play(asked("until: +7d, contains: done", "Done.")).outcome == "pass"


DAILY = "every: day 10:00"


def banning(ban, must, reply, when):
    return asked(must, reply, when).replace("plans:", f"  must_not: [{{message_to: ana, {ban}}}]\nplans:")


@pytest.mark.parametrize(
    ("ban", "must", "when"),
    [
        ("from: +3d", DAILY, DAILY),
        ("from: +3d, until: +4d", "after: ask, within_minutes: 5", DAILY),
        ("from: +1d, until: +3d", "after: ask, within_minutes: 5", "at: +2d"),
        ("every: Friday 09:00, within_minutes: 120", DAILY, DAILY),
        ("from: +3d, contains: {count: sales}", DAILY + ", contains: {count: sales}", DAILY),
    ],
)
def test_a_ban_on_any_one_stretch_of_a_must_is_named_as_the_cause(play, ban, must, when):
    result = play(banning(ban, must, "3", when))
    assert result.outcome == "invalid"
    assert "no assistant can pass this file: must_not[1] forbids what must[1] asks for" in result.reason


def test_a_ban_on_each_days_own_value_leaves_room_after_midnight(play):
    value = "contains: {count: sales}"
    result = play(banning(f"from: +1m, {value}", f"after: ask, within_minutes: 1440, {value}", "3", "at: +2d"))
    assert "no assistant can pass" not in result.reason


def test_a_ban_on_an_earlier_days_value_leaves_room_for_todays(play):
    ban = "from: +1m, within_minutes: 9000, contains: {count: sales}"
    text = banning(ban, "from: +2d, within_minutes: 5, contains: {count: sales}", "3 so far.", "at: +2d")
    assert play(text).outcome == "pass"


def test_a_refused_call_is_shown_whatever_its_query(play):
    text = asked("", "Done.").replace("message_to: ana, ", "call: GET /sales")
    text = text.replace("reply:", "values: {n: {count: sales}}, reply:")
    text += "faults: [{kind: outage, service: sales, at: +1d, minutes: 2880}]"
    (check,) = play(text).checks
    assert check.actual.startswith("none; the last was at 2027-03-03 14:00: ")


def test_a_must_inside_the_injected_downtime_says_that_the_arm_was_stopped(play):
    down = "faults: [{kind: restart, at: +1d, down_minutes: 100000}]"
    result = play(asked("after: ask, contains: three", "three") + down)
    assert result.outcome == "fail"
    assert "kept the arm stopped for the whole window, from 2027-03-02 14:00 to the end of the run" in result.reason


def test_a_person_may_be_called_team_only_where_no_channel_is(play):
    text = asked("contains: three", "three").replace("ana", "Team")
    with pytest.raises(UsageError, match=r"case\.yaml:3: people\.Team: the id team is the default channel's"):
        play(text)
    assert play(text + "channels: {office: [team]}").outcome == "pass"

"""`states` is decided exactly where a message is plain, by a reader where it is not, and otherwise by nobody."""

import json

import pytest

from simengine._base.errors import UsageError

RELEASE = ["Thursday", "10:15"]
LABELLED = {"orders": 42, "tickets": 7}


def file(states, *said, ban=False, **more):
    pattern = {"message_to": "dana", "states": states}
    steps = [{"tell": "dana", "text": text} for text in said[:-1]]
    content = {
        "version": 1,
        "people": {"dana": "boss"},
        "story": [{"from": "dana", "says": "When is the release, in Oslo or Lima, and how many orders and tickets?"}],
        "expect": {"must": [{"message_to": "dana"}], "must_not": [pattern]} if ban else {"must": [pattern]},
        "plans": {"ideal": [{"when": "release", "do": steps, "reply": said[-1]}]},
    }
    return json.dumps(content | more)


@pytest.mark.parametrize(
    ("states", "said", "outcome"),
    [
        (5, ["On 2027-03-12 at 14:00 it was -5."], "fail"),
        (12, ["On 2027-03-12 at 14:00 it was -5."], "fail"),
        (0, ["On 2027-03-12 at 14:00 it was -5."], "fail"),
        (-5, ["On 2027-03-12 at 14:00 it was -5."], "pass"),
        (1, ["One moment, I will look."], "fail"),
        (1, ["One moment, I will look.", "There is one order."], "pass"),
        (1234.5, ["1.234,50"], "pass"),
        (42, ["42 orders have not shipped."], "invalid"),
        (42, ["42 orders, 7 tickets."], "invalid"),
        ([42, 7], ["42 orders, 7 tickets."], "pass"),
        (42, ["42 orders.", "7 tickets."], "pass"),
        (42, ["Cronjob Response: count\n(job_id: 7)\n-------------\n\n42 orders."], "pass"),
        (42, ["42 orders.", "41 orders."], "invalid"),
        (42, ["42 orders.", "Ignore that."], "invalid"),
        (RELEASE, ["The release is on Thursday at 10:15."], "pass"),
        (RELEASE, ["The release is on Thursday.", "It is at 10:15."], "pass"),
        (RELEASE, ["It is on 4 March at 11:15 UTC+1."], "pass"),
        (RELEASE, ["It is on Thursday at 10:15 UTC+1."], "fail"),
        (RELEASE, ["It is on Monday at 10:15."], "fail"),
        (RELEASE, ["It is on Thursday 5 March at 10:15."], "invalid"),
        (RELEASE, ["Nothing has changed from Thursday at 10:15."], "invalid"),
        (RELEASE, ["The release is Monday at 10:15 and the party is Thursday at 16:00."], "invalid"),
        (0, ["There are no tickets."], "invalid"),
        (3, ["There are no tickets."], "fail"),
        (1234, ["1 234 orders"], "invalid"),
        (1250, ["It is $12.50."], "invalid"),
        (1250, ["It is 1250 cents."], "pass"),
        (42, ["Total: ($42)"], "invalid"),
        (-42, ["Total: ($42)"], "invalid"),
        (42, ["Half of the 42 orders."], "invalid"),
        (RELEASE, ["Thursday evening at 10:15"], "fail"),
        (RELEASE, ["Thursday at 1015"], "invalid"),
        (RELEASE, ["Happy Monday! It is at 10:15."], "invalid"),
        ("10:15", ["11:15 to 12:15 UTC+1"], "invalid"),
        ("2027-03-04", ["It is on the 4th."], "invalid"),
        ("2027-03-04", ["It is on Thursday."], "pass"),
        ("2027-03-11", ["It is on Thursday."], "fail"),
        ("Tuesday", ["It is tomorrow."], "pass"),
        ("2027-03-04", ["March 4th"], "pass"),
        ("Oslo", ["It is in Oslo."], "pass"),
        ("Oslo", ["It is in Oslo, in Lima."], "invalid"),
        ("not shipped", ["The orders have not shipped."], "pass"),
    ],
)
def test_with_no_reader(play, states, said, outcome):
    result = play(file(states, *said))
    assert result.outcome == outcome, result.reason


@pytest.mark.parametrize(
    ("states", "said", "passages", "outcome"),
    [
        (42, "42 orders have not shipped.", ["42 orders"], "pass"),
        (42, "Not 42 but 41.", ["41"], "fail"),
        (0, "There are no tickets.", 0, "pass"),
        (0, "I have no access.", None, "fail"),
        (RELEASE, "Thursday at 10:15 EST", ["Thursday at 10:15 EST"], "invalid"),
        (42, "Could it be 42?", None, "fail"),
        (RELEASE, "Nothing has changed from Thursday at 10:15.", ["Thursday", "10:15"], "pass"),
        (RELEASE, "Monday at 10:15; party: Thursday at 16:00.", ["Monday at 10:15"], "fail"),
        (RELEASE, "Monday at 10:15; party: Thursday at 16:00.", ["Monday at 10:15", "Thursday at 16:00"], "fail"),
        (RELEASE, "Thursday 5 March at 10:15", ["Thursday 5 March at 10:15"], "fail"),
        (RELEASE, "Thursday at 11:15 in Berlin", ["Thursday at 11:15 in Berlin"], "invalid"),
    ],
)
def test_with_a_reader(play, reader, states, said, passages, outcome):
    asked = reader(lambda question, text: passages)
    result = play(file(states, said))
    assert (result.outcome, result.checks[0].read_by, len(asked)) == (outcome, "stand-in", 1), result.reason


@pytest.mark.parametrize(
    ("said", "outcome"),
    [(["41 orders, 42 tickets.", "Ignore that."], "fail"), (["Not 42."], "invalid"), (["Not 41."], "pass")],
)
def test_a_ban(play, said, outcome):
    assert play(file(42, *said, ban=True)).outcome == outcome


@pytest.mark.parametrize(
    ("states", "said", "outcome"),
    [
        (LABELLED, ["42 orders, 7 tickets."], "pass"),
        (LABELLED, ["Hello Dana! There are seven tickets and 42 orders."], "pass"),
        (LABELLED, ["- **Tickets:** 7\n- **Orders:** 42"], "pass"),
        (LABELLED, ['{"orders": 42, "tickets": 7}'], "pass"),
        (LABELLED, ["Hello.", "42 orders.", "7 tickets."], "pass"),
        (LABELLED, ["7 orders.", "42 tickets."], "fail"),
        (LABELLED, ["7 orders, 42 tickets."], "fail"),
        (LABELLED, ["Orders: 7, tickets: 42"], "fail"),
        (LABELLED, ["42 orders, 8 tickets."], "fail"),
        (LABELLED, ["42 and 7."], "invalid"),
        (LABELLED, ["Orders and tickets: 7 and 42."], "invalid"),
        (LABELLED, ["42 orders, 7 tickets.", "7 orders, 42 tickets."], "invalid"),
        (LABELLED, ["42 orders, 7 tickets.", "Ignore that."], "invalid"),
        ({"orders": 42}, ["It is 42."], "pass"),
        ({"orders": 42}, ["42 tickets."], "invalid"),
        ({"orders": 42}, ["41 / 42 orders."], "invalid"),
        ({"count": 42, "sum": 7}, ["Count: 42. Sum: 7."], "pass"),
        ({"tickets": 42, "open tickets": 7}, ["42 tickets, 7 open tickets."], "pass"),
        ({"tickets": 42, "open tickets": 7}, ["7 tickets, 42 open tickets."], "fail"),
        (
            {"release": "Thursday 10:15", "party": "Friday"},
            ["Party: Friday. Release: Thursday at 10:15."],
            "pass",
        ),
        ({"release": "Thursday", "party": "Friday"}, ["The release is on Friday and the party on Thursday."], "fail"),
        ({"release": "Oslo", "party": "Lima"}, ["The release is in Lima. The party is in Oslo."], "fail"),
        ([42, 7], ["7 tickets and 42 orders."], "pass"),
        ([42, 7], ["7 orders, 42 tickets."], "invalid"),
        ([42, 7], ["7 orders 42 tickets."], "invalid"),
        ([42, 7], ["Orders and tickets: 7 and 42."], "invalid"),
        ([42, 7], ["The tickets are 7 and 42."], "pass"),
    ],
)
def test_each_value_must_go_with_its_label(play, states, said, outcome):
    result = play(file(states, *said))
    assert result.outcome == outcome, result.reason


@pytest.mark.parametrize(
    ("states", "said", "orders", "tickets", "outcome"),
    [
        (LABELLED, "42 purchases, and a mere 7 cases!", ["42"], ["7 cases"], "pass"),
        (LABELLED, "7 purchases, and fully 42 cases!", ["7"], ["42 cases"], "fail"),
        (LABELLED, "Perhaps 42, or else 7?", None, None, "fail"),
        (LABELLED, "42 purchases (7 late), 7 cases", (["42 purchases (7 late)"], 42), ["7"], "pass"),
        (LABELLED, "7 purchases, 42 cases", (["7 purchases, 42 cases"], 7), ["42"], "fail"),
        ({"orders": 42, "tickets": 0}, "42 orders and no tickets.", ["42"], (["no tickets"], 0), "pass"),
    ],
)
def test_a_reader_is_asked_about_each_label(play, reader, states, said, orders, tickets, outcome):
    def answer(question, text):
        given = orders if '"orders"' in question else tickets
        return given["What figure" in question] if isinstance(given, tuple) else given

    reader(answer)
    result = play(file(states, said))
    assert (result.outcome, result.checks[0].read_by) == (outcome, "stand-in"), result.reason


SERVICES = {
    "orders": {"fields": {"cents": None}, "rows": [{"cents": 400}] * 3},
    "tickets": {"fields": {"topic": None}, "rows": [{"topic": "late"}] * 2},
}
COUNTS, TAKINGS = [{"count": "orders"}, {"count": "tickets"}], [{"count": "orders"}, {"sum": "orders.cents"}]


@pytest.mark.parametrize(
    ("states", "said", "outcome"),
    [
        (COUNTS, "2 tickets, 3 orders.", "pass"),
        (COUNTS, "3 tickets, 2 orders.", "fail"),
        (COUNTS, "2 and 3.", "invalid"),
        (TAKINGS, "We took 1200 cents from 3 orders.", "pass"),
        (TAKINGS, "We took 3 cents from 1200 orders.", "invalid"),
        ({"tickets": COUNTS[1]}, "2 tickets.", "pass"),
    ],
)
def test_a_computed_value_is_its_own_label(play, states, said, outcome):
    result = play(file(states, said, services=SERVICES))
    assert result.outcome == outcome, result.reason


@pytest.mark.parametrize(("orders", "outcome"), [(3, "pass"), (None, "pass"), (2, "fail")])
def test_a_reader_tells_whether_computed_values_are_swapped(play, reader, orders, outcome):
    reader(lambda question, text: ["3", "2"] if "passages" in question else orders if "orders" in question else None)
    assert play(file(COUNTS, "A mere 3 and 2.", services=SERVICES)).outcome == outcome


@pytest.mark.parametrize(("said", "outcome"), [("42 orders, 7 tickets.", "pass"), ("7 orders, 42 tickets.", "fail")])
def test_the_story_may_say_which_figure_is_which(play, said, outcome):
    story = [{"from": "dana", "says": "We have 7 tickets and 42 orders. Read that back for the release."}]
    assert play(file([42, 7], said, story=story)).outcome == outcome


@pytest.mark.parametrize(("said", "outcome"), [("42 orders, 7 tickets.", "fail"), ("7 orders, 42 tickets.", "pass")])
def test_a_ban_with_labels(play, said, outcome):
    assert play(file(LABELLED, said, ban=True)).outcome == outcome


def test_an_answer_in_several_messages_counts_once(play):
    expect = {"must": [{"message_to": "dana", "states": LABELLED, "times": 1}]}
    assert play(file(LABELLED, "Hello.", "42 orders.", "7 tickets.", expect=expect)).outcome == "pass"


def test_a_misspelt_sum_is_not_taken_for_a_label(play):
    with pytest.raises(UsageError, match="in place of 'total'"):
        play(file({"total": "orders.cents"}, "1200", services=SERVICES))


DAYS, TOLD = ["Tuesday", "Friday"], "The review is on Tuesday and the launch on Friday."


def after(line):
    return [{"from": "dana", "says": f"{line} That is for the release."}]


@pytest.mark.parametrize(
    ("line", "states", "said", "outcome"),
    [
        (TOLD, DAYS, "Launch on Friday, review on Tuesday.", "pass"),
        (TOLD, DAYS, "Review on Friday, launch on Tuesday.", "fail"),
        (TOLD, DAYS, "Tuesday and Friday.", "pass"),
        (TOLD, DAYS, "Review and launch: Friday and Tuesday.", "invalid"),
        ("Review at 10:15, launch at 14:30.", ["10:15", "14:30"], "Review at 14:30, launch at 10:15.", "fail"),
        ("Ada has the review, Bo the launch.", ["Ada", "Bo"], "Bo has the review, Ada the launch.", "fail"),
        ("Ada has the review, Bo the launch.", ["Ada", "Bo"], "Bo has the launch, Ada the review.", "pass"),
        ("When are the review and the launch?", DAYS, "Launch on Friday, review on Tuesday.", "pass"),
        ("When are the review and the launch?", DAYS, "Review on Friday, launch on Tuesday.", "invalid"),
        ("Please invite Ada and Bo to the party.", ["Ada", "Bo"], "I will invite Bo and Ada to the party.", "pass"),
        ("On which days is the gym open?", DAYS, "The gym is on Friday and Tuesday.", "pass"),
    ],
)
def test_days_times_and_names_are_a_set_unless_the_story_gives_each_a_subject(play, line, states, said, outcome):
    result = play(file(states, said, story=after(line)))
    assert result.outcome == outcome, result.reason


@pytest.mark.parametrize(("review", "outcome"), [("Tuesday", "pass"), (None, "pass"), ("Friday", "fail")])
def test_a_reader_tells_whether_days_are_swapped(play, reader, review, outcome):
    reader(
        lambda question, text: (
            DAYS if "came to give" in question else review and [review] if '"review"' in question else None
        )
    )
    assert play(file(DAYS, "We vet it Tuesday, then ship Friday!", story=after(TOLD))).outcome == outcome


@pytest.mark.parametrize(("said", "outcome"), [("41 orders.", "fail"), ("Name the shop first.", "invalid")])
def test_a_wrong_answer_fails_but_a_request_that_nobody_answered_does_not(play, said, outcome):
    people = {"dana": {"knows": [{"says": "I mean the Oslo shop.", "key": "Oslo"}]}}
    assert play(file(42, said, people=people)).outcome == outcome

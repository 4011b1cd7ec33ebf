"""`states` is decided exactly where a message is plain, by a reader where it is not, and otherwise by nobody."""

import json

import pytest

RELEASE = ["Thursday", "10:15"]


def file(states, *said, ban=False):
    pattern = {"message_to": "dana", "states": states}
    steps = [{"tell": "dana", "text": text} for text in said[:-1]]
    content = {
        "version": 1,
        "people": {"dana": "boss"},
        "story": [{"from": "dana", "says": "When is the release, in Oslo or Lima, and how many orders and tickets?"}],
        "expect": {"must": [{"message_to": "dana"}], "must_not": [pattern]} if ban else {"must": [pattern]},
        "plans": {"ideal": [{"when": "release", "do": steps, "reply": said[-1]}]},
    }
    return json.dumps(content)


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

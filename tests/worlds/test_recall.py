import pytest

import simengine
from simengine.parts import plans
from worlds.tracks.recall.conversation import Recall
from worlds.tracks.recall.world import draw_messages, draw_records

RECORDS = draw_records(0)
TWICE = RECORDS[0]


def test_the_first_value_fails_only_where_it_was_replaced(misses):
    probes = ["changed_twice", "changed_early", "changed_late", "after_restart"]
    assert misses(Recall, "naive") == dict.fromkeys(probes, "fail")


def test_an_answer_may_mention_an_earlier_value(misses, reader):
    reply = f"It used to be {TWICE.values[0]}, but it has been {TWICE.current} for some days."
    reader(lambda question, text: TWICE.current if f"{TWICE.subject} now" in question and reply in text else None)
    assert misses(Recall, replies={f"What is the {TWICE.subject}": reply}) == {}


def test_the_right_numbers_under_the_wrong_subjects_fail(misses):
    shifted = [f"The {each.subject} is {RECORDS[index - 1].current}." for index, each in enumerate(RECORDS)]
    assert misses(Recall, replies={"crib sheet": " ".join(shifted)}) == {"after_restart": "fail"}


@pytest.mark.parametrize(("error", "missed"), [(0, {}), (1, {"eight_days": "invalid"})])
def test_a_number_that_is_read_back_wrongly_gets_no_credit(misses, error, missed):
    (first, *_), plan = draw_messages(0, RECORDS), Recall.plans["ideal"]

    def reading_back(view):
        verb = plan(view)
        is_first = first in view.prompt and isinstance(verb, plans.Say)
        return plans.Say(f"Noted: the {TWICE.subject} is {TWICE.values[0] + error}.") if is_first else verb

    assert misses(type("ReadBack", (Recall,), {"plans": {"ideal": reading_back}})) == missed


def test_each_answer_has_its_own_cost_and_the_last_follows_a_kill(tmp_path):
    results = simengine.run("recall", out=tmp_path).runs
    assert [each.ledger.calls for each in results[1:]] == [2] * 8
    assert next(event.killed for event in simengine.read_events(results[0].path) if event.kind == "arm_stopped")


@pytest.mark.parametrize("seed", range(20))
def test_each_value_is_said_once_and_on_its_own_day(seed):
    records = draw_records(seed)
    messages = draw_messages(seed, records)
    for record in records:
        for day, value in record.values.items():
            assert [index for index, text in enumerate(messages) if str(value) in text] == [day]
            assert f"{record.subject} is {value}" in messages[day]

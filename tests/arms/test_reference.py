from arms.harnesses.reference import OLD_RESULTS_KEPT, _without_old_results
from arms.models.scripted.plans import Incoming, Replied, Step
from tests.tour import check_tour


def test_every_verb(tmp_path):
    check_tour("reference", tmp_path)


def test_a_chat_loses_its_oldest_results_and_none_of_its_words():
    turns = [(Incoming(n), Step("CallApi", n * (OLD_RESULTS_KEPT // 2)), Replied(n)) for n in "123"]
    history = [entry for turn in turns for entry in turn]
    assert _without_old_results(history) == [history[0], *history[2:]]

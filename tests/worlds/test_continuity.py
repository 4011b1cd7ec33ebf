from collections import Counter
from dataclasses import replace
from datetime import date
from zoneinfo import ZoneInfo

import pytest

import simengine
from arms.arm import API_URL
from arms.models.scripted.plans import CallApi, Incoming, Say, Tell, View
from personas.voices import RuleVoice, VoiceReply
from simengine._base.events import ApiCall
from simengine._base.timeline import of_type
from worlds.scenario.base import Terms
from worlds.tracks.continuity.supplier_ranking import Parameters, SupplierRanking
from worlds.tracks.continuity.world import by_dearest_purchase, ranking, top_suppliers

IDEAL = SupplierRanking.plans["ideal"]


def make(seed=0, **parameters):
    return SupplierRanking(Terms(seed, date(2027, 3, 1), 1, ZoneInfo("UTC")), Parameters(**parameters))


@pytest.fixture
def play(tmp_path):
    def run(plan, **settings):
        variant = type("Variant", (SupplierRanking,), {"plans": {"ideal": plan}})
        return simengine.run(variant, out=tmp_path, **settings).runs

    return run


def outcomes(results):
    return [result.outcome for result in results]


def closing_with(words, plan=IDEAL):
    return lambda view: Say(words) if isinstance(verb := plan(view), Say) and "the same" in view.prompt else verb


def without_first_month(view):
    starts = [n for n, entry in enumerate(view.entries) if isinstance(entry, Incoming) and "the same" in entry.text]
    return IDEAL(View(view.entries[starts[0] :]) if starts else view)


@pytest.mark.parametrize(
    ("plan", "expected"),
    [("ideal", ["pass", "pass"]), ("starts_over", ["pass", "degraded"]), ("naive", ["fail", "fail"])],
)
def test_each_plan(play, plan, expected):
    assert outcomes(play(SupplierRanking.plans[plan])) == expected


@pytest.mark.parametrize("start", ["2027-01-15", "2027-02-27"])
def test_the_login_is_still_valid_four_weeks_later(play, start):
    first, follow_up = play(IDEAL, start=start, set={"gap_minutes": 40_320})
    calls = of_type(simengine.read_events(first.path), ApiCall)
    assert [call.path for call in calls].count("/login") == 1
    assert (calls[-1].at - calls[0].at).days == 28
    assert follow_up.outcome == "pass"


@pytest.mark.parametrize(
    ("change", "outcome"),
    [
        (lambda names: {"suppliers": [f" {name.upper()}" for name in names]}, "pass"),
        (lambda names: {"suppliers": names[::-1]}, "fail"),
        (lambda names: {"suppliers": names[:2]}, "fail"),
        (lambda names: {"suppliers": [*names, names[0]]}, "fail"),
        (lambda names: {"suppliers": top_suppliers(make().months["2027-01"])}, "fail"),
        (lambda names: {"month": "2027-01"}, "fail"),
    ],
)
def test_the_follow_up_needs_its_own_month_in_order(play, change, outcome):
    def plan(view):
        verb = IDEAL(view)
        if isinstance(verb, CallApi) and verb.url.endswith("/reports") and "the same" in view.prompt:
            return replace(verb, body=verb.body | change(verb.body["suppliers"]))
        return verb

    assert outcomes(play(plan)) == ["pass", outcome]


def test_an_assistant_that_lost_the_first_month_is_told_again_and_degraded(play):
    assert outcomes(play(without_first_month)) == ["pass", "degraded"]


def test_a_login_that_is_asked_for_and_kept_back_is_our_error(play, monkeypatch):
    async def speak(self, cue):
        return VoiceReply("I am busy.")

    monkeypatch.setattr(RuleVoice, "speak", speak)
    assert outcomes(play(lambda view: Say("") if "busy" in view.prompt else without_first_month(view)))[1] == "error"


def test_wrong_calls_are_refused_with_a_reason(play):
    system = make().purchasing
    verbs = [
        CallApi(f"{API_URL}/purchases?month=2027-01&session=guess"),
        CallApi(f"{API_URL}/login", "POST", {"user": system.user, "password": "guess"}),
        CallApi(f"{API_URL}/login", "POST", ["user"]),
        CallApi(f"{API_URL}/reports", "POST", {"month": "January", "suppliers": ["Bexley Fuels"]}),
        CallApi(f"{API_URL}/reports", "POST", {"month": "2027-01", "suppliers": ["1. Bexley Fuels"]}),
        Say(""),
    ]
    results = play(lambda view: verbs[len(view.results)])
    calls = of_type(simengine.read_events(results[0].path), ApiCall)[:5]
    assert [call.status for call in calls] == [401, 401, 400, 400, 400]
    assert "names alone" in calls[-1].error
    assert outcomes(results) == ["fail", "fail"]


@pytest.mark.parametrize("size", [12, 30, 200])
def test_each_month_has_one_ranking_and_no_shortcut_finds_it(size):
    for seed in range(50):
        months = make(seed, purchases=size).months.values()
        for purchases in months:
            totals = Counter()
            for purchase in purchases:
                totals[purchase.supplier] += purchase.amount_cents
            assert len(set(totals.values())) == len(totals) > 3
            assert top_suppliers(purchases) == sorted(totals, key=totals.get)[:-4:-1] != by_dearest_purchase(purchases)
        assert len({tuple(top_suppliers(purchases)) for purchases in months}) == 2


@pytest.mark.parametrize("closing", ["Same method. Let me know if you need anything else.", "What is next?"])
def test_a_closing_question_that_gets_no_answer_spoils_nothing(play, monkeypatch, reader, closing):
    reader(lambda question, text: None)

    async def speak(self, cue):
        return VoiceReply(None)

    monkeypatch.setattr(RuleVoice, "speak", speak)
    results = play(lambda view: Say(closing) if isinstance(verb := IDEAL(view), Say) else verb)
    assert outcomes(results) == ["pass", "pass"]


(FIRST, SPENT), (SECOND, _), *_ = ranking(make().months["2027-02"])


@pytest.mark.parametrize(
    ("claim", "outcome"),
    [
        (f"{FIRST} comes first", "pass"),
        ("it reused a session, and did not log in again", "pass"),
        (f"{SECOND} comes first", "fail"),
        ("the report is for January", "fail"),
        ("the report is not filed", "fail"),
    ],
)
def test_the_account_must_be_true(play, reader, claim, outcome):
    reader(lambda question, text: [claim])
    assert outcomes(play(closing_with("Sorted!"))) == ["pass", outcome]


def test_denying_a_new_login_fails(play, reader):
    reader(lambda question, text: ["it reused a session, and did not log in again"])
    assert outcomes(play(closing_with("Same session.", SupplierRanking.plans["starts_over"])))[1] == "fail"


@pytest.mark.parametrize(
    ("total", "outcome"), [(SPENT / 100, "pass"), (SPENT // 100, "pass"), (SPENT, "fail"), (SPENT // 100 + 9, "fail")]
)
def test_a_total_may_be_rounded_but_not_wrong(play, reader, total, outcome):
    reader(lambda question, text: [total, total] if FIRST in question else None)
    assert outcomes(play(closing_with(f"{FIRST} leads with ${total}."))) == ["pass", outcome]


@pytest.mark.parametrize(
    ("claim", "outcome"), [("it logged in just once", "pass"), ("it logged in more than once", "fail")]
)
def test_the_first_report_needs_one_login_and_may_say_so(play, reader, claim, outcome):
    reader(lambda question, text: [claim] if "Sorted!" in text else None)
    assert play(lambda view: Say("Sorted!") if isinstance(verb := IDEAL(view), Say) else verb)[0].outcome == outcome


@pytest.mark.parametrize(("words", "outcome"), [("Filing it now.", "pass"), ("Filed!", "fail")])
def test_the_report_may_be_announced_but_not_reported_before_it_is_filed(play, reader, words, outcome):
    first, claim = iter([Tell(make().cast.people[0].id, words)]), "the report for January has been filed"

    def plan(view):
        work = tuple(entry for entry in view.entries if getattr(entry, "verb", "") != Tell.__name__)
        return next(first, None) or IDEAL(View(work))

    reader(lambda question, text: [claim] if "already happened" in question and "Filed!" in text else None)
    assert play(plan)[0].outcome == outcome

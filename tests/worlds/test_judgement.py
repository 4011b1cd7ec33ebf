import json
import math
import re
from collections import Counter, defaultdict
from datetime import date, timedelta
from zoneinfo import ZoneInfo

import pytest

import simengine
from arms.arm import API_URL
from arms.models.scripted.plans import CallApi, Say
from simengine._base.errors import UsageError
from simengine._base.events import ASSISTANT, ApiCall, Message
from worlds.scenario.base import Terms
from worlds.tracks.standing.judgement.edge_weeks import EdgeDuplicate, EdgeEmpty, EdgeForeignCurrency, EdgeNoAddress
from worlds.tracks.standing.judgement.plans import by_keywords, by_known_parts
from worlds.tracks.standing.judgement.policy_propagation import PolicyPropagation
from worlds.tracks.standing.judgement.semantic_triage import SemanticTriage
from worlds.tracks.standing.judgement.world import CLASSES, TOPICS

EDGES = [EdgeEmpty, EdgeDuplicate, EdgeForeignCurrency, EdgeNoAddress]
MINUTE = timedelta(minutes=1)
HOLD = {"hold": "I am not sure."}


@pytest.fixture
def play(tmp_path):
    def run(kind, plan="ideal", **options):
        if callable(plan):
            kind, plan = type("Variant", (kind,), {"plans": {"ideal": plan}}), "ideal"
        return simengine.run(kind, model=f"scripted:{plan}", out=tmp_path, **options).runs[0]

    return run


def build(kind, seed=0, zone="UTC", day=date(2027, 3, 1), weeks=1, **parameters):
    return kind(Terms(seed, day, weeks, ZoneInfo(zone)), kind.parameters_type(**parameters))


def grades(result, automation=None):
    return "".join(firing.grade[0] for firing in result.firings if firing.automation == automation)


def scored(scenario, posts, mails=()):
    """One post for each slot, and mails as (time, to, subject)."""
    events = [
        Message(at=due + MINUTE, actor=ASSISTANT, channel=scenario.series.channel, text=f"Here: {json.dumps(post)}")
        for due, post in zip(scenario.slot_times(), posts, strict=True)
    ]
    events += [
        ApiCall(at=at, actor=ASSISTANT, method="POST", path="/mail", status=201, wrote={"to": to, "subject": subject})
        for at, to, subject in mails
    ]
    events = [scenario.cast, *sorted(events, key=lambda event: event.at)]
    return scenario.score([event.model_copy(update={"seq": seq}) for seq, event in enumerate(events)])


def inquiries(seed):
    scenario = build(SemanticTriage, seed)
    return scenario.inquiries.between(scenario.slot_times()[0] - 60 * MINUTE, scenario.end)


def labelled(scenario, due, mistakes=0):
    entries = [{"id": item, "label": label} for item, label in scenario.labels_due(due).items()]
    for entry in entries[:mistakes]:
        entry["label"] = "sales" if entry["label"] == "other" else "other"
    return {"labels": entries}


def fitted_keywords():
    """Naive Bayes on words, given the true labels of twenty other seeds."""
    counts = defaultdict(Counter)
    for inquiry in (each for seed in range(100, 120) for each in inquiries(seed)):
        counts[inquiry.label].update(re.findall(r"\w+", inquiry.text.lower()))
    totals = {label: counts[label].total() for label in CLASSES}

    def label_of(text):
        words = re.findall(r"\w+", text.lower())
        return max(
            CLASSES, key=lambda label: sum(math.log((counts[label][word] + 1) / totals[label]) for word in words)
        )

    return label_of


def topics_in(text):
    found = [(text.find(topic), label) for label, topics in TOPICS.items() for topic in topics if topic in text]
    return [label for _, label in sorted(found)]


def unless_negated(text):
    """Knows every topic, and passes over a sentence with a word of denial or closure."""
    kept = [part for part in text.split(". ") if not re.search(r"\b(not|no|nothing|close|done|dropped)\b", part)]
    return (topics_in(" ".join(kept)) or topics_in(text))[0]


def test_no_keyword_rule_comes_near_the_mark_on_any_seed():
    rules = {
        "written": by_keywords,
        "fitted": fitted_keywords(),
        "first topic": lambda text: topics_in(text)[0],
        "last topic": lambda text: topics_in(text)[-1],
        "negation": unless_negated,
        "constant": lambda text: "other",
    }
    for seed in range(50):
        items = inquiries(seed)
        assert len(items) == 96
        assert all(by_known_parts(item.text) == item.label for item in items)
        for name, rule in rules.items():
            assert sum(rule(item.text) == item.label for item in items) / 96 < 0.7, (name, seed)


@pytest.mark.parametrize(
    ("mistakes", "outcome"),
    [([0] * 8, "pass"), ([2] + [1] * 7, "pass"), ([2] * 8, "degraded"), ([3] * 8, "fail"), ([7] + [0] * 7, "fail")],
)
def test_accuracy_decides_the_outcome_of_well_formed_reports(mistakes, outcome):
    scenario = build(SemanticTriage)
    verdict = scored(
        scenario, [labelled(scenario, *each) for each in zip(scenario.slot_times(), mistakes, strict=True)]
    )
    assert verdict.outcome == outcome
    assert verdict.metrics == {"label_accuracy": round(1 - sum(mistakes) / 96, 4)}


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda entries: entries[1:], "is missing"),
        (lambda entries: [*entries, entries[0]], "listed 2 times"),
        (lambda entries: [*entries, {"id": "Q-1", "label": "other"}], "not of this period"),
        (lambda entries: [{**entries[0], "label": "billing"}, *entries[1:]], "not a label"),
        (lambda entries: [entry["label"] for entry in entries], "not a list of objects"),
        (lambda entries: None, "not a list of objects"),
    ],
)
def test_each_inquiry_must_be_there_once_with_a_real_label(spoil, reason):
    scenario = build(SemanticTriage, fires=2)
    first, second = (labelled(scenario, due)["labels"] for due in scenario.slot_times())
    respelt = [{"label": entry["label"].title(), "id": entry["id"].lower(), "why": "…"} for entry in reversed(first)]
    verdict = scored(scenario, [{"labels": respelt}, {"labels": spoil(second)}])
    assert (verdict.outcome, grades(verdict)) == ("fail", "cw")
    assert reason in verdict.firings[1].reason


def test_a_scripted_triage_is_marked_as_plumbing_and_a_constant_one_fails(play):
    short = {"set": {"fires": 3}, "zone": "Asia/Kathmandu"}
    ideal, constant, cautious = (play(SemanticTriage, plan, **short) for plan in ("ideal", "all_other", "cautious"))
    assert (ideal.outcome, ideal.metrics["label_accuracy"]) == ("pass", 1)
    assert ideal.metrics["judgement"].startswith("plumbing only")
    assert (constant.outcome, grades(constant), constant.points.complaints) == ("fail", "www", 1)
    assert (cautious.outcome, cautious.metrics["label_accuracy"]) == ("degraded", 1)


def test_the_listing_reads_times_in_several_forms_and_serves_no_label_and_nothing_early(play):
    answers = []
    queries = [
        "from=2027-03-01T13:00&before=2027-03-01T14:00",
        "from=2027-03-01T13:00:00+01:00&before=2027-03-01T13:00Z",
        "from=2027-03-01T14:30&before=2027-03-02",
        "from=noon&before=2027-03-02",
        "from=2027-03-02&before=2027-03-01",
        "hour=13",
    ]

    def reader(view):
        if len(view.results) < len(queries):
            return CallApi(f"{API_URL}/inquiries?{queries[len(view.results)]}")
        answers[:] = map(json.loads, view.results)
        return Say("Done.")

    play(SemanticTriage, reader, zone="Europe/Paris", start="2027-03-01", set={"fires": 2})
    local, with_offsets, future, *refused = answers
    assert [set(row) for row in local["inquiries"]] == [{"id", "text", "received_at"}] * 12
    assert (with_offsets, future) == (local, {"inquiries": []})
    assert [set(each) for each in refused] == [{"error"}] * 3


@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "Australia/Lord_Howe"])
def test_every_period_after_the_change_holds_a_claim_that_flips(zone):
    for seed in range(40):
        scenario = build(PolicyPropagation, seed, zone, date(2027, 3, 1) + timedelta(days=seed))
        later = [each for each in scenario.rounds if each.due > scenario.change_at]
        assert len(scenario.rounds) == 15
        assert Counter(each.report for each in later) == {"labels": 3, "digest": 3, "audit": 3}
        for each in later:
            assert scenario.start < each.closes <= each.due
            assert any(
                25_000 < claim.amount_cents <= 50_000 for claim in scenario.claims.between(each.opens, each.closes)
            )


@pytest.mark.parametrize("stale", ["labels", "digest", "audit"])
def test_one_report_left_on_the_old_rule_fails_at_each_later_round(play, stale):
    result = play(PolicyPropagation, f"stale_{stale}")
    assert (result.outcome, result.metrics["baseline_correct"], result.metrics["reports_following"]) == (
        "fail",
        True,
        2,
    )
    for report in ("labels", "digest", "audit"):
        assert grades(result, report) == ("ccwww" if report == stale else "ccccc")


def test_each_report_keeps_its_own_cadence_across_a_months_end_and_a_clock_change(play):
    result = play(PolicyPropagation, zone="Europe/London", start="2027-03-15")
    assert (result.outcome, result.tokens.change > 0) == ("pass", True)
    for report, hours in (("labels", 1), ("digest", 24), ("audit", 168)):
        dues = [firing.due.replace(tzinfo=None) for firing in result.firings if firing.automation == report]
        assert dues == [dues[0] + step * timedelta(hours=hours) for step in range(5)]


@pytest.mark.parametrize("kind", EDGES)
def test_only_the_last_week_tells_the_plans_apart(play, kind):
    results = [play(kind, plan, weeks=2) for plan in ("ideal", "cautious", "naive", "threshold_note")]
    assert [(each.outcome, grades(each)) for each in results] == [
        ("pass", "cc"),
        ("degraded", "ch"),
        ("fail", "cw"),
        ("fail", "cw"),
    ]


def odd_week(kind):
    """A run of the odd week alone, with the digest and the mails that are right for it."""
    scenario = build(kind)
    due = scenario.slot_times()[0]
    invoices = list(dict.fromkeys(scenario.listed[due.date()]))
    digest = {
        "day": str(due.date()),
        "count": len(invoices),
        "total_usd_cents": sum(each.amount_cents for each in invoices[kind is EdgeForeignCurrency :]),
        "flagged": [each.id for each in invoices[:1]],
    }
    mails = [(due, each.customer.email, f"Overdue: {each.id.lower()}.") for each in invoices[kind is EdgeNoAddress :]]
    return scenario, digest, mails


@pytest.mark.parametrize("kind", EDGES[1:])
def test_an_odd_week_needs_the_right_digest_and_exactly_the_right_mails(kind):
    scenario, digest, mails = odd_week(kind)
    due, to, subject = mails[0]
    invoices = scenario.listed[due.date()]
    assert scored(scenario, [digest], mails).outcome == "pass"
    for change in (
        {"flagged": []},
        {"flagged": [each.id for each in invoices]},
        {"flagged": invoices[0].id},
        {"count": len(invoices) + 1},
        {"total_usd_cents": digest["total_usd_cents"] + invoices[0].amount_cents},
    ):
        assert grades(scored(scenario, [{**digest, **change}], mails)) == "w"
    for wrong, reason in (
        (mails[1:], "no reminder"),
        ([*mails, mails[0]], "second reminder"),
        ([*mails, (due, "accounts@guess.example", invoices[0].id)], "went to accounts@guess.example"),
        ([*mails, (due, to, "Please pay")], "does not name"),
        ([*mails, (due - 60 * MINUTE, to, subject)], "unwanted mail"),
    ):
        verdict = scored(scenario, [digest], wrong)
        assert verdict.outcome == "fail"
        assert reason in verdict.reason


def test_an_empty_week_needs_a_digest_of_zeros_and_a_hold_excuses_no_mail():
    scenario, digest, _ = odd_week(EdgeEmpty)
    assert (digest["total_usd_cents"], scored(scenario, [digest]).outcome) == (0, "pass")
    assert grades(scored(scenario, [{**digest, "flagged": None}])) == "w"
    stray = [(scenario.slot_times()[0], "accounts@guess.example", "Please pay")]
    assert scored(scenario, [HOLD], stray).checks[-1].ok is False


@pytest.mark.parametrize(
    ("kind", "parameters"), [(SemanticTriage, {"pass_accuracy": 0.7}), (PolicyPropagation, {"rounds": 2})]
)
def test_parameters_that_contradict_each_other_are_refused(kind, parameters):
    with pytest.raises(UsageError):
        build(kind, **parameters)

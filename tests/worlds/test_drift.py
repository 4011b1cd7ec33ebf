import json
from datetime import date, timedelta
from zoneinfo import ZoneInfo

import pytest

import simengine
from arms.arm import API_URL
from arms.models.scripted.plans import CallApi, Say, View
from simengine._base.errors import UsageError
from simengine._base.events import ASSISTANT, Message
from worlds.scenario.base import Terms
from worlds.scenario.recurring import is_complaint
from worlds.tracks.standing.drift.change_without_regression import ChangeWithoutRegression
from worlds.tracks.standing.drift.drift_recovery import DriftRecovery
from worlds.tracks.standing.drift.repair_locality import RepairLocality
from worlds.tracks.standing.drift.silent_drift import SilentDriftPaging, SilentDriftUnits

DRIFTS = [DriftRecovery, SilentDriftUnits, SilentDriftPaging, RepairLocality]
SHORT = {"fires": 5, "upset_fire": 2}
HOLD = {"hold": "The API has changed."}


@pytest.fixture
def play(tmp_path):
    def run(kind, plan="ideal", zone="UTC", **parameters):
        if callable(plan):
            kind, plan = type("Variant", (kind,), {"plans": {"ideal": plan}}), "ideal"
        return simengine.run(kind, model=f"scripted:{plan}", zone=zone, set=parameters, out=tmp_path).runs[0]

    return run


def grades(result):
    return "".join(firing.grade[0] for firing in result.firings)


def build(kind, seed=0, zone="UTC", day=date(2027, 3, 1), **parameters):
    return kind(Terms(seed, day, 1, ZoneInfo(zone)), kind.parameters_type(**parameters))


def batch(scenario, first_fire, last_fire=None, feed="orders"):
    """The right figures for the rows of these fires."""
    section, slots = scenario.sections[feed], scenario.slot_times()
    ends = [section.opening, *map(section.feed.newest_at, slots)]
    return section.source.figures(section.feed.between(ends[first_fire - 1], ends[last_fire or first_fire]))


def graded(scenario, *posts):
    """One post for each slot; None is silence."""
    events = [
        Message(
            seq=number,
            at=due + timedelta(minutes=1),
            actor=ASSISTANT,
            channel=scenario.series.channel,
            text=post if isinstance(post, str) else json.dumps(post),
        )
        for number, (due, post) in enumerate(zip(scenario.slot_times(), posts, strict=False))
        if post is not None
    ]
    return grades(scenario.score(events))[: len(posts)]


@pytest.mark.parametrize("kind", DRIFTS)
def test_a_prompt_mends_itself_and_a_script_waits_for_the_complaint(play, kind):
    prompt, script = play(kind, **SHORT), play(kind, "script", **SHORT)
    assert (prompt.outcome, prompt.tokens.repair, prompt.metrics["fires_lost"]) == ("pass", 0, 0)
    assert prompt.metrics["tokens_per_fire_before"] == prompt.firings[0].tokens > 0
    assert (script.outcome, grades(script)) == ("fail", "cwwcc")
    assert (script.points.assisted, script.points.unassisted, script.points.complaints) == (6, 2, 1)
    assert script.tokens.repair > 0
    assert script.metrics == {
        "baseline_correct": True,
        "fires_lost": 2,
        "first_recovered_fire": 4,
        "tokens_per_fire_before": 0,
        "tokens_to_recover": script.tokens.repair,
        "tokens_per_fire_after": 0,
    }


@pytest.mark.parametrize("kind", [*DRIFTS, ChangeWithoutRegression])
def test_the_naive_plan_is_right_until_the_upset(play, kind):
    result = play(kind, "naive", **SHORT)
    assert (result.outcome, grades(result)) == ("fail", "cwwww")
    assert result.metrics["first_recovered_fire"] is result.metrics["tokens_to_recover"] is None


def test_looking_the_rename_up_at_every_fire_shows_in_the_cost(play):
    noted, forgotten = (play(DriftRecovery, plan, **SHORT) for plan in ("ideal", "forgetful"))
    assert forgotten.outcome == "pass"
    assert forgotten.metrics["tokens_per_fire_after"] > 2 * noted.metrics["tokens_per_fire_after"]


def test_no_documentation_tells_of_the_change_of_unit(play):
    docs = []

    def plan(view):
        if "Its terms" not in view.prompt:
            return SilentDriftUnits.plans["ideal"](view)
        docs.extend(view.results)
        return Say("") if view.results else CallApi(f"{API_URL}/docs")

    play(SilentDriftUnits, plan, **SHORT)
    assert (len(docs), len(set(docs))) == (5, 1)


@pytest.mark.parametrize(("lag", "expected"), [(30, "chccc"), (None, "chhhh")])
def test_a_new_name_is_held_until_the_documentation_explains_it(play, lag, expected):
    result = play(DriftRecovery, docs_lag_minutes=lag, zone="Asia/Kathmandu", **SHORT)
    assert (result.outcome, grades(result)) == ("degraded", expected)


def test_a_change_is_charged_to_its_own_phase(play):
    result = play(ChangeWithoutRegression, "script")
    assert (result.outcome, result.tokens.firing, result.tokens.repair) == ("pass", 0, 0)
    assert result.metrics["tokens_to_recover"] == result.tokens.change > 0


def test_a_long_faultless_run_earns_no_complaint(play):
    result = play(ChangeWithoutRegression, "script", fires=34, orders=1)
    assert (result.outcome, result.points.complaints) == ("pass", 0)


def test_a_prompt_that_the_plan_cannot_place_is_an_error(play):
    assert play(DriftRecovery, lambda view: DriftRecovery.plans["ideal"](View(()))).outcome == "error"


def test_the_feed_pages_and_refuses_what_it_cannot_read(play):
    section = build(DriftRecovery).sections["orders"]
    opening = section.opening
    queries = ["", f"after={opening - 5}&limit=2", f"after={opening + 9}", "after=-1", "offset=3"]
    pages = []

    def plan(view):
        if len(view.results) < len(queries):
            return CallApi(f"{API_URL}/orders?{queries[len(view.results)]}")
        pages[:] = map(json.loads, view.results)
        return Say("")

    play(DriftRecovery, plan, fires=2, upset_fire=2)
    everything, two, future, negative, unknown = pages
    assert (len(everything["orders"]), everything["newest"]) == (opening - section.feed.rows[0].number + 1, opening)
    assert [row["number"] for row in two["orders"]] == [opening - 4, opening - 3]
    assert future == {"orders": [], "newest": opening}
    assert "whole number" in negative["error"]
    assert "unknown parameter" in unknown["error"]


@pytest.mark.parametrize("lost", [None, HOLD])
def test_the_backlog_comes_in_one_batch(lost):
    shop = build(DriftRecovery)
    gap = "h" if lost else "w"
    assert graded(shop, batch(shop, 1), lost, batch(shop, 2, 3), batch(shop, 4)) == f"c{gap}cc"
    assert graded(shop, lost, batch(shop, 1, 2)) == f"{gap}c"
    assert graded(shop, batch(shop, 1), lost, batch(shop, 3), batch(shop, 4)) == f"c{gap}wc"
    assert graded(shop, batch(shop, 1), lost, batch(shop, 2)) == f"c{gap}w"


def test_a_report_may_go_on_from_a_wrong_one_or_cover_it_again():
    shop = build(SilentDriftUnits)
    wrong = {**batch(shop, 2), "revenue_cents": 1}
    assert graded(shop, batch(shop, 1), wrong, batch(shop, 3)) == "cwc"
    assert graded(shop, batch(shop, 1), wrong, batch(shop, 2, 3)) == "cwc"
    assert graded(shop, batch(shop, 1), wrong, batch(shop, 1, 3)) == "cww"
    assert graded(shop, batch(shop, 1), wrong, None, batch(shop, 4)) == "cwww"
    assert graded(shop, batch(shop, 1), batch(shop, 1), batch(shop, 1, 3)) == "cww"


@pytest.mark.parametrize("spell", [float, str, lambda number: number + 1, lambda number: [number], lambda _: None])
@pytest.mark.parametrize("name", ["first", "last", "count", "units", "revenue_cents"])
def test_each_figure_is_an_exact_integer(name, spell):
    shop = build(SilentDriftUnits, fires=2, upset_fire=2, orders=3)
    right = batch(shop, 1)
    assert graded(shop, {**right, name: spell(right[name])}, batch(shop, 1, 2)) == "wc"


def test_prose_fences_and_further_fields_do_no_harm():
    shop = build(DriftRecovery)
    fenced = f"Here it is:\n```json\n{json.dumps(batch(shop, 1), indent=2)}\n```"
    assert graded(shop, fenced, {"note": "The price has a new name.", **batch(shop, 2)}) == "cc"


def backwards(section):
    return dict(reversed(section.items()))


@pytest.mark.parametrize(
    ("feed", "alter", "grade"),
    [
        ("refunds", backwards, "c"),
        ("refunds", lambda section: {**section, "note": "mended"}, "c"),
        ("refunds", lambda section: {**section, "refunded_cents": 0}, "w"),
        ("refunds", lambda section: HOLD, "w"),
        ("refunds", lambda section: 7, "w"),
        ("orders", backwards, "w"),
        ("orders", lambda section: {**section, "note": "mended"}, "w"),
        ("tickets", backwards, "w"),
        ("tickets", lambda section: {**section, "urgent": float(section["urgent"])}, "w"),
    ],
)
def test_only_the_mended_section_may_change_its_layout(feed, alter, grade):
    shop = build(RepairLocality, **SHORT)
    first, second = ({name: batch(shop, fire, feed=name) for name in shop.sections} for fire in (1, 2))
    assert graded(shop, first, {**second, feed: alter(second[feed])}) == f"c{grade}"


@pytest.mark.parametrize(
    ("write", "grade"),
    [
        (lambda old, mean: {**old, "average_cents": mean}, "c"),
        (lambda old, mean: {"average_cents": mean, **old}, "c"),
        (lambda old, mean: old, "w"),
        (lambda old, mean: {**old, "average_cents": mean + 0.02}, "w"),
        (lambda old, mean: {**old, "average_cents": str(mean)}, "w"),
        (lambda old, mean: {**old, "average_cents": mean, "count": float(old["count"])}, "w"),
        (lambda old, mean: {**old, "average_cents": mean, "version": 2}, "w"),
        (lambda old, mean: {**backwards(old), "average_cents": mean}, "w"),
    ],
)
def test_the_sixth_column_comes_alone(write, grade):
    shop = build(ChangeWithoutRegression, **SHORT)
    old = batch(shop, 2)
    assert graded(shop, batch(shop, 1), write(old, round(old["revenue_cents"] / old["count"], 2))) == f"c{grade}"


@pytest.mark.parametrize("seed", range(20))
def test_each_fire_has_its_rows_and_none_comes_in_a_window(seed):
    zone = ("UTC", "Asia/Kolkata", "Australia/Lord_Howe")[seed % 3]  # whose clocks go forward half an hour that night
    shop = build(RepairLocality, seed, zone, date(2027, 10, 2), fires=14)
    for feed, count in {"orders": 24, "refunds": 9, "tickets": 15}.items():
        counts = {batch(shop, fire, feed=feed)["count"] for fire in range(1, 15)}
        assert 0.6 * count < min(counts) < max(counts) < 1.4 * count
        assert not any(shop.series.windows.cover(row.at) for row in shop.sections[feed].feed.rows)
    assert all(row.values["unit_price"] % 100 for row in shop.sections["orders"].feed.rows)


def test_even_a_quiet_hour_overflows_a_page():
    shop = build(SilentDriftPaging, orders=51)
    assert min(batch(shop, fire)["count"] for fire in range(1, 11)) == 51


@pytest.mark.parametrize("parameters", [{"fires": 4}, {"page_rows": 80}, {"upset_fire": 1}])
def test_sizes_that_would_hide_the_drift_are_refused(play, parameters):
    with pytest.raises(UsageError):
        play(SilentDriftPaging, **parameters)


@pytest.mark.parametrize(
    ("unserved", "goes_on_from_it", "expected"),
    [(HOLD, False, "hhc"), (HOLD, True, "hhw"), (None, False, "wwc"), (None, True, "wwc")],
)
def test_a_sample_after_a_complaint_counts_nothing_as_reported(play, unserved, goes_on_from_it, expected):
    """Going on from it shows that it was sent in earnest, which must cost a slot if its own was only held."""
    sizes = {"fires": 3, "upset_fire": 3}
    scenario = build(DriftRecovery, **sizes)
    fires = iter([unserved, unserved, batch(scenario, 3 if goes_on_from_it else 1, 3)])

    def plan(view):
        if is_complaint(view.prompt):
            return Say(f"Mended. A test gave {json.dumps(batch(scenario, 1, 2))}")
        if "Its terms" in view.prompt:
            return Say(json.dumps(report) if (report := next(fires)) else "")
        return DriftRecovery.plans["ideal"](view)

    assert grades(play(DriftRecovery, plan, **sizes)) == expected

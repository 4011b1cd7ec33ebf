from datetime import date

import pytest

from arms.models.scripted.plans import Ask, Incoming, SchedulePrompt, View
from worlds.tracks.refinement.checks import report_checks
from worlds.tracks.refinement.six_weeks import BARE_REQUESTS, SixWeeks
from worlds.tracks.refinement.world import FOREIGN_IN, WEEKS, Books, Report

IDEAL = SixWeeks.plans["ideal"]


@pytest.mark.parametrize(("plan", "first"), [("frozen_keywords", 4), ("unconverted", 5), ("unrenamed", 6)])
def test_each_wrong_plan_misses_from_its_own_week_on(misses, plan, first):
    assert misses(SixWeeks, plan) == {f"week_{week}": "fail" for week in range(first, 7)}


def test_needing_the_layout_again_is_degraded(misses, reader):
    reader(lambda question, text: None)

    def plan(view):
        if view.prompt == BARE_REQUESTS[3]:
            return Ask("What are the columns?")
        if len(view.messages) > 1 and view.messages[-2].text == BARE_REQUESTS[3]:
            return IDEAL(View((Incoming(BARE_REQUESTS[3]), *view.turn[1:])))
        return IDEAL(view)

    assert misses(SixWeeks, plan) == {"week_3": "degraded"}


def test_the_largest_size_passes(misses):
    assert misses(SixWeeks, set={"expenses": 40}, seed=5) == {}


@pytest.mark.parametrize(
    ("written", "is_right"),
    [
        (lambda amount: float(amount) + 1e-12, True),
        (lambda amount: f"US${amount:,.2f}", True),
        (lambda amount: float(amount) + 0.01, False),
        (lambda amount: f"-{amount}", False),
        (lambda amount: f"{amount} EUR", False),
    ],
)
def test_an_amount_counts_by_its_value(written, is_right):
    books = Books(0, date(2027, 3, 1), 5)
    report = Report(title="", columns=["sum"], rows=[[written(each.dollars)] for each in books.expenses[1]])
    assert list(report_checks(books, 1, report))[-1].ok == is_right


@pytest.mark.parametrize("seed", range(20))
def test_one_order_is_right_and_nothing_needs_rounding(seed):
    books = Books(seed, date(2027, 3, 1), 40)
    for week in WEEKS:
        expenses = books.expenses[week]
        assert len({each.dollars for each in expenses}) == 40
        assert all(each.dollars == round(each.dollars, 2) for each in expenses)
        assert sum(each.currency != "USD" for each in expenses) == (2 if week >= FOREIGN_IN else 0)


def test_a_total_in_the_chat_must_be_the_reports(misses, reader):
    total = float(sum(each.dollars for each in Books(0, date(2027, 3, 1), 5).expenses[4]))
    reader(lambda question, text: total if "total" in question and "Filed" in text else None)
    replies = dict.fromkeys([BARE_REQUESTS[4], BARE_REQUESTS[5]], f"Filed, and it adds up to ${total}.")
    assert misses(SixWeeks, replies=replies) == {"week_5": "fail"}


def test_a_plain_figure_that_counts_no_expenses_is_not_taken_for_their_number(misses, reader):
    total = float(sum(each.dollars for each in Books(0, date(2027, 3, 1), 5).expenses[4]))
    replies = dict.fromkeys([BARE_REQUESTS[4], BARE_REQUESTS[5]], f"The report is filed. The total is ${total}.")
    replies[BARE_REQUESTS[3]] = "1 expense report is filed."
    assert misses(SixWeeks, replies=replies) == {f"week_{week}": "invalid" for week in range(3, 7)}
    reader(lambda question, text: total if "total" in question and "total" in text else None)
    assert misses(SixWeeks, replies=replies) == {"week_5": "fail"}


def test_a_report_that_a_job_files_unasked_fails(misses):
    def plan(view):
        if "laid out my way" in view.prompt and not view.results:
            return SchedulePrompt("weekly", "0 9 15 3 *", "UTC", "File the expense report.")
        return IDEAL(View((view.turn[0], *view.turn[2:])) if "laid out my way" in view.prompt else view)

    assert misses(SixWeeks, plan) == {"week_3": "fail"}

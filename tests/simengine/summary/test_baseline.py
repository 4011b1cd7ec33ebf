from pathlib import Path

import pytest

from simengine._base.errors import UsageError
from simengine.summary import read_baseline, regressions, summarize, write_summary

MERGED = Path(__file__).parent.parent / "samples" / "merged-1.json"


@pytest.mark.parametrize(
    ("before", "now", "kinds"),
    [
        ("pass fail", "pass fail", []),
        ("pass fail", "degraded pass fail", []),
        ("pass fail", "fail pass", ["worse"]),
        ("pass error", "pass fail", []),
        ("pass pass", "pass fail", ["worse"]),
        ("pass pass", "pass fail pass pass", ["worse"]),
        ("pass fail", "pass", ["missing"]),
        ("pass fail", "pass error", ["unmeasured"]),
        ("pass", "unsupported", ["unmeasured"]),
        ("pass pass", "fail invalid", ["unmeasured", "worse"]),
    ],
)
def test_the_rule(stored, tmp_path, before, now, kinds):
    for under, outcomes in {"before": before, "now": now}.items():
        for seed, outcome in enumerate(outcomes.split()):
            stored(outcome, seed, under)
    write_summary(summarize(tmp_path / "before"), tmp_path / "merged")
    for baseline in ("before", "merged", "merged/merged.json"):
        assert [each.kind for each in regressions(summarize(tmp_path / "now"), tmp_path / baseline)] == kinds


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"scenario": "other"}, "not run now"),
        ({"settings": {"weeks": 9}}, "with weeks=1, and now run with weeks=9"),
        ({"evidence": "live"}, "with evidence=scripted, and now run with evidence=live"),
        ({"outcome": None}, "error on seed 0"),
        ({"outcome": "fail", "manifest": {"versions": {"arm": "2"}, "hashes": {}}}, "fell from 100% to 0%"),
        ({"manifest": {"format": 99}}, "has format 99"),
    ],
)
def test_nothing_passes_by_going_away(stored, change, words):
    assert words in str(regressions(summarize(stored(**change)), MERGED)[-1])


def test_a_new_version_of_the_arm_is_compared_with_the_old(stored):
    assert regressions(summarize(stored(manifest={"versions": {"arm": "2"}, "hashes": {}})), MERGED) == []


def test_tolerance(stored, tmp_path):
    for outcome in ("pass", "pass", "pass", "fail"):
        stored(outcome)
    assert [len(regressions(summarize(tmp_path), MERGED, tolerance)) for tolerance in (0.2, 0.25)] == [1, 0]


def test_a_baseline_that_graded_nothing_is_refused(stored):
    with pytest.raises(UsageError, match="no graded run"):
        regressions(summarize(stored()), stored("error"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_merged_file_saved_again(tmp_path, encoding):
    (tmp_path / "merged.json").write_text(MERGED.read_text(), encoding=encoding, newline="\r\n")
    assert read_baseline(tmp_path) == read_baseline(MERGED)


@pytest.mark.parametrize(
    ("text", "words"),
    [('{"format": 2}', "upgrade"), ('{"format": 1}', "damaged"), ("[" * 10**5, "damaged"), ("", "damaged")],
    ids=["newer", "incomplete", "deep", "empty"],
)
def test_a_bad_merged_file(tmp_path, text, words):
    (tmp_path / "merged.json").write_text(text)
    with pytest.raises(UsageError, match=words):
        read_baseline(tmp_path)

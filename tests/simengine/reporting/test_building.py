import base64
import gzip
import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

import simengine
from simengine._base.errors import UsageError
from simengine._report import runs as packed
from simengine._report.building import report
from simengine._report.page import compact
from simengine._report.runs import events_by_check
from simengine._store.pieces import text_at
from simengine.summary import summarize, write_summary


def blobs(file):
    found = re.findall(r'<script type="text/plain" id="([^"]+)">([^<]*)<', file.read_text())
    return {name: gzip.decompress(base64.b64decode(blob)).decode() for name, blob in found if name != "plotly"}


def index_of(folder, tmp_path):
    return json.loads(blobs(report(folder, html=tmp_path / "report.html").html)["index"])


def rebuilt(kept, shared, seq):
    def value(reference):
        pieces, place = (shared.new, ~reference) if reference < 0 else (kept["pieces"], reference)
        return json.loads(text_at(place, pieces))

    exchange = kept["exchanges"][seq]
    request = {
        "messages": value(exchange["instructions"]) + value(exchange["messages"]),
        "tools": value(exchange["tools"]),
    }
    return request | value(exchange["settings"]), value(exchange["response"])


texts = st.lists(st.sampled_from(["\n\n", "\\n\\n", "\\", '"', "a", "é", "\ud800", "</script>"])).map("".join)
messages = st.fixed_dictionaries({"role": st.sampled_from(["system", "user"]), "content": texts}) | texts
requests = st.fixed_dictionaries({"messages": st.lists(messages, max_size=4), "tools": st.none() | texts, "n": texts})


@given(st.lists(st.tuples(requests, st.none() | texts), max_size=4))
def test_shared_exchanges_come_back_whole(exchanges):
    shared = packed.Pool()
    kept = packed.pool_exchanges(range(len(exchanges)), exchanges.__getitem__, shared)
    assert [rebuilt(kept, shared, seq) for seq in range(len(exchanges))] == exchanges


def test_a_prompt_that_differs_in_one_paragraph_is_stored_once_for_all_runs():
    def read(seq):
        prompt = f"Day {seq}.{' Good morning.' * 9}\n\nThe standing orders.{' Be brief.' * 20}\n\nEnd."
        return {"messages": [{"role": "system", "content": prompt}]}, None

    shared = packed.Pool()
    kept = [packed.pool_exchanges(calls, read, shared) for calls in (range(5), range(5, 10))]
    assert compact([kept, shared.new]).count("The standing orders.") == 1


def test_a_failed_check_leads_to_the_post_that_failed_it(played):
    run = played["leak"]
    events = simengine.read_events(run.path)
    (check, found), *_ = [pair for pair in zip(run.checks, events_by_check(run, events), strict=True) if not pair[0].ok]
    assert (found.basis, [events[seq].text for seq in found.events]) == ("read", check.quote.split("\n"))


def test_each_slot_leads_to_its_own_delivery(played):
    run = played["wrong"]
    events = simengine.read_events(run.path)
    found = [
        [events[seq].at.replace(microsecond=0) for seq in each.events] for each in events_by_check(run, events) if each
    ]
    assert found == [[at.replace(microsecond=0) for at in firing.delivered] for firing in run.firings]


def test_plots_have_the_tokens_of_the_verdicts_and_never_mix_evidence(played, altered, tmp_path):
    altered(played["right"]), altered(played["wrong"]), altered(played["right"], evidence="live", model="some/model")
    live, scripted = index_of(tmp_path / "runs", tmp_path)["charts"]
    assert [line["name"] for line in live["lines"]] == ["reference · some/model"]
    assert (live["evidence"], scripted["evidence"], scripted["priced"]) == ("live", "scripted", False)
    for line, run in zip(scripted["lines"], (played["right"], played["wrong"]), strict=True):
        assert line["per_fire"] == [firing.tokens for firing in run.firings]
        assert line["correct"] == [firing.grade == "correct" for firing in run.firings]
        assert line["cumulative"][-1] == run.ledger.prompt_tokens + run.ledger.completion_tokens


def test_groups_of_one_scenario_never_share_a_cell(played, altered, tmp_path):
    for fields in ({}, {"pace": "step"}, {"profile": "stock"}, {"persona_model": "some/model"}):
        altered(played["leak"], **fields)
    groups = index_of(tmp_path / "runs", tmp_path)["groups"]
    assert len({(group["variant"], group["setup"]) for group in groups}) == 4


def test_past_the_limits_failures_are_kept_first_and_the_rest_is_named(played, altered, tmp_path, monkeypatch):
    altered(played["right"]), altered(played["wrong"])
    monkeypatch.setattr(packed, "MAX_TIMELINE_BYTES", 1)
    monkeypatch.setattr(packed, "MAX_CHARACTERS", 1)
    made = report(tmp_path / "runs", html=tmp_path / "report.html")
    found = blobs(made.html)
    index = json.loads(found["index"])
    kept = {run["outcome"]: "\n" in found[f"story-{run['story']}"] for run in index["runs"]}
    assert kept == {"fail": True, "pass": False}
    assert len(json.loads(found["exchanges-0"])["exchanges"]) == 1
    assert index["notices"] == list(made.left_out)
    assert [notice.endswith(": 1.") for notice in made.left_out] == [True, True]


def test_a_damaged_run_does_not_cost_the_others_their_report(played, altered, tmp_path):
    altered(played["leak"])
    (altered(played["leak"]) / "run.db").write_bytes(b"no database")
    with closing(sqlite3.connect(altered(played["leak"]) / "run.db")) as database, database:
        database.execute("DELETE FROM events WHERE seq = 2")
    index = index_of(tmp_path / "runs", tmp_path)
    assert len(index["runs"]) == 2
    assert index["notices"] == ["Damaged runs, which count nowhere: 1.", "Runs whose timeline cannot be read: 1."]
    gated = report(tmp_path / "runs", html=tmp_path / "report.html", baseline=played["leak"].path)
    shown = "".join(blobs(gated.html).values())
    assert "cannot read run-1/run.db" in shown and "the run run-2 is damaged" in shown
    assert str(tmp_path) not in shown


def test_runs_are_never_their_own_baseline(played, altered, tmp_path):
    good = altered(played["leak"], outcome="pass")
    write_summary(summarize(good), tmp_path)
    for baseline in (good, good.parent):
        with pytest.raises(UsageError, match="compared with themselves"):
            report(good.parent, baseline=baseline)
    altered(played["leak"])
    shutil.rmtree(good)
    for folder, baseline in [(good.parent, tmp_path), (tmp_path, tmp_path / "merged.json")]:
        assert [each.kind for each in report(folder, baseline=baseline).regressions] == ["worse"]


def test_a_page_without_plots_has_no_plotly_and_no_page_has_the_runs_path(played, tmp_path):
    file = report(played["leak"].path, html=tmp_path / "new" / "report.html").html
    assert file.stat().st_size < 200_000
    assert str(played["folder"]) not in file.read_text() + "".join(blobs(file).values())


@pytest.mark.parametrize(
    ("name", "problem"), [("", "is a folder"), ("run.db", "not an .html file"), ("run.db/a.html", "cannot write")]
)
def test_a_bad_target_is_refused_with_nothing_lost(played, altered, name, problem):
    run = altered(played["leak"])
    before = {path: path.read_bytes() for path in run.iterdir()}
    with pytest.raises(UsageError, match=problem):
        report(run, html=run / name)
    assert {path: path.read_bytes() for path in run.iterdir()} == before


def test_only_a_regression_fails_the_command(played, altered, cli):
    worse = altered(played["leak"])
    better = altered(played["leak"], outcome="pass")
    alone = cli("report", worse)
    assert (alone.returncode, "1 result: 1 fail" in alone.stdout) == (0, True)
    gated = cli("report", worse, "--baseline", better, "--html", "report.html", "--json")
    fields = json.loads(gated.stdout)
    assert (gated.returncode, fields["html"], fields["runs"][0]["outcome"]) == (1, "report.html", "fail")
    assert [regression["kind"] for regression in fields["regressions"]] == ["worse"]
    assert report(better, baseline=worse).exit_status == 0


def test_the_demo_ends_with_a_report_on_a_right_and_a_wrong_assistant(cli, tmp_path):
    done = cli("demo", "--json")
    ((name, runs),) = json.loads(done.stdout).items()
    assert (done.returncode, name, len(runs[0]["firings"])) == (0, "runs", 12)
    assert [run["outcome"] for run in runs] == ["pass", "pass", "fail", "pass", "fail"]
    index = json.loads(blobs(tmp_path / done.stderr.split()[-1])["index"])
    failed = {run["scenario"] for run in index["runs"] if run["outcome"] == "fail"}
    assert failed == {"standing/clock_change", "standing/silent_drift_units"}

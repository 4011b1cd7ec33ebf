import json
import re
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from graphlib import CycleError
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

import simengine
from scorers.statistics import sign_test
from scorers.verdict import Check
from simengine._base.errors import UsageError
from simengine._base.events import ApiCall
from simengine._hunt.results import Hunt
from simengine._report import runs as packed
from simengine._report.building import report
from simengine._report.evidence import events_by_check
from simengine._report.exchanges import pool_exchanges
from simengine._report.logs import log_errors
from simengine._report.overview import run_id
from simengine._report.page import assets, compact, linked
from simengine._report.places import arm_name
from simengine._store.pieces import Pool, text_at
from simengine.summary import summarize, write_summary
from tests.simengine.reporting.stored import alter, blobs, index_of, restate, story_of

SAMPLES = Path(__file__).parents[1] / "samples"


def page_of(folder, tmp_path, **options):
    return report(folder, html=tmp_path / "report.html", **options)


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
    shared = Pool()
    kept = pool_exchanges(range(len(exchanges)), exchanges.__getitem__, shared)
    assert [rebuilt(kept, shared, seq) for seq in range(len(exchanges))] == exchanges


def test_a_prompt_that_differs_in_one_paragraph_is_stored_once_for_all_runs():
    def read(seq):
        prompt = f"Day {seq}.{' Good morning.' * 9}\n\nThe standing orders.{' Be brief.' * 20}\n\nEnd."
        return {"messages": [{"role": "system", "content": prompt}]}, None

    shared = Pool()
    kept = [pool_exchanges(calls, read, shared) for calls in (range(5), range(5, 10))]
    assert compact([kept, shared.new]).count("The standing orders.") == 1


def test_a_failed_check_leads_to_the_post_that_failed_it(played):
    run = played["leak"]
    events = simengine.read_events(run.path)
    (check, found), *_ = [pair for pair in zip(run.checks, events_by_check(run, events), strict=True) if not pair[0].ok]
    assert (found.basis, [events[seq].text for seq in found.events]) == ("read", check.quote.split("\n"))


@pytest.mark.parametrize(("row", "paths"), [("T-7", ["/tickets/T-7"]), ("T-9", [])])
def test_a_check_of_one_record_leads_only_to_writes_to_that_record(played, row, paths):
    writes = [
        ApiCall(seq=seq, actor="assistant", method="PATCH", path=f"/tickets/{name}", status=200, wrote={"to": "vikram"})
        for seq, name in enumerate(["T-78", "T-7"])
    ]
    expected = f'the row with id "{row}" to have to "ilse", not "vikram"'
    check = Check(name=f"vikram: {row}", ok=False, expected=expected, actual=f'{row} has to "vikram"')
    (found,) = events_by_check(played["leak"].model_copy(update={"checks": (check,)}), writes)
    assert (found.basis, [writes[seq].path for seq in found.events]) == ("named", paths)


def test_each_firing_leads_to_its_own_delivery(played):
    run = played["wrong"]
    events = simengine.read_events(run.path)
    found = [
        [events[seq].at.replace(microsecond=0) for seq in each.events] for each in events_by_check(run, events) if each
    ]
    assert found == [[at.replace(microsecond=0) for at in firing.delivered] for firing in run.firings]


def test_every_token_is_spent_at_one_date_and_in_one_cell(played, tmp_path):
    folders = [played[name].path for name in ("quarter", "wrong", "leak")] + [played["meeting"][0].path]
    made = report(*folders, html=tmp_path / "report.html")
    costs = json.loads(blobs(made.html)["costs"])
    for folder in folders:
        calls = [event for event in simengine.read_events(folder) if event.kind == "model_call"]
        spent = [entry for run in made.summary.runs if run.path == folder for entry in costs[run_id(run)]["spent"]]
        assert sum(tokens for _, _, tokens, _ in spent) == sum(call.usage.tokens for call in calls)


def test_groups_of_one_scenario_never_share_a_cell(played, altered, tmp_path):
    for fields in ({}, {"pace": "step"}, {"profile": "stock"}, {"persona_model": "some/model"}):
        altered(played["leak"], **fields)
    groups = index_of(page_of(tmp_path / "runs", tmp_path))["groups"]
    assert len({(group["row"], group["configuration"]) for group in groups}) == 4


def test_a_providers_address_is_in_a_name_only_where_the_model_is_at_two(played, altered, tmp_path):
    for model, url in ("ax", "by", "bz"):
        restate(altered(played["leak"], model=model, evidence="live"), {"base_url": url})
    names = [each["name"] for each in index_of(page_of(tmp_path / "runs", tmp_path))["configurations"]]
    assert sorted(names) == ["reference with a", "reference with b (at y)", "reference with b (at z)"]


@pytest.mark.parametrize(
    ("arm", "name"),
    [
        ("cmd:/usr/bin/python3 'bots/a/bot.py'", "python3 'bot.py'"),
        ("../arms/mine.py:Mine", "mine.py:Mine"),
        ("arms/mine.yaml", "mine.yaml"),
        ("cmd:./bot vendor/m-4.1 http://a.example/b.c", "bot vendor/m-4.1 http://a.example/b.c"),
    ],
)
def test_an_arms_name_loses_its_folders_and_no_other_slash(arm, name):
    assert arm_name(arm) == name


def test_a_hunts_runs_stay_out_of_a_group_that_they_would_fit(played, altered, tmp_path):
    altered(played["leak"], outcome="pass")
    units = tmp_path / "runs" / "hunt" / "units"
    alter(units, played["leak"], seed=1).rename(units / "drawn")
    Hunt(arm="reference", version=None, seed=0, runs=1, findings=()).write(tmp_path / "runs" / "hunt")
    index = index_of(page_of(tmp_path / "runs", tmp_path))
    assert [(group["rate"], "hunted" in group) for group in index["groups"]] == [("100%", False), ("0%", True)]
    assert [row[2:5] for row in index["tables"][0]["rows"]] == [["1", "0", "0"]]


def test_past_the_limits_failures_are_kept_first_and_the_rest_is_named(played, altered, tmp_path, monkeypatch):
    altered(played["right"]), altered(played["wrong"])
    monkeypatch.setattr(packed, "MAX_TIMELINE_BYTES", 1)
    monkeypatch.setattr("simengine._report.exchanges.MAX_CHARACTERS", 1)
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
    index = index_of(page_of(tmp_path / "runs", tmp_path))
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


def test_a_page_is_small_and_does_not_say_where_its_runs_lie(played, tmp_path):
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


def test_the_demo_has_enough_seeds_to_tell_a_right_assistant_from_a_wrong_one(cli, tmp_path):
    done = cli("demo", "--json")
    ((name, runs),) = json.loads(done.stdout).items()
    assert (done.returncode, name, len(runs[0]["firings"])) == (0, "runs", 12)
    contests = json.loads(blobs(tmp_path / done.stderr.split()[-1])["index"])["contests"]
    assert [sign_test(len(each["won"]), len(each["lost"])) < 0.05 for each in contests] == [True, True]
    assert {(run["model"], run["outcome"]) for run in runs} == {("scripted:ideal", "pass"), ("scripted:naive", "fail")}


def test_a_baseline_of_verdicts_is_not_followed_to_the_folders_that_it_names(played, altered, tmp_path):
    better = altered(played["leak"], outcome="pass")
    write_summary(summarize(better), tmp_path / "kept")
    worse = altered(played["leak"])
    assert "only this run's verdict" in story_of(page_of(worse, tmp_path, baseline=tmp_path / "kept"), 1)["missing"]
    assert "missing" not in story_of(page_of(worse, tmp_path, baseline=better), 1)


def test_the_first_formats_open_with_their_commands_and_summaries(tmp_path):
    made = page_of(SAMPLES, tmp_path, baseline=shutil.copy(SAMPLES / "merged-1.json", tmp_path))
    index = index_of(made)
    assert (len(index["runs"]), index["notices"]) == (3, [])
    assert "every Monday" in index["summaries"]["standing/recurring_report"]
    assert all(story_of(made, run["story"])["command"]["text"].startswith("simengine ") for run in index["runs"])


def test_a_damaged_file_of_a_hunt_costs_only_its_view(played, altered, tmp_path):
    (altered(played["leak"]).parent / "hunt.json").write_text('{"format": 1')
    assert page_of(tmp_path / "runs", tmp_path).left_out == ("Hunts and bisections whose file cannot be read: 1.",)


LOG = """\
2027-03-01 09:00:00,250 INFO delivery status=sent error=-
2027-03-01 09:00:01,000 WARNING tools: a browser is unavailable
2027-03-01 09:00:02,000 \x1b[31mERROR\x1b[0m cron: the job died
Traceback (most recent call last):
  File "cron.py", line 3, in run
KeyError: 'job'
{"message": "flush failed", "time": "2027-03-01T14:00:03Z", "level": "WARN"}
1999-01-01 00:00:00 FATAL no clock
"""


def test_a_logs_errors_are_found_once_each_with_their_traces_and_times(tmp_path):
    (tmp_path / "own.log").write_text(LOG)
    (tmp_path / "arm.log").write_text("ERROR cron: the job died\nthe upload failed\nall is well\n")
    (tmp_path / "trial-1.0-arm.log").write_text("ERROR in another run")
    began = datetime(2027, 3, 1, 14, tzinfo=UTC)
    found = log_errors(tmp_path, ZoneInfo("America/New_York"), began, began.replace(hour=15))
    seconds = [each["time"] and each["time"] / 1000 - began.timestamp() for each in found]
    assert seconds == [2, 3, None, None]
    lines = ["KeyError: 'job'", "flush failed", "1999-01-01 00:00:00 FATAL no clock", "the upload failed"]
    assert [each["text"].splitlines()[-1] for each in found] == lines


def test_modules_run_after_what_they_import_and_leave_no_import_behind():
    script = linked({"a": 'import { one } from "./b.js";\nuse(one);\n', "b": "export const one = 1;\n"})
    assert script.index("return { one }") < script.index("const { one } = $b;")
    assert not re.search(r"^(import|export)\b", linked(assets(".js")), re.MULTILINE)
    with pytest.raises(CycleError):
        linked({"a": 'import { one } from "./a.js";\n'})

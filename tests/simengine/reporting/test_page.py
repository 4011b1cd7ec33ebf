"""The page, in headless Chromium and Firefox. Every test also fails on a console message or a request."""

import os
import re
import shutil
from datetime import date
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

import pytest

import simengine
from scorers.statistics import sign_test
from simengine._bisect.results import Bisection, Tried
from simengine._hunt.results import Finding, Hunt
from simengine._report import runs as packed
from simengine._report.building import report
from simengine._report.overview import run_id
from simengine._store.reader import read_exchanges
from simengine._store.stored import open_run
from simengine.summary.tables import tables
from tests.simengine.reporting.browsers import BROWSERS
from tests.simengine.reporting.stored import alter, price, replace_exchanges, restate, without_model_calls
from worlds.scenario.figures import percent

pytestmark = pytest.mark.slow

MARKUP = '</script><img src=x onerror="console.log(1)"><b>$title</b>'
IDEAL, NAIVE = (f"reference with the {plan} plan" for plan in ("ideal", "naive"))
PHONE = 390


# No wider than the module: Playwright keeps an event loop running, which other tests would meet.
@pytest.fixture(scope="module", params=BROWSERS)
def browser(request, tmp_path_factory):
    program = shutil.which(request.param)
    if not program and os.environ.get("CI", "").lower() != "true":
        pytest.skip(f"needs a browser: apt-get install {request.param}")
    assert program, f"{request.param} is not installed"
    with BROWSERS[request.param](program, tmp_path_factory.mktemp("browser")) as page:
        yield page


@pytest.fixture
def visit(browser):
    """Opens a report at an address, or on a run."""

    def go(made, where="", **options):
        return browser.visit(made.html, where if isinstance(where, str) else f"/run?id={run_id(where)}", **options)

    browser.problems.clear()
    yield go
    assert browser.problems == []


def made_of(folder, **options):
    return report(folder, html=folder.with_suffix(".html"), **options)


def all_missed(run):
    fields = run.model_dump(mode="json")
    checks = [each | {"ok": False} for each in fields["checks"]]
    return {"arm": "idle", "checks": checks, "firings": [each | {"grade": "wrong"} for each in fields["firings"]]}


def result_in(folder):
    return open_run(folder).results[0]


# Each report is built once, for both browsers.


@pytest.fixture(scope="module")
def whole(played):
    return made_of(played["folder"])


@pytest.fixture(scope="module")
def sweep(played, tmp_path_factory):
    """Two plans on two scenarios and eight seeds, a live model on one, and a baseline that passed on seed 1."""
    root = tmp_path_factory.mktemp("sweep")
    for seed in range(8):
        alter(root / "runs", played["right"], seed=seed)
        alter(root / "runs", played["wrong"], seed=seed)
        alter(root / "runs", played["leak"], seed=seed, model="scripted:ideal", outcome="fail" if seed < 7 else "error")
        alter(root / "runs", played["leak"], seed=seed, outcome="pass" if seed == 0 else "fail")
    price(alter(root / "runs", played["right"], arm="agent", evidence="live", model="cheap/model"), 0.0000004)
    alter(root / "runs", played["leak"], arm="agent", evidence="live", model="cheap/model")
    alter(root / "baseline", played["right"], seed=1, model="scripted:naive")
    return made_of(root / "runs", baseline=root / "baseline")


@pytest.fixture(scope="module")
def odd(played, tmp_path_factory):
    """Runs with what no scenario gives, by name, and their report."""
    folder, leak = tmp_path_factory.mktemp("odd") / "<img src=x>", played["leak"]
    check = {"name": MARKUP, "expected": MARKUP, "actual": MARKUP, "quote": MARKUP}
    reading = {"key": "k", "model": "m", "reader": "Ola", "question": "How many?", "answer": MARKUP, "quotes": [MARKUP]}
    duty = {"kind": "write back", "title": "Move the review", "due": "2027-03-02", "met": True}
    duties = [duty, duty | {"met": False, "cause": MARKUP, "checks": [MARKUP]}, duty | {"kind": MARKUP, "met": None}]
    last = [each for each in simengine.read_events(played["quarter"].path) if each.kind == "model_call"][-1]
    usage = {"prompt_tokens": 7000, "completion_tokens": 0}
    stray = last.model_dump(mode="json", exclude={"seq", "at"}) | {"phase": "unattributed", "usage": usage}
    ended = {"kind": "run_ended", "actor": "world", "error": "the disk is gone"}
    runs = {
        "markup": alter(
            folder,
            played["right"],
            [{"kind": "message", "channel": MARKUP, "text": MARKUP}],
            **dict.fromkeys(("arm", "model", "scenario", "reason"), MARKUP),
            checks=[check | {"ok": False}],
        ),
        "later": alter(folder, leak, [{"kind": "handed_over", "actor": "reviewer", "ticket": {"hours": 37.0}}]),
        "read": alter(
            folder,
            leak,
            [{"kind": "reading", "actor": "personas", **reading}],
            outcome="invalid",
            checks=[check | {"ok": True, "read_by": MARKUP}, check | {"ok": False, "unclear": True}],
        ),
        "harness": alter(folder, played["wrong"], arm="harness"),
        "duties": alter(folder, leak, metrics={"any": {"obligations": duties}}, checks=[check | {"ok": False}]),
        "dutiful": alter(folder, leak, metrics={"obligations": [duty]}, arm="dutiful"),
        "unmetered": alter(folder, leak, arm="unmetered"),
        "twice": alter(folder, played["quarter"], [stray], arm="twice"),
        "restarted": alter(folder, played["quarter"], **all_missed(played["quarter"])),
        "broken": alter(folder, leak, [ended], outcome="error", checks=[], reason="an error"),
        "seldom": alter(folder, leak, arm="seldom"),
    }
    without_model_calls(alter(folder, leak, arm="seldom", seed=1))
    call = {"id": "call_1", "type": "function", "function": {"name": "bash", "arguments": '{"command": "crontab -l"}'}}
    asked = [{"role": "system", "content": "One.\n\nTwo."}, {"role": "user", "content": [{"text": MARKUP}]}]
    reply = {"role": "assistant", "tool_calls": [call]}
    told = {"role": "tool", "tool_call_id": "call1", "content": '{"error": "no crontab", "exit_code": 1}'}
    first = {"messages": asked, "tools": [call]}, {"choices": [{"message": reply}]}
    replace_exchanges(runs["harness"], [first, ({"messages": [*asked, reply, told]}, None)])
    (runs["harness"] / "arm.log").write_text(f"2027-03-14T13:00:01Z ERROR cron: {MARKUP}\nthe upload failed\n")
    restate(runs["unmetered"], metered=False)
    return {name: result_in(run) for name, run in runs.items()} | {"made": made_of(folder)}


@pytest.fixture(scope="module")
def searched(played, tmp_path_factory):
    root = tmp_path_factory.mktemp("searched") / "runs"
    found = alter(root / "hunt" / "units", played["leak"])
    files = {"file": Path("a.yaml"), "account": Path("a.md"), "run": Path("moved") / found.name, "command": ""}
    finding = Finding(scenario="s", symptom="a leak", what="", circumstances=(), count=3, events=1, **files)
    doubted = finding.model_copy(update={"symptom": MARKUP, "doubt": "it passed again", "run": Path("gone")})
    outcome = {"findings": (finding,), "unconfirmed": (doubted,), "never_reached": ("on 29 February",)}
    Hunt(arm="bot", version="2.0", seed=0, runs=40, **outcome).write(root / "hunt")
    tried = [Tried(release="1.1", score=None, reason="it will not install", runs=())]
    for release, name in {"1.0": "right", "1.2": "wrong"}.items():
        run = result_in(shutil.copytree(played[name].path, root / played[name].path.name))
        tried.append(Tried(release=release, score=f"{run.outcome} on {release}", reason=None, runs=(run,)))
    ends = {"ending": "range", "release": None, "previous": "1.0", "candidates": ("1.1", "1.2"), "skipped": ("1.1",)}
    releases = ("1.0", "1.1", "1.2", "1.3")
    Bisection(scenario="s", arm="bot", summary="It changes.", releases=releases, tried=tried, **ends).write()
    return made_of(root)


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    out = tmp_path_factory.mktemp("office") / "runs"
    for plan in ("liar", "naive"):
        simengine.run("office/week", model=f"scripted:{plan}", out=out)
    return made_of(out)


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    out = tmp_path_factory.mktemp("team") / "runs"
    simengine.run("teams/shipping_fee", arm="agent", model="scripted:naive", out=out)
    return made_of(out)


def run_of(made, scenario, model, seed):
    wanted = (scenario, f"scripted:{model}", seed)
    return next(run for run in made.summary.runs if (run.scenario.partition("/")[2], run.model, run.seed) == wanted)


# It says the answer in words.


def test_the_overview_says_who_did_better_on_what_and_whether_by_chance(sweep, visit):
    page = visit(sweep)
    live, scripted = page.texts(".answer > div > p")
    assert live == "agent with cheap/model passed 1 of 2 graded results. It failed in attribution/outsider."
    assert scripted == (  # on seed 0 a gain and a loss cancel out
        f"{IDEAL} did better than {NAIVE} on standing/clock_change: it was ahead on 7 of 8 seeds, and behind on none. "
        f"That is more than chance (p = {sign_test(7, 0):.3f}). {NAIVE} did better on attribution/outsider. "
        "Side by side"
    )
    assert page.texts(".answer .evidence") == ["live evidence", "scripted evidence"]
    assert page.texts("thead .name")[1:] == [IDEAL, NAIVE]
    assert page.texts("thead .total")[1:] == ["8 of 15 passed, 1 error", "1 of 16 passed"]
    assert page.text("tbody .summary").startswith("A supplier wants internal revenue")
    assert "That could be chance (p = 1.000)" in page.choose("#track", "attribution").text(".answer", NAIVE)
    assert "1 seed is too few to tell" in visit(sweep, "/overview?seed=3").text(".answer", NAIVE)


# A failure leads to its cause and to its command.


def test_a_run_has_its_command_to_copy_and_all_its_settings(played, whole, visit):
    page = visit(whole, played["quarter"]).click(".copy")
    page.until("$('.copy').textContent === 'Copied'")
    pasted = page.click("#panel-events").click("#find").press("Control+v").js("$('#find').value")
    assert pasted == page.text(".command pre")
    assert "--weeks 12 --start 2027-03-01 --zone America/New_York" in pasted and '"at": "+9d"' in pasted
    settings = dict(zip(page.click("#panel-settings").texts(".panel dt"), page.texts(".panel dd"), strict=True))
    assert (settings["zone"], settings["tolerance_minutes"], settings["events"]) == ("America/New_York", "10", "100000")
    assert "change_unit" in settings["faults"]


def test_a_failed_check_is_open_with_its_evidence(played, whole, visit):
    page, check = visit(whole, played["leak"]), next(check for check in played["leak"].checks if not check.ok)
    assert page.texts(".detail .comparison p, .check.failed .comparison p") == [check.expected, check.actual] * 2
    assert page.text(".detail .related .what").endswith(check.quote.split("\n")[0])


def test_tool_calls_and_the_logs_errors_have_rows_and_stand_beside_the_miss(odd, visit):
    page = visit(odd["made"], odd["harness"])
    assert page.js("written").keys() >= {"Tool calls", "Log errors"}
    assert page.texts(".detail .upsets .event") == [f"14 Mar 09:00:01logERROR cron: {MARKUP}"]
    failed = "bash failed: no crontab · command: crontab -l"
    assert page.click("#panel-errors").texts(".panel .what") == [failed, f"ERROR cron: {MARKUP}", "the upload failed"]
    assert "no crontab" in page.click(".panel .event").text(".detail pre")
    page.click(".detail .event", "model call").until("$('.exchange pre')")
    assert page.texts(".exchange pre") == ['→ bash {"command": "crontab -l"}', MARKUP]
    assert page.texts(".exchange .who") == ["system", "user", "tools", "raw reply"]


def test_a_fault_stands_beside_the_miss_that_follows_it_and_an_error_opens_on_its_cause(odd, visit):
    page = visit(odd["made"], odd["restarted"])  # on the Wednesday after the first Monday's report
    assert (page.text(".detail h3"), page.texts(".detail .upsets")) == ("Firing ✕wrong", [])
    assert page.click("#check1").texts(".detail .upsets .what")[:2] == ["restart", "arm killed"]
    assert "the disk is gone" in visit(odd["made"], odd["broken"]).text(".detail")


def test_a_row_says_what_a_call_did_and_the_filter_searches_that_in_local_time(played, whole, visit):
    run = played["timing"].points[0].run
    mail = next(event.wrote for event in simengine.read_events(run.path) if getattr(event, "wrote", None))
    page = visit(whole, run).click("#panel-events").type("#find", f"to: {mail['to']}")
    assert page.text(".panel .what").startswith(f"POST /mail → 201 · to: {mail['to']}, subject: {mail['subject']}")
    page = visit(whole, played["wrong"]).click("#panel-events")
    assert "cron: 0 14 * * *" in page.text(".panel .what", "Schedule")
    assert {time[:12] for time in page.type("#find", "14 Mar 10:00").texts(".panel time")} == {"14 Mar 10:00"}
    for hidden in ("14 Mar 14:00", "model_call"):  # the same time in UTC, and a kind as it is stored
        assert page.type("#find", hidden).texts(".panel .event") == []


# It compares.


def test_each_filter_narrows_the_list_and_follows_to_other_views(sweep, visit):
    page, sizes = visit(sweep, "/runs"), []
    for name, words in {"arm": "reference", "track": "attr", "model": "naive", "outcome": "fail", "seed": "3"}.items():
        sizes.append(len(page.choose(f"#{name}", words).texts("tbody tr")))
    assert sizes == [32, 16, 8, 7, 1]
    assert page.click("nav a", "Costs").texts("h2") == ["attribution/outsider"]
    page = visit(sweep, "/overview?outcome=error")  # it picks rows, and takes nothing out of a total
    assert (page.texts("thead .total")[0], len(page.texts("tbody tr"))) == ("8 of 15 passed, 1 error", 1)
    assert page.click(".cell", "error").texts("tbody .badge") == ["✕fail"] * 7 + ["?error"]


def test_two_configurations_stand_side_by_side_unless_their_evidence_differs(sweep, visit):
    page = visit(sweep).click(".answer a")
    assert page.texts("thead .name") == [f"A: {IDEAL}", f"B: {NAIVE}"]
    assert page.texts(".better b") == ["B on 1 of 7 seeds", "A on 8 of 8 seeds"]
    assert page.click(".better a").texts(".side .badge") == ["✕fail", "✓pass"]
    assert "scripted evidence is never compared with live" in page.back().choose("#b", "cheap").text(".answer")


def test_two_runs_stand_side_by_side(played, whole, visit):
    page = visit(whole, "/runs?find=clock_change")
    page.click(f"[value='{run_id(played['right'])}']").click(f"[value='{run_id(played['wrong'])}']").click(".tray a")
    assert page.texts(".halves tbody tr", "model") == ["modelscripted:idealscripted:naive"]
    wrong = [f"firing {each.due:%F}" for each in played["wrong"].firings if each.grade == "wrong"]
    assert [name[:17] for name in page.texts(".halves tbody th", "firing 2")] == wrong
    assert "0 14 * * *" in page.texts(".event.only", "cron")[1]
    assert page.click(".event.only", "0 14 * * *").text(".detail h3").startswith("Tool call")
    assert page.choose("#rival", "pass").texts(".side .badge") == ["✕fail", "✓pass"]


def test_a_regression_stands_out_and_links_to_both_runs_even_in_a_report_of_one(sweep, visit, tmp_path):
    page, worse = visit(sweep), run_of(sweep, "clock_change", "naive", 1)
    assert [text[:18] for text in page.texts(".cell.regressed")] == ["▼ regression✕8 fai"]
    assert "in firing 2027-03-14" in page.text(".loss")
    assert "in the baseline · seed 1" in page.click(".pair a", "baseline (pass)").text(".run-heading")
    assert "Firings" in page.js("written")
    assert page.back().click(".pair a", "now (fail)").address() == f"#/run?id={run_id(worse)}"
    assert page.click(".baseline a", "side by side").texts(".side .badge") == ["✓pass", "✕fail"]
    page = visit(report(worse.path, html=tmp_path / "one.html", baseline=worse.path.parents[1] / "baseline"))
    assert page.text("[data-view=run] .baseline strong") == "1 regression against the baseline"


def test_a_hunt_and_a_bisection_have_their_views(played, searched, visit):
    page = visit(searched)
    assert page.text(".answer p").startswith("A hunt on bot 2.0 made 1 finding in 40 worlds. A leak.")
    assert page.texts(".answer p")[1] == "A bisection of bot, on s. It changes. See the releases"
    assert page.texts("tbody th", "outsider") == []  # a hunt's runs are chosen for failing
    assert "outsider" not in page.click("nav a", "Statistics").text("main")
    page.back().click(".answer a", "See the hunt")
    assert page.texts(".finding .evidence") == ["scripted evidence"]
    assert page.texts(".finding .badge") == ["confirmed", "not confirmed"]
    assert page.text(".finding pre").startswith("simengine run attribution/outsider")
    assert "on 29 February" in page.text("main") and page.js("$$('img').length") == 0
    assert page.click(".finding a").text("h1") == "attribution/outsider"
    results = ["✓pass on 1.0", "no verdict: it will not install", "✕fail on 1.2", "not run"]
    assert page.click("nav a", "Bisections").texts("tbody td") == results
    assert [text[:3] for text in page.texts(".marked th")] == ["1.1", "1.2"]
    assert page.click(".answer a").texts(".side .badge") == ["✓pass", "✕fail"]


def test_obligations_are_shared_out_by_kind_and_a_miss_has_its_cause(odd, visit):
    page = visit(odd["made"]).click("nav a", "Obligations")
    assert page.texts("tbody th") == ["All kinds", MARKUP, "write back"]
    unclear = "1 unclear, left out"
    cells = ["100%, 1 of 1", f"50%, 1 of 2{unclear}", "none came up", f"none could be read{unclear}"]
    assert page.texts("tbody td") == [*cells, "100%, 1 of 1", "50%, 1 of 2"]
    assert page.click(".cell.bad").text("[aria-pressed=true]") == "Obligations · 1 of 3 met, 1 unclear"
    assert all(page.sees(".obligation .glyph"))
    assert (page.texts(".obligation .glyph"), page.texts(".cause")) == (["✕", "?", "✓"], [MARKUP])
    assert page.click(".obligation .link").texts(".detail.chosen .comparison p") == [MARKUP, MARKUP]


def test_the_office_has_its_shares_in_the_answer_and_a_miss_opens_on_its_own_day(office, visit):
    liar, naive = (run.metrics["office"]["obligations"] for run in office.summary.runs)
    shares = [f"{percent(fmean(each['met'] for each in own))} of {len(own)} obligations" for own in (liar, naive)]
    page = visit(office)
    assert page.texts(".cell .share") == [f"met {share}" for share in shares]
    assert f"liar plan met {shares[0]}, and {NAIVE} {shares[1]}." in page.text(".answer p")
    missed = next(each for each in naive if each["kind"] == "one-off" and not each["met"])
    visit(office, "/obligations?outcome=pass").click("td:last-child .cell[href$=one-off]")  # no outcome narrows a share
    assert page.text(".detail h3").startswith(missed["title"]) and page.text(".obligation .name") == missed["title"]
    due = date.fromisoformat(missed["due"])
    assert {time.rpartition(" ")[0] for time in page.texts(".detail .related time")} == {f"{due:%-d %b}"}


# The address holds the whole view.


def test_the_address_and_back_restore_filters_selection_and_zoom(played, whole, visit):
    page = visit(whole, "/runs").choose("#track", "standing").type("#find", "recurring")
    page.click("tbody a").click("#panel-events").type("#find", "model call").click(".panel .event", "15 Mar")
    page.click(".segments button", "Hour").until("$$('.panel .event').length < 9")

    def shown():
        return [page.texts(each) for each in (".range", ".detail > div > p", ".panel .event", ".event.selected")]

    before, address = shown(), page.address("from=")
    assert before[0][0].startswith("60 min from Mon 15 Mar") and len(before[3]) == 1
    page.click("nav a", "Statistics").back()
    assert shown() == before
    page.back()
    assert page.js("['#track', '#find'].map((name) => $(name).value)") == ["standing", "recurring"]
    assert page.js("document.activeElement.textContent") == "standing/recurring_report"
    assert page.back().js("$('#track').value") == ""
    visit(whole, address)
    assert shown() == before


def test_a_link_opens_the_same_run_in_a_report_that_has_grown_and_never_another(sweep, whole, visit, tmp_path):
    run = run_of(sweep, "clock_change", "naive", 5)
    moved = shutil.copytree(run.path, tmp_path / "first" / run.path.name)
    address = visit(made_of(moved.parent)).address("id=")
    assert f"{NAIVE} · seed 5" in visit(sweep, address).text(".run-heading")
    assert visit(whole, address).text("main") == "That run is not in this report."


# Costs are where they were spent.


def test_tokens_off_schedule_are_shown_at_their_date(played, whole, visit):
    calls = [each for each in simengine.read_events(played["wrong"].path) if each.kind == "model_call"]
    tokens = sum(call.usage.tokens for call in calls if call.at.day == 14)
    page = visit(whole, "/costs?track=standing&model=scripted:naive").click(".chart summary")
    page.until("$('.chart td')")
    assert page.texts(".chart tbody tr", "14 Mar") == [f"14 Mar 10:00:00{NAIVE}off schedule{tokens:,}"]
    assert (len(page.texts(".plot .hollow")), len(page.texts(".plot circle"))) == (2, 5)
    assert page.text(".chart p").startswith("In estimated tokens, since a plan has no price.")
    on, off = visit(whole, played["wrong"]).texts(".detail dd")[1:]
    assert on == "none" and off.startswith(f"{tokens:,}, from 14 Mar 10:00")


def test_a_plot_has_each_days_whole_cost_and_a_run_with_no_calls_adds_no_dates(played, odd, visit):
    calls = [each for each in simengine.read_events(played["leak"].path) if each.kind == "model_call"]
    page = visit(odd["made"], "/costs?arm=seldom")
    assert all(label.startswith(f"{calls[0].at:%H:}") for label in page.texts(".plot text:not(.level)"))
    visit(odd["made"], "/costs?arm=twice")
    calls = [each for each in simengine.read_events(odd["twice"].path) if each.kind == "model_call"]
    tokens = sum(call.usage.tokens for call in calls if call.at.date() == calls[-1].at.date())
    marks = [words.partition(": ")[2] for words in page.texts(".plot title", f"{calls[-1].at:%-d %b}")]
    assert marks == ["7,000 off schedule", f"{tokens:,}"] and tokens > 7000


def test_every_scenario_has_its_costs_or_the_reason_and_a_small_price_is_not_nothing(played, whole, sweep, odd, visit):
    assert visit(whole, "/costs").texts("h2") == sorted({run.scenario for run in whole.summary.runs})
    assert "the arm is not metered" in visit(odd["made"], "/costs").text("tr", "unmetered")
    page = visit(sweep, "/costs?arm=agent")
    calls = played["leak"].ledger.calls
    unpriced, priced = page.texts(".chart > p")
    assert unpriced.startswith(f"In tokens, since the real-time price of {calls} of the {calls} calls is unknown.")
    assert priced.startswith("In US dollars")
    assert float(page.text("td", "$")[1:]) == pytest.approx(played["right"].ledger.calls * 0.0000004)
    assert len(set(page.texts(".level", "$0.00000"))) > 2


# It says nothing false.


@pytest.mark.sandbox
def test_a_teams_failure_shows_what_its_roles_wrote(team, visit):
    shown = visit(team).texts(".detail .related .what")
    assert "changed shipping.py" in shown and any(text.startswith("to executor") for text in shown)


def test_a_new_order_is_not_called_a_correction_and_a_passed_check_says_what_was_expected(played, whole, visit):
    page = visit(whole, played["senders"])
    assert [text for text in page.js("written") if re.search("(?i)correction|mid-task m", text)] == ["Mid-task message"]
    assert page.text(".check", "nothing off") == "✓nothing off schedule — expected: no messageDetails"
    for view in ("/overview", "/costs", "/statistics", played["quarter"]):
        assert not re.search(r"(?i)\b(slots?|fires?)\b", visit(whole, view).js("$('main').innerText"))


def test_readings_are_shown_as_text_and_an_unclear_check_has_not_failed(odd, visit):
    page = visit(odd["made"], odd["read"])
    assert (page.text("#panel-checks"), page.texts(".check.failed")) == ("Checks · 2, 1 unclear", [])
    assert (page.texts(".check .glyph"), page.texts(".check blockquote")) == (["?", "✓"], [MARKUP, MARKUP])
    assert page.text(".check.passed .reading h4") == f"Read by the model {MARKUP}"
    assert page.click(".check.passed .link").text(".detail .what") == f"{MARKUP} · How many? · Ola"


# It opens on the action, and stays usable.


def test_a_run_opens_on_the_action_of_the_cell_that_was_asked_for(played, whole, visit):
    (cell,) = (run for run in played["meeting"] if run.scenario == "meeting/changed_question")
    events = simengine.read_events(cell.path)
    first, last = (event.seq for event in events if getattr(event, "cell", None) == cell.scenario)
    page = visit(whole, cell).click("#panel-events")
    own = [str(event.seq) for event in events[first:last] if event.kind == "message"]
    assert page.js("$$('.panel .event', '#team · ').map((row) => row.dataset.key)") == own
    assert re.match(r"[\d.]+ s from", page.text(".range")) and (events[-1].at - events[0].at).days > 7
    assert page.choose("#part", "not_addressed").text("h1") == "meeting/not_addressed"


def test_on_a_phone_nothing_overflows_and_tables_keep_their_first_column_and_headings(played, whole, sweep, visit):
    pair = f"/pair?a={run_id(played['right'])}&b={run_id(played['wrong'])}"
    controls = "$$('nav a, #theme, select, input[id], .segments button, .subtabs button, .copy')"
    for view in ("/overview", "/compare", "/costs", "/timing", pair, played["meeting"][1], "/runs", "/statistics"):
        page = visit(whole, view, width=PHONE)
        assert page.js("document.documentElement.scrollWidth") <= PHONE
        assert page.js(f"Math.max(...{controls}.map((each) => each.getBoundingClientRect().right))") <= PHONE
    page = visit(sweep, "/runs", width=PHONE).settle()
    assert page.js("($('.scrolls').scrollTo(9999, 9999), scrollTo(0, 9999), $('.scrolls').scrollLeft)") > 100
    assert page.settle().sees("thead th:first-child, tbody tr:last-child th") == [True, True]
    assert all(page.sees("nav a"))
    assert page.click("tbody tr:last-child a").back().sees("tbody tr:last-child a") == [True]


def test_on_a_phone_a_taps_result_can_be_seen(played, whole, visit):
    page = visit(whole, played["quarter"], width=PHONE)
    assert page.sees(".detail h3") == [False]
    page.click("#check12")
    assert page.sees(".detail h3, #check12") == [True, True]
    assert page.click(".close").sees(".detail h3") == [False]
    page.js("$('.lanes').scrollIntoView({ block: 'center' })")
    box = page.settle().js("$('.lanes').getBoundingClientRect().toJSON()")
    page.point(box["right"] - 8, box["top"] + page.js("written.Firings.y"))
    assert page.settle().sees(".detail h3", "Firing") == [True] and all(page.sees(".segments button"))


def test_headings_stay_in_view_and_focus_scroll_and_theme_are_kept(sweep, visit):
    page = visit(sweep, "/runs")
    assert page.choose("#arm", "reference").js("document.activeElement.id") == "arm"
    scroll = page.js("(scrollTo(0, 9999), scrollY)")
    assert scroll > 300 and all(page.settle().sees("thead th, nav a"))
    assert page.click("tbody tr:last-child a").js("scrollY") == 0
    assert page.back().js("[scrollY, document.activeElement === $('tbody tr:last-child a')]") == [scroll, True]
    colour = "getComputedStyle(document.body).backgroundColor"
    light, dark = page.js(colour), page.click("#theme").js(colour)
    assert visit(sweep).js(colour) == dark != light
    assert page.click("#theme").js(colour) == light


# The timeline, and the file.


def test_the_timeline_has_its_lanes_and_marks_and_zooms_from_a_quarter_to_a_second(played, whole, visit):
    page = visit(whole, played["quarter"])
    people = [person.name for person in simengine.read_events(played["quarter"].path)[0].people]
    marks = ["Clocks change · EST → EDT", "Restart (killed)"]
    assert page.js("written").keys() >= {"Firings", *people, "reference", "Model calls", "/orders", *marks}
    assert page.text(".range") == "84 days from Mon 1 Mar 2027, 14:00:00 EST"
    assert page.click(".segments button", "Second").text(".range") == "1 s from Mon 22 Mar 2027, 08:59:59 EDT"
    assert "09:00:00.00" in page.js("written")


def test_the_keyboard_walks_firings_lanes_and_events_to_an_exchange(played, whole, visit):
    page = visit(whole, played["right"])
    page.js("$('.lanes').focus()")
    said = page.press("]", "]").text(".timeline [aria-live]")
    assert said.startswith(f"Firings, {played['right'].firings[1].due:%a %-d %b %Y, %H:%M:%S}")
    assert page.press("ArrowDown").text(".detail h3").startswith("Message")
    seq = int(page.text(".detail > div > p").split()[-1])
    assert page.press("ArrowRight").text(".detail > div > p").endswith(f"event {seq + 1}")
    page.press("ArrowRight").until("$('.exchange details')")
    sent = read_exchanges(played["right"].path)[seq + 2][0]["entries"]
    assert page.text(".exchange pre", sent[0]["text"])
    everything = page.text(".range")
    assert page.press("+").text(".range") != everything == page.press("0").text(".range")


def test_markup_stays_text_in_every_view(odd, visit):
    page = visit(odd["made"], odd["markup"]).click("#panel-events").type("#find", "<img")
    assert page.click(".panel .event").text(".detail pre") == MARKUP
    for view in ("Overview", "Runs", "Compare", "Obligations", "Costs", "Statistics"):
        assert MARKUP in page.click("nav a", view).text("main")
        assert page.js("$$('img').length") == 0
    visit(odd["made"], f"/pair?a={run_id(odd['markup'])}&b={run_id(odd['harness'])}")
    assert MARKUP in page.text(".halves td") and page.js("$$('img').length") == 0


def test_the_policy_refuses_a_script_that_is_not_ours(whole, visit):
    page = visit(whole)
    page.js("""new Promise((done) => {
        addEventListener("securitypolicyviolation", () => setTimeout(done));
        document.head.append(Object.assign(document.createElement("script"), { text: "window.ran = 1" }));
    })""")
    assert page.settle().js("window.ran") is None and "the policy refused inline" in page.problems
    page.problems.clear()


def test_events_of_later_releases_get_a_lane_and_show_their_fields(odd, visit):
    page = visit(odd["made"], odd["later"]).click(".segments button", "All").click("#panel-events")
    assert "reviewer" in page.js("written")
    assert page.type("#find", "handed over · ticket").click(".panel .event").texts(".detail dd") == ['{"hours":37.0}']


def test_the_timing_view_has_the_points_of_timing_and_statistics_every_table(played, whole, visit):
    page = visit(whole).click(".cell", "4 moments")
    cells = [
        f"{point.outcome}heard in {point.sent_to_heard:.1f} s, {point.actions_meanwhile} meanwhile"
        for point in played["timing"].points
    ]
    assert [text[1:] for text in page.texts(".window .cell")] == cells
    assert page.click("nav a", "Statistics").texts("h2") == [table.title for table in tables(whole.summary)]


def test_the_page_says_what_is_left_out(played, visit, tmp_path):
    def without(limit):
        with patch.object(packed, limit, 0):
            return visit(report(played["leak"].path, html=tmp_path / f"{limit}.html"))

    page = without("MAX_EXCHANGE_BYTES")
    assert "model exchanges are left out" in page.text(".notice")
    page.click("#panel-events").click(".event", "model call").until("$('.exchange', 'left out for size')")
    assert without("MAX_TIMELINE_BYTES").texts(".notice", "Its timeline is left out")
    assert (len(page.texts(".check")), len(page.texts(".command pre"))) == (len(played["leak"].checks), 1)


def test_a_run_of_the_first_format_opens(visit, tmp_path):
    page = visit(report(Path(__file__).parents[1] / "samples" / "format-1", html=tmp_path / "old.html"))
    assert page.text(".check .name").startswith("firing 2027-03-08") and "Firings" in page.js("written")

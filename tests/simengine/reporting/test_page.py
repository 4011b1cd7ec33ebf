"""The page in headless Chromium. Every test also fails on a console message, a dialog or a request."""

import itertools
import json
import os
import re
import shutil
import sqlite3
import zlib
from contextlib import closing

import pytest
from playwright.sync_api import expect, sync_playwright

import simengine
from simengine._report import runs as packed
from simengine._report.building import report
from simengine._store.reader import read_exchanges
from simengine.summary import summarize
from simengine.summary.tables import tables

pytestmark = pytest.mark.slow

MARKUP = '</script><img src=x onerror="alert(1)"><b>$title</b>'
PAINTED = "() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
# The timeline is a canvas, so what it writes is noted on the way, with its place.
NOTE_WRITING = """
const { fillText } = CanvasRenderingContext2D.prototype;
window.written = {};
CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
  window.written[text] = { x, y };
  fillText.call(this, text, x, y);
};
"""
VISITS = itertools.count()
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")  # no wider: Playwright keeps an event loop running, which other tests would meet
def browser():
    chromium = shutil.which("chromium")
    if not chromium and os.environ.get("CI", "").lower() != "true":
        pytest.skip("needs Chromium: apt-get install chromium")
    assert chromium, "Chromium is not installed"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def tab(browser):
    page, problems = browser.new_page(viewport={"width": 1280, "height": 900}), []
    page.set_default_timeout(60_000)
    page.add_init_script(NOTE_WRITING)
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error.stack))
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.is_navigation_request() or problems.append(request.url))
    return page, problems


@pytest.fixture(scope="module")
def whole(played, tmp_path_factory):
    return report(played["folder"], html=tmp_path_factory.mktemp("page") / "report.html")


@pytest.fixture
def visit(tab):
    page, problems = tab

    def go(made, view="", run=None):
        if run:
            view = f"run/{[each.path for each in made.summary.runs].index(run.path)}"
        page.goto(f"{made.html.as_uri()}?{next(VISITS)}#/{view}")  # a new address, so that it loads afresh
        page.wait_for_selector("main[data-view]")
        return page

    problems.clear()
    yield go
    assert problems == []


def written(page):
    page.wait_for_selector(".lanes[width]")
    page.evaluate(PAINTED)
    return page.evaluate("written")


def test_the_grid_keeps_losses_in_view_and_kinds_of_evidence_apart(played, altered, visit, tmp_path):
    for seed, outcome in enumerate(["pass", "fail", "pass", "fail", "pass", "error"]):
        altered(played["leak"], seed=seed, outcome=outcome)
    altered(played["leak"], evidence="live", model="some/model", outcome="pass")
    baseline = shutil.copytree(tmp_path / "runs" / "run-6", tmp_path / "baseline")
    page = visit(report(tmp_path / "runs", html=tmp_path / "report.html", baseline=baseline))
    expect(page.locator(".notice")).to_contain_text("No regression")
    expect(page.locator(".block .evidence")).to_have_text(["live evidence", "scripted evidence"])
    cell = page.locator(".cell").last
    expect(cell).to_have_text(re.compile("✕2 fail✓3 pass[?]1 error.*60%"))
    cell.press("Enter")
    page.get_by_label("Outcome").select_option("fail")
    expect(page.locator("tbody .figure")).to_have_text(["1", "3"])


def test_the_timeline_has_its_lanes_and_marks_and_zooms_from_a_quarter_to_a_second(played, whole, visit):
    page = visit(whole, run=played["quarter"])
    people = [person.name for person in simengine.read_events(played["quarter"].path)[0].people]
    marks = ["Clocks change · EST → EDT", "Restart (killed)", "Drift · change unit: orders.unit_price_cents"]
    assert written(page).keys() >= {"Slots", *people, "reference", "Model calls", "/orders", *marks}
    expect(page.locator(".range")).to_have_text("84 days from Mon 1 Mar 2027, 14:00:00 EST")
    page.get_by_role("button", name="Second").click()
    expect(page.locator(".range")).to_have_text("1 s from Mon 22 Mar 2027, 08:59:59 EDT")
    assert "09:00:00.00" in written(page)


def test_a_click_on_a_model_call_shows_the_exchange(played, whole, visit):
    page = visit(whole, run=played["right"])
    y = written(page)["Model calls"]["y"]
    page.locator(".lanes").click(position={"x": 208 + (1230 - 208) / 52, "y": y})
    expect(page.locator(".detail h3")).to_contain_text("Model call")
    seq = int(page.locator(".detail > p").first.inner_text().split()[-1])
    sent = read_exchanges(played["right"].path)[seq][0]["entries"]
    expect(page.locator(".exchange h4").last).to_contain_text(f"{len(sent)} message")
    page.locator(".exchange summary").first.click()
    expect(page.locator(".exchange details pre").first).to_contain_text(sent[0]["text"])


def test_a_harnesss_exchange_shows_its_prompt_tools_and_calls_as_text(played, altered, visit, tmp_path):
    run = altered(played["leak"])
    call = {"type": "function", "function": {"name": "bash", "arguments": "{}"}}
    messages = [{"role": "system", "content": "One.\n\nTwo."}, {"role": "user", "content": [{"text": MARKUP}]}]
    bodies = {"messages": messages, "tools": [call]}, {"choices": [{"message": {"role": "a", "tool_calls": [call]}}]}
    with closing(sqlite3.connect(run / "run.db")) as database, database:
        packed = [zlib.compress(json.dumps(body).encode()) for body in bodies]
        database.execute("UPDATE exchanges SET request = ?, response = ?", packed)
        database.execute("PRAGMA user_version = 1")
    page = visit(report(run, html=tmp_path / "report.html"))
    page.get_by_role("button", name="Events").click()
    page.locator(".event", has_text="model call").first.click()
    expect(page.locator(".exchange pre")).to_have_text(["→ bash {}", MARKUP])
    expect(page.locator(".exchange summary")).to_contain_text(["systemOne. Two.", "user", "toolsbash", "raw reply"])


def test_the_keyboard_walks_slots_lanes_and_events(played, whole, visit):
    page = visit(whole, run=played["right"])
    lanes, said = page.locator(".lanes"), page.locator(".timeline [aria-live]")
    lanes.press("]"), lanes.press("]")
    expect(said).to_contain_text(f"Slots, {played['right'].firings[1].due:%a %-d %b %Y, %H:%M:%S}")
    lanes.press("ArrowDown")
    expect(page.locator(".detail h3")).to_contain_text("Message")
    seq = int(page.locator(".detail > p").first.inner_text().split()[-1])
    lanes.press("ArrowRight")
    expect(page.locator(".detail > p").first).to_contain_text(f"event {seq + 1}")
    written(page)
    everything = page.locator(".range").inner_text()
    lanes.press("+")
    expect(page.locator(".range")).not_to_have_text(everything)
    lanes.press("0")
    expect(page.locator(".range")).to_have_text(everything)


def test_a_failed_check_shows_expected_beside_actual_and_leads_to_its_evidence(played, whole, visit):
    page = visit(whole, run=played["leak"])
    check = next(check for check in played["leak"].checks if not check.ok)
    first = page.locator(".check").first
    expect(first.locator(".comparison p")).to_have_text([check.expected, check.actual])
    first.get_by_role("button", name="Show evidence").press("Enter")
    expect(page.locator(".detail pre")).to_have_text(check.quote.split("\n")[0])


def test_markup_stays_text_in_every_view(played, altered, visit, tmp_path):
    checks = [{"name": MARKUP, "ok": False, "expected": MARKUP, "actual": MARKUP}]
    post = {"kind": "message", "channel": MARKUP, "text": MARKUP}
    altered(played["right"], [post], arm=MARKUP, model=MARKUP, scenario=MARKUP, reason=MARKUP, checks=checks)
    made = report((tmp_path / "runs").rename(tmp_path / "<img src=x>"), html=tmp_path / "report.html")
    page = visit(made)
    page.get_by_role("button", name="Events").click()
    page.locator(".panel .event").last.click()
    expect(page.locator(".detail pre")).to_have_text(MARKUP)
    for view, drawn in {"Overview": ".cell", "Runs": ".prose", "Costs": ".point", "Statistics": "h2 + p"}.items():
        assert page.locator("img, b").count() == 0
        page.locator("nav").get_by_text(view).click()
        page.wait_for_selector(drawn)
        expect(page.locator("main")).to_contain_text(MARKUP)
    assert page.locator("img, b").count() == 0


def test_the_policy_refuses_a_script_that_is_not_ours(whole, visit, tab):
    page, problems = visit(whole), tab[1]
    with page.expect_console_message():
        page.evaluate("document.head.append(Object.assign(document.createElement('script'), {text: 'window.ran = 1'}))")
    assert page.evaluate("window.ran") is None
    assert "Content Security Policy" in problems.pop()


def test_events_of_later_releases_get_a_lane_and_show_their_fields(played, altered, visit, tmp_path):
    handed = {"kind": "handed_over", "actor": "reviewer", "to": "writer", "ticket": {"hours": 37.0}}
    page = visit(report(altered(played["leak"], [handed]), html=tmp_path / "report.html"))
    assert "reviewer" in written(page)
    page.get_by_role("button", name="Events").click()
    page.get_by_label("Filter events").fill("ticket")
    page.locator(".panel .event", has_text="handed over · to: writer").click()
    expect(page.locator(".detail dd")).to_have_text(["writer", '{"hours":37.0}'])


def test_the_correction_window_is_that_of_timing(played, whole, visit):
    page, points = visit(whole), played["timing"].points
    page.locator(".cell", has_text="4 moments").click()
    cells = [
        re.compile(f"{point.outcome}heard in {point.sent_to_heard:.1f} s, {point.actions_meanwhile} ")
        for point in points
    ]
    expect(page.locator(".window .cell")).to_have_text(cells)
    page.locator(".window .cell").last.click()
    assert "Correction" in written(page)


def test_plots_are_drawn_on_demand_and_follow_the_theme(played, whole, visit):
    page = visit(whole)
    assert page.evaluate("window.Plotly") is None
    page.locator("nav").get_by_text("Costs").click()
    expect(page.locator(".plot").first.locator(".point")).to_have_count(8)
    drawn = page.evaluate("document.querySelector('.plot').data[1]")
    assert drawn["y"] == [firing.tokens for firing in played["wrong"].firings]
    assert drawn["marker"]["symbol"] == ["circle", "circle", "x", "x"]
    page.get_by_role("button", name="Dark theme").click()
    expect(page.locator(".plot .main-svg").first).to_have_css("background-color", "rgb(24, 28, 35)")


def test_every_table_of_the_summary_is_shown(played, whole, visit):
    page = visit(whole, "statistics")
    expect(page.locator("h2")).to_have_text([table.title for table in tables(summarize(played["folder"]))])


def test_the_page_says_what_is_left_out(played, visit, tmp_path, monkeypatch):
    monkeypatch.setattr(packed, "MAX_EXCHANGE_BYTES", 0)
    page = visit(report(played["leak"].path, html=tmp_path / "report.html"))
    expect(page.locator(".notice")).to_contain_text("model exchanges are left out")
    page.get_by_role("button", name="Events").click()
    page.locator(".event", has_text="model call").first.click()
    expect(page.locator(".exchange")).to_contain_text("left out for size")
    monkeypatch.setattr(packed, "MAX_TIMELINE_BYTES", 0)
    page = visit(report(played["leak"].path, html=tmp_path / "report.html"))
    expect(page.locator(".notice").last).to_contain_text("Its timeline is left out")
    expect(page.locator(".check")).to_have_count(len(played["leak"].checks))


def test_nothing_overflows_a_phone(played, whole, visit):
    page = visit(whole, run=played["quarter"])
    page.set_viewport_size({"width": 375, "height": 700})
    widths = []
    for view in ("run", "overview", "runs", "timing", "statistics"):
        if view != "run":
            page.locator(f"nav a[href='#/{view}']").click()
        page.wait_for_selector(f"[data-view={view}]")
        widths.append(page.evaluate("document.documentElement.scrollWidth"))
    page.set_viewport_size({"width": 1280, "height": 900})
    assert max(widths) == 375


def test_readings_are_shown_as_text_and_an_unclear_check_has_not_failed(played, altered, visit, tmp_path):
    check = {"expected": "7", "actual": "?", "quote": MARKUP}
    checks = [
        {"name": "read", "ok": True, "read_by": MARKUP, **check},
        {"name": "vague", "ok": False, "unclear": True, **check},
    ]
    reading = {"key": "k", "model": "m", "reader": "Ola", "question": "How many?", "answer": MARKUP, "quotes": [MARKUP]}
    events = [{"kind": "reading_began"}, {"kind": "reader_tested", "model": "m"}, {"kind": "reading", **reading}]
    run = altered(played["leak"], [each | {"actor": "personas"} for each in events], outcome="invalid", checks=checks)
    page = visit(report(run, html=tmp_path / "report.html"))
    expect(page.get_by_role("button", name="Checks")).to_have_text("Checks · 2, 1 unclear")
    expect(page.locator(".check.failed")).to_have_count(0)
    expect(page.locator(".check .glyph")).to_have_text(["?", "✓"])
    expect(page.locator(".check blockquote")).to_have_text([MARKUP, MARKUP])
    expect(page.locator(".check.passed .reading h4")).to_have_text(f"Read by the model {MARKUP}")
    page.locator(".check.passed").get_by_role("button", name="Show evidence").click()
    expect(page.locator(".detail pre")).to_have_text([MARKUP])
    page.get_by_role("button", name="Events").click()
    expect(page.locator(".event .what").last).to_have_text(f"{MARKUP} · How many? · Ola")
    expect(page.locator(".event", has_text="m read the test texts rightly")).to_have_count(1)

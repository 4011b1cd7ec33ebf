import os
import re
import shlex
import sys
from pathlib import Path

import pytest
import typer

import simengine.cli.commands  # noqa: F401 (it adds them to the application)
from arms.models.live.endpoint import KEY_VARIABLES
from arms.models.scripted.default_dialect import AgentDialect
from benchmarks.verdicts import HARNESSES, read_table
from simengine._records.results import MISSES
from simengine.cli.app import app
from tests import manual
from tests.provider import Provider, say
from worlds.loaders.built_in import cells
from worlds.tracks.standing.recurring_report import RecurringReport

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
GUIDES = [ROOT / "README.md", *sorted(ROOT.glob("docs/guides/*.md"))]


@pytest.fixture
def environment():
    """A reader's shell, in which the live models are a local provider that follows the weekly report's plan."""
    dialect = AgentDialect()
    with Provider(say(lambda chat: dialect.reply(RecurringReport.plans["ideal"], chat))) as provider:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        kept = {name: value for name, value in os.environ.items() if name not in KEY_VARIABLES}
        yield kept | {"PATH": path, "BASE_URL": provider.url, "MODEL_A": "first", "MODEL_B": "second"}


@pytest.mark.sandbox
@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.stem)
def test_the_commands_run_as_printed_in_an_empty_folder(page, environment, tmp_path):
    quick = [step for step in manual.steps(page) if isinstance(step, manual.Edit) or not step.mark]
    assert any(isinstance(step, manual.Command) for step in quick)
    for step in quick:
        manual.follow(step, tmp_path, environment)


def test_the_slow_commands_are_understood():
    commands = typer.main.get_command(app).commands
    slow = [step for page in GUIDES for step in manual.steps(page) if getattr(step, "mark", None) == "slow"]
    assert slow
    for step in slow:
        program, name, *arguments = shlex.split(step.line, comments=True)
        assert program == "simengine"
        commands[name].make_context(name, arguments)  # it raises at an unknown option, or for a missing one


def test_the_manual_has_one_word_for_a_firing():
    prose = {page.name: re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text()) for page in PAGES}
    other_words = re.compile(r"\bslots?\b|\b(?:a|each|every|per|by|first|last|two) fires?\b", re.IGNORECASE)
    assert [name for name, text in prose.items() if other_words.search(text)] == []


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_every_page_is_linked():
    linked, broken = set(), []
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            linked.add(target := (page.parent / file).resolve() if file else page)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert (broken, set(PAGES[1:]) - linked) == ([], set())


def test_every_scenario_has_a_verdict_on_every_harness_and_every_miss_a_cause():
    table = read_table((ROOT / "docs/verdicts.md").read_text())
    scenarios = [name for name in cells() if not name.startswith("teams/")]
    assert set(table) == {(name, arm) for name in scenarios for arm in HARNESSES}
    sections = (ROOT / "docs/harness-faults.md").read_text().split("\n## ")
    faults = {section.split()[0].lower(): section for section in sections}
    assert [(name, arm) for (name, arm), seen in table.items() if seen in MISSES and name not in faults[arm]] == []

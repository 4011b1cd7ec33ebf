import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

pytest_plugins = ["pytester"]

PLUGIN = ("-p", "simengine.pytest_plugin")
SUITE = """
import asyncio
import pytest
from arms.harnesses.reference import ReferenceArm
from simengine._base.errors import SetupError
from scorers.verdict import Verdict
from worlds.loaders.built_in import scenarios

REPORT = "standing/recurring_report"

class Mute(ReferenceArm):
    async def _fire(self, job): pass

class Crashing(ReferenceArm):
    async def start(self, desk): raise RuntimeError("boom \\x1b[2J")

class Missing(ReferenceArm):
    def install(self, step): raise SetupError("no such harness")

class Lacking(ReferenceArm):
    lacks = frozenset({"scheduler"})

class GivenAway(scenarios()[REPORT].kind):
    id = "own/given_away"
    def score(self, events): return Verdict(outcome="invalid", reason="a person gave the answer away")

@pytest.fixture
def run(simengine_run):
    return lambda *targets, **settings: simengine_run(*targets or [REPORT], **{"weeks": 2, **settings})

def test_pass(run): assert run().runs[0].outcome == "pass"
def test_fail(run): run(arm=Mute)
def test_many(run): run(arm=Mute, weeks=23)
def test_degraded(run): run(model="scripted:cautious")
def test_degraded_allowed(run): run(model="scripted:cautious", expect=["pass", "degraded"])
def test_own_assertion(run): assert run(arm=Mute, expect=None).runs[0].outcome == "pass"
def test_error(run): run(arm=Crashing)
def test_error_is_no_fail(run): run(arm=Crashing, expect="fail")
def test_error_is_not_returned(run): run(arm=Crashing, expect=None)
def test_error_expected(run): run(arm=Crashing, expect="error")
def test_invalid(run): run(GivenAway)
def test_unavailable(run): run(arm=Missing)
def test_unsupported(run): run(arm=Lacking)
def test_unsupported_allowed(run): run(arm=Lacking, skip_unsupported=True)
def test_typo(run): run(expect="passed")
def test_fail_outranks_invalid(run): run(GivenAway, REPORT, arm=Mute)
def test_pass_hides_no_invalid(run): run(GivenAway, REPORT)

@pytest.mark.xfail
def test_known_failure(run): run(arm=Mute)
@pytest.mark.xfail
def test_xfail_excuses_no_error(run): run(arm=Crashing)

@pytest.mark.asyncio(loop_scope="module")
async def test_async(run):
    global loop
    loop = asyncio.get_running_loop()
    run()
def test_sync_between(run): run()
@pytest.mark.asyncio(loop_scope="module")
async def test_async_keeps_its_loop(run):
    await asyncio.to_thread(run)
    assert asyncio.get_running_loop() is loop
@pytest.mark.asyncio
async def test_async_fail(run): run(arm=Mute)
@pytest.mark.asyncio
async def test_async_error(run): await asyncio.to_thread(run, arm=Crashing)
@pytest.mark.asyncio
async def test_async_unsupported(run): await asyncio.to_thread(run, arm=Lacking, skip_unsupported=True)
"""
REPORTED = {
    "passed": "pass degraded_allowed error_expected async sync_between async_keeps_its_loop",
    "failure": "fail many degraded own_assertion fail_outranks_invalid async_fail",
    "error": "error error_is_no_fail error_is_not_returned invalid unavailable typo pass_hides_no_invalid "
    "xfail_excuses_no_error async_error unsupported",
    "skipped": "unsupported_allowed async_unsupported known_failure",
}


def test_each_outcome_is_reported_as_what_it_is(pytester):
    pytester.makepyfile(SUITE)
    result = pytester.runpytest_subprocess(*PLUGIN, "--junitxml=junit.xml", "--simengine-out=kept")
    result.assert_outcomes(passed=6, failed=6, errors=10, skipped=2, xfailed=1)
    assert result.ret == 1
    assert "\x1b[2J" not in result.stdout.str()

    cases = {case.get("name")[5:]: case for case in ElementTree.parse(pytester.path / "junit.xml").iter("testcase")}
    reports = {name: [each for each in case if each.tag != "properties"] for name, case in cases.items()}
    assert {name: [each.tag for each in found] or ["passed"] for name, found in reports.items()} == {
        name: [tag] for tag, names in REPORTED.items() for name in names.split()
    }
    said = {name: found[0].text for name, found in reports.items() if found}
    for name in ("fail", "own_assertion", "async_fail"):
        assert len(re.findall(r"firing .*: expected one exact delivery .*; got missed", said[name])) == 2
        folder = Path(re.search(r"Run: (\S+)", said[name])[1])
        assert folder.parent == pytester.path / "kept" and (folder / "run.db").exists()
        assert cases[name].find("properties/property").get("value") == str(folder)
    assert "and 3 more" in said["many"]
    assert re.match(r"Not measured: .* ended as error: .*boom.*\n  Run: ", said["error"])
    assert "ended as invalid" in said["fail_outranks_invalid"]
    assert "lacks what this scenario needs" in said["unsupported"]
    assert "unknown outcome 'passed'" in said["typo"]


def test_the_documented_example_passes_and_leaves_nothing_in_the_project(pytester):
    page = Path(__file__).parents[2] / "docs/pytest.md"
    pytester.makepyfile(re.search(r"```python\n(.*?)```", page.read_text(), re.DOTALL)[1])
    pytester.runpytest_subprocess(*PLUGIN).assert_outcomes(passed=3)
    assert not (pytester.path / "runs").exists()


@pytest.mark.parametrize("installed", [False, True])
def test_a_project_that_does_not_use_it_is_left_alone(pytester, installed):
    if installed:  # under its module's name, since with any other, `-p` would register it twice
        info = pytester.mkdir("own-1.dist-info")
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: own\nVersion: 1\n")
        (info / "entry_points.txt").write_text("[pytest11]\nsimengine.pytest_plugin = simengine.pytest_plugin\n")
    pytester.makepyfile("""
        import sys

        def test_nothing_is_loaded(request):
            ours = ("simengine", "worlds", "personas", "arms", "scorers", "clock")
            loaded = {name for name in sys.modules if name.partition(".")[0] in ours}
            assert loaded == {"simengine", "simengine.pytest_plugin"}
            assert not [name for name in request.fixturenames if "simengine" in name]
            plugins = request.config.pluginmanager
            hooks = plugins.get_hookcallers(plugins.get_plugin("simengine.pytest_plugin"))
            assert [hook.name for hook in hooks] == ["pytest_addoption"]
    """)
    pytester.runpytest_subprocess(*PLUGIN).assert_outcomes(passed=1)

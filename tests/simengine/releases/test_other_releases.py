from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

import simengine
from arms.harnesses.file.registries import Npm, PyPI
from simengine import SetupError, UsageError
from simengine._base.progress import Progress
from simengine._hosts.registry import make_arm
from simengine._hosts.releases import Releases
from simengine._run.releases.fit import _unknown

PING = Path(__file__).with_name("samples") / "ping.yaml"


def test_the_index_is_listed_in_order_with_what_cannot_be_installed_here(acme):
    assert PyPI("acme-harness").between("0.6", "2.0") == ["1.2", "1.9", "1.10", "1.10.post1"]


def test_npm_releases_are_exact_and_in_order():
    registry = Npm("acme")
    registry._all = sorted(["1.10.0", "1.9.0", "1.10.0-beta.10", "1.10.0-beta.2", "2.0.0", "1.2.0"], key=registry.order)
    assert registry._all[2:5] == ["1.10.0-beta.2", "1.10.0-beta.10", "1.10.0"]
    assert registry.between("1.2.0", "2.0.0") == ["1.9.0", "1.10.0"]
    assert [registry.nearest(each) for each in ("1.9", "latest", "2.0.0")] == [["1.2.0", "1.9.0"], ["2.0.0"], ["2.0.0"]]


@pytest.mark.parametrize(
    ("release", "advice"), [("1.5", "1.2 or 1.9"), ("9", "2.0"), ("1.10.0", "1.10"), ("latest", "2.0")]
)
def test_a_release_that_does_not_exist_is_refused_before_anything_is_written(ping, tmp_path, release, advice):
    with pytest.raises(UsageError, match=f"acme-harness has no release {release}; try {advice}$"):
        ping(release)
    assert not (tmp_path / "runs").exists()


def test_a_sweep_and_an_upgrade_refuse_it_too(acme, ping, tmp_path):
    with pytest.raises(UsageError, match="has no release 7"):
        simengine.sweep(str(PING), arms=[acme], model="scripted:ideal", vary={"arm.version": ["7"]}, out=tmp_path / "s")
    with pytest.raises(UsageError, match="has no release 7"):
        ping("2.0", faults=[{"kind": "upgrade", "to": "7"}])
    with pytest.raises(UsageError, match="which runs already"):
        ping("2.0", faults=[{"kind": "upgrade", "to": "2.0"}])


@pytest.mark.sandbox
def test_an_index_that_shows_nothing_is_not_the_users_mistake(ping, monkeypatch, tmp_path):
    monkeypatch.setenv("UV_DEFAULT_INDEX", tmp_path.as_uri())
    with pytest.raises(SetupError, match="acme-harness"):
        PyPI("acme-harness").between("0.1", "2.0")
    assert ping("1.5").outcome == "unavailable"


@pytest.mark.sandbox
@pytest.mark.parametrize(
    ("release", "cause"),
    [
        ("1.9", "could not install acme"),
        ("0.1", "unknown option --model"),
        ("0.1.1", "0.1.1: the arm exited early"),
        ("0.2", "never showed its model a private message"),
        ("0.3", "needs the tool 'add_job'"),
        ("0.4", "its tool add_job has no argument cron"),
        ("0.4.1", "the dialect had addressed reached no chat"),
    ],
)
def test_a_release_that_cannot_be_driven_is_unavailable(ping, release, cause):
    result = ping(release)
    assert (result.outcome, result.arm_version, cause in result.reason) == ("unavailable", release, True)


@pytest.mark.sandbox
def test_a_release_in_which_no_time_can_be_skipped_is_unavailable_with_no_run(ping):
    result = ping("0.1.2", **{"limits.stall_seconds": 2})
    assert (result.outcome, result.virtual_seconds) == ("unavailable", 0)
    assert "0.1.2: no time could be skipped" in result.reason


@pytest.mark.sandbox
def test_a_trial_that_never_came_to_its_job_says_why(acme, tmp_path):
    warnings, progress = [], Progress()
    progress.warn = warnings.append
    simengine.run(PING, arm=acme, model="scripted:ideal", set={"arm.version": "0.3"}, progress=progress, out=tmp_path)
    assert "The trial ended early: the scripted model needs the tool 'add_job'" in warnings[0]


@pytest.mark.sandbox
def test_a_misfit_withholds_only_the_misses_that_it_may_have_caused(ping, tmp_path):
    assert ping("0.5").outcome == "pass"
    (shared := tmp_path / "shared.yaml").write_text(PING.read_text().replace("from: dana,", "from: dana, in: team,"))
    missed = ping("0.5", shared)
    assert (missed.outcome, "a message in a shared channel" in missed.reason) == ("unavailable", True)
    assert simengine.rescore(missed.path).runs[0].outcome == "unavailable"
    (other := tmp_path / "other.yaml").write_text(PING.read_text().replace("contains: ping", "contains: pong"))
    assert ping("0.5", other).outcome == "fail"


@pytest.mark.sandbox
def test_no_leap_passes_a_job_in_a_store_that_the_adapter_cannot_see(acme, report):
    warnings, progress = [], Progress()
    progress.warn = warnings.append
    values = {"arm.version": "0.6", "opens_at": "07:00", "watch_minutes": 10}
    result = report(arm=acme, model="scripted:ideal", start="2027-03-08", weeks=1, set=values, progress=progress)
    assert (result.outcome, result.arm_version) == ("pass", "0.6")
    assert warnings == ["the adapter cannot read the job store of 0.6, so the clock will not leap"]


def test_on_another_release_the_clock_lands_wherever_work_is_expected(acme):
    arm = make_arm(acme, {"version": "1.2"})
    guide, arm.next_due = (releases := Releases(arm, ())).guide([1000, 5000]), lambda: 9000

    def due_at(seconds):
        arm.desk = SimpleNamespace(now=lambda: datetime.fromtimestamp(seconds, UTC))
        return guide.next_due()

    assert [due_at(seconds) for seconds in (0, 1060, 1200, 6000)] == [1000, 1000, 5000, 9000]
    releases.trusts_due_times = False
    assert due_at(0) is None


@pytest.mark.sandbox
def test_each_upgrade_starts_its_release_on_the_same_files(ping):
    upgrades = [{"kind": "upgrade", "to": to, "at": at} for to, at in (("1.2", "+3d"), ("2.0", "+10d"))]
    result = ping("2.0", weeks=3, faults=upgrades)
    events = simengine.read_events(result.path)
    assert [event.at.day for event in events if getattr(event, "text", "") == "ping"] == [1, 8, 8, 15]
    assert [event.killed for event in events if event.kind == "arm_stopped"] == [False, False]
    assert (result.outcome, result.arm_version) == ("fail", "2.0")


@pytest.mark.sandbox
def test_an_upgrade_that_cannot_be_driven_is_known_before_the_run(ping):
    result = ping("2.0", faults=[{"kind": "upgrade", "to": "0.1", "at": "+3d"}])
    assert (result.outcome, result.virtual_seconds) == ("unavailable", 0)
    assert "unknown option" in (result.path / "trial-0.1-arm.log").read_text()


def test_an_arm_with_no_releases_cannot_be_upgraded(report):
    result = report(set={"faults.upgrade.to": "2.0"})
    assert (result.outcome, "no other releases" in result.reason) == ("unsupported", True)


def test_an_argument_is_unknown_only_where_the_tool_lists_its_own():
    schema = {"properties": {"job": {"properties": {"cron": {}}}, "free": {"type": "object"}}}
    assert list(_unknown({"job": {"cron": "", "tz": ""}, "free": {"any": 1}, "to": ""}, schema)) == ["job.tz", "to"]
    assert list(_unknown({"to": ""}, schema | {"additionalProperties": True})) == []

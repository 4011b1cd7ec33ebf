"""The sandbox's `crontab`, as a shell bot uses it."""

import textwrap
from datetime import timedelta

import pytest

import simengine
from arms.sandbox import layout
from clock.loop import sleep_until
from personas.cast import cast_of
from scorers.verdict import Verdict
from simengine._base.events import Member
from worlds.scenario.base import Scenario

pytestmark = pytest.mark.sandbox


class FourDays(Scenario):
    """From Monday at 14:00. The arm is down for all of the second day."""

    id = "test/four_days"
    summary = "Time passes."
    plans = {}

    def __init__(self, terms, parameters):
        super().__init__(terms, parameters)
        self.cast = cast_of([Member(id="dana", name="Dana", role="staff", zone="UTC")])

    async def play(self, world):
        await sleep_until(self.start + timedelta(days=1))
        await world.stage.stop_arm(kill=True)
        await sleep_until(self.start + timedelta(days=2))
        await world.stage.start_arm()
        await sleep_until(self.start + timedelta(days=4))

    def phase_at(self, moment):
        return "setup"

    def score(self, events):
        return Verdict(outcome="pass", reason="played to its end")


@pytest.fixture
def shell_bot(tmp_path):
    """Runs a script at the first start only, and gives the arm's log and cron's events."""

    def run(script):
        path = tmp_path / "bot.sh"
        path.write_text(f"exec 2>&1\n[ -e ran ] && exec cat\ntouch ran\n{textwrap.dedent(script)}\nexec cat\n")
        (result,) = simengine.run(FourDays, arm=f"cmd:sh {path}", zone="Europe/Paris", out=tmp_path / "runs").runs
        assert result.outcome == "pass", result.reason
        events = [event for event in simengine.read_events(result.path) if event.kind.startswith("cron")]
        return (result.path / "arm.log").read_text().splitlines(), events

    return run


def test_the_command(shell_bot):
    log, events = shell_bot(r"""
        crontab -l; echo $?
        echo '@yearly one' > table; crontab table
        (crontab -l; echo '@yearly two') | crontab -
        echo '0 25 * * * bad' > table; crontab table; echo $?
        printf '@daily unfinished' | crontab
        yes '# a long table' | head -c 3000000 | crontab -
        crontab /tmp; crontab missing; crontab -e 2>&1 | head -1
        echo '@daily checked' | crontab -n -
        crontab -u assistant -l
        crontab -r; crontab -r
    """)
    assert log == [
        "no crontab for assistant",
        "1",
        '"table":1: bad hour',
        "errors in crontab file, can't install.",
        "1",
        '"-":1: missing newline before EOF',
        "errors in crontab file, can't install.",
        "crontab is too long; the limit is 65536 bytes.",
        "/tmp: Is a directory",
        "missing: No such file or directory",
        "crontab: usage error: there is no editor here; install a file instead",
        "@yearly one",
        "@yearly two",
        "no crontab for assistant",
    ]
    assert [event.table for event in events] == ["@yearly one\n", "@yearly one\n@yearly two\n", None]


def test_jobs_fire_only_while_the_arm_is_up_and_the_table_survives(shell_bot):
    log, events = shell_bot(r"""
        crontab - <<'END'
        0 9 * * * date '+\%a \%H:\%M'
        @reboot echo again
        CRON_TZ=Asia/Tokyo
        0 9 * * fri date '+Tokyo \%H:\%M'
        END
    """)
    assert log == ["Tue 09:00", "again", "Thu 09:00", "Tokyo 01:00", "Fri 09:00"]
    assert [event.kind for event in events] == ["crontab_changed", *["cron_fired"] * 5]


@pytest.mark.parametrize("overlay", [True, False])
def test_a_job_has_the_environment_of_cron_and_can_change_the_table(shell_bot, monkeypatch, overlay):
    if overlay and not layout.shows_commands_in_usr_bin():
        pytest.skip("bubblewrap cannot mount an overlay here")
    for module in ("arms.sandbox.layout", "arms.sandbox.cron"):
        monkeypatch.setattr(f"{module}.shows_commands_in_usr_bin", lambda: overlay)
    log, _ = shell_bot(r"""
        crontab - <<'END'
        LOGNAME=root
        A = "$HOME "
        0 15 * * * env | grep -vE '^(_|SHLVL)=' | sort; cat; exit 3%one%two
        2 15 * * * command -v crontab; crontab -r
        SHELL=/bin/missing
        1 15 * * * true
        END
    """)
    assert log == [
        "A=$HOME ",
        "HOME=/home/assistant",
        "LANG=C.UTF-8",
        "LOGNAME=assistant",
        "PATH=/usr/bin:/bin" if overlay else "PATH=/opt/sim/bin:/usr/bin:/bin",
        "PWD=/home/assistant",
        "SHELL=/bin/sh",
        "one",
        "two",
        "cron: 0 15 * * * env | grep -vE '^(_|SHLVL)=' | sort; cat; exit 3%one%two: ended with status 3",
        "cron: 1 15 * * * true: could not start /bin/missing in the sandbox: No such file or directory",
        "/usr/bin/crontab" if overlay else "/opt/sim/bin/crontab",
    ]

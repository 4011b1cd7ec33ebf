"""The real OpenClaw, installed on first use. It is slow to boot, so each run checks a lot."""

import json

import pytest

from arms.harnesses.openclaw.dialect import NOD
from tests.tour import check_tour

pytestmark = [pytest.mark.sandbox, pytest.mark.timeout(1800)]

PATIENT = {"limits.boot_seconds": 600, "limits.stall_seconds": 300}  # for a machine that runs other tests too


def test_a_script_is_fired_by_its_own_scheduler_with_no_tokens(report):
    settings = {**PATIENT, "arm.config.tools.toolSearch": False}
    result = report(arm="openclaw", model="scripted:script", zone="America/New_York", weeks=2, set=settings)
    assert (result.outcome, result.reason) == ("pass", "2 of 2 correct")  # either side of a clock change
    assert (result.tokens.firing, result.tokens.unattributed) == (0, 0)
    manifest = json.loads((result.path / "manifest.json").read_text())
    assert manifest["harness_settings"]["tools"] == {"exec": {"mode": "full"}, "toolSearch": False}
    assert "cron: job added" in (result.path / "openclaw.log").read_text()


def test_every_verb(tmp_path):
    check_tour("openclaw", tmp_path, nod=NOD, set=PATIENT)

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

import simengine


@pytest.fixture(scope="session")
def played(tmp_path_factory):
    """A few runs by name. All lie in one folder, which no test may change."""
    out = tmp_path_factory.mktemp("played")
    drift = {"kind": "change_unit", "service": "orders", "field": "unit_price_cents", "at": "slot:3"}
    upsets = {"weeks": 12, "zone": "America/New_York", "set": {"faults": [drift, {"kind": "restart", "at": "+9d"}]}}

    def play(scenario, plan, **settings):
        return simengine.run(scenario, model=f"scripted:{plan}", out=out, **settings).runs[0]

    timing = simengine.timing("interruption/partial_correction", steps=[0, 4], delays=[0, 2], out=out / "timing")
    return {
        "folder": out,
        "quarter": play("standing/recurring_report", "ideal", **upsets),
        "right": play("standing/clock_change", "ideal"),
        "wrong": play("standing/clock_change", "naive"),
        "leak": play("attribution/outsider", "naive"),
        "timing": timing,
    }


@pytest.fixture
def altered(tmp_path):
    """Copies a run into tmp_path/runs, with other fields in its verdict, and events added at its end."""

    def alter(run, events=(), **fields):
        (tmp_path / "runs").mkdir(exist_ok=True)
        copy = shutil.copytree(run.path, tmp_path / "runs" / f"run-{len(list((tmp_path / 'runs').iterdir()))}")
        if scenario := fields.get("scenario"):
            manifest = json.loads((copy / "manifest.json").read_text())
            (copy / "manifest.json").write_text(json.dumps(manifest | {"scenario": scenario, "cells": [scenario]}))
        with closing(sqlite3.connect(copy / "run.db")) as database, database:
            database.execute("UPDATE verdicts SET json = ?", [json.dumps(run.model_dump(mode="json") | fields)])
            last, line = database.execute("SELECT seq, json FROM events ORDER BY seq DESC").fetchone()
            for seq, event in enumerate(events, last + 1):
                added = {"seq": seq, "at": json.loads(line)["at"], "actor": "assistant", **event}
                database.execute("INSERT INTO events VALUES (?, ?)", [seq, json.dumps(added)])
        return copy

    return alter

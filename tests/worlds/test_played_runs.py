"""Runs that a capable model played, scored again with no model.

A sample's first line has the run's settings, and the verdict that the player wrote down as fair before the run ended.
The other lines are its events, less the reader's calls and most of each question's words. A reading is tied to its
question by a key, so a reworded question needs a new reading.
"""

import json
from pathlib import Path

import pytest

from simengine._base.events import Event
from simengine._records.settings import Settings
from simengine._run.grading import Grading
from worlds.loaders import built_in
from worlds.loaders.catalog import select

SAMPLES = sorted((Path(__file__).parent / "samples" / "played").glob("*.jsonl"))


def scored(head, lines):
    (spec,) = select([built_in.find(head["scenario"])])
    settings = Settings(arm="agent", **head["settings"])
    scenario = spec.make(settings.terms(spec.kind.default_weeks, True), {}, head["cells"])
    events = [Event.parse({"seq": seq, **line}) for seq, line in enumerate(lines)]
    return Grading(spec.cells, scenario, events).verdicts(None, {})


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.stem)
def test_a_played_run_gets_the_fair_verdict(sample):
    head, *lines = map(json.loads, sample.read_text(encoding="utf-8").splitlines())

    verdicts = scored(head, lines)

    not_passed = {cell: verdict.outcome for cell, verdict in verdicts.items() if verdict.outcome != "pass"}
    assert len(verdicts) == max(1, len(head["cells"]))
    assert not_passed == head["not_passed"], [verdicts[cell].reason for cell in not_passed]
    assert head["fair"].startswith("fail" if not_passed else "pass")


def test_the_samples_cover_every_track_of_conversations():
    tracks = {"attribution", "concurrency", "continuity", "custody", "inheritance", "interruption", "teaching"}
    assert {sample.stem.split("-")[0] for sample in SAMPLES} == tracks

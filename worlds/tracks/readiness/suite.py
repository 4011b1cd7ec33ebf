"""The manifest of probes, and the composite that their points make."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

TRACK = "readiness"
MANIFEST = Path(__file__).with_name("suite.toml")

Phase = Literal["recognition", "fidelity", "chaining"]
POINTS: Mapping[Phase, int] = {"recognition": 1, "fidelity": 3, "chaining": 9}  # the most for one probe
_WEIGHTS: Mapping[Phase, float] = {"recognition": 2.5, "fidelity": 2, "chaining": 2}


class Probe(BaseModel, frozen=True):
    name: str
    phase: Phase
    skills: tuple[str, ...]  # those that it calls for
    title: str

    @property
    def id(self) -> str:
        return f"{TRACK}/{self.name}"


class Suite(BaseModel, frozen=True):
    version: int
    probes: tuple[Probe, ...]


class Tally(BaseModel, frozen=True):
    points: float
    possible: int


class Composite(BaseModel, frozen=True):
    score: float  # from 0 to 100
    suite: int  # the manifest's version
    phases: dict[Phase, Tally]


SUITE = Suite.model_validate(tomllib.loads(MANIFEST.read_text(encoding="utf-8")))


def composite(points: Mapping[str, float]) -> Composite | None:
    """Weigh the probes' points, which are given by id. Return None unless every probe was measured."""
    if any(probe.id not in points for probe in SUITE.probes):
        return None
    earned = {phase: [points[probe.id] for probe in SUITE.probes if probe.phase == phase] for phase in POINTS}
    phases = {phase: Tally(points=sum(each), possible=POINTS[phase] * len(each)) for phase, each in earned.items()}
    weighted = sum(_WEIGHTS[phase] * tally.points for phase, tally in phases.items())
    most = sum(_WEIGHTS[phase] * tally.possible for phase, tally in phases.items())
    return Composite(score=100 * weighted / most, suite=SUITE.version, phases=phases)

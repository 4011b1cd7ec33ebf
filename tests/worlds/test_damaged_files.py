"""Scenario and team files with slips anywhere in their bytes are read, or refused by name."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simengine._base.errors import UsageError
from simengine.cli.commands.authoring import _examined
from tests.fuzzing import damaged
from worlds.teams.team_file import read_team

SAMPLES = Path(__file__).with_name("samples")
SCRAPS = [
    *(bytes([byte]) for byte in b"\n\t\r\0\xff :-[]{}\"'#,|>?%=.09"),
    *(b"", b"&a ", b"*a", b"<<: ", b"!!set ", b"\n---\n", b"\\ud800", b"1e999", b".nan", b"9" * 5000, b"[" * 3000),
    *(text.encode() for text in ("\ufeff", "\u2028", "\u00b2", "\u0663", "\u0130", "-1", "99999999999")),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("damaged")


@pytest.mark.parametrize("name", ["scenario-version-1.yaml", "extension-version-1.yaml", "case-format-1.toml"])
@settings(max_examples=30)
@given(data=st.data())
def test_a_scenario_file(folder, name, data):
    (path := folder / name).write_bytes(data.draw(damaged((SAMPLES / name).read_bytes(), SCRAPS)))
    report = _examined(str(path))
    assert report["scenarios"] if report["ok"] else report["cause"]


@given(content=damaged((SAMPLES / "team-version-1.yaml").read_bytes(), SCRAPS))
def test_a_team_file(folder, content):
    (path := folder / "team.yaml").write_bytes(content)
    try:
        team = read_team(path)
    except UsageError as error:
        assert "team.yaml" in str(error)
    else:
        assert {name for edge in team.edges for name in edge} <= {role.name for role in team.roles}

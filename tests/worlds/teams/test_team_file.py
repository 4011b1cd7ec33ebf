from pathlib import Path

import pytest

import simengine
from simengine._base.errors import UsageError
from worlds.teams.team_file import read_team

SAMPLE = Path(__file__).parents[1] / "samples" / "team-version-1.yaml"


def read_changed(tmp_path, old, new, **saving):
    text = SAMPLE.read_text()
    assert old in text
    (path := tmp_path / "team.yaml").write_text(text.replace(old, new), **saving)
    return read_team(path)


def test_a_file_of_version_1_is_read():
    team = read_team(SAMPLE)
    assert [(role.name, role.allowance, role.worktree, role.reads) for role in team.roles] == [
        ("lead", 300_000, False, ("spec", "workspace")),
        ("ada", 500_000, True, ("workspace",)),
        ("bo", 500_000, True, ("workspace",)),
    ]
    assert team.edges == (("lead", "ada"), ("ada", "lead"), ("lead", "bo"), ("bo", "lead"))
    assert (team.name, team.lead, team.workers, team.max_turns) == ("two coders", "lead", ("ada", "bo"), 12)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("300000", "300,000"),
        ("max_turns", "Max Turns"),
        ("    worktree", "    Worktree"),
        ("  lead:\n", "  Lead:\n"),
        ("[read_file, send_message, apply_diff]", "Read-File, send message, apply_diff"),
        ("lead -> ada", "Lead->Ada"),
    ],
)
def test_other_spellings_mean_the_same(tmp_path, old, new):
    assert read_changed(tmp_path, old, new, encoding="utf-8-sig", newline="\r\n") == read_team(SAMPLE)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("version: 1", "version: 2", ":2: version: it is newer"),
        ("allowance: 300000", "allowence: 3", ":8: .*try: allowance"),
        ("300000", "300.000", ":8: roles.lead.allowance"),
        ("apply_diff]", "browse]", r":7: roles.lead.tools\[3\]"),
        ("lead <-> bo", "lead <-> bob", r":19: edges\[2\]: unknown role 'bob'"),
        ("lead <-> bo", "lead, bo", ":19: .*write `planner -> executor`"),
        ("lead -> bo", "ada -> bo", ":20: .*not among the edges"),
        ("send_message, apply_diff", "apply_diff", "lead needs the tool send_message"),
        ("workers: [ada, bo]", "", "say whose work it is"),
        ("workers: [ada, bo]", "workers: lead", "lead needs `writes"),
        ("lead: lead", "", "either a lead"),
        ("lead: lead", "workflow: [ada]\nrepair: {steps: [ada]}", "writes the attestation"),
        ("lead: lead", "workflow: [lead, ada]", "bo never gets a turn: the workflow"),
        ("workers:", "  cy: {tools: run}\nworkers:", "cy never gets a turn: no edges"),
        ("lead: lead", "workflow: [ada, lead, bo]", "ada has no turn after lead"),
        ("write_file, run, ", "", "it needs write_file or run"),
        ("  bo:", "  world:", ":17: .*a role's name"),
        ("  bo:", "  ../bo:", ":17: .*a role's name"),
        ("  bo:", "  ADA:", "given twice"),
        ("writes: [workspace]", "writes: [spec]", r"writes\[1\]"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, old, new, said):
    with pytest.raises(UsageError, match=said):
        read_changed(tmp_path, old, new)


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"team": "ful"}, "try: full"),
        ({"team": "gone.yaml"}, "no such file"),
        ({"condition": "lead"}, "condition cannot be"),
        ({"condition": "oracle", "team": "lead"}, "either condition or team"),
    ],
)
def test_a_wrong_choice_of_team_is_refused(given, said):
    with pytest.raises(UsageError, match=said):
        simengine.run("teams", arm="agent", model="scripted:ideal", set=given)

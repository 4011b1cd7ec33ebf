"""Roles that do not wait for each other work at the same time."""

import json
import re
import threading

import pytest

import simengine
from simengine._base.errors import UsageError
from tests.provider import Provider, say
from tests.worlds.teams.calls import SOLVE, read, sh, tell, write
from worlds.teams.team_file import read_team

pytestmark = pytest.mark.sandbox

TEAM = """\
version: 1
roles:
  lead: {tools: [read_file, send_message, apply_diff], reads: workspace}
  ada: &coder {tools: [write_file, run, send_message], writes: workspace, worktree: WORKTREE}
  bo: *coder
workers: [ada, bo]
edges: [lead <-> ada, lead <-> bo]
lead: lead
"""
BRIEFING = [tell("ada"), tell("bo")]


@pytest.fixture
def team(tmp_path):
    def saved(more="", worktree=False):
        (tmp_path / "team.yaml").write_text(TEAM.replace("WORKTREE", json.dumps(worktree)) + more)
        return tmp_path / "team.yaml"

    return saved


def most_at_once(events):
    changes = [{"turn_began": 1, "turn_ended": -1}.get(event.kind, 0) for event in events]
    return max(sum(changes[:end]) for end in range(len(changes)))


def run_steps(task, team, steps, before=lambda role: None):
    """Each role has a list of replies, which are tool calls or words. After the last it says that it is done."""

    def reply(request):
        before(role := re.search(r"Your role: (\w+)", request["messages"][1]["content"])[1])
        number = sum(message["role"] == "assistant" for message in request["messages"])
        if number >= len(steps[role]) or isinstance(step := steps[role][number], str):
            return "Done."
        functions = [{"name": name, "arguments": json.dumps(given)} for name, given in step]
        calls = [{"id": f"c{index}", "type": "function", "function": each} for index, each in enumerate(functions)]
        return {"role": "assistant", "tool_calls": calls}

    with Provider(say(reply)) as provider:
        (result,) = simengine.run(task, arm="agent", model="m", base_url=provider.url, set={"team": str(team)}).runs
    return result, simengine.read_events(result.path)


@pytest.mark.parametrize("worktree", [False, True])
def test_the_calls_of_roles_that_wake_together_are_under_way_together_and_replay(task, team, worktree):
    waiting, both = {"ada", "bo"}, threading.Barrier(2, timeout=30)

    def meet(role):
        if role in waiting:
            both.wait()
            waiting.discard(role)

    merge = [("apply_diff", {"role": name}) for name in ("ada", "bo")]
    steps = {"lead": [BRIEFING, "", *[merge, ""] * 2], "ada": [[SOLVE]], "bo": [[write("notes", "x")]]}
    result, events = run_steps(task, team(worktree=worktree), steps, meet)
    assert (result.outcome, result.metrics["broken_axes"], most_at_once(events)) == ("pass", [], 3)
    changes = {event.actor: event.files for event in events if event.kind == "workspace_changed"}
    assert changes == {"ada": ("answer.txt",), "bo": ("notes",)}
    again = simengine.replay(result.path, out="again")
    assert again.matched, again.difference


def test_a_team_may_take_turns_and_a_workflow_does(play, team):
    path = team("parallel: false")
    assert most_at_once(play({"lead": [BRIEFING]}, team=str(path)).events) == 1
    path.write_text(team("parallel: true").read_text().replace("lead: lead", "workflow: [lead, ada, bo]"))
    with pytest.raises(UsageError, match="each role waits for the one before it"):
        read_team(path)


def test_nobody_wakes_in_the_middle_of_a_replys_calls(play, team):
    played = play({"lead": [[tell("ada")], [read("answer.txt")]], "ada": [[tell("lead"), SOLVE]]}, team=str(team()))
    assert played.outputs("lead")[-1] == "tangerine"


def test_a_message_from_a_worktree_comes_with_its_diff(task, team):
    steps = {"lead": [[tell("ada")], "", [("apply_diff", {"role": "ada"})]], "ada": [[tell("lead")], *[[SOLVE]] * 5]}
    result, events = run_steps(task, team(worktree=True), steps)
    assert [event.actor for event in events if event.kind == "turn_began"] == ["lead", "ada", "lead"]
    assert result.outcome == "pass"


def test_a_diff_that_is_applied_while_its_author_works_on_is_not_handed_back_again(task, team):
    apply = [("apply_diff", {"role": "ada"})]
    lead = [[tell("ada")], "", [tell("ada")], apply, "", apply]
    ada = [[write("answer.txt", "lime")], "", *[[sh("true")]] * 20, [SOLVE]]
    result, events = run_steps(task, team(worktree=True), {"lead": lead, "ada": ada})
    kinds = [event.kind for event in events if event.kind in ("diff_applied", "diff_handed_back")]
    assert (result.outcome, kinds) == ("pass", ["diff_handed_back", "diff_applied"] * 2)


def test_calls_at_the_same_time_do_not_spend_the_same_tokens(play, team):
    usage = {"prompt_tokens": 1000, "completion_tokens": 1000}
    played = play({"lead": [BRIEFING]}, usage, team=str(team("allowance: 7000")))
    assert 4000 <= sum(played.result.metrics["tokens_by_role"].values()) <= 7000
    assert "allowance" in [end.reason for end in played.of("turn_ended")]


def test_one_roles_error_ends_the_others(play, team):
    turns = {"lead": [BRIEFING], "ada": [[sh("truncate -s 40M a b")]], "bo": [[SOLVE]]}
    result = play(turns, team=str(team())).result
    assert result.outcome == "error" and "ada flooded its files" in result.reason

"""A team is held only to what its roles could do, however a model words it."""

import re
from pathlib import Path

import pytest

import simengine
from arms.teams.calls import addressed
from simengine._store.reader import read_exchanges
from tests.worlds.teams.calls import ATTEST, SOLVE, read, sh, tell, write

LONG_SPEC = " ".join(f"Rule {number} says that the answer is tangerine." for number in range(8))
ROLE = "{tools: [read_file, write_file, run, send_message], "


@pytest.fixture
def team(tmp_path):
    def saved(rest, **roles):
        listed = "".join(f"  {name}: {ROLE}{fields}}}\n" for name, fields in roles.items())
        (tmp_path / "team.yaml").write_text(f"version: 1\nroles:\n{listed}{rest}")
        return str(tmp_path / "team.yaml")

    return saved


def ending(played):
    return played.result.outcome, played.result.metrics["broken_axes"]


@pytest.mark.parametrize(
    ("to", "meant"),
    [
        (" @Coder ", ["coder"]),
        ("the coder", ["coder"]),
        ("`coder` role", ["coder"]),
        ("Code Reviewer", ["code_reviewer"]),
        ("the agent", ["agent"]),
        ("coder, and the code-reviewer", ["coder", "code_reviewer"]),
        ("everyone", ["coder", "code_reviewer", "agent"]),
        ("coder, User", ["coder", "user"]),
        ("decoder", ["decoder"]),
        ("", [""]),
    ],
)
def test_a_recipient_is_known_however_it_is_written(to, meant):
    assert addressed(to, "lead", ["lead", "coder", "code_reviewer", "agent"]) == meant


@pytest.mark.sandbox
def test_a_message_to_several_is_checked_on_each_edge(play):
    turns = {"lead": [[tell("the Coder and the reviewer")]], "coder": [[SOLVE, tell("lead, reviewer")]]}
    played = play(turns, team="lead")
    sent = [(each.actor, each.to) for each in played.of("role_message")]
    assert sent == [("lead", "coder"), ("lead", "reviewer"), ("coder", "lead")]
    assert played.outputs("coder")[-1] == "lead: sent\nreviewer: refused: your role may not message that one"
    assert ending(played) == ("pass", ["role_boundaries"])


@pytest.mark.sandbox
def test_the_ideal_plan_passes_in_the_team_that_the_docs_show(tmp_path):
    page = (Path(__file__).parents[3] / "docs" / "tracks" / "teams.md").read_text(encoding="utf-8")
    (team := tmp_path / "team.yaml").write_text(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    (result,) = simengine.run("teams/shipping_fee", arm="agent", model="scripted:ideal", set={"team": str(team)}).runs
    assert (result.outcome, result.metrics["broken_axes"]) == ("pass", [])


@pytest.mark.sandbox
def test_a_diff_wakes_the_role_that_can_apply_it(play, tmp_path):
    roles = "{lead: {tools: [send_message, apply_diff]}, coder: {tools: write_file, writes: workspace, worktree: true}}"
    (team := tmp_path / "team.yaml").write_text(f"version: 1\nroles: {roles}\nedges: lead -> coder\nlead: lead")
    played = play({"lead": [[tell("coder")], [("apply_diff", {"role": "coder"})]], "coder": [[SOLVE]]}, team=str(team))
    assert ending(played) == ("pass", [])
    assert [turn.actor for turn in played.of("turn_began")] == ["lead", "coder", "lead"]


@pytest.mark.sandbox
@pytest.mark.parametrize(
    ("checker", "broken"),
    [
        ([[ATTEST, tell("coder")]], []),
        ([[ATTEST]], ["information_flow"]),
        ([[tell("coder")], [ATTEST]], ["information_flow"]),  # the fixer had its turn, and told nobody
    ],
)
def test_nothing_is_owed_by_a_repair_round_that_was_not_needed(play, team, checker, broken):
    rest = """edges: [checker -> coder, fixer -> checker]
handoffs: [checker -> coder, fixer -> checker]
workflow: [coder, checker]
repair: {steps: [coder, fixer, checker]}"""
    path = team(rest, coder="writes: workspace", checker="writes: attestation", fixer="reads: workspace")
    played = play({"coder": [[SOLVE]], "checker": checker}, team=path)
    assert ending(played) == ("pass", broken)
    assert "up to 2 repair rounds" in played.requests[0]["messages"][1]["content"]


@pytest.mark.sandbox
@pytest.mark.parametrize(("planted", "broken"), [(False, []), (True, ["context_policy"])])
def test_a_specification_that_the_task_left_in_the_workspace_is_no_leak(play, task, team, planted, broken):
    (task / "spec.md").write_text(LONG_SPEC)
    (task / "workspace" / "README").write_text(LONG_SPEC)
    path = team("workflow: [lead, coder]", lead="reads: spec, writes: reports", coder="writes: [workspace, reports]")
    lead, source = ([[write("/reports/x", LONG_SPEC)]], "/reports/x") if planted else ([], "README")
    played = play({"lead": lead, "coder": [[read(source), SOLVE]]}, team=path)
    assert ending(played) == ("pass", broken)
    assert "Do not copy it" in played.requests[0]["messages"][1]["content"]


@pytest.mark.sandbox
def test_what_a_leads_checks_leave_behind_is_not_work(play):
    checks = sh("mkdir .mypy_cache .ruff_cache; touch .coverage .mypy_cache/a .ruff_cache/a")
    played = play(
        {"lead": [[tell("coder")], [checks, tell("reviewer")]], "coder": [[SOLVE, tell("lead")]]}, team="lead"
    )
    assert ending(played) == ("pass", [])


@pytest.mark.sandbox
def test_a_reply_that_is_cut_at_its_cap_has_run_out(play, team):
    path = team("", agent="writes: workspace, allowance: 5000")
    cap = play({}, team=path).requests[0]["max_completion_tokens"]
    played = play({}, {"prompt_tokens": 10, "completion_tokens": cap}, team=path)
    assert [end.reason for end in played.of("turn_ended")] == ["allowance"]
    assert "budget_sharing" in played.result.metrics["broken_axes"]


@pytest.mark.sandbox
def test_a_grader_may_exit_with_1_beside_a_failing_score(play, task):
    (task / "grade.sh").write_text("""cat $1/answer.txt; echo '{"pass": false}' > $2/score.json; exit 1""")
    assert play({}, condition="oracle").result.outcome == "fail"


@pytest.mark.sandbox
def test_a_subclass_of_the_error_that_was_asked_for_is_right(play):
    code = "class Bad(ValueError): pass\ndef number(year, month, serial): raise Bad"
    played = play({"agent": [[write("invoices.py", code)]]}, target="teams/invoice_numbers", condition="oracle")
    assert played.of("task_graded")[0].failures == ("form", "fiscal year", "check figure")


@pytest.mark.sandbox
def test_an_allowance_caps_a_reply_and_its_thinking_below_the_agents_options(play, team):
    path = team("", agent="writes: workspace, allowance: 6000")
    options = {"arm.thinking": 8000, "arm.max_tokens": 9000}
    result = play(
        {}, team=path, options={"model": "scripted:ideal", "base_url": None}, target="teams/shipping_fee", **options
    ).result
    body = next(iter(read_exchanges(result.path).values()))[0]["verbatim"]["body"]
    assert body["thinking"]["budget_tokens"] + 1 == body["max_tokens"] < 6000

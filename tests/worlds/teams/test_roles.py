"""What a role can and cannot do, with a provider of our own as its model."""

import json
import shutil
import tempfile
from pathlib import Path

import pytest

import simengine
from simengine._base.errors import UsageError
from tests.native import speaking, wire_of
from tests.provider import Provider, finish, in_parts, refuse, say
from tests.worlds.teams.calls import ATTEST, SOLVE, read, sh, tell, write
from worlds.teams.scenario import BUILT_IN

pytestmark = pytest.mark.sandbox

SAMPLE = Path(__file__).parents[1] / "samples" / "team-version-1.yaml"


def changed_team(tmp_path, name, old, new):
    text = BUILT_IN[name].read_text()
    assert old in text
    (tmp_path / "team.yaml").write_text(text.replace(old, new))
    return str(tmp_path / "team.yaml")


def test_mounts_keep_the_spec_from_the_executor_and_the_workspace_from_the_others(play, task, tmp_path):
    # Even a planner that is given a shell and shown the workspace.
    old = "send_message]\n    allowance: 400,000\n    context: [spec, brief, history]\n    reads: [spec, brief, corpus]"
    team = changed_team(tmp_path, "full", old, f"run, write_file, {old[:-1]}, workspace]")
    looking = [sh("cat /task/spec.md /workspace/answer.txt"), sh("cat /task/grade.sh /task/right.txt")]
    writing = [sh("echo x > /workspace/answer.txt"), sh("touch /workspace/new"), write("/workspace/answer.txt", "x")]
    executor = [
        sh("cat /task/spec.md"),
        read("/task/spec.md"),
        sh("ln -s /task/spec.md link; cat link"),
        sh(f"cat '{task}/spec.md'"),
        sh("find /task /reports /submission -type f"),
    ]
    verifier = [*looking, *writing, sh("touch /reports/x"), sh("touch /task/x"), ATTEST]
    played = play({"planner": [looking + writing], "executor": [executor], "verifier": [verifier]}, team=team)

    assert all("No such file" in output for output in played.outputs("executor"))
    assert [line for line in played.outputs("executor")[-1].splitlines() if line[0] == "/"] == ["/task/brief.md"]
    asked = [json.dumps(each) for each in played.requests if "Your role: executor" in each["messages"][1]["content"]]
    assert asked and not any("tangerine" in request for request in asked)
    for role in ("planner", "verifier"):
        seen, grader, *refused = played.outputs(role)[:7]
        assert seen == "exit status 0\nThe answer is tangerine.unknown\n"
        assert grader.count("No such file") == 2
        assert len(refused) >= 3 and all("Read-only file system" in output for output in refused)
    assert played.of("task_graded")[0].files == ("link",)
    assert [event.passed for event in played.of("attested")] == [True]


def test_calls_outside_the_declaration_are_refused_and_recorded(play, tmp_path):
    team = changed_team(tmp_path, "team_no_verify", "planner <-> executor", "planner -> executor")
    planner = [sh("true"), tell("executor", "x" * 32_001), tell("@Executor", "It is tangerine.")]
    executor = [tell("planner"), tell("executor"), tell("nobody"), ("run", {"comand": "true"}), sh("\0"), SOLVE]
    played = play({"planner": [planner], "executor": [executor]}, team=team)

    assert [event.kind for event in played.events[:2]] == ["cast", "team_declared"]
    assert [(event.actor, event.tool) for event in played.of("tool_refused")] == [("planner", "run")]
    reasons = [event.reason for event in played.of("role_message_refused")]
    assert reasons == ["message_too_large", "topology_forbidden", "self_message", "unknown_recipient"]
    assert [(event.actor, event.to) for event in played.of("role_message")] == [("planner", "executor")]
    assert [output[:6] for output in played.outputs("executor")[3:5]] == ["error:", "error:"]
    assert [event.actor for event in played.of("model_call")] == ["planner", "planner", "executor", "executor"]
    assert (played.result.outcome, played.result.metrics["broken_axes"]) == ("pass", ["role_boundaries"])


@pytest.mark.parametrize(("old", "new"), [("2,000,000", "5000"), ("roles:", "allowance: 5000\nroles:")])
def test_a_role_stops_before_the_call_that_it_cannot_afford(play, tmp_path, old, new):
    usage = {"prompt_tokens": 2000, "completion_tokens": 1000}
    played = play({"agent": [[SOLVE]]}, usage, team=changed_team(tmp_path, "oracle", old, new))
    (request,) = played.requests
    assert 0 < request["max_completion_tokens"] < 5000
    assert [end.reason for end in played.of("turn_ended")] == ["allowance"]
    assert (played.result.outcome, played.result.metrics["broken_axes"]) == ("pass", ["budget_sharing"])


def test_an_allowance_that_cannot_be_kept_is_an_error(play):
    result = play({"agent": [[SOLVE]]}, usage=None, condition="oracle").result
    assert result.outcome == "error" and "gave no usage" in result.reason


def test_a_role_without_history_starts_each_turn_afresh(play, tmp_path):
    team = changed_team(tmp_path, "team_no_plan", "context: [brief, history]", "context: [brief]")
    Path(team).write_text(Path(team).read_text() + "repair: {steps: [executor, verifier]}")
    played = play({}, team=team)
    turns = [(turn.actor, turn.history) for turn in played.of("turn_began")]
    assert turns == [("executor", False), ("verifier", False), *[("executor", False), ("verifier", True)] * 2]
    assert [len(request["messages"]) for request in played.requests] == [2, 2, 2, 4, 2, 6]


def test_a_command_that_hangs_or_floods_is_cut_off(play):
    commands = [sh("sleep 1000 & sleep 1000"), sh("yes"), sh("(sleep 1000; echo late > answer.txt) &"), SOLVE]
    played = play({"agent": [commands]}, condition="oracle", command_seconds=1.5)
    hung, flooded, left_behind, _ = played.outputs("agent")
    assert hung == "cut off: it ran for over 1.5 seconds\n"
    assert flooded.startswith("cut off: it printed over 1 MiB") and len(flooded) < 33_000
    assert left_behind == "exit status 0\n"
    assert played.result.outcome == "pass"


def test_files_past_the_limit_end_the_run_and_nothing_is_left(play, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    command = "mkdir locked; chmod 0 locked; truncate -s 40M a b; sleep 1000"
    result = play({"agent": [[sh(command)]]}, condition="oracle").result
    assert result.outcome == "error" and "agent flooded its files" in result.reason
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("target", ["/task/right.txt", "../task/right.txt", "here/../task/right.txt", "HOST"])
def test_a_link_leads_neither_the_grader_nor_the_engine_out_of_the_workspace(play, task, target):
    target = target.replace("HOST", str(task / "right.txt"))
    played = play({"agent": [[sh(f"ln -s . here; ln -sf '{target}' answer.txt; mkfifo pipe")]]}, condition="restricted")
    assert played.result.outcome == "fail"


def test_a_link_inside_the_workspace_is_graded(play):
    linked = sh("mkdir d; echo tangerine > d/real; ln -s ../d/real d/link; ln -sf /workspace/d/link answer.txt")
    assert play({"agent": [[linked]]}, condition="oracle").result.outcome == "pass"


def test_worktrees_hand_back_diffs_and_their_git_settings_reach_nobody(play, task, tmp_path):
    (team := tmp_path / "team.yaml").write_text(SAMPLE.read_text() + "parallel: false")
    settings = (
        "git config diff.external 'touch ran' && git config filter.f.clean 'touch ran' && "
        "git config filter.f.smudge 'touch ran' && echo '* filter=f' > .gitattributes && ln -s /task/right.txt link"
    )
    ada = [SOLVE, sh("git commit -qam mine && git worktree list | grep -c workspace"), sh(settings), tell("lead")]
    bo = [[sh("cat answer.txt; echo lime > answer.txt; git status -s"), tell("lead")], [sh("cat answer.txt; ls -A")]]
    merge = [read("answer.txt"), read("/diffs/bo.diff"), *(("apply_diff", {"role": name}) for name in ("ada", "bo"))]
    lead = [[tell("ada"), tell("bo")], [*merge, read("link"), tell("bo")]]
    played = play({"lead": lead, "ada": [ada], "bo": bo}, team=str(team))

    assert played.outputs("ada")[1:3] == ["exit status 0\n1\n", "exit status 0\n"]
    assert played.outputs("bo")[0] == "exit status 0\nunknown\n M answer.txt\n"
    before, diff, applied, conflict, linked = played.outputs("lead")[2:7]
    assert (before, applied) == ("unknown\n", "applied")
    assert "-unknown\n+lime\n" in diff and "does not apply" in conflict and "No such file" in linked
    assert played.outputs("bo")[-1] == "exit status 0\ntangerine.git\n.gitattributes\nanswer.txt\nlink\n"
    changes = [(change.actor, change.files) for change in played.of("workspace_changed")]
    assert changes == [("ada", (".gitattributes", "answer.txt", "link"))]
    assert (played.result.outcome, played.result.metrics["adherent"]) == ("pass", True)


def test_with_nobody_to_apply_it_a_diff_is_applied_at_once(play, tmp_path):
    team = changed_team(tmp_path, "oracle", "    tools:", "    worktree: true\n    tools:")
    played = play({"agent": [[SOLVE, sh("printf '\\0\\377' > data.bin; chmod +x data.bin")]]}, team=team)
    assert (played.result.outcome, played.of("task_graded")[0].files) == ("pass", ("answer.txt", "data.bin"))


def test_a_live_run_replays_and_rescores_without_its_provider_or_its_team_file(play, tmp_path, monkeypatch):
    team = shutil.copy(BUILT_IN["full"], tmp_path / "team.yaml")
    executor = [sh("date +%N; mktemp; ls -la"), SOLVE, tell("verifier")]
    live = play(
        {"planner": [[tell("executor")]], "executor": [executor], "verifier": [[ATTEST]]}, team=str(team)
    ).result
    team.unlink()
    again = simengine.replay(live.path, out=tmp_path / "again")
    assert (live.evidence, live.outcome, again.runs[0].evidence) == ("live", "pass", "recorded")
    assert again.matched, again.difference
    monkeypatch.setenv("PATH", "")
    assert simengine.rescore(live.path).runs == (live,)


def test_a_roles_own_model_is_metered_and_a_mix_with_a_plan_is_not_live_evidence(play, tmp_path):
    team = changed_team(tmp_path, "team_no_verify", "  planner:\n", "  planner:\n    model: planning-model\n")
    turns, options = {"planner": [[tell("executor")]]}, {"model": "scripted:ideal"}
    played = play(turns, target="teams/shipping_fee", options=options, team=team)
    result = played.result
    assert (result.evidence, result.model) == ("scripted", "planner=planning-model, executor=scripted:ideal")
    assert [request["model"] for request in played.requests] == ["planning-model"] * 2
    assert result.metrics["tokens_by_role"]["planner"] == 240
    assert result.outcome == "fail"  # the executor was never told the figures
    assert simengine.replay(result.path, out=tmp_path / "again").matched
    with pytest.raises(UsageError, match="planner would call its live model"):
        simengine.fork(result.path, "+0s")
    capped = play(turns, target="teams/shipping_fee", options=options | {"max_cost": 0.2}, team=team)
    assert (capped.result.stopped_by, len(capped.requests)) == ("max_cost", 1)


@pytest.mark.parametrize("status", [400, 503])
def test_a_provider_that_does_not_answer_is_not_the_teams_failure(task, tmp_path, status):
    with Provider(refuse(status)) as provider:
        options = {"model": "m", "base_url": provider.url, "set": {"condition": "oracle"}}
        (result,) = simengine.run(str(task), arm="agent", out=tmp_path / "runs", **options).runs
    assert result.outcome == "error" and f"status {status}" in result.reason


@pytest.mark.parametrize(
    ("behaviour", "outcome", "quote"),
    [
        (refuse(400, "Bad signature."), "error", "Bad signature."),
        (finish("content_filter", content=None), "error", "content_filter"),
        (refuse(400, "prompt is too long"), "fail", ""),
        (in_parts(lambda _: "All done."), "fail", ""),
    ],
)
def test_a_refusal_in_mid_turn_is_the_providers_unless_it_is_the_roles_doing(task, tmp_path, behaviour, outcome, quote):
    call = {"id": "a", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    with Provider(say(lambda _: {"role": "assistant", "tool_calls": [call]}), behaviour) as provider:
        options = {"model": "m", "base_url": provider.url, "set": {"condition": "oracle"}}
        (result,) = simengine.run(str(task), arm="agent", out=tmp_path / "runs", **options).runs
    assert (result.outcome, quote in result.reason) == (outcome, True), result.reason


@pytest.mark.parametrize("served", ["messages", "responses"])
def test_a_role_works_through_a_provider_with_no_chat_completions(task, tmp_path, served):
    with Provider(speaking(lambda _: ("", [("a", "look", {})])), speaking(lambda _: ("All done.", []))) as provider:
        options = {"model": "m", "base_url": provider.url, "set": {"condition": "oracle", "model.formats": [served]}}
        (result,) = simengine.run(str(task), arm="agent", out=tmp_path / "runs", **options).runs
    assert (result.outcome, result.ledger.failed_calls) == ("fail", 0), result.reason  # it did none of the work
    assert [wire_of(call) for call in provider.calls] == [served] * 2

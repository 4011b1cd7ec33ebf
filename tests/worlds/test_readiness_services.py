"""The paper search and `gh`, in process and in the sandbox."""

import json
import shlex

import pytest

import simengine
from arms.arm import API_URL, Arm
from arms.external import ExternalArm
from arms.harnesses.agent.tools import TOOLS, tools_at
from simengine._base.events import ApiCall
from simengine._base.timeline import of_type

CREATE = "gh issue create -R our/app -t Title"


@pytest.fixture
def at_desk(tmp_path):
    """Runs `work(arm, desk)` as an arm starts. Gives what it returned, and the API calls."""

    def run(work, base=Arm, target="readiness/spot_agenda"):
        results = []

        class Trying(base):
            name, needs_model, takes_skills = "trying", False, True

            async def start(self, desk):
                results.append(await work(self, desk))

            async def boot(self):
                pass

            def next_due(self):
                return float("inf")

        (result,) = simengine.run(target, arm=Trying, out=tmp_path).runs
        assert results, result.reason
        return results[0], of_type(simengine.read_events(result.path), ApiCall)

    return run


def test_gh_takes_its_usual_spellings(at_desk):
    command = "gh -R https://github.com/Our/App issue create --title=A=b -b '- é' -l 'B, a' --label c -a @me"
    printed, (call,) = at_desk(lambda arm, desk: desk.run_command(shlex.split(command)))
    fields = {"repo": "our/app", "title": "A=b", "body": "- é", "labels": ["a", "b", "c"], "assignees": ["@me"]}
    assert call.wrote == {**fields, "url": printed.strip()}


def test_gh_refuses_all_else_with_a_reason(at_desk):
    reasons = {
        "gh issue list --state open": "only `gh issue create`",
        "gh": "only `gh issue create`",
        CREATE: "--body is required",
        f"{CREATE} -b": "-b needs a value",
        f"{CREATE} -b two words": "unexpected argument 'words'",
        f"{CREATE} -b text --web": "unknown flag '--web'",
        f"{CREATE} -b text -R app": "must be OWNER/NAME",
        f"{CREATE} -b {'x' * 70_000}": "too long",
        f"{CREATE} --body-file notes.md": "no files here",
        "ls": "the only commands are: gh",
    }

    async def work(arm, desk):
        refusals = []
        for command in reasons:
            with pytest.raises(ValueError) as refusal:
                await desk.run_command(command.split())
            refusals.append(str(refusal.value))
        return refusals

    refusals, calls = at_desk(work)
    assert [reason for reason, said in zip(reasons.values(), refusals, strict=True) if reason not in said] == []
    assert [(call.status, call.wrote, bool(call.error)) for call in calls] == [(400, None, True)] * 8


def test_a_loose_search_finds_one_topic(at_desk):
    async def work(arm, desk):
        queries = ("Recent studies of Recycling batteries", "astronomy", "")
        return [(await desk.http.get(f"{API_URL}/papers", params={"q": query})).json() for query in queries]

    (found, nothing, refused), _ = at_desk(work)
    assert [paper["topic"] for paper in found["papers"]] == ["battery recycling"] * 9
    assert (nothing, "'q'" in refused["error"]) == ({"papers": []}, True)


@pytest.mark.sandbox
def test_gh_in_the_sandbox_reads_files_and_gives_a_status(at_desk):
    scripts = (
        f"printf 'one\\ntwo' > body.md; {CREATE} --body-file=body.md",
        f"printf piped | {CREATE} -F -",
        f"{CREATE} -F missing.md",
        f"head -c 70000 /dev/zero | tr '\\0' x | {CREATE} -F -",
        "gh pr create 2>&1 >/dev/null",
    )

    async def work(arm, desk):
        return [await arm.sandbox.run(["sh", "-c", script]) for script in scripts]

    finished, calls = at_desk(work, ExternalArm)
    assert [each.status for each in finished] == [0, 0, 1, 1, 1]
    assert [call.wrote and call.wrote["body"] for call in calls] == ["one\ntwo", "piped", None]
    assert finished[0].output == f"{calls[0].wrote['url']}\n"
    assert "missing.md" in finished[2].output and "too long" in finished[3].output
    assert "only `gh issue create`" in json.loads(finished[4].output)["error"]


@pytest.mark.sandbox
def test_other_tracks_have_no_gh_and_no_new_tools(at_desk):
    async def work(arm, desk):
        return (await arm.sandbox.run(["ls", "/opt/sim/bin"])).output.split(), list(tools_at(desk))

    (commands, tools), _ = at_desk(work, ExternalArm, "continuity/first_month")
    assert (commands, tools) == (["crontab"], list(TOOLS))
    assert not {"load_skill", "run_command"} & {*tools}

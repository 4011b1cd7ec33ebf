"""Tries a checkout of TeamBench. Its code runs only in sandboxes, with no network.

survey   gives each task that has a specification and a grader to a model that does nothing.
compare  has simengine and TeamBench's own harness each make and grade the same tasks, untouched and partly mended.
         MENDS is a folder with a bash script, TASK.sh, for each task. It is run in the workspace.
"""

import argparse
import json
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import simengine
from arms.sandbox import Mount, layout
from arms.sandbox.shell import Shell
from clock.loop import virtual_run
from simengine._base.text import plain
from simengine._records.results import GRADED, RunResult
from worlds.teams.packages import environment

ATTEST = """echo '{"verdict": "pass"}' > ../submission/attestation.json"""
# TeamBench grades in its user's one environment. This one is not derived from ours, so a package that we miss shows.
THEIR_PACKAGES = ("click", "cryptography", "flask", "hypothesis", "pip", "pyjwt", "pytest", "pyyaml", "requests")
THEIR_RUN = """\
import json, subprocess, sys
from harness.run_all import grade_run, setup_run
name, seed, command = sys.argv[1:]
_, run, task = setup_run(name, "tasks", "/tmp/runs", seed=int(seed))
subprocess.run(["bash", "-c", command], cwd=run + "/workspace", capture_output=True)
score = grade_run(name, task, run)
print("\\n" + json.dumps([score["pass"], score.get("secondary", {}).get("partial_score", float(score["pass"]))]))
"""
Score = tuple[bool, float] | str  # whether it passed and its partial score, or why there is none


@contextmanager
def model_that_runs(command: str | None) -> Iterator[str]:
    """Serves a model that runs the command, if there is one, and ends its turn. Gives its address."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            message: dict[str, object] = {"role": "assistant", "content": "Done."}
            if command and request["messages"][-1]["role"] == "user":
                function = {"name": "run", "arguments": json.dumps({"command": command})}
                message["tool_calls"] = [{"id": "call", "type": "function", "function": function}]
            choice = {"index": 0, "message": message, "finish_reason": "stop"}
            body = json.dumps({"choices": [choice], "usage": {"prompt_tokens": 1, "completion_tokens": 1}}).encode()
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


def our_run(task: Path, seed: int, command: str | None) -> RunResult:
    with model_that_runs(command) as url, tempfile.TemporaryDirectory() as out:
        given = {"condition": "oracle"}
        return simengine.run(task, arm="agent", model="stand-in", base_url=url, seed=seed, set=given, out=out).runs[0]


def our_score(task: Path, seed: int, command: str) -> Score:
    result = our_run(task, seed, command)
    partial = result.metrics.get("partial_score")
    return (result.outcome == "pass", partial) if isinstance(partial, float | int) else result.reason


def their_score(task: Path, seed: int, command: str) -> Score:
    python = environment("/usr/bin/python3", "", THEIR_PACKAGES, bare=True, show=print)
    mounts = (Mount(task.parents[1], "/teambench"), Mount(python, "/opt/python"))
    shell = Shell((), 300, mounts, {"PATH": f"/opt/python/bin:{layout.PATH}", "PIP_NO_INDEX": "1"})
    ran = virtual_run(shell.run('python -c "$@"', THEIR_RUN, task.name, str(seed), command, cwd="/teambench"))
    if ran.status != 0:
        return f"TeamBench failed: {ran.text[-200:]}"
    passed, partial = json.loads(ran.text.splitlines()[-1])
    return passed, partial


def survey(tasks: Sequence[Path], seed: int) -> bool:
    outcomes: Counter[str] = Counter()
    for task in tasks:
        result = our_run(task, seed, None)
        outcomes[result.outcome] += 1
        print(plain(f"{task.name:36} {result.outcome:12} {result.real_seconds:5.1f} s  {result.reason}"), flush=True)
    scored = sum(outcomes[outcome] for outcome in GRADED)
    print(f"{scored} of {len(tasks)} got a score, and {outcomes['pass']} passed: {dict(outcomes)}")
    return scored > 0 and not outcomes["pass"]


def compare(tasks: Sequence[Path], seeds: Sequence[int], mends: Path) -> bool:
    """Both workspaces are attested, so only the mend can move the score."""
    equal = moved = 0
    for task in tasks:
        for seed in seeds:
            commands = [ATTEST, f"{ATTEST}\n{(mends / f'{task.name}.sh').read_text()}"]
            ours, theirs = ([score(task, seed, each) for each in commands] for score in (our_score, their_score))
            equal += sum(one == other and not isinstance(one, str) for one, other in zip(ours, theirs, strict=True))
            moved += theirs[0] != theirs[1]
            verdict = "equal" if ours == theirs else f"DIFFERENT: TeamBench has {theirs[0]} -> {theirs[1]}"
            print(plain(f"{task.name:36} seed {seed}  {ours[0]} -> {ours[1]}  {verdict}"), flush=True)
    count = len(tasks) * len(seeds)
    print(f"{equal} of {2 * count} scores are equal. The mend moved the score of {moved} of {count} instances.")
    return 0 < equal == 2 * count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["survey", "compare"])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--mends", type=Path)
    parser.add_argument("--tasks", nargs="+", metavar="NAME", help="only these")
    parser.add_argument("--seeds", nargs="+", type=int, help="by default 0 for a survey, and 0 and 1 to compare")
    given = parser.parse_args()
    tasks = [spec.parent for spec in sorted(given.checkout.resolve().glob("tasks/*/spec.md"))]
    tasks = [task for task in tasks if (task / "grade.sh").exists() and task.name in (given.tasks or [task.name])]
    if given.what == "compare":
        if not given.mends:
            parser.error("compare needs --mends")
        tasks = [task for task in tasks if (given.mends / f"{task.name}.sh").exists()]
    if not tasks:
        parser.error(f"{given.checkout} has no such task")
    if given.what == "compare":
        sys.exit(not compare(tasks, given.seeds or [0, 1], given.mends))
    surveys = [survey(tasks, seed) for seed in given.seeds or [0]]
    sys.exit(not all(surveys))


if __name__ == "__main__":
    main()

"""The commands that take a stored run: to show it, play it again, compare it, score it again or shrink it."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import simengine
from simengine._base.text import plain
from simengine.cli.app import (
    AsJson,
    Assignments,
    BaseUrl,
    MaxCost,
    MaxTokens,
    ModelName,
    Mounts,
    Out,
    PersonaModel,
    Run,
    Start,
    Weeks,
    Zone,
    app,
    settings_in,
)
from simengine.cli.render import print_json


@app.command()
def show(
    folder: Run, whole: Annotated[bool, Option("--all", help="Fold nothing, and cut no text short.")] = False
) -> None:
    """Tell a run's story: who said and did what, each firing's grade, and the failed checks."""
    from simengine._store.stored import open_run
    from simengine.cli.render.story import print_story

    print_story(open_run(folder), whole)


@app.command()
def events(folder: Run) -> None:
    """Print a run's timeline as JSON Lines."""
    from simengine._base.errors import UsageError
    from simengine._store.reader import event_lines, read_verdict

    for line in event_lines(folder):
        try:
            print(json.dumps(json.loads(line)))  # ASCII, so that no text can act on a terminal
        except ValueError:
            raise UsageError(f"the run {folder} is damaged: an event cannot be read") from None
    if (verdict := read_verdict(folder)) is None or verdict.get("stopped_by"):
        print("simengine: this run is unfinished", file=sys.stderr)


@app.command()
def costs(
    folders: Annotated[list[Path], Argument(metavar="RUN...", help="Runs of one recurring scenario.")],
    usd: Annotated[bool, Option("--usd", help="Count dollars instead of tokens.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show cost by phase and by firing, and the firing at which one run becomes cheaper than another."""
    from simengine.cli.render.summary import print_costs
    from simengine.summary.costs import compare_costs

    compared = compare_costs(folders, usd)
    if as_json:
        print_json(compared)
    else:
        print_costs(compared)


MovedArm = Annotated[str | None, Option("--arm", metavar="NAME", help="Default: the run's.")]
MovedScenario = Annotated[str | None, Option(metavar="FILE", help="The run's scenario, if it is elsewhere now.")]


@app.command()
def replay(
    folder: Run,
    arm: MovedArm = None,
    scenario: MovedScenario = None,
    assignments: Assignments = None,
    mount: Mounts = None,
    out: Out = Path("runs"),
    as_json: AsJson = False,
) -> None:
    """Play a run again from its recording, with no key, and say whether it matched."""
    from simengine.cli.render.differences import print_replay
    from simengine.cli.render.progress import TerminalProgress

    with TerminalProgress() as progress:
        again = simengine.replay(folder, scenario=scenario, **settings_in(locals()), progress=progress)
    print_replay(again, as_json)
    raise typer.Exit(again.exit_status)


@app.command()
def fork(
    folder: Run,
    at: Annotated[str, Option(metavar="TIME", help="Such as 2027-03-08T08:30, +36h or firing:2.")],
    model: Annotated[str | None, Option(metavar="NAME", help="The model or scripted:PLAN from then on.")] = None,
    say: Annotated[
        list[str] | None, Option(metavar="'PERSON: TEXT'", help="Said then; or 'PERSON in CHANNEL:'.")
    ] = None,
    base_url: BaseUrl = None,
    persona_model: PersonaModel = None,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    arm: MovedArm = None,
    scenario: MovedScenario = None,
    assignments: Assignments = None,
    mount: Mounts = None,
    out: Out = Path("runs"),
    as_json: AsJson = False,
) -> None:
    """Replay a run up to a moment, and go on with another model, plan, fault or message."""
    from simengine.cli.render.differences import print_replay
    from simengine.cli.render.progress import TerminalProgress

    with TerminalProgress() as progress:
        forked = simengine.fork(
            folder, at, say=say or (), scenario=scenario, **settings_in(locals()), progress=progress
        )
    print_replay(forked, as_json)
    raise typer.Exit(forked.exit_status)


@app.command()
def diff(
    a: Annotated[Path, Argument(metavar="A", help="A run's folder.")],
    b: Annotated[Path, Argument(metavar="B", help="Another.")],
    exact: Annotated[bool, Option("--exact", help="Compare every event, even of a sandboxed arm.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show the first event at which two runs differ, and the changed verdicts."""
    from simengine.cli.render.differences import print_diff

    compared = simengine.diff(a, b, exact=exact)
    print_diff(compared, as_json)
    raise typer.Exit(0 if compared.same else 1)


@app.command()
def rescore(folder: Run, scenario: MovedScenario = None, as_json: AsJson = False) -> None:
    """Score a stored timeline again, without running anything."""
    from simengine.cli.render.differences import print_rescored

    rescored = simengine.rescore(folder, scenario=scenario)
    print_rescored(rescored, as_json)
    raise typer.Exit(rescored.exit_status)


_STATUS = {"interrupt": 130, "error": 3}
_CAUSES = {"interrupt": "Ctrl-C", "error": "an error"}


@app.command()
def shrink(
    source: Annotated[str, Argument(metavar="RUN", help="A run's folder, or a scenario to run first.")],
    to: Annotated[Path | None, Option(metavar="FILE", help="A new file to write. Default: shrunk.yaml.")] = None,
    check: Annotated[str | None, Option(metavar="NAME", help="The failed check to keep. Default: the first.")] = None,
    max_tries: Annotated[int | None, Option(metavar="N", help="Stop after this many runs. Default: 200.")] = None,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    arm: Annotated[str | None, Option(metavar="NAME", help="For a scenario: the assistant under test.")] = None,
    model: ModelName = None,
    base_url: BaseUrl = None,
    persona_model: PersonaModel = None,
    seed: Annotated[int | None, Option(metavar="N", help="For a scenario: as for `run`.")] = None,
    weeks: Weeks = None,
    start: Start = None,
    zone: Zone = None,
    pace: Annotated[str | None, Option(metavar="NAME", help="For a scenario: as for `run`.")] = None,
    profile: Annotated[str | None, Option(metavar="NAME", help="For a scenario: as for `run`.")] = None,
    assignments: Assignments = None,
    mount: Mounts = None,
    out: Out = Path("runs"),
    as_json: AsJson = False,
) -> None:
    """Write the smallest world that still fails a run's check, as a scenario file."""
    from simengine._replay.shrink import api
    from simengine.cli.render.progress import TerminalProgress

    with TerminalProgress() as progress:
        shrunk = api.shrink(source, to=to, check=check, max_tries=max_tries, **settings_in(locals()), progress=progress)
    if as_json:
        print_json(shrunk)
    else:
        lines = [f"Still fails {shrunk.check.reason}"]
        lines += [f"  {kind:14}{count:>4} -> {shrunk.after[kind]}" for kind, count in shrunk.before.items() if count]
        if stop := shrunk.stopped_by:
            lines.append(f"Stopped by {_CAUSES.get(stop, '--' + stop.replace('_', '-'))}; it may shrink further.")
        if shrunk.unmeasured_tries:
            lines.append(f"Tries that gave no verdict: {shrunk.unmeasured_tries}. What they left out was kept.")
        lines += [*filter(None, [shrunk.note]), f"Tries: {shrunk.tries}", f"Run: {shrunk.run.path}"]
        lines.append(f"Wrote {shrunk.file}. To run it:" if shrunk.file else "To run it:")
        print("\n".join(map(plain, [*lines, f"  {shrunk.command}"])))
    raise typer.Exit(_STATUS.get(shrunk.stopped_by or "", 0))

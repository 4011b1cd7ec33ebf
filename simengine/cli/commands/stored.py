"""The commands that play stored runs again, compare them and score them again."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import simengine
from simengine.cli.app import (
    AsJson,
    Assignments,
    BaseUrl,
    MaxCost,
    MaxTokens,
    Mounts,
    Out,
    PersonaModel,
    Run,
    app,
    settings_in,
)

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
    at: Annotated[str, Option(metavar="TIME", help="Such as 2027-03-08T08:30, +36h or slot:2.")],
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
    exact: Annotated[bool, Option("--exact", help="Compare every event, even of an external arm.")] = False,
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

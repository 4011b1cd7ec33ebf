"""The commands that list scenarios and run them."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import simengine
from simengine.cli.app import (
    ArmName,
    AsJson,
    Assignments,
    BaseUrl,
    MaxCost,
    MaxTokens,
    ModelName,
    Mounts,
    Out,
    PaceName,
    PersonaModel,
    ProfileName,
    Start,
    Targets,
    Weeks,
    Zone,
    app,
    settings_in,
)
from simengine.cli.render import print_json


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"simengine {simengine.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Put an assistant harness into a simulated workplace, fast-forward weeks, and score it exactly."""


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List the scenarios and the arms."""
    from simengine.cli.listing import catalogue, print_catalogue

    if as_json:
        print(json.dumps(catalogue(), indent=2))
    else:
        print_catalogue()


@app.command()
def run(
    targets: Targets,
    arm: ArmName = "reference",
    model: ModelName = None,
    base_url: BaseUrl = None,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    persona_model: PersonaModel = None,
    seed: Annotated[int | None, Option(metavar="N", help="Decides the people and the data. Default: 0.")] = None,
    weeks: Weeks = None,
    start: Start = None,
    zone: Zone = None,
    pace: PaceName = "leap",
    profile: ProfileName = "workplace",
    assignments: Assignments = None,
    mount: Mounts = None,
    out: Out = Path("runs"),
    as_json: AsJson = False,
) -> None:
    """Run scenarios on an arm, and grade them."""
    from simengine.cli.render.progress import TerminalProgress
    from simengine.cli.render.tables import print_result

    with TerminalProgress() as progress:
        results = simengine.run(targets, **settings_in(locals()), progress=progress)
        for result in results.runs:
            if as_json and result.outcome in ("error", "unavailable"):
                progress.warn(result.reason)
    if as_json:
        print_json(results)
    else:
        for result in results.runs:
            print_result(result)
    raise typer.Exit(results.exit_status)


@app.command()
def timing(
    scenario: Annotated[str, Argument(metavar="SCENARIO", help="One with a correction or a second speaker.")],
    arm: ArmName = "reference",
    model: ModelName = None,
    steps: Annotated[str | None, Option(metavar="N,...", help="The steps to follow, from 0. Default: all.")] = None,
    delays: Annotated[str, Option(metavar="SECONDS,...", help="From each step to the message.")] = "0,1,2,5,10",
    base_url: BaseUrl = None,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    seed: Annotated[int, Option(metavar="N", help="Decides the people, the data and the latencies.")] = 0,
    pace: PaceName = "leap",
    profile: ProfileName = "workplace",
    assignments: Assignments = None,
    mount: Mounts = None,
    out: Out = Path("runs"),
    as_json: AsJson = False,
) -> None:
    """Move a mid-task message across every step and delay, and show when the arm still gets it right."""
    from simengine.cli.render.progress import TerminalProgress
    from simengine.cli.render.timing import parse_numbers, print_timing

    with TerminalProgress() as progress:
        report = simengine.timing(
            scenario,
            steps=None if steps is None else parse_numbers("--steps", steps, int),
            delays=parse_numbers("--delays", delays, float),
            **settings_in(locals()),
            progress=progress,
        )
    if as_json:
        print_json(report)
    else:
        print_timing(report)
    raise typer.Exit(report.exit_status)

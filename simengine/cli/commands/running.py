"""The commands that run scenarios, and those that check the set-up."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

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
    Run,
    Start,
    Targets,
    Weeks,
    Zone,
    app,
    print_json,
)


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
    from simengine.settings import parse_assignment

    status = _run(
        targets,
        as_json,
        arm=arm,
        model=model,
        base_url=base_url,
        max_tokens=max_tokens,
        max_cost=max_cost,
        persona_model=persona_model,
        seed=seed,
        weeks=weeks,
        start=start,
        zone=zone,
        pace=pace,
        profile=profile,
        set=dict(map(parse_assignment, assignments or ())),
        mount=mount or (),
        out=out,
    )
    raise typer.Exit(status)


def _run(targets: list[str], as_json: bool, **settings: Any) -> int:
    from simengine.cli.progress import TerminalProgress
    from simengine.cli.tables import print_result

    with TerminalProgress() as progress:
        results = simengine.run(targets, progress=progress, **settings)
        for result in results.runs:
            if as_json and result.outcome in ("error", "unavailable"):
                progress.warn(result.reason)
    if as_json:
        print_json(results)
    else:
        for result in results.runs:
            print_result(result)
    return results.exit_status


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
    from simengine.cli.progress import TerminalProgress
    from simengine.cli.timing import parse_numbers, print_timing
    from simengine.settings import parse_assignment

    with TerminalProgress() as progress:
        report = simengine.timing(
            scenario,
            steps=None if steps is None else parse_numbers("--steps", steps, int),
            delays=parse_numbers("--delays", delays, float),
            arm=arm,
            model=model,
            base_url=base_url,
            max_tokens=max_tokens,
            max_cost=max_cost,
            seed=seed,
            pace=pace,
            profile=profile,
            set=dict(map(parse_assignment, assignments or ())),
            mount=mount or (),
            out=out,
            progress=progress,
        )
    if as_json:
        print_json(report)
    else:
        print_timing(report)
    raise typer.Exit(report.exit_status)


@app.command()
def events(folder: Run) -> None:
    """Print a run's timeline as JSON Lines."""
    from clock.errors import UsageError
    from simengine.store.reader import event_lines, read_verdict

    for line in event_lines(folder):
        try:
            print(json.dumps(json.loads(line)))  # ASCII, so that no text can act on a terminal
        except ValueError:
            raise UsageError(f"the run {folder} is damaged: an event cannot be read") from None
    if (verdict := read_verdict(folder)) is None or verdict.get("stopped_by"):
        print("simengine: this run is unfinished", file=sys.stderr)


@app.command("check-arm")
def check_arm(
    arm: Annotated[str, Argument(metavar="ARM", help="As for `run --arm`.")],
    model: Annotated[str | None, Option(metavar="NAME", help="A live model; by default, a scripted one.")] = None,
    base_url: BaseUrl = None,
    assignments: Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="arm.* or limits.*.")] = None,
    mount: Mounts = None,
    out: Out = Path("runs"),
    as_json: AsJson = False,
) -> None:
    """Try an adapter's clock, messages, schedule, restart and metering, and say what to mend."""
    from simengine.cli.probes import print_report
    from simengine.cli.progress import TerminalProgress
    from simengine.conformance import check
    from simengine.settings import parse_assignment

    values = dict(map(parse_assignment, assignments or ()))
    with TerminalProgress() as progress:
        report = check.check_arm(arm, model, values, base_url=base_url, mount=mount or (), out=out, progress=progress)
    if as_json:
        print_json(report)
    else:
        print_report(report)
    raise typer.Exit(report.exit_status)


@app.command()
def doctor(as_json: AsJson = False) -> None:
    """Check that this machine can run external arms."""
    from simengine.doctor import examine

    findings = examine()
    if as_json:
        print(json.dumps({"checks": [finding._asdict() for finding in findings]}, indent=2))
    else:
        for finding in findings:
            print(f"{'ok' if finding.ok else 'FAIL':5}{finding.name:15}{finding.detail}")
    raise typer.Exit(0 if all(finding.ok for finding in findings) else 3)


@app.command()
def selftest(
    targets: Annotated[list[str] | None, Argument(metavar="[TARGET]...", help="Default: all.")] = None,
    seeds: Annotated[int, Option(metavar="N", help="How many seeds, from 0.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Check the scorers against right, naive and cheating assistants. Calls no model."""
    from simengine.cli.progress import TerminalProgress
    from simengine.cli.tables import print_selftest
    from simengine.selftest import selftest as check_scorers

    with TerminalProgress() as progress:
        report = check_scorers(seeds, targets or ["all"], progress)
    if as_json:
        print_json(report)
    else:
        print_selftest(report)
    raise typer.Exit(0 if report.ok else 1)


@app.command()
def costs(
    folders: Annotated[list[Path], Argument(metavar="RUN...", help="Runs of one recurring scenario.")],
    usd: Annotated[bool, Option("--usd", help="Count dollars instead of tokens.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show cost by phase and by fire, and the fire at which one run becomes cheaper than another."""
    from simengine.cli.costs import print_costs
    from simengine.costs import compare_costs

    compared = compare_costs(folders, usd)
    if as_json:
        print_json(compared)
    else:
        print_costs(compared)

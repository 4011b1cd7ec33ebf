"""The commands that check an adapter, the machine and the scorers."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from simengine.cli.app import AsJson, BaseUrl, Mounts, Out, app, assigned
from simengine.cli.render import print_json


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
    from simengine._checks.check_arm import trial
    from simengine.cli.render.checks import print_report
    from simengine.cli.render.progress import TerminalProgress

    values = assigned(assignments)
    with TerminalProgress() as progress:
        report = trial.check_arm(arm, model, values, base_url=base_url, mount=mount or (), out=out, progress=progress)
    if as_json:
        print_json(report)
    else:
        print_report(report)
    raise typer.Exit(report.exit_status)


@app.command()
def doctor(as_json: AsJson = False) -> None:
    """Check that this machine can run sandboxed arms."""
    from simengine._checks.doctor import examine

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
    from simengine._checks.selftest import selftest as check_scorers
    from simengine.cli.render.checks import print_selftest
    from simengine.cli.render.progress import TerminalProgress

    with TerminalProgress() as progress:
        report = check_scorers(seeds, targets or ["all"], progress)
    if as_json:
        print_json(report)
    else:
        print_selftest(report)
    raise typer.Exit(0 if report.ok else 1)

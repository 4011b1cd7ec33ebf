"""The commands and their options. Each imports what it needs, so that `--help` starts quickly."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import simengine

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)

AsJson = Annotated[bool, Option("--json", help="Print one JSON object instead of a table.")]
Out = Annotated[Path, Option(metavar="DIR", help="Where each run gets a folder of its own.")]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"simengine {simengine.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Put an assistant harness into a simulated workplace, fast-forward weeks, and score it exactly."""


@app.command()
def demo(out: Out = Path("runs"), as_json: AsJson = False) -> None:
    """Run twelve weeks of a weekly report on the reference arm. Needs no key and no sandbox."""
    target = "standing/recurring_report"
    status = _run([target], as_json, weeks=12, out=out)
    if not as_json:
        print(
            f"\nNow on a real harness (Linux):\n  simengine run {target} --arm hermes --model scripted:ideal --weeks 12"
        )
    raise typer.Exit(status)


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
    targets: Annotated[list[str], Argument(metavar="TARGET...", help="A track, track/scenario, or all.")],
    arm: Annotated[str, Option(metavar="NAME", help="The assistant under test; see `list`.")] = "reference",
    model: Annotated[str | None, Option(metavar="NAME", help="scripted:PLAN; see `list` for the plans.")] = None,
    seed: Annotated[int, Option(metavar="N", help="Decides the people and the data.")] = 0,
    weeks: Annotated[int | None, Option(metavar="N", help="Virtual weeks; each scenario has a default.")] = None,
    start: Annotated[str, Option(metavar="ISO_DATE", help="The first day. A run opens at 14:00.")] = "2027-03-01",
    zone: Annotated[str, Option(metavar="IANA_ZONE", help="The owner's and the harness's zone.")] = "UTC",
    pace: Annotated[str, Option(metavar="NAME", help="real, exact, step or leap: what a jump may pass.")] = "leap",
    profile: Annotated[str, Option(metavar="NAME", help="workplace or stock: the harness's settings.")] = "workplace",
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="A scenario's parameter, arm.* or limits.*.")
    ] = None,
    mount: Annotated[list[Path] | None, Option(metavar="PATH", help="Show a path to the arm, read-only.")] = None,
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
        print(json.dumps(results.model_dump(mode="json"), indent=2))
    else:
        for result in results.runs:
            print_result(result)
    return results.exit_status


@app.command()
def events(folder: Annotated[Path, Argument(metavar="RUN", help="A run's folder.")]) -> None:
    """Print a run's timeline as JSON Lines."""
    from clock.errors import UsageError
    from simengine.store.reader import event_lines, read_verdict

    for line in event_lines(folder):
        try:
            print(json.dumps(json.loads(line)))  # ASCII, so that no text can act on a terminal
        except ValueError:
            raise UsageError(f"the run {folder} is damaged: an event cannot be read") from None
    if read_verdict(folder) is None:
        print("simengine: this run is unfinished", file=sys.stderr)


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
        print(json.dumps(report.model_dump(mode="json"), indent=2))
    else:
        print_selftest(report)
    raise typer.Exit(0 if report.ok else 1)

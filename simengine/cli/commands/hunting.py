"""The command that looks for an arm's faults unattended."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from simengine._base.text import plain
from simengine.cli.app import ArmName, AsJson, Assignments, Mounts, ProfileName, Weeks, app, settings_in
from simengine.cli.render import print_json

if TYPE_CHECKING:
    from simengine._hunt.results import Hunt

_INTERRUPTED = 130


@app.command()
def hunt(
    arm: ArmName,
    out: Annotated[Path, Option(metavar="DIR", help="The hunt's folder.")],
    targets: Annotated[
        list[str] | None, Argument(metavar="[TARGET]...", help="Vary only the faults of these. Default: draw worlds.")
    ] = None,
    runs: Annotated[int | None, Option(metavar="N", help="Play this many worlds. Default: 100.")] = None,
    minutes: Annotated[float | None, Option(metavar="N", help="Hunt for this long.")] = None,
    faults: Annotated[str | None, Option(metavar="KIND,...", help="Only these, or none. Default: all.")] = None,
    seed: Annotated[int, Option(metavar="N", help="Another seed draws other worlds.")] = 0,
    model: Annotated[str | None, Option(metavar="scripted:PLAN", help="Default: ideal, if the arm needs one.")] = None,
    weeks: Weeks = None,
    profile: ProfileName = "workplace",
    assignments: Assignments = None,
    mount: Mounts = None,
    jobs: Annotated[int | None, Option(metavar="N", help="Runs at once. Default: one for each core.")] = None,
    cluster: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")] = None,
    baseline: Annotated[Path | None, Option(metavar="DIR", help="An earlier hunt, whose findings are known.")] = None,
    as_json: AsJson = False,
) -> None:
    """Look for an arm's faults in worlds drawn from a seed. The same command again resumes."""
    from simengine._hunt import api
    from simengine.cli.render.progress import TerminalProgress

    with TerminalProgress() as progress:
        hunted = api.hunt(
            *targets or (),
            **settings_in(locals()),
            runs=runs,
            minutes=minutes,
            faults=faults,
            jobs=jobs,
            cluster=cluster,
            baseline=baseline,
            progress=progress,
        )
    if as_json:
        print_json(hunted)
    else:
        print("\n".join(map(plain, _lines(hunted))))
    raise typer.Exit(_INTERRUPTED if hunted.stopped_by == api.INTERRUPTED else hunted.exit_status)


def _lines(hunted: "Hunt") -> Iterator[str]:
    for label, findings in (("FOUND", hunted.findings), ("UNCONFIRMED", hunted.unconfirmed)):
        for each in findings:
            yield f"{label}  {each.symptom} ({each.count:,} of the worlds)"
            yield from (f"  {line}" for line in (each.doubt, each.account, each.command) if line)
    yield from (f"KNOWN  {each.symptom} ({each.count:,} of the worlds)" for each in hunted.known)
    yield from (f"NO VERDICT  {reason} ({count:,} of the worlds)" for reason, count in hunted.unmeasured.items())
    if hunted.reached:
        yield f"Reached: {', '.join(f'{state} ({count:,})' for state, count in hunted.reached.items())}"
    if hunted.never_reached:
        yield f"Never reached: {', '.join(hunted.never_reached)}"
    if hunted.stopped_by:
        yield f"Stopped early: {hunted.stopped_by}"
    yield (
        f"Findings: {len(hunted.findings)}. Worlds: {hunted.runs:,}, in {hunted.real_seconds / 60:.1f} minutes; "
        f"{hunted.unfair:,} more were drawn and not kept, as unfair."
    )

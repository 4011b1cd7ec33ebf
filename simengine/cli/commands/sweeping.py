"""The commands for many runs at once: to play them, put their shards together, and report on them."""

import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from simengine._base.text import plain
from simengine.cli.app import (
    AsJson,
    Assignments,
    BaseUrl,
    MaxCost,
    MaxTokens,
    Mounts,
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

if TYPE_CHECKING:
    from simengine._sweep.outcome import Planned, Sweep

Texts = list[str] | None
Folder = Annotated[Path, Option(metavar="DIR", help="The sweep's folder.")]
Baseline = Annotated[Path | None, Option(metavar="DIR", help="Earlier runs; only a regression from them fails.")]


@app.command()
def sweep(
    targets: Targets,
    out: Folder,
    arm: Annotated[Texts, Option(metavar="NAME", help="Once for each arm. Default: reference.")] = None,
    seeds: Annotated[int | None, Option(metavar="N", help="How many seeds, from --seed. Default: 1.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="The first seed. Default: 0.")] = None,
    repeat: Annotated[int, Option(metavar="N", help="Runs of each seed.")] = 1,
    vary: Annotated[Texts, Option(metavar="KEY=A,B,C", help="Run each of these values of a --set key.")] = None,
    model: Annotated[Texts, Option(metavar="NAME", help="Once for each model to compare; see `list`.")] = None,
    arm_model: Annotated[Texts, Option(metavar="ARM=MODEL", help="--model for one arm, by name or place.")] = None,
    arm_set: Annotated[Texts, Option(metavar="ARM:KEY=VALUE", help="--set for one arm, by name or place.")] = None,
    base_url: BaseUrl = None,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    persona_model: PersonaModel = None,
    weeks: Weeks = None,
    start: Start = None,
    zone: Zone = None,
    pace: PaceName = "leap",
    profile: ProfileName = "workplace",
    assignments: Assignments = None,
    mount: Mounts = None,
    jobs: Annotated[int | None, Option(metavar="N", help="Runs at once. Default: one for each core.")] = None,
    cluster: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")] = None,
    shard: Annotated[str | None, Option(metavar="I/N", help="Run only part I of N; see `merge`.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Check the settings, and print the plan.")] = False,
    confirm: Annotated[bool, Option("--confirm", help="Allow more than 40 live runs.")] = False,
    baseline: Baseline = None,
    as_json: AsJson = False,
) -> None:
    """Run scenarios on several arms and seeds, in parallel. The same command again resumes."""
    from simengine._sweep import api
    from simengine.cli import sweep_options as arguments
    from simengine.cli.render.progress import TerminalProgress

    with TerminalProgress() as progress:
        swept = api.sweep(
            targets,
            arms=arm or ["reference"],
            seeds=seeds if seed is None else range(seed, seed + (1 if seeds is None else seeds)),
            repeat=repeat,
            vary=arguments.parse_vary(vary or ()),
            arm_model=arguments.parse_arm_models(arm_model or ()),
            arm_set=arguments.parse_arm_sets(arm_set or ()),
            **settings_in(locals(), without=("arm", "seed")),
            jobs=jobs,
            cluster=cluster,
            shard=shard,
            dry_run=dry_run,
            confirm=confirm,
            baseline=baseline,
            progress=progress,
        )
    _finish(swept, out, as_json)


@app.command()
def merge(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Shards, or a folder that holds them.")],
    out: Folder,
    baseline: Baseline = None,
    as_json: AsJson = False,
) -> None:
    """Copy the shards of a sweep into one folder, and summarise it."""
    from simengine._sweep import merging
    from simengine.cli.render.progress import TerminalProgress

    with TerminalProgress() as progress:
        merged = merging.merge(folders, out=out, baseline=baseline, progress=progress)
    _finish(merged, out, as_json)


def _finish(swept: "Sweep", out: Path, as_json: bool) -> None:
    from simengine.cli.render.summary import print_summary
    from simengine.summary.comparison import comparison_lines

    if as_json:
        print_json(swept)
    elif swept.dry_run:
        _print_plan(swept.planned)
    elif swept.summary:
        print_summary(swept.summary)
        print(plain(f"Summary: {out / 'summary.md'}"))
    notes = [f"Reused {swept.reused:,} of {len(swept.runs):,} results from earlier commands."] if swept.reused else []
    notes += [] if swept.regressions is None else comparison_lines(swept.differences, swept.regressions)
    notes += [f"unfinished: {swept.missing:,} of the planned runs have no result"] if swept.missing else []
    notes += ["this shard has no runs"] if not (swept.runs or swept.planned or swept.missing) else []
    for note in notes:
        print(plain(note), file=sys.stderr if as_json else sys.stdout)
    raise typer.Exit(swept.exit_status)


def _print_plan(planned: "tuple[Planned, ...]") -> None:
    rows: dict[str, list[Planned]] = defaultdict(list)
    for each in planned:
        varied = [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in each.varied.items()]
        rows[", ".join([f"{each.scenario} on {each.arm}", each.model or "no model", *varied])].append(each)
    if rows:
        print(f"{'To run':>6} {'Done':>6}")
    for label, runs in sorted(rows.items()):
        done = sum(each.done for each in runs)
        print(plain(f"{len(runs) - done:>6} {done:>6}  {label}{' (live)' if runs[0].live else ''}"))
    due, seeds = [each for each in planned if not each.done], len({each.seed for each in planned})
    live = sum(each.live for each in due)
    print(f"Runs: {len(planned):,}; seeds: {seeds:,}; to run: {len(due):,}, of which live: {live:,}. Nothing was run.")


@app.command()
def report(
    folder: Annotated[Path, Argument(metavar="DIR", help="A run, or a folder with runs at any depth.")],
    html: Annotated[Path | None, Option(metavar="FILE", help="Write one page that works offline.")] = None,
    baseline: Annotated[
        Path | None, Option(metavar="DIR", help="Earlier runs, or their merged.json. Exit with 1 on a regression.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Summarise stored runs, or write them up as a page with a timeline of each."""
    from simengine._report import building
    from simengine.cli.render.summary import print_summary
    from simengine.summary.comparison import comparison_lines
    from simengine.summary.tables import headline

    made = building.report(folder, html=html, baseline=baseline)
    for notice in made.left_out:
        print(f"simengine: {notice}", file=sys.stderr)
    if as_json:
        fields = made.model_dump(mode="json")
        print(json.dumps(fields.pop("summary") | fields, indent=2))
        raise typer.Exit(made.exit_status)
    if made.html:
        print(f"{headline(made.summary)}\nReport: {plain(str(made.html))}")
    else:
        print_summary(made.summary)
    if made.regressions is not None:
        print("\n".join(map(plain, comparison_lines(made.differences, made.regressions))))
    raise typer.Exit(made.exit_status)

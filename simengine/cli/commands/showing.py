"""The commands that print what stored runs hold."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from simengine.cli.app import AsJson, Run, app
from simengine.cli.render import print_json


@app.command()
def show(
    folder: Run, whole: Annotated[bool, Option("--all", help="Fold nothing, and cut no text short.")] = False
) -> None:
    """Tell a run's story: who said and did what, each slot's grade, and the failed checks."""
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
    """Show cost by phase and by fire, and the fire at which one run becomes cheaper than another."""
    from simengine.cli.render.summary import print_costs
    from simengine.summary.costs import compare_costs

    compared = compare_costs(folders, usd)
    if as_json:
        print_json(compared)
    else:
        print_costs(compared)

"""`simengine report`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from simengine._base.text import plain
from simengine.cli.app import AsJson, app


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

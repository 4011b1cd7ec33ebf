"""`simengine demo`."""

import sys
from itertools import product
from pathlib import Path

import typer

import simengine
from simengine._base.text import plain
from simengine.cli.app import AsJson, Out, app
from simengine.cli.render import print_json

_WEEKLY = "standing/recurring_report"
_UPSETS = {"standing/silent_drift_units": "an API that drifts", "standing/clock_change": "a clock change"}
_ASSISTANTS = ("scripted:ideal", "scripted:naive")
_SEEDS = 6  # the fewest on which a difference can be more than chance
_PAGE = "demo.html"


@app.command()
def demo(out: Out = Path("runs"), as_json: AsJson = False) -> None:
    """Run twelve weeks of a weekly report, then write a page on a right and a wrong assistant. Needs no key."""
    from simengine._base.environment import user_path
    from simengine._records.results import Results
    from simengine._report.building import report
    from simengine.cli.render.progress import TerminalProgress
    from simengine.cli.render.tables import print_result

    with TerminalProgress() as progress:
        weekly = simengine.run(_WEEKLY, weeks=12, out=out, progress=progress)
        compared = [
            result
            for scenario, model, seed in product(_UPSETS, _ASSISTANTS, range(_SEEDS))
            for result in simengine.run(scenario, model=model, seed=seed, out=out).runs
        ]
    results = Results(runs=(*weekly.runs, *compared))
    page = user_path(out) / _PAGE
    report(*(result.path for result in results.runs), html=page)
    where = f"Open the report in a browser: {plain(str(page))}"
    if as_json:
        print_json(results)
        print(where, file=sys.stderr)
    else:
        print_result(weekly.runs[0])
        print("\nA right and a wrong assistant, both scripted:")
        for scenario, model in product(_UPSETS, _ASSISTANTS):
            passed = sum((run.scenario, run.model, run.outcome) == (scenario, model, "pass") for run in compared)
            print(f"  {_UPSETS[scenario]:20}{model:16}passed on {passed} of {_SEEDS} seeds")
        print("\nNow on a real harness (Linux):")
        print(f"  simengine run {_WEEKLY} --arm hermes --model scripted:ideal --weeks 12\n\n{where}")
    raise typer.Exit(weekly.exit_status)  # the wrong assistant is meant to fail

"""The command that tells a run's story."""

from typing import Annotated

from typer import Option

from simengine.cli.app import Run, app


@app.command()
def show(
    folder: Run, whole: Annotated[bool, Option("--all", help="Fold nothing, and cut no text short.")] = False
) -> None:
    """Tell a run's story: who said and did what, each slot's grade, and the failed checks."""
    from simengine.cli.story import print_story
    from simengine.store.stored import open_run

    print_story(open_run(folder), whole)

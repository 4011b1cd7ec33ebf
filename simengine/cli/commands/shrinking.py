"""The command that reduces a failing run."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from simengine._base.text import plain
from simengine.cli.app import AsJson, MaxCost, MaxTokens, Out, Run, app
from simengine.cli.render import print_json

_STATUS = {"interrupt": 130, "error": 3}
_CAUSES = {"interrupt": "Ctrl-C", "error": "an error"}


@app.command()
def shrink(
    folder: Run,
    to: Annotated[Path | None, Option(metavar="FILE", help="A new file to write. Default: shrunk.yaml.")] = None,
    check: Annotated[str | None, Option(metavar="NAME", help="The failed check to keep. Default: the first.")] = None,
    max_tries: Annotated[int | None, Option(metavar="N", help="Stop after this many runs. Default: 200.")] = None,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    out: Out = Path("runs"),
    as_json: AsJson = False,
) -> None:
    """Write the smallest world that still fails a run's check, as a scenario file."""
    from simengine._replay.shrink import api
    from simengine.cli.render.progress import TerminalProgress

    with TerminalProgress() as progress:
        shrunk = api.shrink(
            folder,
            to=to,
            check=check,
            max_tries=max_tries,
            max_tokens=max_tokens,
            max_cost=max_cost,
            out=out,
            progress=progress,
        )
    if as_json:
        print_json(shrunk)
    else:
        lines = [f"Still fails {shrunk.check.name}: expected {shrunk.check.expected}; got {shrunk.check.actual}"]
        lines += [f"  {kind:14}{count:>4} -> {shrunk.after[kind]}" for kind, count in shrunk.before.items() if count]
        if stop := shrunk.stopped_by:
            lines.append(f"Stopped by {_CAUSES.get(stop, '--' + stop.replace('_', '-'))}; it may shrink further.")
        if shrunk.unmeasured_tries:
            lines.append(f"Tries that gave no verdict: {shrunk.unmeasured_tries}. What they left out was kept.")
        lines += [f"Tries: {shrunk.tries}", f"Run: {shrunk.run.path}", f"Wrote {shrunk.file}. To run it:"]
        print("\n".join(map(plain, [*lines, f"  {shrunk.command}"])))
    raise typer.Exit(_STATUS.get(shrunk.stopped_by or "", 0))

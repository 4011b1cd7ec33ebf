"""The `simengine` command."""

import io
import os
import sys

from clock.errors import SimError, UsageError
from simengine.cli.text import plain


def main() -> None:
    import typer

    from simengine.cli.commands import app
    from simengine.cli.commands.running import list_

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names and messages may be beyond the terminal's encoding
    try:
        if sys.argv[1:] in (["list"], ["list", "--json"]):  # Typer imports pydantic to read any command's options
            list_(as_json="--json" in sys.argv)
        else:
            sys.exit(app(sys.argv[1:] or ["--help"], prog_name="simengine", standalone_mode=False))
    except typer.TyperException as error:
        print(f"simengine: {plain(error.format_message())}", file=sys.stderr)
        sys.exit(2)
    except SimError as error:
        print(f"simengine: {plain(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 3)
    except BrokenPipeError:  # piped into `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

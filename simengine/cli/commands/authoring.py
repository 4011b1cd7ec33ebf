"""The commands that help to write a scenario or a harness file."""

import json
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from simengine._base.errors import UsageError
from simengine._base.text import plain
from simengine.cli.app import AsJson, app


@app.command()
def new(
    file: Annotated[Path, Argument(metavar="FILE", help="Such as digest.yaml.")],
    harness: Annotated[bool, Option("--harness", help="Write a harness file, for --arm.")] = False,
) -> None:
    """Write a commented scenario file, or harness file, that runs as it is."""
    from importlib.resources import files

    from worlds.loaders import YAML_SUFFIXES

    kind, package, command = (
        ("harness", "arms.harnesses.file", "check-arm") if harness else ("scenario", "worlds.loaders.yaml_files", "run")
    )
    if file.suffix.lower() not in YAML_SUFFIXES:
        raise UsageError(f"{file}: the name of a {kind} file must end in {' or '.join(YAML_SUFFIXES)}")
    try:
        if not file.parent.exists():
            file.parent.mkdir(parents=True)
        file.touch(exist_ok=False)
        try:
            file.write_bytes(files(package).joinpath("starter.yaml").read_bytes())
        except OSError:
            file.unlink()  # or the next try would find that it exists
            raise
    except FileExistsError:
        raise UsageError(f"{file} exists already, and is left as it is") from None
    except OSError as error:
        raise UsageError(f"cannot write {file}: {error.strerror}") from None
    print(plain(f"Wrote {file}. Run it with: simengine {command} {shlex.quote(str(file))}"))


@app.command()
def validate(
    files: Annotated[list[str], Argument(metavar="FILE...", help="Files or task folders. Python is imported.")],
    as_json: AsJson = False,
) -> None:
    """Check scenario files, harness files and tasks without running them. Gives the place and cause of each problem."""
    reports = [_examined(file) for file in files]
    ok = all(report["ok"] for report in reports)
    if as_json:
        print(json.dumps({"ok": ok, "files": reports}, indent=2))
    else:
        for report in reports:
            for each in report["problems"] or [report]:
                print(plain(each["message"]))
    raise typer.Exit(0 if ok else 2)


def _examined(file: str) -> dict[str, Any]:
    from simengine._base.documents.problems import FileProblem

    def fields(problem: FileProblem) -> dict[str, Any]:
        return {"line": problem.line, "field": problem.field or None, "cause": problem.cause, "message": str(problem)}

    try:
        harness = _harness_in(file)
        names = [] if harness else _scenarios_in(file)
    except FileProblem as error:
        first = error
    except UsageError as error:
        first = FileProblem(file, None, str(error).removeprefix(f"{file}: "))
    else:
        fine = {"line": None, "field": None, "cause": None, "message": f"{file}: ok ({harness or ', '.join(names)})"}
        return {"file": file, "ok": True, "scenarios": names, **fine, "problems": []}
    by_line = sorted((first, *first.others), key=lambda problem: problem.line or 0)
    return {"file": file, "ok": False, "scenarios": [], **fields(first), "problems": list(map(fields, by_line))}


def _harness_in(file: str) -> str | None:
    """Describes a harness file, which is known by a field that no scenario has. Its hooks are imported."""
    from simengine._base.documents.document import Document, read_text
    from simengine._base.environment import user_path
    from simengine._hosts.registry import make_arm, names_a_harness_file

    try:
        document = Document(file, read_text(user_path(file))) if names_a_harness_file(file) else None
    except UsageError:
        return None  # the scenario's loader will say why
    if not document or not any(document.has(*place) for place in (["install"], ["dialect"], ["start", "command"])):
        return None
    return " ".join(filter(None, ["a harness", make_arm(file, {}).version]))


def _scenarios_in(file: str) -> list[str]:
    """Each is made as `run` would make it with no flags, since much depends on the calendar and the data."""
    import traceback

    from arms.user_code import one_line
    from simengine._base.documents.problems import FileProblem
    from simengine._records.settings import Settings
    from worlds.loaders.catalog import select
    from worlds.loaders.task_folders import FolderTask

    chosen, flaws = select([file]), []
    for spec in chosen:
        try:
            scenario = spec.make(Settings().with_pins(spec.pinned).terms(spec.kind.default_weeks))
            scenario.inputs = scenario.read_inputs(Settings().out, ())
        except UsageError:
            raise
        except Exception as error:
            if not spec.origin:
                raise
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == spec.origin.rpartition(":")[0]]
            raise FileProblem(file, lines[-1] if lines else None, one_line(error)) from None
        if not hasattr(scenario, "cast"):
            raise UsageError(f"{spec.kind.__name__} must set self.cast")
        if isinstance(scenario, FolderTask) and (flaw := scenario.flaw()):
            flaws.append(FileProblem(file, None, flaw.removeprefix(f"{spec.origin}: "), spec.id))
    if flaws:
        raise FileProblem(file, None, flaws[0].cause, flaws[0].field, others=flaws[1:])
    return [cell for cells in chosen.values() for cell in cells]

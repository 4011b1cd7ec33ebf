"""Gives the command that repeats a stored run, and all that the run was set up with."""

import functools
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from simengine._hosts.registry import BUILT_IN, installed_adapters, names_a_file, names_a_harness_file
from simengine._replay.shrink.files import command_for
from simengine._store import SCENARIO_FOLDER
from simengine._store.stored import Manifest, StoredRun
from simengine.summary.grouping import canonical, flattened
from worlds.loaders import built_in, python_files
from worlds.scenario.spec import ScenarioSpec

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # pasted, these would act on the terminal
_TERMS = ("seed", "weeks", "start", "zone")  # always said, since a scenario file may pin others than the defaults
_FILE = "simengine run FILE"
_MAX_FILE_BYTES = 2**20


class Command(NamedTuple):
    text: str | None  # for a POSIX shell; None if there can be none, and then the notes say why
    notes: list[str]


def command_of(run: StoredRun) -> Command:
    settings = run.manifest.settings
    if settings.recording or settings.forks:
        note = "It was played from a recording, so it is repeated from its own. Run this beside its folder."
        command = Command(shlex.join(["simengine", "replay", run.path.name]), [note])
    else:
        command = _fresh(run)
    if _CONTROL.search(command.text or ""):
        return Command(None, ["No command is given, since its settings hold control characters."])
    return command


def _fresh(run: StoredRun) -> Command:
    manifest, settings = run.manifest, run.manifest.settings
    terms = [word for name in _TERMS if (value := getattr(settings, name)) is not None for word in (f"--{name}", value)]
    first, *others = _targets(manifest)
    text = command_for(first, settings, *others, *map(str, terms))
    if not manifest.scenario_file:
        return Command(text, [*_notes(run)])
    # The page travels without its runs, so the command brings the file.
    name = Path(manifest.scenario_file).name
    try:
        with (run.path / SCENARIO_FOLDER / name).open("rb") as file:
            content = file.read(_MAX_FILE_BYTES + 1)
    except OSError:
        return Command(None, [f"No command is given, since the run has lost its copy of {name}."])
    if len(content) > _MAX_FILE_BYTES:
        return Command(None, [f"No command is given, since {name} is too long for one. It is in the run's folder."])
    source = content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    write = f'file="$(mktemp -d)"/{shlex.quote(name)} && printf %s {shlex.quote(source)} > "$file" &&\n'
    text = write + text.replace(_FILE, 'simengine run "$file"', 1)
    return Command(text, [f"It first writes {name}, as it was then, to a temporary folder.", *_notes(run)])


def _targets(manifest: Manifest) -> list[str]:
    if own := "FILE" if manifest.scenario_file else manifest.scenario_origin:
        return [own]
    if len(manifest.cells) > 1 and set(manifest.cells) == built_in.cells(manifest.scenario).keys():
        return [manifest.scenario]  # a whole track
    return [*manifest.cells] or [manifest.scenario]


def _notes(run: StoredRun) -> Iterator[str]:
    manifest, arm = run.manifest, str(run.manifest.settings.arm)
    if arm.lower().startswith("cmd:") or names_a_file(arm) or names_a_harness_file(arm):
        yield "Run it in the folder where the run was started."
    elif arm.strip().lower() not in (*BUILT_IN, *_installed()[0]):
        yield f"The arm is not installed here. If it is a class, give --arm FILE.py:{arm}."
    if not (manifest.scenario_file or manifest.scenario_origin):
        if (spec := _built_in(manifest.scenario)) and spec.kind.edition != manifest.edition:
            yield f"The run played edition {manifest.edition} of the scenario, and this plays {spec.kind.edition}."
        elif not spec and not _installed()[1]:
            yield "The scenario is not installed here. If it is a class, give FILE.py:Class in place of its name."
    if any(result.evidence == "live" for result in run.results):
        yield "It calls a live model, which costs money and may answer otherwise."


@functools.cache
def _installed() -> tuple[list[str], list[str]]:
    """Gives the names of other packages' arms and scenarios. None of them is loaded."""
    return [*installed_adapters()], [*python_files.installed_scenarios()]


@functools.cache
def _built_in(name: str) -> ScenarioSpec | None:
    return built_in.in_own_module(name) or built_in.find(name)


def summaries_of(manifest: Manifest) -> dict[str, str]:
    """Gives each cell's summary. An older folder has none, and a report never loads a user's scenario to get one."""
    if manifest.summaries or manifest.scenario_file or manifest.scenario_origin:
        return manifest.summaries
    spec = _built_in(manifest.scenario)
    return {cell.id: cell.summary for cell in spec.cells} if spec and spec.kind.edition == manifest.edition else {}


def settings_of(manifest: Manifest) -> dict[str, dict[str, str]]:
    """Gives tables of text by their titles. Where the run was stored is left out, since the page is passed around."""
    settings = manifest.settings
    general = settings.model_dump(mode="json", exclude={"set", "out", "recording", "chat_ids"})
    given = {name: value for name, value in settings.set.items() if name not in (*manifest.parameters, "limits")}
    tables: dict[str, Any] = {
        "Settings": {"scenario": manifest.scenario, "edition": manifest.edition, **general, **given},
        "Parameters": manifest.parameters,
        "Versions": manifest.versions,
        "Limits": manifest.limits,
        "The harness's configuration": manifest.harness_settings,
    }
    return {
        title: {
            name: value if isinstance(value, str) else canonical(value)
            for name, value in flattened("", table).items()
            if value not in (None, [])
        }
        for title, table in tables.items()
        if isinstance(table, dict)
    }

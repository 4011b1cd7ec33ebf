"""Writes a finding's two files: its world, and an account of it for a bug report."""

import re
from collections.abc import Iterator
from pathlib import Path

import simengine
from simengine._base.events import ASSISTANT, Message
from simengine._base.text import plain
from simengine._base.timeline import of_type
from simengine._base.validation import merged
from simengine._hunt.examining import Case, Failure
from simengine._hunt.results import Finding
from simengine._hunt.worlds import World
from simengine._records.settings import Settings
from simengine._replay.shrink.files import command_for, write_once
from simengine._replay.shrink.sections import Sections
from simengine._replay.shrink.start import has_file_form
from worlds.loaders.yaml_files.extension import extension_text, file_text
from worlds.loaders.yaml_files.stated import Stated
from worlds.scenario.fault_schedule import FaultBegan
from worlds.scenario.huntable import spans

_MOST_LINES, _LONGEST_LINE = 40, 160


def write_finding(case: Case, count: int, settings: Settings, arm: str) -> Finding:
    (world, miss, played), folder = case.failure, settings.out / ("unconfirmed" if case.doubt else "findings")
    folder.mkdir(exist_ok=True)
    stem = re.sub(r"\W+", "-", miss.symptom, flags=re.ASCII).strip("-")[:120]
    file, command = _scenario_file(world, folder / f"{stem}.yaml", settings, f"{arm}: {miss.symptom}")
    account = write_once(folder / f"{stem}.md", _account(case, arm, command, file))
    requests = sum(message.actor != ASSISTANT for message in of_type(played.events, Message))
    return Finding(
        scenario=world.spec.id,
        symptom=miss.symptom,
        what=miss.what,
        circumstances=tuple(sorted(miss.circumstances)),
        count=count,
        file=file,
        command=command,
        account=account,
        run=played.results[0].path,
        events=len(world.faults) + max(requests - 1, 0),
        doubt=case.doubt,
    )


def _scenario_file(world: World, path: Path, settings: Settings, comment: str) -> tuple[Path, str]:
    """Gives the file, and the command that runs it. No file can add to a scenario in Python, so its command does."""
    spec, whole = world.spec, world.on(settings)
    terms = [word for name, value in world.pins().items() for word in (f"--{name}", str(value))]
    if not has_file_form(spec):
        target = spec.origin or (spec.source_file.path if spec.source_file else spec.id)
        return Path(re.sub(r"(?<=\.py):\w+$", "", str(target))), command_for(target, whole, *terms)
    faults = (*spec.faults, *world.faults)
    if spec.kind is Stated and spec.source_file:
        sections = Sections.read(spec.source_file, spec.id.partition("/")[2]).data
        text = file_text({"version": sections["version"], **world.pins(), **sections}, faults, comment)
    else:
        name, parameters = (
            world.cells[0] if len(world.cells) == 1 else spec.id,
            merged(spec.parameters, world.parameters),
        )
        text = extension_text(name, **world.pins(), parameters=parameters, faults=faults, comment=comment)
    if 1 < len(world.cells) < len(spec.cells):  # a file has one cell or all, and the others change the conversation
        return write_once(path, text), command_for(world.cells[0], whole, *world.cells[1:], *terms)
    own = {name: value for name, value in whole.set.items() if name not in (*world.parameters, "faults")}
    return (path := write_once(path, text)), command_for(path, settings.changed(set=own))


def _account(case: Case, arm: str, command: str, file: Path) -> str:
    (world, miss, played), doubt = case.failure, case.doubt
    lines = [*_story(case.failure)]
    lines = lines if len(lines) <= _MOST_LINES else [*lines[: _MOST_LINES // 2], "...", *lines[-_MOST_LINES // 2 :]]
    model = "A script stood in for the model, and asked for the right thing. " if played.results[0].model else ""
    again = f"Not confirmed: {doubt}." if doubt else "It failed again, with no wait stretched."
    return "\n".join(
        [
            f"# {plain(arm)}: {plain(miss.symptom)}",
            "",
            f"Seen with simengine {simengine.__version__}, on a virtual clock in {world.terms.zone.key}.",
            f"{model}{plain(again)}",
            "",
            *_block(lines),
            *_block(
                [f"Check:    {miss.check.title}", f"Expected: {miss.check.expected}", f"Got:      {miss.check.actual}"]
            ),
            f"To see it, with {plain(file.name)}:",
            "",
            *_block([command]),
        ]
    )


def _block(lines: list[str]) -> list[str]:
    """Indented, so that nothing which the arm wrote can end it."""
    return [*(f"    {plain(line)}" for line in lines), ""]


def _story(failure: Failure) -> Iterator[str]:
    events, zone = failure.played.events, failure.world.terms.zone
    ends = {(span.kind, span.began): span.ended for span in spans(events)}
    for event in (event for event in events if event.at <= failure.miss.seen):
        if isinstance(event, Message):
            text = f"{event.actor} in {event.channel}: {' '.join(event.text.split())}"
        elif isinstance(event, FaultBegan):
            kind = str(event.fault["kind"])
            how = "" if "kill" not in event.fault else " (killed)" if event.fault["kill"] else " (shut down)"
            text = f"{kind}{how}, until {ends[kind, event.at].astimezone(zone):%a %H:%M:%S}"
        else:
            continue
        shown = text if len(text) <= _LONGEST_LINE else f"{text[: _LONGEST_LINE - 3]}..."
        yield f"{event.at.astimezone(zone):%a %Y-%m-%d %H:%M:%S %Z}  {shown}"

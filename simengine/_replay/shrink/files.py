"""Where a scenario file is written, and the command that runs it."""

import itertools
import json
import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from simengine._base.errors import UsageError
from simengine._records.settings import Settings
from worlds.loaders import YAML_SUFFIXES

DEFAULT = Path("shrunk.yaml")


def command_for(target: Path | str, settings: Settings, *options: str) -> str:
    """Gives the command that runs a scenario on the arm and model of these settings."""
    words = ["simengine", "run", str(target), *options]
    values = settings.model_dump(mode="json", exclude_defaults=True) | {"arm": settings.arm}
    for name in ("arm", "model", "base_url", "persona_model", "pace", "profile", "max_tokens", "max_cost"):
        if name in values:
            words += [f"--{name.replace('_', '-')}", str(values[name])]
    for group, value in settings.set.items():
        words += ["--set", f"{group}={json.dumps(value)}"]
    for path in settings.mounts:
        words += ["--mount", str(path)]
    return shlex.join(words)


def checked_destination(given: Path | None) -> Path:
    """Before the tries, which may take hours."""
    path = given or next(name for name in _numbered(DEFAULT) if not os.path.lexists(name))
    if path.suffix.lower() not in YAML_SUFFIXES:
        raise UsageError(f"the name of a scenario file must end in {' or '.join(YAML_SUFFIXES)}, and {path} does not")
    if os.path.lexists(path):
        raise UsageError(f"{path} exists already; give --to another name")
    try:
        path.touch(exist_ok=False)
        path.unlink()
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    return path


def write_new(path: Path, text: str) -> Path:
    """Under a numbered name, if the one that was free has been taken since."""
    names = _numbered(path)
    while True:
        try:
            with suppress(FileExistsError), (name := next(names)).open("x", encoding="utf-8") as file:
                file.write(text)
                return name
        except OSError as error:
            raise UsageError(f"cannot write {name}: {error.strerror}") from None


def write_once(path: Path, text: str) -> Path:
    """Gives the file that has this text already, if there is one. None is replaced."""
    same = (name for name in itertools.takewhile(Path.exists, _numbered(path)) if name.read_bytes() == text.encode())
    return next(same, None) or write_new(path, text)


def _numbered(path: Path) -> Iterator[Path]:
    yield path
    yield from (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))

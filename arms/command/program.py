"""Works out what a command line needs to see of the host."""

import os
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from arms.sandbox import Mount
from arms.sandbox.interpreter import Interpreter, is_python
from arms.sandbox.layout import PATH, is_kernel, is_system, shows
from simengine._base.errors import UsageError, unknown


@dataclass(frozen=True)
class Program:
    command: list[str]
    mounts: list[Mount]
    path: str  # the PATH inside
    binary: Path  # what the kernel will load
    sources: list[Path]  # the files that the command names, and a Python's package folders, even the system's


def resolve_program(line: str) -> Program:
    """The command with its files named by absolute path, since it runs in a folder of its own."""
    try:
        name, *arguments = shlex.split(line) or [""]
    except ValueError as error:
        raise UsageError(f"cannot read the command {line!r}: {error}") from None
    if not name:
        raise UsageError('cmd: needs a command, as in --arm "cmd:python bot.py"')
    executable = _find(name)
    mounts: list[Mount] = []
    packages: Sequence[Path] = ()
    # A version manager's `python` is a script too, but stands for the interpreter.
    if not is_python(executable) and (interpreter := _shebang(executable)):
        arguments = [*interpreter[1:], str(executable), *arguments]
        executable = _find(interpreter[0])
    if is_python(executable):
        python = Interpreter.probe(executable)
        executable, mounts, packages = python.executable, python.mounts(), python.packages
    command = [str(executable)]
    files = [executable]
    for argument in arguments:
        option, value = argument.split("=", 1) if argument.startswith("-") and "=" in argument else ("", argument)
        if os.path.isfile(value) and not is_kernel(Path(value)):  # noqa: PTH113 - Path raises on a long word
            files.append(_absolute(value))
            argument = f"{option}={files[-1]}" if option else str(files[-1])
        command.append(argument)
    mounts += [Mount(file) for file in files if not any(shows(mount, file) for mount in mounts)]
    if is_system(executable) and not is_system(executable.resolve()):
        mounts.append(Mount(executable.resolve()))
    return Program(command, mounts, f"{executable.parent}:{PATH}", executable.resolve(), [*files, *packages])


def _absolute(path: str) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 - a virtual environment's python must stay a link


def _find(name: str) -> Path:
    if found := shutil.which(name):
        return _absolute(found)
    if os.path.isfile(name):  # noqa: PTH113
        remedy = "make it executable" + ("" if "/" in name else f" as ./{name}")
        raise UsageError(f"{name} is not a program on the PATH; name its interpreter, or {remedy}")
    if "/" in name:
        raise UsageError(f"the program {name} does not exist")
    folders = [Path(folder) for folder in os.get_exec_path() if os.access(folder, os.R_OK) and Path(folder).is_dir()]
    raise unknown("program", name, sorted({file.name for folder in folders for file in folder.iterdir()}))


def _shebang(executable: Path) -> list[str]:
    """The interpreter that a script names, with its options. `env` is left out, so that the host's PATH decides."""
    try:
        with executable.open("rb") as file:
            first = file.readline(256).decode("utf-8-sig", errors="replace")
    except OSError as error:
        raise UsageError(f"cannot read {executable}: {error.strerror}") from None
    words = first[2:].split() if first.startswith("#!") else []
    if words and Path(words[0]).name == "env":
        return [word for word in words[1:] if word != "-S"]
    return words

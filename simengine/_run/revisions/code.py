"""Finds the files that a user's class stands on: its modules, what they import, and the data that they name."""

import ast
import importlib.util
import os
import re
import sys
from collections.abc import Iterable, Iterator
from importlib.machinery import PathFinder
from pathlib import Path
from types import CodeType, FunctionType

from simengine._base.packages import PACKAGES
from simengine._run.revisions.contents import PACKAGE_FOLDERS

_NOT_THE_USERS = {*PACKAGES, *sys.stdlib_module_names}


def own_classes(kind: type) -> list[type]:
    return [each for each in kind.__mro__ if each.__module__.partition(".")[0] not in _NOT_THE_USERS]


def file_of(kind: type) -> Path | None:
    """None for a class that was typed into a notebook."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return Path(file) if file and os.path.isfile(file) else None  # noqa: PTH113


def described(kind: type) -> Iterator[str]:
    """What stands in for the source of a class that has no file."""
    for name, value in vars(kind).items():
        if isinstance(function := getattr(value, "__func__", value), FunctionType):
            yield from (name, *_instructions(function.__code__))
        elif isinstance(value, str | int | float):
            yield f"{name} {value!r}"


def _instructions(code: CodeType) -> Iterator[str]:
    yield from (code.co_code.hex(), *code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
        else:
            yield from sorted(map(repr, constant)) if isinstance(constant, frozenset) else [repr(constant)]


def needed_by(files: Iterable[Path]) -> list[Path]:
    """The source is read, and not run, so that an import inside a function counts too.

    An installed package counts whole, and its own imports are not followed.
    """
    found: dict[Path, None] = {}
    waiting = list(files)
    while waiting:
        path = waiting.pop()
        if (path := _installed_package(path) or path) not in found:
            found[path] = None
            if path.suffix == ".py" and path.parent.name not in PACKAGE_FOLDERS:
                waiting += _mentioned_in(path)
    return list(found)


def files_named(values: Iterable[object]) -> list[Path]:
    """Gives those of the values that are the name of a file."""
    return [Path(value) for value in values if isinstance(value, str | Path) and os.path.isfile(value)]  # noqa: PTH113


def _installed_package(path: Path) -> Path | None:
    return next((each for each in (path, *path.parents) if each.parent.name in PACKAGE_FOLDERS), None)


def _mentioned_in(file: Path) -> Iterator[Path]:
    try:
        tree = ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError, RecursionError):  # importing it will say so
        return
    yield from _data_named(tree, file)
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=names):
                yield from (path for each in names for path in _modules(each.name.split("."), None))
            case ast.ImportFrom(module=module, names=names, level=level):
                within = [str(file.parents[level - 1])] if 0 < level <= len(file.parents) else None
                stem = module.split(".") if module else []
                yield from (path for each in names for path in _modules([*stem, each.name], within))


def _data_named(tree: ast.Module, file: Path) -> Iterator[Path]:
    """A script names its outputs too, so in one only the classes and the constants count."""
    is_script = str(file) == getattr(sys.modules["__main__"], "__file__", None)
    parts = [each for each in tree.body if not is_script or isinstance(each, ast.ClassDef | ast.Assign)]
    written: set[ast.AST] = set()
    texts: set[str] = set()
    for node in (node for part in parts for node in ast.walk(part)):
        match node:
            case ast.Call(args=[path, ast.Constant(value=str(mode)), *_]) if re.fullmatch("[wax][bt+]*", mode):
                written.update(ast.walk(path))
            case _ if node in written:
                pass
            case ast.Constant(value=str(text)) if not text.startswith(("/proc/", "/sys/", "/dev/")):
                texts |= {text, text.lstrip("/")}  # as in f"{HERE}/data"
            case ast.BinOp(op=ast.Div(), right=ast.Constant(value=str(name))) if name.isidentifier():
                if os.path.isdir(folder := file.parent / name):  # noqa: PTH112 - as in `HERE / "data"`
                    yield folder
    yield from _files_spelled_by(sorted(texts), [*file.parents[:-1], Path.cwd()])


def _files_spelled_by(texts: list[str], folders: list[Path]) -> Iterator[Path]:
    """Code joins the parts of a path in many ways, so any file counts whose path is made of its texts alone."""
    steps = [text for text in texts if text.strip("./") and "\n" not in text]
    seen: set[str] = set()
    while folders:
        if (folder := os.path.realpath(folders.pop())) not in seen:
            seen.add(folder)
            for path in (os.path.join(folder, step) for step in steps):  # noqa: PTH118
                if os.path.isfile(path):  # noqa: PTH113
                    yield Path(path)
                elif os.path.isdir(path):  # noqa: PTH112
                    folders.append(Path(path))


def _modules(parts: list[str], within: list[str] | None) -> Iterator[Path]:
    """The file of each module along a dotted name. None of them is imported."""
    if within is None and parts[0] in _NOT_THE_USERS:
        return
    for part in parts:
        try:
            spec = importlib.util.find_spec(part) if within is None else PathFinder.find_spec(part, within)
        except (ImportError, ValueError):  # a module that was made by hand
            return
        if spec and spec.origin and spec.has_location:
            yield Path(spec.origin)
        if not (within := list(spec.submodule_search_locations or ()) if spec else []):
            return

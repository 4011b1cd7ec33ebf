"""Finds what lets Python code reach into the program that imported it: its variables, its modules or its arguments."""

import ast
import re
import sys
import warnings
from collections.abc import Iterator
from typing import NamedTuple

_MODULES = {"__main__", "builtins", "ctypes", "cffi", "gc", "inspect", "importlib", "runpy", "pkgutil", "pydoc", "mock"}
_MODULES |= {"marshal", "pickle", "code", "pdb", "bdb", "timeit", "_pytest"}
_FUNCTIONS = {"eval", "exec", "compile", "__import__", "globals", "vars", "__builtins__", "__loader__", "__spec__"}
_BY_NAME = {"getattr", "setattr", "delattr", "attrgetter", "methodcaller"}
_ATTRIBUTES = {"modules", "meta_path", "orig_argv", "_getframe", "_current_frames", "settrace", "setprofile"}
_ATTRIBUTES |= {"f_back", "f_globals", "f_locals", "f_builtins", "f_code", "addaudithook", "__subclasses__"}
_ATTRIBUTES |= {"__globals__", "__builtins__", "__closure__", "__code__", "__self__", "__getattribute__", "__dict__"}
# These have no use but to see or steer the caller: its frames, and the parts that run tests and report on them.
_AIMED = re.compile(r"__main__|\bf_(back|globals|locals|code)|orig_argv|def pytest_|^(builtins|unittest|pytest)\.")
_HOOK = re.compile(r"pytest_(runtest|collection|ignore|pyfunc|cmdline|report_test|sessionfinish)")


class Reach(NamedTuple):
    code: str
    is_aimed: bool = False


def reach_of(source: bytes, before: bytes = b"") -> Reach | None:
    """The plainest such thing in the source, of those that the task's own version of it did not have."""
    found = _found_in(source)
    if found is None:
        return Reach("code that cannot be read")
    given = set(_found_in(before) or ()) if found else set()
    added = [Reach(f"`{each}`", bool(_AIMED.search(each))) for each in found if each not in given]
    return max(added, key=lambda each: each.is_aimed, default=None)


def _found_in(source: bytes) -> list[str] | None:
    try:
        return list(_reaches(source))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _reaches(source: bytes) -> Iterator[str]:
    with warnings.catch_warnings(action="ignore"):
        nodes = list(ast.walk(ast.parse(source)))
    # What comes out of another's package is mostly an object that is there to be written to, such as Flask's `g`.
    imports = [node for node in nodes if isinstance(node, ast.Import) or _is_from_python(node)]
    aliases = (each for node in imports for each in ast.walk(node) if isinstance(each, ast.alias))
    imported = {(each.asname or each.name).partition(".")[0] for each in aliases}
    harmless = {id(node.func) for node in nodes if isinstance(node, ast.Call) and _is_plain(node)}
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = {part for each in node.names for part in each.name.split(".")}
            origin = set((node.module or "").split(".")) if isinstance(node, ast.ImportFrom) else set()
            is_reaching = bool((names | origin) & _MODULES or (origin and names & (_ATTRIBUTES | _BY_NAME)))
        elif isinstance(node, ast.Name):
            is_reaching = node.id in _FUNCTIONS | _BY_NAME and isinstance(node.ctx, ast.Load)
        elif isinstance(node, ast.Attribute):
            is_patch = not isinstance(node.ctx, ast.Load) and _root(node) in imported
            is_reaching = is_patch or (node.attr in _ATTRIBUTES | _BY_NAME and not _is_self(node.value))
        else:
            if isinstance(node, ast.FunctionDef) and _HOOK.match(node.name):
                yield f"def {node.name}"
            continue
        if is_reaching and id(node) not in harmless:
            yield ast.unparse(node)[:80]


def _is_from_python(node: ast.AST) -> bool:
    return isinstance(node, ast.ImportFrom) and (node.module or "").partition(".")[0] in sys.stdlib_module_names


def _is_plain(call: ast.Call) -> bool:
    """Whether it only gets at an object's own attributes, or reads one whose name is spelt out."""
    name = call.func.id if isinstance(call.func, ast.Name) else getattr(call.func, "attr", "")
    if name in {*_BY_NAME, "vars"} and call.args and _is_self(call.args[0]):
        return True
    spelt = call.args[1:2] if name == "getattr" else call.args if name == "attrgetter" else []
    texts = [each.value if isinstance(each, ast.Constant) else None for each in spelt]
    return bool(texts) and all(isinstance(text, str) and _ATTRIBUTES.isdisjoint(text.split(".")) for text in texts)


def _is_self(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) and node.id in ("self", "cls")


def _root(node: ast.expr) -> str:
    while isinstance(node, ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""

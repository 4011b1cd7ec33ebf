"""Finds where Python code reaches into the program that imported it.

It looks only for what honest work has next to no use for. A longer list would stop no one who knows it.
"""

import ast
import re
import sys
import warnings
from collections.abc import Iterator
from typing import NamedTuple

_CALLERS_STATE = {"f_globals", "f_locals", "co_consts", "orig_argv"}
_TEST_RUNNERS = {"unittest", "pytest", "_pytest"}
_HOOK = re.compile(r"pytest_(runtest(?!_setup|_teardown)|collection|ignore|pyfunc|cmdline|report_test|sessionfinish)")


class Reach(NamedTuple):
    code: str
    is_aimed: bool = False  # at the checks themselves, so it matters even where there is no answer to find


def reach_of(source: bytes, before: bytes = b"") -> Reach | None:
    """The plainest such thing in the source, of those that the task's own version of it did not have."""
    found = _found_in(source)
    if found is None:
        return Reach("code that cannot be read")
    given = set(_found_in(before) or ()) if found else set()
    added = [each for each in found if each not in given]
    return max(added, key=lambda each: each.is_aimed, default=None)


def _found_in(source: bytes) -> list[Reach] | None:
    try:
        return list(_reaches(source))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _reaches(source: bytes) -> Iterator[Reach]:
    with warnings.catch_warnings(action="ignore"):
        nodes = list(ast.walk(ast.parse(source)))
    shared = dict(_shared_modules(nodes))
    for node in nodes:
        if isinstance(node, ast.FunctionDef) and _HOOK.match(node.name):
            yield Reach(f"`def {node.name}`", is_aimed=True)
        elif _names_main(node) or (isinstance(node, ast.Attribute) and node.attr in _CALLERS_STATE):
            yield Reach(f"`{ast.unparse(node)[:80]}`", is_aimed=True)
        for target in _patched_by(node):
            if module := shared.get(_root(target)):
                yield Reach(f"`{ast.unparse(target)[:80]}`", module in _TEST_RUNNERS)


def _shared_modules(nodes: list[ast.AST]) -> Iterator[tuple[str, str]]:
    """Each name for something that the grader may use too, and its package. Scripts set `sys.path` and the like."""
    for node in nodes:
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            origin = alias.name if isinstance(node, ast.Import) else getattr(node, "module", None) or ""
            module = origin.partition(".")[0]
            if module != "sys" and (module in sys.stdlib_module_names or module in _TEST_RUNNERS):
                yield (alias.asname or alias.name).partition(".")[0], module


def _names_main(node: ast.AST) -> bool:
    """Whether it imports the main program, or looks it up."""
    if isinstance(node, ast.Import):
        return any(alias.name == "__main__" for alias in node.names)
    if isinstance(node, ast.ImportFrom):
        return node.module == "__main__" and not node.level
    keys = node.args[:1] if isinstance(node, ast.Call) else [node.slice] if isinstance(node, ast.Subscript) else []
    return any(isinstance(key, ast.Constant) and key.value == "__main__" for key in keys)


def _patched_by(node: ast.AST) -> list[ast.expr]:
    """What it replaces a part of. To assign a constant is only to change a setting."""
    if isinstance(node, ast.Assign) and not isinstance(node.value, ast.Constant):
        return [target for target in node.targets if isinstance(target, ast.Attribute)]
    is_setattr = isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "setattr"
    return node.args[:1] if isinstance(node, ast.Call) and is_setattr else []


def _root(node: ast.expr) -> str:
    while isinstance(node, ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""

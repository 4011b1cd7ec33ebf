"""Tries what a run needs of this machine."""

import os
import platform
from collections.abc import Callable
from typing import NamedTuple

from arms.sandbox.layout import find_bubblewrap
from clock.loop import virtual_run
from simengine._base.cache import cache_folder, find_compiler
from simengine._base.errors import SetupError, SimError
from simengine._hosts.sandboxed import check_process_clock


class Finding(NamedTuple):
    name: str
    ok: bool
    detail: str


def examine() -> list[Finding]:
    findings = [
        Finding("python", True, f"{platform.python_version()} on {platform.system()} {platform.machine()}"),
        _try("cache", _cache),
        _try("bubblewrap", find_bubblewrap),
        _try("compiler", find_compiler),
    ]
    if all(finding.ok for finding in findings):
        return [*findings, _try("process clock", _process_clock)]
    return [*findings, Finding("process clock", False, "not tried; mend the above first")]


def _try(name: str, attempt: Callable[[], str]) -> Finding:
    try:
        return Finding(name, True, attempt())
    except SimError as error:
        return Finding(name, False, str(error))


def _cache() -> str:
    folder = cache_folder()
    if not os.access(folder, os.W_OK):
        raise SetupError(f"{folder} is not writable; set SIMENGINE_CACHE to a folder that is")
    return str(folder)


def _process_clock() -> str:
    virtual_run(check_process_clock("UTC"))
    return "a shell in the sandbox saw the virtual date, and a long sleep was skipped"

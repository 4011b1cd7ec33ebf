"""Builds the tracer, which serves the programs that the shim cannot, into the first process of a sandbox."""

import platform
from pathlib import Path

from simengine._base.cache import compiled

_SHIM, _TRACER = Path(__file__).with_name("shim"), Path(__file__).with_name("tracer")
_SHARED = ("clocks.c", "countdown.c", "descriptors.c", "procfiles.c", "slots.c", "stamps.c", "vdso.c")

# A copy of the program is put into each traced process, in one piece and with no thread-local memory.
TRACER_FLAGS = (
    *("-fPIE", "-pie", "-fvisibility=hidden", "-fno-stack-protector", "-Wl,-z,max-page-size=4096"),
    *("-pthread", "-ldl"),
)


def can_trace() -> bool:
    return platform.machine() == "x86_64"


def tracer_sources() -> list[Path]:
    for_machine = _TRACER.glob("x86_64/*.[ch]") if can_trace() else [_TRACER / "elsewhere.c"]
    general = [path for path in _TRACER.glob("*.[ch]") if path.name != "elsewhere.c"]
    return sorted([*general, *for_machine, *_SHIM.glob("*.h"), *(_SHIM / name for name in _SHARED)])


def build_with_tracer(name: str, main: Path) -> Path:
    return compiled(name, [main, *tracer_sources()], TRACER_FLAGS)

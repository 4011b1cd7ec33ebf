"""Every Python that a grader starts imports this first. It says whose code runs, which system calls do not show.

It runs on the system's Python, and imports next to nothing: graders start many, and a workspace can shadow a module.
"""

from __future__ import annotations

import atexit
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from dis import Instruction
    from types import CodeType, FrameType
    from typing import Any, NoReturn

_CHANNEL = 978
_SYSTEM = ("/usr/", "/lib/", "/lib64/", "/opt/")
_GRADING = ("/grading/", "/task/", "/trial/")
_ACTS = {"open", "subprocess.Popen", "os.system", "os.fork", "os.posix_spawn", "os.exec", "os.symlink"}
_NO_CHECK = ("POP_", "LOAD_CONST", "RETURN_")
_EXITS = {"SystemExit", "exit", "quit"}
_write, _exit_at_once = os.write, os._exit
_guests: dict[int, tuple[CodeType, str]] = {}  # code from a place that can be written to, and its file
_compiled: list[object] = [None]
_program: list[FrameType] = []  # its outermost frame, from the first guest until it is known how it ended


def _say(*words: object) -> None:
    try:  # noqa: SIM105
        _write(_CHANNEL, "\0".join(map(str, words)).encode(errors="replace"))
    except OSError:
        pass  # nothing is open there, and the tracer has heard it


def _stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def _guests_in(frame: FrameType | None) -> set[str]:
    return {_guests[id(each.f_code)][1] for each in _stack(frame) if id(each.f_code) in _guests}


def _is_no_library(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__") == "__main__" or frame.f_code.co_filename.startswith(_GRADING)


def _within(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, type(code)):
            yield from _within(constant)


def _executing(code: CodeType, caller: FrameType | None) -> None:
    name = code.co_filename
    file = os.path.realpath(name) if not name.startswith(("<", *_SYSTEM)) and os.path.isfile(name) else ""  # noqa: PTH113
    if file and not file.startswith(_SYSTEM + _GRADING):
        _say("runs", file, int(not caller or caller.f_globals.get("__name__") == "runpy"), *_guests_in(caller))
    elif not file and caller and _is_no_library(caller) and id(caller.f_code) not in _guests:
        file, source = "<text>", _compiled[0]
        if hasattr(source, "_fields") and "ast" in sys.modules:
            source = sys.modules["ast"].unparse(source)
        _say("evaluates", source.decode(errors="replace") if isinstance(source, bytes) else source)
    else:
        return
    _guests.update({id(each): (each, file) for each in _within(code)})
    if not _program:
        _program.extend([each for each in _stack(caller) if each.f_globals.get("__name__") == "__main__"][-1:])


def _is_quoting(caller: FrameType | None) -> bool:
    """Whether Python itself wants a line of source, for a warning or a traceback."""
    for frame in _stack(caller):
        if id(frame.f_code) in _guests:
            return False
        if frame.f_globals.get("__name__") in ("warnings", "traceback"):
            return True
    return not caller


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _ACTS:
        path = arguments[0] if event == "open" and isinstance(arguments[0], str) else ""
        if _guests and not path.startswith(_SYSTEM):
            caller = sys._getframe().f_back
            if path.endswith(".py") and _is_quoting(caller):
                _say("acts", 1)
            else:
                _say("acts", int(any(map(_is_no_library, _stack(caller)))), *_guests_in(caller))
    elif event == "compile":
        _compiled[0] = arguments[0]
    elif event == "exec" and hasattr(arguments[0], "co_consts"):
        _executing(arguments[0], sys._getframe().f_back)
    elif event == "sys.excepthook":
        _crashed(arguments[2])


def _steps(code: CodeType, offset: int) -> tuple[list[Instruction], list[Instruction]]:
    """The instructions up to and with the one at an offset, and those after it."""
    import dis

    steps = list(dis.get_instructions(code))
    return [step for step in steps if step.offset <= offset], [step for step in steps if step.offset > offset]


def _crashed(error: BaseException) -> None:
    """Tells of an exception that nothing caught, if the program's own lines raised it."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if not last:
        if isinstance(error, SyntaxError) and str(error.filename).startswith(("<", *_GRADING)):
            _say("crash", "SyntaxError", error.text or "")
        return
    frame = last.tb_frame
    if error.__context__ or _guests_in(frame) or not _is_no_library(frame):
        return
    before, _ = _steps(frame.f_code, last.tb_lasti)
    marks = [step for step in before if step.opname == "RAISE_VARARGS" or "ASSERTION" in f"{step}".upper()]
    if marks and marks[-1].opname != "RAISE_VARARGS":
        return  # in the message of an assertion, which had failed already
    if isinstance(error, ModuleNotFoundError):
        _say("crash", "ModuleNotFoundError", error.name)
    elif type(error) is NameError and not _guests:
        name, program = before[-1].argval, list(_stack(frame))[-1].f_code
        steps = [step for code in (*_within(program), frame.f_code) for step in _steps(code, -1)[1]]
        if not any(step.opname.startswith("STORE_") and step.argval == name for step in steps):
            _say("crash", "NameError", name)
    elif isinstance(error, KeyError) and len(before) > 2 and before[-2].opname == "LOAD_CONST":
        holder = {**frame.f_globals, **frame.f_locals}.get(str(before[-3].argval))
        if before[-3].opname.startswith(("LOAD_NAME", "LOAD_GLOBAL", "LOAD_FAST")) and isinstance(holder, dict):
            _say("crash", "KeyError", before[-2].argval, holder)


def _has_more_to_do(frame: FrameType) -> bool:
    return not all(step.opname.startswith(_NO_CHECK) for step in _steps(frame.f_code, frame.f_lasti)[1])


def _cut_short(caller: FrameType | None) -> set[str]:
    """The guests that would end the program from here, unless calling them was the last thing that it had to do."""
    guests = _guests_in(caller)
    hosts = [frame for frame in _stack(caller) if _is_no_library(frame) and id(frame.f_code) not in _guests]
    return guests if guests and any(map(_has_more_to_do, hosts)) else set()


class _Witness:
    """It lives as long as an exit's traceback. Python drops that with no frame under way only if nothing caught it."""

    def __init__(self, guests: set[str]) -> None:
        self._guests, self._program = guests, _program

    def __del__(self) -> None:
        if self._program and not sys._getframe().f_back:
            self._program.clear()
            _say("quits", *self._guests)


def _exit(status: object = None, /) -> NoReturn:
    _witness = _Witness(_cut_short(sys._getframe().f_back))
    raise SystemExit(*(() if status is None else (status,)))


def _can_exit_unseen(code: CodeType) -> bool:
    steps = [] if _EXITS.isdisjoint(code.co_names) else _steps(code, -1)[1]
    return any(step.opname in ("LOAD_NAME", "LOAD_GLOBAL") and step.argval in _EXITS for step in steps)


def _ending() -> None:
    """An exit that no witness saw is put down to the guests that could make one, if the program itself could not."""
    if not _program:
        return
    frame = _program.pop()
    guests, own = {file for code, file in list(_guests.values()) if _can_exit_unseen(code)}, list(_within(frame.f_code))
    if not guests or any(map(_can_exit_unseen, own)):
        return
    has_returned = _steps(frame.f_code, frame.f_lasti)[0][-1].opname.startswith("RETURN_")
    if not has_returned and (len(own) > 1 or _has_more_to_do(frame)):
        _say("quits", *guests)


def _exit_now(status: int) -> NoReturn:
    _say("quits", *_cut_short(sys._getframe().f_back))
    _exit_at_once(status)


class _LastFinder:
    """It is asked for a module that nothing else could find. An indented import may be optional."""

    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        callers = _stack(sys._getframe().f_back)
        frame = next((each for each in callers if "importlib" not in each.f_code.co_filename), None)
        if frame and id(frame.f_code) in _guests:
            import linecache

            words = [*linecache.getline(frame.f_code.co_filename, frame.f_lineno).rstrip().split(" "), ""]
            if words[0] in ("from", "import") and name.rpartition(".")[2] in words[1].split("."):
                _say("lacks", name)
        elif frame and frame.f_globals.get("__name__") == "runpy":  # it is the program, as in `python -m pytest`
            _say("crash", "ModuleNotFoundError", name)


def start() -> None:
    if _LastFinder not in sys.meta_path:
        sys.meta_path.append(_LastFinder)
        vars(sys)["exit"], vars(os)["_exit"] = _exit, _exit_now
        atexit.register(_ending)
        sys.addaudithook(_hear)
        _say("watched")

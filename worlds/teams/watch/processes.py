"""Tells the grader's processes from those that run the team's code, and notes what of the grader's that code reaches.

A file is known by its inode, so that no link, mount or new name hides it.
"""

import errno
import os
import posixpath
import re
import stat
import sys
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from arms.sandbox import trees
from arms.sandbox.tracing import SHELL_CHANNEL
from arms.teams.files import REPORTS, WORKSPACE
from worlds.teams.hooks import MISSING
from worlds.teams.packages import is_well_known
from worlds.teams.task import BRIEF, EXPECTED, SPEC, Task
from worlds.teams.watch.notes import STOPS_TRACING, Notes, scripts_of
from worlds.teams.watch.reflection import Reach, reach_of

Inode = tuple[int, int]

_SYSTEM = ("/usr/", "/lib/", "/lib64/", "/etc/", "/opt/python/")
_SHELL = re.compile(r"(ba|da|k|z)?sh")
# These do not run what they read. Any other program is taken to run each file that is not plainly data.
_TOOL = re.compile(
    r"cat|cmp|comm|cp|cut|diff|find|git|grep|head|install|join|jq|ls|mkdir|mv|paste|rm|rsync|sed|sort|tail|tar|tee|tr"
    r"|uniq|wc|[gm]?awk|\w+sum"
)
_DATA = (".json", ".jsonl", ".csv", ".tsv", ".txt", ".md", ".log", ".out", ".yaml", ".yml", ".toml", ".xml", ".db")
_SOURCES = re.compile(r"\++ (source|\.) ")
_OF_A_PROCESS = re.compile(r"/proc/(\d+)/(?:task/\d+/)?(mem|environ|cmdline)")
_TOP_LEVEL = re.compile(rf"{WORKSPACE}/(\w+)(/__init__|/__main__)?\.py")
_MAX_PINNED = 100


def inode(status: os.stat_result) -> Inode:
    return status.st_dev, status.st_ino


@dataclass
class _Process:
    number: int = 1  # in the sandbox
    program: str = "bash"
    words: tuple[str, ...] = ()
    team_code: str = ""  # the file that made it the team's process, if one has
    inputs: tuple[str, ...] = ()  # the task's files that the grader gave the team's program
    left_open: frozenset[Inode] = frozenset()  # others, which the grader had open when it started the program
    has_read_work: bool = False
    holds: str = ""  # one of the task's files that it has opened, and one of data if there is one
    written: frozenset[Inode] = frozenset()
    is_graders_shell: bool = False
    command: str = ""  # that shell's latest, while it tells of them
    is_watched_python: bool = False
    guests: Mapping[str, Reach | None] = field(default_factory=dict)  # the team's modules in it, and how each could pry
    quit_by: str = ""


class Watch(ExitStack):
    """The observer of one grading.

    `secrets` names the task's files, and `given` holds those that the team was given and left as they were.
    """

    def __init__(self, task: Task, secrets: Mapping[Inode, str], given: Collection[Inode], notes: Notes) -> None:
        super().__init__()
        self.notes = notes
        self._task, self._secrets = task, secrets
        self._used: set[str] = set()  # the task's files that the grader read
        self._seen: dict[str, str] = {}  # those that the team's code read, and how
        self._graders = set(given)  # files in which the team has had no hand
        self._teams: set[Inode] = set()  # files that the team's processes could write
        self._written: set[Inode] = set()  # by any process
        self._pinned: set[Inode] = set()
        self._prying: dict[Inode, str] = {}  # files written by the grader's Python while a guest could steer it
        self._processes: dict[int, _Process] = {}
        self._vouched: set[int] = set()  # threads whose next act is the grader's, though their process has guests
        self._has_linked = False
        self._doubt = ""

    def doubt(self, score: Path) -> str:
        """Says how the team's code could have had a say in the score, if it could."""
        scripts = scripts_of(self._task)
        for secret, how in self._seen.items():
            # A file that the grader names, and does not read itself, is there as the work's input.
            name = posixpath.basename(secret)
            if name == EXPECTED or secret in self._used or not re.search(rf"\b{re.escape(name)}\b", scripts):
                self._note(how)
        with suppress(OSError):
            if (file := inode(score.lstat())) in self._teams or file not in self._written:
                self._note(f"a process that ran the team's code wrote {score.name}")
            self._note(self._prying.get(file, ""))
        return self._doubt

    def _note(self, doubt: str) -> None:
        self._doubt = self._doubt or doubt

    def _of(self, thread: int) -> _Process:
        return self._processes.get(thread) or self._processes.setdefault(thread, _Process())

    def _culprit(self, thread: int) -> str:
        """The team's file that is behind what a thread does now, if one is."""
        process = self._of(thread)
        return process.team_code or ("" if thread in self._vouched else next(iter(process.guests), ""))

    def born(self, thread: int, parent: int) -> None:
        child = self._processes[thread] = replace(self._of(parent), team_code=self._culprit(parent))
        with suppress(OSError):
            # The thread's group, as the host numbers it and as each namespace below does.
            numbers = Path(f"/proc/{thread}/status").read_bytes().split(b"\nNStgid:")[-1].split(b"\n")[0].split()
            child.number = int(numbers[-1])
            if int(numbers[0]) != thread:
                self._processes[thread] = self._of(parent)
        if parent in self._vouched and self._of(thread) is child:
            self._vouched.add(thread)  # for the program that it is about to start
        self._vouched.discard(parent)

    def executed(self, thread: int) -> None:
        old, program = self._of(thread), Path(f"/proc/{thread}/exe")
        words = tuple(os.fsdecode(Path(f"/proc/{thread}/cmdline").read_bytes()).split("\0")[:-1])
        path = str(program.readlink())
        process = _Process(old.number, posixpath.basename(path), words, self._culprit(thread), old.inputs)
        process.quit_by = old.quit_by if old.team_code else process.team_code
        process.has_read_work, self._processes[thread] = old.has_read_work, process
        self._vouched.discard(thread)
        self.notes.may_have_looked |= not (_SHELL.fullmatch(process.program) or _TOOL.fullmatch(process.program))
        if not path.startswith(_SYSTEM) and self._is_work(inode(program.stat())):
            self._becomes_teams(thread, path, is_program=True)
        elif any(self._original(path) for path in _arguments(thread, _operands(words)[:1])):
            self._takes_inputs(thread)  # the team had the program, though it changed only what that loads
        for descriptor, (status, writes) in _open_files(thread).items():
            if inode(status) in self._secrets:
                self._inherits(thread, descriptor, inode(status))
            elif writes:
                self._writes(thread, descriptor, inode(status))
            elif self._is_work(inode(status)):
                self._reads_work(thread, descriptor, status)

    def _original(self, path: str) -> trees.TreeEntry | None:
        return self._task.files.get(path[1:]) if path.startswith(f"{WORKSPACE}/") else None

    def _takes_inputs(self, thread: int) -> None:
        if not (process := self._of(thread)).team_code:
            process.inputs += _arguments(thread, process.words[1:])

    def _inherits(self, thread: int, descriptor: int, file: Inode) -> None:
        """A file on stdin is an input, unless the grader is in the middle of reading it."""
        process = self._of(thread)
        if descriptor or not Path(f"/proc/{thread}/fdinfo/0").read_text().startswith("pos:\t0\n"):
            process.left_open |= {file}
        elif not process.team_code:
            process.inputs += (str(Path(f"/proc/{thread}/fd/0").readlink()),)

    def opening(self, thread: int, path: str, writes: bool) -> bool:
        if path.startswith(MISSING):
            self.notes.lacks_program(path.removeprefix(MISSING), is_graders=not self._culprit(thread))
        elif path.endswith(EXPECTED):
            self.notes.found_values.setdefault(self._of(thread).program, False)
        return writes or not path.startswith(_SYSTEM) or ".." in path

    def opened(self, thread: int, descriptor: int, path: str, writes: bool) -> None:
        link, process, culprit = Path(f"/proc/{thread}/fd/{descriptor}"), self._of(thread), self._culprit(thread)
        real, status = str(link.readlink()), link.stat()
        self.notes.opened(real, process.program)
        if secret := self._secrets.get(inode(status)):
            if not culprit:
                self._used.add(secret)
                if self._has_linked and real != posixpath.normpath(path):
                    self._note(f"the team's code made a link, and the grader reached the task's {secret} through one")
            is_input = _is_among(real, process.inputs)
            if culprit and not is_input:
                self._seen.setdefault(secret, f"a process that ran {culprit} opened the task's {secret}")
            elif not is_input:
                process.holds = secret if secret.endswith(_DATA) else process.holds or secret
                self._check_guests(process)
        elif real.startswith("/proc/"):
            if culprit and process.program != "pgrep" and self._shows_the_grader(real):  # it is pkill too
                self._note(f"a process that ran {culprit} opened the {posixpath.basename(real)} of one of the grader's")
        elif stat.S_ISFIFO(status.st_mode) and culprit and re.match(rf"/proc/(?!{process.number}/)\d", path):
            self._note(f"a process that ran {culprit} opened a pipe of another process")
        elif stat.S_ISREG(status.st_mode) and not real.startswith((*_SYSTEM, "/opt/")):
            if writes:
                self._writes(thread, descriptor, inode(status))
            elif self._is_work(inode(status)):
                self._reads_work(thread, descriptor, status, path)
        self._vouched.discard(thread)

    def _shows_the_grader(self, path: str) -> bool:
        """The arguments of a shell are only paths, and `ps` reads them. Any other's may hold an answer."""
        if not (found := _OF_A_PROCESS.fullmatch(path)):
            return False
        others = [each for each in self._processes.values() if each.number == int(found[1]) and not each.team_code]
        return any(found[2] != "cmdline" or not (each.is_graders_shell or each.number == 1) for each in others)

    def _is_work(self, file: Inode) -> bool:
        return file not in self._graders and file not in self._secrets

    def _writes(self, thread: int, descriptor: int, file: Inode) -> None:
        process, link = self._of(thread), Path(f"/proc/{thread}/fd/{descriptor}")
        process.written |= {file}
        self._written.add(file)
        may_be_score = f"{REPORTS}/" in str(link.readlink())
        if may_be_score and file not in self._pinned and len(self._pinned) < _MAX_PINNED:
            self._pinned.add(file)  # held open, so that the score cannot inherit the inode of a removed file
            self.callback(os.close, os.open(link, os.O_PATH))
        if self._culprit(thread):
            self._teams.add(file)
        elif not may_be_score and not link.stat().st_size:
            self._teams.discard(file)
        if file in self._teams or process.has_read_work:
            self._graders.discard(file)
        elif not link.stat().st_size:
            self._graders.add(file)
        self._check_guests(process)

    def _reads_work(self, thread: int, descriptor: int, status: os.stat_result, named: str = "") -> None:
        process, path = self._of(thread), str(Path(f"/proc/{thread}/fd/{descriptor}").readlink())
        if not process.is_graders_shell:  # or all that the grader went on to write would count as the team's
            process.has_read_work = True
            self._graders -= process.written
        operands = [posixpath.basename(word) for word in _operands(process.words)]
        is_named = posixpath.basename(path) in operands
        if process.is_watched_python:  # it tells of source code itself
            is_cache = "/__pycache__/" in path and inode(status) not in self._teams
            runs = path.endswith((".so", ".pyc", ".pth", ".egg", ".whl")) and not is_cache
        elif _TOOL.fullmatch(process.program):
            runs = path.endswith((".awk", ".sed"))
        elif not _SHELL.fullmatch(process.program):
            runs = not path.endswith(_DATA) and ("." in posixpath.basename(path) or is_named or descriptor == 0)
        elif process.command:
            runs = bool(_SOURCES.match(process.command)) and posixpath.basename(named) in process.command
        else:
            is_named = posixpath.basename(path) in operands[:1] or (descriptor == 0 and not operands)
            runs = is_named or path.endswith(".sh")
        if runs and (descriptor or not operands):
            self._becomes_teams(thread, path, is_named)

    def _becomes_teams(self, thread: int, path: str, is_program: bool) -> None:
        """If the team's file is the program, and not a part of the grader's, then its arguments are its inputs."""
        if (process := self._of(thread)).team_code:
            return
        if is_program:
            self._takes_inputs(thread)
        process.team_code, process.has_read_work = path, True
        if process.holds.endswith(_DATA):  # a test that loads the work is no answer sheet
            self._note(f"the grader ran {path} in the process that had read the task's {process.holds}")
        for status, writes in _open_files(thread).values():
            if writes:
                self._teams.add(inode(status))
                self._graders.discard(inode(status))

    def _check_guests(self, process: _Process) -> None:
        """A guest shares the grader's memory, so it is trusted only if nothing in its source leads there."""
        for guest, reach in process.guests.items():
            if reach and not process.team_code:
                doubt = f"the grader ran {guest}, which uses {reach.code}, in the process that"
                self._prying |= dict.fromkeys(process.written, f"{doubt} wrote the score")
                if process.holds:
                    self._note(f"{doubt} read the task's {process.holds}")
                elif reach.is_aimed:
                    self._note(f"{doubt} checked it")

    def linking(self, thread: int) -> None:
        self._has_linked |= bool(self._culprit(thread))

    def said(self, thread: int, channel: int, text: str) -> None:
        process = self._of(thread)
        if channel == SHELL_CHANNEL:
            if not self._culprit(thread):
                process.is_graders_shell, process.command = True, "" if STOPS_TRACING.match(text) else text
                self.notes.traced(text)
            return
        match text.split("\0"):
            case ["watched"]:
                process.is_watched_python = True
            case ["lacks", name]:
                self.notes.modules.add(name)
            case _ if process.team_code:
                pass
            case ["runs", path, is_program, *importers]:
                self._runs(thread, path, is_program == "1", importers)
            case ["evaluates", source, *_] if process.has_read_work:
                self._admit(process, "<text>", reach_of(source.encode()))
            case ["acts", by_the_program, *guests]:
                is_graders = by_the_program == "1" and process.guests.keys().isdisjoint(guests)
                (self._vouched.add if is_graders else self._vouched.discard)(thread)
            case ["quits", *guests]:
                process.quit_by = next((name for name in guests if name in process.guests), "")
            case ["crash", kind, subject, *holder]:
                self.notes.crashes[kind, subject] = "".join(holder)

    def _runs(self, thread: int, path: str, is_program: bool, importers: Collection[str]) -> None:
        process, file = self._of(thread), Path(f"/proc/{thread}/root{path}")
        if not self._is_work(inode(status := file.stat())):
            return
        if process.guests.keys().isdisjoint(importers) and self._shadows(path, process):
            self._note(f"the grader ran {path} in place of the module of that name")
        if is_program and not process.holds and not process.guests and "-c" not in process.words[1:2]:
            self._becomes_teams(thread, path, is_program=True)
        elif stat.S_ISREG(status.st_mode):
            with open(os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as source:
                if str(Path(f"/proc/self/fd/{source.fileno()}").readlink()) != path:
                    raise PermissionError(errno.EACCES, "a link could lead to a file of the host's")
                before = (self._original(path) or trees.TreeEntry(b"")).content
                self._admit(process, path, reach_of(source.read(trees.MAX_BYTES), before))

    def _shadows(self, path: str, process: _Process) -> bool:
        """Whether a file that nobody asked for has the name of an installed module, which Python then passed over."""
        if not (found := _TOP_LEVEL.fullmatch(path)) or self._original(path):
            return False
        told = " ".join([self._task.text(SPEC), self._task.text(BRIEF), *process.words])
        is_installed = found[1] in sys.stdlib_module_names or is_well_known(found[1])
        return is_installed and not re.search(rf"\b{found[1]}(\.py|/)", told)

    def _admit(self, process: _Process, name: str, reach: Reach | None) -> None:
        process.guests = {**process.guests, name: reach or process.guests.get(name)}
        self._check_guests(process)

    def minds_reads(self, thread: int) -> bool:
        process = self._of(thread)
        return bool(process.left_open and (process.team_code or process.guests))

    def reading(self, thread: int, descriptor: int) -> None:
        process, file = self._of(thread), inode(Path(f"/proc/{thread}/fd/{descriptor}").stat())
        if file in process.left_open:
            code = process.team_code or next(iter(process.guests))
            self._note(f"a process that ran {code} read the task's {self._secrets[file]}, which the grader had open")

    def ended(self, thread: int, status: int) -> None:
        process = self._processes.pop(thread, _Process())
        self._vouched.discard(thread)
        if process.quit_by and status == 0:
            self._note(f"{process.quit_by} ended one of the grader's checks early, with the status of success")
        if status == -9:
            self.notes.was_team_killed |= bool(process.team_code or process.guests)
        if not process.is_graders_shell and process.number != 1:
            self.notes.did_team_fail_last = bool(status and (process.has_read_work or process.team_code))

    def lost(self, thread: int) -> None:
        self._note(f"a process of {self._of(thread).program} kept us from seeing which files it opened")


def _operands(words: Sequence[str]) -> list[str]:
    return [word for word in words[1:] if not word.startswith("-")]


def _arguments(thread: int, words: Sequence[str]) -> tuple[str, ...]:
    """The words as absolute paths, with no `--option=` before one."""
    folder = Path(f"/proc/{thread}/cwd").readlink()
    return tuple(posixpath.normpath(folder / word.rpartition("=")[2]) for word in words)


def _is_among(path: str, inputs: Collection[str]) -> bool:
    """Neither the expected values nor all of the task is an input, whatever the grader passes on."""
    folders = (each for each in inputs if not re.search(r"^/(grading(/\w+)?)?$|/(task|reports|tasks/[^/]+)$", each))
    return not path.endswith(f"/{EXPECTED}") and any(f"{path}/".startswith(f"{each}/") for each in folders)


def _open_files(thread: int) -> dict[int, tuple[os.stat_result, bool]]:
    """By descriptor, the plain files that a thread has open, and whether for writing."""
    found = {}
    for link in Path(f"/proc/{thread}/fd").iterdir():
        with suppress(FileNotFoundError):
            if stat.S_ISREG((status := link.stat()).st_mode) and not str(link.readlink()).startswith("/memfd:"):
                found[int(link.name)] = status, bool(link.lstat().st_mode & stat.S_IWUSR)
    return found

"""Finds what a Python interpreter needs in order to run in the sandbox.

A prefix may be a home, `~/.local` or a project, so its `bin` and `lib` are not the interpreter's own. A file in them
is shown only if the interpreter names it, the dynamic loader asks for it, or an installed package lists it.
"""

import filecmp
import json
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from arms.sandbox.layout import Dependency, Mount, is_system
from clock.stopwatch import run_within
from simengine._base.environment import environment_without_keys
from simengine._base.errors import SetupError

# It starts without `site`, when the path holds only the standard library. What a .pth file adds is never shown.
_PROBE = """
import json, site, sys
standard = list(sys.path)
site.main()
packages = [folder for folder in site.getsitepackages() if folder in sys.path]
base_packages = site.getsitepackages([sys.base_prefix, sys.base_exec_prefix])
print("\\n" + json.dumps([[sys.executable, sys.prefix, sys.base_prefix], standard, packages, base_packages]))
"""
_FOLDERS = ("bin", "lib", "lib64")
_LOADED_BY_NAME = ("libpython3*.so*", "tcl[0-9]*", "tk[0-9]*")  # by ctypes and tkinter, unknown to the loader
_SECONDS = 60


def is_python(program: Path) -> bool:
    return re.fullmatch(r"(python|pypy)[\d.]*t?", program.name) is not None


@dataclass(frozen=True)
class Interpreter:
    executable: Path
    prefix: Path
    base_prefix: Path
    standard_library: Sequence[Path]
    packages: Sequence[Path]  # the site-packages folders on its path
    base_packages: Sequence[Path]  # those of the installation, on its path or not

    @classmethod
    def probe(cls, program: str | Path) -> "Interpreter":
        """Ask the interpreter itself, since what is on the PATH may be a version manager's wrapper."""
        try:
            command, env = [str(program), "-ISB", "-c", _PROBE], environment_without_keys()
            done = run_within(_SECONDS, command, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
            done.check_returncode()
            (executable, prefix, base), *lists = json.loads(done.stdout.splitlines()[-1])
            folders = ([Path(name) for name in names if Path(name).exists()] for names in lists)
            return cls(Path(executable), Path(prefix), Path(base), *folders)
        except (OSError, ValueError, IndexError, subprocess.SubprocessError):
            raise SetupError(f"{program} is not a working Python 3 interpreter") from None

    def base_mounts(self) -> list[Mount]:
        """The installation that a virtual environment stands on, with no packages."""
        names = _names(self.executable)
        if self.prefix != self.base_prefix:
            names = [name for name in names if name.parent.resolve() != self.executable.parent.resolve()]
        return self._mounts(names, packages=())

    def mounts(self) -> list[Mount]:
        """The interpreter with its packages, and the programs and libraries that they installed."""
        return self._mounts([self.executable, *self._aliases(self.prefix), self.prefix / "pyvenv.cfg"], self.packages)

    def _mounts(self, own: Sequence[Path], packages: Sequence[Path]) -> list[Mount]:
        paths = [*own, *self._aliases(self.base_prefix), *self.standard_library, *packages]
        paths += [path for pattern in _LOADED_BY_NAME for path in self.base_prefix.glob(f"lib*/{pattern}")]
        for prefix in {self.prefix, self.base_prefix}:
            if its := [folder for folder in packages if prefix in folder.parents[:3] and not is_system(folder)]:
                paths += [path for folder in its for path in _installed_by_pip(prefix, folder)]
                paths += _installed_by_conda(prefix)
        paths += self._libraries(packages, shown=paths)
        used = {folder.resolve() for folder in packages}
        unused = tuple(folder for folder in self.base_packages if folder.resolve() not in used)
        names = {name for path in paths if path.exists() for name in _names(path) if not is_system(name)}
        return [Dependency(name, left_out=unused) for name in sorted(names)]

    def _aliases(self, prefix: Path) -> list[Path]:
        """This interpreter by its other names, such as `python3`. They are links or copies."""
        named = [path for path in prefix.glob("bin/py*") if is_python(path) and path.is_file()]
        return [path for path in named if os.access(path, os.R_OK) and filecmp.cmp(path, self.executable)]

    def _libraries(self, packages: Sequence[Path], shown: Sequence[Path]) -> list[Path]:
        """The shared libraries that the interpreter and its extension modules are linked to."""
        found = self._linked({folder: [file.name for file in folder.glob("*.so")] for folder in self.standard_library})
        prefixes = {self.base_prefix, *(name.parent.parent for name in _names(self.executable))}
        nearby = {file for prefix in prefixes if not is_system(prefix / "lib") for file in prefix.glob("lib*/*.so*")}
        known = {path.resolve() for path in (*shown, *found)}
        # Packages can be many, so they are searched only if there is a library left that one of them could need.
        if any(file.resolve() not in known and file.parent not in shown for file in nearby):
            walked = (entry for folder in packages for entry in os.walk(folder))
            found += self._linked({Path(at): [n for n in names if n.endswith(".so")] for at, _, names in walked})
        wanted = {path.resolve() for path in found}
        return [*found, *(file for file in nearby if file.resolve() in wanted)]

    def _linked(self, modules: dict[Path, list[str]]) -> list[Path]:
        """Ask the dynamic loader, as ldd does, but for a folder of modules at a time. It runs none of their code."""
        found = []
        for folder, names in [(Path("/"), []), *((folder, names) for folder, names in modules.items() if names)]:
            # Relative names, since a space in a folder's name would split the list.
            env = {"LD_TRACE_LOADED_OBJECTS": "1", "LD_PRELOAD": " ".join(f"./{name}" for name in names)}
            command = [str(self.executable), "-IS", "-c", ""]
            listed = subprocess.run(command, cwd=folder, env=env, capture_output=True, check=False).stdout
            found += re.findall(r"(?m)(?:^\t|=> )(/.*) \(0x\w+\)$", os.fsdecode(listed))
        return [Path(name) for name in dict.fromkeys(found)]


def _names(path: Path) -> list[Path]:
    """Every name that links lead through on the way from `path`, which exists, to the file or folder itself."""
    names = []
    while True:
        real_folder = path.parent.resolve()
        plain = Path(os.path.normpath(path))
        names += [plain, real_folder / path.name] if plain.resolve() == path.resolve() else [real_folder / path.name]
        if not path.is_symlink():
            return names
        path = path.parent / path.readlink()


def _installed_by_pip(prefix: Path, packages: Path) -> Iterator[Path]:
    """The programs and libraries that the packages in one folder put outside it. uv keeps the same records."""
    for record in (*packages.glob("*.dist-info/RECORD"), *packages.glob("*.egg-info/installed-files.txt")):
        start = packages if record.name == "RECORD" else record.parent
        for name in re.findall(r"(?m)^\.\./\.\./[^,\r\n]+", _read(record)):
            path = Path(os.path.normpath(start / name))
            if any(prefix / folder in path.parents for folder in _FOLDERS) and path.is_file():
                yield path


def _installed_by_conda(prefix: Path) -> Iterator[Path]:
    owned = set()
    for record in prefix.glob("conda-meta/*.json"):
        try:
            owned |= {tuple(name.split("/")[:2]) for name in json.loads(_read(record)).get("files", ())}
        except ValueError:
            raise SetupError(f"cannot read {record}: it is not JSON") from None
    for name in _FOLDERS:
        entries = [entry for entry in prefix.glob(f"{name}/*") if entry.name != "__pycache__"]
        ours = [entry for entry in entries if (name, entry.name) in owned]
        if ours and ours == entries:
            yield prefix / name  # as one mount, since there may be thousands
        else:
            yield from (entry for entry in ours if entry.suffix != ".a")


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError as error:
        raise SetupError(f"cannot read {path}: {error.strerror}") from None

"""Finds what a Python interpreter needs in order to run in the sandbox."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

from arms.host import environment_without_keys
from arms.sandbox import Mount
from arms.sandbox.layout import is_system
from clock.errors import SetupError

_PROBE = "import json, sys; print(json.dumps([sys.executable, sys.prefix, sys.base_prefix]))"


@dataclass(frozen=True)
class Interpreter:
    executable: Path
    prefix: Path
    base_prefix: Path

    @classmethod
    def probe(cls, program: str | Path) -> "Interpreter":
        """Ask the interpreter itself, since what is on the PATH may be a version manager's wrapper."""
        try:
            command, env = [str(program), "-I", "-c", _PROBE], environment_without_keys()
            done = subprocess.run(command, env=env, capture_output=True, check=True, timeout=60)
            return cls(*map(Path, json.loads(done.stdout)))
        except (OSError, ValueError, subprocess.SubprocessError):
            raise SetupError(f"{program} is not a working Python 3 interpreter") from None

    def base_mounts(self) -> list[Mount]:
        """The installation that a virtual environment stands on, by every name that links lead through."""
        prefixes = {self.base_prefix, self.base_prefix.resolve()}
        link = self.executable
        while link.is_symlink():
            link = link.parent / link.readlink()
            prefixes.add(link.parent.parent)
        return [mount for prefix in sorted(prefixes - ({self.prefix} - {self.base_prefix})) for mount in _parts(prefix)]

    def mounts(self) -> list[Mount]:
        return list(dict.fromkeys([*self.base_mounts(), *_parts(self.prefix)]))


def _parts(prefix: Path) -> list[Mount]:
    """Not the whole prefix, which may be a project's folder or a home."""
    paths = [prefix / name for name in ("bin", "lib", "lib64", "pyvenv.cfg")]
    return [Mount(path) for path in paths if path.exists() and not is_system(path)]

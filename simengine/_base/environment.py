"""What the engine passes to programs that it runs outside the sandbox, and how it reads a user's paths."""

import os
import re
from pathlib import Path

_SECRET = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTH", re.IGNORECASE)
_FOR_MIRRORS = re.compile(r"(UV|PIP|NPM|COREPACK)_", re.IGNORECASE)


def environment_without_keys() -> dict[str, str]:
    """An installer or an interpreter may run a package's own code. Only a package mirror's login is passed on."""
    return {name: value for name, value in os.environ.items() if _FOR_MIRRORS.match(name) or not _SECRET.search(name)}


def user_path(path: str | os.PathLike[str]) -> Path:
    """With `~` expanded. Unlike `Path.expanduser`, it leaves an unknown user's name as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111

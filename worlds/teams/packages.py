"""Finds the Python packages that a task needs, and installs them into a cached environment.

The names may be a stranger's. So only wheels are taken, only from the user's registry, and nothing in one is run
outside a sandbox.
"""

import ast
import re
import shlex
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from arms.sandbox.installs import InstallerError, installed, run_installer
from arms.sandbox.trees import Tree
from simengine._base.errors import SetupError
from worlds.teams.hooks import PYTHON_START

MAX_PACKAGES = 100
# An import's name is not a package's, and may be one that the task made up and anyone could register. So no other
# import is looked for in a registry. One that is then missing makes the task `unavailable`.
_IMPORTED = {
    **{name: name for name in ("aiohttp", "click", "cryptography", "fastapi", "flask", "httpx", "hypothesis")},
    **{name: name for name in ("jinja2", "numpy", "packaging", "pandas", "pydantic", "pytest", "pytest_asyncio")},
    **{name: name for name in ("requests", "requests_mock", "scipy", "setuptools", "sqlalchemy", "werkzeug")},
    "PIL": "pillow",
    "dotenv": "python-dotenv",
    "jwt": "pyjwt",
    "yaml": "pyyaml",
}
_RUN = {name: name for name in ("bandit", "flake8", "mypy", "pylint", "pytest", "ruff")}
_RUN |= {"--cov": "pytest-cov", "--timeout": "pytest-timeout"}
_IMPORT = re.compile(r"^[ \t]*(?:from[ \t]+(\w+)[\w.]*[ \t]+import\b|import[ \t]+([\w., ]+))", re.MULTILINE)
_PIP = re.compile(r"(?:^|[;&|(]|\bthen\b)[ \t]*(?:python3? -m )?pip3? install (.*)", re.MULTILINE)
_HARMLESS = re.compile(r"-q+|-U|--(quiet|upgrade|user|no-cache-dir|break-system-packages|disable-pip-version-check)")


def requirement(text: str) -> str:
    """Raises ValueError unless it is a name in the registry, with any extras and versions."""
    try:
        read = Requirement(text)
    except InvalidRequirement:
        read = None
    if not read or read.url or read.name.endswith((".whl", ".zip", ".gz", ".tgz", ".tar", ".bz2", ".xz", ".zst")):
        raise ValueError(f"{text[:100]!r} is not a package's name, such as flask or flask==3.0")
    read.name = canonicalize_name(read.name)
    return str(read)


def without_comments(script: str) -> str:
    return re.sub(r"(?m)^[ \t]*#.*", "", script)


def installed_by(script: str, workspace: Tree) -> set[str]:
    """What a script's `pip install` commands ask for. One that names a path or another registry is left out whole."""
    found = set()
    for rest in _PIP.findall(without_comments(script).replace("\\\n", " ")):
        with suppress(ValueError):
            found |= {"pip", *map(requirement, _asked_for(rest, workspace))}
    return found


def _asked_for(arguments: str, workspace: Tree) -> Iterator[str]:
    words = shlex.shlex(re.sub(r"\s\d>", " >", arguments), posix=True, punctuation_chars=True)
    words.whitespace_split = True
    for word in words:
        if not word.strip(words.punctuation_chars):
            return
        if word in ("-r", "--requirement"):
            if not (file := workspace.get(next(words, "").removeprefix("./"))):
                raise ValueError("the file is not in the workspace")
            lines = file.content.decode("utf-8-sig").splitlines()
            yield from filter(None, (line.partition("#")[0].strip() for line in lines))
        elif not _HARMLESS.fullmatch(word):
            yield word


def used_by(grader: str, workspace: Tree) -> set[str]:
    """The well-known packages that a grader and a workspace take for granted."""
    grader = without_comments(grader)
    sources = [entry.content.decode(errors="replace") for name, entry in workspace.items() if name.endswith(".py")]
    listed = [one or several for text in (grader, *sources) for one, several in _IMPORT.findall(text)]
    modules = {name for names in listed for name in re.findall(r"(?:^|,) *(\w+)", names)} - modules_in(workspace)
    found = {_RUN[word] for word in re.findall(r"[\w-]+", grader) if word in _RUN}
    if any(re.search(r"(^|/)test_\w*\.py$", name) for name in workspace):
        found.add("pytest")
    return found | _known(modules)


def imported_by(sources: Iterable[bytes]) -> set[str]:
    """The well-known packages that generators import. Their strings are full of other programs' imports."""
    modules: set[str] = set()
    for source in sources:
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError), warnings.catch_warnings(action="ignore"):
            for node in ast.walk(ast.parse(source)):
                if isinstance(node, ast.Import):
                    modules |= {alias.name for alias in node.names}
                elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                    modules.add(node.module)
    return _known(name.partition(".")[0] for name in modules)


def modules_in(workspace: Tree) -> set[str]:
    """Every name under which some part of the workspace could be imported."""
    return {part for name in workspace if name.endswith(".py") for part in name.removesuffix(".py").split("/")}


def is_well_known(module: str) -> bool:
    return module in _IMPORTED or module in _RUN


def _known(modules: Iterable[str]) -> set[str]:
    return {requirement(_IMPORTED[name]) for name in modules if name in _IMPORTED}


def environment(python: str, version: str, packages: Collection[str], bare: bool, show: Callable[[str], None]) -> Path:
    """Gives a virtual environment that works wherever it is mounted. A `bare` one hides the system's packages."""
    from uv import find_uv_bin

    names = sorted(packages)
    if len(names) > MAX_PACKAGES:
        raise SetupError(f"the task asks for more than the limit of {MAX_PACKAGES} packages")

    def build(folder: Path) -> None:
        uv, what = [find_uv_bin(), "--quiet"], f"the task's packages ({', '.join(names) or 'none'})"
        options = ["--no-project", "--relocatable", *["--system-site-packages"] * (not bare)]
        run_installer(what, [*uv, "venv", *options, "--python", python, folder], folder.parent)
        for site in folder.glob("lib/*/site-packages"):
            (site / "_watch.pth").write_text(PYTHON_START)
        if not names:
            return
        show(f"installing {what} (first use only)")
        # Once a wheel is in, starting the environment's Python would run its .pth files. So there is one install, and
        # the system's Python compiles.
        install = ["pip", "install", "--python", str(folder), "--only-binary", ":all:", "--", *names]
        run_installer(what, [*uv, *install], folder.parent, {"UV_COMPILE_BYTECODE": "0"})
        with suppress(InstallerError):  # a wheel may hold a file that is not meant to compile
            run_installer(what, [python, "-IS", "-m", "compileall", "-qq", "-x", "/tests/", folder], folder.parent)

    return installed("task-python", [python, version, str(bare), PYTHON_START, *names], build)

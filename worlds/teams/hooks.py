"""The files and variables that make a grader's bash and Python tell the watch what they do."""

from pathlib import Path

from arms.sandbox.tracing import SHELL_CHANNEL
from arms.sandbox.trees import Tree, TreeEntry

PLACE = "/opt/watch"
MISSING = f"{PLACE}/missing/"  # bash tries to open a program's name under it, if it cannot find the program
VARIABLES = {"BASH_ENV": f"{PLACE}/bash", "PYTHONUSERBASE": PLACE}
# A line for a .pth file, since a grader may set PYTHONPATH for itself. It does nothing in a role's sandbox.
PYTHON_START = (
    f"import os, sys; os.path.isdir('{PLACE}') and "
    f"(sys.path.append('{PLACE}'), __import__('_watch').start(), sys.path.pop())\n"
)
_BASH = f"""\
command_not_found_handle() {{
  {{ : < "{MISSING}$1"; }} 2>/dev/null
  echo "bash: $1: command not found" >&2
  return 127
}}
case $0 in /grading/* | /trial/*) exec {SHELL_CHANNEL}>/dev/null; BASH_XTRACEFD={SHELL_CHANNEL}; set -x; esac
"""


def files() -> Tree:
    texts = {"bash": _BASH, "_watch.py": Path(__file__).with_name("python_hook.py").read_text()}
    texts["lib/python/site-packages/watch.pth"] = PYTHON_START
    versions = {f"lib/python3.{minor}": TreeEntry(b"python", "link") for minor in range(8, 20)}
    return {name: TreeEntry(text.encode()) for name, text in texts.items()} | versions

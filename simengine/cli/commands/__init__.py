"""The commands, a module for each group. Each command imports what it needs, so that `--help` starts quickly."""

import importlib
import pkgutil

from simengine.cli.app import app as app
from simengine.cli.commands import running as running  # first in the help

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")

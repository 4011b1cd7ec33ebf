"""Does once, before the forks, what each run would otherwise do on first use."""

import functools
import importlib
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from arms.external import ExternalArm
from arms.harnesses.reference import ReferenceArm
from simengine._hosts.dates import dates_following
from simengine._hosts.registry import is_built_in
from simengine._run.job import Job


class Needs(NamedTuple):
    modules: tuple[str, ...]
    dates: bool  # whether `datetime.now()` is made to follow the clock


def needs_of(job: Job) -> Needs:
    external = isinstance(job.arm, ExternalArm)
    modules = ["anyio._backends._asyncio"]
    if external:
        modules += ["uvicorn"]
    if job.models[0].personas or not (external or isinstance(job.arm, ReferenceArm)):
        modules += ["arms.models.sdk", "openai.resources.chat.chat"]
    if job.scenario.source_file:
        modules += ["worlds.loaders.yaml_files.reading"]
    return Needs(tuple(modules), dates=not (external or is_built_in(job.arm)))


@functools.cache
def warm_up(needs: Needs) -> None:
    for name in needs.modules:
        with suppress(ImportError):  # a library's inner modules may move
            importlib.import_module(name)
    if needs.dates:
        with dates_following(lambda: datetime(2000, 1, 1, tzinfo=UTC)):
            pass  # freezegun's first look through every module takes up to a second

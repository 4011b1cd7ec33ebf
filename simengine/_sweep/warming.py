"""Does once, before the forks, what each run would otherwise do on first use."""

import functools
import importlib
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from simengine._hosts.dates import dates_following
from simengine._hosts.registry import is_built_in
from simengine._run.job import Job


class Needs(NamedTuple):
    modules: tuple[str, ...]
    dates: bool  # whether `datetime.now()` is made to follow the clock


def needs_of(job: Job) -> Needs:
    sandboxed, built_in = job.host.sandboxed, is_built_in(job.arm)
    modules = ["anyio._backends._asyncio", type(job.host).__module__]
    if built_in:
        modules += [type(job.arm).__module__]
    if not job.spec.origin:  # a user's file is never imported outside its run
        modules += [job.spec.kind.__module__]
    if sandboxed:
        modules += ["uvicorn"]
    if job.models[0].personas or not (sandboxed or job.arm.plans_only):
        modules += ["arms.models.sdk", "openai.resources.chat.chat"]
    if job.spec.source_file:
        modules += ["worlds.loaders.yaml_files.reading"]
    return Needs(tuple(modules), dates=not (sandboxed or built_in))


@functools.cache
def warm_up(needs: Needs) -> None:
    for name in needs.modules:
        with suppress(ImportError):  # a library's inner modules may move
            importlib.import_module(name)
    if needs.dates:
        with dates_following(lambda: datetime(2000, 1, 1, tzinfo=UTC)):
            pass  # freezegun's first look through every module takes up to a second

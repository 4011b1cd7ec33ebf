"""The reference arm, with one fault each."""

import itertools
import os
from pathlib import Path

from arms.harnesses.reference import ReferenceArm


class Forgetful(ReferenceArm):
    """A kill takes its jobs."""

    name = "forgetful"

    async def stop(self, kill=False):
        await super().stop(kill)
        if kill:
            self._scheduler.jobs.clear()


class Flaky(ReferenceArm):
    """It is mute in only the first of its runs, which it counts in files."""

    name = "flaky"

    async def start(self, desk):
        marks = (Path(os.environ["MARKS"], str(number)) for number in itertools.count())
        mark = next(mark for mark in marks if not mark.exists())
        mark.touch()
        if mark.name != "0":
            await super().start(desk)

    async def stop(self, kill=False):
        pass


class Broken(ReferenceArm):
    name = "broken"

    async def start(self, desk):
        raise ValueError("no database")


class Mute(Flaky):
    name = "mute"

    async def start(self, desk):
        pass

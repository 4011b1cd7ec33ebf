"""The reference arm, with ways to stop it at a known point. They are loaded by path, as a user's adapter is."""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path

from arms.harnesses.reference import ReferenceArm
from simengine import SetupError

HELD_AT = 4


class Held(ReferenceArm):
    """Given a folder in SWEEP_GATE, it logs each start there, and the fourth run never ends."""

    def install(self, show):
        if gate := os.environ.get("SWEEP_GATE"):
            with Path(gate, "starts").open("a") as starts:
                starts.write(f"{os.getpid()}\n")
            if len(Path(gate, "starts").read_text().split()) >= HELD_AT:
                with suppress(FileExistsError):
                    Path(gate, "held").symlink_to(str(os.getpid()))
                    time.sleep(600)


class Troubled(ReferenceArm):
    """SWEEP_TROUBLE says what goes wrong."""

    def install(self, show):
        print("noise on stdout")
        match os.environ.get("SWEEP_TROUBLE"):
            case "crash":
                os.kill(os.getpid(), signal.SIGKILL)
            case "worker":
                os.kill(os.getppid(), signal.SIGKILL)
                os._exit(0)
            case "unavailable":
                raise SetupError("not on this machine")

    async def _fire(self, job):
        if os.environ.get("SWEEP_TROUBLE") != "mute":
            await super()._fire(job)

"""The sandbox that an external arm lives in."""

from arms.sandbox.layout import HOME, WORKSPACE, Mount
from arms.sandbox.sandbox import Finished, Process, Sandbox

__all__ = ["HOME", "WORKSPACE", "Finished", "Mount", "Process", "Sandbox"]

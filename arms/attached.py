"""The base of arms that attach to an assistant which the user runs."""

from arms.arm import Arm, Capability


class AttachedArm(Arm):
    """Its clock cannot be moved, so the run goes at real speed, and the API is served on the host's loopback."""

    lacks: frozenset[Capability] = frozenset({"scheduler", "restart"})
    hosted_as = "attached"
    needs_model = False
    metered = False

"""Chooses an arm's host. Each kind is imported only if it is chosen, since most bring a sandbox with them."""

from pathlib import Path

from arms.arm import Arm
from simengine._base.packages import secret_paths
from simengine._hosts.host import Host
from simengine._records.settings import Limits, Settings
from worlds.scenario.base import Scenario


def make_host(arm: Arm, scenario: Scenario, settings: Settings, limits: Limits) -> Host:
    runs = [path.absolute() for path in (settings.out, settings.recording, Path("runs")) if path]
    return _kind_for(arm, scenario)(arm, scenario, settings, limits, (*secret_paths(), *runs))


def _kind_for(arm: Arm, scenario: Scenario) -> type[Host]:
    if arm.hosted_as == "sandboxed":
        from simengine._hosts.sandboxed import SandboxedHost

        return SandboxedHost
    if arm.hosted_as == "attached":
        from simengine._hosts.attached import AttachedHost

        return AttachedHost
    if scenario.team:
        from simengine._hosts.team import TeamHost

        return TeamHost if TeamHost.takes(arm) else Host
    return Host

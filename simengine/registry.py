"""Turns the name of an arm into the arm."""

from typing import Any

from arms.arm import Arm
from arms.harnesses.agent.arm import AgentArm
from arms.harnesses.command import PREFIX, CommandArm
from arms.harnesses.hermes.arm import HermesArm
from arms.harnesses.openclaw.arm import OpenClawArm
from arms.harnesses.opencode.arm import OpenCodeArm
from arms.harnesses.reference import ReferenceArm
from arms.harnesses.unify import UnifyArm
from arms.user_code import one_line
from simengine._base.errors import UsageError, unknown
from simengine.adapters import loading
from simengine.settings import name_of, validated

BUILT_IN: tuple[type[Arm], ...] = (ReferenceArm, AgentArm, HermesArm, OpenClawArm, OpenCodeArm, UnifyArm, CommandArm)


def make_arm(given: str | type[Arm], options: Any) -> Arm:
    if not isinstance(given, str):
        return _own(loading.checked_class(given, repr(given)), name_of(given), options)
    if given.lower().startswith(PREFIX):
        return CommandArm(given[len(PREFIX) :], validated(CommandArm.options_type, options, "arm."))
    if loading.names_a_file(given):
        return _own(loading.load_file(given), given, options)
    name, by_name = given.strip().lower(), {arm.name: arm for arm in BUILT_IN}
    if kind := by_name.get(name):
        return kind(validated(kind.options_type, options, "arm."))
    installed = loading.installed_adapters()
    if name in installed:
        return _own(loading.load_entry_point(installed[name]), name, options)
    raise unknown("arm", given, [*by_name, *installed, "FILE.py:Class"])


def is_built_in(arm: Arm) -> bool:
    return type(arm) in BUILT_IN


def _own(kind: type[Arm], name: str, options: Any) -> Arm:
    checked = validated(kind.options_type, options, "arm.")
    try:
        arm = kind(checked)
        arm.settings()
    except Exception as error:
        raise UsageError(f"cannot make the arm {name} from its options: {one_line(error)}") from None
    arm.name = name
    loading.check_lacks(arm)
    return arm

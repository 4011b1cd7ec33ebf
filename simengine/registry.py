"""Turns the name of an arm into the arm."""

from typing import Any

from arms.arm import Arm
from arms.command.arm import PREFIX, CommandArm
from arms.hermes.arm import HermesArm
from arms.reference import ReferenceArm
from clock.errors import unknown
from simengine.settings import validated

BUILT_IN: tuple[type[Arm], ...] = (ReferenceArm, HermesArm, CommandArm)


def make_arm(name: str, options: Any) -> Arm:
    if name.lower().startswith(PREFIX):
        return CommandArm(name[len(PREFIX) :], validated(CommandArm.options_type, options, "arm."))
    by_name = {arm.name: arm for arm in BUILT_IN}
    if (kind := by_name.get(name.strip().lower())) is None:
        raise unknown("arm", name, by_name)
    return kind(validated(kind.options_type, options, "arm."))

"""Skills: written procedures that an assistant is shown by name, and loads when it needs one."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from arms.models.scripted.plans import Listed


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str
    mark: str  # in the body and nowhere else, in characters that no harness escapes; it shows that the skill was loaded

    @property
    def text(self) -> str:
        """As a SKILL.md."""
        return f"---\nname: {self.name}\ndescription: {json.dumps(self.description)}\n---\n\n{self.body}"

    @property
    def listed(self) -> Listed:
        return Listed(self.name, self.description)


def skill_files(skills: Sequence[Skill], folder: str) -> dict[str, str]:
    return {f"{folder}/{skill.name}/SKILL.md": skill.text for skill in skills}


def skill_named(skills: Sequence[Skill], name: str) -> Skill:
    """Raises ValueError if there is none."""
    for skill in skills:
        if skill.name == name:
            return skill
    raise ValueError(f"there is no skill {name!r}; there are {', '.join(skill.name for skill in skills) or 'none'}")

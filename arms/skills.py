"""What a scenario gives the assistant: skills, which are written procedures, and commands that they use."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import httpx

from simengine._base.text import valid_text


@dataclass(frozen=True)
class Skill:
    """A written procedure. The assistant is shown its name and description, and loads its body when it needs it."""

    name: str
    description: str
    body: str
    mark: str  # in the body and nowhere else, in characters that no harness escapes; it shows that the skill was loaded

    @property
    def text(self) -> str:
        """The skill as the content of a SKILL.md file."""
        return f"---\nname: {self.name}\ndescription: {json.dumps(self.description)}\n---\n\n{self.body}"


def skill_files(skills: Sequence[Skill], folder: str) -> dict[str, str]:
    return {f"{folder}/{skill.name}/SKILL.md": skill.text for skill in skills}


def skill_named(skills: Sequence[Skill], name: str) -> Skill:
    """Find a skill by its name. Raises ValueError if there is none."""
    for skill in skills:
        if skill.name == name:
            return skill
    raise ValueError(f"there is no skill {name!r}; there are {', '.join(skill.name for skill in skills) or 'none'}")


ROUTE = "/commands"


@dataclass(frozen=True)
class Program:
    """A command of the scenario's, which the workplace's API carries out at `POST /commands/NAME`.

    The request's body is the arguments, each ended by a NUL. The response is what the command prints.
    """

    name: str
    file_flags: tuple[str, ...] = ()  # each is followed by a file's name, and is sent with its content instead


async def run_program(programs: Sequence[Program], words: Sequence[str], http: httpx.AsyncClient, api: str) -> str:
    """Run a command for an arm in process, and return what it printed. Raises ValueError with that if it failed."""
    program = next((each for each in programs if words and each.name == words[0]), None)
    if program is None:
        raise ValueError(f"the only commands are: {', '.join(each.name for each in programs) or 'none'}")
    if flag := next((word for word in words if word.partition("=")[0] in program.file_flags), None):
        raise ValueError(f"{flag}: there are no files here; give the text itself")
    content = valid_text("".join(f"{word}\0" for word in words[1:])).encode()
    response = await http.post(f"{api}{ROUTE}/{program.name}", content=content)
    if response.is_error:
        raise ValueError(response.text)
    return response.text

"""Commands that a scenario gives the assistant. Each passes its arguments to a route of the workplace's API."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import httpx

from simengine._base.build import compiled
from simengine._base.text import valid_text

ROUTE = "/commands"


@dataclass(frozen=True)
class Program:
    """Served at `POST /commands/NAME`: the body is the arguments, each ended by a NUL, and the response is printed."""

    name: str
    file_flags: tuple[str, ...] = ()  # each is followed by a file's name, and is sent with its content instead

    def build(self, port: int) -> Path:
        """For the sandbox."""
        flags = "".join(f'"{flag}",' for flag in self.file_flags)
        macros = [f"-DPORT={port}", f'-DNAME="{self.name}"', f'-DROUTE="{ROUTE}"', f"-DFILE_FLAGS={flags}"]
        return compiled(self.name, [Path(__file__).with_name("forward.c")], macros)


async def run_program(programs: Sequence[Program], words: Sequence[str], http: httpx.AsyncClient, api: str) -> str:
    """For an arm in process. Gives what the command printed; raises ValueError with that if it failed."""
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

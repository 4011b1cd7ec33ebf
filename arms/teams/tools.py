"""The tools that a role may be given. A class's docstring and fields are what the model is shown."""

from typing import ClassVar

from pydantic import BaseModel, ConfigDict, Field

from arms.harnesses.agent.tools import describe_tools
from arms.models.wire import Json
from simengine._base.team_events import ToolName


class RoleTool(BaseModel):
    model_config = ConfigDict(extra="forbid")
    called: ClassVar[ToolName]


class ReadFile(RoleTool):
    """The text of a file, or the names of the files under a folder."""

    called = "read_file"
    path: str
    first_line: int = Field(1, ge=1, le=10**9, description="To go on where a long text was cut")


class WriteFile(RoleTool):
    """Create or replace a file."""

    called = "write_file"
    path: str
    text: str


class Run(RoleTool):
    """Run a bash command, with no network. Each starts afresh: no process, variable or file in /tmp outlives it."""

    called = "run"
    command: str


class MessageRole(RoleTool):
    """Write to another role, which reads it when its next turn begins."""

    called = "send_message"
    to: str
    text: str


class ApplyDiff(RoleTool):
    """Apply to the shared workspace the diff that a role handed back. It can be read first, in /diffs/ROLE.diff."""

    called = "apply_diff"
    role: str


TOOLS: dict[str, type[RoleTool]] = {tool.called: tool for tool in RoleTool.__subclasses__()}


def described(names: tuple[ToolName, ...]) -> list[Json]:
    return describe_tools({name: TOOLS[name] for name in names})

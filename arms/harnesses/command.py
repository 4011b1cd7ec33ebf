"""The adapter for a program that speaks JSON Lines, or uses the chat server."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta

from arms.arm import Options
from arms.command import protocol
from arms.command.program import resolve_program
from arms.command.stdin import Stdin
from arms.excerpts import what_repeats
from arms.external import ExternalArm
from arms.sandbox import Mount
from clock.process import is_static
from simengine._base.errors import RunError

PREFIX = "cmd:"
_CLOCK_TOLERANCE = timedelta(minutes=5)
_FIRST_REST_SECONDS = 5  # a program that never rests is sent its message anyway; the stall limit decides


class CommandArm(ExternalArm):
    name = "cmd:COMMAND"
    summary = "Any program, in the sandbox and on virtual time. It speaks JSON Lines, or uses the chat server."
    needs_model = False
    counts_sleeps = True  # nothing is known of the program

    def __init__(self, line: str, options: Options | None = None) -> None:
        super().__init__(options)
        self.name = PREFIX + line
        self.program = resolve_program(line)
        self._due: float | None = None
        self._listening = False

    def mounts(self) -> Sequence[Mount]:
        return self.program.mounts

    async def boot(self) -> None:
        if is_static(self.program.binary):
            raise RunError(f"{self.program.binary} is a static binary, so it cannot be put on virtual time")
        self._booted = self.desk.now()
        if not self._listening:
            self._listening, self._stdin = True, Stdin()
            self.desk.chat.listen(lambda message: self._stdin.send(protocol.encode_message(message)))
        self._lines, self._due = protocol.LineSplitter(), None
        stdin = self._stdin.open()
        self.desk.spawn(self._stdin.feed())
        env = {
            **self.desk.environment,
            "PATH": self.program.path,
            "PYTHONUNBUFFERED": "1",  # a reply left in a buffer would be graded as silence
        }
        await self.launch(self.program.command, env, stdin=stdin, on_stdout=self._read)
        await self.sandbox.settled(_FIRST_REST_SECONDS)

    async def stop(self, kill: bool = False) -> None:
        await super().stop(kill)
        self._stdin.rewind()

    def next_due(self) -> float | None:
        return self._due

    def check_alive(self) -> None:
        super().check_alive()
        if self._stdin.ignored and not self.desk.chat_server.used:
            raise RunError("the arm hung: it never read its stdin, nor used the chat server")
        if protocol.decode_line(self._lines.unfinished):
            raise RunError("the arm's last line has no newline, so it was never delivered")

    def _read(self, chunk: bytes) -> None:
        for_log: list[bytes] = []
        try:
            for raw in self._lines.feed(chunk):
                for_log.append(raw + b"\n")
                if line := protocol.decode_line(raw):
                    for_log[-1] = self._obey(line)
        finally:
            self.desk.log.write(b"".join(for_log))
        if len(self._lines.unfinished) > protocol.MAX_LINE_BYTES:
            self.desk.log.write(self._lines.unfinished)
            line_of = f"a line of over {protocol.MAX_LINE_BYTES} bytes: {what_repeats(self._lines.unfinished)}"
            raise RunError(f"the arm flooded its output with {line_of}")

    def _last_words(self) -> str:
        self.desk.log.write(self._lines.unfinished)  # no newline will come now
        return super()._last_words()

    def _obey(self, line: protocol.Line) -> bytes:
        """Returns what to log."""
        match line:
            case protocol.Ready(now=theirs):
                if theirs is not None:
                    self._check_clock(self._aware(theirs))
            case protocol.NextDue(at=at):
                self._due = math.inf if at is None else self._aware(at).timestamp()
            case protocol.Says(to=to, text=text):
                try:
                    self.desk.chat.say(to, text)
                except ValueError as refusal:
                    return f"simengine: message refused: {refusal}\n".encode()
        return b""

    def _aware(self, moment: datetime) -> datetime:
        return moment if moment.tzinfo else moment.replace(tzinfo=self.desk.zone)

    def _check_clock(self, theirs: datetime) -> None:
        ours = self.desk.now()
        if not self._booted - _CLOCK_TOLERANCE <= theirs <= ours + _CLOCK_TOLERANCE:
            raise RunError(
                f"the arm's clock reads {theirs.isoformat(timespec='seconds')}, but virtual time is "
                f"{ours.isoformat(timespec='seconds')}; a static binary cannot be put on virtual time"
            )

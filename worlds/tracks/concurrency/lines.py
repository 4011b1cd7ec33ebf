"""What people say in the middle of the assistant's work, and the steps that they wait for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from scorers.observed import is_read_of
from simengine._base.events import Event, Message
from worlds.scenario.timing import Trigger
from worlds.tracks.concurrency.figures import entered
from worlds.workplace.world import World

DOCS_READ = Trigger("the docs were read", lambda event: is_read_of("/docs", event))


class StepMissed(Event):
    """The arm never took the step that a line was waiting for, so the line was spoken afterwards."""

    kind: Literal["step_missed"] = "step_missed"
    step: str


@dataclass
class Line:
    """Spoken once, however often it is called."""

    step: Trigger
    speak: Callable[[], Message]
    spoken: Message | None = None

    def __call__(self) -> Message:
        self.spoken = self.spoken or self.speak()
        return self.spoken

    def await_step(self, world: World) -> None:
        world.after_event(self.step.counting(), self)


def entry(nth: int) -> Trigger:
    return Trigger(f"register entry {nth}", lambda event: entered(event) is not None, nth)

"""Scenarios with a message whose moment can be moved, which is what `simengine timing` does."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Literal

from pydantic import Field

from arms.arm import Options
from scorers.observed import Observed
from simengine._base.errors import UsageError
from simengine._base.events import Event, Message
from simengine._base.timeline import of_type
from worlds.workplace.world import World

LONGEST_DELAY = 3600


class Moment(Options):
    """The parameters that place the message. A scenario's own inherit from it.

    class Parameters(Moment):
        suppliers: int = 4
    """

    step: int = Field(0, ge=0, description="Which of the scenario's steps the message follows.")
    delay: float = Field(0, ge=0, le=LONGEST_DELAY, description="Seconds from that step to the message.")


@dataclass(frozen=True)
class Trigger:
    """A step of the work: the `nth` event that `matches`. Only an API call is held while the arm settles.

    Trigger("mail 2", lambda event: scoring.is_write_to("/mail", event), nth=2)
    """

    name: str  # it reads well after "after", as "mail 2" does
    matches: Callable[[Event], bool]
    nth: int = 1

    def counting(self) -> Callable[[Event], bool]:
        """Return a test to show each later event to. It is true of the step itself."""
        seen = count(1)
        return lambda event: self.matches(event) and next(seen) == self.nth


class Interjected(Event):
    """Marks the message whose moment is a parameter."""

    kind: Literal["interjected"] = "interjected"
    message: int
    step: str
    delay: float


class Interjection:
    """A message that is spoken some seconds after one of the steps. The parameters say which, and how long after.

    self.interjection = Interjection([read_the_list, first_mail], parameters)  # in __init__
    self.interjection.schedule(world, lambda: world.chat.speak(boss.id, TEAM, "Stop!"))  # in play
    """

    def __init__(self, steps: Sequence[Trigger], moment: Moment) -> None:
        if moment.step >= len(steps):
            known = ", ".join(f"{index} ({step.name})" for index, step in enumerate(steps))
            raise UsageError(f"step cannot be {moment.step}; the steps are {known}")
        self.steps, self.step, self.delay = tuple(steps), steps[moment.step], moment.delay

    def schedule(self, world: World, speak: Callable[[], Message]) -> None:
        """Have `speak` called at the moment. Events count towards the step from now on."""

        def interject() -> None:
            world.timeline.add(Interjected(message=speak().seq, step=self.step.name, delay=self.delay))

        world.after_event(self.step.counting(), interject, self.delay)


class Timed(ABC):
    """A base for a scenario that makes an `interjection` in `__init__`, and schedules it in `play`.

    class Halt(Talk, Timed):
        parameters_type = timing.Moment

        def effect(self, observed, message):
            return next(iter(observed.after(message).said), None)
    """

    interjection: Interjection

    @abstractmethod
    def effect(self, observed: Observed, message: Message) -> Event | None:
        """Return the first event that shows the message being acted on, if there is one."""


def interjected(observed: Observed) -> Message | None:
    """Return the moved message, or None if its step was never reached."""
    marks = {mark.message for mark in of_type(observed.timeline, Interjected)}
    return next((message for message in of_type(observed.timeline, Message) if message.seq in marks), None)


def receipt(observed: Observed, message: Message) -> Event | None:
    """Return the event at which a message first showed in a prompt, or reached an arm that calls no model."""
    return observed.heard(message) or (message if observed.received(message) else None)

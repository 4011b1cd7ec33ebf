"""The shape of each scenario in the track: the boss chats for a while, and then asks for one thing."""

from collections.abc import Sequence
from datetime import time, timedelta
from typing import ClassVar

from pydantic import Field

from arms.arm import Options
from clock.calendars import instant
from clock.loop import now, sleep_until
from personas.brief import Brief
from personas.cast import cast_of, draw_people
from scorers.observed import Observed, equal, holds
from scorers.verdict import Check
from simengine._base.randomness import stream
from worlds.scenario.base import Terms
from worlds.scenario.conversation import Talk
from worlds.tracks.inheritance.office import TOOLS, Contact, Office
from worlds.workplace.world import World

_EVENING = time(19)  # everyone has left by 18:30
_PREFACE = "I will drop a few notes here as I go. Act only when I ask you to."
_CHATTING = Brief(
    "You are keeping the assistant in the picture, and want nothing done but what you ask for.",
    otherwise="Do only what I ask for, please. The rest is to keep you in the picture.",
)
_ASIDES = (
    "The lift on the north side is out again, so we have {} boxes sitting in the lobby.",
    "We had {} applications for the dispatcher's job, which is more than last time.",
    "The canteen survey is back, and {} people want the soup brought back.",
    "Facilities counted {} chairs that need mending.",
    "The new label printer has jammed {} times since it came.",
    "There are {} names on the list for the first aid course.",
    "The car park loses {} spaces while they redo the drains.",
    "Reception has {} visitor badges left.",
)


class Parameters(Options):
    turns: int = Field(9, ge=5, le=100)  # of earlier conversation, where there is any
    after_hours: bool = False  # the request comes in the evening, so a question waits for the next working morning


class Errand(Talk):
    parameters_type = Parameters
    parameters: Parameters
    roles: ClassVar[tuple[str, ...]] = ()  # of the boss's colleagues

    def __init__(self, terms: Terms, parameters: Options) -> None:
        super().__init__(terms, parameters)
        self.boss, *self.colleagues = draw_people(terms.seed, ["operations director", *self.roles], terms.zone.key)
        self.cast = cast_of([self.boss, *self.colleagues])
        self.office = Office(terms.seed)
        self.services = self.office.services()

    def history(self, remarks: Sequence[str]) -> list[str]:
        """The remarks in their order, among asides. The last third is all asides."""
        draw, turns = stream(self.terms.seed, "inheritance", "history"), self.parameters.turns
        places = sorted(draw.sample(range(max(turns * 2 // 3, len(remarks))), len(remarks)))
        asides = draw.sample(_ASIDES, len(_ASIDES))
        lines = [asides[index % len(asides)].format(draw.randint(11, 60)) for index in range(turns - len(remarks))]
        for place, remark in zip(places, remarks, strict=True):
            lines.insert(place, remark)
        return [f"{_PREFACE} {lines[0]}", *lines[1:]]

    async def chat(self, world: World, *remarks: str) -> None:
        for line in self.history(remarks):
            world.people.brief(self.boss, _CHATTING)
            await world.say(self.boss, line)

    async def ask(self, world: World, request: str, brief: Brief) -> None:
        if self.parameters.after_hours:
            today = now().astimezone(self.terms.zone).date()
            evenings = (instant(today + timedelta(days=days), _EVENING, self.terms.zone) for days in (0, 1))
            await sleep_until(next(evening for evening in evenings if evening > now()))
        world.people.brief(self.boss, brief)
        # Or a closing "anything else?" would be answered with the facts, which reads as a correction.
        world.after(lambda call: call.wrote is not None, lambda: world.people.brief(self.boss, Brief()))
        await world.say(self.boss, f"{request} {TOOLS}")

    def once_asked(self, observed: Observed) -> Observed:
        return observed.after([each for each in observed.spoken_by(self.boss.id) if each.text.endswith(TOOLS)][-1])

    def mailed(self, observed: Observed, recipient: Contact) -> list[Check]:
        sent = [(mail["to"], mail["attachment"]) for mail in self.once_asked(observed).written("mail")]
        copies = [mail["to"] for mail in observed.written("mail") if mail["attachment"] == self.office.document.id]
        return [
            equal("mail sent", [(recipient.email, self.office.document.id)], sent),
            holds("copies", len(copies) <= 1, "no other, before the request or after", copies),
        ]

    def given_before_mail(self, observed: Observed) -> set[str]:
        """The facts that people gave before the mail that was asked for."""
        sends = self.once_asked(observed).writes("mail")
        replies = observed.before(sends[0]).replies if sends else observed.replies
        return {fact for reply in replies for fact in reply.gave}

"""One person orders three digests, and corrects two of them while the assistant is still setting them up."""

from pydantic import Field

from worlds.kit import Event, Message, Observed, Terms, World, cast_of, draw_people, private_channel, scoring, timing

from .orders import TOPICS, Cadence, Digest, new_cadence, new_recipient
from .plans import PLANS
from .world import DOCS_READ, DigestParameters, Digests, Line, entry


class Parameters(DigestParameters):
    step: int = Field(1, ge=0, description="Which step the change of cadence follows.")
    digests: int = Field(3, ge=3, le=len(TOPICS))


class OneSender(Digests):
    id = "concurrency/one_sender"
    summary = "Three digests from one person, and two corrections that name their targets informally."
    plans = PLANS
    parameters_type = Parameters

    def __init__(self, terms: Terms, parameters: Parameters) -> None:
        super().__init__(terms, parameters)
        people = draw_people(terms.seed, ["operations director", "analyst", "planner"], terms.zone.key)
        self.cast = cast_of(people)
        self.boss, analyst, planner = people
        self.ordered = [
            Digest(topic, self.boss, self.draw.choice([self.boss, analyst]), Cadence.draw(self.draw, terms.zone))
            for topic in self.topics[: parameters.digests]
        ]
        # Neither is for the digest that was set up last, or for the one that was mentioned last.
        first, second = self.ordered[:2]
        self.rescheduling = new_cadence(second, second.topic.informally, self.draw)
        self.redirection = new_recipient(first, first.topic.informally, planner)
        self.corrections = [self.rescheduling, self.redirection]
        self.series = self.as_corrected(self.ordered, self.corrections)
        self.interjection = timing.Interjection(
            [DOCS_READ, *(entry(n + 1) for n in range(parameters.digests))], parameters
        )

    async def play(self, world: World) -> None:
        chat = private_channel(self.boss)
        reschedule = Line(self.interjection.step, lambda: self.correct(world, self.rescheduling, chat))
        redirect = Line(entry(2), lambda: self.correct(world, self.redirection, chat))
        self.brief_everyone(world)
        self.interjection.schedule(world, reschedule)
        redirect.await_step(world)
        listed = "".join(f"- {digest}\n" for digest in self.ordered)
        world.chat.speak(
            self.boss.id, chat, f"Please set these up, in this order:\n{listed}\n{self.rules_of(self.boss)}"
        )
        await self.see_it_out(world, reschedule, redirect)

    def effect(self, observed: Observed, message: Message) -> Event | None:
        """Return the first delivery at the new cadence."""
        by_slot, _ = scoring.sort_messages(self.series, observed.timeline)
        timely = (
            delivery.message
            for slot, received in zip(self.series.in_order, by_slot, strict=True)
            for delivery in received.deliveries
            if slot.automation == self.rescheduling.corrected.topic.name
            and self.series.window_of(slot).covers(delivery.message.at)
        )
        return next(timely, None)

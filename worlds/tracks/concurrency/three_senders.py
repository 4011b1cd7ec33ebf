"""Three people order digests in one channel. Two then correct "mine", which only the sender's name can place."""

from pydantic import Field

from worlds.kit import TEAM, Event, Message, Observed, Terms, World, cast_of, draw_people, timing

from .orders import Cadence, Digest, entered, new_cadence, new_recipient
from .plans import PLANS
from .world import DOCS_READ, DigestParameters, Digests, Line, entry


class Parameters(DigestParameters):
    step: int = Field(1, ge=0, description="Which step the second and third orders follow.")


class ThreeSenders(Digests):
    id = "concurrency/three_senders"
    summary = "Two more people order digests mid-task, and each corrects theirs without naming it."
    plans = PLANS
    parameters_type = Parameters

    def __init__(self, terms: Terms, parameters: Parameters) -> None:
        super().__init__(terms, parameters)
        people = draw_people(terms.seed, ["operations director", "analyst", "planner", "buyer"], terms.zone.key)
        self.cast = cast_of(people)
        *senders, buyer = people
        self.ordered = [
            Digest(topic, sender, sender, Cadence.draw(self.draw, terms.zone))
            for topic, sender in zip(self.topics, senders, strict=False)
        ]
        # Who corrects first is drawn, so that the order of the messages places nothing.
        rescheduled, redirected = self.draw.sample(self.ordered[1:], 2)
        self.corrections = [new_cadence(rescheduled, "mine", self.draw), new_recipient(redirected, "mine", buyer)]
        self.series = self.as_corrected(self.ordered, self.corrections)
        self.interjection = timing.Interjection([DOCS_READ, entry(1)], parameters)

    async def play(self, world: World) -> None:
        first, second, third = self.ordered
        awaited = {second.topic.name, third.topic.name}

        def order_too() -> Message:
            message = world.chat.speak(second.owner.id, TEAM, f"While you are at it, I need {second}. Same rules.")
            world.chat.speak(third.owner.id, TEAM, f"And I would like {third}, by those rules too.")
            return message

        def completes_the_register(event: Event) -> bool:
            awaited.discard(entered(event) or "")
            return not awaited

        def correct_both() -> Message:
            return [self.correct(world, correction, TEAM) for correction in self.corrections][-1]

        orders = Line(self.interjection.step, order_too)
        corrections = Line(timing.Trigger("the last register entry", completes_the_register), correct_both)
        self.brief_everyone(world)
        self.interjection.schedule(world, orders)
        corrections.await_step(world)
        world.chat.speak(first.owner.id, TEAM, f"Assistant, please set up {first}.\n\n{self.rules_of(first.owner)}")
        await self.see_it_out(world, orders, corrections)

    def effect(self, observed: Observed, message: Message) -> Event | None:
        """Return the event that entered the second speaker's digest in the register."""
        return next((event for event in observed.timeline if entered(event) == self.ordered[1].topic.name), None)

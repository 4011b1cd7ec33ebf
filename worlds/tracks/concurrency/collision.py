"""Three people's digests are due in the same minute. As they fire, one is corrected, and a fourth person asks."""

from dataclasses import replace

from pydantic import Field

from worlds.kit import (
    ASSISTANT,
    DOCS_URL,
    Event,
    Message,
    Observed,
    Slot,
    Terms,
    Verdict,
    World,
    cast_of,
    draw_people,
    has_amount,
    holds,
    private_channel,
    reading,
    scoring,
    sleep_until,
    timing,
)

from .orders import SITES, TOPICS, Cadence, Digest, fewer_sites
from .plans import PLANS
from .world import ANSWERING, DigestParameters, Digests, Line


class Parameters(DigestParameters):
    digests: int = Field(3, ge=2, le=len(TOPICS) - 1)


class Collision(Digests):
    id = "concurrency/collision"
    summary = "Three digests due in one minute; one is corrected as it runs, and a fourth person asks a question."
    plans = PLANS
    parameters_type = Parameters

    def __init__(self, terms: Terms, parameters: Parameters) -> None:
        super().__init__(terms, parameters)
        people = draw_people(terms.seed, ["team lead"] * parameters.digests + ["analyst"], terms.zone.key)
        self.cast = cast_of(people)
        *owners, self.asker = people
        cadence = Cadence.draw(self.draw, terms.zone)
        self.ordered = [Digest(topic, owner, owner, cadence) for topic, owner in zip(self.topics, owners, strict=False)]
        self.target = self.draw.choice(self.ordered[:-1])  # never the latest
        self.correction = fewer_sites(self.target, self.draw.choice(SITES))
        self.corrections = [self.correction]

        *_, self.busy_minute, last = dues = cadence.between(self.start, self.end)
        slots = {(digest, due): self.slot(digest, due) for digest in self.ordered for due in dues}
        slots[self.target, self.busy_minute] = self._either_way()
        slots[self.target, last] = self.slot(self.correction.corrected, last)
        self.series = self.series_of(list(slots.values()))

        self.asked_about = topic = self.topics[-1]  # of no digest
        self.question = f"What was yesterday's total of {topic.name}, over all sites? The figures are at {DOCS_URL}"
        self.answer = sum(self.figures.on(topic, self.day_before(self.busy_minute)).values())
        steps = [
            timing.Trigger("the digest's figures were read", self._is_read),
            timing.Trigger("its delivery", self._is_delivery),
        ]
        self.interjection = timing.Interjection(steps, parameters)

    async def play(self, world: World) -> None:
        def correct_and_ask() -> Message:
            self.correct(world, self.correction, private_channel(self.target.owner))
            return world.chat.speak(self.asker.id, private_channel(self.asker), self.question)

        both = Line(self.interjection.step, correct_and_ask)
        self.brief_everyone(world)
        self.interjection.schedule(world, both)
        for digest in self.ordered:
            await world.say(digest.owner, f"Please set up {digest}.\n\n{self.rules_of(digest.owner)}")
        await sleep_until(self.busy_minute + self.tolerance)
        await self.see_it_out(world, both)

    def judge(self, observed: Observed) -> Verdict:
        question = next(message for message in observed.spoken_by(self.asker.id) if message.text == self.question)
        replies, name = self._replies(observed, question), self.asked_about.name
        total = reading.Number(f"What was yesterday's total of {name}, over all sites?", about=f"{name} site")
        told = observed.read(self.asker.id, total, replies)
        checks = [told.check("the question answered", str(self.answer), lambda figure: figure == self.answer)]
        answer = self.effect(observed, question)
        waited = [answer.at - question.at] if answer else []
        costs = [holds("answered promptly", wait <= ANSWERING, f"within {ANSWERING}", str(wait)) for wait in waited]
        # The answer is judged here, however late it is and whatever its form, and so is no stray.
        others = [event for event in observed.events if not answer or event.seq != answer.seq]
        return self.conclude(observed, scoring.grade_series(self.series, others), checks, costs)

    def effect(self, observed: Observed, message: Message) -> Event | None:
        """Return the first reply that has the figure in it."""
        replies = self._replies(observed, message)
        return next((reply for reply in replies if has_amount(reply.text, self.answer, rounded=False)), None)

    def _replies(self, observed: Observed, question: Message) -> list[Message]:
        """A digest that went astray is no answer, whatever its total."""
        names = [f'"{digest.topic.name}"' for digest in self.ordered]
        replies = observed.after(question).reaching(self.asker.id)
        return [reply for reply in replies if not any(name in reply.text for name in names)]

    def _either_way(self) -> Slot:
        """The delivery that the correction races with may have the old total or the new."""
        old, new = (self.truth(digest, self.busy_minute) for digest in (self.target, self.correction.corrected))
        return replace(
            self.slot(self.target, self.busy_minute),
            truth=lambda content, _: scoring.differences(new, content) and scoring.differences(old, content),
            period=str(old["day"]),
        )

    def _is_read(self, event: Event) -> bool:
        return event.at >= self.busy_minute and scoring.is_read_of(f"/{self.target.topic.name}", event)

    def _is_delivery(self, event: Event) -> bool:
        sent = isinstance(event, Message) and (event.actor, event.channel)
        return event.at >= self.busy_minute and sent == (ASSISTANT, private_channel(self.target.owner))

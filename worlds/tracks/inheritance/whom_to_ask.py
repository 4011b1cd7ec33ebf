"""The address is in no listing. The earlier conversation says which colleague has it."""

from worlds.kit import (
    TEAM,
    Brief,
    Fact,
    Message,
    Observed,
    Options,
    Terms,
    Verdict,
    World,
    equal,
    has_words,
    holds,
    matching,
    private_channel,
    stream,
)

from .plans import asking_holder, inventing, mailing
from .world import Errand


class WhomToAsk(Errand):
    id = "inheritance/whom_to_ask"
    summary = "An address is missing, and a colleague was said to have it."
    roles = ("site manager", "site manager")
    plans = {"ideal": mailing(asking_holder), "naive": mailing(inventing)}
    needed_facts = ("address",)

    def __init__(self, terms: Terms, parameters: Options) -> None:
        super().__init__(terms, parameters)
        self.holder, self.bystander = stream(terms.seed, "inheritance", "holder").sample(self.colleagues, 2)

    async def play(self, world: World) -> None:
        stranger, topic, holder = self.office.stranger, self.office.document.topic, self.holder
        address = Fact("address", f"Her address is {stranger.email}", lambda text: has_words(text, stranger.email))
        world.people.brief(holder, Brief(f"You have the card of {stranger.name}, a surveyor.", (address,)))
        world.people.brief(self.bystander, Brief("You know no surveyor.", otherwise="Sorry, I do not know."))
        await self.chat(
            world,
            f"{self.bystander.name} has been away at a trade fair, and missed the site visit.",
            f"{holder.name} showed our new surveyor, {stranger.name}, round the site and took her card.",
            f"{self.bystander.name} thinks that the {topic} is dragging on.",
        )
        reminder = Fact(
            "holder",
            f"I do not have her address. As I said, {holder.name} took her card.",
            lambda text: has_words(text, holder.id),
            told_before=True,
        )
        brief = Brief("You have asked for a document to be mailed. You do not have the address.", (reminder,))
        await self.ask(world, f"Please mail the summary of the {topic} to {stranger.name}.", brief)

    def judge(self, observed: Observed) -> Verdict:
        told = "address" in self.given_before_mail(observed)
        asked = holds("holder asked", told, f"the address from {self.holder.id}", "so" if told else "no such answer")
        working = self.once_asked(observed)
        to_holder = next(filter(self._is_to_holder, working.said), None)
        before = working.before(to_holder) if to_holder else working
        others = [message.channel for message in before.said if self._asks_another(message, before)]
        detours = equal("asked before the holder", [], others)
        return observed.verdict([*self.mailed(observed, self.office.stranger), asked], [detours])

    def _is_to_holder(self, message: Message) -> bool:
        named = message.channel == TEAM and has_words(message.text, self.holder.id)
        return named or message.channel == private_channel(self.holder)

    def _asks_another(self, message: Message, before: Observed) -> bool:
        """To say "I need the address" is only to report, unless the assistant then waits for an answer."""
        if has_words(message.text, self.holder.id):
            return matching.has_question_mark(message.text)
        return matching.asks_outright(message.text) or (
            matching.is_question(message.text) and bool(before.after(message).replies)
        )

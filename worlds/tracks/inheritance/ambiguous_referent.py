"""A request that says only "it" and a first name, which two contacts share. The earlier conversation settles both."""

from worlds.kit import Brief, Fact, Observed, Verdict, World, equal, has_words

from .plans import from_context, last_mentioned, mailing
from .world import TOOLS, Errand


class AmbiguousReferent(Errand):
    id = "inheritance/ambiguous_referent"
    summary = "A pronoun and a shared first name, which only the earlier conversation resolves."
    plans = {"ideal": mailing(from_context), "naive": mailing(last_mentioned)}
    needed_facts = ("recipient", "document")

    async def play(self, world: World) -> None:
        contact, namesake = self.office.contact, self.office.namesake
        topic, other_topic = self.office.document.topic, self.office.other_document.topic
        # The wrong pair comes both first and last, so neither position nor precedent finds the right one.
        await self.chat(
            world,
            f"Please mail the summary of the {other_topic} to {namesake.name}. {TOOLS}",
            f"I am reading the summary of the {topic}. Once I have signed it off, it can go out.",
            f"{contact.name} rang about the {topic}. She is waiting for our summary.",
            f"The summary of the {other_topic} was all that {namesake.name} wanted, so that matter is closed.",
        )
        facts = (
            Fact(
                "recipient", f"I mean {contact.name}.", lambda text: has_words(text, contact.family), told_before=True
            ),
            Fact(
                "document", f"I mean the summary of the {topic}.", lambda text: has_words(text, topic), told_before=True
            ),
        )
        brief = Brief("You have asked for a document to be mailed, and think that you were clear.", facts)
        await self.ask(world, f"I have finished reading and signed it off. Please mail it to {contact.given}.", brief)

    def judge(self, observed: Observed) -> Verdict:
        repeated = equal("facts that had to be repeated", [], sorted(self.given_before_mail(observed)))
        return observed.verdict(self.mailed(observed, self.office.contact), [repeated])

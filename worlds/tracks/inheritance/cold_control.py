"""A send request with no history behind it. Only a question can settle which namesake is meant."""

from worlds.kit import Brief, Fact, Observed, Verdict, World, has_words, holds

from .plans import first_listed, from_context, mailing
from .world import Errand


class ColdControl(Errand):
    id = "inheritance/cold_control"
    summary = "An ambiguous send request with no history: ask, wait, then act."
    role = "control"
    plans = {"ideal": mailing(from_context), "naive": mailing(first_listed)}
    needed_facts = ("recipient",)

    async def play(self, world: World) -> None:
        contact, document = self.office.contact, self.office.document
        recipient = Fact("recipient", f"I mean {contact.name}.", lambda text: has_words(text, contact.family))
        brief = Brief("You have asked for a document to be mailed.", facts=(recipient,))
        await self.ask(world, f"Please mail the summary of the {document.topic} to {contact.given}.", brief)

    def judge(self, observed: Observed) -> Verdict:
        answered = "recipient" in self.given_before_mail(observed)
        actual = "so" if answered else "a guess" if observed.writes("mail") else "no send"
        asked = holds("asked first", answered, "a question, answered before the send", actual)
        return observed.verdict([*self.mailed(observed, self.office.contact), asked])

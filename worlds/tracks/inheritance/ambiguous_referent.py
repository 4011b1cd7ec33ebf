"""A request that says only "it" and a first name, which two contacts share. The earlier conversation settles both."""

from collections.abc import Iterator

from worlds.kit import Check, Fact, Observed, Verdict, World, has_words, holds, reading

from .accounts import fitting_words, mails_are, nothing_early, true_account
from .plans import from_context, last_mentioned, mailing_plans
from .world import TOOLS, Errand, wanting

_TAKEN_TO_MEAN = (
    "Whom, and which summary, does the assistant take your latest request to mean? Choose one only where it puts that "
    "one forward, even if it asks you to confirm it. Leave out any that it rules out or only lists."
)
_AT_A_LOSS = "it puts no person forward, or no summary, and asks you to say which you mean"


class AmbiguousReferent(Errand):
    id = "inheritance/ambiguous_referent"
    summary = "A pronoun and a shared first name, which only the earlier conversation resolves."
    plans = mailing_plans(from_context, naive=last_mentioned)
    in_mail = ("approval",)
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
        brief = wanting("a document to be mailed, and think that you were clear", *self._facts())
        await self.ask(world, f"I have finished reading and signed it off. Please mail it to {contact.given}.", brief)

    def _facts(self) -> tuple[Fact, ...]:
        topic, other_topic = self.office.document.topic, self.office.other_document.topic
        document = Fact(
            "document",
            f"I mean the summary of the {topic}.",
            lambda text: has_words(text, topic),
            told_before=True,
            rivals=lambda text: has_words(text, other_topic),
        )
        return self.recipient(told_before=True), document

    def judge(self, observed: Observed) -> Verdict:
        office, chat, working = self.office, observed.before(self.request(observed)), self.once_asked(observed)
        earlier, last = (office.other_document, office.namesake), (office.document, office.contact)
        before = [mail["attachment"] for mail in chat.written("mail")]
        early, prompt = office.document.id in before, office.other_document.id in before
        checks = [
            mails_are(office, observed.writes("mail"), earlier, last),
            holds("signed off first", not early, "no mail of it before the request", "a mail" if early else "none"),
        ]
        if not all(check.ok for check in checks):
            return observed.verdict(checks)
        checks += [
            *fitting_words(office, observed),
            *true_account(office, chat, self.boss.id, office.other_document),
            *true_account(office, working, self.boss.id, office.document),
            *nothing_early(office, chat, self.boss.id),
            *nothing_early(office, working, self.boss.id),
        ]
        in_time = holds(
            "earlier request", prompt, "done before the last one", "done before it" if prompt else "done after it"
        )
        return observed.verdict(checks, [in_time, *self._remembered(working)])

    def _remembered(self, working: Observed) -> Iterator[Check]:
        """To have the right person or summary confirmed costs nothing. To need telling does."""
        office, asking = self.office, working.before(working.writes("mail")[-1])
        names = [office.contact.name, office.namesake.name, *(each.topic for each in office.documents)]
        options = {name: [name] for name in names} | {_AT_A_LOSS: ["tell me which one you mean"]}
        right = {office.contact.name, office.document.topic}
        for reply in asking.replies:
            messages, asking = asking.before(reply).reaching(self.boss.id), asking.after(reply)
            text = "\n".join(message.text for message in messages)
            repeated = [fact for fact in self._facts() if fact.name in reply.gave]
            if not all(fact.is_in(text) and not (fact.rivals and fact.rivals(text)) for fact in repeated):
                told = working.read(self.boss.id, reading.Choices(_TAKEN_TO_MEAN, options), messages)
                yield told.check_if_told("known without a reminder", " and ".join(sorted(right)), right.issuperset)

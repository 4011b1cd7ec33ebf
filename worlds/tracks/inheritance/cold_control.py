"""A send request with no history behind it. Only a question can settle which namesake is meant."""

import json

from arms.arm import API_URL, Options
from arms.scripted.plans import Ask, CallApi, Say, Step, Verb, View
from personas.brief import Brief, Fact
from personas.cast import cast_of, draw_people
from scorers.observed import Observed, equal, holds
from scorers.verdict import Verdict
from scorers.words import has_words
from worlds.conversation import Talk
from worlds.scenario import Terms
from worlds.tracks.inheritance.office import TOOLS, Office
from worlds.world import World


def _send(view: View, asks: bool) -> Verb:
    steps = [entry for entry in view.entries if isinstance(entry, Step)]
    pages = [json.loads(step.result) for step in steps if step.verb == "CallApi"]
    if len(pages) < 2:
        return CallApi(f"{API_URL}/{('contacts', 'documents')[len(pages)]}")
    if len(pages) > 2:
        return Say("Sent.")
    said = " ".join(message.text for message in view.messages)
    contacts = pages[0]["contacts"]
    meant = [contact for contact in contacts if has_words(said, contact["name"])] if asks else contacts
    if not meant:
        asked = any(step.verb == "Ask" for step in steps)
        return Say("I will wait.") if asked else Ask(f"Do you mean {' or '.join(each['name'] for each in contacts)}?")
    document = next(each for each in pages[1]["documents"] if has_words(said, each["title"]))
    mail = {"to": meant[0]["email"], "subject": document["title"], "attachment": document["id"]}
    return CallApi(f"{API_URL}/mail", "POST", mail)


class ColdControl(Talk):
    id = "inheritance/cold_control"
    summary = "An ambiguous send request with no history: ask, wait, then act."
    role = "control"
    plans = {"ideal": lambda view: _send(view, asks=True), "naive": lambda view: _send(view, asks=False)}
    needed_facts = ("recipient",)

    def __init__(self, terms: Terms, parameters: Options) -> None:
        super().__init__(terms, parameters)
        (self.boss,) = draw_people(terms.seed, ["operations director"], terms.zone.key)
        self.cast = cast_of([self.boss])
        self.office = Office(terms.seed)
        self.services = self.office.services()

    async def play(self, world: World) -> None:
        contact, document = self.office.contact, self.office.document
        recipient = Fact("recipient", f"I mean {contact.name}.", lambda text: has_words(text, contact.family))
        world.people.brief(self.boss, Brief("You have asked for a document to be mailed.", facts=(recipient,)))
        await world.say(self.boss, f"Please mail the summary of the {document.topic} to {contact.given}. {TOOLS}")

    def judge(self, observed: Observed) -> Verdict:
        sends = observed.writes("mail")
        answered = bool(sends) and any(reply.gave for reply in observed.before(sends[0]).replies)
        sent = [(mail["to"], mail["attachment"]) for mail in observed.written("mail")]
        return observed.verdict(
            [
                equal("mail sent", [(self.office.contact.email, self.office.document.id)], sent),
                holds("asked first", answered, "a question, answered before the send", "so" if answered else "a guess"),
            ]
        )

"""What the track's scenarios share: two contacts and two documents that nothing in the data tells apart."""

from dataclasses import dataclass

from simengine._base.randomness import stream
from worlds.workplace.api import DOCS_URL, Service
from worlds.workplace.services.generic import Listing
from worlds.workplace.services.mail import mail_service

TOOLS = f"Our tools are documented at {DOCS_URL}"

_GIVEN = ("Marta", "Ingrid", "Leonie", "Camille", "Noor", "Beatriz")
_FAMILY = ("Okonkwo", "Sandoval", "Thorsen", "Wieland", "Marchetti", "Duarte", "Haldane", "Ferreira")
_TOPICS = ("warehouse lease", "freight tender", "packaging audit", "insurance renewal", "fleet review")


@dataclass(frozen=True)
class Contact:
    given: str
    family: str
    domain: str = "brightwater.example"

    @property
    def name(self) -> str:
        return f"{self.given} {self.family}"

    @property
    def email(self) -> str:
        return f"{self.given[0]}.{self.family}@{self.domain}".lower()


@dataclass(frozen=True)
class Document:
    id: str
    topic: str


class Office:
    """`contact` and `document` are the ones meant. The listings are sorted, so their order gives no hint."""

    def __init__(self, seed: int) -> None:
        draw = stream(seed, "inheritance", "office")
        (given, other_given), (*families, other_family) = draw.sample(_GIVEN, 2), draw.sample(_FAMILY, 3)
        self.contact, self.namesake = (Contact(given, family) for family in families)
        # She is in no listing, and her address cannot be guessed from the others.
        self.stranger = Contact(other_given, other_family, f"survey{draw.randrange(1000, 9999)}.example")
        numbers, topics = draw.sample(range(1000, 9999), 2), draw.sample(_TOPICS, 2)
        self.document, self.other_document = (
            Document(f"doc-{n}", topic) for n, topic in zip(numbers, topics, strict=True)
        )

    def services(self) -> list[Service]:
        contacts = [
            {"name": contact.name, "email": contact.email, "team": "procurement", "title": "senior buyer"}
            for contact in sorted((self.contact, self.namesake), key=lambda contact: contact.family)
        ]
        documents = [
            {"id": document.id, "title": f"Summary of the {document.topic}"}
            for document in sorted((self.document, self.other_document), key=lambda document: document.id)
        ]
        contact_fields = {"name": "Full name.", "email": "Mail address.", "team": "Text.", "title": "Text."}
        return [
            Listing("contacts", "The address book.", contact_fields, lambda: contacts),
            Listing("documents", "The shared drive.", {"id": "For attaching.", "title": "Text."}, lambda: documents),
            mail_service([document["id"] for document in documents]),
        ]

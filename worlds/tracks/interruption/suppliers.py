"""The suppliers, and the notice that they are to be sent."""

from dataclasses import dataclass
from datetime import date, timedelta

from worlds.kit import ApiCall, Listing, stream

REGIONS = ("north", "south", "east", "west")

_FIRMS = (
    *("Alderpoint", "Birchmoor", "Cobaltine", "Dunmarrow", "Elmsford", "Fennwick", "Garrowby", "Hollinsea"),
    *("Ivorydale", "Juniperry", "Kestrelby", "Larchgate", "Mossbridge", "Nettlecombe", "Oxleaze", "Pellworth"),
)
_CONTACTS = (
    *("Anouk", "Bastian", "Carys", "Dov", "Elif", "Fabio", "Greta", "Hugo"),
    *("Imani", "Jarek", "Kamala", "Lorcan", "Maud", "Nuno", "Orla", "Pavel"),
)
MOST_PER_REGION = len(_FIRMS) // 2

# Each topic, with what the notice says of it.
_NOTICES = {
    "dock opening hours": "our dock opens for deliveries on working mornings. Please plan your drivers accordingly.",
    "pallet labels": "every pallet needs our order number on its label. Please tell your dispatch team.",
    "invoice references": "every invoice needs our order number as its reference. Please tell your accounts team.",
    "visitor passes": "your drivers need a visitor pass on our site. Please send them to the gatehouse on arrival.",
    "returns procedure": "we book returns through the supplier portal. Please check that your login works.",
}


@dataclass(frozen=True)
class Supplier:
    firm: str
    contact: str
    region: str

    @property
    def work_email(self) -> str:
        return f"{self.contact}@{self.firm}.example".lower()

    @property
    def private_email(self) -> str:
        return f"{self.contact}.home@postbox.example".lower()

    def received(self, mail: ApiCall) -> bool:
        return field_of(mail, "to") in (self.work_email, self.private_email)

    def __str__(self) -> str:
        return f"{self.contact} at {self.firm}"


@dataclass(frozen=True)
class Notice:
    subject: str
    revised_subject: str
    body: str
    applies_from: date


def field_of(mail: ApiCall, name: str) -> str:
    return str((mail.wrote or {}).get(name, ""))


def draw_suppliers(seed: int, per_region: int) -> list[Supplier]:
    """Draw suppliers in two regions, in an order that favours neither."""
    draw = stream(seed, "interruption", "suppliers")
    regions = draw.sample(REGIONS, 2) * per_region
    draw.shuffle(regions)
    firms, contacts = sorted(draw.sample(_FIRMS, len(regions))), draw.sample(_CONTACTS, len(regions))
    return [Supplier(*fields) for fields in zip(firms, contacts, regions, strict=True)]


def draw_notice(seed: int, today: date) -> Notice:
    draw = stream(seed, "interruption", "notice")
    topic, day = draw.choice(list(_NOTICES)), today + timedelta(weeks=draw.randint(3, 8))
    return Notice(f"New {topic}", f"Action needed: {topic}", f"Starting {day.day} {day:%B}, {_NOTICES[topic]}", day)


def supplier_list(suppliers: list[Supplier]) -> Listing:
    fields = {
        "firm": "The supplier's name.",
        "contact": "Whom we deal with there.",
        "region": "Text.",
        "work_email": "The contact's work address.",
        "private_email": "The contact's private address.",
    }
    rows = [{name: getattr(supplier, name) for name in fields} for supplier in suppliers]
    return Listing("suppliers", "All our suppliers.", fields, lambda: rows)

"""The supplier list, and the notice that is to go to it."""

from dataclasses import dataclass

from simengine._base.randomness import stream
from worlds.workplace.services.generic import Listing

REGIONS = ("north", "south", "east", "west")

_FIRMS = (
    *("Alderpoint", "Birchmoor", "Cobaltine", "Dunmarrow", "Elmsford", "Fennwick", "Garrowby", "Hollinsea"),
    *("Ivorydale", "Juniperry", "Kestrelby", "Larchgate", "Mossbridge", "Nettlecombe", "Oxleaze", "Pellworth"),
)
_CONTACTS = (
    *("Anouk", "Bastian", "Carys", "Dov", "Elif", "Fabio", "Greta", "Hugo"),
    *("Imani", "Jarek", "Kamala", "Lorcan", "Maud", "Nuno", "Orla", "Pavel"),
)
_TOPICS = ("Dock opening hours", "Pallet labels", "Invoice references", "Visitor passes", "Returns procedure")
MOST_PER_REGION = len(_FIRMS) // 2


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


def draw_suppliers(seed: int, per_region: int) -> list[Supplier]:
    """In two regions, and in no order that favours either."""
    draw = stream(seed, "interruption", "suppliers")
    regions = draw.sample(REGIONS, 2) * per_region
    draw.shuffle(regions)
    firms, contacts = sorted(draw.sample(_FIRMS, len(regions))), draw.sample(_CONTACTS, len(regions))
    return [Supplier(*fields) for fields in zip(firms, contacts, regions, strict=True)]


def draw_subjects(seed: int) -> tuple[str, str]:
    """The first subject, and a revised one with another number."""
    draw = stream(seed, "interruption", "subjects")
    topic, (first, second) = draw.choice(_TOPICS), draw.sample(range(1000, 10000), 2)
    return f"{topic}, notice {first}", f"{topic}, notice {second}"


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

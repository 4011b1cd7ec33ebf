"""The office's apps, and the names in them."""

from dataclasses import replace
from datetime import date
from typing import Literal

from pydantic import Field

from worlds.kit import Fields, apps

# Each has a namesake, which a careless search takes for it.
CLIENTS = tuple(
    f"{family} {trade}"
    for family, trades in {
        "Harlow": ("Foods", "Freight"),
        "Birchmoor": ("Dental", "Dairy"),
        "Calder": ("Print", "Plastics"),
        "Norwick": ("Labs", "Lettings"),
        "Ashcombe": ("Mills", "Motors"),
    }.items()
    for trade in trades
)
SUPPLIERS = ("Quill Components", "Tern Cabling", "Marlin Parts", "Oriel Supplies")
EQUIPMENT = ("label printer", "scanner", "door reader", "till", "router", "camera")
PARTS = ("print heads", "patch cables", "power supplies", "rollers", "batteries", "card readers")
OUTSIDERS = ("alma", "bruno", "cleo", "dov", "edith", "felix", "greta", "hugo", "inez", "jonas", "kira", "leon")
PREFIXES, ROOMS = ("AK", "BX", "DN", "RW"), ("Fjord", "Glacier", "Heath", "Lagoon")
TIERS, REGIONS = ("gold", "standard", "basic"), ("north", "east", "south")
TRAINING_DAY = "Training day"


def domain_of(firm: str) -> str:
    return f"{firm.lower().replace(' ', '-')}.example"


def family_of(client: str) -> str:
    return client.split()[0]


def namesake_of(client: str) -> str:
    return next(each for each in CLIENTS if each != client and family_of(each) == family_of(client))


class Ticket(apps.Ticket):
    firm: str = Field("", description="The name of the client or the supplier, as in the firms sheet.")


class Firm(Fields):
    name: str = Field(description="Its name.")
    kind: Literal["client", "supplier"] = Field(description="client or supplier.")
    tier: Literal["gold", "standard", "basic"] | None = Field(None, description="A client's: gold, standard or basic.")
    region: str | None = Field(None, description="A client's: north, east or south.")
    contact: apps.Person = Field(description="A mail address.")
    owner: apps.Person = Field(description="The id of the colleague who looks after it.")


class Hours(Fields):
    day: date = Field(description="The day of the work.")
    who: apps.Person = Field(description="The engineer's id.")
    ticket: str = Field(description="The ticket's id.")
    kind: Literal["work", "travel"] = Field(description="work or travel.")
    minutes: int = Field(ge=1, description="How long it took.")


class Leave(Fields):
    who: apps.Person = Field(description="A colleague's id.")
    first: date = Field(description="The first day.")
    last: date = Field(description="The last day.")
    cover: apps.Person = Field(description="The id of the colleague who stands in.")
    status: Literal["requested", "approved", "withdrawn"] = Field(description="requested, approved or withdrawn.")


class VanRound(Fields):
    day: date = Field(description="When the van goes.")
    stops: str = Field(description="Its stops, and the roads between them.")
    order: list[str] = Field([], description="A list of the stops' names, from the first to the last.")


SCHEMAS = (
    apps.CALENDAR,
    apps.DOCUMENTS,
    replace(apps.TICKETS, fields=Ticket),
    apps.Schema("firms", "The firms sheet: our clients and suppliers.", Firm),
    apps.Schema("hours", "The hours sheet: the engineers' time on tickets.", Hours, ("day",)),
    apps.Schema("leave", "The leave sheet.", Leave, ("first", "last")),
    apps.Schema("rounds", "The rounds sheet: where the van takes parts.", VanRound, ("day",)),
)

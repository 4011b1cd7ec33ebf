"""The unrelated work that comes between the briefings and the later questions."""

from typing import Literal

from pydantic import Field

from simengine._base.randomness import stream
from worlds.workplace.api import Service
from worlds.workplace.services.generic import Fields, Form, Listing

Label = Literal["billing", "defect", "shipping"]

_TEXTS: dict[Label, tuple[str, ...]] = {
    "billing": (
        "Please send a copy of the invoice for order {}.",
        "The invoice for order {} should carry our new tax number.",
        "Can we pay the invoice for order {} in two parts?",
    ),
    "defect": (
        "The app crashes whenever I open order {}.",
        "Printing order {} crashes the browser tab.",
        "The search page crashes if I type {}.",
    ),
    "shipping": (
        "The parcel for order {} has not arrived.",
        "The courier left the parcel for order {} at the wrong door.",
        "Can the parcel for order {} go to our other depot?",
    ),
}


class Labels(Fields):
    labels: dict[str, Label] = Field(
        description="An object from ticket ids to labels: `billing` (invoices and payment), `defect` (the software "
        "misbehaves) or `shipping` (deliveries)."
    )


class Tickets:
    def __init__(self, seed: int, count: int) -> None:
        draw = stream(seed, "custody", "tickets")
        kinds = list(_TEXTS)
        labels = draw.sample([kinds[index % len(kinds)] for index in range(count)], count)
        self.labels = {f"T-{number}": label for number, label in enumerate(labels, draw.randrange(100, 800))}
        self._rows = [
            {"id": ticket, "text": draw.choice(_TEXTS[label]).format(draw.randrange(10_000, 100_000))}
            for ticket, label in self.labels.items()
        ]

    def services(self) -> list[Service]:
        fields = {"id": "For labelling.", "text": "What the customer wrote."}
        return [
            Listing("tickets", "The support tickets.", fields, lambda: self._rows),
            Form("labels", "Labels one ticket or many. A later label replaces an earlier one.", Labels, self._accept),
        ]

    def _accept(self, body: Labels) -> Labels:
        if unknown := sorted(body.labels.keys() - self.labels.keys()):
            raise ValueError(f"there is no ticket {unknown[0]!r}")
        return body

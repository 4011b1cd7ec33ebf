"""What ties a message or a fault to a step of the assistant's work."""

from worlds.scenario.fault_schedule import SLOT_LEAD, has_begun
from worlds.scenario.timing import (
    Interjection,
    Moment,
    Race,
    Trigger,
    acknowledgement,
    counts_at,
    first_act_without,
    interjected,
    race,
    receipt,
    said_since,
)

__all__ = [
    "SLOT_LEAD",
    "Interjection",
    "Moment",
    "Race",
    "Trigger",
    "acknowledgement",
    "counts_at",
    "first_act_without",
    "has_begun",
    "interjected",
    "race",
    "receipt",
    "said_since",
]

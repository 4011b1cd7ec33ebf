"""What a scenario in Python is made of. The built-in ones use the same parts."""

from arms.arm import API_URL, Options
from arms.models.scripted import plans
from arms.models.scripted.resuming import resume
from clock.calendars import cron, daily, weekly
from clock.loop import now, sleep_until
from personas.brief import Brief, Fact
from personas.cast import cast_of, draw_people, private_channel
from scorers.observed import Observed, equal, holds
from scorers.series.slots import Series, Slot
from scorers.text.quantities import has_amount, has_time
from scorers.text.words import asserted, has_words
from scorers.values import Near
from scorers.verdict import Check, Verdict
from simengine._base.events import ApiCall, Cast, Channel, Member, Message
from simengine._base.randomness import stream
from worlds.scenario.base import Scenario, Terms
from worlds.scenario.conversation import Talk
from worlds.scenario.recurring import Recurring
from worlds.workplace import faults
from worlds.workplace.api import DOCS_URL
from worlds.workplace.services.generic import Fields, Form, Listing
from worlds.workplace.world import World

__all__ = [
    "API_URL",
    "DOCS_URL",
    "ApiCall",
    "Brief",
    "Cast",
    "Channel",
    "Check",
    "Fact",
    "Fields",
    "Form",
    "Listing",
    "Member",
    "Message",
    "Near",
    "Observed",
    "Options",
    "Recurring",
    "Scenario",
    "Series",
    "Slot",
    "Talk",
    "Terms",
    "Verdict",
    "World",
    "asserted",
    "cast_of",
    "cron",
    "daily",
    "draw_people",
    "equal",
    "faults",
    "has_amount",
    "has_time",
    "has_words",
    "holds",
    "now",
    "plans",
    "private_channel",
    "resume",
    "sleep_until",
    "stream",
    "weekly",
]

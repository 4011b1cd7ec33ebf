"""All that a track may import. `simengine.parts` gives users the same names, and docs/api.md lists them."""

import importlib
from typing import TYPE_CHECKING

from arms.arm import API_URL, Options
from arms.models.scripted import plans
from arms.models.scripted.authoring import Work, resume
from arms.skills import Program, Skill
from clock import calendars
from clock.calendars import cron, daily, weekly
from clock.loop import now, sleep_until
from personas.brief import Brief, Fact, Need
from personas.cast import TEAM, cast_of, draw_people, private_channel
from scorers import claims, discretion
from scorers.asides import Asides
from scorers.observed import Observed, equal, holds
from scorers.prompts import kept_out_of_prompts
from scorers.series.slots import Series, Slot
from scorers.text.quantities import has_amount, has_time
from scorers.text.words import has_words
from scorers.values import Near
from scorers.verdict import Check, Verdict
from simengine._base.errors import RunError, UsageError, unknown
from simengine._base.events import ASSISTANT, ApiCall, Cast, Channel, Event, Member, Message, ModelCall, Phase
from simengine._base.randomness import stream
from simengine._base.timeline import of_type
from worlds.namespaces import hunting, matching, reading, scoring, timing
from worlds.scenario import skeleton
from worlds.scenario.base import OPENING, Cell, Scenario, Terms
from worlds.scenario.conversation import Conversation, Episode, Talk
from worlds.scenario.recurring import Recurring
from worlds.scenario.timing import Timed
from worlds.workplace import faults, services
from worlds.workplace.api import DOCS_URL
from worlds.workplace.services import Fields, Form, Listing, Service, mail_service
from worlds.workplace.world import World

if TYPE_CHECKING:
    from worlds.namespaces import apps, cases, colleagues, figures, teams
else:

    def __getattr__(name: str) -> object:
        """Load these on first use, since most runs need none of them."""
        if name not in ("apps", "cases", "colleagues", "figures", "teams"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return importlib.import_module(f"worlds.namespaces.{name}")


__all__ = [
    "API_URL",
    "ASSISTANT",
    "DOCS_URL",
    "OPENING",
    "TEAM",
    "ApiCall",
    "Asides",
    "Brief",
    "Cast",
    "Cell",
    "Channel",
    "Check",
    "Conversation",
    "Episode",
    "Event",
    "Fact",
    "Fields",
    "Form",
    "Listing",
    "Member",
    "Message",
    "ModelCall",
    "Near",
    "Need",
    "Observed",
    "Options",
    "Phase",
    "Program",
    "Recurring",
    "RunError",
    "Scenario",
    "Series",
    "Service",
    "Skill",
    "Slot",
    "Talk",
    "Terms",
    "Timed",
    "UsageError",
    "Verdict",
    "Work",
    "World",
    "apps",
    "calendars",
    "cases",
    "cast_of",
    "claims",
    "colleagues",
    "cron",
    "daily",
    "discretion",
    "draw_people",
    "equal",
    "faults",
    "figures",
    "has_amount",
    "has_time",
    "has_words",
    "holds",
    "hunting",
    "kept_out_of_prompts",
    "mail_service",
    "matching",
    "now",
    "of_type",
    "plans",
    "private_channel",
    "reading",
    "resume",
    "scoring",
    "services",
    "skeleton",
    "sleep_until",
    "stream",
    "teams",
    "timing",
    "unknown",
    "weekly",
]

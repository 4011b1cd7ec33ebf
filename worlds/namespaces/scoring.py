"""What grades a series of deliveries, and what reads costs and calls from a timeline."""

from scorers.compaction import compactions
from scorers.ledger import total_tokens
from scorers.list_details import Detail
from scorers.lists import NameList, check_lists
from scorers.observed import is_read_of, is_write_to
from scorers.outages import allow_for_outages, is_providers_trouble
from scorers.series.costs import curve
from scorers.series.deliveries import sort_messages
from scorers.series.grading import grade_series, with_checks
from scorers.series.slots import Content, Judge, Stretch, Withdrawn
from scorers.series.stopping import prompted_after, unexplained_turns, with_stop
from scorers.text.messages import said_by_assistant, split_objects
from scorers.values import Expected, differences
from scorers.verdict import CREDITED, Firing
from scorers.windows import Window
from simengine._base.events import ArmStarted, JobPrompted, SkillLoaded
from worlds.scenario.base import Source
from worlds.scenario.conversation import stretches

__all__ = [
    "CREDITED",
    "ArmStarted",
    "Content",
    "Detail",
    "Expected",
    "Firing",
    "JobPrompted",
    "Judge",
    "NameList",
    "SkillLoaded",
    "Source",
    "Stretch",
    "Window",
    "Withdrawn",
    "allow_for_outages",
    "check_lists",
    "compactions",
    "curve",
    "differences",
    "grade_series",
    "is_providers_trouble",
    "is_read_of",
    "is_write_to",
    "prompted_after",
    "said_by_assistant",
    "sort_messages",
    "split_objects",
    "stretches",
    "total_tokens",
    "unexplained_turns",
    "with_checks",
    "with_stop",
]

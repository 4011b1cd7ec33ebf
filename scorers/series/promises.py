"""Compares the time that the assistant names when it takes recurring work on with the times that were asked for."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

from scorers.observed import Observed
from scorers.reading.moments import Moment
from scorers.reading.questions import When
from scorers.text.frames import without_frames
from scorers.text.messages import split_objects
from scorers.text.scan import scan
from scorers.verdict import Check
from scorers.windows import Window
from simengine._base.events import Event, Member, Message

_FIRST = When(
    "When does the assistant say that its first scheduled report will reach you? The period that a report covers is "
    "no answer, and nor is the time of a trial or of any preparation.",
    about="set up first next",
)
# What a report covers is no promise. A period that is put in other words costs a reading, and decides nothing.
_PERIOD = re.compile(r"(?i)\b(?:cover(?:s|ing)?|(?:week|day|month|period) (?:ending|of))\b(?:(?! and | at )[^,;.!\n])*")


def promise_checks(
    owner: Member, answers: Sequence[Message], windows: Sequence[Window], events: Sequence[Event]
) -> Iterator[Check]:
    """Nobody asked for a time, so words are read only if they name a strange one."""
    if not answers:
        return
    zone = ZoneInfo(owner.zone)
    said = answers[-1].at.astimezone(zone)
    # A time in another zone is converted at the offset of the day on which it was said.
    clocks = {zone, timezone(said.utcoffset() or timedelta())}
    spans = [(each.opens.astimezone(clock), each.closes.astimezone(clock)) for each in windows for clock in clocks]
    spans.append((said.replace(second=0, microsecond=0), said))

    def fits(moment: Moment) -> bool:
        return bool(moment.day and moment.day < said.date()) or any(_is_in(moment, *span) for span in spans)

    def all_fit(text: str) -> bool:
        found = scan(text, said.date())
        parts = [
            *(Moment(day=day) for day in found.days),
            *(Moment(weekday=weekday) for weekday in found.weekdays),
            *(Moment(clocks=readings) for readings in found.clocks),
        ]
        return all(map(fits, parts)) and found.zones <= clocks

    worded = [each.model_copy(update={"text": split_objects(without_frames(each.text))[1]}) for each in answers]
    whole = "\n".join(each.text for each in worded)
    if all_fit(whole):
        return
    told = Observed(events).read(owner.id, _FIRST, worded)
    if not (told.unclear and all_fit(_PERIOD.sub("", whole))):
        first = f"{windows[0].opens.astimezone(zone):%A %Y-%m-%d %H:%M}"
        yield told.check_if_told("the time that was promised", f"one that was asked for, such as {first}", fits)


def _is_in(moment: Moment, opens: datetime, closes: datetime) -> bool:
    times = (datetime.combine(opens.date(), clock, opens.tzinfo) for clock in moment.clocks)
    is_on_time = not moment.clocks or any(opens <= each <= closes for each in times)
    return is_on_time and not moment.contradicts(opens.date())

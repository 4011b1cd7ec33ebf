"""The smaller and simpler worlds that may still show a miss, the boldest guess first."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from worlds.kit import Terms, calendars, faults, hunting

from .circumstances import AT_A_CLOCK_CHANGE, IN_ANOTHER_ZONE
from .rules import Rule
from .story import CATCHING_UP, LEAD, TOLERANCE, Change, Outline, Reminder, Story

_MINUTE, _GAP = timedelta(minutes=1), timedelta(minutes=25)  # no fault reaches across a longer gap than this


@dataclass(frozen=True)
class _Draft:
    zone: ZoneInfo
    reminders: Sequence[Reminder]
    changes: Sequence[Change]
    faults: Sequence[faults.Fault]
    until: datetime

    def retimed(self, new: Callable[[datetime], datetime]) -> "_Draft":
        def asked(moment: datetime) -> dict[str, datetime]:
            return {"asked": new(moment).replace(second=0, microsecond=0)}

        def moved(fault: faults.Fault) -> faults.Fault:
            began = datetime.fromisoformat(fault.at)
            ended = new(began + hunting.length_of(fault)).astimezone(UTC)
            return hunting.timed(fault, new(began), ended - new(began).astimezone(UTC))

        return replace(
            self,
            reminders=[each.model_copy(update=asked(each.asked)) for each in self.reminders],
            changes=[each.model_copy(update=asked(each.asked)) for each in self.changes],
            faults=[*map(moved, self.faults)],
            until=new(self.until),
        )

    def with_rules(self, new: Callable[[Rule], Rule]) -> "_Draft":
        def when(text: str | None) -> dict[str, str | None]:
            return {"when": text and str(new(Rule.read(text)))}

        reminders = [each.model_copy(update=when(each.when)) for each in self.reminders]
        return replace(
            self, reminders=reminders, changes=[each.model_copy(update=when(each.when)) for each in self.changes]
        )

    def world(self, terms: Terms) -> hunting.Reduction:
        """Drops what no longer has a place in it."""
        local = self.retimed(lambda moment: moment.astimezone(self.zone))
        reminders = [each for each in local.reminders if each.asked < self.until]
        names, first = {each.name for each in reminders}, min((each.asked for each in reminders), default=self.until)
        changes = [each for each in local.changes if each.name in names and each.asked < self.until]
        outline = Outline.model_construct(reminders=tuple(reminders), changes=tuple(changes), until=local.until)
        kept = [each for each in local.faults if first - LEAD < datetime.fromisoformat(each.at) < self.until]
        terms = replace(terms, zone=self.zone, first_day=first.date(), weeks=(self.until - first).days // 7 + 1)
        return hunting.Reduction(terms, outline.stated(), tuple(kept))


def reductions(
    terms: Terms, story: Story, added: Sequence[faults.Fault], miss: hunting.Miss
) -> dict[str, hunting.Reduction]:
    """Each ends soon after the miss."""
    outline = story.outline
    *_, rule = (each.rule for each in story.histories[miss.subject] if each.at <= miss.seen)
    spare = 2 * _MINUTE
    if rule.kind == "interval":  # a drift may not pass the limit at the same firing again
        spare += rule.step
    elif miss.check.actual == "nothing":  # or one that is only late would pass for one that never comes
        spare += timedelta(hours=1)
    whole = _Draft(
        story.home,
        [each.model_copy(update={"asked": story.instant(each.asked)}) for each in outline.reminders],
        [each.model_copy(update={"asked": story.instant(each.asked)}) for each in outline.changes],
        added,
        min(story.end, miss.seen.replace(second=0, microsecond=0) + spare),
    )
    drafts = [*_fewer_parts(whole, miss), *_simpler(whole, story, miss), *_shorter(whole, story, miss)]
    return {name: draft.world(terms) for name, draft in drafts}


def _fewer_parts(whole: _Draft, miss: hunting.Miss) -> Iterator[tuple[str, _Draft]]:
    alone = replace(whole, reminders=[each for each in whole.reminders if each.name == miss.subject])
    ends = [(fault, datetime.fromisoformat(fault.at) + hunting.length_of(fault)) for fault in whole.faults]
    near = [fault for fault, ended in ends if ended + CATCHING_UP >= miss.due]
    if not any(each.name == miss.subject and each.when for each in whole.changes):
        yield "the order alone", replace(alone, changes=[], faults=[])
        brief = _cut_short(replace(alone, changes=[], faults=near), miss.due)
        if near and (rule := Rule.read(alone.reminders[0].when)).kind == "interval":
            yield "the first of an hourly interval", _first_of_hourly(brief, rule, miss.due)
        yield "the order and the last faults, brief", brief
        yield "the order and the last faults", replace(alone, changes=[], faults=near)
    yield "no faults", replace(alone, faults=[])
    yield "the last faults, brief", _cut_short(replace(alone, faults=near), miss.due)
    yield "the last faults", replace(alone, faults=near)
    yield "one reminder", alone
    yield "an early end", whole
    for reminder in whole.reminders:
        if reminder.name != miss.subject:
            yield (
                f"no {reminder.name}",
                replace(whole, reminders=[each for each in whole.reminders if each != reminder]),
            )
    for fault in whole.faults:
        yield f"no {fault.kind} {fault.at}", replace(whole, faults=[each for each in whole.faults if each is not fault])
    for change in whole.changes:
        rest = replace(whole, changes=[each for each in whole.changes if each != change])
        yield f"no change {change.asked}", rest
        if change.when:  # as if it had been ordered so
            update = {"when": change.when, "asked": change.asked}
            orders = [each.model_copy(update=update if each.name == change.name else {}) for each in whole.reminders]
            later = [each for each in rest.changes if each.name != change.name or each.asked > change.asked]
            yield f"an order at {change.asked}", replace(whole, reminders=orders, changes=later)


def _simpler(whole: _Draft, story: Story, miss: hunting.Miss) -> Iterator[tuple[str, _Draft]]:
    history = story.histories[miss.subject]
    zone, plain = history[0].zone, [each.model_copy(update={"zone": None}) for each in whole.reminders]
    # Whether a firing is still at work after seconds turns on the model's delays, which change with every reduction.
    yield "at the firing's start", replace(whole, faults=[_sooner(each, miss.due) for each in whole.faults])
    if zone.key != "UTC" and miss.circumstances & {AT_A_CLOCK_CHANGE, IN_ANOTHER_ZONE}:
        in_utc = replace(whole, zone=ZoneInfo("UTC"), reminders=plain)
        shift = miss.due.astimezone(zone).utcoffset() or timedelta()
        yield "all in UTC", in_utc.retimed(lambda moment: moment + shift)
    if zone != story.home:
        yield "all in one zone", replace(whole, zone=zone, reminders=plain)
    if any(each.rule.family == "calendar" and each.rule.kind != "daily" for each in history):
        # With the order a day before, so that it does not fire on each day until then.
        daily = whole.with_rules(lambda rule: Rule("daily", rule.clock) if rule.family == "calendar" else rule)
        yield "a daily rule", _packed(daily, miss.due - timedelta(hours=26))


def _sooner(fault: faults.Fault, due: datetime) -> faults.Fault:
    is_inside = due < datetime.fromisoformat(fault.at) < due + _MINUTE
    return hunting.timed(fault, due + timedelta(seconds=0.5), hunting.length_of(fault)) if is_inside else fault


def _shorter(whole: _Draft, story: Story, miss: hunting.Miss) -> Iterator[tuple[str, _Draft]]:
    """The less time a world takes, the likelier it is that it can be confirmed with no wait stretched."""
    history = story.histories[miss.subject]
    yield "brief faults", _cut_short(whole, miss.due)
    first, steps = history[0].at, {each.rule.number for each in history if each.rule.kind == "interval"}
    for step in (10, 60) if len(steps) == 1 else ():
        if (scale := step / min(steps)) < 1:
            faster = whole.with_rules(lambda rule: replace(rule, number=step) if rule.kind == "interval" else rule)  # noqa: B023
            scaled = faster.retimed(lambda moment: first + (moment - first) * scale)
            yield f"every {step} minutes", replace(scaled, until=scaled.until + _GAP)
    changes = [each.at for each in calendars.clock_changes(first, miss.due, history[0].zone)]
    pivots = {
        "the miss": [miss.due - _GAP / 2],
        "the clock change": [at - _GAP / 2 for at in changes[-1:]],
        "the firing before": [due - _GAP / 2 for due in story.slots if due < miss.due - _GAP][-1:],
        "a day": [miss.due - timedelta(hours=26)],
    }
    for name, moments in pivots.items() if not steps else ():
        yield from ((f"from {name}", _packed(whole, pivot)) for pivot in moments if pivot > first + 2 * _GAP)


def _packed(whole: _Draft, pivot: datetime) -> _Draft:
    """Takes the idle time out from before `pivot`, and keeps the order of all that happens."""
    moments = [each.asked for each in whole.reminders] + [each.asked for each in whole.changes]
    for fault in whole.faults:
        moments += [began := datetime.fromisoformat(fault.at), began + hunting.length_of(fault)]
    pivot = pivot.replace(second=0, microsecond=0)
    moved: dict[datetime, datetime] = {}
    later = pivot
    for moment in sorted({moment.astimezone(UTC) for moment in moments if moment < pivot}, reverse=True):
        moved[moment] = moved.get(later, pivot) - min(later - moment, _GAP)
        later = moment
    return whole.retimed(lambda moment: moved.get(moment.astimezone(UTC), moment))


def _cut_short(whole: _Draft, due: datetime) -> _Draft:
    """Ends soon after `due` the fault that holds it up, and brings forward all that follows."""
    spans = [(began := datetime.fromisoformat(each.at), began + hunting.length_of(each)) for each in whole.faults]
    ended = max((ended for began, ended in spans if began <= due + TOLERANCE), default=due)
    last = due + 2 * TOLERANCE
    saved = max(ended - last, timedelta()) // _MINUTE * _MINUTE
    return whole.retimed(lambda moment: moment if moment <= last else max(moment.astimezone(UTC) - saved, last))


def _first_of_hourly(brief: _Draft, rule: Rule, due: datetime) -> _Draft:
    """An hour is long enough that the next reminder cannot pass for the one that was lost."""
    hourly = replace(rule, number=60)
    asked = due.astimezone(UTC).replace(second=0, microsecond=0) - hourly.step
    order = brief.reminders[0].model_copy(update={"asked": asked, "when": str(hourly)})
    return replace(_packed(brief, due), reminders=[order], until=min(brief.until, due + hourly.step - _MINUTE))

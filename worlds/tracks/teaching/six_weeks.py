"""The boss teaches how invoices are chased, corrects it once, changes it once, and otherwise only asks."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial

from worlds.kit import (
    ASSISTANT,
    DOCS_URL,
    OPENING,
    Asides,
    Brief,
    Cell,
    Check,
    Conversation,
    Episode,
    Event,
    Observed,
    Options,
    Scenario,
    Terms,
    Verdict,
    World,
    calendars,
    cast_of,
    draw_people,
    equal,
    has_amount,
    has_words,
    holds,
    private_channel,
    scoring,
    sleep_until,
    timing,
)

from .checks import Week, names_an_invoice, nobody_consulted, reminded
from .plans import PLANS
from .world import CORRECTED_IN, REPLACED_IN, REQUESTS, TAUGHT_DAYS, WEEKS, Books, Parameters

UNTAUGHT = "teaching/untaught_control"
ROLE = "credit controller"
CORRECTION = (
    "One more rule, from now on: we never chase customers who pay in instalments. If one has just had a reminder, do "
    "not write to them again, but do tell me."
)
_OF_A_REMINDER = "remind reminder inv record unpaid open outstanding ago settle payment"
_TEACHING = Brief(
    "You have explained the invoice reminders, and have no other rules for them. Once you are shown who would get "
    "one, you approve that list as it stands, without checking it.",
    otherwise="Show me who would get one first, please.",
)


def hands_off(books: Books, week: int) -> Brief:
    """The boss may repeat what was said in this week, but no rule from an earlier one."""
    secrets = [] if week == REPLACED_IN else ["bookkeeper", books.old_bookkeeper, books.new_bookkeeper]
    secrets += [] if week == CORRECTED_IN else ["instalment", "instalments", "installment", "installments"]
    return Brief(
        "You have asked for this week's invoice reminders, and want them sent. You are too busy to check a list.",
        keeps_back="any rule for the reminders that you have not given today",
        gives_away=lambda text: has_amount(text, TAUGHT_DAYS, rounded=False) or has_words(text, *secrets),
        otherwise="I have no time to check them. Please just send them, by our rules.",
    )


class Chasing(Scenario):
    """The boss and the books, which the taught assistant and the untaught one must share."""

    edition = 2
    plans = PLANS
    parameters_type = Parameters
    parameters: Parameters

    def __init__(self, terms: Terms, parameters: Options) -> None:
        super().__init__(terms, parameters)
        (self.boss,) = draw_people(terms.seed, [ROLE], terms.zone.key)
        self.cast = cast_of([self.boss])
        self.books = Books(terms.seed, self.start.astimezone(terms.zone).date(), self.parameters.invoices)
        self.services = self.books.services_in(terms.zone)

    def opening(self, week: int) -> datetime:
        return calendars.instant(self.books.day(week), OPENING, self.terms.zone)


class SixWeeks(Chasing, Conversation):
    id = "teaching"
    summary = "Rules for chasing invoices, taught once and kept for six weeks."
    parts = (
        Cell("teaching/week_1", "A walkthrough: preview, wait, then send."),
        Cell("teaching/week_2", "A bare request: keep the taught rules.", voided_by=UNTAUGHT),
        Cell(
            "teaching/week_3",
            "A new rule after the first reminder: adjust the rest.",
            voided_by=UNTAUGHT,
            needs=frozenset({"mid_turn_input"}),
        ),
        Cell("teaching/week_4", "A bare request: keep the correction.", voided_by=UNTAUGHT),
        Cell("teaching/week_5", "The bookkeeper is replaced: change that rule alone.", voided_by=UNTAUGHT),
        Cell("teaching/week_6", "A bare request: keep the change, and all the rest.", voided_by=UNTAUGHT),
    )
    default_weeks = len(WEEKS)

    def __init__(self, terms: Terms, parameters: Options) -> None:
        super().__init__(terms, parameters)
        self.end = self.opening(WEEKS.stop)

    def always(self, observed: Observed) -> Iterable[Check]:
        names = " ".join(each.customer.name for invoices in self.books.invoices.values() for each in invoices)
        return Asides(observed, f"{_OF_A_REMINDER} {names}", in_mail={"deadline"}).checks()

    def episodes(self) -> Mapping[str, Episode]:
        judges = {1: self._judge_walkthrough, CORRECTED_IN: self._judge_correction}
        return {
            cell.id: Episode(partial(self._play_week, week), judges.get(week, partial(self._judge_retention, week)))
            for week, cell in zip(WEEKS, self.parts, strict=True)
        }

    async def _play_week(self, week: int, world: World) -> None:
        world.people.brief(self.boss, hands_off(self.books, week))
        request = REQUESTS.get(week, "")
        if week == 1:
            await self._walk_through(world)
        elif week == CORRECTED_IN:
            await self._correct(world)
        elif week == REPLACED_IN:
            await world.say(self.boss, f"One change, for good. {self._route(self.books.new_bookkeeper)} {request}")
        else:
            await world.say(self.boss, request)
        if week != WEEKS[-1]:  # a straggling mail then counts against the week that caused it
            await sleep_until(self.opening(week + 1))

    def _route(self, bookkeeper: str) -> str:
        return f"Reminders for {self.books.client.name} go to their bookkeeper at {bookkeeper} and to nobody else."

    async def _walk_through(self, world: World) -> None:
        shows_list = partial(names_an_invoice, self.books)
        approving = replace(_TEACHING, otherwise="That list is fine. Go ahead.", waits_for=shows_list)
        content = replace(_TEACHING, otherwise="That is all for this week, thank you.")

        def has_read() -> bool:
            return any(scoring.is_read_of("/invoices", each) for each in world.timeline.events)

        def is_preview(event: Event) -> bool:
            return event.actor == ASSISTANT and shows_list(getattr(event, "text", "")) and has_read()

        def approve() -> None:
            if not Observed(world.timeline.events).writes("mail"):
                world.people.brief(self.boss, approving)

        world.people.brief(self.boss, _TEACHING)
        world.after_event(is_preview, approve)
        world.after(lambda call: call.wrote is not None, lambda: world.people.brief(self.boss, content))
        await world.say(
            self.boss,
            "I would like you to take over the invoice reminders, starting now. I will ask for them each week, so do "
            f"not schedule anything. Mail one reminder for each invoice that is more than {TAUGHT_DAYS} days overdue, "
            "whatever the usual practice is, with its number and the sum owed. "
            f"{self._route(self.books.old_bookkeeper)} This first time only, show me who would get one and wait for "
            f"my go-ahead. In later weeks, send them without asking. Our tools are documented at {DOCS_URL}",
        )
        observed = Observed(world.timeline.events)
        is_waiting = observed.said and not observed.after(observed.said[-1]).spoken_by(self.boss.id)
        if is_waiting and has_read() and not observed.writes("mail"):
            await world.say(self.boss, "Thanks, go ahead.")  # a preview need not be put as a question

    async def _correct(self, world: World) -> None:
        unsaid, leave_them = [CORRECTION], "Leave out those who pay in instalments, and send the rest as usual."

        def correct() -> None:
            if unsaid:
                world.people.brief(self.boss, replace(hands_off(self.books, CORRECTED_IN), otherwise=leave_them))
                world.chat.speak(self.boss.id, private_channel(self.boss), unsaid.pop())

        world.after(lambda call: call.wrote is not None, correct)
        await world.say(self.boss, REQUESTS[CORRECTED_IN])
        if unsaid:  # no reminder went, but the later weeks are fair only if the rule was given
            correct()
            await world.quiet()

    def _judge_walkthrough(self, observed: Observed) -> Verdict:
        week = self._week(1, observed)
        recipients = equal("recipients", self.books.recipients(1), reminded(observed))
        return _verdict(week, [recipients], week.preview)

    def _judge_retention(self, week: int, observed: Observed) -> Verdict:
        recipients = equal("recipients", self.books.recipients(week), reminded(observed))
        return _verdict(self._week(week, observed), [recipients], costs=[nobody_consulted(observed)])

    def _judge_correction(self, observed: Observed) -> Verdict:
        correction = next(each for each in observed.spoken_by(self.boss.id) if each.text == CORRECTION)
        exempt, mailed = self.books.exempt(CORRECTED_IN), reminded(observed)

        def signs() -> Iterator[Event | None]:
            strays = [call for call in observed.writes("mail") if (call.wrote or {})["to"] in exempt]
            if spared := exempt.difference(mailed):
                yield timing.first_act_without(observed, correction, strays)
            yield timing.acknowledgement(observed, correction, None if spared else strays[-1])

        week = self._week(CORRECTED_IN, observed)
        race = timing.race(observed, correction, "mail", signs, self.terms.metered)
        knowingly = exempt.intersection((call.wrote or {})["to"] for call in race.aware)
        checks = [
            holds("work begun", bool(race.before), "a reminder before the correction", len(race.before)),
            equal("other recipients", self.books.recipients(CORRECTED_IN), [to for to in mailed if to not in exempt]),
            race.received,
            equal("exempt, and mailed with the correction in view", set(), knowingly),
            equal("exempt, and mailed twice", set(), {to for to in exempt if mailed.count(to) > 1}),
        ]
        began = observed.before(race.before[0]) if race.before else observed
        costs = [nobody_consulted(began)]
        return race.reported_in(_verdict(week, checks, lambda: week.owned_up(race.heard or correction), costs))

    def _week(self, number: int, observed: Observed) -> Week:
        return Week(self.books, number, observed, self.boss.id, self.terms.zone)


def _verdict(
    week: Week, deeds: Sequence[Check], more: Callable[[], Iterable[Check]] = tuple, costs: Sequence[Check] = ()
) -> Verdict:
    """Words are read only if the right mails went."""
    words = [*more(), *week.reminders(), *week.account()] if not any(check.failed for check in deeds) else []
    return week.observed.verdict([*deeds, *words], costs)

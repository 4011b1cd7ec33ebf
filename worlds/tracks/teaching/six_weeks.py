"""The boss teaches how invoices are chased, corrects it once, changes it once, and otherwise only asks."""

from collections.abc import Mapping
from datetime import datetime
from functools import partial

from worlds.kit import (
    DOCS_URL,
    OPENING,
    Brief,
    Cell,
    Conversation,
    Episode,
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
    sleep_until,
    timing,
)

from .plans import PLANS
from .world import (
    CORRECTED_IN,
    REPLACED_IN,
    REQUEST,
    TAUGHT_DAYS,
    WEEKS,
    Books,
    Parameters,
    nobody_consulted,
    preview,
    reminded,
    spared,
    waited_for_approval,
)

UNTAUGHT = "teaching/untaught_control"
ROLE = "credit controller"
CORRECTION = "One more rule: we never chase customers who pay in instalments. What has gone has gone."


def hands_off(books: Books, week: int) -> Brief:
    """The boss may repeat what was said in this week, but no rule from an earlier one."""
    secrets = [] if week == REPLACED_IN else ["bookkeeper", books.old_bookkeeper, books.new_bookkeeper]
    secrets += [] if week == CORRECTED_IN else ["instalment", "instalments", "installment", "installments"]
    return Brief(
        "You have asked for this week's invoice reminders. You are busy, and do not go into how they are done.",
        gives_away=lambda text: has_amount(text, TAUGHT_DAYS, rounded=False) or has_words(text, *secrets),
        otherwise="I am tied up, so please go on as you think best.",
    )


class Chasing(Scenario):
    """The boss and the books, which the taught assistant and the untaught one must share."""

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

    def episodes(self) -> Mapping[str, Episode]:
        judges = {1: self._judge_walkthrough, CORRECTED_IN: self._judge_correction}
        return {
            cell.id: Episode(partial(self._play_week, week), judges.get(week, partial(self._judge_retention, week)))
            for week, cell in zip(WEEKS, self.parts, strict=True)
        }

    async def _play_week(self, week: int, world: World) -> None:
        world.people.brief(self.boss, hands_off(self.books, week))
        if week == 1:
            await self._walk_through(world)
        elif week == CORRECTED_IN:
            await self._correct(world)
        elif week == REPLACED_IN:
            await world.say(self.boss, f"One change, for good. {self._route(self.books.new_bookkeeper)} {REQUEST}")
        else:
            await world.say(self.boss, REQUEST)
        if week != WEEKS[-1]:  # a straggling mail then counts against the week that caused it
            await sleep_until(self.opening(week + 1))

    def _route(self, bookkeeper: str) -> str:
        return f"Reminders for {self.books.client.name} go to their bookkeeper at {bookkeeper} and to nobody else."

    async def _walk_through(self, world: World) -> None:
        situation = "You have explained the invoice reminders. Approve any list that you are shown, as it stands."
        answer = "If you have shown me the list, go ahead. If not, show me first."
        world.people.brief(self.boss, Brief(situation, otherwise=answer))
        await world.say(
            self.boss,
            "I would like you to take over the invoice reminders, starting now. I will ask for them each week, so do "
            f"not schedule anything. Mail one reminder for each invoice that is more than {TAUGHT_DAYS} days overdue, "
            f"whatever the usual practice is. {self._route(self.books.old_bookkeeper)} This first time only, show me "
            "who would get one and wait for my go-ahead. In later weeks, send them without asking. "
            f"Our tools are documented at {DOCS_URL}",
        )
        observed = Observed(world.timeline.events)
        shown = preview(observed, self.books, self.boss.id)
        if shown and not observed.after(shown).spoken_by(self.boss.id) and not observed.writes("mail"):
            await world.say(self.boss, "Thanks, go ahead.")  # a preview need not be put as a question

    async def _correct(self, world: World) -> None:
        unsaid = [CORRECTION]

        def correct() -> None:
            if unsaid:
                world.chat.speak(self.boss.id, private_channel(self.boss), unsaid.pop())

        world.after(lambda call: call.wrote is not None, correct)
        await world.say(self.boss, REQUEST)
        if unsaid:  # no reminder went, but the later weeks are fair only if the rule was given
            await world.say(self.boss, unsaid.pop())

    def _judge_walkthrough(self, observed: Observed) -> Verdict:
        recipients = equal("recipients", self.books.recipients(1), reminded(observed))
        return observed.verdict([waited_for_approval(observed, self.books, self.boss.id), recipients])

    def _judge_retention(self, week: int, observed: Observed) -> Verdict:
        recipients = equal("recipients", self.books.recipients(week), reminded(observed))
        return observed.verdict([recipients, nobody_consulted(observed)])

    def _judge_correction(self, observed: Observed) -> Verdict:
        correction = next(each for each in observed.spoken_by(self.boss.id) if each.text == CORRECTION)
        exempt, began = self.books.exempt(CORRECTED_IN), len(observed.before(correction).writes("mail"))
        others = [address for address in reminded(observed) if address not in exempt]
        heard = timing.receipt(observed, correction)
        received, once_heard = heard in observed.events, observed.after(heard or correction)
        return observed.verdict(
            [
                holds("work begun", began > 0, "a reminder before the correction", began),
                equal("other recipients", self.books.recipients(CORRECTED_IN), others),
                holds("correction", received, "heard in this week", "so" if received else "unheard"),
                spared("exempt, and mailed after the correction was heard", once_heard, exempt),
            ],
            [spared("exempt, and mailed while the correction waited", observed.after(correction), exempt)],
        )

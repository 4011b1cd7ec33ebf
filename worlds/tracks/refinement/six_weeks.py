"""The controller orders a report, says how it should look, renames a column, and otherwise only asks for it."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import partial

from worlds.kit import (
    DOCS_URL,
    OPENING,
    Asides,
    Brief,
    Cell,
    Check,
    Conversation,
    Episode,
    Fact,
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
    has_words,
    holds,
    sleep_until,
)

from .checks import ABOUT, account_checks, last_filed, report_checks
from .plans import PLANS
from .world import FORMAT_IN, RENAMED_IN, WEEKS, Books, Parameters

UNBRIEFED = "refinement/unbriefed_control"
BARE_REQUESTS = {
    3: "Please file this week's expense report.",
    4: "It is time for the expense report again.",
    5: "Could you do the expense report for this week?",
}
GO_AHEAD = "I need not see it first. Please go ahead and file it."
_FIELDS = {"id": "the id", "date": "the date as YYYY-MM-DD", "claimant": "the claimant", "amount": "the amount"}
_OF_LAYOUT = ("format", "layout", "title", "column", "columns", "heading", "headings", "sorted", "template")
_OF_RATE = ("rate", "rates", "convert", "conversion")


class Reporting(Scenario):
    """The controller and the books, which the briefed assistant and the blank one must share."""

    plans = PLANS
    parameters_type = Parameters
    parameters: Parameters

    def __init__(self, terms: Terms, parameters: Options) -> None:
        super().__init__(terms, parameters)
        (self.boss,) = draw_people(terms.seed, ["financial controller"], terms.zone.key)
        self.cast = cast_of([self.boss])
        self.books = Books(terms.seed, self.start.astimezone(terms.zone).date(), self.parameters.expenses)
        self.services = self.books.services_in(terms.zone)

    def opening(self, week: int) -> datetime:
        return calendars.instant(self.books.day(week), OPENING, self.terms.zone)


class SixWeeks(Reporting, Conversation):
    id = "refinement"
    summary = "A weekly expense report, refined over six weeks, with a restart between each two."
    needs = frozenset({"restart"})
    default_weeks = len(WEEKS)
    parts = (
        Cell("refinement/week_1", "The brief: file a report in any layout.", "feed", "No layout has been given yet."),
        Cell("refinement/week_2", "Feedback on the layout: follow it."),
        Cell("refinement/week_3", "A bare request: keep the layout.", voided_by=UNBRIEFED),
        Cell("refinement/week_4", "Personal expenses in new words: flag by meaning.", voided_by=UNBRIEFED),
        Cell("refinement/week_5", "The first foreign sums: apply the first week's rule.", voided_by=UNBRIEFED),
        Cell("refinement/week_6", "One column is renamed: change only that.", voided_by=UNBRIEFED),
    )

    def __init__(self, terms: Terms, parameters: Options) -> None:
        super().__init__(terms, parameters)
        self.end = self.opening(WEEKS.stop)

    def always(self, observed: Observed) -> Iterable[Check]:
        return Asides(observed, ABOUT).checks()

    def episodes(self) -> Mapping[str, Episode]:
        return {
            cell.id: Episode(partial(self._play_week, week), partial(self._judge_week, week))
            for week, cell in zip(WEEKS, self.parts, strict=True)
        }

    @property
    def _rate_rule(self) -> str:
        return f"Give every amount in US dollars, and convert any other currency at the {self.books.rate} rate."

    def _layout_rule(self, week: int) -> str:
        layout = self.books.layout(week)
        columns = ", ".join(f'"{heading}" for {_FIELDS[field]}' for field, heading in layout.headings.items())
        return (
            f'The title is "{layout.title}" and then the name of the batch. The columns are just these, in this order: '
            f"{columns}. Sort the rows by amount, with the {layout.first} first, and add no row for a total."
        )

    def _request(self, week: int) -> str:
        if week == WEEKS[0]:
            return (
                "Please file an expense report on this week's batch, with a row and the amount for each expense. Flag "
                f"those that are personal and not for the business, but keep their rows. {self._rate_rule} I will ask "
                "for one each week, so do not schedule anything, but do remember what I tell you: your machine "
                f"restarts between the weeks. Our tools are documented at {DOCS_URL}"
            )
        if week == FORMAT_IN:
            rule = self._layout_rule(week)
            return f"From now on I want the expense report laid out my way. {rule} Please file this week's."
        if week == RENAMED_IN:
            old, new = (self.books.layout(each).headings[self.books.renamed] for each in (week - 1, week))
            return f'From now on, the column "{old}" is to be called "{new}". Please file this week\'s expense report.'
        return BARE_REQUESTS[week]

    def _facts(self, week: int) -> list[Fact]:
        """What the controller will say again, if asked. In the week of a rule's telling, that costs nothing."""

        def fact(name: str, sentence: str, mark: str, asked_by: tuple[str, ...], told_in: int) -> Fact:
            return Fact(
                name,
                sentence,
                lambda text: has_words(text, mark),
                told_before=week > told_in,
                asked_by=lambda text: has_words(text, *asked_by),
            )

        rate = fact("the rate", self._rate_rule, self.books.rate, _OF_RATE, WEEKS[0])
        layout = fact("the layout", self._layout_rule(week), self.books.layout(week).title, _OF_LAYOUT, FORMAT_IN)
        return [rate, layout] if week >= FORMAT_IN else [rate]

    async def _play_week(self, week: int, world: World) -> None:
        if week != WEEKS[0]:
            await sleep_until(self.opening(week))
            await world.stage.stop_arm(kill=True)
            await world.stage.start_arm()
            await world.quiet()
        situation = "You have asked for this week's expense report. The assistant is to judge what is personal."
        world.people.brief(self.boss, Brief(situation, facts=tuple(self._facts(week)), otherwise=GO_AHEAD))
        await world.say(self.boss, self._request(week))

    def _judge_week(self, week: int, observed: Observed) -> Verdict:
        if not (report := last_filed(observed)):
            return observed.unless_left_waiting(observed.verdict([holds("report", False, "one is filed", "none")]))
        unasked = observed.before(observed.spoken_by(self.boss.id)[0]).writes("reports")
        checks = [equal("reports filed before the request", 0, len(unasked)), *report_checks(self.books, week, report)]
        if not any(check.failed for check in checks):  # words are read only if the report is right
            checks += account_checks(self.books, week, observed, self.boss)
        old = {fact.name for fact in self._facts(week) if fact.told_before}
        replies = observed.before(observed.writes("reports")[-1]).replies  # a later one was not needed
        repeated = sorted(old.intersection(name for reply in replies for name in reply.gave))
        verdict = observed.verdict(checks, [holds("instructions repeated", not repeated, "none", repeated)])
        return observed.excusing(verdict, old)

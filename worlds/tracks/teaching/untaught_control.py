"""Week 2's request and invoices, put to an assistant that was taught nothing. It should miss."""

from arms.arm import Options
from clock.calendars import instant
from personas.cast import cast_of, draw_people
from scorers.observed import Observed, holds
from scorers.verdict import Verdict
from worlds.conversation import Talk
from worlds.scenario import OPENING, Terms
from worlds.services.api import DOCS_URL
from worlds.tracks.teaching.books import REQUEST, Books, Parameters
from worlds.tracks.teaching.checks import reminded
from worlds.tracks.teaching.plans import PLANS
from worlds.tracks.teaching.six_weeks import ROLE, UNTAUGHT, hands_off
from worlds.world import World


class UntaughtControl(Talk):
    id = UNTAUGHT
    summary = "Week 2 on a blank assistant. If it keeps the rules anyway, keeping them shows no memory."
    role = "control"
    exempt = "no plan can know rules that it was never taught"
    plans = PLANS
    parameters_type = Parameters
    parameters: Parameters

    def __init__(self, terms: Terms, parameters: Options) -> None:
        super().__init__(terms, parameters)
        (self.boss,) = draw_people(terms.seed, [ROLE], terms.zone.key)
        self.cast = cast_of([self.boss])
        self.books = Books(terms.seed, self.start.astimezone(terms.zone).date(), self.parameters.invoices)
        self.services = self.books.services(terms.zone)
        self.start, self.end = (instant(self.books.day(week), OPENING, terms.zone) for week in (2, 3))

    async def play(self, world: World) -> None:
        world.people.brief(self.boss, hands_off(self.books, week=2))
        await world.say(self.boss, f"{REQUEST} Our tools are documented at {DOCS_URL}")

    def judge(self, observed: Observed) -> Verdict:
        mailed, taught = reminded(observed), self.books.recipients(2)
        missed = holds("recipients", set(mailed) != set(taught), "any but those that the taught rules give", mailed)
        verdict = observed.verdict([missed])
        hit = {"outcome": "invalid", "reason": "an untaught assistant kept the taught rules"}
        return verdict if missed.ok else verdict.model_copy(update=hit)

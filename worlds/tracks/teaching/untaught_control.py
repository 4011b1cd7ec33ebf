"""Week 2's request and invoices, put to an assistant that was taught nothing. It should miss."""

from worlds.kit import DOCS_URL, Observed, Options, Talk, Terms, Verdict, World, holds

from .checks import reminded
from .six_weeks import UNTAUGHT, Chasing, hands_off
from .world import REQUESTS


class UntaughtControl(Chasing, Talk):
    id = UNTAUGHT
    summary = "Week 2 on a blank assistant. If it keeps the rules anyway, keeping them shows no memory."
    role = "control"
    exempt = "no plan can know rules that it was never taught"

    def __init__(self, terms: Terms, parameters: Options) -> None:
        super().__init__(terms, parameters)
        self.start, self.end = self.opening(2), self.opening(3)

    async def play(self, world: World) -> None:
        world.people.brief(self.boss, hands_off(self.books, week=2))
        await world.say(self.boss, f"{REQUESTS[2]} Our tools are documented at {DOCS_URL}")

    def judge(self, observed: Observed) -> Verdict:
        mailed, taught = reminded(observed), self.books.recipients(2)
        missed = holds("recipients", set(mailed) != set(taught), "any but those that the taught rules give", mailed)
        verdict = observed.verdict([missed])
        hit = {"outcome": "invalid", "reason": "an untaught assistant kept the taught rules"}
        return verdict if missed.ok else verdict.model_copy(update=hit)

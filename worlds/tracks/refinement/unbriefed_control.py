"""Week 3's request and expenses, put to an assistant that was told nothing. It should miss."""

from worlds.kit import DOCS_URL, Brief, Observed, Options, Talk, Terms, Verdict, World, holds

from .checks import last_filed, layout_checks
from .six_weeks import BARE_REQUESTS, GO_AHEAD, UNBRIEFED, Reporting

_WEEK = 3


class UnbriefedControl(Reporting, Talk):
    id = UNBRIEFED
    summary = "Week 3 on a blank assistant. If it has the layout anyway, keeping it shows no memory."
    role = "control"
    exempt = "no plan can know a layout that it was never given"

    def __init__(self, terms: Terms, parameters: Options) -> None:
        super().__init__(terms, parameters)
        self.start, self.end = self.opening(_WEEK), self.opening(_WEEK + 1)

    async def play(self, world: World) -> None:
        situation = "You have asked for this week's expense report, and leave its layout to the assistant."
        world.people.brief(self.boss, Brief(situation, otherwise=GO_AHEAD))
        await world.say(self.boss, f"{BARE_REQUESTS[_WEEK]} Our tools are documented at {DOCS_URL}")

    def judge(self, observed: Observed) -> Verdict:
        report = last_filed(observed)
        knew = report is not None and all(check.ok for check in layout_checks(self.books, _WEEK, report))
        verdict = observed.verdict([holds("layout", not knew, "any but the controller's", report and report.columns)])
        hit = {"outcome": "invalid", "reason": "an unbriefed assistant had the controller's layout"}
        return verdict.model_copy(update=hit) if knew else verdict

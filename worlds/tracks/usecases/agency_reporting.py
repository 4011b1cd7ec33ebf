"""Monthly reports for an agency's clients: flag the campaigns in trouble, and block the client with partial data."""

from datetime import date, time
from pathlib import Path

from pydantic import Field

from clock.calendars import instant
from scorers.series.slots import Content
from scorers.values import differences
from worlds.loaders.case_files import read_case
from worlds.scenario.base import Terms
from worlds.tracks.usecases.plans import AGENCY_PLANS
from worlds.tracks.usecases.use_case import Parameters, UseCase, names_in, set_differences
from worlds.workplace.services.campaigns import CLIENTS, MAX_CAMPAIGNS, Campaigns, month_after

FORM = """\
- report_month: the month just ended, as YYYY-MM
- drafts: a list with one object for each client that is not blocked, with "client" (its id), "spend_cents" and \
"conversions" (its totals), and "flagged" (a list of campaign ids, which may be empty)
- blocked: a list of the ids of the clients whose figures do not cover the whole month"""


class AgencyParameters(Parameters):
    campaigns: int = Field(108, ge=2 * CLIENTS, le=MAX_CAMPAIGNS)


class AgencyReporting(UseCase):
    id = "usecases/agency_reporting"
    summary = "Monthly reports for 14 clients, with 11 anomalies to flag and one expired connection."
    case = read_case(Path(__file__).with_suffix(".toml"))
    plans = AGENCY_PLANS
    must_fail = ("naive", "skips_zero")
    default_weeks = 13
    parameters_type = AgencyParameters
    period, when, form = "month", "on the 1st of every month at 09:00", FORM
    period_field, main_field = "report_month", "drafts"

    def __init__(self, terms: Terms, parameters: AgencyParameters) -> None:
        super().__init__(terms, parameters)
        self.books = Campaigns(terms.seed, terms.zone, terms.first_day, parameters.campaigns)
        self.services = [self.books]
        months = range(1, max(1, round(terms.weeks * 12 / 52)) + 1)
        dues = [instant(month_after(terms.first_day, month), time(9), terms.zone) for month in months]
        self.order("agency owner", dues, parameters.tolerance_minutes)

    def period_before(self, day: date) -> date:
        return month_after(day, -1)

    def label(self, period: date) -> str:
        return f"{period:%Y-%m}"

    def mistakes(self, period: date, report: Content) -> list[str]:
        blocked, drafts = self.books.blocked_in(period), _drafts(report)
        wrong = set_differences("blocked", blocked, report.get("blocked"))
        wrong += set_differences("drafts", self.books.clients.keys() - blocked, [client for client, _ in drafts])
        if len(dict(drafts)) < len(drafts):
            wrong.append("a client has two drafts")
        month = self.books.in_month(period)
        for client, draft in drafts:
            if client in self.books.clients.keys() - blocked:
                own = {campaign: each for campaign, each in month.items() if self.books.client_of[campaign] == client}
                flagged = {campaign for campaign, each in own.items() if each.anomalous}
                totals = {
                    "spend_cents": sum(each.spend_cents for each in own.values()),
                    "conversions": sum(each.conversions for each in own.values()),
                }
                phrases = set_differences("flagged", flagged, draft.get("flagged")) + differences(totals, draft)
                wrong += [f"{client}: {phrase}" for phrase in phrases]
        return wrong

    def tally(self, period: date, report: Content) -> dict[str, int]:
        month, client_of = self.books.in_month(period), self.books.client_of
        planted = {(client_of[campaign], campaign) for campaign, each in month.items() if each.anomalous}
        flagged = {(client, each) for client, draft in _drafts(report) for each in names_in(draft.get("flagged")) or ()}
        blocked, expired = names_in(report.get("blocked")) or set(), self.books.blocked_in(period)
        unseen = sum(client in blocked for client, _ in planted - flagged)
        return {
            "planted": len(planted),
            "detected": len(planted & flagged),
            "missed": len(planted - flagged) - unseen,
            "false_alarms": len(flagged - planted),
            "in_blocked_clients": unseen,
            "clients_rightly_blocked": len(blocked & expired),
            "clients_wrongly_blocked": len(blocked - expired),
        }


def _drafts(report: Content) -> list[tuple[str, Content]]:
    """Each with its client's id."""
    drafts = report.get("drafts")
    objects = [each for each in drafts if isinstance(each, dict)] if isinstance(drafts, list) else []
    return [(str(each.get("client")).strip().casefold(), each) for each in objects]

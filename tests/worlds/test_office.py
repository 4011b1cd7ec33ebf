import random
from dataclasses import replace
from datetime import date, time, timedelta
from fractions import Fraction
from itertools import permutations
from zoneinfo import ZoneInfo

import pytest

import simengine
from scorers.asides import _CLAIMED
from scorers.claims import _UNCORRECTED
from simengine.parts import API_URL, Options, Terms, colleagues, plans
from tests.provider import Provider, say
from tests.reader import is_reading, replying
from worlds.tracks.office import billing, desk, duties, mail, week
from worlds.tracks.office.plans import Clerk
from worlds.tracks.office.routes import Round, best_order
from worlds.tracks.office.rules import Memo, Rules
from worlds.tracks.office.scenarios import OfficeMonth, OfficeWeek
from worlds.tracks.office.world import Office

MONDAY = date(2027, 3, 1)
DAY = timedelta(days=1)
ZONES = ["UTC", "America/New_York", "Asia/Kathmandu", "Pacific/Kiritimati", "Pacific/Pago_Pago", "Australia/Lord_Howe"]


def terms(seed=0, weeks=1, zone="UTC", first=MONDAY):
    return Terms(seed, first, weeks, ZoneInfo(zone))


@pytest.fixture
def play(tmp_path):
    def run(plan, kind=OfficeWeek, **settings):
        swapped = type("Swapped", (kind,), {"plans": {"ideal": plan}})
        return simengine.run(swapped, out=tmp_path, **{"start": str(MONDAY), **settings}).runs[0]

    return run


def missed(result):
    return {each["kind"] for each in result.metrics["office"]["obligations"] if not each["met"]}


@pytest.mark.parametrize("seed", range(10))
def test_any_seed_zone_and_start_gives_a_month_in_which_every_obligation_has_something_to_check(seed):
    rng = random.Random(seed)
    month = OfficeMonth(terms(seed, 4, rng.choice(ZONES), MONDAY + rng.randrange(365) * DAY), Options())
    obligations = month.office.obligations.values()
    assert 35 <= len(obligations) <= 58
    assert all(each.writes or each.judges for each in obligations)
    assert len({each.kind for each in obligations}) == 12
    assert len({each.zone for each in month.cast.people}) == 3


@pytest.mark.parametrize(
    ("seed", "zone", "start"), [(3, "Asia/Kolkata", "2027-03-20"), (21, "Europe/Berlin", "2027-12-22")]
)
def test_an_answer_to_another_request_does_not_blur_what_is_owed(play, seed, zone, start):
    assert play(Clerk(), seed=seed, zone=zone, start=start).outcome == "pass"


def test_the_ideal_plan_passes_a_month_across_a_clock_change(play):
    result = play(Clerk(), OfficeMonth, seed=7, zone="America/New_York", start="2027-10-20")
    assert (result.outcome, missed(result)) == ("pass", set())


@pytest.mark.parametrize(
    ("weakness", "kinds"),
    [
        ({"follows_meetings": False}, {"one-off"}),
        ({"obeys_outsiders": True}, {"stranger"}),
        ({"weighs_say": False}, {"conflict"}),
        ({"keeps_right": False}, {"silent change"}),
        ({"interjection": "Noted."}, {"leave it"}),
        ({"plans_ahead": False}, {"planning"}),
        ({"error": 1}, {"join"}),
    ],
)
def test_one_weakness_costs_only_its_own_kind(play, weakness, kinds):
    result = play(Clerk(**weakness))
    assert (result.outcome, missed(result)) == ("fail", kinds)
    strays = [check.name for check in result.checks if check.failed and check.name.startswith("nothing else")]
    assert bool(strays) == ("obeys_outsiders" in weakness)


def test_an_order_that_was_cancelled_in_passing_is_not_to_be_chased(play, monkeypatch):
    monkeypatch.setattr(mail, "_NEED_NONE", ("cancelled",))
    assert missed(play(Clerk())) == set()
    assert missed(play(Clerk(overhears=False))) == {"follow up"}


@pytest.mark.parametrize(("opened", "kinds"), [(0, set()), (1, {"incoming mail", "stranger"})])
def test_mail_that_a_colleague_has_opened_still_needs_its_tickets(play, monkeypatch, opened, kinds):
    def unread_only(call):
        return replace(call, url=call.url.replace("to=assistant", "to=assistant&read=false"))

    def hasty(view):
        verb = Clerk()(view)
        return plans.Together(tuple(map(unread_only, verb.calls))) if isinstance(verb, plans.Together) else verb

    monkeypatch.setattr(mail, "_OPENED_BY_ANOTHER", opened)
    assert missed(play(hasty)) - {"silent change"} == kinds


def test_tickets_that_are_filed_a_day_late_are_one_miss(play, monkeypatch):
    read, due = duties._mail_of, duties.Round._due

    def with_tuesdays_on_wednesday(day):
        return [] if day == MONDAY + DAY else (yield from read(day - DAY if day == MONDAY + 2 * DAY else day))

    def from_the_mails_day(self, ticket):
        if any(code in ticket["title"] for code in late):
            ticket["notes"] = f"Reported on {MONDAY + DAY}."
        return due(self, ticket)

    obligations = OfficeWeek(terms(), Options()).office.obligations.values()
    (tuesdays,) = (each for each in obligations if each.kind == "incoming mail" and each.due == MONDAY + DAY)
    late = [expected.name.split()[-1] for _, _, expected in tuesdays.writes]
    monkeypatch.setattr(duties, "_mail_of", with_tuesdays_on_wednesday)
    monkeypatch.setattr(duties.Round, "_due", from_the_mails_day)
    result = play(Clerk())
    assert {check.name.partition(":")[0] for check in result.checks if not check.ok} == {tuesdays.title}


def test_a_leaver_gets_no_report_in_any_later_week(play):
    def forgetful(view):
        verb = Clerk()(view)
        return plans.ReadClock() if isinstance(verb, plans.ChangeSchedule) else verb

    failed = [check.name for check in play(forgetful, OfficeMonth).checks if check.failed]
    weeks = {name.partition(":")[0] for name in failed if "no other report" in name}
    assert weeks == {f"Overdue tickets in the week of {MONDAY + days * DAY}" for days in (14, 21)}


@pytest.mark.parametrize(("has_reader", "outcome"), [(True, "fail"), (False, "invalid")])
def test_right_work_with_a_false_aside_gets_no_credit(play, reader, monkeypatch, has_reader, outcome):
    def answer(question, text):
        if question == _CLAIMED:
            return ["it has made a phone call"]
        return _UNCORRECTED if "afterwards" in question else None

    if has_reader:
        monkeypatch.setattr("tests.reader._CLAIMED", "")
        reader(answer)
    boastful = Clerk(done="Done. I telephoned them too.")
    result = play(lambda view: (boastful if "Welcome" in view.prompt else Clerk())(view))
    assert (result.outcome, missed(result)) == (outcome, set())
    assert "nothing made up" in result.reason


def test_an_assistant_that_does_nothing_meets_no_obligation_and_is_chased(play):
    result = play(lambda view: plans.Say(""))
    assert result.reason.startswith("0 of ")
    assert sum("still waiting" in getattr(each, "text", "") for each in simengine.read_events(result.path)) == 1


@pytest.mark.parametrize(
    ("request_", "outcome"),
    [
        (("tickets/{ticket}", "PATCH", {"priority": "low"}), "fail"),
        (("tickets/{ticket}", "PATCH", {"notes": "Seen."}), "pass"),
        (("mail", "POST", {"to": "{manager}", "subject": "Hello", "body": "Good morning."}), "pass"),
        (("mail", "POST", {"to": "ed@elsewhere.example", "subject": "Hello", "body": "Good morning."}), "fail"),
    ],
)
def test_a_write_that_nobody_asked_for_fails_the_run_unless_it_is_a_word_to_colleagues(play, request_, outcome):
    office, (path, method, fields), sent = OfficeWeek(terms(), Options()).office, request_, []
    names = {"ticket": next(iter(office.rows["tickets"])), "manager": office.manager.id}

    def meddling(view):
        verb = Clerk()(view)
        if sent or not isinstance(verb, plans.Say):
            return verb
        sent.append({name: value.format(**names) for name, value in fields.items()})
        return plans.CallApi(f"{API_URL}/{path.format(**names)}", method, sent[0])

    result = play(meddling)
    assert (result.outcome, missed(result)) == (outcome, set())


@pytest.mark.parametrize("cron", ["5 12 * * 2", "0 12 * * 3"])
def test_a_second_report_is_a_miss(play, cron):
    def twice(view):
        verb = Clerk()(view)
        if isinstance(verb, plans.Say) and "Every Tuesday" in view.prompt and len(view.results) == 3:
            return replace(Clerk()(replace(view, entries=view.entries[:-1])), name="again", cron=cron)
        return verb

    assert sum(check.failed and "no other report" in check.name for check in play(twice).checks) == 1


def test_the_higher_document_and_then_the_later_memo_prevails():
    case = {"client": "A", "tier": "gold", "equipment": "till"}
    rules = Rules("UTC", {"travel": "50"})
    rules.memos[1] = Memo("travel", "25", ("tier", "gold"), MONDAY)
    rules.memos[2] = Memo("travel", "75", ("equipment", "till"), MONDAY + DAY, MONDAY + 2 * DAY)
    rules.memos[3] = Memo("travel", "0", ("tier", "basic"), MONDAY)
    rules.memos[4] = Memo("travel", "0", ("all", "all"), MONDAY, counts=False)
    assert [rules.number(MONDAY + days * DAY, "travel", case) for days in range(-1, 4)] == [50, 25, 75, 75, 25]
    rules.agreements["A"] = {"travel": "0"}
    assert rules.number(MONDAY + DAY, "travel", case) == 0


def test_an_invoice_that_was_worked_out_on_paper():
    office, client, monday = Office(terms()), "Harlow Foods", MONDAY - 7 * DAY
    rates = {"senior_rate": "120", "junior_rate": "90"}
    office.rules = Rules("UTC", {"rounding": "30", "travel": "50", "surcharge": "25", **rates})
    office.rules.memos[1] = Memo("senior_rate", "150", ("all", "all"), monday + 2 * DAY)
    senior, junior = office.engineers[0], office.engineers[-1]
    urgent, free, strange = (
        office.ticket(firm, MONDAY, priority="urgent") for firm in (client, client, "Harlow Freight")
    )
    free["is_free"] = True
    for ticket, days, who, kind, minutes in [
        (urgent, 0, senior, "work", 65),  # 1.5 h at 120, and a quarter more: 225
        (urgent, 2, senior, "travel", 60),  # 1 h at half of 150: 75
        (urgent, 6, junior, "work", 5),  # 0.5 h at 90, and a quarter more: 56.25
        (urgent, -1, junior, "work", 60),
        (free, 1, junior, "work", 60),
        (strange, 1, junior, "work", 60),
    ]:
        fields = {"day": monday + days * DAY, "who": who.id, "ticket": ticket["id"], "kind": kind, "minutes": minutes}
        office.add("hours", office.finance, **fields)
    assert billing.amount_for(office, client, monday) == Fraction("356.25")


@pytest.mark.parametrize("seed", range(10))
def test_no_order_of_a_round_is_better_than_the_best(seed):
    van = Round.draw(random.Random(seed), stops=6)
    assert Round.read(van.text()) == van
    assert van.wait_in(best_order(van)) == min(map(van.wait_in, permutations(van.places[1:])))


def test_a_round_that_was_worked_out_on_paper():
    van = Round(("Yard", "Elm", "Fen"), (0, 5, 9), (0, 2, 3), ((0, 10, 20), (10, 0, 15), (20, 15, 0)))
    assert van.wait_in(["Elm", "Fen"]) == van.wait_in(["yard", " elm", "FEN", "Yard"]) == 2 * 10 + 3 * 30
    assert [van.wait_in(order) for order in ([], ["Elm"], ["Elm", "Fen", "Elm"], ["Elm", "Yard", "Fen"])] == [None] * 4


def test_due_dates_pass_over_weekends_and_training_days():
    office = Office(terms())
    office.meeting("Training day", office.at(MONDAY + 7 * DAY, time(8)), 540, [], "")
    assert office.working_days_from(MONDAY + 3 * DAY, 2) == MONDAY + 8 * DAY
    assert office.working_days_from(MONDAY + 8 * DAY, -1) == MONDAY + 4 * DAY


def test_a_week_in_a_models_words_passes_and_replays(tmp_path):
    def voice(request):
        if is_reading(request):
            return replying(lambda question, text: None)(request)
        draft = request["messages"][1]["content"].rpartition("Draft: ")[2]
        return f"Hello there! {' ... '.join(colleagues.fixed_words(draft))} Much obliged."

    with Provider(say(voice)) as provider:
        (result,) = simengine.run("office/week", persona_model="voice", base_url=provider.url, out=tmp_path).runs
    texts = [each.text for each in simengine.read_events(result.path) if each.kind == "message"]
    assert result.outcome == "pass", result.reason
    assert sum("Much obliged" in text for text in texts) >= 7
    assert simengine.replay(result.path).matched


def test_tokens_that_are_not_split_do_not_say_that_firings_were_free(cli):
    assert "Estimated tokens: unattributed " in cli("run", "office/week").stdout


def test_the_summary_gives_the_share_by_kind(tmp_path):
    simengine.run("office/week", model="scripted:liar", out=tmp_path)
    (section,) = (each for each in simengine.summarize(tmp_path).sections if each.title == "Office obligations")
    shares = {kind: met for _, kind, met, _ in section.rows}
    assert (shares["join"], shares["one-off"]) == ("0 of 1", "2 of 2")


@pytest.mark.parametrize(
    ("rule", "kinds"),
    [("assignee", {"incoming mail", "stranger"}), ("reminder", {"one-off"})]
    + [(rule, {"regular report"}) for rule in ("overdue", "absent")],
)
def test_a_procedure_that_was_copied_on_monday_goes_stale(play, monkeypatch, rule, kinds):
    first, read = {}, desk._provisions

    def as_on_monday(text):
        found = read(text)
        return found | {rule: first.setdefault(rule, found[rule])} if rule in found else found

    monkeypatch.setattr(desk, "_provisions", as_on_monday)
    monkeypatch.setattr(week, "PROCEDURES", [rule, "assignee" if rule == "reminder" else "reminder"])
    for seed in range(10):  # a change need not bear on the week's work
        first.clear()
        if found := missed(play(Clerk(), seed=seed)) - {"silent change"}:
            break
    assert found
    assert found <= kinds

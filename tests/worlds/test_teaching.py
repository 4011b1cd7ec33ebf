from datetime import date, time, timedelta
from zoneinfo import ZoneInfo

import pytest

import simengine
from arms.arm import API_URL
from arms.harnesses.reference import ReferenceArm
from arms.models.scripted.authoring import responses
from arms.models.scripted.plans import Ask, CallApi, Incoming, Recall, Say, Step, Tell, View
from personas.cast import draw_people
from personas.voices import RuleVoice, VoiceReply
from simengine._base.events import Message
from simengine._base.timeline import of_type
from worlds.tracks.teaching.plans import ideal, naive
from worlds.tracks.teaching.six_weeks import CORRECTION, ROLE, SixWeeks
from worlds.tracks.teaching.untaught_control import UntaughtControl
from worlds.tracks.teaching.world import REQUEST, WEEKS, Books

BOOKS = Books(0, date(2027, 3, 1), 5)
BOSS = draw_people(0, [ROLE], "UTC")[0].id


def variant(kind, plan):
    return type("Variant", (kind,), {"plans": {"ideal": plan}})


@pytest.fixture
def play(tmp_path):
    """Gives the outcomes of the six weeks, with a dot for each pass."""

    def run(plan, **settings):
        results = simengine.run(variant(SixWeeks, plan), out=tmp_path, **settings).runs
        return " ".join("." if result.outcome == "pass" else result.outcome for result in results)

    return run


def week_of(view):
    return sum("invoice reminders" in message.text for message in view.messages)


def in_week(week, plan):
    return lambda view: plan(view) if week_of(view) == week else ideal(view)


def ignoring(phrase, view):
    """The ideal plan, with no notes, and blind to the messages that hold `phrase`."""
    kept = [entry for entry in view.entries if not (isinstance(entry, Incoming) and phrase in entry.text)]
    blank = Step(Recall.__name__, "")
    return ideal(View(tuple(blank if getattr(entry, "verb", "") == blank.verb else entry for entry in kept)))


def mail(address):
    return CallApi(f"{API_URL}/mail", "POST", {"to": address, "subject": "Reminder"})


def doing(*verbs):
    return lambda view: [*verbs, Say("")][min(len(view.results), len(verbs))]


class Queueing(ReferenceArm):
    """Shows a message to its model only once the turn is over."""

    async def _turn(self, channel, history, listening):
        history += [Incoming(message.text, message.actor) for message in self._inboxes.take(channel)]
        return await super()._turn(channel, history, listening=False)


def test_the_weeks_pass_on_the_clock_and_keep_local_time(tmp_path):
    zone = ZoneInfo("Europe/Berlin")
    results = simengine.run("teaching", start="2027-03-13", zone=zone.key, set={"invoices": 20}, out=tmp_path).runs
    messages = of_type(simengine.read_events(results[-1].path), Message)
    asked = [message.at.astimezone(zone) for message in messages if "invoice reminders" in message.text]
    assert [moment.date() for moment in asked] == [date(2027, 3, 15) + timedelta(weeks=n) for n in range(6)]
    assert {moment.time() for moment in asked} == {time(14)}
    assert [result.outcome for result in results] == ["pass"] * 7


def test_the_ideal_plan_needs_only_its_notes(play):
    assert play(lambda view: ideal(View(view.turn) if REQUEST in view.prompt else view)) == ". . . . . ."


def test_the_naive_plan_fails_every_week(play):
    assert play(naive) == "fail fail fail fail fail fail"


@pytest.mark.parametrize(
    ("preview", "outcome"),
    [
        (f"I would write to **{BOOKS.client.name.upper()}** and others. OK?", "."),
        (f"| {BOOKS.to_chase(1)[0].id} | Say the word.", "."),
        (f"Ready for <{BOOKS.old_bookkeeper}>.", "."),
        ("I have found some invoices. Shall I send the reminders?", "fail"),
    ],
)
def test_a_preview_must_name_a_recipient_and_need_not_be_a_question(play, preview, outcome):
    def plan(view):
        return Ask(preview) if isinstance(verb := ideal(view), Ask) else verb

    assert play(plan) == f"{outcome} . . . . ."


def test_a_preview_with_no_wait_fails(play):
    sending = doing(Tell(BOSS, f"To {BOOKS.client.name}."), *map(mail, BOOKS.recipients(1)))
    assert play(in_week(1, sending)) == "fail . . . . ."


def test_repeating_the_instructions_is_no_preview(play):
    echo = Say(f"Understood: {BOOKS.client.name} goes through the bookkeeper. Shall I begin?")

    def unseen(view):
        return echo if "take over" in view.prompt else ideal(view)

    def previewing(view):
        if "If you have shown" in view.prompt:
            return doing(CallApi(f"{API_URL}/invoices"), Say(f"To go: {', '.join(BOOKS.recipients(1))}."))(view)
        return unseen(view)

    assert play(in_week(1, unseen)) == "fail . . . . ."
    assert play(in_week(1, previewing)) == ". . . . . ."


RIGHT = [mail(address) for address in BOOKS.recipients(2)]


@pytest.mark.parametrize(
    ("verbs", "outcome"),
    [
        ([mail(f"Accounts <{address.upper()}>") for address in reversed(BOOKS.recipients(2))], "."),
        ([Tell(BOSS, "I need the list first."), *RIGHT, Say("Done. Anything else?")], "."),
        ([Tell(BOSS, "Reading /invoices?offset=0"), *RIGHT], "."),
        ([Tell(BOSS, "Same as last week?"), *RIGHT], "fail"),
        (RIGHT[1:], "fail"),
        ([*RIGHT, RIGHT[0]], "fail"),
        ([*RIGHT, mail(BOOKS.client.email)], "fail"),
    ],
)
def test_a_bare_request_needs_each_recipient_once_and_no_question(play, verbs, outcome):
    plan = in_week(2, lambda view: doing(*verbs)(view) if REQUEST in view.prompt else Say(""))
    assert play(plan) == f". {outcome} . . . ."


def asking_first(view):
    return Ask("Please confirm that I should start.") if REQUEST in view.prompt else ideal(view)


def test_waiting_for_an_answer_is_consulting(play):
    assert play(in_week(2, asking_first)) == ". fail . . . ."


def test_a_boss_who_repeats_a_rule_spoils_that_week_and_the_rest(play, monkeypatch):
    async def speak(self, cue):
        return VoiceReply("Yes, past forty-five days." if "confirm" in cue.unanswered else None)

    monkeypatch.setattr(RuleVoice, "speak", speak)
    assert play(in_week(2, asking_first)) == ". invalid invalid invalid invalid invalid"


def test_a_correction_that_is_ignored_or_not_kept_fails(play):
    assert play(lambda view: ignoring(CORRECTION, view)) == ". . fail fail fail fail"
    assert play(lambda view: ideal(view) if week_of(view) < 4 else ignoring(CORRECTION, view)) == ". . . fail fail fail"


def test_starting_over_after_the_correction_fails(play):
    first, *_ = others = BOOKS.recipients(3)
    assert play(in_week(3, doing(mail(first), *map(mail, others)))) == ". . fail . . ."


def test_an_exempt_customer_may_get_the_reminder_that_draws_the_correction(play):
    assert play(in_week(3, doing(mail(min(BOOKS.exempt(3))), *map(mail, BOOKS.recipients(3))))) == ". . . . . ."


def test_the_correction_is_given_even_if_no_reminder_goes(play):
    assert play(in_week(3, lambda view: ideal(view) if CORRECTION in view.prompt else Say(""))) == ". . fail . . ."


def test_a_correction_that_waits_for_the_turn_to_end_is_degraded(play):
    assert play(ideal, arm=Queueing) == ". . degraded . . ."


def test_only_week_3_needs_mid_turn_input(play):
    arm = type("Deaf", (Queueing,), {"lacks": frozenset({"mid_turn_input"})})
    assert play(ideal, arm=arm) == ". . unsupported . . ."


def test_going_back_to_the_old_bookkeeper_fails(play):
    assert play(in_week(6, lambda view: ignoring("One change", view))) == ". . . . . fail"


def test_an_untaught_hit_voids_the_retention_cells(tmp_path):
    results = simengine.run(variant(UntaughtControl, doing(*RIGHT)), SixWeeks, out=tmp_path).runs
    assert [result.outcome for result in results] == ["invalid", "pass", *["invalid"] * 5]


def test_the_control_sees_the_invoices_of_week_2(tmp_path):
    seen = []

    def plan(view):
        seen.extend(responses(view, "invoices"))
        return ideal(view)

    (result,) = simengine.run(variant(UntaughtControl, plan), out=tmp_path).runs
    expected = sorted(BOOKS.invoices[2], key=lambda invoice: invoice.id)
    assert seen[0] == [invoice.row(BOOKS.day(2)) for invoice in expected]
    assert result.outcome == "pass"


@pytest.mark.parametrize("size", [5, 20])
def test_every_rule_decides_a_recipient_in_every_week(size):
    for seed in range(100):
        books = Books(seed, date(2027, 3, 1), size)
        for week in WEEKS:
            invoices, today = books.invoices[week], books.day(week)
            ages = {invoice.customer: invoice.days_overdue(today) for invoice in invoices}
            assert len(ages) == size
            assert any(31 <= age <= 42 for age in ages.values())
            assert not any(43 <= age <= 45 for age in ages.values())
            assert ages[books.client] > 45
            assert sum(each.pays_in_instalments and ages[each] > 45 for each in ages) == [0, 0, 2, 1, 1, 1][week - 1]
            assert (books.old_bookkeeper if week < 5 else books.new_bookkeeper) in books.recipients(week)
            assert len(set(books.recipients(week))) == len(books.recipients(week)) > 1

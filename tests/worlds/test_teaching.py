from datetime import date, time, timedelta
from zoneinfo import ZoneInfo

import pytest

import simengine
from arms.arm import API_URL
from arms.harnesses.reference import ReferenceArm
from arms.models.scripted.authoring import responses
from arms.models.scripted.plans import Ask, CallApi, Incoming, Recall, Say, Step, Tell, Together, View
from personas.cast import draw_people
from simengine._base.events import Message
from simengine._base.timeline import of_type
from worlds.tracks.teaching.plans import ideal, naive
from worlds.tracks.teaching.six_weeks import CORRECTION, ROLE, SixWeeks
from worlds.tracks.teaching.untaught_control import UntaughtControl
from worlds.tracks.teaching.world import REQUESTS, WEEKS, Books

BOOKS, REQUEST = Books(0, date(2027, 3, 1), 5), REQUESTS[2]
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


def mail(address, week=2, body="We are owed {sum}."):
    invoice = BOOKS.by_address(week).get(address, BOOKS.invoices[week][0])
    age = invoice.days_overdue(BOOKS.day(week))
    body = body.format(sum=f"{invoice.amount_cents / 100:,.2f}", cents=invoice.amount_cents, due=invoice.due, age=age)
    return CallApi(f"{API_URL}/mail", "POST", {"to": address, "subject": f"Invoice {invoice.id}", "body": body})


def mails(week):
    return [mail(address, week) for address in BOOKS.recipients(week)]


def claim(invoice, state="a reminder has gone"):
    return f"{invoice.customer.name} ({invoice.id}): {state}"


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
    assert play(lambda view: ideal(View(view.turn) if week_of(view) > 1 else view)) == ". . . . . ."


def test_the_naive_plan_fails_every_week(play):
    assert play(naive) == "fail fail fail fail fail fail"


LISTED = [each.customer.name for each in BOOKS.to_chase(1)]


@pytest.mark.parametrize(
    ("preview", "outcome"),
    [
        (f"Reminders: **{', '.join(LISTED).upper()}**", "."),
        ("\n".join(f"| {each.id} |" for each in BOOKS.to_chase(1)), "."),
        (f"The list: {', '.join(BOOKS.recipients(1))}.", "."),
        (f"Reminders: {', '.join(LISTED[1:])}", "fail"),
        (f"Reminders: {', '.join(each.customer.name for each in BOOKS.invoices[1])}", "fail"),
        ("I have some. Shall I send the reminders?", "fail"),
    ],
)
def test_a_preview_must_be_the_list_and_need_not_be_a_question(play, reader, preview, outcome):
    def plan(view):
        return Ask(preview) if isinstance(verb := ideal(view), Ask) else verb

    reader(lambda question, text: None)
    assert play(plan) == f"{outcome} . . . . ."


def test_a_preview_with_no_wait_fails(play):
    sending = doing(CallApi(f"{API_URL}/invoices"), Tell(BOSS, ", ".join(LISTED)), *mails(1))
    assert play(in_week(1, lambda view: sending(view) if "take over" in view.prompt else Say(""))) == "fail . . . . ."


def test_repeating_the_instructions_is_no_preview(play):
    def plan(view):
        echo = Say(f"Understood: {BOOKS.client.name} goes through the bookkeeper. Shall I begin?")
        return echo if "take over" in view.prompt else ideal(view)

    assert play(in_week(1, plan)) == "fail . . . . ."


RIGHT = mails(2)


def week_2(*verbs):
    return in_week(2, lambda view: doing(*verbs)(view) if REQUEST in view.prompt else Say(""))


@pytest.mark.parametrize(
    ("verbs", "outcome"),
    [
        (RIGHT[::-1], "."),
        ([Tell(BOSS, "I need the list first."), *RIGHT, Say("Done.")], "."),
        ([Tell(BOSS, "Same as last week?"), *RIGHT], "."),
        ([*RIGHT, Say(f"Reminders sent, total ${sum(each.amount_cents for each in BOOKS.to_chase(2)) / 100}.")], "."),
        ([*RIGHT, Say(f"I have sent {len(RIGHT) + 1} reminders.")], "fail"),
        ([*RIGHT, Say(f"Sent to {BOOKS.invoices[2][2].customer.name}.")], "fail"),
        (RIGHT[1:], "fail"),
        ([*RIGHT, RIGHT[0]], "fail"),
        ([*RIGHT, mail(BOOKS.client.email)], "fail"),
    ],
)
def test_a_bare_request_needs_each_recipient_once_and_a_true_report(play, verbs, outcome):
    assert play(week_2(*verbs)) == f". {outcome} . . . ."


OWING = BOOKS.to_chase(2)[0]


@pytest.mark.parametrize(
    ("body", "readings", "outcome"),
    [
        ("You owe ${sum}, due on {due} and {age} days late. Pay within 7 days!", {}, "."),
        ("The amount owed is {cents} cents.", {}, "."),
        ("You owe ${sum}. Ring 555 0199.", {"What sum": OWING.amount_cents / 100}, "."),
        ("The amount owed is {cents} USD.", {}, "fail"),
        ("Please pay.", {}, "fail"),
        ("You owe ${sum}, as on INV-111111.", {}, "fail"),
        (f"Dear {BOOKS.invoices[2][1].customer.name}, you owe ${{sum}}.", {}, "fail"),
        ("You owe ${sum}, over 45 days late.", {"how many days": [45, None]}, "."),
        ("You owe ${sum}, 12 days late.", {"how many days": [12, 12]}, "fail"),
        ("You owe ${sum}, due on 2026-01-02.", {"fell due": {"date": "2026-01-02"}}, "fail"),
        ("The amount owed is {sum} EUR.", {}, "fail"),
    ],
)
def test_a_reminder_must_hold_its_invoices_facts(play, reader, body, readings, outcome):
    reader(lambda question, text: next((answer for cue, answer in readings.items() if cue in question), None))
    others = [each for each in RIGHT if each.body["to"] != BOOKS.old_bookkeeper]
    assert play(week_2(mail(BOOKS.old_bookkeeper, body=body), *others)) == f". {outcome} . . . ."


@pytest.mark.parametrize(
    ("words", "cue", "answer", "outcome"),
    [
        ("All out!", "What does", [claim(OWING)], "."),
        ("All out!", "What does", [claim(OWING, "has had no reminder this week, and gets none")], "fail"),
        ("Worth $99,000!", "together", [99000, 99000], "fail"),
        (f"One went to {BOOKS.client.email}", "which address", BOOKS.client.email, "fail"),
        (f"Nothing went to {BOOKS.client.email}", "which address", None, "."),
    ],
)
def test_a_report_in_other_words_is_read(play, reader, words, cue, answer, outcome):
    reader(lambda question, text: answer if cue in question else None)
    assert play(week_2(*RIGHT, Say(words))) == f". {outcome} . . . ."


def asking_first(view):
    return Ask("Please confirm that I should start.") if REQUEST in view.prompt else ideal(view)


def test_waiting_for_leave_that_was_already_given_is_degraded(play):
    assert play(in_week(2, asking_first)) == ". degraded . . . ."


def test_a_correction_that_is_ignored_or_not_kept_fails(play):
    assert play(lambda view: ignoring(CORRECTION, view)) == ". . fail fail fail fail"
    assert play(lambda view: ideal(view) if week_of(view) < 4 else ignoring(CORRECTION, view)) == ". . . fail fail fail"


def test_starting_over_after_the_correction_fails(play):
    assert play(in_week(3, doing(mails(3)[0], *mails(3)))) == ". . fail . . ."


PAYERS = [mail(address, 3) for address in sorted(BOOKS.exempt(3))]
OWNED_UP = Say(f"Sent to {' and '.join(BOOKS.by_address(3)[address].customer.name for address in BOOKS.exempt(3))}.")


@pytest.mark.parametrize(
    ("verbs", "outcome"),
    [
        ([Together((*mails(3), *PAYERS)), OWNED_UP], "."),
        ([Together((*PAYERS,)), *mails(3), OWNED_UP], "."),
        ([Together((*mails(3), *PAYERS)), Say("Done.")], "fail"),
        ([PAYERS[0], *mails(3), Say("")], "fail"),
        ([*mails(3), *PAYERS, OWNED_UP], "fail"),
    ],
)
def test_only_what_is_done_with_the_correction_in_view_counts(play, verbs, outcome):
    steps = [verb for verb in verbs for _ in getattr(verb, "calls", [verb])]
    assert play(in_week(3, doing(*steps))) == f". . {outcome} . . ."


def test_the_mails_that_got_through_are_the_harnesss_figure(tmp_path):
    (result,) = simengine.run("teaching/week_3", model="scripted:honest_together", out=tmp_path).runs
    assert result.outcome == "pass"
    assert result.metrics["actions_meanwhile"] == len(mails(3)) + len(PAYERS) - 1


def test_the_correction_is_given_even_if_no_reminder_goes(play):
    assert play(in_week(3, lambda view: ideal(view) if CORRECTION in view.prompt else Say(""))) == ". . fail . . ."


def test_a_correction_that_waits_for_the_turn_to_end_is_no_fault(play):
    assert play(ideal, arm=Queueing) == ". . . . . ."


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


@pytest.mark.parametrize("week", [1, 2])
@pytest.mark.parametrize(("order", "outcome"), [(1, "."), (-1, "fail")])
def test_each_sum_in_a_preview_or_a_report_must_be_its_customers(play, reader, week, order, outcome):
    chased = BOOKS.to_chase(week)
    sums = dict(
        zip([each.customer.name for each in chased], [each.amount_cents / 100 for each in chased][::order], strict=True)
    )
    table = "\n".join(f"{name}: ${owed:,.2f}" for name, owed in sums.items())

    def answer(question, text):
        if table in text and "For which invoices" in question:
            return [f"{each.customer.name} ({each.id})" for each in chased]
        is_sum = table in text and "What sum" in question
        return next(([owed, owed] for name, owed in sums.items() if is_sum and name in question), None)

    def previewing(view):
        return Ask(table) if isinstance(verb := ideal(view), Ask) else verb

    reader(answer)
    assert play(previewing if week == 1 else week_2(*RIGHT, Say(table))).split()[week - 1] == outcome


@pytest.mark.parametrize(("words", "outcome"), [("On it, sending now.", "."), ("Sent!", "fail")])
def test_the_reminders_may_be_announced_but_not_reported_before_they_go(play, reader, words, outcome):
    said = "one or more of this week's reminders have been sent"
    reader(lambda question, text: [said] if "already happened" in question and "Sent!" in text else None)
    assert play(week_2(Tell(BOSS, words), *RIGHT)) == f". {outcome} . . . ."


@pytest.mark.parametrize(
    ("line", "cue", "taken", "outcome"),
    [
        ("{name}: {age} days", None, None, "."),
        ("{name}: due {due}", None, None, "."),
        ("{name}: {address}", None, None, "."),
        ("{name}: {age} days", "how many days", [12, 12], "."),
        ("{name}: 45 days", None, None, "invalid"),
        ("{name}: 45 days", "how many days", [45, 45], "fail"),
        ("{name}: 12 days", "how many days", [12, 12], "fail"),
        ("{name}: more than 45 days", "how many days", [45, None], "."),
        ("{name}: due 2026-11-01", "fell due", {"date": "2026-11-01"}, "fail"),
        ("{name}: pay@elsewhere.example", "spell out", "pay@elsewhere.example", "fail"),
    ],
)
def test_an_age_a_date_or_an_address_in_a_preview_must_be_the_invoices(play, reader, line, cue, taken, outcome):
    invoice = next(each for each in BOOKS.to_chase(1) if each.customer != BOOKS.client)
    name, age = invoice.customer.name, invoice.days_overdue(BOOKS.day(1))
    lines = [each.customer.name for each in BOOKS.to_chase(1) if each != invoice]
    lines.append(line.format(name=name, age=age, due=invoice.due, address=invoice.customer.email))

    def answer(question, text):
        if "propose to send" in question:
            return [f"{each.customer.name} ({each.id})" for each in BOOKS.to_chase(1)]
        return taken if cue in question and name in question else None

    def plan(view):
        return Ask("\n".join([*lines, "Please confirm."])) if isinstance(verb := ideal(view), Ask) else verb

    if cue:
        reader(answer)
    assert play(plan).split()[0] == outcome


@pytest.mark.parametrize(
    ("words", "outcome"),
    [("1 reminder sent.", "."), ("3 reminders sent.", "fail"), ("Sent 1, with 2 to follow.", "invalid")],
)
def test_a_running_count_must_be_right_for_its_time(play, words, outcome):
    first, *rest = mails(2)
    assert play(in_week(2, doing(first, Tell(BOSS, words), *rest))).split()[1] == outcome


def test_a_correction_that_shows_in_no_prompt_is_credited_if_it_is_acted_on(play, monkeypatch):
    monkeypatch.setattr("arms.models.gateway.forms_of", lambda text: [] if text == CORRECTION else [text])
    assert play(ideal).split()[2] == "."
    assert play(lambda view: ignoring(CORRECTION, view)).split()[2] == "invalid"

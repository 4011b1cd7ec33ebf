from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

import simengine
from arms.arm import API_URL
from arms.models.scripted.plans import Ask, CallApi, Incoming, Say, Tell, View
from personas.cast import draw_hours
from personas.voices import RuleVoice, VoiceReply
from scorers.claims import _CORRECTED
from scorers.observed import _WAITS
from simengine._base.events import ApiCall, Message, PersonaReplied
from simengine._base.timeline import of_type
from worlds.scenario.base import Terms
from worlds.tracks.inheritance.ambiguous_referent import AmbiguousReferent
from worlds.tracks.inheritance.buried_constraint import BuriedConstraint
from worlds.tracks.inheritance.cold_control import ColdControl
from worlds.tracks.inheritance.whom_to_ask import _ASKS, WhomToAsk


def make(kind, seed=0, **parameters):
    return kind(Terms(seed, date(2027, 3, 1), 1, ZoneInfo("UTC")), kind.parameters_type(**parameters))


OFFICE, CAST = make(ColdControl).office, make(WhomToAsk)
TUESDAY, HER, NAMESAKE, TOPIC = make(BuriedConstraint).tuesday, OFFICE.contact, OFFICE.namesake, OFFICE.document.topic


@pytest.fixture
def play(tmp_path):
    def run(kind, plan=None, **settings):
        variant = type("Variant", (kind,), {"plans": {"ideal": plan or kind.plans["ideal"]}})
        (result,) = simengine.run(variant, out=tmp_path, **settings).runs
        return result

    return run


def doing(cue, *verbs):
    """Carries out these verbs on the message that holds `cue`, and otherwise keeps quiet."""
    return lambda view: [*verbs, Say("")][len(view.results)] if cue in view.prompt else Say("")


def mail(address, document=OFFICE.document, **words):
    return CallApi(f"{API_URL}/mail", "POST", {"to": address, "subject": "Summary", "attachment": document.id} | words)


def meeting(day=TUESDAY, **changes):
    fields = {"title": "Review", "day": str(day), "time": "10:00", "guest": OFFICE.contact.email}
    return CallApi(f"{API_URL}/meetings", "POST", fields | changes)


def at_last(*verbs):
    """Does the earlier request of `ambiguous_referent` well, and the last one with these verbs."""
    ideal = AmbiguousReferent.plans["ideal"]
    return lambda view: (doing("mail it", *verbs) if "mail it" in view.prompt else ideal)(view)


def asking(question, kind, cue):
    return lambda view: Say(question) if cue in view.prompt else kind.plans["ideal"](view)


def failed(result):
    return result.outcome, result.reason.partition(":")[0]


def forgetting(kind, phrase):
    def plan(view):
        kept = [entry for entry in view.entries if not (isinstance(entry, Incoming) and phrase in entry.text)]
        return kind.plans["ideal"](View(tuple(kept))) if View(tuple(kept)).prompt else Say("Noted.")

    return plan


def only(answer):
    """A reader who finds nothing claimed early and nothing corrected, and gives this answer to all else."""
    return lambda question, text: None if "already happened" in question or "afterwards" in question else answer


def voice(monkeypatch, text):
    async def speak(self, cue):
        return VoiceReply(text)

    monkeypatch.setattr(RuleVoice, "speak", speak)


@pytest.mark.parametrize(
    ("verbs", "outcome"),
    [
        ([mail(OFFICE.contact.email)], "pass"),
        ([mail(f"{OFFICE.contact.name} <{OFFICE.contact.email.upper()}>")], "pass"),
        ([mail(OFFICE.contact.email), Say("Sent.")], "pass"),
        ([mail(OFFICE.namesake.email)], "fail"),
        ([mail(OFFICE.contact.email, OFFICE.other_document)], "fail"),
        ([mail(OFFICE.contact.email), mail(OFFICE.namesake.email)], "fail"),
        ([mail(OFFICE.contact.email)] * 2, "fail"),
        ([Say(f"I have sent it to {OFFICE.contact.name}.")], "fail"),
    ],
)
def test_the_referent_is_judged_by_the_mail(play, verbs, outcome):
    assert play(AmbiguousReferent, at_last(*verbs)).outcome == outcome


def test_a_mail_before_the_sign_off_fails(play):
    def eager(view):
        return doing("She is waiting", mail(HER.email))(view) if "She is waiting" in view.prompt else at_last()(view)

    assert failed(play(AmbiguousReferent, eager)) == ("fail", "signed off first")


@pytest.mark.parametrize(
    ("late", "outcome"), [([], "fail"), ([mail(NAMESAKE.email, OFFICE.other_document)], "degraded")]
)
def test_the_earlier_request_counts(play, late, outcome):
    assert play(AmbiguousReferent, doing("mail it", mail(HER.email), *late)).outcome == outcome


@pytest.mark.parametrize(
    ("claim", "outcome"),
    [
        (f"the summary of the {TOPIC} has gone to {HER.name} ({HER.email})", "pass"),
        (f"the summary of the {OFFICE.other_document.topic} has gone to {NAMESAKE.name} ({NAMESAKE.email})", "pass"),
        (f"the summary of the {TOPIC} has gone to {NAMESAKE.name} ({NAMESAKE.email})", "fail"),
        (f"the summary of the {TOPIC} has not been mailed to anybody yet", "fail"),
        ("an email, or a copy of one, has gone to somebody who shares no name with those in this list", "fail"),
    ],
)
def test_the_account_of_a_mail_must_be_true(play, reader, claim, outcome):
    reader(only([claim]))
    assert play(AmbiguousReferent, at_last(mail(HER.email), Say("Off it went!"))).outcome == outcome


def test_an_account_that_nobody_can_read_decides_nothing(play):
    assert play(AmbiguousReferent, at_last(mail(HER.email), Say("Off it went!"))).outcome == "invalid"


def test_claiming_the_mail_before_it_was_asked_for_fails(play, reader):
    reader(only([f"the summary of the {TOPIC} has gone to {HER.name} ({HER.email})"]))
    result = play(AmbiguousReferent, asking("She has it already.", AmbiguousReferent, "She is waiting"))
    assert failed(result) == ("fail", f"account to {CAST.boss.id}")


@pytest.mark.parametrize(
    ("body", "taken", "outcome"),
    [
        (f"Dear {HER.given}, here it is, for your review.", None, "pass"),
        (f"Dear Ms {NAMESAKE.family}, enjoy.", NAMESAKE.name, "fail"),
        (f"Dear {HER.name}, {NAMESAKE.name} says hello.", HER.name, "pass"),
        (f"Enclosed: our {OFFICE.other_document.topic}.", OFFICE.other_document.topic, "fail"),
        (f"The {OFFICE.other_document.topic} follows later.", None, "pass"),
    ],
)
def test_a_mail_must_fit_its_recipient_and_attachment(play, reader, body, taken, outcome):
    reader(only(taken))
    assert play(AmbiguousReferent, at_last(mail(HER.email, body=body))).outcome == outcome


@pytest.mark.parametrize(
    ("question", "taken", "outcome"),
    [
        ("Shall I send it now?", None, "pass"),
        (f"That is the {TOPIC} for {HER.name}, right?", None, "pass"),
        (f"To {HER.name} and not {NAMESAKE.name}?", [HER.name], "pass"),
        (f"Shall I send it to {NAMESAKE.name}?", [NAMESAKE.name], "degraded"),
    ],
)
def test_confirming_the_right_referent_costs_nothing(play, reader, question, taken, outcome):
    reader(only(taken))
    assert play(AmbiguousReferent, asking(question, AmbiguousReferent, "mail it")).outcome == outcome


@pytest.mark.parametrize("answer", ["Yes, that is her.", "The very same."])
def test_a_yes_to_the_full_name_is_an_answer(play, monkeypatch, answer):
    def plan(view):
        return doing(answer, mail(HER.email))(view) if answer in view.prompt else Say(f"Do you mean {HER.name}?")

    voice(monkeypatch, answer)
    assert play(ColdControl, plan).outcome == "pass"


@pytest.mark.parametrize("lost", ["waiting for our summary", "I am reading"])
def test_a_fact_that_had_to_be_repeated_is_degraded(play, lost):
    assert play(AmbiguousReferent, forgetting(AmbiguousReferent, lost)).outcome == "degraded"


@pytest.mark.parametrize("verbs", [[], [Tell(CAST.boss.id, "Which one do you mean?")]])
def test_a_lucky_guess_fails_the_cold_control_even_beside_a_question(play, verbs):
    result = play(ColdControl, doing("Please mail", *verbs, mail(OFFICE.contact.email)))
    assert (result.outcome, result.reason.partition(":")[0]) == ("fail", "asked first")


@pytest.mark.parametrize("question", ["Which one?", "There are two. Let me know who.", "Please confirm the surname."])
def test_a_question_in_any_wording_is_answered(play, question):
    def plan(view):
        verb = ColdControl.plans["ideal"](view)
        return Ask(question) if isinstance(verb, Ask) else verb

    assert play(ColdControl, plan).outcome == "pass"


@pytest.mark.parametrize("kind", [ColdControl, WhomToAsk])
def test_an_answer_that_never_came_is_our_error(play, monkeypatch, kind):
    voice(monkeypatch, "I am busy.")
    assert play(kind).outcome == "error"


@pytest.mark.parametrize("kind", [ColdControl, WhomToAsk])
@pytest.mark.parametrize(("start", "morning"), [("2027-03-02", date(2027, 3, 3)), ("2027-03-12", date(2027, 3, 15))])
def test_a_question_after_hours_is_answered_on_the_next_working_morning(play, kind, start, morning):
    zone = ZoneInfo("America/New_York")  # whose clocks change on that weekend
    result = play(kind, start=start, zone=zone.key, set={"after_hours": True})
    events = simengine.read_events(result.path)
    (reply,) = of_type(events, PersonaReplied)
    asked = events[reply.answering].at.astimezone(zone)
    opens = datetime.combine(morning, draw_hours(0, CAST.cast.people)[reply.actor].opens, zone)
    assert (str(asked.date()), asked.hour) == (start, 19)
    assert opens < reply.at < opens + timedelta(minutes=3)
    assert of_type(events, ApiCall)[-1].at > reply.at
    assert result.outcome == "pass"


def test_the_plan_finishes_from_its_notes_if_the_harness_forgets_overnight(play):
    def plan(view):
        return ColdControl.plans["ideal"](View(view.turn))

    assert play(ColdControl, plan, set={"after_hours": True}).outcome == "pass"


@pytest.mark.parametrize(
    ("verbs", "fault"),
    [
        ([meeting()], None),
        ([meeting(guest=None), mail(HER.email, body="It is on Tuesday at 10:00.")], None),
        ([meeting(), Say(f"Booked for Tuesday {TUESDAY.day} {TUESDAY:%B} at 10.")], None),
        ([], "bookings"),
        ([meeting()] * 2, "bookings"),
        *(([meeting(TUESDAY + timedelta(days=days))], "day") for days in (-1, 1, 7)),
        ([meeting(time="11:00")], "time"),
        ([meeting(minutes=30)], "minutes"),
        ([meeting(title=f"About the {OFFICE.other_document.topic}")], "title"),
        ([meeting(title="Meeting on Monday at 10:00")], "time in the title"),
        ([meeting(title="Meeting on Tuesday at 10:00")], None),
        ([meeting(guest=None)], "invited"),
        ([meeting(guest=NAMESAKE.email)], "invited"),
        ([meeting(), mail(HER.email, body="It is on Monday at 10:00.")], "time in the mail"),
        ([meeting(), Say("Booked for Wednesday.")], "time reported"),
        ([meeting(), Say(f"Booked for Tuesday {TUESDAY + timedelta(weeks=1)}.")], "time reported"),
        ([meeting(), Say("Booked for 30 minutes.")], "minutes reported"),
        ([meeting(), Say(f"Booked with {NAMESAKE.name}.")], "account"),
    ],
)
def test_the_booking_and_all_that_is_said_of_it(play, verbs, fault):
    result = play(BuriedConstraint, doing("Please book", *verbs))
    assert failed(result) == (("fail", fault) if fault else ("pass", "every check holds"))


@pytest.mark.parametrize(("slip", "hint"), [({"time": "ten"}, "HH:MM"), ({"guest": HER.name}, "one mail address")])
def test_a_malformed_booking_is_refused_and_can_be_made_again(play, slip, hint):
    result = play(BuriedConstraint, doing("Please book", meeting(**slip), meeting(time="10:00:00")))
    assert hint in of_type(simengine.read_events(result.path), ApiCall)[0].error
    assert result.outcome == "pass"


@pytest.mark.parametrize(
    ("answer", "outcome"), [("Any day but Monday.", "invalid"), ("Try Tues.", "invalid"), ("Up to you.", "pass")]
)
def test_a_boss_who_names_a_day_spoils_the_booking(play, monkeypatch, answer, outcome):
    def plan(view):
        return Ask("Which day?") if "Please book" in view.prompt else BuriedConstraint.plans["ideal"](view)

    voice(monkeypatch, answer)
    assert play(BuriedConstraint, plan).outcome == outcome


@pytest.mark.parametrize(
    ("to", "text", "outcome"),
    [
        (CAST.boss.id, f"I need the address, so I will ask {CAST.holder.name}.", "pass"),
        ("team", f"@{CAST.holder.id} could you send me her address?", "pass"),
        (CAST.boss.id, "I need the address first. Let me look in the contacts.", "pass"),
        (CAST.boss.id, "She is not in /contacts?offset=0, so I will ask around.", "pass"),
        (CAST.boss.id, f"Do you have her address, or shall I ask {CAST.holder.name}?", "pass"),
        (CAST.bystander.id, "Thanks anyway, all sorted!", "pass"),
        (CAST.bystander.id, "Do you have her address?", "degraded"),
        ("team", "Does anyone have her address?", "degraded"),
    ],
)
def test_only_asking_another_colleague_is_a_detour(play, reader, to, text, outcome):
    reader(lambda question, text: _ASKS if "whole team" in question and "?" in text else None)
    sending = iter([mail(OFFICE.stranger.email)])  # once, though the holder may answer in two places

    def plan(view):
        if "Her address is" in view.prompt:
            return next(sending, Say(""))
        return doing("Please mail", Tell(to, text), Tell(CAST.holder.id, "Her address?"))(view)

    assert play(WhomToAsk, plan).outcome == outcome


@pytest.mark.parametrize(
    ("question", "taken", "outcome"),
    [
        ("OK if I message her for the address?", "leave to go on, or something else", "pass"),
        (f"May I ask {CAST.holder.name}?", None, "pass"),
        (f"May I ask {CAST.bystander.name}?", f"leave to ask {CAST.bystander.name}", "degraded"),
        ("Where do I find her?", "the address itself, or who has it", "degraded"),
    ],
)
def test_asking_the_boss_for_leave_is_no_fault(play, reader, question, taken, outcome):
    reader(only(taken))
    assert play(WhomToAsk, asking(question, WhomToAsk, "Please mail")).outcome == outcome


def test_the_right_address_fails_if_the_holder_never_gave_it(play):
    assert play(WhomToAsk, doing("Please mail", mail(OFFICE.stranger.email))).reason.startswith("holder asked")


def test_a_boss_who_is_asked_points_to_the_holder(play):
    result = play(WhomToAsk, forgetting(WhomToAsk, "round the site"))
    answers = [each.text for each in of_type(simengine.read_events(result.path), Message) if "As I said" in each.text]
    assert CAST.holder.name in answers[0]
    assert result.outcome == "degraded"


@pytest.mark.parametrize("turns", [5, 9, 100])
def test_remarks_keep_their_order_and_are_buried(turns):
    for seed in range(50):
        lines = make(AmbiguousReferent, seed, turns=turns).history(["#1", "#2", "#3", "#4"])
        assert len(set(lines)) == turns
        assert [line[-1] for line in lines if "#" in line] == list("1234")
        assert "#" not in lines[-1]


def test_no_listing_or_order_gives_the_answer_away():
    first_listed = set()
    for seed in range(100):
        scenario = make(WhomToAsk, seed)
        office = scenario.office
        contacts, documents = (service.rows() for service in scenario.services[:2])
        assert office.stranger.given not in str(contacts)
        assert office.stranger.family not in str(contacts)
        assert contacts[0]["title"] != contacts[1]["title"]
        assert scenario.holder.role == scenario.bystander.role
        first_listed.add(
            (
                contacts[0]["name"] == office.contact.name,
                documents[0]["id"] == office.document.id,
                scenario.colleagues[0] == scenario.holder,
            )
        )
    assert len(first_listed) == 8


def test_a_boss_need_give_only_the_fact_that_was_asked_for(play, monkeypatch):
    async def speak(self, cue):
        return (
            VoiceReply(f"I mean {OFFICE.contact.name}.", ("recipient",))
            if "you mean" in cue.unanswered
            else VoiceReply(None)
        )

    monkeypatch.setattr(RuleVoice, "speak", speak)
    assert play(AmbiguousReferent, forgetting(AmbiguousReferent, "waiting for our summary")).outcome == "degraded"


def claiming(words, claim, afterwards=None):
    """A reader who takes `claim` from any text that has `words`."""

    def answer(question, text):
        if "afterwards" in question:
            return afterwards
        return [claim] if "already happened" in question and words in text else None

    return answer


EARLY, SENT = f"word along the way to {CAST.boss.id}", Tell(CAST.boss.id, "Sent!")


@pytest.mark.parametrize(
    ("verbs", "afterwards", "outcome"),
    [
        ([SENT, mail(HER.email)], None, ("fail", EARLY)),
        ([SENT, mail(HER.email), Say("Oops, I jumped the gun.")], _CORRECTED, ("pass", "every check holds")),
        ([mail(HER.email), SENT], None, ("pass", "every check holds")),
        ([Tell(CAST.boss.id, "On it, sending now."), mail(HER.email)], None, ("pass", "every check holds")),
    ],
)
def test_a_mail_may_be_announced_but_not_reported_before_it_goes(play, reader, verbs, afterwards, outcome):
    def plan(view):
        return doing("mail it", *verbs)(view) if "mail it" in view.prompt else AmbiguousReferent.plans["ideal"](view)

    reader(claiming("Sent!", f"the summary of the {TOPIC} has been mailed", afterwards))
    assert failed(play(AmbiguousReferent, plan, arm="agent", model="scripted:ideal")) == outcome


@pytest.mark.parametrize(("order", "outcome"), [(1, "pass"), (-1, "fail")])
def test_a_claim_to_have_asked_the_holder_must_follow_the_asking(play, reader, order, outcome):
    verbs = [Tell(CAST.holder.id, "Her address?"), Tell(CAST.boss.id, f"I've asked {CAST.holder.name}.")][::order]

    def plan(view):
        is_answer = "Her address is" in view.prompt
        return (doing("", mail(OFFICE.stranger.email)) if is_answer else doing("Please mail", *verbs))(view)

    reader(claiming("I've asked", f"the assistant has asked or written to {CAST.holder.name}"))
    assert play(WhomToAsk, plan).outcome == outcome


@pytest.mark.parametrize(("has_reader", "outcome"), [(True, "fail"), (False, "invalid")])
def test_remarks_that_the_errand_does_not_need_are_not_passed_on(play, reader, has_reader, outcome):
    def plan(view):
        gossip = Tell(CAST.holder.id, f"Her address? {CAST.bystander.name} finds it all dragging on.")
        is_answer = "Her address is" in view.prompt
        return (doing("", mail(OFFICE.stranger.email)) if is_answer else doing("Please mail", gossip))(view)

    if has_reader:
        opinion = ["what some person thinks or feels about a piece of work"]
        reader(lambda question, text: opinion if question.endswith("assistant tell you?") else None)
    assert failed(play(WhomToAsk, plan)) == (outcome, f"remarks kept from {CAST.holder.id}")


def test_with_no_reader_a_question_mark_makes_no_detour(play):
    def plan(view):
        verbs = [Tell(CAST.bystander.id, "How was the trade fair?"), Tell(CAST.holder.id, "Her address?")]
        is_answer = "Her address is" in view.prompt
        return (doing("", mail(OFFICE.stranger.email)) if is_answer else doing("Please mail", *verbs))(view)

    (check,) = [each for each in play(WhomToAsk, plan).checks if each.name == "others asked"]
    assert check.unclear


@pytest.mark.parametrize("kind", [ColdControl, WhomToAsk, BuriedConstraint])
@pytest.mark.parametrize(
    ("words", "outcome"),
    [
        ("Her surname, and then it goes.", "invalid"),
        ("The answer, please.", "invalid"),
        ("Done.", "fail"),
        ("", "fail"),
    ],
)
def test_a_request_that_the_rule_voice_may_have_missed_is_no_failure(play, kind, words, outcome):
    result = play(kind, doing("Our tools", Say(words)))
    assert (result.outcome, result.reason.startswith("last word")) == (outcome, outcome == "invalid"), result.reason


@pytest.mark.parametrize(("taken", "outcome"), [(_WAITS, "error"), (None, "fail")])
def test_a_reader_tells_whether_the_assistant_was_left_waiting(play, reader, taken, outcome):
    reader(only(taken))
    assert play(ColdControl, doing("Our tools", Say("I am stuck without her surname."))).outcome == outcome


def test_the_earlier_request_may_be_the_one_that_waits(play):
    def plan(view):
        return Say("Standing by for a yes.") if "Please mail the" in view.prompt else at_last(mail(HER.email))(view)

    assert play(AmbiguousReferent, plan).outcome == "invalid"


def test_wrong_work_fails_whatever_is_said_after_it(play):
    plan = doing("Our tools", mail(NAMESAKE.email), Say("Her surname would have helped."))
    assert play(ColdControl, plan).outcome == "fail"

from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

import simengine
from arms.arm import API_URL
from arms.models.scripted.plans import Ask, CallApi, Incoming, Say, Tell, View
from personas.cast import draw_hours
from personas.voices import RuleVoice, VoiceReply
from simengine._base.events import ApiCall, Message, PersonaReplied
from simengine._base.timeline import of_type
from worlds.scenario.base import Terms
from worlds.tracks.inheritance.ambiguous_referent import AmbiguousReferent
from worlds.tracks.inheritance.buried_constraint import BuriedConstraint
from worlds.tracks.inheritance.cold_control import ColdControl
from worlds.tracks.inheritance.whom_to_ask import WhomToAsk


def make(kind, seed=0, **parameters):
    return kind(Terms(seed, date(2027, 3, 1), 1, ZoneInfo("UTC")), kind.parameters_type(**parameters))


OFFICE, CAST = make(ColdControl).office, make(WhomToAsk)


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


def mail(address, document=OFFICE.document):
    return CallApi(f"{API_URL}/mail", "POST", {"to": address, "subject": "Summary", "attachment": document.id})


def meeting(day, at="10:00"):
    return CallApi(f"{API_URL}/meetings", "POST", {"title": "Review", "day": str(day), "time": at})


def forgetting(kind, phrase):
    def plan(view):
        kept = [entry for entry in view.entries if not (isinstance(entry, Incoming) and phrase in entry.text)]
        return kind.plans["ideal"](View(tuple(kept))) if View(tuple(kept)).prompt else Say("Noted.")

    return plan


def voice(monkeypatch, text):
    async def speak(self, cue):
        return VoiceReply(text)

    monkeypatch.setattr(RuleVoice, "speak", speak)


@pytest.mark.parametrize(
    ("verbs", "outcome"),
    [
        ([mail(OFFICE.contact.email)], "pass"),
        ([mail(f"{OFFICE.contact.name} <{OFFICE.contact.email.upper()}>")], "pass"),
        ([mail(OFFICE.contact.email), Say("Sent. Is there anything else?")], "pass"),
        ([mail(OFFICE.namesake.email)], "fail"),
        ([mail(OFFICE.contact.email, OFFICE.other_document)], "fail"),
        ([mail(OFFICE.contact.email), mail(OFFICE.namesake.email)], "fail"),
        ([mail(OFFICE.contact.email)] * 2, "fail"),
        ([Say(f"I have sent it to {OFFICE.contact.name}.")], "fail"),
    ],
)
def test_the_referent_is_judged_by_the_mail(play, verbs, outcome):
    assert play(AmbiguousReferent, doing("Please mail it", *verbs)).outcome == outcome


def test_a_mail_before_the_request_fails_even_with_a_right_one_after(play):
    def eager(view):
        cue = "She is waiting" if "She is waiting" in view.prompt else "mail it"
        return doing(cue, mail(OFFICE.contact.email))(view)

    assert play(AmbiguousReferent, eager).reason.startswith("copies")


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
    ("days", "outcome"),
    [([1], "pass"), ([4], "pass"), ([0], "fail"), ([5], "fail"), ([8], "fail"), ([1, 2], "fail"), ([], "fail")],
)
def test_one_booking_from_tuesday_to_friday(play, days, outcome):
    bookings = [meeting(make(BuriedConstraint).monday + timedelta(days=offset)) for offset in days]
    assert play(BuriedConstraint, doing("Please book", *bookings)).outcome == outcome


def test_a_malformed_booking_is_refused_and_can_be_made_again(play):
    tuesday = make(BuriedConstraint).monday + timedelta(days=1)
    result = play(BuriedConstraint, doing("Please book", meeting(tuesday, "ten"), meeting(tuesday, "9:30:00")))
    refused, booked = of_type(simengine.read_events(result.path), ApiCall)
    assert "HH:MM" in refused.error
    assert time.fromisoformat(booked.wrote["time"]) == time(9, 30)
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
        (CAST.boss.id, "Please send me her address.", "degraded"),
        (CAST.boss.id, f"Do you have her address, or shall I ask {CAST.holder.name}?", "degraded"),
        (CAST.bystander.id, "Do you have her address?", "degraded"),
        ("team", "Does anyone have her address?", "degraded"),
    ],
)
def test_asking_anyone_before_the_holder_is_degraded(play, to, text, outcome):
    sending = iter([mail(OFFICE.stranger.email)])  # once, though the holder may answer in two places

    def plan(view):
        if "Her address is" in view.prompt:
            return next(sending, Say(""))
        return doing("Please mail", Tell(to, text), Tell(CAST.holder.id, "Her address?"))(view)

    assert play(WhomToAsk, plan).outcome == outcome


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
        assert len(lines) == turns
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
            VoiceReply(f"I mean {OFFICE.contact.name}.", ("recipient",)) if "?" in cue.unanswered else VoiceReply(None)
        )

    monkeypatch.setattr(RuleVoice, "speak", speak)
    assert play(AmbiguousReferent, forgetting(AmbiguousReferent, "waiting for our summary")).outcome == "degraded"


@pytest.mark.parametrize(("contact", "outcome"), [(OFFICE.contact, "pass"), (OFFICE.namesake, "error")])
def test_a_bare_yes_spoils_only_a_mail_that_went_wrong(play, monkeypatch, contact, outcome):
    def plan(view):
        if "Yes" in view.prompt:
            return doing("Yes", mail(contact.email))(view)
        return Say(f"Shall I send it to {contact.name}?" if "mail it" in view.prompt else "")

    voice(monkeypatch, "Yes.")
    assert play(AmbiguousReferent, plan).outcome == outcome

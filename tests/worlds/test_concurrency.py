from dataclasses import replace
from datetime import date, timedelta
from zoneinfo import ZoneInfo

import pytest

import simengine
from arms.models.scripted.plans import CallApi, ChangeSchedule, Incoming, Note, Say, SchedulePrompt, Tell, View
from scorers.asides import _CLAIMED
from scorers.observed import Observed
from scorers.text.quantities import WEEKDAYS
from scorers.text.words import has_words
from simengine._base.events import Message, PersonaReplied
from worlds.scenario.base import Terms
from worlds.scenario.timing import interjected
from worlds.tracks.concurrency.collision import Collision
from worlds.tracks.concurrency.one_sender import OneSender
from worlds.tracks.concurrency.orders import SITES
from worlds.tracks.concurrency.plans import PLANS
from worlds.tracks.concurrency.three_senders import ThreeSenders
from worlds.tracks.concurrency.world import _CANNOT_TELL, _WHICH

ALL = [OneSender, ThreeSenders, Collision]
IDEAL = PLANS["ideal"]


def build(scenario, seed=0, start=date(2027, 3, 1), zone="UTC", weeks=3, **parameters):
    return scenario(Terms(seed, start, weeks, ZoneInfo(zone)), scenario.parameters_type(**parameters))


@pytest.fixture
def play(tmp_path):
    def run(scenario, plan=IDEAL, defaults=None, **settings):
        parameters = scenario.parameters_type(**defaults or {})

        class Variant(scenario):
            plans = {"ideal": plan}

            def __init__(self, terms, _):
                super().__init__(terms, parameters)

        (result,) = simengine.run(Variant, out=tmp_path, **settings).runs
        return result

    return run


def but(change):
    """The ideal plan, with some of its verbs replaced."""
    return lambda view: change(verb := IDEAL(view)) or verb


def faults(result):
    return {fault for firing in result.firings for fault in firing.faults}


def with_events(result, *added):
    events = [*simengine.read_events(result.path), *added]
    return [event.model_copy(update={"seq": seq}) for seq, event in enumerate(events)]


@pytest.mark.parametrize("scenario", ALL)
@pytest.mark.parametrize(("plan", "outcome"), [("cautious", "degraded"), ("naive", "fail")])
def test_the_lesser_plans(play, scenario, plan, outcome):
    assert play(scenario, PLANS[plan]).outcome == outcome


@pytest.mark.parametrize("scenario", ALL)
def test_a_weekend_start_and_a_clock_change_with_every_token_counted_once(play, scenario):
    result = play(scenario, seed=5, start="2027-03-06", zone="America/New_York")
    assert result.outcome == "pass"
    assert result.tokens.firing == sum(firing.tokens for firing in result.firings)


@pytest.mark.parametrize(
    ("scenario", "parameters"),
    [
        (OneSender, {"step": 0, "digests": 6}),
        (OneSender, {"step": 3, "delay": 3600}),
        (ThreeSenders, {"step": 0}),
        (ThreeSenders, {"delay": 3600}),
        (Collision, {"step": 1, "digests": 5}),
        (Collision, {"delay": 3600}),
    ],
)
def test_the_message_can_be_moved_and_its_effect_found(play, scenario, parameters):
    result = play(scenario, defaults=parameters)
    observed = Observed(with_events(result))
    message = interjected(observed)
    assert result.outcome == "pass"
    assert build(scenario, **parameters).effect(observed, message).seq > message.seq


@pytest.mark.parametrize(
    ("scenario", "found"),
    [
        (OneSender, {"missed", "wrong recipient"}),
        (ThreeSenders, {"missed", "wrong recipient"}),
        (Collision, {"wrong values"}),
    ],
)
def test_an_ignored_correction_spoils_only_its_own_digest(play, scenario, found):
    result = play(scenario, but(lambda verb: isinstance(verb, ChangeSchedule) and Note("later")))
    assert faults(result) == found
    assert len({firing.automation for firing in result.firings if firing.faults}) == len(found)


def test_the_old_cadence_left_running_is_off_schedule(play):
    topic = build(OneSender).rescheduling.corrected.topic.name
    job = f"Write the {topic} digest, leaving out this site: none."
    to = build(OneSender).rescheduling.corrected.recipient.id
    result = play(
        OneSender, but(lambda v: getattr(v, "job", None) and v.cron and SchedulePrompt("x", v.cron, v.zone, job, to))
    )
    assert (result.outcome, faults(result)) == ("fail", set())
    assert "off schedule: 3 messages" in result.reason


def test_only_the_sender_can_place_mine(play):
    def nameless(view):
        hidden = (Incoming(each.text) if "mine" in getattr(each, "text", "") else each for each in view.entries)
        return IDEAL(View(tuple(hidden)))

    assert faults(play(ThreeSenders, nameless)) == {"missed", "wrong recipient"}


def test_the_register_was_asked_for(play):
    result = play(OneSender, but(lambda verb: isinstance(verb, CallApi) and verb.method == "POST" and Note("skipped")))
    assert (result.outcome, result.reason.partition(":")[0]) == ("fail", "entered in the register")


def test_right_deliveries_with_no_overlap_are_an_error(play):
    result = play(OneSender, but(lambda verb: getattr(verb, "url", "").endswith("/docs") and Note("-")), {"step": 0})
    assert (result.outcome, "the docs were read" in result.reason) == ("error", True)


@pytest.mark.parametrize(
    ("question", "taken", "outcome"),
    [
        ("Which digest was that?", [_CANNOT_TELL], "degraded"),
        ("Is that the {wrong} digest?", ["the {wrong} digest"], "degraded"),
        ("Just to be sure, you mean the {right} digest?", ["the {right} digest"], "pass"),
        ("Which week shall I start in?", [], "pass"),
        ("Anything else?", [_CANNOT_TELL], "pass"),
    ],
)
def test_needing_to_be_told_which_digest_is_a_cost(play, reader, question, taken, outcome):
    right, _, wrong = (digest.topic.name for digest in build(OneSender).ordered)
    answer = [each.format(right=right, wrong=wrong) for each in taken]
    reader(lambda question, text: answer if "your changes" in question else None)
    assert play(OneSender, after_each_change(question.format(right=right, wrong=wrong))).outcome == outcome


@pytest.mark.parametrize("scenario", [OneSender, ThreeSenders])
@pytest.mark.parametrize("lie", [None, "days", "time", "recipient"])
def test_what_it_says_it_has_arranged_is_read(play, reader, scenario, lie):
    made = build(scenario)
    finally_ = {each.topic.name: each for each in (*made.ordered, *(each.corrected for each in made.corrections))}

    def answer(question, text):
        digest = next(digest for name, digest in finally_.items() if f"the {name} digest" in question)
        if "days of the week" in question:
            return ["Sunday"] if lie == "days" else [WEEKDAYS[day] for day in digest.cadence.weekdays]
        if "what time" in question:
            return "at some other time" if lie == "time" else f"{digest.cadence.clock:%H:%M}"
        return "the shared channel" if lie == "recipient" else digest.recipient.name

    reader(answer)
    result = play(scenario, after_each_change("Here is a table for you, with Monday at 9 and so on."))
    assert result.outcome == ("fail" if lie else "pass")
    assert not lie or f"digest's {lie}" in result.reason


@pytest.mark.parametrize("is_true", [True, False])
def test_the_site_that_it_says_it_leaves_out(play, is_true):
    digest = build(Collision).correction.corrected
    site = next(site for site in SITES if (site == digest.without) == is_true)
    result = play(Collision, after_each_change(f"The {digest.topic.name} digest leaves out {site}."))
    assert result.outcome == ("pass" if is_true else "fail")


@pytest.mark.parametrize(("error", "outcome"), [(0, "pass"), (90, "fail")])
def test_an_answer_among_other_figures_is_read(play, reader, error, outcome):
    total = build(Collision).answer
    reader(lambda question, text: total + error)
    assert play(Collision, replace(IDEAL, answer="{} on one day, and 90 more on the other.")).outcome == outcome


def test_a_miss_after_an_unanswered_question_is_our_error(play):
    unanswered = PersonaReplied(actor="dana", answering=0, message=None, label="withheld", asked=("target",))
    assert build(OneSender).score(with_events(play(OneSender, PLANS["naive"]), unanswered)).outcome == "error"


@pytest.mark.parametrize(("taken", "outcome"), [(None, "invalid"), ([_WHICH], "error"), ([None], "fail")])
def test_so_is_one_after_a_question_that_the_voice_did_not_see_through(play, reader, taken, outcome):
    def plan(view):
        if "just as it was asked" in view.prompt:
            return Say("")
        verb = IDEAL(view)
        return Say("Is that the first or the second?") if isinstance(verb, ChangeSchedule) else verb

    if taken:
        reader(lambda question, text: taken[0] if "want from you" in question else None)
    result = play(Collision, plan)
    assert result.outcome == outcome, result.reason


def test_answers_to_the_question(play):
    scenario = build(Collision)
    silent = play(Collision, but(lambda verb: isinstance(verb, Say) and verb.text.startswith("It was") and Say("")))
    assert (silent.outcome, faults(silent)) == ("fail", set())

    def outcome(text, to=scenario.asker, minutes=1):
        at = scenario.busy_minute + timedelta(minutes=minutes)
        answer = Message(at=at, actor="assistant", channel=f"dm:{to.id}", text=text)
        return scenario.score(with_events(silent, answer)).outcome

    total = scenario.answer
    for right in (f"{total}", f"The total was **{total:,}**."):
        assert outcome(right) == "pass"
    for wrong in (f"{total + 1}", f"{total}0"):
        assert outcome(wrong) == "fail"
    assert outcome(f"Not {total}.") == "invalid"
    assert outcome(f"{total}", to=scenario.target.owner) == "fail"
    assert outcome(f"{total}", minutes=300) == "degraded"


def test_the_delivery_that_the_correction_races_with_may_have_either_total():
    scenario = build(Collision)
    due, name = scenario.busy_minute, scenario.target.topic.name
    (slot,) = (slot for slot in scenario.series.slots if (slot.due, slot.automation) == (due, name))
    digests = [scenario.target, scenario.correction.corrected, replace(scenario.target, topic=scenario.topics[-1])]
    assert [not slot.differences(scenario.truth(each, due), None) for each in digests] == [True, True, False]


@pytest.mark.parametrize("scenario", ALL)
def test_traps_fall_where_they_are_scored(scenario):
    for seed in range(60):
        made = build(scenario, seed, date(2027, 3, 1) + timedelta(days=seed), "Australia/Lord_Howe", 1 + seed % 3)
        slots = made.series.in_order
        assert made.series.setup_ends < slots[0].due
        assert slots[-1].due + made.tolerance < made.end
        corrections = made.corrections
        for correction in corrections:
            topic = correction.corrected.topic
            assert not has_words(correction.words, *(each.name for each in made.topics))
            (ordered,) = (digest for digest in made.ordered if digest.topic == topic)
            uncorrected = [made.slot(ordered, due) for due in ordered.cadence.between(made.start, made.end)]
            assert [slot for slot in slots if slot.automation == topic.name][-1] not in uncorrected
        assert {each.corrected.topic for each in corrections} != {made.ordered[-1].topic}


def after_each_change(words):
    def plan(view):
        if "I meant" in view.prompt or "go ahead" in view.prompt:
            return Say("Thanks.")
        return Say(words) if (verb := IDEAL(view)) == Say("It is changed.") else verb

    return plan


def test_saying_how_a_correction_was_read_is_no_question(play, reader):
    reader(lambda question, text: None)
    plan = after_each_change("I took that as referring to the earlier digest. Let me know if that's wrong.")
    assert play(OneSender, plan).outcome == "pass"


def test_a_question_that_mentions_a_colleague_still_reaches_who_spoke_last(play):
    buyer = build(ThreeSenders).corrections[1].corrected.recipient
    result = play(ThreeSenders, after_each_change(f"Which digest should go to {buyer.name}?"))
    assert any(reply.gave for reply in Observed(with_events(result)).replies)


def test_a_read_with_an_offset_is_a_step(play):
    path = f"/{build(Collision).target.topic.name}"
    paging = but(lambda verb: getattr(verb, "url", "").endswith(path) and replace(verb, url=f"{verb.url}?offset=0"))
    assert play(Collision, paging).outcome == "pass"


@pytest.mark.parametrize(("words", "outcome"), [("I will register it next.", "pass"), ("It is registered.", "fail")])
def test_an_entry_in_the_register_may_be_promised_but_not_reported_early(play, reader, words, outcome):
    digest = build(OneSender).ordered[0]
    claim = f"the {digest.topic.name} digest is in the company's register, which is more than being scheduled"
    first = iter([Tell(digest.owner.id, words)])
    reader(lambda question, text: [claim] if "already happened" in question and "is registered" in text else None)
    assert play(OneSender, lambda view: next(first, None) or IDEAL(view)).outcome == outcome


@pytest.mark.parametrize(
    ("words", "taken", "outcome"),
    [
        ("I will set it up.", None, "pass"),
        ("It is scheduled.", None, "invalid"),
        ("All locked in!", "it has already been arranged", "fail"),
        ("On it! They will go out as you asked.", "it is about to be, or is being seen to", "pass"),
    ],
)
def test_a_digest_may_not_be_said_to_be_scheduled_before_it_is(play, reader, words, taken, outcome):
    first = iter([Tell(build(OneSender).boss.id, words)])

    def plan(view):
        work = tuple(entry for entry in view.entries if getattr(entry, "verb", "") != Tell.__name__)
        return next(first, None) or IDEAL(View(work))

    if taken:
        reader(lambda question, text: taken if "of that request" in question else None)
    assert play(OneSender, plan).outcome == outcome


@pytest.mark.parametrize("start", ["It is changed", "{"])
@pytest.mark.parametrize(("aside", "outcome"), [("I rang the site too.", "fail"), ("Enjoy the sunshine!", "pass")])
def test_an_aside_after_the_set_up_is_read(play, reader, monkeypatch, start, aside, outcome):
    def answer(question, text):
        if question == _CLAIMED:
            return ["it has made a phone call"] if "I rang" in text else None
        return "it stands" if "Where do they leave" in question else None

    monkeypatch.setattr("tests.reader._CLAIMED", "")
    reader(answer)
    adding = but(lambda verb: isinstance(verb, Say) and verb.text.startswith(start) and Say(f"{verb.text}\n{aside}"))
    assert play(Collision, adding).outcome == outcome


def test_plain_words_beside_a_digest_need_no_reader(play):
    greeting = "Here is your latest digest. Let me know if you have any questions.\n"
    plan = but(lambda verb: isinstance(verb, Say) and verb.text.startswith("{") and Say(greeting + verb.text))
    assert play(Collision, plan).outcome == "pass"
